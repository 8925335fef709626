"""Work out how much time a launched bot is charged. docs/fairness.md states these rules."""

from upcard_referee.match.messages import CpuSample

LEAST_CHARGED = 0.1
"""The share of the wall time that is charged however busy the machine is."""
WAIT_PER_RUN = 20
"""A thread is refunded at most this many seconds of waiting for each second that it ran."""
HANDOVER_SECONDS = 0.25
"""The most that is refunded, in one answer, for threads that wait and hardly run, as gRPC's do."""
IDLE_SHARE = 0.02
"""The share of a core that a sandboxed bot may use between its turns at no charge."""
CREDIT_SECONDS = 0.05
"""The most unused time that a sandboxed bot keeps, to cover the coarseness of the samples."""


class MoveClock:
    """Times one answer, or one start. It runs on wall time, less waits for a busy core."""

    def __init__(self, now: float, *, from_launch: bool = False) -> None:
        self.started = now
        self._first = CpuSample(0, 0.0, {}, False) if from_launch else None
        self._threads: dict[int, tuple[float, float]] = {}
        """What each thread has run and waited since the first sample, ended threads included."""
        self._used = 0.0

    def add(self, sample: CpuSample) -> None:
        first = self._first = self._first or sample
        for thread, (ran, waited) in sample.threads.items():
            ran_before, waited_before = first.threads.get(thread, (0.0, 0.0))
            self._threads[thread] = ran - ran_before, waited - waited_before
        self._used = max(self._used, sample.used - first.used)

    def charged(self, now: float) -> float:
        wall = now - self.started
        if not self._threads:
            return wall
        return min(wall, max(wall - self._refund(), self._used, wall * LEAST_CHARGED))

    def used_more_than(self, limit: float, now: float) -> bool:
        """Return True if no later refund could bring the charge back under `limit`."""
        return max(self._used, (now - self.started) * LEAST_CHARGED) > limit

    def _refund(self) -> float:
        """Return the time that a busy machine took from the bot.

        Only one thread's waiting counts in full, and only in step with its work. Otherwise a
        bot could start many threads that nap, and collect the waits of them all.
        """
        threads = self._threads.values()
        working = max(min(waited, WAIT_PER_RUN * ran) for ran, waited in threads)
        return working + min(HANDOVER_SECONDS, sum(waited for _, waited in threads) - working)


class CpuAccount:
    """Finds CPU time that no clock saw: work between turns, and work on extra cores."""

    def __init__(self) -> None:
        self._balance = -CREDIT_SECONDS
        self._last: tuple[CpuSample, float, float] | None = None

    @property
    def debt(self) -> float:
        """The seconds that will be added to the bot's next answer."""
        return max(0.0, self._balance)

    def add(self, sample: CpuSample, now: float, on_clock: float) -> None:
        """`on_clock` is the wall time for which the process has had requests open, in all."""
        if self._last:
            last, then, on_clock_then = self._last
            allowed = on_clock - on_clock_then + IDLE_SHARE * (now - then)
            allowed += sample.referee_stalled - last.referee_stalled
            # Unused time may fill the credit, but it never pays off a debt.
            extra = max(0.0, sample.used - last.used) - allowed
            if extra > 0 or self._balance < 0:
                self._balance = max(-CREDIT_SECONDS, self._balance + extra)
        self._last = sample, now, on_clock

    def settle(self) -> None:
        if self.debt:
            self._balance = -CREDIT_SECONDS
