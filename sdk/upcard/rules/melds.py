"""Melds and deadwood, on bit masks.

Nearly all hands are settled by table look-ups, one for each suit. A search is needed only
where a card could serve in both a set and a run.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final

from upcard.rules.masks import (
    BIT,
    ONE_RANK,
    ONE_SUIT,
    POINTS,
    SUIT_POINTS,
    cards_in,
    points,
)

_RUN_STARTS: Final = (ONE_SUIT >> 2) * ONE_RANK


def _in_runs(hand: int) -> int:
    starts = hand & hand >> 1 & hand >> 2 & _RUN_STARTS
    return starts | starts << 1 | starts << 2


def _in_every_suit(ranks: int) -> int:
    # Compiled, a multiplication by ONE_RANK would leave the machine's own integers.
    ranks |= ranks << 13
    return ranks | ranks << 26


def _set_ranks(hand: int) -> int:
    s, c, d, h = hand & 8191, hand >> 13 & 8191, hand >> 26 & 8191, hand >> 39
    return s & c & (d | h) | d & h & (s | c)


# For every holding in one suit, the points of the cards that lie in no run.
_OUTSIDE_RUNS: Final = bytes([SUIT_POINTS[held ^ _in_runs(held)] for held in range(8192)])
_SAME_RANK: Final = [ONE_RANK << card % 13 ^ BIT[card] for card in range(52)]
_ACES: Final = ONE_RANK
_KINGS: Final = ONE_RANK << 12
_WORTH_AT_LEAST: Final = [
    sum(BIT[card] for card in range(52) if POINTS[card] >= least) for least in range(11)
]


def deadwood(hand: int) -> int:
    """The least deadwood that the cards can be arranged to."""
    s, c, d, h = hand & 8191, hand >> 13 & 8191, hand >> 26 & 8191, hand >> 39
    set_ranks = s & c & (d | h) | d & h & (s | c)
    if not set_ranks:
        return _OUTSIDE_RUNS[s] + _OUTSIDE_RUNS[c] + _OUTSIDE_RUNS[d] + _OUTSIDE_RUNS[h]
    in_sets, in_runs = hand & _in_every_suit(set_ranks), _in_runs(hand)
    core = in_sets | in_runs
    return points(hand ^ core) + (_choose_sets(core)[0] if in_sets & in_runs else 0)


def meldable(hand: int) -> int:
    """The cards that belong to some possible meld, whether or not it is the best one."""
    return _in_runs(hand) | hand & _in_every_suit(_set_ranks(hand))


def would_meld(hand: int, card: int) -> bool:
    """Whether the card would be in some set or run with these cards."""
    same_rank = hand & _SAME_RANK[card]
    if same_rank & same_rank - 1:
        return True
    rank = card % 13
    near = (hand >> card - rank & 8191) << 2 >> rank  # bits 0, 1, 3 and 4 are its neighbours
    return near & 0b11 == 0b11 or near & 0b1010 == 0b1010 or near & 0b11000 == 0b11000


def best_melds(hand: int) -> tuple[int, ...]:
    """A least-deadwood arrangement: sets by rank, then runs by suit and rank.

    Among equals, rank by rank from the ace: a set of all its cards comes first, then a set
    of three that leaves out the spade, club, diamond or heart, then no set. Runs stay whole.
    """
    set_ranks, in_runs = _set_ranks(hand), _in_runs(hand)
    if in_runs & _in_every_suit(set_ranks):
        melds = list(_choose_sets(meldable(hand))[1])
        in_runs = _in_runs(hand - sum(melds))
    else:
        melds = [hand & ONE_RANK << rank for rank in cards_in(set_ranks)]
    shift = 0
    while in_runs >> shift:
        suit = in_runs >> shift & 8191
        while suit:
            # Adding the lowest bit carries through the lowest run and clears it.
            run = suit & ~(suit + (suit & -suit))
            melds.append(run << shift)
            suit ^= run
        shift += 13
    return tuple(melds)


def knock_discards(hand: int, allowed: int, limit: int) -> int:
    """Those of the `allowed` discards that leave at most `limit` deadwood."""
    excess = deadwood(hand) - limit
    if excess > 10:
        return 0
    # A discard takes off no more than its own points, and exactly those if it cannot meld.
    knocks = allowed & _WORTH_AT_LEAST[max(excess, 0)]
    core = meldable(hand)
    room = limit - points(hand ^ core)
    if knocks & core and room >= 0:
        for left, card in _core_discards(core):
            if left > room:
                break
            core ^= BIT[card]
    return knocks & ~core


def best_discard(hand: int, allowed: int) -> int:
    """The allowed card that leaves the least deadwood; of equals the highest rank, then suit."""
    in_sets, in_runs = hand & _in_every_suit(_set_ranks(hand)), _in_runs(hand)
    core = in_sets | in_runs
    loose = allowed & ~core
    best = -1
    if loose:
        rank = ((loose | loose >> 13 | loose >> 26 | loose >> 39) & 8191).bit_length() - 1
        best = (loose & ONE_RANK << rank).bit_length() - 1
        # No discard from the core can save more than the deadwood that is in it.
        if not in_sets & in_runs or _choose_sets(core)[0] < POINTS[best]:
            return best
    for left, card in _core_discards(core):
        if allowed & BIT[card]:
            if best < 0:
                return card
            left_by_best = _choose_sets(core)[0] - POINTS[best]
            better = (left, -(card % 13), -card) < (left_by_best, -(best % 13), -best)
            return card if better else best
    return best


def is_meld(cards: int) -> bool:
    if cards.bit_count() < 3:
        return False
    lowest = (cards & -cards).bit_length() - 1
    return _is_set(cards) or (
        cards >> lowest == (1 << cards.bit_count()) - 1 and lowest % 13 + cards.bit_count() <= 13
    )


def best_layoffs(hand: int, knocker_melds: Sequence[int]) -> int:
    """The cards to lay off for the least deadwood; of equal choices, the fewest cards."""
    choices = {0}
    for meld in knocker_melds:
        for extensions in _extensions(meld, hand):
            choices |= {chosen | extra for chosen in choices for extra in extensions}
    return min(choices, key=lambda laid: (deadwood(hand ^ laid), laid.bit_count(), laid))


def _extensions(meld: int, hand: int) -> Iterator[list[int]]:
    """For each open end of a meld, the ever longer chains that the hand can lay there."""
    lowest = meld & -meld
    if _is_set(meld):
        yield [hand & ONE_RANK << (lowest.bit_length() - 1) % 13]
        return
    for end, last, step in (lowest, _ACES, -1), (BIT[meld.bit_length() - 1], _KINGS, 1):
        chains = [0]
        while not end & last and hand & (end := BIT[end.bit_length() - 1 + step]):
            chains.append(chains[-1] | end)
        yield chains


def _is_set(meld: int) -> bool:
    return not meld & ~(ONE_RANK << (meld.bit_length() - 1) % 13)


# The caches below are keyed by a hand's meldable core, which seldom changes between turns.


@lru_cache(maxsize=1 << 14)
def _choose_sets(core: int) -> tuple[int, tuple[int, ...]]:
    """The least deadwood, and the sets that give it when all that is left goes into runs."""
    ranks = _set_ranks(core)
    options: list[tuple[int, tuple[int, ...]]] = [(core, ())]
    for rank in cards_in(ranks):
        held = core & ONE_RANK << rank
        sets = [held]
        if held.bit_count() == 4:
            sets += [held ^ BIT[card] for card in cards_in(held)]
        options = [
            (rest ^ meld, (*chosen, meld) if meld else chosen)
            for rest, chosen in options
            for meld in (*sets, 0)
        ]
    rest, chosen = min(options, key=lambda option: points(option[0] ^ _in_runs(option[0])))
    return points(rest ^ _in_runs(rest)), chosen


@lru_cache(maxsize=1 << 14)
def _core_discards(core: int) -> list[tuple[int, int]]:
    """(Deadwood left in the core, discard) for each of its cards, best first."""
    discards = [(deadwood(core ^ BIT[card]), card) for card in cards_in(core)]
    return sorted(discards, key=lambda pair: (pair[0], -(pair[1] % 13), -pair[1]))
