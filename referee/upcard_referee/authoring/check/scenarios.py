"""Stacked decks and scripted opponents, which bring a bot to the edge cases of the protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from upcard import FaultKind
from upcard.rules.deals import Deal, seed_from_text
from upcard.rules.masks import BIT, NO_CARD, POINTS, cards_in
from upcard.rules.melds import best_discard, deadwood, meldable
from upcard.rules.moves import ASK_DISCARD, ASK_OFFER, DISCARD, DRAW, KNOCK, PASS, TAKE
from upcard_referee.match.bot import BatchSizer, BotState
from upcard_referee.match.session import Session
from upcard_referee.match.table import Changes, Table
from upcard_referee.records.game import fault
from upcard_referee.records.recording import Series
from upcard_referee.schedule.pairing import Contest, Pairing
from upcard_referee.settings.conditions import Conditions

Script = Callable[[Table], object]
"""A script makes one move for the seat on turn, or ends the game."""

SCRIPTED_FAULT = fault(FaultKind.TIMEOUT, "forfeited only because `upcard check` staged it")


class ScriptedSession(Session):
    """Takes every seat but the bot's. It has no stream and no clock."""

    def __init__(self, id_: int, conditions: Conditions, changes: Changes) -> None:
        bot = BotState(id_, "opponent", False, False, BatchSizer(1, conditions.move_time))
        super().__init__(id_, bot, conditions, changes, [])
        self.scripts: dict[Table, Script] = {}

    def advance(self, now: float) -> None:
        seats, self.queue.waiting = self.queue.waiting, []
        for seat in seats:
            seat.queued = False
            table = seat.table
            while (on_turn := table.on_turn) and on_turn.queue is self.queue:
                self.scripts[table](table)
            if on_turn:
                on_turn.enqueue()
            elif seat in self.queue.seats:
                table.finish()


def plays_to_win(table: Table) -> None:
    hand = table.hand
    if hand.ask != ASK_DISCARD and meldable(hand.cards[hand.turn] | BIT[hand.top]) & BIT[hand.top]:
        table.play(TAKE, NO_CARD)
    else:
        knocks_after(0)(table)


def knocks_after(turns: int) -> Script:
    """Return a script that draws from the stock, keeps its best cards, and in time knocks."""

    def script(table: Table) -> None:
        hand = table.hand
        ask, cards, _, _, _, discards, knocks, _ = hand.request()
        if ask == ASK_DISCARD:
            card = best_discard(cards, discards)
            table.play(KNOCK if hand.turns >= turns and knocks & BIT[card] else DISCARD, card)
        else:
            table.play(PASS if ask == ASK_OFFER else DRAW, NO_CARD)

    return script


def declares_big_gin(table: Table) -> None:
    if (KNOCK, NO_CARD) in table.hand.legal_moves():
        table.play(KNOCK, NO_CARD)
    else:
        knocks_after(0)(table)


def stalls(table: Table) -> None:
    """Never knock in the first hand, and keep the cards that would help seat 0."""
    hand = table.hand
    if hand.ask == ASK_DISCARD and len(table.game.hands) == 1:
        useless = max(
            cards_in(hand.legal_discards),
            key=lambda card: deadwood(hand.cards[0] | BIT[card]) - POINTS[card],
        )
        table.play(DISCARD, useless)
    else:
        knocks_after(0)(table)


def forfeits(seat: int, turns: int) -> Script:
    return _interrupts(turns, lambda table: table.charge(table.seats[seat], SCRIPTED_FAULT))


def cancels(turns: int) -> Script:
    return _interrupts(turns, Table.abandon)


def _interrupts(turns: int, interruption: Script) -> Script:
    usual = knocks_after(turns)
    return lambda table: (interruption if table.hand.turns >= turns else usual)(table)


SEED = seed_from_text("check")
"""Every check deals the same cards each time, so that a failure repeats until it is fixed."""


@dataclass(frozen=True)
class Scenario:
    script: Script
    """What the other seats do."""
    seat: int = 0
    """The bot's seat. Seat 0 is the first to be offered the up-card."""
    stack: Callable[[int, bytes], bytes] = lambda hand, deck: deck
    """Given each hand's number and shuffled deck, the deck to deal."""

    def series(self, number: int, players: int) -> Series:
        contest = _StackedContest(
            Pairing(1, tuple(range(players)), False, 1, 1, 1, 1, SEED), number
        )
        contest.scenario = self
        return Series(contest, [])


class _StackedContest(Contest):
    scenario: Scenario

    def deal(self, game_in_series: int) -> Deal:
        return _StackedDeal(self.scenario, self.place)


class _StackedDeal(Deal):
    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(SEED, 1, number)
        self._scenario = scenario

    def deck(self, hand: int) -> bytes:
        return self._scenario.stack(hand, super().deck(hand))

    def first_dealer(self, players: int) -> int:
        return players - 1


# The stacked decks are for two players. Ten cards of a suit from its two are gin, and the
# ace or the queen makes big gin.
_SPADES, _HEARTS = range(1, 11), range(40, 50)
_ACE, _QUEEN = 0, 11
_UPCARD = 20


def short(seat: int = 0, script: Script | None = None) -> Scenario:
    """The opponent is dealt gin, and by default goes out after a few turns."""
    return Scenario(
        script or knocks_after(2),
        seat,
        lambda hand, deck: _stacked(deck, {10 * (1 - seat): _SPADES}),
    )


def big_gin_for_bot() -> Scenario:
    """The bot gets big gin, whether it takes the up-card or draws."""
    places = {0: _SPADES, 10: _HEARTS, _UPCARD: [_QUEEN, _ACE]}
    return Scenario(knocks_after(2), 0, lambda hand, deck: _stacked(deck, places))


def big_gin_for_opponent() -> Scenario:
    places = {0: _SPADES, _UPCARD + 1: [_ACE]}
    return Scenario(declares_big_gin, 1, lambda hand, deck: _stacked(deck, places))


def towards_the_wall() -> Scenario:
    """The opponent makes the first hand last as long as it can. The other hands are short."""
    stack = short().stack
    return Scenario(stalls, 0, lambda hand, deck: stack(hand, deck) if hand else deck)


def _stacked(deck: bytes, places: dict[int, Sequence[int]]) -> bytes:
    """Return the deck with those cards moved to those places."""
    fixed = {
        place: card
        for first, cards in places.items()
        for place, card in zip(count(first), cards, strict=False)
    }
    rest = (card for card in deck if card not in fixed.values())
    return bytes(fixed[place] if place in fixed else next(rest) for place in range(len(deck)))
