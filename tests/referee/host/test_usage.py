"""Reading CPU time from a made-up /proc."""

import pytest

from upcard_referee.host import metering as usage


@pytest.fixture
def proc(monkeypatch):
    """Process 1 has these threads, each of which has run for 1 ms, and this total of ticks."""
    state = {"threads": [1], "ticks": 0}
    monkeypatch.setattr(usage, "_threads", lambda _: [(1, each) for each in state["threads"]])

    def read(path):
        stat = ["S", *["0"] * 10, str(state["ticks"]), *["0"] * 30]
        return b"1000000 0 0" if "schedstat" in path else f"1 (bot) {' '.join(stat)}".encode()

    monkeypatch.setattr(usage, "_read", read)
    return state


def test_the_total_does_not_fall_when_a_reading_misses_a_child(proc):
    meter, totals = usage.CpuMeter(1), []
    for proc["ticks"] in 502, 302, 502:
        totals.append(meter.read().used)
    assert totals == [5, 5, 5]


def test_ended_threads_stay_counted_without_being_kept(proc):
    meter = usage.CpuMeter(1)
    for first in range(2, 5002, 100):
        proc["threads"] = range(first, first + 100)
        used = meter.read().used
    assert used == pytest.approx(5)
    assert len(meter._ran) <= 4 * usage.MOST_THREADS


@pytest.mark.parametrize(
    ("namespaces", "first"),
    [
        ({10: "10", 11: "11 1", 12: "12 2", 13: "13 3 1", 14: "14 4 2"}, 13),
        ({10: "10", 11: "11 1", 12: "12 2"}, 11),
        ({10: "10", 11: "11 1", 14: "14 4 2"}, None),
        ({1: "1"}, None),
        ({}, None),
    ],
)
def test_a_sandbox_is_read_from_the_process_that_adopts_its_orphans(monkeypatch, namespaces, first):
    def read(path):
        return f"Name:\tbot\nNSpid:\t{namespaces[int(path.split('/')[2])]}\nNSpgid:\t1\n".encode()

    monkeypatch.setattr(usage, "_read", read)
    assert usage.first_in_innermost_namespace(list(namespaces)) == first
