"""Open the referee, the public port and any workers, and play a tournament's games on them."""

import secrets
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import usable_cores
from upcard_referee.match.messages import CannotStart, Failed, Finished, Printed, Report, Reporter
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.store.results import read_progress
from upcard_referee.store.writer import open_writer
from upcard_referee.text import command_line
from upcard_referee.tournament.coordinator import Coordinator, Executor, Observer, add_unfinished
from upcard_referee.tournament.plan import listen_settings
from upcard_referee.tournament.progress import describe_fault

GAMES_WORTH_A_JOB = 200
"""With fewer games than this for each bot, launching it in another job is not worth it."""
OVER = "The tournament is over."


@dataclass(frozen=True)
class PreparedRun:
    """A tournament that is ready to be played."""

    conditions: Conditions
    programs: Sequence[Program]
    """The bots that have games to play."""
    contests: int
    """Roughly how many contests are left to play."""
    launcher: Launcher
    execution: ExecutionOptions
    make_file: Callable[[], Path]
    """Called only when all else is in place, so that bad input leaves nothing behind."""
    must_start: Collection[int] = ()
    """The bots whose failure to start stops the run."""
    interrupted: Collection[int] = ()
    """The ids of the pairings that an earlier run left unfinished."""


async def execute(run: PreparedRun, observer: Observer) -> Path:
    early: list[Report] = []
    coordinator: Coordinator | None = None

    awaited = {p.entry.id: p.entry for p in run.programs if p.entry.id in run.must_start}

    def report(report: Report) -> None:
        if isinstance(report, Printed) and run.execution.bot_output:
            return  # The user has said where it goes.
        if isinstance(report, CannotStart) and observer.needs_every_bot:
            name = next(p.entry.name for p in run.programs if p.entry.id == report.bot)
            report = Failed(UpcardError(describe_fault(name, report.fault)))
        elif isinstance(report, CannotStart) and report.bot in awaited:
            report = Failed(_no_longer_starts(awaited[report.bot], report.fault))
        elif isinstance(report, Finished) and awaited:
            for seat in report.games[0].seats:
                if seat.answers:  # It has started, so a later failure is its own.
                    awaited.pop(seat.bot, None)
        (coordinator.report if coordinator else early.append)(report)

    tokens: dict[str, int] = {}
    async with AsyncExitStack() as stack:
        processes = run.execution.processes
        referee = await stack.enter_async_context(
            Referee(run.conditions, run.launcher, report, run.programs, processes=processes)
        )
        if referee.remote_bots:
            from upcard_referee.net.listener import listening

            handler = referee.remote_handler(lambda token: _find_bot(tokens, token))
            listen = listen_settings(run.execution)
            listener = await stack.enter_async_context(listening(listen, [handler]))
        outside, runners = await _outside_executor(run, report, stack)
        path = run.make_file()
        writer = stack.enter_context(open_writer(path))
        coordinator = Coordinator(writer, observer, runners=runners)

        def executor_of(pairing: Pairing) -> Executor:
            # Remote bots dial this process, so their games stay here.
            return outside if outside and referee.remote_bots.isdisjoint(pairing.bots) else referee

        add_unfinished(writer, coordinator, executor_of, run.interrupted)
        progress = read_progress(writer)
        observer.began(path, writer.bots(), progress.done, progress.planned)
        for program in run.programs:
            if program.entry.kind == "remote":
                tokens[token := listener.new_token()] = program.entry.id
                observer.invite(program.entry, listener.connect_line(token))
        for each in early:
            coordinator.report(each)
        try:
            await coordinator.run()
            await referee.finish(OVER)
        except BaseException:
            referee.dismiss_remote_bots("The tournament was stopped. The organizer can resume it.")
            raise
    return path


def _no_longer_starts(bot: Entry, fault: FaultRecord) -> UpcardError:
    return InputError(
        f"{describe_fault(bot.name, fault)}\nIt has played before, so it is charged nothing.",
        hint="Give it what it lacks, perhaps with --python or --install, and go on. To have it "
        f"forfeit its games, resume with {command_line('--forfeit', bot.name)}.",
    )


def _find_bot(tokens: dict[str, int], given: str) -> int | None:
    matches = (p for t, p in tokens.items() if secrets.compare_digest(t.encode(), given.encode()))
    return next(matches, None)


async def _outside_executor(
    run: PreparedRun, report: Reporter, stack: AsyncExitStack
) -> tuple[Executor | None, int]:
    """Return the executor that plays outside this process, if any, and its number of runners."""
    local = [program for program in run.programs if program.entry.kind != "remote"]
    execution = run.execution
    if execution.cluster:
        from upcard_referee.workers.cluster.executor import cluster_executor

        cluster = await stack.enter_async_context(
            cluster_executor(execution.cluster, run.conditions, local, execution, report)
        )
        return cluster, cluster.runners
    cores = usable_cores()
    # The referee does about two fifths of the work of quick bots, and less for slow ones.
    jobs = execution.jobs or min(
        cores * 2 // 5, run.contests // (GAMES_WORTH_A_JOB * len(run.programs))
    )
    if jobs <= 1:
        return None, 1
    from upcard_referee.workers.jobs import Setup, workers

    share = -(-cores // jobs)
    processes = execution.processes and max(16, execution.processes // jobs)
    setup = Setup(run.conditions, run.launcher, local, share, processes)
    return await stack.enter_async_context(workers(jobs, setup, report)), jobs
