"""How each seat tends to play, counted from the moves that it has made so far.

A lucky card is worth more to some bots than to others: one that waits for gin gains nothing from
a card that allows a knock. A hand's style may come only from earlier hands, and never from
another leg of the same deal. Otherwise it would depend on the cards to come, and bias the luck.

Simple rules for drawing and discarding. A seat is assumed to follow those that fit it best.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from upcard.rules.moves import FORCED_DRAW, TAKE
from upcard_referee.stats.luck import card_arrays as cards
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.turns import Played

# A discard rule scores each loose card and throws the highest. The score is the card's points,
# less a price for each unseen card that could meld with it, plus a bonus if the pile already has
# its rank. Simple rules come first, and win when several fit equally well.
_PRICES = [(0, 0), (0.5, 0), (1, 0), (2, 0), (5, 0), (0, 0.1), (0, 0.2), (0, 0.5), (0.7, 0.12)]
"""For an unseen card: a number of points, and a share of the discard's own points."""
_BONUSES = 0, 0.6, 2.5
_TIE_BREAKS = 0, 1, 2
"""The highest card, the lowest card, or the first card in the order of the suits."""
DISCARD_RULES = np.array(
    [(*price, bonus, tie) for bonus, price, tie in product(_BONUSES, _PRICES, _TIE_BREAKS)],
    np.float32,
)

TAKE_RULES = np.array([10, 8, 6, 4, 2])
"""A card that melds with nothing is taken if it lowers the deadwood by this many points."""

