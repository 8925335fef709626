"""Start a run and play it.

`prepare_run` copies the bots' code and prepares their launch. `execute` then opens the referee,
the public port and any workers, creates the file, and lets the coordinator play the schedule.
"""

import os
import secrets
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

from upcard.rules.deals import seed_from_text
from upcard_referee.bots.files import check_no_shared_code, copy_code
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError, flag
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import usable_cores
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.host.sandbox import SandboxError
from upcard_referee.match.messages import CannotStart, Failed, Finished, Printed, Report, Reporter
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.store.files import check_destination
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import read_progress
from upcard_referee.store.writer import create_store, open_writer, pending_contests
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import command_line
from upcard_referee.tournament.coordinator import Coordinator, Executor, Observer, add_unfinished
from upcard_referee.tournament.plan import Plan, listen_settings
from upcard_referee.tournament.progress import describe_fault
from upcard_referee.workers.jobs import without_repeats, workers

GAMES_WORTH_A_JOB = 200
"""With fewer games than this for each bot, launching it in another job is not worth it."""
_SANDBOXED = "The bots are sandboxed: each sees only its own files. What it writes is discarded."
_NOT_SANDBOXED = "The bots are not sandboxed, so they can read your files and each other's."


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


def run_tournament(plan: Plan, observer: Observer) -> Path:
    """Play a new tournament, and return the path of its file."""
    with prepare_run(plan, observer.say) as run:
        return play(run, observer)


@contextmanager
def prepare_run(
    plan: Plan, say: Callable[[str], None], new_name: Callable[[], Path] | None = None
) -> Iterator[PreparedRun]:
    """The bots' copies last as long as the `with`. `new_name` stands in for a missing `out`."""
    pairings, execution = plan.first_pairings, plan.execution
    if plan.out:
        check_destination(plan.out, force=plan.force, tournament=True)
    seed = secrets.token_bytes(32) if plan.seed is None else seed_from_text(plan.seed)
    meta = {
        "kind": plan.kind,
        "details": dict(plan.details),
        "execution": execution.to_json(),
        "chosen_seed": plan.seed is not None,
        "chosen_rules": plan.rules_were_chosen,
    }
    with code_copier() as copy:
        programs = list(map(copy, plan.bots))
        if not plan.rules_were_chosen:
            way_out = f"Add {flag('rules', 'eaai')}, or {flag('rules', 'basic')} if you mean that."
            refuse_eaai_bots(programs, way_out)
        conditions, launcher = _settle_sandbox(plan, say)
        if conditions.sandbox:
            check_no_shared_code(programs)
        if _launches_here(execution, plan.bots):
            programs = prepare_programs(programs, launcher, conditions, say)

        def make_file() -> Path:
            path = plan.out or (new_name or reserve_a_name)()
            bots, overwrite = [each.entry for each in programs], plan.force or not plan.out
            create_store(path, conditions, bots, pairings, seed, overwrite=overwrite, meta=meta)
            return path

        contests = sum(pairing.contests for pairing in pairings)
        yield PreparedRun(conditions, programs, contests, launcher, execution, make_file)


def _settle_sandbox(plan: Plan, say: Callable[[str], object]) -> tuple[Conditions, Launcher]:
    """Return the conditions that can be met here, and tell the user whether bots are sandboxed."""
    try:
        launcher = make_launcher(plan.conditions, plan.bots, plan.execution, plan.folder)
    except SandboxError as error:
        if not plan.sandbox_is_optional:
            way_out = f"If you trust every bot with your files, give {flag('sandbox', False)}."
            raise SandboxError(str(error), hint=way_out) from None
        say(f"{_NOT_SANDBOXED}\n{error}")
        conditions = replace(plan.conditions, sandbox=False)
        return conditions, make_launcher(conditions, plan.bots, plan.execution, plan.folder)
    say_whether_sandboxed(plan.conditions, plan.is_contest, say)
    return plan.conditions, launcher


def say_whether_sandboxed(
    conditions: Conditions, is_contest: bool, say: Callable[[str], object]
) -> None:
    if conditions.sandbox:
        say(_SANDBOXED)
    elif is_contest:
        say(_NOT_SANDBOXED)


