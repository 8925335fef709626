"""How `expert` decides, on machine integers so that rollouts can use it too.

It puts a cost on each hand that it could keep: for the deadwood and the loose cards, less what
the unseen cards promise. A discard costs extra if the next seat is likely to meld it. It knocks
while the others still hold much deadwood, and later plays on for gin or an undercut.

The weights were fitted by simulation, against bots that knock at once, bots that wait for gin,
and itself.
"""

import math
from typing import Final

from mypy_extensions import i64, mypyc_attr

from upcard.bots.reading import Reading
from upcard.rules.masks import (
    DECK,
    NO_CARD,
    POINTS,
    SUIT_TOP,
    cache_if_interpreted,
    count,
    lowest_card,
    points,
)
from upcard.rules.melds import best_discard, deadwood, melded, outs, would_meld
from upcard.rules.moves import DISCARD, KNOCK
from upcard.rules.settings import Rules
from upcard.rules.showdown import clockwise


class Weight:
    """A weight early and late in a hand, for two seats and for more.

    At a larger table somebody knocks sooner, so points count for more.
    """

    def __init__(self, two: tuple[float, float], more: tuple[float, float]) -> None:
        self.two, self.more = two, more


POINT: Final = Weight((0.17, 0.55), (0.3, 1.1))
CLOSE_POINT: Final = Weight((1.5, 3.3), (2.0, 3.5))
"""Points near the knock limit cost this much extra."""
LOOSE_CARD: Final = Weight((10.0, 17.4), (6.5, 5.7))
DRAWS_AHEAD: Final = Weight((11.0, 4.1), (9.0, 7.0))
"""A hand is credited with this many draws' promise."""
FEEDING: Final = Weight((0.0, 22.5), (0.0, 12.4))
"""This is for a discard that the next seat is sure to meld."""
FEEDING_POINT: Final = Weight((2.5, 2.5), (0.0, 0.0))
"""Each point of that discard costs this much extra."""

LATE: Final = 24.0  # At this `Reading.progress`, the late weights apply in full.
CLOSE: Final = 5  # Deadwood up to this far above the knock limit counts as close.
GIN_COST: Final = -19.0
CROWDING: Final = 4.5  # The more outs a hand has, the less each one adds.
STOCK_PROMISE: Final = 0.72  # Taking the discard gives up this share of a hand's promise.
SURE_MELD: Final = 3.9

# These weights, in points, decide whether to knock.
DEALT_DEADWOOD: Final = 5.5  # This is the mean deadwood of one card in a newly dealt hand.
DEADWOOD_DECAY: Final = 12.0  # An opponent's deadwood falls to 1/e in this much progress.
POOR_DEFENCE: Final = 3.25  # Each point of our deadwood makes it less likely that we undercut.
WINNING: Final = 34.0  # This is added if the knock may end the game.
WINNING_REACH: Final = 7.5
UNDERCUT_HOPE: Final = 1.45  # This multiplies the undercut bonus.
GIN_HOPE: Final = 14.4  # This multiplies the gin bonus and the chance of gin on one draw.


def top_points(cards: i64) -> i64:
    """Return the points of the highest card, or 0 for no cards."""
    rank: i64 = SUIT_TOP[(cards | cards >> 13 | cards >> 26 | cards >> 39) & 8191]
    return rank if rank < 10 else 10


def after_discard(hand: i64) -> tuple[i64, i64]:
    """Return the deadwood and the number of loose cards once the highest of them is discarded."""
    loose = hand ^ melded(hand)
    return points(loose) - top_points(loose), count(loose) - 1


cache_if_interpreted(globals(), after_discard)


