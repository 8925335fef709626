"""`--jobs`: several referees in worker processes, which report to the one writer.

Each worker gets the pairings of a block of bots. With a few pairings of every bot it would have
to launch them all, and would have so few tables for each that its messages were nearly empty.
"""

from __future__ import annotations

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from upcard_referee.bots.program import Program
from upcard_referee.errors import UpcardError
from upcard_referee.host.child import Channel, Child
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.match.messages import (
    Assigned,
    Cancelled,
    Failed,
    Finishing,
    LinkNews,
    Printed,
    Report,
    Reporter,
)
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions

_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Share(NamedTuple):
    """The stretch of workers that plays a pairing. Worker n stands for the stretch n to n + 1."""

    start: float
    width: float

    def worker_of(self, pairing: Pairing, place: int) -> int:
        """All legs of a deal go to one worker, which can then keep them apart."""
        deal = place // pairing.legs
        # Multiples of the golden ratio spread any run of deals evenly over the stretch.
        return int(self.start + self.width * ((deal + 0.5) * _GOLDEN_RATIO % 1))


def share_out(contests: Mapping[Pairing, int], workers: int) -> dict[int, Share]:
    """Give each worker as many contests as any other. Returns the shares by pairing id."""
    total, start, shares = sum(contests.values()), 0.0, {}
    for pairing in sorted(contests, key=_z_order):
        width = workers * contests[pairing] / total
        shares[pairing.id] = Share(start, width)
        start += width
    return shares


def _z_order(pairing: Pairing) -> list[int]:
    """Interleave the bits of the bots' ids, so that pairings close in order share their bots."""
    bots = sorted(pairing.bots)
    return [(bot - 1) >> bit & 1 for bit in reversed(range(12)) for bot in bots]


class Setup(NamedTuple):
    """What a worker starts with."""

    conditions: Conditions
    launcher: Launcher
    programs: Sequence[Program]
    cores: int
    processes: int | None
    memory_share: float = 1.0
    """The share of the machine's free memory that is for its bots."""


class Workers:
    def __init__(self, workers: Sequence[Child]) -> None:
        self._workers = workers
        self._shares: dict[int, Share] = {}
        self._new: dict[Pairing, list[int]] = {}
        """The pairings that have just been assigned for the first time, and have no share yet."""

    def assign(self, pairing: Pairing, places: Iterable[int]) -> None:
        if pairing.id in self._shares:
            self._send(pairing, places)
            return
        if not self._new:  # Pairings that are assigned together are shared out together.
            asyncio.get_running_loop().call_soon(self._share_new_pairings)
        self._new.setdefault(pairing, []).extend(places)

    def cancel(self, pairing_id: int) -> None:
        self._new = {each: new for each, new in self._new.items() if each.id != pairing_id}
        self.tell_all(Cancelled(pairing_id))

    def _share_new_pairings(self) -> None:
        new, self._new = self._new, {}
        contests = {pairing: len(places) for pairing, places in new.items() if places}
        self._shares |= share_out(contests, len(self._workers))
        for pairing in contests:
            self._send(pairing, new[pairing])

    def _send(self, pairing: Pairing, places: Iterable[int]) -> None:
        share, by_worker = self._shares[pairing.id], defaultdict(list)
        for place in places:
            by_worker[share.worker_of(pairing, place) % len(self._workers)].append(place)
        for worker, own in by_worker.items():
            self._workers[worker].send(Assigned(pairing, own))

    def tell_all(self, order: Cancelled | Finishing) -> None:
        for worker in self._workers:
            worker.send(order)


@asynccontextmanager
async def workers(count: int, setup: Setup, report: Reporter) -> AsyncIterator[Workers]:
    started: list[Child] = []
    readers: list[asyncio.Task[None]] = []
    report = without_repeats(report)
    try:
        for _ in range(count):
            worker = Child(work, setup._replace(memory_share=setup.memory_share / count))
            started.append(worker)
            readers.append(asyncio.create_task(_relay(worker, report)))
        executor = Workers(started)
        yield executor
        executor.tell_all(Finishing())
        await asyncio.wait(readers)
    finally:
        for worker in started:
            worker.close()
        await asyncio.gather(*readers)


def without_repeats(report: Reporter) -> Reporter:
    """Pass on once the news of a bot, which each referee finds out for itself."""
    told: set[Report] = set()

    def pass_on(each: Report) -> None:
        if isinstance(each, LinkNews | Printed):
            if each in told:
                return
            told.add(each)
        report(each)

    return pass_on


async def _relay(worker: Child, report: Reporter) -> None:
    async for message in worker:
        report(message)
    if code := await worker.exit_code():
        report(Failed(UpcardError(f"A referee worker stopped, with exit code {code}.")))


def work(parent: Channel, setup: Setup) -> None:
    """The main function of a worker."""
    try:
        run_referee(lambda: _follow_orders(parent, setup))
    except KeyboardInterrupt:
        os._exit(130)


async def _follow_orders(parent: Channel, setup: Setup) -> None:
    """Pass on the core's events. If the pipe ends before `Finishing`, the bots are killed."""
    conditions, launcher, programs, cores, processes, share = setup
    async with Referee(
        conditions,
        launcher,
        parent.send,
        programs,
        cores=cores,
        processes=processes,
        memory_share=share,
    ) as referee:
        async for order in parent:
            if isinstance(order, Finishing):
                await referee.finish()
                return
            referee.handle(order)
