from collections import Counter
from itertools import combinations

import pytest

from upcard_referee.errors import InputError
from upcard_referee.schedule.formats import all_seatings, balanced_sample
from upcard_referee.schedule.pairing import Pairing


@pytest.mark.parametrize(
    ("bots", "players", "count"), [(30, 4, 150), (30, 2, 60), (12, 3, 44), (6, 3, 19), (30, 4, 10)]
)
def test_a_sample_is_balanced_and_links_every_bot(bots, players, count):
    sample = balanced_sample(range(bots), players, count)
    assert len(set(sample)) == count
    assert all(len(set(seating)) == players for seating in sample)
    played = Counter(bot for seating in sample for bot in seating)
    assert max(played.values()) - min(played.values()) <= 1
    met = Counter(pair for seating in sample for pair in combinations(seating, 2))
    assert max(met.values()) <= met.total() / (bots * (bots - 1) / 2) + 2
    linked = {0}
    for _ in range(bots):
        linked |= {bot for seating in sample if linked & set(seating) for bot in seating}
    assert len(linked) == bots


def test_too_many_or_too_few_seatings_are_refused_with_the_way_out():
    with pytest.raises(InputError, match=r"3,921,225 seatings.*--seatings"):
        all_seatings(range(100), 4)
    with pytest.raises(InputError, match="at least 10"):
        balanced_sample(range(30), 4, 9)


def test_each_pair_rotates_the_bots_through_the_seats_and_pairs_vary_the_order():
    pairing = Pairing(1, (1, 2, 3, 4), True, 24, 1, 1, 1, b"seed")
    contests = [pairing.contest(place) for place in range(24)]
    assert len({contest.bots for contest in contests}) == 24
    for first in range(0, 24, 4):
        legs = contests[first : first + 4]
        assert all({leg.bots[seat] for leg in legs} == {1, 2, 3, 4} for seat in range(4))
        assert len({(leg.pair, leg.deal(0).deck(3)) for leg in legs}) == 1
    assert len({contest.deal(0).deck(0) for contest in contests}) == 6