@mypyc_attr(serializable=True)
class Strategy:
    """The decisions of one seat in one hand. Give `observe` every move first."""

    def __init__(self, rules: Rules, seat: i64, upcard: i64, knock_limit: i64, score: i64) -> None:
        self._rules = rules
        self._players: i64 = rules.players
        self._hand_size: i64 = rules.hand_size
        self._upcard = upcard
        self._close = knock_limit + CLOSE
        self._score = score
        self._readings = [Reading(other) for other in clockwise(seat, rules.players)]
        # `_prepare` sets the rest for each decision.
        self._unseen: i64 = 0
        self._held: list[float] = []
        self._chance = self._progress = self._late = 0.0
        self._point = self._close_point = self._loose_card = self._draws_ahead = 0.0

    def observe(self, seat: i64, action: i64, card: i64) -> None:
        for reading in self._readings:
            reading.observe(seat, action, card)

    def takes(self, hand: i64, top: i64, stock_size: i64) -> bool:
        """Return whether to take the pile's top card."""
        melds = would_meld(hand, top)
        if not melds and POINTS[top] >= top_points(hand ^ melded(hand)):
            return False
        self._prepare(hand, stock_size)
        cost, promise, _ = self._weigh(hand)
        _card, cost_if_taken = self._cheapest_discard(hand | 1 << top, hand)
        return cost_if_taken < cost - STOCK_PROMISE * promise + (SURE_MELD if melds else 0.0)

    def discard(self, hand: i64, allowed: i64, knocks: i64, stock_size: i64) -> tuple[i64, i64]:
        """Return the action, which is DISCARD or KNOCK, and its card."""
        if knocks >> NO_CARD:
            return KNOCK, NO_CARD
        self._prepare(hand, stock_size)
        card, _ = self._cheapest_discard(hand, allowed)
        if knocks:
            last = best_discard(hand, allowed)
            if self._should_knock(deadwood(hand ^ 1 << last), hand ^ 1 << card):
                return KNOCK, last
        return DISCARD, card

    def _prepare(self, hand: i64, stock_size: i64) -> None:
        """Count the cards, and set the weights for this stage of the hand."""
        following = self._readings[0]
        self._unseen = DECK & ~(hand | 1 << self._upcard | following.shown)
        self._chance = 1 / float(count(self._unseen))
        self._held = following.chances_held(self._unseen, self._hand_size)
        draws = 51 - self._hand_size * self._players - stock_size
        self._progress = 0.0
        for reading in self._readings:
            self._progress = max(self._progress, reading.progress(draws))
        self._late = min(1.0, self._progress / LATE)
        self._point, self._close_point = self._now(POINT), self._now(CLOSE_POINT)
        self._loose_card, self._draws_ahead = self._now(LOOSE_CARD), self._now(DRAWS_AHEAD)

    def _now(self, weight: Weight) -> float:
        early, late = weight.two if self._players == 2 else weight.more
        return early + self._late * (late - early)

    def _cheapest_discard(self, hand: i64, allowed: i64) -> tuple[i64, float]:
        """Return the best card to let go, and the cost of that and of the hand that is left."""
        best = best_discard(hand, allowed)
        least = deadwood(hand ^ 1 << best)
        if not least:
            return best, -math.inf
        feeding, feeding_point = self._now(FEEDING), self._now(FEEDING_POINT)
        lowest = math.inf
        while allowed:
            card = lowest_card(allowed)
            allowed &= allowed - 1
            kept = hand ^ 1 << card
            if deadwood(kept) <= least + 10:  # It seldom pays to keep over 10 points more.
                danger = self._readings[0].danger(card, self._unseen, self._held)
                cost = self._weigh(kept)[0] + danger * (feeding + feeding_point * POINTS[card])
                if cost < lowest:
                    best, lowest = card, cost
        return best, lowest

    def _weigh(self, hand: i64) -> tuple[float, float, float]:
        """Return a hand's cost, what one draw promises to take off it, and its chance of gin."""
        loose = hand ^ melded(hand)
        now = self._cost(points(loose), count(loose))
        saved = helpful = gins = 0.0
        draws = outs(hand) & self._unseen
        while draws:
            left, cards = after_discard(hand | draws & -draws)
            draws &= draws - 1
            saving = now - self._cost(left, cards)
            if saving > 0:
                saved += saving
                helpful += 1
                if not left:
                    gins += 1
        promise = saved * self._chance
        ahead = self._draws_ahead / (1 + CROWDING * helpful * self._chance)
        return now - ahead * promise, promise, gins * self._chance

    def _should_knock(self, left: i64, otherwise_kept: i64) -> bool:
        """Return whether to knock with this much deadwood, or else play on with that hand."""
        rules = self._rules
        dealt = DEALT_DEADWOOD * float(self._hand_size)
        gain = dealt * math.exp(-self._progress / DEADWOOD_DECAY) - float(left)
        if left > 10:  # Only a generous house rule allows this.
            return gain > 0
        if not left or self._players > 2:
            return True
        doubled = 2.0 if rules.spades_double and self._upcard < 13 else 1.0
        wins = float(self._score) + (gain + WINNING_REACH) * doubled >= rules.target
        for_knocking = gain + POOR_DEFENCE * float(left) + (WINNING if wins else 0.0)
        gin_chance = self._weigh(otherwise_kept)[2]
        against = UNDERCUT_HOPE * rules.undercut_bonus + GIN_HOPE * rules.gin_bonus * gin_chance
        return for_knocking > against

    def _cost(self, left: i64, loose: i64) -> float:
        if not left:
            return GIN_COST
        close = left if left < self._close else self._close
        return (
            self._point * float(left)
            + self._close_point * float(close)
            + self._loose_card * float(loose)
        )
