"""The class that a bot extends, and the answers that it gives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from random import Random
from typing import ClassVar, Self

from upcard.events import GameEnd, GameStart, HandEnd, HandStart, Move
from upcard.rules.cards import Card, CardsLike
from upcard.view import View

NOTE_LENGTH = 200


class Pile(Enum):
    """Where to draw from."""

    STOCK = "stock"
    DISCARD = "discard"


@dataclass(frozen=True, slots=True)
class Knock:
    """Knock with this discard; `Knock(None)` is big gin.

    Without `melds`, the referee lays down a least-deadwood arrangement.
    """

    card: Card | None
    melds: Iterable[CardsLike] | None = None


Choice = Pile | Card | Knock
"""Anything that `draw` or `discard` returns."""


class Bot:
    """A Gin Rummy player. Write `draw` and `discard`; all the rest is optional.

    Each game gets an instance of its own, made with no arguments, so `self` is private to
    one table. A process may have hundreds of games open, but calls only one at a time.
    """

    shared_caches: ClassVar[Iterable[str]] = ()
    """The names of globals and class attributes that change in play, but hold no game's state.

    A bot that changes any other is given one game at a time, which is slower.
    """
    _upcard_note = ""

    @cached_property
    def rng(self) -> Random:
        """Seeded for this seat and deal. Use no other randomness, and a run can be repeated."""
        return Random(vars(self).get("_upcard_seed"))

    def draw(self, view: View) -> Pile:
        """Choose the stock or the pile's top card."""
        raise NotImplementedError(f"{type(self).__name__} has no draw method")

    def discard(self, view: View) -> Card | Knock:
        """Choose one of `view.legal_discards`, or a `Knock` with one of `view.legal_knocks`."""
        raise NotImplementedError(f"{type(self).__name__} has no discard method")

    def note(self, text: object) -> None:
        """Leave a note on the move being decided. Logs show its first 200 characters."""
        vars(self)["_upcard_note"] = str(text)[:NOTE_LENGTH]

    @classmethod
    def setup(cls) -> None:
        """Runs once in each process, before any move clock: load a model here, onto `cls`."""

    @classmethod
    def decide_batch(cls, turns: Sequence[tuple[Self, View]]) -> Sequence[Choice]:
        """Decide for many tables in one call: one choice for each (bot, view), in order.

        Override this in place of `draw` and `discard` where a batch is cheaper than its parts.
        A view whose `drawn` is None wants a `Pile`; any other wants a card or a `Knock`.
        """
        return [bot.draw(view) if view.drawn is None else bot.discard(view) for bot, view in turns]

    def on_game_start(self, start: GameStart) -> None:
        """Called once, before any other callback."""

    def on_hand_start(self, start: HandStart) -> None:
        """Called after each deal."""

    def on_move(self, move: Move) -> None:
        """Called for every move in order, this bot's own too, before its next decision."""

    def on_hand_end(self, end: HandEnd) -> None:
        """Called when a hand ends, with the cards that were shown."""

    def on_game_end(self, end: GameEnd) -> None:
        """Called once when the game ends, even after a forfeit."""


def seeded(bot_class: type[Bot], seed: int | bytes) -> Bot:
    """Make a bot. The seed is set before __init__ runs, so that __init__ can use `self.rng`."""
    bot = bot_class.__new__(bot_class)
    object.__setattr__(bot, "_upcard_seed", seed)
    bot_class.__init__(bot)
    return bot


def overrides(bot_class: type[Bot], method: str) -> bool:
    return next(base for base in bot_class.__mro__ if method in vars(base)) is not Bot
