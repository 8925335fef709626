"""The `lines` protocol: JSON lines go to the bot's stdin, and it prints each move as text."""

import itertools
import json
from contextlib import suppress
from dataclasses import fields
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from upcard.adapters.child import Child
from upcard.bot import Bot, Choice, Knock, Pile
from upcard.events import GameEnd, GameStart, HandEnd, HandStart, Move
from upcard.rules.cards import Card, Cards
from upcard.rules.moves import IllegalMoveError
from upcard.view import View

HELLO = json.dumps({"event": "hello", "version": 1})

_SLOW_START_SECONDS = 3
_START_HINT = "The bot has not read from stdin yet. It counts as started once it reads a line."
_FLUSH_HINT = (
    "The bot has not answered yet. If it printed a move, it did not flush stdout. After each "
    "move, call fflush(stdout) in C, std::flush in C++, or your writer's flush method."
)
_VERBS = ("pass", "take", "draw", "discard", "knock", "big-gin")


class LinesBot(Bot):
    """One game of the child's. All games of the process share the one child."""

    child: ClassVar[Child]
    _table_numbers = itertools.count(1)
    # The references are weak because a cancelled game is dropped without a callback.
    _open_games: ClassVar["WeakValueDictionary[int, LinesBot]"] = WeakValueDictionary()

    @classmethod
    def setup(cls) -> None:
        with cls.child.hint_after(_SLOW_START_SECONDS, lambda: _START_HINT):
            cls.child.wait_until_ready()

    def on_game_start(self, start: GameStart) -> None:
        self._table = next(self._table_numbers)
        self._open_games[self._table] = self
        self._move_time = start.move_time or 1.0
        self._events: list[str] = []
        self._events_sent = 0
        self._add_event("game_start", start, seed=self.rng.getrandbits(31))

    def on_hand_start(self, start: HandStart) -> None:
        self._add_event("hand_start", start)

    def on_move(self, move: Move) -> None:
        self._add_event("move", move)

    def on_hand_end(self, end: HandEnd) -> None:
        self._add_event("hand_end", end)

    def on_game_end(self, end: GameEnd) -> None:
        self._add_event("game_end", end)
        self._send("")

    def draw(self, view: View) -> Any:
        ask, decline = ("offer", "pass") if view.is_opening_offer else ("draw", "draw")
        return self._ask(ask, view, {decline: Pile.STOCK, "take": Pile.DISCARD})

    def discard(self, view: View) -> Any:
        legal: dict[str, Choice] = {f"discard {card}": card for card in view.legal_discards}
        legal |= {f"knock {card}": Knock(card) for card in view.legal_knocks}
        if view.can_big_gin:
            legal["big-gin"] = Knock(None)
        return self._ask("discard", view, legal)

    def _add_event(self, name: str, event: object, **more: object) -> None:
        line = {"event": name, "table": self._table, **_to_json(event), **more}
        self._events.append(json.dumps(line, default=_to_json) + "\n")

    def _send(self, line: str) -> None:
        """Send the events that the child has not had yet, and then `line`, in one write."""
        unsent, self._events_sent = self._events[self._events_sent :], len(self._events)
        self.child.send("".join(unsent) + line)

    def _ask(self, ask: str, view: View, legal: dict[str, Choice]) -> Choice:
        question = {
            "ask": ask,
            "table": self._table,
            "hand": view.hand,
            "top_discard": view.top_discard,
            "drawn": view.drawn,
            "stock_size": view.stock_size,
            "time_left": view.time_left,
            "legal": list(legal),
        }
        self._send(json.dumps(question, default=_to_json) + "\n")
        with self.child.hint_after(self._move_time * 0.7, self._why_silent):
            while not (answer := self.child.receive().strip()):
                pass
        if (move := answer if answer in legal else _normalized(answer)) in legal:
            return legal[move]
        # More lines may follow this one, and would be taken for the answers of other games.
        self.child.restart()
        for game in self._open_games.values():
            game._events_sent = 0
        raise IllegalMoveError(_explain(answer, ask))

    def _why_silent(self) -> str:
        if unfinished := self.child.partial_line.strip():
            return f"The bot printed {unfinished[:40]!r}, but no newline. End each move with one."
        return _FLUSH_HINT


def _to_json(value: Any) -> Any:
    """Convert what `json` does not know, which is cards and dataclasses."""
    if isinstance(value, Card | Cards):
        return str(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _normalized(answer: str) -> str:
    """Return a move as `legal` spells it, so that `Discard 10H` means `discard Th`."""
    verb, *cards = answer.split()
    with suppress(ValueError):
        cards = [str(Card(card)) for card in cards]
    return " ".join([verb.lower(), *cards])


def _explain(answer: str, ask: str) -> str:
    shown = repr(answer if len(answer) <= 40 else f"{answer[:40]}...")
    if answer.split()[0].lower() in _VERBS:
        return f"printed {shown} when asked {ask!r}, and that is not one of the moves in `legal`"
    return (
        f"printed {shown}, which is not a move. Print one of `legal` as plain text, and send "
        "everything else to stderr"
    )
