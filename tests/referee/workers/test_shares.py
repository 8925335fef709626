from collections import Counter, defaultdict
from itertools import combinations

import pytest

from upcard_referee.schedule.pairing import Pairing
from upcard_referee.workers.jobs import share_out


def shared(bots, games, workers):
    """Return each worker's number of contests, and its bots."""
    tables = enumerate(combinations(range(1, bots + 1), 2), 1)
    pairings = [Pairing(id_, table, True, games, 1, 1, 1, b"") for id_, table in tables]
    shares = share_out(dict.fromkeys(pairings, games), workers)
    contests, launched = Counter(), defaultdict(set)
    for pairing in pairings:
        by_place = [shares[pairing.id].worker_of(pairing, place) for place in range(games)]
        assert by_place[0::2] == by_place[1::2]
        contests.update(by_place)
        for worker in by_place:
            launched[worker].update(pairing.bots)
    return contests, launched


@pytest.mark.parametrize(("bots", "games", "workers"), [(2, 600, 4), (3, 400, 7), (30, 20, 6)])
def test_workers_get_equal_numbers_of_contests_in_whole_pairs(bots, games, workers):
    contests, _ = shared(bots, games, workers)
    assert sorted(contests) == list(range(workers))
    assert max(contests.values()) < 1.1 * min(contests.values())


def test_a_worker_launches_only_a_block_of_a_large_field():
    _, launched = shared(64, 4, 16)
    assert sum(map(len, launched.values())) / 16 < 64 / 2
