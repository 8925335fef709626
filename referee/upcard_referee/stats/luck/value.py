"""Seat 0's chance to win the game, from any position of a hand.

A position is played forward as the seats' styles suggest, through discards and takes, until the
hand ends or somebody is about to draw from the stock. A knock gets its score from the cards. Before
a draw, a network looks at both hands and predicts how the hand will end. The rules' bonuses and the
race to the target then turn each ending into a chance to win the game.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upcard import Rules
from upcard.race import Race
from upcard.rules.deals import Deal
from upcard.rules.hand import WALL
from upcard_referee.records.game import HandRecord
from upcard_referee.stats.luck import cards
from upcard_referee.stats.luck.cards import Array
from upcard_referee.stats.luck.network import Model, Network, column_sums, inputs_of, softmax
from upcard_referee.stats.luck.style import (
    NO_HABITS,
    Rankings,
    Styles,
    choices_of,
    points_needed,
    signs_of_progress,
)
from upcard_referee.stats.luck.turns import Played, Positions, all_of, replay

# A class of ending is a kind with a range of differences in deadwood. Bonuses are added afterwards,
# so that one network serves all rules.
KNOCK, GIN, UNDERCUT = range(3)
_BOUNDS = {KNOCK: (1, 4, 9, 16, 26, 40, 61), GIN: (0, 8, 18, 35, 61), UNDERCUT: (0, 7)}
RANGES = [(kind, range(*span)) for kind, bounds in _BOUNDS.items() for span in pairwise(bounds)]
NO_SCORE = 0
OWN_SCORES = slice(1, 1 + len(RANGES))
OTHER_SCORES = slice(OWN_SCORES.stop, OWN_SCORES.stop + len(RANGES))
CLASSES = OTHER_SCORES.stop

_DIFFERENCES = np.arange(101)
_SPREADS = np.zeros((3, len(_DIFFERENCES), len(RANGES)))
"""By kind and difference, the share of each range's endings that have that difference."""
for _place, (_kind, _span) in enumerate(RANGES):
    _SPREADS[_kind, _span, _place] = 1 / len(_span)

_LOW_KNOCK = 4


def points_by_ending(rules: Rules) -> Array:
    """Return the points for each kind of ending and difference in deadwood."""
    bonuses = np.array([0, rules.gin_bonus, rules.undercut_bonus])
    points: Array = bonuses[:, None] + _DIFFERENCES
    return points


def describe(
    at: Positions, styles: Styles, before: Rankings, group: Array, route: Array | int = 0
) -> Array:
    """Return the features of positions in which the seat to act is about to draw.

    `group` has each one's place in the positions that were ranked `before`. Neighbours of one group
    and `route` are alike, and a hand that they share is looked at only once.
    """
    played, size = styles.played, len(group)
    sides = all_of([at, at.turned()])
    # Whether positions on two routes are neighbours depends on the other draws, later ones
    # included. So they must not count as alike.
    unlike = np.tile(np.diff(group << 16 | route, prepend=-1) != 0, 2)
    is_new = unlike | (np.diff(sides.own, prepend=0) != 0)
    index, new = (np.cumsum(is_new) - 1).reshape(2, size), np.flatnonzero(is_new)
    hands = sides.select(new)
    loose, wanted, next_cards, facts = (
        part.take(index, axis=-1, mode="wrap")
        for part in _look_at(hands, styles, before.select(group.take(new % size), hands.row))
    )

    # Each of these has a row for the seat to act and a row for the other.
    stock, melded, melding = at.stock, sides.own.reshape(2, size) ^ loose, wanted[0]
    in_stock = cards.count(stock)
    per_card = 1 / in_stock.astype(np.float32)
    their_loose, their_next = loose[::-1], next_cards[:, ::-1]
    highest, near = cards.highest(loose), cards.neighbours(loose)
    single = loose & ~cards.in_combinations(loose, stock)
    # A seat that draws one of these has no use for it, and may throw it at once.
    useless = stock & ~melding[::-1]
    too_high, unrelated = useless & -highest[::-1], useless & ~near[::-1]
    best = wanted[[0, 4, 6]]
    by_seat = [
        *facts,
        *cards.count(wanted & stock) * per_card,
        *cards.count(wanted[[0, 1, 4, 6]] & their_loose),
        *cards.count(best & too_high) * per_card,
        *cards.count(best[:2] & unrelated) * per_card,
        *(their_next & melding != 0),
        *(their_next[0] & wanted[[1, 4, 6]] != 0),
        *(their_next[1] & best[1:] != 0),
        cards.count(melding & melded[::-1]),
        cards.count(melding & single[::-1]),
        cards.count(single),
        cards.points(single),
        cards.count(stock & (highest - 1) & ~melding) * per_card,
        cards.count(near & stock) * per_card,
        cards.points(cards.layoffs(loose, melded[::-1])) * played.rules.layoffs,
    ]
    shared: list[ArrayLike] = [
        in_stock,
        per_card,
        in_stock & 1,
        np.minimum(played.terms.knock_limit.take(at.row), 20),
        cards.count(stock & 0xFFFF) * per_card,  # the aces to fours
        played.rules.layoffs,
        played.rules.wall == "showdown",
    ]
    return inputs_of([*(side for both in by_seat for side in both), *shared], size)


