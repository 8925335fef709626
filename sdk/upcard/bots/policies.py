"""The house bots as policies that move directly on a `Hand`, with no `View` and no `Bot`.

Rollouts and other native loops use these. A policy reads only what its seat may know.
"""

from collections.abc import Sequence

from mypy_extensions import i64

from upcard.bots.expert_strategy import Strategy
from upcard.rules.deals import FastRandom
from upcard.rules.hand import Hand
from upcard.rules.masks import NO_CARD, count, nth_card
from upcard.rules.melds import best_discard, deadwood, would_meld
from upcard.rules.moves import ASK_DISCARD, ASK_OFFER, DISCARD, DRAW, FORCED_DRAW, KNOCK, PASS, TAKE


class Policy:
    """Plays one seat. Call `start` for each new or rewound hand, then `move` on each turn."""

    def start(self, hand: Hand, seat: i64, score: i64) -> None:
        """Forget any earlier moves. `score` is the seat's score before this hand."""

    def move(self, hand: Hand) -> None:
        """Make one move for the seat on turn. That move may be a forced draw."""
        if hand.ask == ASK_DISCARD:
            action, card = self.discard(hand)
            hand.play(action, card)
        elif hand.ask != FORCED_DRAW and self.takes(hand):
            hand.play(TAKE)
        else:
            hand.play(PASS if hand.ask == ASK_OFFER else DRAW)

    def takes(self, hand: Hand) -> bool:
        raise NotImplementedError

    def discard(self, hand: Hand) -> tuple[i64, i64]:
        """Return the action, which is DISCARD or KNOCK, and its card."""
        raise NotImplementedError


class SimplePolicy(Policy):
    def __init__(self, gin_only: bool) -> None:
        self._gin_only = gin_only

    def takes(self, hand: Hand) -> bool:
        return would_meld(hand.held_by(hand.turn), hand.top)

    def discard(self, hand: Hand) -> tuple[i64, i64]:
        held = hand.held_by(hand.turn)
        if hand.big_gin and not deadwood(held):
            return KNOCK, NO_CARD
        card = best_discard(held, hand.legal_discards)
        limit: i64 = 0 if self._gin_only else hand.knock_limit
        return KNOCK if deadwood(held ^ 1 << card) <= limit else DISCARD, card


class RandomPolicy(Policy):
    def __init__(self, rng: FastRandom) -> None:
        self._rng = rng

    def takes(self, hand: Hand) -> bool:
        return self._rng.below(2) == 1

    def discard(self, hand: Hand) -> tuple[i64, i64]:
        knocks = hand.legal_knocks()
        if knocks >> NO_CARD:
            return KNOCK, NO_CARD
        cards = knocks or hand.legal_discards
        return KNOCK if knocks else DISCARD, nth_card(cards, self._rng.below(count(cards)))


class ExpertPolicy(Policy):
    def start(self, hand: Hand, seat: i64, score: i64) -> None:
        self._strategy = Strategy(hand.rules, seat, hand.upcard, hand.knock_limit, score)
        self._observed: i64 = 0

    def takes(self, hand: Hand) -> bool:
        strategy = self._caught_up(hand)
        return strategy.takes(hand.held_by(hand.turn), hand.top, 52 - hand.next_in_deck)

    def discard(self, hand: Hand) -> tuple[i64, i64]:
        held, knocks = hand.held_by(hand.turn), hand.legal_knocks()
        strategy = self._caught_up(hand)
        return strategy.discard(held, hand.legal_discards, knocks, 52 - hand.next_in_deck)

    def _caught_up(self, hand: Hand) -> Strategy:
        log = hand.log_buffer
        for number in range(self._observed, hand.move_count):
            self._strategy.observe(log[3 * number], log[3 * number + 1], log[3 * number + 2])
        self._observed = hand.move_count
        return self._strategy


def house_policy(name: str, rng: FastRandom) -> Policy:
    """Return a new policy for one of the names in `HOUSE_BOTS`. Only `random` uses `rng`."""
    if name == "expert":
        return ExpertPolicy()
    if name == "random":
        return RandomPolicy(rng)
    assert name in ("simple", "gin-only"), name
    return SimplePolicy(name == "gin-only")


def play_to_end(hand: Hand, policies: list[Policy], scores: Sequence[int]) -> None:
    """Play the rest of a hand, with a policy for each seat."""
    if hand.result is None:
        for seat in range(hand.players):
            policies[seat].start(hand, seat, scores[seat])
    while hand.result is None:
        policies[hand.turn].move(hand)
