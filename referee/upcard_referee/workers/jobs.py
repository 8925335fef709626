"""`--jobs`: several referees in worker processes, which report to the one writer.

Each worker gets the pairings of a block of bots. With a few pairings of every bot it would have
to launch them all, and would have so few tables for each that its messages were nearly empty.
"""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cache
from typing import NamedTuple

from upcard_referee.errors import UpcardError
from upcard_referee.host.child import Channel, Child
from upcard_referee.host.event_loop import run_referee
from upcard_referee.match.messages import Assigned, Cancelled, Failed, Finishing, LinkNews, Reporter
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import Pairing

MakeReferee = Callable[..., Referee]
"""A `partial` of `Referee` that lacks only its `report`. It is pickled for each worker."""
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
    for pairing in sorted(contests, key=z_order):
        width = workers * contests[pairing] / total
        shares[pairing.id] = Share(start, width)
        start += width
    return shares


def z_order(pairing: Pairing) -> list[int]:
    """Interleave the bits of the bots' ids, so that pairings close in order share their bots."""
    bots = sorted(pairing.bots)
    return [(bot - 1) >> bit & 1 for bit in reversed(range(12)) for bot in bots]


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
        for worker in self._workers:
            worker.send(Cancelled(pairing_id))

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


@asynccontextmanager
async def workers(count: int, referee: MakeReferee, report: Reporter) -> AsyncIterator[Workers]:
    started: list[Child] = []
    readers: list[asyncio.Task[None]] = []
    try:
        for _ in range(count):
            started.append(Child(work, referee))
            readers.append(asyncio.create_task(_relay(started[-1], report)))
        yield Workers(started)
        for worker in started:
            worker.send(Finishing())
    finally:
        for worker in started:
            worker.close()
        await asyncio.gather(*readers)


def without_repeats(report: Reporter) -> Reporter:
    """Pass on once the news of a bot, which each referee finds out for itself."""
    report_once = cache(report)
    return lambda each: report_once(each) if isinstance(each, LinkNews) else report(each)


async def _relay(worker: Child, report: Reporter) -> None:
    async for message in worker:
        report(message)
    if code := await worker.exit_code():
        report(Failed(UpcardError(f"A referee worker stopped, with exit code {code}.")))


def work(parent: Channel, make_referee: MakeReferee) -> None:
    """A worker's main function. If its orders end before `Finishing`, the bots are killed."""

    async def follow_orders() -> None:
        async with make_referee(report=parent.send) as referee:
            async for order in parent:
                if isinstance(order, Finishing):
                    await referee.finish()
                    return
                referee.handle(order)

    try:
        run_referee(follow_orders)
    except KeyboardInterrupt:
        os._exit(130)
