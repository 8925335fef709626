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

# For every holding in one suit: the cards that lie in runs, and the points of the others.
_IN_RUNS: Final = [(held & held >> 1 & held >> 2) for held in range(8192)]
_IN_RUNS[:] = [starts | starts << 1 | starts << 2 for starts in _IN_RUNS]
_OUTSIDE_RUNS: Final = [SUIT_POINTS[held ^ runs] for held, runs in enumerate(_IN_RUNS)]

_RUN_STARTS: Final = (ONE_SUIT >> 2) * ONE_RANK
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
    if set_ranks:
        if set_ranks & (_IN_RUNS[s] | _IN_RUNS[c] | _IN_RUNS[d] | _IN_RUNS[h]):
            core = meldable(hand)
            return points(hand ^ core) + _choose_sets(core)[0]
        rest = ~set_ranks
        s, c, d, h = s & rest, c & rest, d & rest, h & rest
    return _OUTSIDE_RUNS[s] + _OUTSIDE_RUNS[c] + _OUTSIDE_RUNS[d] + _OUTSIDE_RUNS[h]


def meldable(hand: int) -> int:
    """The cards that belong to some possible meld, whether or not it is the best one."""
    s, c, d, h = hand & 8191, hand >> 13 & 8191, hand >> 26 & 8191, hand >> 39
    in_runs = _IN_RUNS[s] | _IN_RUNS[c] << 13 | _IN_RUNS[d] << 26 | _IN_RUNS[h] << 39
    set_ranks = s & c & (d | h) | d & h & (s | c)
    return in_runs | hand & set_ranks * ONE_RANK if set_ranks else in_runs


def would_meld(hand: int, card: int) -> bool:
    """Whether the card would be in some set or run with these cards."""
    if (hand & _SAME_RANK[card]).bit_count() >= 2:
        return True
    rank = 1 << card % 13
    return _IN_RUNS[hand >> card - card % 13 & 8191 | rank] & rank != 0


def best_melds(hand: int) -> tuple[int, ...]:
    """A least-deadwood arrangement: sets by rank, then runs by suit and rank.

    Among equals, rank by rank from the ace: a set of all its cards comes first, then a set
    of three that leaves out the spade, club, diamond or heart, then no set. Runs stay whole.
    """
    return _arrange(meldable(hand))


def knock_discards(hand: int, allowed: int, limit: int) -> int:
    """Those of the `allowed` discards that leave at most `limit` deadwood."""
    excess = deadwood(hand) - limit
    if excess > 10:
        return 0
    # A discard takes off no more than its own points, and exactly those if it cannot meld.
    knocks = allowed & _WORTH_AT_LEAST[max(excess, 0)]
    core = meldable(hand)
    if knocks & core:
        room = limit - points(hand ^ core)
        for left, card in _core_discards(core):
            if left > room:
                break
            core ^= BIT[card]
    return knocks & ~core


def best_discard(hand: int, allowed: int) -> int:
    """The allowed card that leaves the least deadwood; of equals the highest rank, then suit."""
    core = meldable(hand)
    loose = allowed & ~core
    best = -1
    if loose:
        rank = ((loose | loose >> 13 | loose >> 26 | loose >> 39) & 8191).bit_length() - 1
        best = (loose & ONE_RANK << rank).bit_length() - 1
        if not core or not _choose_sets(core)[0]:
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


def _in_runs(hand: int) -> int:
    starts = hand & hand >> 1 & hand >> 2 & _RUN_STARTS
    return starts | starts << 1 | starts << 2


def _set_ranks(hand: int) -> int:
    c, d, h = hand >> 13, hand >> 26, hand >> 39
    return (hand & c & (d | h) | d & h & (hand | c)) & 8191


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


@lru_cache(maxsize=1 << 14)
def _arrange(core: int) -> tuple[int, ...]:
    melds = list(_choose_sets(core)[1])
    in_runs = _in_runs(core - sum(melds))
    for shift in 0, 13, 26, 39:
        suit = in_runs >> shift & 8191
        while suit:
            # Adding the lowest bit carries through the lowest run and clears it.
            run = suit & ~(suit + (suit & -suit))
            melds.append(run << shift)
            suit ^= run
    return tuple(melds)
