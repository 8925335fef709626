"""Start a tournament, or go on with one."""

import os
import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from upcard.rules.deals import seed_from_text
from upcard_referee.bots.code_copy import copy_code
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.records.game import Entry
from upcard_referee.schedule.rounds import still_playing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.store.lock import refuse_if_written
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import read_progress, stored_results
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import command_line, plural
from upcard_referee.tournament.additions import (
    Additions,
    not_yet_entered,
    possible_sources,
    store_additions,
)
from upcard_referee.tournament.config import Plan, listen_settings, make_plan
from upcard_referee.tournament.coordinator import Observer
from upcard_referee.tournament.execution import PreparedRun, execute


def run_with_options(
    bots: Sequence[str | Entry], options: Mapping[str, Any], observer: Observer
) -> tuple[Path, Plan]:
    """Do all that `upcard run` does, short of printing the results. See `make_plan`."""
    plan = make_plan(bots, options, observer.say)
    return run_tournament(plan, observer), plan


def run_tournament(plan: Plan, observer: Observer) -> Path:
    """Play a new tournament, and return the path of its file."""
    pairings = plan.first_pairings
    if plan.conditions.format == "knockout" and plan.conditions.rank_by == "skill":
        observer.say("Real wins decide the matches of a knock-out. Skill is shown beside them.")
    seed = secrets.token_bytes(32) if plan.seed is None else seed_from_text(plan.seed)
    with code_copier(plan.bots, plan.conditions) as copy:
        programs = list(map(copy, plan.bots))

        def make_file() -> Path:
            path = plan.out or reserve_a_name()
            bots = [program.entry for program in programs]
            overwrite = plan.force or plan.out is None
            create_store(path, plan.conditions, bots, pairings, seed, overwrite=overwrite)
            return path

        contests = sum(pairing.contests for pairing in pairings)
        folder = (plan.out or Path("new")).resolve().parent
        return _play(
            plan.conditions, programs, contests, plan.execution, folder, make_file, observer
        )


