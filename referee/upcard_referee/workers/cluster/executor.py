"""Run an agent on every Dask worker that joins, and recover when a worker is lost."""

from __future__ import annotations

import asyncio
import secrets
import shutil
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from upcard_referee import console
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError, UpcardError, flag
from upcard_referee.host.sandbox import SandboxError
from upcard_referee.match.messages import CannotStart, Failed, Finished, Finishing, Reporter
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.text import plural
from upcard_referee.workers.cluster.agent import (
    SILENCE_SECONDS,
    AgentSetup,
    Poll,
    Preparation,
    Prepare,
    batches,
    runners_for,
)
from upcard_referee.workers.cluster.backlog import AgentState, Backlog
from upcard_referee.workers.cluster.scheduler import (
    CLOSING_SECONDS,
    Machine,
    Scheduler,
    cause,
    connect,
)
from upcard_referee.workers.jobs import without_repeats


@dataclass(eq=False)
class DaskWorker:
    address: str
    threads: int
    machine: Machine | None = None
    """None until we have checked that the worker has our build of Upcard."""
    cores: int = 0
    ready: bool = False
    """Whether its agent is open and has the bots."""
    problem: str = ""
    """Why the worker is left out of the run, if it is."""
    reported_bots: set[int] = field(default_factory=set)
    """The bots that cannot start on this worker, and that the user has been told about."""
    task: asyncio.Task[None] = field(init=False)


def share_cores(members: Iterable[DaskWorker]) -> None:
    """Give each worker a core for each of its threads, until its machine has no cores left."""
    usable = [member for member in members if not member.problem]
    shares: Counter[DaskWorker] = Counter()
    taken: Counter[Machine] = Counter()
    for thread in range(max((member.threads for member in usable), default=0)):
        for member in usable:
            machine = member.machine
            if machine and thread < member.threads and taken[machine] < machine.cores:
                shares[member] += 1
                taken[machine] += 1
    for member in usable:
        member.cores = shares[member]


POLL_SECONDS = 0.25
POLLS_PER_SECOND = 100
"""The limit over all workers, since each poll is a task for the scheduler."""
REFRESH_SECONDS = 0.5
STRAGGLER_SECONDS = 10
"""How long the first game waits for workers that are slow to open, or busy with other tasks."""
TRIES = 3
LOST_AGENT_SECONDS = SILENCE_SECONDS + CLOSING_SECONDS
"""An agent that we cannot reach has stopped its bots by this long after our last poll."""


