"""How each seat plays: which card it will throw, whether it knocks, and whether it takes a card.

A lucky card is worth more to some bots than to others: one that waits for gin gains nothing from
a card that allows a knock. So each of the three decisions has a network with several outputs, one
for each way of deciding that was found among the training bots. A seat's *habits* are sums that
say how well each way explains its moves so far, and its *style* is the ways that fit best.

A hand's style may come only from earlier hands, and never from another leg of the same deal.
Otherwise it would depend on the cards to come, and bias the luck.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upcard.rules.moves import FORCED_DRAW, TAKE
from upcard_referee.stats.luck import cards
from upcard_referee.stats.luck.cards import Array
from upcard_referee.stats.luck.network import (
    Model,
    column_sums,
    inputs_of,
    run_starts,
    sigmoid,
    softmax,
)
from upcard_referee.stats.luck.turns import Played, Positions, all_of

PLAIN_RULES = 3
"""Many bots throw a loose card of the most points. These rules differ only among equal cards, and
need no network: the highest, the lowest, or the first in the order of the suits."""
DISCARD_WAYS, KNOCK_WAYS, TAKE_WAYS = 20, 10, 6

_BITS = np.int64(1) << np.arange(52)
_RANK = cards.ranks_with(1, _BITS)
_NEXT_IN_SUIT = _BITS >> 4 | _BITS << 4
_NEAR = cards.neighbours(_BITS) & ~_BITS
_LOWER_RANKS = cards.lowest(_RANK) - 1
_POINTS = cards.points(_BITS)
_HALVINGS = 0.5 ** np.arange(52, dtype=np.float32)


def plain_discards(choices: Array) -> Array:
    """Return the card that each plain rule throws, with a row for each rule."""
    equals = choices & ~cards.worth_at_most(cards.points_of_highest(choices) - 1)
    # Only the four highest ranks have equal points.
    tens = equals >> 36
    suit = cards.lowest((tens | tens >> 4 | tens >> 8 | tens >> 12) & 15)
    later_suits = (-2 * suit & 15) * cards.FIRST_SUIT
    return np.array([cards.highest(equals), *map(cards.lowest, (equals, equals & ~later_suits))])


def choices_of(at: Positions, loose: Array) -> Array:
    """Return the discards worth weighing. With every card melded, that is only the highest."""
    allowed = at.own & ~(at.picked & at.top)  # A card from the pile cannot go straight back.
    choices = loose & allowed
    return np.where(choices != 0, choices, cards.highest(allowed))


def signs_of_progress(at: Positions) -> list[Array]:
    """Return what the seat can see of how near the other is to a knock."""
    lowest_thrown = cards.points_of_highest(cards.lowest(at.other_thrown | 1 << 51))
    return [cards.count(at.stock), cards.count(at.other & at.taken), lowest_thrown]


def describe_discards(
    at: Positions, loose: Array, weighed: Array, played: Played
) -> tuple[Array, Array, Array]:
    """List the `weighed` cards of every position: its index, the card's bit, and features."""
    source, bit = cards.each_bit(weighed)
    choices = choices_of(at, loose)
    unseen, known, spare = at.unseen, at.other & at.taken, cards.spare(at.own ^ loose)
    limit, deadwood = played.terms.knock_limit.take(at.row), cards.points(loose)
    possible = unseen | known
    below, above = possible << 4, possible >> 4
    runs = [below & below << 4, below & above, above & above >> 4]
    facts = [*signs_of_progress(at), np.minimum(limit, 20), cards.count(loose)]
    facts += [cards.count(at.own), deadwood, cards.points_of_highest(choices)]
    outs = [cards.outs(each) & unseen for each in (loose, loose | spare, at.own, at.own ^ loose)]
    facts += [cards.count(outs[3]), cards.count(outs[2])]
    ranks_thrown = cards.ranks_with(1, at.other_thrown)

    card, near, rank, worth = _BITS.take(bit), _NEAR.take(bit), _RANK.take(bit), _POINTS.take(bit)
    live, known, thrown = unseen.take(source), known.take(source), at.other_thrown.take(source)
    held, left = at.own.take(source) ^ card, loose.take(source) & ~card
    after = deadwood.take(source) - worth
    kept_outs = cards.outs(left) & live
    lost = outs[0].take(source) & ~kept_outs
    kept_with_spare = cards.outs(left | spare.take(source))
    single = left & ~cards.in_combinations(left, live)
    over = after - limit.take(source)
    features: list[ArrayLike] = [
        *(each.take(source) for each in facts),
        *(plain_discards(choices).take(source, axis=1) == card),
        worth,
        bit >> 2,
        bit & 3,
        np.clip(over, -10, 5),
        cards.points_of_highest(left),
        cards.count(kept_outs),
        cards.points(kept_outs),
        cards.count(lost),
        cards.points(lost),
        cards.count(lost & outs[3].take(source)),
        cards.count(outs[1].take(source) & ~kept_with_spare),
        cards.count(outs[2].take(source) & ~cards.outs(held)),
        cards.count(single),
        cards.points_of_highest(single),
        cards.count(near & left),
        cards.count(near & live),
        # The rest say how likely the other seat is to want the card.
        cards.count(rank & (live | known)),
        sum((each.take(source) & card != 0).view(np.int8) for each in runs),
        cards.count(rank & thrown),
        _HALVINGS.take(cards.count(_LOWER_RANKS.take(bit) & thrown)),
        cards.count(_NEXT_IN_SUIT.take(bit) & thrown),
        cards.count(near & ~rank & live & ~ranks_thrown.take(source)),
        cards.count(rank & known),
        cards.count(_NEXT_IN_SUIT.take(bit) & known),
        cards.count(rank & held),
    ]
    return source, bit, inputs_of(features, len(bit))


