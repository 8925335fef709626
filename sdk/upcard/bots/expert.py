"""The house bot to beat.

It puts a cost on each hand that it could keep: for the deadwood and the loose cards, less what
the unseen cards promise. A discard costs extra if the next seat is likely to meld it. It knocks
while the others still hold much deadwood, and later plays on for gin or an undercut.

The weights were fitted by simulation against several styles of play. Those in pairs slide from
the first number to the second as the opponents get closer to going out.
"""

from math import exp, inf

from upcard.bot import Bot, Knock, Pile
from upcard.bots.prospects import prospects, top_points, unmelded
from upcard.bots.reading import Reading
from upcard.rules.cards import CARDS, Card
from upcard.rules.masks import BIT, DECK, POINTS, cards_in
from upcard.rules.melds import best_discard, deadwood, meldable
from upcard.rules.showdown import clockwise
from upcard.view import View

LATE = 24  # the progress at which the sliding ends

# The cost of a hand.
POINT = 0.17, 0.55
CLOSE_POINT = 1.5, 3.3  # extra, for the points that decide knocks and undercuts
CLOSE_MARGIN = 5  # those are the points up to this far above the knock limit
LOOSE_CARD = 10, 17.4
GIN = -19
DRAWS_AHEAD = 11, 4.1
CROWDING = 4.5  # the more outs a hand has, the less each adds

# The cost of a discard that the next seat is sure to meld.
FEEDING = 0, 22.5
FEEDING_PER_POINT = 2.5

# Drawing.
STOCK_PROMISE = 0.72  # the part of a hand's promise that is lost by not trying the stock
MELD_IN_HAND = 3.9

# Knocking, in points.
DEALT_DEADWOOD = 55
DEADWOOD_DECAY = 12
WAITING = 1.45  # times the undercut bonus
GIN_CHANCE = 14.4  # times the gin bonus and the chance of gin on a draw
POOR_DEFENCE = 3.25  # for each point that makes an undercut less likely
WINNING = 34
WINNING_REACH = 7.5


class Expert(Bot):
    """Counts cards, reads the discards, and weighs each knock against gin and an undercut."""

    # No __init__, so that a subclass need not call it.
    _table: tuple[int, int] | None = None
    _readings: list[Reading]

    def draw(self, view: View) -> Pile:
        hand, top = view.hand.mask, view.top_discard.index
        melds = meldable(hand | BIT[top]) & BIT[top]
        if not melds and POINTS[top] >= top_points(unmelded(hand)):
            return Pile.STOCK
        position = Position(view, self._read(view))
        cost, promise, _ = position.weigh(hand)
        _, cost_if_taken = position.cheapest_discard(hand | BIT[top], hand)
        cost_if_drawn = cost - STOCK_PROMISE * promise + (MELD_IN_HAND if melds else 0)
        return Pile.DISCARD if cost_if_taken < cost_if_drawn else Pile.STOCK

    def discard(self, view: View) -> Card | Knock:
        if view.can_big_gin:
            return Knock(None)
        hand, allowed = view.hand.mask, view.legal_discards.mask
        position = Position(view, self._read(view))
        card, _ = position.cheapest_discard(hand, allowed)
        if view.legal_knocks:
            last = best_discard(hand, allowed)
            if position.should_knock(deadwood(hand ^ BIT[last]), hand ^ BIT[card]):
                return Knock(CARDS[last])
        return CARDS[card]

    def _read(self, view: View) -> list[Reading]:
        """The other seats, clockwise. They come from the view alone, and are kept to save time."""
        log, table = view._log, (view.seat, view.rules.players)
        if table != self._table or not log.startswith(self._readings[0].log):
            self._table = table
            self._readings = [Reading(seat) for seat in clockwise(*table)]
        for reading in self._readings:
            reading.catch_up(log)
        return self._readings


class Position:
    """One decision, with the weights set for this stage of the hand."""

    def __init__(self, view: View, readings: list[Reading]) -> None:
        rules = view.rules
        self._view = view
        self._next_seat = readings[0]
        self._unseen = DECK & ~(view.hand.mask | BIT[view.upcard.index] | readings[0].shown)
        self._chance = 1 / self._unseen.bit_count()
        self._held = readings[0].chances_held(self._unseen, rules.hand_size)
        draws = 51 - rules.hand_size * rules.players - view.stock_size
        self._progress = [reading.progress(draws) for reading in readings]
        late = min(1, max(self._progress) / LATE)
        self._close = view.knock_limit + CLOSE_MARGIN
        self._point, self._close_point, self._loose_card, self._draws_ahead, self._feeding = [
            first + late * (last - first)
            for first, last in (POINT, CLOSE_POINT, LOOSE_CARD, DRAWS_AHEAD, FEEDING)
        ]

    def cheapest_discard(self, hand: int, allowed: int) -> tuple[int, float]:
        """The best card to let go, and the cost of that and of the hand that is left."""
        left = {card: deadwood(hand ^ BIT[card]) for card in cards_in(allowed)}
        least = min(left.values())
        if not least:
            return best_discard(hand, allowed), -inf
        costs = {
            card: self.weigh(hand ^ BIT[card])[0] + self._cost_of_feeding(card)
            for card in left
            if left[card] <= least + 10
        }
        card = min(costs, key=costs.__getitem__)
        return card, costs[card]

    def weigh(self, hand: int) -> tuple[float, float, float]:
        """A hand's cost, what one draw promises to take off it, and the chance that it is gin."""
        points, loose, outs = prospects(hand)
        now = self._cost(points, loose)
        saved, helpful, gins = 0.0, 0, 0
        for card, points_then, loose_then in outs:
            if self._unseen & BIT[card] and (saving := now - self._cost(points_then, loose_then)) > 0:
                saved += saving
                helpful += 1
                gins += not points_then
        promise = saved * self._chance
        ahead = self._draws_ahead / (1 + CROWDING * helpful * self._chance)
        return now - ahead * promise, promise, gins * self._chance

    def should_knock(self, points: int, otherwise_kept: int) -> bool:
        if not points:
            return True
        view, rules = self._view, self._view.rules
        dealt = DEALT_DEADWOOD * rules.hand_size / 10
        gain = sum(dealt * exp(-each / DEADWOOD_DECAY) - points for each in self._progress)
        doubled = 2 if rules.spades_double and view.upcard.suit == "s" else 1
        wins = view.scores[view.seat] + (gain + WINNING_REACH) * doubled >= rules.target
        for_knocking = gain + POOR_DEFENCE * min(points, 10) + (WINNING if wins else 0)
        gin_chance = self.weigh(otherwise_kept)[2]
        for_waiting = WAITING * rules.undercut_bonus + GIN_CHANCE * rules.gin_bonus * gin_chance
        return for_knocking > for_waiting

    def _cost(self, points: int, loose: int) -> float:
        if not points:
            return GIN
        close = points if points < self._close else self._close
        return self._point * points + self._close_point * close + self._loose_card * loose

    def _cost_of_feeding(self, card: int) -> float:
        danger = self._next_seat.danger(card, self._unseen, self._held)
        return danger * (self._feeding + FEEDING_PER_POINT * POINTS[card])