def _look_at(at: Positions, styles: Styles, before: Rankings) -> tuple[Array, ...]:
    """Return each hand's loose cards, the cards that would help it, its next discards, and facts.

    The cards that would help are in several sets. The first has all the cards that meld.
    """
    hand, limit = at.own, styles.played.terms.knock_limit.take(at.row)
    loose = cards.unmelded(hand)
    deadwood, loose_count = cards.points(loose), cards.count(loose)
    first = cards.highest(loose)
    second = cards.highest(loose ^ first)
    worth = cards.points_of_highest(np.stack([first, second, loose ^ first ^ second]))
    next_cards, sure = styles.next_discards(at, loose, before)

    # Try each card that melds, followed by a discard of the highest loose card.
    melding = cards.outs(hand) & (at.stock | at.other)
    source, bit = cards.each_bit(melding)
    left = cards.unmelded(hand.take(source) | np.int64(1) << bit)
    left ^= cards.highest(left)
    after, count_after = cards.points(left), cards.count(left)
    gain = deadwood.take(source) - after
    tests = [
        loose_count.take(source) - count_after >= 2,
        gain >= 14,
        gain >= 24,
        after <= limit.astype(np.int16).take(source),
        after <= _LOW_KNOCK,
        after == 0,
        count_after <= 2,
    ]
    wanted = np.vstack([melding, cards.sets_passing(tests, source, bit, len(hand))])
    # A low card that melds with nothing can also bring the deadwood down far enough.
    rest = deadwood - worth[0]
    wanted[4] |= cards.worth_at_most(limit - rest)
    wanted[5] |= cards.worth_at_most(_LOW_KNOCK - rest)
    facts = [
        deadwood,
        np.minimum(deadwood, 12),
        deadwood <= limit,
        np.clip(rest - worth[1] - limit, -10, 10),
        *worth,
        loose_count,
        loose_count <= 1,
        loose_count <= 2,
        loose_count <= 4,
        cards.points_of_highest(next_cards[0]),
        sure,
        points_needed(at.row, styles.played),
        *signs_of_progress(at)[1:],
    ]
    return loose, wanted, next_cards, inputs_of(facts, len(hand))


def style_inputs(styles: Styles) -> Array:
    """Return, for each row, its own seat's style and then the other's."""
    return np.hstack([styles.inputs, styles.inputs[np.arange(len(styles.inputs)) ^ 1]])


def both_plain(styles: Styles) -> Array:
    return np.repeat(styles.plain.reshape(-1, 2).all(axis=1), 2)


