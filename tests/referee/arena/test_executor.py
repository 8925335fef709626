from types import SimpleNamespace

from upcard_referee.arena.ladder import PausableExecutor


def test_held_contests_reach_the_runner_later_unless_they_were_cancelled():
    assigned, cancelled = [], []
    runner = SimpleNamespace(
        assign=lambda pairing, places: assigned.append((pairing.id, list(places))),
        cancel=cancelled.append,
    )
    executor, first, second = PausableExecutor(runner), SimpleNamespace(id=1), SimpleNamespace(id=2)
    executor.set_paused(True)
    for pairing, places in (first, [0, 1]), (second, [0]), (first, [2]):
        executor.assign(pairing, places)
    executor.cancel(2)
    assert assigned == []
    executor.set_paused(False)
    executor.assign(first, [3])
    assert (assigned, cancelled) == ([(1, [0, 1, 2]), (1, [3])], [2])
