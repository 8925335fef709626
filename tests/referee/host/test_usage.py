"""Reading CPU time from a made-up /proc."""

import sys
from types import SimpleNamespace

import pytest

from upcard_referee.host import metering as usage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


@pytest.fixture
def proc(monkeypatch):
    """These processes have each run for 1 ms, and each shows this many ticks."""
    state = {"processes": [1], "ticks": 0}
    monkeypatch.setattr(usage, "family", lambda _: state["processes"])
    monkeypatch.setattr(usage, "_stat", lambda _: [0] * 11 + [state["ticks"]])
    monkeypatch.setattr(usage, "time", SimpleNamespace(clock_gettime=lambda _: 0.001))
    return state


def test_the_total_does_not_fall_when_a_reading_misses_a_child(proc):
    meter, totals = usage.Meter(1), []
    for proc["ticks"] in 502, 302, 502:
        totals.append(meter.cpu_time())
    assert totals == [5, 5, 5]


def test_ended_processes_stay_counted_without_being_kept(proc):
    meter = usage.Meter(1)
    for first in range(2, 5002, 100):
        proc["processes"] = range(first, first + 100)
        used = meter.cpu_time()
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