def describe_knocks(at: Positions, left: Array, played: Played) -> Array:
    """`at` has the cards that the seat would knock with, and `left` the loose ones among them."""
    terms, rules = played.terms, played.rules
    source, card = cards.each_card(cards.outs(at.own) & at.unseen)
    after = cards.unmelded(at.own.take(source) | card)
    after ^= cards.highest(after)
    deadwood, size = cards.points(left), len(left)
    gain = deadwood.take(source) - cards.points(after)
    features: list[ArrayLike] = [
        np.minimum(deadwood, 25),
        cards.count(left),
        np.bincount(source, after == 0, size),
        np.bincount(source, gain > 0, size),
        *signs_of_progress(at),
        points_needed(at.row, played),
        points_needed(at.row ^ 1, played),
        np.minimum(terms.knock_limit.take(at.row), 20),
        rules.layoffs,
    ]
    return inputs_of(features, size)


def points_needed(row: Array, played: Played) -> Array:
    terms = played.terms
    needed: Array = np.minimum((played.rules.target - terms.score) / terms.multiplier, 70)
    return needed.take(row)


def worth_a_look(at: Positions, other_cards: Array | bool = True) -> Array:
    """Return whether the top card melds, or lowers the deadwood of a seat that takes such cards."""
    lowers = cards.points_of_highest(at.top) < cards.points_of_highest(cards.unmelded(at.own))
    found: Array = (cards.outs(at.own) & at.top != 0) | lowers & other_cards
    return found


def describe_takes(at: Positions, played: Played) -> Array:
    before, after = cards.unmelded(at.own), cards.unmelded(at.own | at.top)
    melded = after & at.top == 0
    after ^= cards.highest(after & at.own)
    limit, unseen = played.terms.knock_limit.take(at.row), at.unseen
    deadwood, lowered = cards.points(before), cards.points(after)
    features = [
        cards.outs(at.own) & at.top != 0,
        melded,
        deadwood,
        deadwood - lowered,
        np.clip(deadwood - limit, -10, 10),
        np.clip(lowered - limit, -10, 10),
        lowered <= limit,
        lowered == 0,
        cards.count(before),
        cards.count(before) - cards.count(after),
        cards.points_of_highest(at.top),
        cards.points_of_highest(before),
        cards.count(cards.outs(before) & unseen),
        cards.count(cards.outs(after) & unseen),
        cards.count(cards.outs(at.own ^ before) & unseen),
        cards.count(cards.outs(before | at.top) & unseen),
        *signs_of_progress(at),
    ]
    return inputs_of(features, len(limit))