def resume_tournament(
    path: Path, additions: Additions | None, execution: ExecutionOptions, observer: Observer
) -> None:
    """Play the games that a tournament still lacks, and those of any additions."""
    additions = additions or Additions()
    with open_store(path) as store:
        if store.meta("arena"):
            raise InputError(f"{path} comes from an arena. Only `upcard serve` plays its games.")
        conditions, stored = store.conditions, list(store.bots().values())
        done, progress = store.contests_done(), read_progress(store)
        results = stored_results(store)
        unfinished = [each for each in results.pairings if done.get(each.id, 0) < each.contests]
        busy = still_playing(results).union(*(pairing.bots for pairing in unfinished))
    refuse_if_written(path)
    additions.check(conditions)
    listen_settings(execution)
    new_bots = additions.new_bots(stored)

    with code_copier([*stored, *new_bots], conditions) as copy:
        new = [p for p in map(copy, new_bots) if not_yet_entered(p.entry, stored, observer.say)]
        if not (unfinished or new or additions.games):
            if Path(f"{path}-wal").exists():
                with open_writer(path):  # This merges the -wal file that a killed run left.
                    pass
            open_to_all(path)
            return
        replaced = {program.entry.name for program in new}
        old = [b for b in stored if b.current and b.name not in replaced]
        old = [bot for bot in old if new or additions.games or bot.id in busy]
        programs = [_unchanged_copy(bot, path, copy) for bot in old]
        moved = [p.entry for p, bot in zip(programs, old, strict=True) if p.entry != bot]
        if moved:
            where = Path(os.path.commonpath([Path(bot.source).parent for bot in moved]))
            observer.say(f"Found {plural(len(moved), 'moved bot')} in {where}.")

        def update_file() -> Path:
            with open_writer(path) as writer, writer.transaction():
                for bot in moved:
                    writer.set_source(bot.id, bot.source)
                if new or additions.games:
                    _set_mode(path, 0o600)
                    entries = [program.entry for program in new]
                    store_additions(writer, entries, additions.games, secrets.token_bytes(32))
            return path

        # This only sizes the worker pool, so a rough count of the additions will do.
        added = len(old) * (len(new) * conditions.games + len(old) * (additions.games or 0) // 2)
        contests = progress.planned - progress.done + added
        folder = path.resolve().parent
        _play(conditions, programs + new, contests, execution, folder, update_file, observer)


def _unchanged_copy(bot: Entry, tournament_file: Path, copy: Callable[[Entry], Program]) -> Program:
    """Copy a stored bot's code from where it was, or from where it has moved."""
    program = copy(bot)
    if program.entry.digest == bot.digest:
        return program
    for source in possible_sources(bot, tournament_file):
        if (found := copy(replace(bot, source=str(source)))).entry.digest == bot.digest:
            return found
    flag = command_line("--replace", f"{bot.name}=BOT")
    raise InputError(
        f"The code of {bot.name} has changed since the tournament began "
        f"({program.problem or bot.source}). Put the old code back, or, in a round robin, "
        f"play all its games again with {flag}."
    )


def _play(
    conditions: Conditions,
    programs: Sequence[Program],
    contests: int,
    execution: ExecutionOptions,
    folder: Path,
    make_file: Callable[[], Path],
    observer: Observer,
) -> Path:
    launcher = Launcher()
    if not execution.cluster or any(program.entry.kind == "remote" for program in programs):
        launcher, programs = prepare_launch(conditions, programs, execution, folder, observer.say)
    made: list[Path] = []

    def make_and_note() -> Path:
        made.append(make_file())
        return made[0]

    run = PreparedRun(conditions, programs, contests, launcher, execution, make_and_note)
    try:
        path = run_referee(lambda: execute(run, observer))
    except (KeyboardInterrupt, UpcardError) as error:
        if not made or isinstance(error, InputError):
            raise
        way_on = f"The stored games are safe. Go on with: {command_line('upcard', 'resume', *made)}"
        if isinstance(error, UpcardError):
            raise UpcardError(f"{error}\n{way_on}") from None
        raise InterruptedRunError(f"Stopped. {way_on}") from None
    open_to_all(path)
    return path


def prepare_launch(
    conditions: Conditions,
    programs: Sequence[Program],
    execution: ExecutionOptions,
    folder: Path,
    say: Callable[[str], None],
) -> tuple[Launcher, list[Program]]:
    """Get ready to launch bots on this machine. A sandbox hides `folder`, which has the file."""
    entries = [program.entry for program in programs]
    sources = [Path(entry.source).parent for entry in entries if entry.kind in ("file", "folder")]
    private = [folder, *sources, Path(tempfile.gettempdir())]
    launcher = Launcher.prepare(
        conditions,
        execution.python,
        private,
        install=execution.install,
        output=execution.bot_output,
    )
    return launcher, prepare_programs(programs, launcher, conditions, say)


@contextmanager
def code_copier(
    field: Sequence[Entry], conditions: Conditions
) -> Iterator[Callable[[Entry], Program]]:
    """Give a function that copies a bot's code. A sandboxed bot gets no other bot's files."""
    with temporary_folder() as folder:
        others, numbers = field if conditions.sandbox else (), count(1)
        yield lambda bot: copy_code(bot, Path(folder, str(next(numbers))), others)


def reserve_a_name(stem: str = "tournament") -> Path:
    """Create an empty file with the first free name of the form STEM-N.db."""
    for number in count(1):
        path = Path(f"{stem}-{number}.db")
        try:
            path.touch(0o600, exist_ok=False)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"Cannot write {path} here: {error.strerror}. Give --out.") from None
        break
    return path


def open_to_all(path: Path) -> None:
    """Give a finished file the user's usual permissions, since its seeds are published."""
    umask = os.umask(0o077)
    os.umask(umask)
    if path.stat().st_mode & 0o777 == 0o600:
        _set_mode(path, 0o666 & ~umask)


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # some file systems have no modes
        path.chmod(mode)
