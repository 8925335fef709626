"""Run an agent on every Dask worker that joins, and recover when a worker is lost."""

import asyncio
import secrets
import shutil
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from upcard_referee import console, limits
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError, UpcardError, flag
from upcard_referee.host.sandbox import SandboxError
from upcard_referee.match.messages import CannotStart, Failed, Finished, Finishing, Reporter
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import plural
from upcard_referee.workers.cluster.agent import (
    SILENCE_SECONDS,
    AgentSetup,
    Poll,
    pack,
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


PIECE_BYTES = 4 * limits.MIB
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
    def __init__(self, dask: Scheduler, setup: AgentSetup, code: Path, report: Reporter) -> None:
        """`code` is the tar file of the bots."""
        self.backlog = Backlog(report)
        self._scheduler, self._setup, self._code, self._report = dask, setup, code, report
        self._names = {program.entry.id: program.entry.name for program in setup.programs}
        self._members: dict[str, DaskWorker] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._say_once = cache(console.say)
        self._playing = self._over = self._is_empty = False

    async def wait_until_ready(self) -> int:
        """Return the number of runners, once games can begin. An unfit worker is an InputError."""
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
            if late and due:
                self._say_once("Waiting for a worker to take the bots.")
            await asyncio.sleep(0.1)
        cores = sum(member.cores for member in due)
        console.say(f"Playing on {plural(len(due), 'worker')} with {plural(cores, 'core')}")
        self._playing = True
        self._tasks.add(asyncio.create_task(self._watch()))
        return sum(runners_for(member.cores) for member in due if member.cores)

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
        if not (threads or self._is_empty):
            console.say(
                "Waiting for workers: the scheduler has none. Start one with `dask worker`."
            )
        self._is_empty = not threads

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
            await self._prepare(worker, agent, self._setup._replace(cores=state.cores))
            member.ready = True
            self.backlog.agents.append(state)
            while member.cores == state.cores and not self._over:
                await self._poll(member, state, agent)
            if self._over:
                with suppress(EOFError):
                    last = Poll([*self.backlog.orders(state), Finishing()])
                    await scheduler.poll(worker, agent, last)
        finally:
            played, member.ready, gone = member.ready, False, False
            if played:
                self.backlog.leave(state)
            try:
                gone = await scheduler.close_agent(worker, agent)
            finally:
                if played:
                    self._release(state, bots_are_gone=gone)

    async def _prepare(self, worker: str, agent: str, setup: AgentSetup) -> None:
        """Send an agent the bots, wait until it has checked them, and pass on its notices."""
        with self._code.open("rb") as code:
            await self._scheduler.poll(worker, agent, code.read(PIECE_BYTES), first=True)
            while piece := code.read(PIECE_BYTES):
                await self._scheduler.poll(worker, agent, piece)
        done = False
        while not done:
            ((notices, done),) = await self._scheduler.poll(worker, agent, setup)
            for notice in notices:
                self._say_once(notice)

    def _release(self, state: AgentState, *, bots_are_gone: bool) -> None:
        """Hand out a lost agent's contests again.

        A sandboxed bot that still runs there could pass its cards to the process that replays the
        deal, so we wait until it has stopped. Outside the sandbox it could read the seed anyway.
        """
        if bots_are_gone or self._over or not self._setup.conditions.sandbox:
            self.backlog.release(state)
            return
        console.say(
            f"The lost games wait {LOST_AGENT_SECONDS:g} s, until their old bots have stopped."
        )
        asyncio.get_running_loop().call_later(LOST_AGENT_SECONDS, self.backlog.release, state)

    async def _poll(self, member: DaskWorker, state: AgentState, agent: str) -> None:
        backlog = self.backlog
        seconds = max(POLL_SECONDS, len(backlog.agents) / POLLS_PER_SECOND)
        poll = Poll(backlog.orders(state), seconds)
        async with asyncio.timeout(SILENCE_SECONDS):
            reports = await self._scheduler.poll(member.address, agent, poll)
        for report in reports:
            if isinstance(report, Finished):
                backlog.finished(state, report)
            elif isinstance(report, CannotStart):
                backlog.cannot_start(state, report)
            else:
                self._report(report)
        for bot in state.failed_starts.keys() & backlog.started:
            failure = self._describe(state.failed_starts[bot])
            self._say_once(f"At {member.address}, {failure}. The other workers play its games.")
        members = self._members.values()
        starting = any(each.cores and not (each.ready or each.problem) for each in members)
        if not starting and (refusal := backlog.resolve_unplayable()):
            error = UpcardError(f"On the workers that are left, {self._describe(refusal)}")
            self._report(Failed(error))

    def _describe(self, report: CannotStart) -> str:
        return f"{self._names[report.bot]} {report.fault.message}"


@asynccontextmanager
async def cluster_executor(
    conditions: Conditions, programs: Sequence[Program], options: ExecutionOptions, report: Reporter
) -> AsyncIterator[tuple[Backlog, int]]:
    """Give the executor and its number of runners. The paths in `options` are on the workers."""
    # Workers must have the commands that this machine has. If this machine lacks one too, that is
    # the bot's own mistake, and the bot forfeits.
    commands = {
        command: program.entry.name
        for program in programs
        for command in program.command[:1]
        if "/" not in command and shutil.which(command)
    }
    setup = AgentSetup(conditions, programs, options, commands, 0)
    async with connect(str(options.cluster)) as scheduler:
        with temporary_folder() as folder:
            pack(programs, folder / "bots.tar")
            cluster = Cluster(scheduler, setup, folder / "bots.tar", report)
            try:
                yield cluster.backlog, await cluster.wait_until_ready()
                await cluster.finish()
            finally:
                await cluster.close()