def refuse_eaai_bots(programs: Sequence[Program], way_out: str) -> None:
    """An EAAI bot is never told the rules, so under others its results would be wrong."""
    for program in programs:
        if program.adapter and program.adapter.protocol == "eaai":
            problem = "is an EAAI bot, and knows only that competition's rules"
            raise InputError(f"{program.entry.name} {problem}.", hint=way_out)


def play(run: PreparedRun, observer: Observer) -> Path:
    """Play to the end. If the file is kept, an error that stops the games says how to go on."""
    made: list[Path] = []

    def make_file() -> Path:
        made.append(run.make_file())
        return made[0]

    try:
        path = run_referee(lambda: execute(replace(run, make_file=make_file), observer))
    except (KeyboardInterrupt, UpcardError) as error:
        if not (made and observer.keeps_file) or isinstance(error, InputError):
            raise
        raise offering_to_resume(error, made[0]) from None
    open_to_all(path)
    return path


def offering_to_resume(error: KeyboardInterrupt | UpcardError, path: Path) -> UpcardError:
    waiting = 0
    with suppress(UpcardError), open_store(path) as store:
        waiting = pending_contests(store)
    hidden = f" {waiting:,} of them will be shown once the games before them are played."
    command = command_line("upcard", "resume", path)
    hint = f"The stored games are safe.{hidden if waiting else ''} Go on with: {command}"
    if isinstance(error, UpcardError):
        return UpcardError(str(error), hint=hint)
    return InterruptedRunError("Stopped.", hint=hint)


def _launches_here(execution: ExecutionOptions, bots: Sequence[Entry]) -> bool:
    """A cluster's workers prepare their own bots, but the opponents of a remote bot play here."""
    return not execution.cluster or any(bot.kind == "remote" for bot in bots)


def make_launcher(
    conditions: Conditions, bots: Sequence[Entry], execution: ExecutionOptions, folder: Path
) -> Launcher:
    """Get ready to launch bots on this machine. A sandbox hides `folder`, which has the file."""
    if not _launches_here(execution, bots):
        return Launcher()
    sources = [Path(bot.source).parent for bot in bots if bot.kind in ("file", "folder")]
    hidden = [folder, *sources, Path(tempfile.gettempdir())]
    return Launcher.prepare(
        conditions, execution.python, hidden, install=execution.install, output=execution.bot_output
    )


def prepare_launch(
    conditions: Conditions,
    programs: Sequence[Program],
    execution: ExecutionOptions,
    folder: Path,
    say: Callable[[str], None],
) -> tuple[Launcher, list[Program]]:
    bots = [program.entry for program in programs]
    launcher = make_launcher(conditions, bots, execution, folder)
    if _launches_here(execution, bots):
        programs = prepare_programs(programs, launcher, conditions, say)
    return launcher, list(programs)


@contextmanager
def code_copier() -> Iterator[Callable[[Entry], Program]]:
    """Give a function that copies a bot's code into a temporary folder."""
    with temporary_folder() as folder:
        numbers = count(1)
        yield lambda bot: copy_code(bot, Path(folder, str(next(numbers))))


def reserve_a_name(stem: str = "tournament", also_free: str = ".db") -> Path:
    """Create an empty file with the first free name of the form STEM-N.db.

    The same name must be free with the suffix `also_free`.
    """
    for number in count(1):
        path = Path(f"{stem}-{number}.db")
        try:
            if not path.with_suffix(also_free).exists():
                path.touch(0o600, exist_ok=False)
                break
        except FileExistsError:
            continue
        except OSError as error:
            problem = f"Cannot write {path} here: {error.strerror}."
            raise InputError(problem, hint=f"Give {flag('out')}.") from None
    return path


def open_to_all(path: Path) -> None:
    """Give a finished file the user's usual permissions, since its seeds are published."""
    umask = os.umask(0o077)
    os.umask(umask)
    if path.stat().st_mode & 0o777 == 0o600:
        set_mode(path, 0o666 & ~umask)


def set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # some file systems have no modes
        path.chmod(mode)