class _Branches(NamedTuple):
    """Positions that some first positions may lead to."""

    at: Positions
    origin: Array
    """The index of the first position."""
    chance: Array
    route: Array
    """A number for the kinds of move that led here."""

    def narrowed(self, chance: Array) -> "_Branches":
        """Keep the branches that go on, which each does with its given chance."""
        index = np.flatnonzero(chance)
        reached = self.chance.take(index) * chance.take(index)
        origin, route = self.origin.take(index), self.route.take(index)
        return _Branches(self.at.select(index), origin, reached, route)


def _starting(at: Positions, first: int = 0) -> _Branches:
    size = len(at.row)
    return _Branches(at, first + np.arange(size), np.ones(size), np.zeros(size, np.int64))


def _together(*parts: _Branches) -> _Branches:
    tables, origins, chances, _ = zip(*parts, strict=True)
    routes = [part.route * len(parts) + place for place, part in enumerate(parts)]
    return _Branches(all_of(tables), *map(np.concatenate, (origins, chances, routes)))


_UNLIKELY = 0.08
"""A move that is less likely than this is not followed."""
_MOST_TAKES = 2


def _rounded_off(chance: Array) -> Array:
    return np.where(chance < _UNLIKELY, 0.0, np.where(chance > 1 - _UNLIKELY, 1.0, chance))


