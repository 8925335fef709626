"""What a decision cost: the chance to win after the reference's choice, less that after the bot's.

Both chances assume that the bot plays on in the reference's style. Then the costs of a game's
decisions add up, on average, to the difference between the two bots' scores.

Ask a reference bot what it would do at each of a seat's decisions in a stored game.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

import numpy as np

from upcard import Bot, Rules, View, sample_layout
from upcard.answers import decide_all, to_answer
from upcard.rules.masks import NO_CARD
from upcard.rules.melds import best_melds
from upcard.rules.moves import (
    ASK_DISCARD,
    DISCARD,
    DRAW,
    KNOCK,
    PASS,
    TAKE,
    IllegalMoveError,
    Request,
)
from upcard.rules.showdown import judge_knock
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat
from upcard_referee.errors import InputError
from upcard_referee.records.game import GameRecord
from upcard_referee.records.replay import turns
from upcard_referee.stats.luck import card_arrays as cards
from upcard_referee.stats.luck.card_arrays import BIT_OF_CARD, Array
from upcard_referee.stats.luck.positions import after_discard, after_pickup, joined, takes_card
from upcard_referee.stats.luck.style import count_habits, evenly_matched, same_styles
from upcard_referee.stats.luck.turns import Played, Turns
from upcard_referee.stats.luck.valuation import Valuation

Kind = Literal["draw", "discard", "knock"]
KINDS: tuple[Kind, ...] = "draw", "discard", "knock"

Choice = tuple[int, int]
"""An action, and the card if it is a discard or a knock."""


class Decision(NamedTuple):
    hand: int
    move: int
    """Both count from 0."""
    view: View
    played: Choice
    reference: Choice

    @property
    def kind(self) -> Kind:
        """Where a knock is legal and neither bot makes it, the decision is about the discard."""
        if self.played[0] < DISCARD:
            return "draw"
        return "knock" if KNOCK in (self.played[0], self.reference[0]) else "discard"


def decisions(game: GameRecord, rules: Rules, seat: int, reference: type[Bot]) -> list[Decision]:
    """The stored moves stand whatever the reference answers, so it meets the same positions."""
    return list(_decisions(game, rules, seat, reference)) if game.packed_hands else []


def _decisions(game: GameRecord, rules: Rules, seat: int, bot: type[Bot]) -> Iterator[Decision]:
    driver = BotDriver(bot, rules)
    for table, on_turn, hand, move, played in turns(game, rules, [Seat(0), Seat(1)]):
        if played and on_turn.number == seat:
            action, card = played
            try:
                view, choice = _ask(driver, on_turn, table.request(on_turn))
            except (Exception, SystemExit) as error:
                cause = error if isinstance(error, IllegalMoveError) else f"raised {error!r}"
                where = f"game {game.id}, hand {hand + 1}, move {move + 1}"
                raise InputError(
                    f"The reference bot {cause} in {where}. "
                    "Find the fault with `upcard debug`, or choose another --reference."
                ) from None
            yield Decision(
                hand, move, view, (action, card if action >= DISCARD else NO_CARD), choice
            )


def _ask(driver: BotDriver, seat: Seat, request: Request) -> tuple[View, Choice]:
    for notice in seat.take_notices():
        driver.read(notice)
    view = driver.view(request)
    ask, *_, discards, knocks, _ = request
    action, card, _ = to_answer(decide_all(driver.bot_class, [(driver.bot, view)])[0], ask)
    if ask == ASK_DISCARD and not (knocks if action == KNOCK else discards) >> card & 1:
        raise IllegalMoveError(f"chose an illegal {'knock' if action == KNOCK else 'discard'}")
    return view, (action, card if action >= DISCARD else NO_CARD)


_LAYOUTS = 12


def habits_as_reference(played: Played, decisions: Sequence[Decision]) -> Array:
    """Count a game's habits by seat, as if the reference's choices had been made."""
    turns = Turns(*(column.copy() for column in played.turns))
    for row, decision in zip(_turns_of(played, decisions), decisions, strict=True):
        action, card = decision.reference
        if action < DISCARD:
            turns.action[row] = action
        else:
            turns.discarded[row], turns.knocked[row] = BIT_OF_CARD[card], action == KNOCK
    return evenly_matched(count_habits(played._replace(turns=turns)).sum(axis=0))


class Costs:
    """Values the decisions of one seat in one game."""

    def __init__(self, played: Played, seat: int, habits: Array, rules: Rules) -> None:
        self._played, self._seat, self._rules = played, seat, rules
        self._styles = same_styles(habits, len(played.endings))
        self._valuation = Valuation(played, self._styles, rules)

    def in_hindsight(self, decisions: Sequence[Decision]) -> tuple[Array, Array]:
        """Return the costs with the real cards, and with the hidden cards dealt out again once.

        Over many decisions the hindsight in the first averages out. The second is only a quick
        estimate, from one sample.

        Once the bot puts off a knock, the reference would have ended the hand. That decision's
        real cost is then how the hand really ended, and the hand's later ones cost nothing.
        """
        turns = self._turns(decisions)
        both = Turns(*np.hstack([turns, self._shuffled(turns)]))
        reference, played = self._chances([*decisions, *decisions], both)
        ended = -1
        for index, each in enumerate(decisions):
            ending = self._played.endings[each.hand]
            if each.hand == ended:
                played[index] = reference[index]
            elif ending and each.reference[0] == KNOCK and each.played[0] == DISCARD:
                ended = each.hand
                played[index] = self._valuation.race.chance(*self._played.scores[ended + 1])
        real, shuffled = np.split((reference - played) * (1 - 2 * self._seat), 2)
        return real, shuffled

    def as_seen(self, decision: Decision) -> float:
        """Average the cost over ways that the hidden cards might have lain."""
        rng, repeated = Random(0), [decision] * _LAYOUTS
        layouts = [sample_layout(decision.view, rng, opponent="simple") for _ in repeated]
        turns = self._turns(repeated)
        other = cards.from_engine([layout.hands[1 - self._seat].mask for layout in layouts])
        stock = (turns.stock | turns.other) & ~other
        reference, played = self._chances(repeated, turns._replace(other=other, stock=stock))
        return float((reference - played).mean()) * (1 - 2 * self._seat)

    def _shuffled(self, turns: Turns) -> Turns:
        hidden, rng = (turns.stock | turns.other) & ~turns.picked, np.random.default_rng(0)
        bits = 1 << np.arange(52, dtype=np.int64)
        order = (rng.random((len(hidden), 52)) + (hidden[:, None] & bits == 0)).argsort(axis=1)
        other = bits[order[:, : self._rules.hand_size]].sum(axis=1)
        return turns._replace(other=other, stock=(turns.stock | turns.other) & ~other)

    def _turns(self, decisions: Sequence[Decision]) -> Turns:
        rows = _turns_of(self._played, decisions)
        return Turns(*(column[rows] for column in self._played.turns))

    def _chances(self, decisions: Sequence[Decision], turns: Turns) -> Array:
        """Return seat 0's chances to win: after the reference's choices, and after the bot's."""
        choices = [each.reference for each in decisions] + [each.played for each in decisions]
        twice = Turns(*(np.tile(column, 2) for column in turns))
        return self._chances_after(twice, *np.array(choices).T).reshape(2, -1)

    def _chances_after(self, turns: Turns, action: Array, card: Array) -> Array:
        """Return seat 0's chance to win after each turn's choice."""
        played, styles, seat = self._played._replace(turns=turns), self._styles, self._seat
        # After a pass, the other seat may take the up-card, or it draws if this seat dealt.
        # Otherwise this seat must draw from the stock.
        wanted = takes_card(
            turns.other, cards.unmelded(turns.other), turns.top, styles, 2 * turns.hand + 1 - seat
        )
        hands_over = (action == PASS) & (wanted | (played.deals.dealer[turns.hand] == seat))
        draws = np.flatnonzero((action == DRAW) | (action == PASS) & ~hands_over)
        takes = np.flatnonzero(action == TAKE)
        discards = np.flatnonzero((action == DISCARD) | hands_over)
        draw, drawn = cards.each_card(turns.stock[draws])
        thrown = np.where(hands_over, turns.top, BIT_OF_CARD[card])
        played = played._replace(turns=turns._replace(picked=turns.picked * (action >= DISCARD)))
        rows = np.concatenate([draws[draw], takes, discards])
        chances = np.zeros(len(action))
        if len(rows):
            values = self._valuation.of_positions(
                joined(
                    after_pickup(played, styles, draws[draw], drawn),
                    after_pickup(played, styles, takes, turns.top[takes]),
                    after_discard(played, discards, thrown[discards]),
                )
            )
            counts = np.bincount(rows, minlength=len(action))
            chances = np.bincount(rows, values, len(action)) / np.maximum(counts, 1)
        knocks = np.flatnonzero(action == KNOCK)
        gains = np.array(
            [self._knock_gain(turns, row, card[row]) for row in knocks.tolist()], np.int64
        )
        chances[knocks] = self._valuation.of_scoring(turns.hand[knocks], gains)
        return chances

    def _knock_gain(self, turns: Turns, row: int, card: int) -> int:
        """Return the points that a knock gives seat 0, or the negative of those it gives seat 1."""
        kept = cards.to_engine(turns.own[row] | turns.picked[row])
        if card != NO_CARD:
            kept ^= 1 << int(card)
        hands = [kept, cards.to_engine(turns.other[row])][:: 1 - 2 * self._seat]
        multiplier = int(self._played.deals.multiplier[turns.hand[row]])
        points = judge_knock(self._rules, hands, self._seat, best_melds(kept), multiplier).points
        return points[0] - points[1]


def _turns_of(played: Played, decisions: Sequence[Decision]) -> Array:
    """Find the row of the turn that each decision belongs to."""
    turns = played.turns.hand << 16 | played.turns.move
    moves = np.array([each.hand << 16 | each.move for each in decisions], np.int64)
    return np.searchsorted(turns, moves, side="right") - 1