async def execute(run: PreparedRun, observer: Observer) -> Path:
    early: list[Report] = []
    coordinator: Coordinator | None = None
    bots = {program.entry.id: program.entry for program in run.programs}
    awaited = set(run.must_start)

    def report(report: Report) -> None:
        if isinstance(report, Printed) and run.execution.bot_output:
            return  # The user has said where it goes.
        if isinstance(report, CannotStart):
            name = bots[report.bot].name
            if observer.needs_every_bot:
                report = Failed(UpcardError(describe_fault(name, report.fault)))
            elif report.bot in awaited:
                report = Failed(_no_longer_starts(name, report.fault))
        elif isinstance(report, Finished) and awaited:
            # A bot that has answered has started, so a later failure is its own.
            awaited.difference_update(seat.bot for seat in report.games[0].seats if seat.answers)
        (coordinator.report if coordinator else early.append)(report)

    tokens: dict[str, int] = {}
    async with AsyncExitStack() as stack:
        processes = run.execution.processes
        referee = Referee(run.conditions, run.launcher, report, run.programs, processes=processes)
        await stack.enter_async_context(referee)
        if referee.remote_bots:
            from upcard_referee.net.listener import listening

            handler = referee.remote_handler(lambda token: _find_bot(tokens, token))
            listen = listen_settings(run.execution)
            listener = await stack.enter_async_context(listening(listen, [handler]))
        outside, runners = await _outside_executor(run, report, stack)
        path = run.make_file()
        writer = stack.enter_context(open_writer(path))
        coordinator = Coordinator(writer, observer, runners=runners)
        coordinator.open_decisions = lambda: sum(map(referee.answers, bots))

        def executor_of(pairing: Pairing) -> Executor:
            # Remote bots dial this process, so their games stay here.
            return outside if outside and referee.remote_bots.isdisjoint(pairing.bots) else referee

        add_unfinished(writer, coordinator, executor_of, run.interrupted)
        progress = read_progress(writer)
        observer.began(path, writer.bots(), progress.done, progress.planned)
        for bot in sorted(referee.remote_bots):
            tokens[token := listener.new_token()] = bot
            observer.invite(bots[bot], listener.connect_line(token))
        for each in early:
            coordinator.report(each)
        try:
            await coordinator.run()
            await referee.finish()
        except BaseException:
            referee.dismiss_remote_bots("The tournament was stopped. The organizer can resume it.")
            raise
    return path


def _no_longer_starts(name: str, fault: FaultRecord) -> UpcardError:
    return InputError(
        f"{describe_fault(name, fault)}\nIt has played before, so it is charged nothing.",
        hint="Give it what it lacks, perhaps with --python or --install, and go on. To have it "
        f"forfeit its games, resume with {command_line('--forfeit', name)}.",
    )


def _find_bot(tokens: dict[str, int], given: str) -> int | None:
    matches = (p for t, p in tokens.items() if secrets.compare_digest(t.encode(), given.encode()))
    return next(matches, None)


async def _outside_executor(
    run: PreparedRun, report: Reporter, stack: AsyncExitStack
) -> tuple[Executor | None, int]:
    """Return the executor that plays outside this process, if any, and its number of runners."""
    local = [program for program in run.programs if program.entry.kind != "remote"]
    execution, report = run.execution, without_repeats(report)
    if execution.cluster:
        from upcard_referee.workers.cluster.executor import cluster_executor

        cluster = cluster_executor(run.conditions, local, execution, report)
        return await stack.enter_async_context(cluster)
    cores = usable_cores()
    worthwhile = run.contests // (GAMES_WORTH_A_JOB * len(run.programs))
    # The referee does about two fifths of the work of quick bots, and less for slow ones.
    jobs = execution.jobs or min(cores * 2 // 5, worthwhile)
    if jobs <= 1:
        return None, 1
    referee = partial(
        Referee,
        run.conditions,
        run.launcher,
        programs=local,
        cores=-(-cores // jobs),
        processes=execution.processes and max(16, execution.processes // jobs),
        memory_share=1 / jobs,
    )
    return await stack.enter_async_context(workers(jobs, referee, report)), jobs