class Valuation:
    """Values positions in the hands of some games."""

    def __init__(self, played: Played, habits: Array, model: Model) -> None:
        """`habits` has those that the seats are known for in each hand."""
        self.played, self.styles = played, Styles(habits, played, model)
        self._plain = both_plain(self.styles)
        # Styles change only from hand to hand, so their part of the first layer is done once.
        by_game = np.split(style_inputs(self.styles), 2 * np.array(played.first_hands[1:-1], int))
        self._networks = [
            (network, np.vstack([each @ network.weights[0][-each.shape[1] :] for each in by_game]))
            for network in (model.ending, model.plain_ending)
        ]

        self.races = self._races()
        terms, points = played.terms, points_by_ending(played.rules)
        won = terms.multiplier[::2, None, None] * points
        self._after = np.empty((len(won), 2, *points.shape))
        """The chance once a row has scored, by the kind of ending and the difference."""
        by_range = []
        for race, hands in zip(self.races, pairwise(played.first_hands), strict=True):
            game = slice(*hands)
            first, second = terms.score.reshape(-1, 2)[game].T[:, :, None, None]
            self._after[game, 0] = race.chance(first + won[game], second)
            self._after[game, 1] = race.chance(first, second + won[game])
            by_range.append(
                self._after[game].reshape(-1, points.size) @ _SPREADS.reshape(points.size, -1)
            )
        self._after = self._after.reshape(-1, *points.shape)
        own = np.concatenate(by_range)
        columns = [self._after[:, KNOCK, :1], own, own[np.arange(len(own)) ^ 1]]
        self._by_class = np.hstack(columns, dtype=np.float32).T.copy()

    def of_positions(
        self,
        holding: Positions,
        offered: Positions | None = None,
        dealt: Positions | None = None,
        groups: Array | None = None,
    ) -> Array:
        """Return the values of the `holding`, then the `offered`, then the `dealt` positions.

        In these, the seat to act has picked up a card, or may take the top one, or is offered the
        up-card. `groups` numbers the draws that the first are the outcomes of.
        """
        none = holding.select(np.arange(0))
        offered, dealt = offered or none, dealt or none
        sizes = np.cumsum([len(each.row) for each in (holding, offered, dealt)])
        values, group = np.zeros(sizes[-1]), np.arange(sizes[-1])
        if groups is not None:
            group[: len(groups)] = groups
        _, firsts, group = np.unique(group, return_index=True, return_inverse=True)
        ten_cards = holding.own ^ holding.picked
        stock = holding.stock | holding.picked & ~holding.taken
        earlier = all_of([holding._replace(own=ten_cards, stock=stock), offered, dealt])
        before = self.styles.rankings(earlier.select(firsts)._replace(picked=0 * firsts))

        def discard(branches: _Branches) -> _Branches:
            branches = self._knock_or_not(branches, values)
            return self._discard(branches, before.select(group[branches.origin], branches.at.row))

        to_discard, to_draw = _starting(holding), []
        if len(dealt.row):
            first, passed = self._take_or_not(_starting(dealt, sizes[1]))
            second, passed = self._take_or_not(passed._replace(at=passed.at.turned()))
            to_discard = _together(to_discard, first, second)
            to_draw.append(passed._replace(at=passed.at.turned()))
        to_take = _together(discard(to_discard), _starting(offered, sizes[0]))
        for _ in range(_MOST_TAKES):
            to_discard, passed = self._take_or_not(self._before_wall(to_take, values))
            to_draw.append(passed)
            to_take = discard(to_discard)
        at, origin, chance, route = _together(*to_draw, self._before_wall(to_take, values))
        predicted = self._before_draw(at, before, group.take(origin), route)
        return values + np.bincount(origin, chance * predicted, len(values))

    def of_knocks(self, at: Positions, left: Array) -> Array:
        """`at` has the cards that the seat knocks with, and `left` the loose ones among them."""
        rules, defence = self.played.rules, cards.unmelded(at.other)
        if rules.layoffs:
            defence &= ~(cards.layoffs(defence, at.own ^ left) * (left != 0))
        lead = cards.points(defence) - cards.points(left)
        undercut = (left != 0) & (lead < (rules.tie == "undercut"))
        kind = np.where(left == 0, GIN, np.where(undercut, UNDERCUT, KNOCK))
        values: Array = self._after[at.row ^ undercut, kind, np.abs(lead)]
        return values

    def between_hands(self, game: int) -> Array:
        """Return the chance after each of a game's hands."""
        first, stop = self.played.first_hands[game : game + 2]
        return self.races[game].chance(*self.played.terms.score_after.reshape(-1, 2)[first:stop].T)

    def _knock_or_not(self, branches: _Branches, values: Array) -> _Branches:
        """Add the knocks to `values`, and return the branches that go on to a discard."""
        at, origin, chance, _ = branches
        loose = cards.unmelded(at.own)
        best = cards.highest(choices_of(at, loose))
        left = loose & ~best
        allowed = cards.points(left) <= self.played.terms.knock_limit.take(at.row)
        index = self.played.by_game(at.row, allowed)
        knocker, left = at._replace(own=at.own ^ best).select(index), left.take(index)
        knocks = np.where(left == 0, 1.0, _rounded_off(self.styles.knock_chances(knocker, left)))
        gained = chance.take(index) * knocks * self.of_knocks(knocker, left)
        values += np.bincount(origin.take(index), gained, len(values))
        goes_on = np.ones(len(origin))
        goes_on[index] -= knocks
        return branches.narrowed(goes_on)

    def _discard(self, branches: _Branches, before: Rankings) -> _Branches:
        """Return the positions after the discards.

        It matters most whether a discard melds for the other seat. So the likeliest card of each
        sort stands for all of that sort.
        """
        at = branches.at
        loose, wanted = cards.unmelded(at.own), cards.outs(at.other)
        feeding, safe, feeds = self.styles.discards(at, loose, wanted, before)
        feeds = _rounded_off(feeds)
        return _together(
            branches._replace(at=at.discarding(safe)).narrowed(1 - feeds),
            branches._replace(at=at.discarding(feeding)).narrowed(feeds),
        )

    def _take_or_not(self, branches: _Branches) -> tuple[_Branches, _Branches]:
        takes = _rounded_off(self.styles.take_chances(branches.at))
        took = branches.narrowed(takes)
        return took._replace(at=took.at.taking()), branches.narrowed(1 - takes)

    def _before_wall(self, branches: _Branches, values: Array) -> _Branches:
        """Add the hands that have run out of stock to `values`, and return the others."""
        at_wall = cards.count(branches.at.stock) <= WALL
        if not at_wall.any():
            return branches
        at, origin, chance, _ = branches.narrowed(at_wall)
        own, other = (cards.points(cards.unmelded(hand)) for hand in (at.own, at.other))
        lead = (other - own) * (self.played.rules.wall == "showdown")
        ended = self._after[at.row ^ (lead < 0), KNOCK, np.abs(lead)]
        values += np.bincount(origin, chance * ended, len(values))
        return branches.narrowed(~at_wall)

    def _before_draw(self, at: Positions, before: Rankings, group: Array, route: Array) -> Array:
        # The cards that one draw could bring, and that would be thrown at once and left on the
        # pile, lead to much the same position. One of them stands for all.
        same = np.flatnonzero((at.top == at.picked) & (at.top & at.taken == 0))
        _, first, place = np.unique(group.take(same), return_index=True, return_inverse=True)
        stand_in = np.arange(len(group))
        stand_in[same] = same.take(first).take(place)
        needed, plain = stand_in == np.arange(len(group)), self._plain.take(at.row)
        values = np.empty(len(group))
        for tier, (network, offsets) in enumerate(self._networks):
            if len(index := self.played.by_game(at.row, needed & (plain == tier))):
                some = at.select(index)
                inputs = describe(some, self.styles, before, group.take(index), route.take(index))
                game = self.played.game_of(some.row)
                chances = softmax(network.outputs(inputs, game, (offsets, some.row)))
                values[index] = column_sums(chances * self._by_class.take(some.row, axis=1))
        return values.take(stand_in)

    def _races(self) -> list[Race]:
        """Predict what a hand gives each seat of each game, from its styles in its first hand."""
        rules, first_rows = self.played.rules, 2 * np.array(self.played.first_hands[:-1])
        sample = _sample_deals(rules)
        chances = np.empty((len(first_rows), 2, CLASSES))
        for tier, (network, offsets) in enumerate(self._networks):
            if len(games := np.flatnonzero(self._plain[first_rows] == tier)):
                rows = np.repeat(first_rows[games, None] + [0, 1], sample.shape[1])
                inputs, game = np.tile(sample, 2 * len(games)), self.played.game_of(rows)
                found = softmax(network.outputs(inputs, game, (offsets, rows)))
                chances[games] = (
                    found.reshape(CLASSES, -1, 2, sample.shape[1]).mean(3).transpose(1, 2, 0)
                )
        by_range = (chances[:, :, OWN_SCORES] + chances[:, ::-1, OTHER_SCORES]) / 2
        return [Race(each @ _points_by_range(rules), rules.target) for each in by_range]


@lru_cache(maxsize=4)
def _points_by_range(rules: Rules) -> Array:
    """For each range, the chance of each number of points. Points beyond the target are cut."""
    chances = np.zeros((rules.target + 1, len(RANGES)))
    doubled = 0.25 * rules.spades_double
    for multiplier, share in (1, 1 - doubled), (2, doubled):
        points = np.minimum(multiplier * points_by_ending(rules), rules.target)
        np.add.at(chances, points, share * _SPREADS)
    return chances.T


_SAMPLE_DEALS = 12


@lru_cache(maxsize=4)
def _sample_deals(rules: Rules) -> Array:
    """Describe some fixed deals, each with the cards both ways round."""
    source = Deal(b"sample deals", 0, 0)
    hands = [HandRecord(0, source.deck(hand), b"", ()) for hand in range(_SAMPLE_DEALS)]
    played = replay(hands, rules)
    styles = Styles(np.array([NO_HABITS] * len(hands)), played, _NO_MODEL)
    at = all_of([played.deals, played.deals.turned()])
    return describe(at, styles, styles.rankings(at), np.arange(len(at.row)))


_NO_MODEL = Model(*[Network([], [])] * len(Model._fields))
"""A seat of which nothing is known follows a plain rule, which needs no network."""