_BITS = np.arange(52)
_POINTS = np.minimum(_BITS // 4 + 1, 10).astype(np.float32)
_TIE_ORDERS = np.array([_BITS, 51 - _BITS, 51 - 13 * (_BITS % 4) - _BITS // 4])
_TIE_KEYS = (_TIE_ORDERS << 6 | _BITS).astype(np.int32)
_SCORE_UNIT = 1 << 16
"""A score is packed into one integer with the order for ties and the card, six bits each."""


class Discards(NamedTuple):
    card: Array
    lead: Array
    """How many points its score is ahead of the next best card's, up to `SURE`."""


SURE = 4.0


def discard_by_rule(
    held: Array, loose: Array, allowed: Array, unseen: Array, rule: Array
) -> Discards:
    """`rule` has an index into DISCARD_RULES for each hand."""
    choices = _choices(loose, allowed)
    # Under the rules that go by points alone, no card below the second highest can matter.
    second = cards.points_of_highest(choices ^ cards.highest(choices))
    choices &= ~cards.worth_at_most((second - 1) * (rule < len(_TIE_BREAKS)))
    source, bit = cards.each_bit(choices)
    counts = cards.count(choices)
    starts = np.cumsum(counts) - counts
    chosen = rule.take(source)

    score = worth = _POINTS.take(bit)
    per_out, share_per_out, bonus, _ = DISCARD_RULES.T
    if (per_out + share_per_out).take(rule).any():
        price = per_out.take(chosen) + share_per_out.take(chosen) * worth
        score = score - _outs_lost(loose, unseen, source, bit) * price
    if bonus.take(rule).any():
        score = score + bonus.take(chosen) * _rank_in_pile(held, unseen, source, bit)
    keys = _packed(score) | _TIE_KEYS.take(52 * (rule % len(_TIE_BREAKS)).take(source) + bit)
    best = np.maximum.reduceat(keys, starts)
    keys -= (keys == best.take(source)) * np.int32(SURE * _SCORE_UNIT)
    lead = (best - np.maximum.reduceat(keys, starts)) / _SCORE_UNIT
    return Discards(np.int64(1) << (best & 63).astype(np.int64), lead)


def discards_by_every_rule(held: Array, loose: Array, allowed: Array, unseen: Array) -> Array:
    """Return the card thrown, with a row for each of DISCARD_RULES and a column for each hand."""
    choices = _choices(loose, allowed)
    source, bit = cards.each_bit(choices)
    worth = _POINTS.take(bit)[:, None]
    per_out, share_per_out, bonus, _ = DISCARD_RULES[:: len(_TIE_BREAKS)].T
    price = per_out + share_per_out * worth
    score = worth - _outs_lost(loose, unseen, source, bit)[:, None] * price
    score += bonus * _rank_in_pile(held, unseen, source, bit)[:, None]
    # The axes are the card's place among its hand's choices, the hand, the tie-break and the rest.
    place = cards.count(choices.take(source) & (np.int64(1) << bit) - 1)
    shape = place.max(initial=0) + 1, len(held), len(_TIE_BREAKS), len(bonus)
    keys = np.full(shape, np.iinfo(np.int32).min, np.int32)
    keys[place, source] = _packed(score)[:, None] | _TIE_KEYS.T[bit, :, None]
    best = keys.max(axis=0).T.reshape(len(DISCARD_RULES), len(held))
    thrown: Array = np.int64(1) << (best & 63).astype(np.int64)
    return thrown


def _choices(loose: Array, allowed: Array) -> Array:
    """A hand in which all the allowed cards are melded throws the highest of them."""
    choices = loose & allowed
    return np.where(choices != 0, choices, cards.highest(allowed))


def _outs_lost(loose: Array, unseen: Array, source: Array, bit: Array) -> Array:
    """Count the unseen cards that would no longer meld with loose cards after each discard."""
    live = cards.count(cards.outs(loose) & unseen)
    kept = cards.outs(loose.take(source) & ~(np.int64(1) << bit)) & unseen.take(source)
    lost: Array = live.take(source) - cards.count(kept)
    return lost


def _rank_in_pile(held: Array, unseen: Array, source: Array, bit: Array) -> Array:
    found: Array = (cards.DECK ^ held ^ unseen).take(source) >> (bit & ~3) & 15 != 0
    return found


def _packed(score: Array) -> Array:
    packed: Array = np.rint(16 * score).astype(np.int32) << 12
    return packed


def gain_from_taking(loose: Array, card: Array) -> Array:
    """Return how far a card that melds with nothing would lower the deadwood."""
    gain: Array = cards.points_of_highest(loose) - cards.points_of_highest(card)
    return gain


_EARLY_STOCK = 23
"""A hand is in its early stage while the stock has more cards than this."""
_LOW_KNOCK = 5
_ENOUGH_HANDS = 20
"""When earlier games have this many hands, a game's own hands add too little to be counted."""

# A habit is a rate, kept as a count of successes and a count of tries. Each line here gives some
# habits their columns, the rate assumed at first, and the number of tries that this counts for.
_PRIORS = {
    "fits_discard_rule": (2 * len(DISCARD_RULES), 0.8, 2),  # early in the hand, then late
    "fits_take_rule": (len(TAKE_RULES), 0.97, 5),
    "knocks": (4, 0.8, 0.5),  # with high and with low deadwood, each early and late
    "takes_meld": (1, 0.95, 1),
    "takes_to_knock": (1, 0.3, 1),
    "extra_deadwood": (1, 0.5, 3),  # what its discards leave, beyond the least possible
    "wins_hand": (1, 0.5, 20),
}
_WIDTHS, _RATES, _TRIES = zip(*_PRIORS.values(), strict=True)
_PRIOR_RATES, _PRIOR_TRIES = np.repeat(_RATES, _WIDTHS), np.repeat(_TRIES, _WIDTHS)
_COLUMNS = {
    name: slice(stop - width, stop)
    for name, width, stop in zip(_PRIORS, _WIDTHS, np.cumsum(_WIDTHS), strict=True)
}

NO_HABITS = np.zeros((2, 2, sum(_WIDTHS)))
"""Counts go by seat, then successes and tries, then habit. Those of several games can be added."""


class Styles(NamedTuple):
    """The arrays have a row for each hand and seat, at 2 * hand + seat."""

    inputs: Array
    """What the network is told about the seat."""
    discard_rule: Array
    """For the early stage and for the late one."""
    takes_melds: Array
    gain_to_take: Array


def count_habits(played: Played) -> Array:
    """Return the counts for each hand of a game."""
    turns, hands = played.turns, len(played.endings)
    limit, stock = played.deals.knock_limit[turns.hand], turns.stock & ~turns.picked
    late, took = is_late(stock), turns.action == TAKE
    held = turns.own | turns.picked
    before, loose, after = cards.unmelded(
        np.concatenate([turns.own, held, held & ~turns.discarded])
    ).reshape(3, -1)
    allowed = np.where(took, turns.own, held)
    least = cards.points(loose & ~cards.highest(loose & allowed))
    may_knock = (least <= limit) & (least > 0) & (turns.discarded != 0)
    knock_kind = 2 * (least <= _LOW_KNOCK) + late == np.arange(4)[:, None]
    discards = (turns.discarded != 0) & (turns.knocked == 0)
    predicted = discards_by_every_rule(held, loose, allowed, stock | turns.other)
    by_stage = np.repeat([discards & ~late, discards & late], len(DISCARD_RULES), axis=0)
    offered, melds = turns.asked != FORCED_DRAW, cards.outs(turns.own) & turns.top != 0
    gain = gain_from_taking(before, turns.top)
    allows_knock = cards.points(before) - gain <= limit

    observed = {
        "fits_discard_rule": (np.tile(predicted == turns.discarded, (2, 1)), by_stage),
        "fits_take_rule": (took == (gain >= TAKE_RULES[:, None]), offered & ~melds),
        "knocks": (turns.knocked, may_knock & knock_kind),
        "takes_meld": (took, offered & melds),
        "takes_to_knock": (took, offered & ~melds & allows_knock & (gain > 0)),
        "extra_deadwood": (np.maximum(cards.points(after) - least, 0), discards),
    }
    by_turn = np.zeros((2, len(_PRIOR_RATES), len(late)), np.float32)
    for name, (success, tried) in observed.items():
        by_turn[0, _COLUMNS[name]], by_turn[1, _COLUMNS[name]] = success * tried, tried
    belongs = np.arange(2 * hands)[:, None] == 2 * turns.hand + turns.seat
    sums = belongs @ by_turn.reshape(2 * len(_PRIOR_RATES), -1).T
    counts: Array = sums.reshape(hands, *NO_HABITS.shape).astype(np.float64)
    for hand, ending in enumerate(played.endings):
        if ending and ending.scorer is not None:
            counts[hand, ending.scorer, 0, _COLUMNS["wins_hand"]] = 1
            counts[hand, :, 1, _COLUMNS["wins_hand"]] = 1
    return counts


def evenly_matched(counts: Array) -> Array:
    """Return one game's counts, changed so that each seat has won half of the hands."""
    counts = counts.copy()
    counts[:, 0, _COLUMNS["wins_hand"]] = counts[:, 1, _COLUMNS["wins_hand"]] / 2
    return counts


def styles_by_hand(played: Played, earlier_games: Array) -> Styles:
    """Estimate the style for each hand, from the earlier games and the hands before it."""
    if earlier_games[0, 1, _COLUMNS["wins_hand"]] >= _ENOUGH_HANDS:
        return same_styles(earlier_games, len(played.endings))
    by_hand = count_habits(played)
    return styles_from(earlier_games + np.cumsum(by_hand, axis=0) - by_hand)


def same_styles(counts: Array, hands: int) -> Styles:
    """Return the styles for this many hands that all go by the same counts."""
    rows = np.arange(2 * hands) & 1
    return Styles(*(column[rows] for column in _styles_from_bytes(counts.tobytes())))


@lru_cache(maxsize=4)
def _styles_from_bytes(counts: bytes) -> Styles:
    return styles_from(np.frombuffer(counts))


def styles_from(counts: Array) -> Styles:
    successes, tries = counts.reshape(-1, *NO_HABITS.shape[1:]).swapaxes(0, 1)
    all_rates = (successes + _PRIOR_RATES * _PRIOR_TRIES) / (tries + _PRIOR_TRIES)
    rates = {name: all_rates[:, columns] for name, columns in _COLUMNS.items()}
    fits = rates["fits_discard_rule"].reshape(len(tries), 2, -1)
    rule = fits.argmax(axis=2)
    per_out, share_per_out, bonus, _ = DISCARD_RULES[rule].transpose(2, 0, 1)
    gain_to_take = TAKE_RULES[rates["fits_take_rule"].argmax(axis=1)]
    inputs = np.column_stack(
        [
            fits.max(axis=2),
            np.sqrt(per_out + 8 * share_per_out),
            bonus.mean(axis=1),
            gain_to_take,
            np.sqrt(1 - rates["fits_take_rule"].max(axis=1)),
            *(rates[name] for name in ("knocks", "takes_meld", "takes_to_knock", "wins_hand")),
            np.sqrt(rates["extra_deadwood"]),
            (1 + tries[:, _COLUMNS["wins_hand"]]) ** -0.5,  # how little is known
        ]
    )
    return Styles(inputs.astype(np.float32), rule, rates["takes_meld"][:, 0] > 0.5, gain_to_take)


def is_late(stock: Array) -> Array:
    late: Array = cards.count(stock) <= _EARLY_STOCK
    return late