class Cluster:
    def __init__(self, scheduler: Scheduler, setup: AgentSetup, report: Reporter) -> None:
        self._scheduler = scheduler
        self._setup = setup
        self._report = without_repeats(report)
        self._backlog = Backlog(report)
        self._names = {program.entry.id: program.entry.name for program in setup.programs}
        self._members: dict[str, DaskWorker] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._notices: set[str] = set()
        self._playing = self._over = self._said_waiting = False

    @property
    def runners(self) -> int:
        return sum(runners_for(member.cores) for member in self._members.values() if member.cores)

    def assign(self, pairing: Pairing, places: Iterable[int]) -> None:
        self._backlog.assign(pairing, places)

    def cancel(self, pairing_id: int) -> None:
        self._backlog.cancel(pairing_id)

    async def wait_until_ready(self) -> None:
        """Wait until games can begin. Raise InputError if a worker cannot play them."""
        began = time.monotonic()
        while True:
            await self._refresh_workers()
            members = self._members.values()
            for member in members:
                if member.problem:
                    raise InputError(f"Cannot use the worker at {member.address}. {member.problem}")
            due = [member for member in members if member.cores or not member.machine]
            late = time.monotonic() - began > STRAGGLER_SECONDS
            if (any if late else all)(member.ready for member in due) and due:
                break
            if late and due and not self._said_waiting:
                self._said_waiting = True
                console.say("Waiting for a worker to take the bots.")
            await asyncio.sleep(0.1)
        cores = sum(member.cores for member in due)
        console.say(f"Playing on {plural(len(due), 'worker')} with {plural(cores, 'core')}")
        self._playing, self._said_waiting = True, False
        self._tasks.add(asyncio.create_task(self._watch()))

    async def finish(self) -> None:
        """Wait for the agents to tell the bots how their games ended."""
        self._over = True
        if tasks := [member.task for member in self._members.values() if member.ready]:
            await asyncio.wait(tasks, timeout=STRAGGLER_SECONDS)

    async def close(self) -> None:
        self._over = True
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _watch(self) -> None:
        try:
            while not self._over:
                await self._refresh_workers()
                members = list(self._members.values())
                if members and all(member.problem for member in members):
                    raise UpcardError(f"No worker is fit to play. {members[0].problem}")
                await asyncio.sleep(REFRESH_SECONDS)
        except Exception as error:
            self._report(Failed(error))

    async def _refresh_workers(self) -> None:
        try:
            threads = await asyncio.wait_for(self._scheduler.threads(), SILENCE_SECONDS)
        except Exception as error:
            raise UpcardError(f"Lost the Dask scheduler ({cause(error)}).") from None
        for address in self._members.keys() - threads.keys():
            member = self._members.pop(address)
            member.task.cancel()
            if self._playing and member.ready:
                console.say(
                    f"The worker at {address} has gone. Its unfinished games are played again."
                )
        for address in sorted(threads.keys() - self._members.keys()):
            member = self._members[address] = DaskWorker(address, threads[address])
            member.task = asyncio.create_task(self._use_worker(member))
            self._tasks.add(member.task)
        share_cores(self._members.values())
        if not threads and not self._said_waiting:
            console.say(
                "Waiting for workers: the scheduler has none. Start one with `dask worker`."
            )
        self._said_waiting = not threads or (self._said_waiting and not self._playing)

    async def _use_worker(self, member: DaskWorker) -> None:
        failures = 0
        while not (self._over or member.problem):
            state = AgentState(member.cores)
            try:
                if not member.machine:
                    member.machine = await self._scheduler.inspect(member.address)
                elif member.cores:
                    await self._run_agent(member, state)
                else:
                    await asyncio.sleep(0.05)
            except SandboxError as error:
                member.problem = f"{error} If you trust every bot, give {flag('sandbox', False)}."
            except InputError as error:
                member.problem = str(error)
            except Exception as error:
                failures = 1 if state.started else failures + 1
                if failures == TRIES:
                    member.problem = f"It failed {TRIES} times in a row ({cause(error)})."
                await asyncio.sleep(REFRESH_SECONDS)
        if member.problem and self._playing:
            console.say(f"Leaving out the worker at {member.address}. {member.problem}")

    async def _run_agent(self, member: DaskWorker, state: AgentState) -> None:
        """Start an agent and poll it, until the run ends or the worker's core count changes."""
        scheduler, worker, agent = self._scheduler, member.address, secrets.token_hex(8)
        try:
            setup = self._setup._replace(cores=state.cores)
            await scheduler.poll(worker, agent, Poll([setup]), first=True)
            for batch in batches(setup.programs):
                await scheduler.poll(worker, agent, Poll(batch))
            await self._prepare(worker, agent)
            member.ready = True
            self._backlog.agents.append(state)
            while member.cores == state.cores and not self._over:
                await self._poll(member, state, agent)
            if self._over:
                with suppress(EOFError):
                    last = Poll([*self._backlog.orders(state), Finishing()])
                    await scheduler.poll(worker, agent, last)
        finally:
            played, member.ready, gone = member.ready, False, False
            if played:
                self._backlog.leave(state)
            try:
                gone = await scheduler.close_agent(worker, agent)
            finally:
                if played:
                    self._release(state, bots_are_gone=gone)

    async def _prepare(self, worker: str, agent: str) -> None:
        """Wait until an agent has checked the bots, and pass on each of its notices once."""
        while True:
            for answer in await self._scheduler.poll(worker, agent, Poll([Prepare()])):
                if isinstance(answer, Preparation):
                    for notice in answer.notices:
                        if notice not in self._notices:
                            self._notices.add(notice)
                            console.say(notice)
                    if answer.done:
                        return

    def _release(self, state: AgentState, *, bots_are_gone: bool) -> None:
        """Hand out a lost agent's contests again.

        A sandboxed bot that still runs there could pass its cards to the process that replays the
        deal, so we wait until it has stopped. Outside the sandbox it could read the seed anyway.
        """
        if bots_are_gone or self._over or not self._setup.conditions.sandbox:
            self._backlog.release(state)
            return
        console.say(
            f"The lost games wait {LOST_AGENT_SECONDS:g} s, until their old bots have stopped."
        )
        asyncio.get_running_loop().call_later(LOST_AGENT_SECONDS, self._backlog.release, state)

    async def _poll(self, member: DaskWorker, state: AgentState, agent: str) -> None:
        backlog = self._backlog
        poll = Poll(
            backlog.orders(state), max(POLL_SECONDS, len(backlog.agents) / POLLS_PER_SECOND)
        )
        async with asyncio.timeout(SILENCE_SECONDS):
            reports = await self._scheduler.poll(member.address, agent, poll)
        for report in reports:
            if isinstance(report, Finished):
                backlog.finished(state, report)
            elif isinstance(report, CannotStart):
                backlog.cannot_start(state, report)
            else:
                self._report(report)
        for bot in (state.failed_starts.keys() & backlog.started) - member.reported_bots:
            member.reported_bots.add(bot)
            message = state.failed_starts[bot].fault.message
            console.say(
                f"At {member.address}, {self._names[bot]} {message}. "
                "The other workers play its games."
            )
        starting = any(
            each.cores and not (each.ready or each.problem) for each in self._members.values()
        )
        if not starting and (refusal := backlog.resolve_unplayable()):
            text = (
                f"On the workers that are left, {self._names[refusal.bot]} {refusal.fault.message}"
            )
            self._report(Failed(UpcardError(text)))


@asynccontextmanager
async def cluster_executor(
    address: str,
    conditions: Conditions,
    programs: Sequence[Program],
    options: ExecutionOptions,
    report: Reporter,
) -> AsyncIterator[Cluster]:
    """The paths in `options` are on the workers. Raise InputError if the cluster is unusable."""
    # Workers must have the commands that this machine has. If this machine lacks one too, that is
    # the bot's own mistake, and the bot forfeits.
    commands = {
        command: program.entry.name
        for program in programs
        for command in program.command[:1]
        if "/" not in command and shutil.which(command)
    }
    async with connect(address) as scheduler:
        cluster = Cluster(scheduler, AgentSetup(conditions, programs, options, commands, 0), report)
        try:
            await cluster.wait_until_ready()
            yield cluster
            await cluster.finish()
        finally:
            await cluster.close()