def chances_by_group(logits: Array, source: Array) -> Array:
    """Turn the logits of each position's choices, which lie along the first axis, into chances."""
    starts = run_starts(source)
    odds = np.exp((logits - logits.take(starts.take(source), axis=0)).clip(-35, 35))
    chances: Array = odds / np.add.reduceat(odds, starts).take(source, axis=0)
    return chances


class Decisions(NamedTuple):
    """Real decisions of one kind, as the networks see them."""

    row: Array
    inputs: Array
    chosen: Array
    """For each column of the inputs, whether the seat did that."""


def decisions_in(played: Played) -> tuple[Decisions, Array, Array, Decisions, Decisions]:
    """Return the discards, each choice's turn, and whether the plain rules fit each turn.

    After those come the chances to knock, and the offers of the top card.
    """
    moves, holding = played.moves, played.holding()
    loose = cards.unmelded(holding.own)
    choices = choices_of(holding, loose)
    index = np.flatnonzero((moves.discarded != 0) & (moves.knocked == 0))
    at, thrown = holding.select(index), moves.discarded[index]
    source, bit, inputs = describe_discards(at, loose[index], choices[index], played)
    discards = Decisions(at.row, inputs, _BITS[bit] == thrown[source])
    plain = plain_discards(choices[index])

    best = cards.highest(choices)
    left = loose & ~best
    allowed = (left != 0) & (cards.points(left) <= played.terms.knock_limit[holding.row])
    index = np.flatnonzero(allowed & (moves.discarded != 0))
    at = holding._replace(own=holding.own & ~best).select(index)
    knocks = Decisions(at.row, describe_knocks(at, left[index], played), moves.knocked[index] != 0)

    index = np.flatnonzero(worth_a_look(played.turns) & (moves.asked != FORCED_DRAW))
    at = played.turns.select(index)
    takes = Decisions(at.row, describe_takes(at, played), moves.action[index] == TAKE)
    return discards, source, plain == thrown, knocks, takes


SLIP = 0.004
"""Every way of deciding allows this chance of any other move, so that one slip rules none out."""

# Habits start with the log-likelihood of each way of deciding, and end with six counts.
_DISCARDS = slice(0, PLAIN_RULES + DISCARD_WAYS)
_KNOCKS = slice(_DISCARDS.stop, _DISCARDS.stop + KNOCK_WAYS)
_TAKES = slice(_KNOCKS.stop, _KNOCKS.stop + TAKE_WAYS)
_THROWN, _THROWN_LOOSE, _OFFERED_NO_MELD, _TOOK_NO_MELD, _SCORED, _WON = range(
    _TAKES.stop, _TAKES.stop + 6
)
NO_HABITS = np.zeros((2, _WON + 1))
"""There is a row for each seat. The habits of several hands or games can be added."""


def count_habits(played: Played, model: Model) -> Array:
    """Return each hand's habits."""
    discards, source, fits_plain, knocks, takes = decisions_in(played)
    rows = 2 * len(played.endings)
    habits = np.zeros((NO_HABITS.shape[1], rows))

    def sums(row: Array, values: Array) -> Array:
        places = rows * np.arange(len(values))[:, None] + row
        return np.bincount(places.ravel(), values.ravel(), rows * len(values)).reshape(-1, rows)

    def fit(row: Array, chances: Array) -> Array:
        return sums(row, np.log(SLIP + (1 - SLIP) * chances))

    chances = np.zeros((_DISCARDS.stop, len(discards.row)), np.float32)
    chances[:PLAIN_RULES] = fits_plain
    if len(source):
        logits = model.discard.outputs(discards.inputs, played.game_of(discards.row[source]))
        by_choice = chances_by_group(logits.T.copy(), source)
        chances[PLAIN_RULES:, source[discards.chosen]] = by_choice[discards.chosen].T
    habits[_DISCARDS] = fit(discards.row, chances)
    for columns, network, made in (_KNOCKS, model.knock, knocks), (_TAKES, model.take, takes):
        logits = network.outputs(made.inputs, played.game_of(made.row))
        habits[columns] = fit(made.row, sigmoid(np.where(made.chosen, logits, -logits)))
    no_meld = takes.inputs[0] == 0
    habits[_THROWN] = np.bincount(discards.row, minlength=rows)
    habits[_THROWN_LOOSE] = np.bincount(discards.row[source[discards.chosen]], minlength=rows)
    habits[[_OFFERED_NO_MELD, _TOOK_NO_MELD]] = sums(
        takes.row, np.array([no_meld, no_meld & takes.chosen], float)
    )
    habits[_WON] = played.terms.score_after > played.terms.score
    habits[_SCORED] = habits[_WON] + habits[_WON, np.arange(rows) ^ 1]
    return habits.T.reshape(-1, *NO_HABITS.shape)


