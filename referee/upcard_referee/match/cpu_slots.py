"""Keep the number of busy bot processes near the number of cores.

A process holds a slot while it starts, and while it has a batch open. Its clock does not run
while it waits for one. Each kind of work has its own slots, so that no kind holds up another.
"""

from collections import OrderedDict
from typing import Literal, NamedTuple

Kind = Literal["starting", "quick", "slow", "timed out"]


class Priority(NamedTuple):
    oldest_table: int = 0
    recent_wait: float = 0.0
    after: int | None = None
    """A session whose answers this one waits for, if they are about to come."""


class CpuSlots:
    def __init__(self, cores: int) -> None:
        self._free: dict[Kind, int] = {
            "starting": 2 * cores,
            "quick": 2 * cores,  # a quick bot spends much of a batch waiting for the referee
            "slow": cores,
            "timed out": max(1, cores // 2),
        }
        self._queues: dict[Kind, OrderedDict[int, Priority]] = {
            kind: OrderedDict() for kind in self._free
        }
        self._queued: dict[int, Kind] = {}
        self._held: dict[int, Kind] = {}
        self._about_to_answer: set[int] = set()
        """The sessions whose quick batch has not run long, and has had no answer yet."""
        self._oldest_is_next = False

    @property
    def cores_are_idle(self) -> bool:
        return self._free["slow"] > 0 and not self._queued

    def request(self, session: int, kind: Kind, priority: Priority, *, first: bool = False) -> None:
        self._queued[session] = kind
        self._queues[kind][session] = priority
        if first:
            self._queues[kind].move_to_end(session, last=False)

    def release(self, session: int) -> None:
        """Give up the session's slot, or its place in a queue."""
        self.stop_waiting_for(session)
        if kind := self._held.pop(session, None):
            self._free[kind] += 1
        elif kind := self._queued.pop(session, None):
            del self._queues[kind][session]

    def stop_waiting_for(self, session: int) -> None:
        """Let the sessions that were to go after this one have their slots."""
        self._about_to_answer.discard(session)

    def move_to_slow(self, session: int) -> None:
        """Free a quick slot whose batch is running long, if a slow slot can take it."""
        self.stop_waiting_for(session)
        if self._held.get(session) == "quick" and self._free["slow"]:
            self.release(session)
            self._take(session, "slow")

    def grant(self) -> int | None:
        """Give a free slot to a waiting session, and return that session's id."""
        if self._queued:
            for kind, queue in self._queues.items():
                if queue and self._free[kind]:
                    session = self._next_slow() if kind == "slow" else self._next_in_line(queue)
                    if session is None:
                        continue
                    del queue[session], self._queued[session]
                    self._take(session, kind)
                    return session
        return None

    def _take(self, session: int, kind: Kind) -> None:
        self._held[session] = kind
        self._free[kind] -= 1
        if kind == "quick":
            self._about_to_answer.add(session)

    def _next_in_line(self, queue: OrderedDict[int, Priority]) -> int | None:
        for session, priority in queue.items():
            if priority.after not in self._about_to_answer:
                return session
        return None

    def _next_slow(self) -> int:
        """Choose by turns the oldest game, so that games keep finishing, and the quickest bot.

        The other queues are first come, first served. A session then waits for one whole round
        of the others, and its batch fills up meanwhile.
        """
        queue = self._queues["slow"]
        self._oldest_is_next = not self._oldest_is_next
        if self._oldest_is_next:
            return min(queue, key=lambda session: queue[session].oldest_table)
        return min(queue, key=lambda session: queue[session].recent_wait)