def evenly_matched(habits: Array) -> Array:
    """Return the habits, changed so that each seat has won half of the hands."""
    habits = habits.copy()
    habits[..., _WON] = habits[..., _SCORED] / 2
    return habits


_DOUBT = 0.5
"""Evidence is discounted, because a bot's moves are not independent, and no way fits it exactly."""
_PLAIN_HEAD_START = np.array([0.2, 0.1, 0.1] + [0.0] * DISCARD_WAYS)
_PLAIN_ALLOWANCE = 0.03
"""A plain rule is preferred unless a network's log-likelihood is better by this much a discard."""


class Rankings(NamedTuple):
    """The order in which seats would part with the loose cards of hands of ten.

    To weigh every card again after each card that a draw could bring would take most of the time.
    So a hand is ranked once, before the draw, and the positions that follow start from that.
    """

    loose: Array
    first_three: Array
    """A seat that follows a plain rule needs none."""
    sure: Array
    """The chance that the first goes first."""

    def select(self, group: Array, row: Array) -> "Rankings":
        """Return these rows' hands, given the position that each was ranked in."""
        index = 2 * group + (row & 1)
        return Rankings(*(each.take(index, axis=-1) for each in self))


class Styles:
    """What each row's seat is expected to do."""

    def __init__(self, habits: Array, played: Played, model: Model) -> None:
        """`habits` has those that are known before each hand."""
        self.played, self.model = played, model
        known = np.ascontiguousarray(habits.reshape(-1, NO_HABITS.shape[1]).T)
        thrown = known[_THROWN]
        fits = known[_DISCARDS] + _PLAIN_HEAD_START[:, None]
        fits[:PLAIN_RULES] += _PLAIN_ALLOWANCE * thrown
        self._discard_way = fits.argmax(axis=0)
        self.plain = self._discard_way < PLAIN_RULES
        self._plain_rule = self._discard_way * self.plain
        self._knock_ways = softmax(_DOUBT * known[_KNOCKS]).astype(np.float32)
        self._take_ways = softmax(_DOUBT * known[_TAKES]).astype(np.float32)
        took_no_meld = known[_TOOK_NO_MELD] / (known[_OFFERED_NO_MELD] + 10)
        self._takes_no_meld = took_no_meld > 0.005
        self.inputs: Array = np.vstack(
            [
                softmax(_DOUBT * fits),
                self._knock_ways,
                self._take_ways,
                np.sqrt(np.abs(known[_DISCARDS].max(axis=0)) / (thrown + 5)),
                (thrown - known[_THROWN_LOOSE]) / (thrown + 5),
                np.sqrt(took_no_meld),
                (known[_WON] + 10) / (known[_SCORED] + 20),
                (1 + thrown / 5) ** -0.5,  # how little is known
            ],
            dtype=np.float32,
        ).T
        """What the networks that predict endings are told about each row."""

    def knock_chances(self, at: Positions, left: Array) -> Array:
        inputs = describe_knocks(at, left, self.played)
        logits = self.model.knock.outputs(inputs, self.played.game_of(at.row))
        return column_sums(sigmoid(logits) * self._knock_ways.take(at.row, axis=1))

    def take_chances(self, at: Positions) -> Array:
        chances = np.zeros(len(at.row))
        index = self.played.by_game(at.row, worth_a_look(at, self._takes_no_meld.take(at.row)))
        at = at.select(index)
        logits = self.model.take.outputs(
            describe_takes(at, self.played), self.played.game_of(at.row)
        )
        chances[index] = column_sums(sigmoid(logits) * self._take_ways.take(at.row, axis=1))
        return chances

    def rankings(self, at: Positions) -> Rankings:
        """Rank both hands of each position, and list seat 0's first."""
        at = all_of([at, at.turned()])
        at = at.select(np.argsort(2 * np.tile(np.arange(len(at.row) // 2), 2) + (at.row & 1)))
        return self._ranked(at, cards.unmelded(at.own))

    def _ranked(self, at: Positions, loose: Array) -> Rankings:
        """Rank the hand of the seat that is to act."""
        first_three, sure = np.zeros((3, len(loose)), np.int64), np.ones(len(loose), np.float32)
        first_three[0] = loose * (cards.count(loose) == 1)
        index, source, bit, chances = self._weigh(at, loose, loose)
        keys, starts = _keys(chances, bit), run_starts(source)
        sure[index] = np.maximum.reduceat(chances, starts)
        for place in range(3):
            best = np.maximum.reduceat(keys, starts)
            first_three[place, index] = _BITS.take(best & 63) * (best > 0)
            keys *= keys != best.take(source)
        return Rankings(loose, first_three, sure)

    def discards(
        self, at: Positions, loose: Array, wanted: Array, before: Rankings
    ) -> tuple[Array, Array, Array]:
        """Return the likeliest discard among the `wanted` cards, and the likeliest other one.

        The third array has the chance that the discard is one of the wanted cards.
        """
        choices = choices_of(at, loose)
        feeding = self._plain_discard(at, choices)
        safe, chance = feeding.copy(), (feeding & wanted != 0).astype(np.float64)
        # A card that changes no meld is weighed only against the three that were next to go.
        rivals = at.picked | column_sums(before.first_three)
        weighed = np.where(loose == before.loose | at.picked, choices & rivals, choices)
        index, source, bit, chances = self._weigh(at, loose, weighed)
        feeds = wanted.take(index).take(source) >> bit & 1
        keys, starts = _keys(chances, bit), run_starts(source)
        for found, counted in (feeding, feeds), (safe, 1 - feeds):
            found[index] = _BITS.take(np.maximum.reduceat(keys * counted, starts) & 63)
        chance[index] = np.bincount(source, chances * feeds)
        return feeding, safe, chance

    def next_discards(self, at: Positions, loose: Array, before: Rankings) -> tuple[Array, Array]:
        """Return the three cards that the seat would part with first, and the first's chance.

        A hand whose melds have changed is ranked again. In any other, the ranked cards keep their
        order, and a new card in no combination goes before any lower one.
        """
        weighs = ~self.plain.take(at.row)
        again = weighs & (cards.count(loose) != cards.count(before.loose))
        first_three, sure = before.first_three.copy(), before.sure.copy()
        index = np.flatnonzero(again)
        _, first_three[:, index], sure[index] = self._ranked(at.select(index), loose[index])
        new = cards.highest(loose & ~before.loose & ~cards.in_combinations(loose, at.unseen))
        new *= weighs & ~again
        found, left = [], loose
        for _ in range(3):
            card = self._plain_discard(at, left)
            for ranked in first_three[::-1] & left:
                card = np.where(ranked, ranked, card)
            found.append(np.maximum(card, new & left))
            left = left ^ found[-1]
        return np.array(found), sure

    def _plain_discard(self, at: Positions, choices: Array) -> Array:
        """Throw by each seat's plain rule, or by the first if it has none."""
        places = self._plain_rule.take(at.row) * len(choices) + np.arange(len(choices))
        card: Array = plain_discards(choices).take(places)
        return card

    def _weigh(
        self, at: Positions, loose: Array, weighed: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Return the positions that need the network, and each choice's position, bit, chance."""
        index = self.played.by_game(at.row, ~self.plain.take(at.row) & (cards.count(weighed) > 1))
        if not len(index):
            return index, index, index, np.zeros(0, np.float32)
        at = at.select(index)
        source, bit, inputs = describe_discards(at, loose[index], weighed[index], self.played)
        row = at.row.take(source)
        logits = self.model.discard.outputs(inputs, self.played.game_of(row))
        way = self._discard_way.take(row) - PLAIN_RULES
        own = logits.take(way * len(bit) + np.arange(len(bit)))
        return index, source, bit, chances_by_group(own, source)


def _keys(chances: Array, bit: Array) -> Array:
    """Pack each choice into a positive integer that sorts by chance, with its bit at the end."""
    keys: Array = chances.view(np.int32).astype(np.int64) << 6 | bit
    return keys
