"""Go on with a run that is in a file, and add games, late entries or replacements to it."""

import os
import re
import secrets
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from upcard import Rules
from upcard_referee import limits
from upcard_referee.bots.files import check_no_shared_code
from upcard_referee.bots.program import Program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError, suggestion
from upcard_referee.host.event_loop import run_referee
from upcard_referee.records.game import Entry
from upcard_referee.schedule.formats import next_pairings, still_playing
from upcard_referee.schedule.pairing import NewPairing, Pairing, whole_rotations
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions, Settings
from upcard_referee.store.lock import refuse_if_written
from upcard_referee.store.luck import unmeasured_games
from upcard_referee.store.reader import Store, open_store, tournament_file
from upcard_referee.store.results import bots_that_played, read_progress, stored_results
from upcard_referee.store.writer import Writer, open_writer
from upcard_referee.text import command_line, plural
from upcard_referee.tournament import run
from upcard_referee.tournament.coordinator import Coordinator, Observer
from upcard_referee.tournament.plan import check_deals, has_rivals, listen_settings
from upcard_referee.tournament.run import PreparedRun

_FOLDERS_UP = 3
"""The tournament file may be this many folders below the one that was moved."""


@dataclass(frozen=True)
class Additions:
    games: int | None = None
    """More contests for each table."""
    add: Sequence[str] = ()
    """Late entries, each as `[NAME=]BOT`."""
    replace: Sequence[str] = ()
    """Replacements, each as `NAME=BOT`."""
    forfeit: Sequence[str] = ()
    """The names of bots that forfeit their games if they can no longer start."""

    def check(self, conditions: Conditions) -> None:
        if self.games is not None:
            replace(conditions, games=self.games)  # This checks the number's range.
        flags = {"--games": self.games, "--add": self.add, "--replace": self.replace}
        given = [flag for flag, value in flags.items() if value]
        if given and conditions.has_rounds:
            raise InputError(
                f"{given[0]} cannot change a {conditions.format} tournament, as each round follows "
                "from the ones before. Resume it as it is, or start a new one."
            )

    def new_bots(self, stored: Sequence[Entry]) -> list[Entry]:
        """Return the late entries and the replacements, with their ids and versions."""
        current = {bot.name.casefold(): bot for bot in stored if bot.current}
        bots = [*map(parse_bot, self.add), *(_replacement(each, current) for each in self.replace)]
        names = [bot.name.casefold() for bot in bots]
        for bot in bots:
            if names.count(bot.name.casefold()) > 1:
                raise InputError(f"Two new bots are called {bot.name}. Name one, as in NAME=BOT.")
        if bots and (size := len(current.keys() | names)) > limits.BOTS:
            raise InputError(f"That makes {size} bots, and the limit is {limits.BOTS}.")
        last_id = max((bot.id for bot in stored), default=0)
        return [replace(bot, id=id_) for id_, bot in enumerate(bots, last_id + 1)]


def resume_tournament(
    path: Path, additions: Additions, settings: Settings, observer: Observer
) -> None:
    """Do what `upcard resume` does for a tournament. Any other kind of file is refused."""
    with open_store(tournament_file(path)) as store:
        _refuse_other_kinds(store)
        execution, conditions = resumed_execution(store, settings), store.conditions
        stored = list(store.bots().values())
    additions.check(conditions)
    latest = {bot.name: bot for bot in stored + additions.new_bots(stored) if bot.current}
    run.say_whether_sandboxed(conditions, has_rivals([*latest.values()]), observer.say)
    for name in additions.forfeit:
        if name.casefold() not in map(str.casefold, latest):
            raise InputError(f"There is no bot {name[:70]!r}.", hint=suggestion(name, latest))
    play_unfinished(path, execution, observer, additions)


def _refuse_other_kinds(store: Store) -> None:
    folder = store.path.parent
    refusals = {
        "arena": ("an arena", f"Go on with: {command_line('upcard', 'serve', folder)}"),
        "grading": ("a grading", f"Run `upcard grade` again with {command_line('--out', folder)}."),
        "play": ("`upcard play`", "Run that again to play more games."),
    }
    if store.kind != "tournament":
        origin, hint = refusals.get(store.kind, (f"`upcard {store.kind}`", "Start a new one."))
        problem = f"{store.path} comes from {origin}, which `resume` cannot change."
        raise InputError(problem, hint=hint)


def resumed_execution(store: Store, settings: Settings) -> ExecutionOptions:
    """Return the options of `resume`, with the run's own --python and --install as defaults."""
    stored = ExecutionOptions.from_json(store.meta("execution"))
    if stored.python and "python" not in settings.given and not os.path.exists(stored.python):  # noqa: PTH110
        raise InputError(
            f"The bots of {store.path} ran under {stored.python}, which is not there now.",
            hint="Give --python a Python that has their packages.",
        )
    return settings.execution_over(stored)


def play_unfinished(
    path: Path, execution: ExecutionOptions, observer: Observer, additions: Additions | None = None
) -> None:
    """Play the games that a file of any kind still lacks, and those of any additions.

    If a bot that has played can no longer start, the run stops and charges it nothing, since the
    cause is likely to be on this machine. The bots in `additions.forfeit` lose their games instead.
    """
    additions = additions or Additions()
    with open_store(path) as store:
        conditions, stored = store.conditions, list(store.bots().values())
        done, progress = store.contests_done(), read_progress(store)
        results, must_start = stored_results(store), bots_that_played(store)
        unfinished = [each for each in results.pairings if done.get(each.id, 0) < each.contests]
        busy = still_playing(results).union(*(pairing.bots for pairing in unfinished))
        lacks_luck = conditions.rank_by == "skill" and bool(unmeasured_games(store))
        if (rules_were_chosen := store.meta("chosen_rules")) is None:  # An older file does not say.
            rules_were_chosen = conditions.rules != Rules()
    forfeiting = {name.casefold() for name in additions.forfeit}
    must_start -= {bot.id for bot in stored if bot.name.casefold() in forfeiting}
    refuse_if_written(path)
    listen_settings(execution)
    new_bots = additions.new_bots(stored)
    check_deals(conditions, new_bots)

    with run.code_copier() as copy:
        new = [p for p in map(copy, new_bots) if not_yet_entered(p.entry, stored, observer.say)]
        if not rules_were_chosen:
            run.refuse_eaai_bots(new, "This tournament has others. Start one with --rules eaai.")
        is_extended = bool(new or additions.games)
        if not (unfinished or is_extended):
            # A killed run may have left a -wal file to merge, or luck to measure.
            if lacks_luck or Path(f"{path}-wal").exists():
                with open_writer(path) as writer:
                    run_referee(Coordinator(writer, observer).run)
            run.open_to_all(path)
            return
        replaced = {program.entry.name for program in new}
        old = [b for b in stored if b.current and b.name not in replaced]
        old = [bot for bot in old if is_extended or bot.id in busy]
        programs = [unchanged_copy(bot, path, copy) for bot in old]
        if new and conditions.sandbox:
            _check_new_code(programs + new)
        moved = [p.entry for p, bot in zip(programs, old, strict=True) if p.entry != bot]
        if moved:
            where = Path(os.path.commonpath([Path(bot.source).parent for bot in moved]))
            observer.say(f"Found {plural(len(moved), 'moved bot')} in {where}.")

        def update_file() -> Path:
            with open_writer(path) as writer, writer.transaction():
                writer.set_meta("execution", execution.to_json())
                for bot in moved:
                    writer.set_source(bot.id, bot.source)
                if is_extended:
                    run.set_mode(path, 0o600)
                    entries = [program.entry for program in new]
                    store_additions(writer, entries, additions.games, secrets.token_bytes(32))
            return path

        launcher, programs = run.prepare_launch(
            conditions, programs + new, execution, path.resolve().parent, observer.say
        )
        # This only sizes the worker pool, so a rough count of the additions will do.
        added = len(old) * (len(new) * conditions.games + len(old) * (additions.games or 0) // 2)
        contests = progress.planned - progress.done + added
        prepared = PreparedRun(conditions, programs, contests, launcher, execution, update_file)
        interrupted = {pairing.id for pairing in unfinished}
        run.play(replace(prepared, must_start=must_start, interrupted=interrupted), observer)


def _check_new_code(programs: Sequence[Program]) -> None:
    try:
        check_no_shared_code(programs)
    except InputError as error:
        hint = "The bots are sandboxed, so give it a folder with its own copy of what it imports."
        raise InputError(error.message, hint=hint) from None


def not_yet_entered(bot: Entry, stored: Sequence[Entry], say: Callable[[str], object]) -> bool:
    """Check a new bot, whose digest is known, against the bot that has its name.

    The very same bot is not entered again, so the command can be repeated after an interruption.
    """
    twin = next((b for b in stored if b.current and b.name.casefold() == bot.name.casefold()), None)
    if twin is None:
        return True
    if _code_of(twin) == _code_of(bot):
        say(f"{twin.name} is in the tournament already, with this very code.")
        return False
    if bot.version == 1:
        raise InputError(
            f"The tournament has a bot called {twin.name} already. Give the new one another name, "
            f"as in --add NAME=BOT, or replace the old one with --replace {twin.name}=BOT."
        )
    return True


def store_additions(writer: Writer, bots: Sequence[Entry], games: int | None, seed: bytes) -> None:
    """Store the new bots, retire those that they replace, and schedule the new games.

    The games are dealt from a new seed, since the old ones may have been published.
    """
    with writer.transaction():
        before, names = stored_results(writer), {bot.name for bot in bots}
        replaced = {bot.id for bot in writer.bots().values() if bot.name in names}
        for bot in replaced:
            writer.retire_bot(bot)
        _end_pairings_of(writer, replaced, before.pairings)
        writer.add_bots(bots)
        after = stored_results(writer)
        more = whole_rotations(games or 0, after.players)
        new = []
        if more:
            current = set(after.bots)
            tables = dict.fromkeys(each.bots for each in before.pairings)
            new += [NewPairing(table, more) for table in tables if current.issuperset(table)]
        if bots:
            # The old schedule, before any of it was cut short, says how much a table plays.
            late = next_pairings(replace(after, pairings=before.pairings))
            if before.conditions.deals == "shared":
                _schedule_old_deals(writer, late, before.pairings)
                late = [each._replace(contests=0) for each in late if more]
            new += [each._replace(contests=each.contests + more) for each in late]
        if new:
            writer.schedule(new, writer.add_seed(seed))


def _schedule_old_deals(writer: Writer, late: list[NewPairing], old: Sequence[Pairing]) -> None:
    """Under shared deals, a late entry meets the very deals that the others met."""
    contests: dict[int, int] = {}
    for pairing in old:
        contests[pairing.seed_id] = max(pairing.contests, contests.get(pairing.seed_id, 0))
    for seed_id, number in contests.items():
        writer.schedule([each._replace(contests=number) for each in late], seed_id)


def _replacement(given: str, current: dict[str, Entry]) -> Entry:
    """A name may itself contain =, so the longest name that fits is the one that is meant."""
    for at in reversed([at for at, letter in enumerate(given[:1000]) if letter == "="]):
        if old := current.get(unicodedata.normalize("NFC", given[:at].strip()).casefold()):
            return replace(
                parse_bot(f"new={given[at + 1 :]}"), name=old.name, version=old.version + 1
            )
    name, equals, _ = given.partition("=")
    if not equals:
        raise InputError(f"--replace takes NAME=BOT, as in ann=fixed.py, not {given[:70]!r}.")
    known = suggestion(name, [bot.name for bot in current.values()])
    raise InputError(f"There is no bot called {name[:70]!r} to replace. {known}")


def _code_of(bot: Entry) -> tuple[object, ...]:
    return bot.kind, bot.digest or bot.source, bot.class_name, bot.params


def _end_pairings_of(writer: Writer, bots: set[int], pairings: Sequence[Pairing]) -> None:
    """End the unfinished pairings of these bots, and publish the seeds that deal nothing more."""
    done = writer.contests_done()
    unfinished = [each for each in pairings if done.get(each.id, 0) < each.contests]
    for pairing in unfinished:
        if not bots.isdisjoint(pairing.bots):
            writer.end_pairing(pairing.id, done.get(pairing.id, 0))
    in_use = {each.seed_id for each in unfinished if bots.isdisjoint(each.bots)}
    for seed_id in {each.seed_id for each in unfinished} - in_use:
        writer.publish_seed(seed_id)


def unchanged_copy(bot: Entry, tournament_file: Path, copy: Callable[[Entry], Program]) -> Program:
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


def possible_sources(bot: Entry, tournament_file: Path) -> Iterator[Path]:
    """Yield the existing paths that end as the bot's old path did and start near the file.

    The old path may be from another system. The caller must check the code's digest.
    """
    parts = re.split(r"[/\\]", bot.source)[1:]
    for base in tournament_file.resolve().parents[: _FOLDERS_UP + 1]:
        for start in range(len(parts) + 1):
            path = base.joinpath(*parts[start:])
            if str(path) != bot.source and _could_be(bot, path, is_renamed=start == len(parts)):
                yield path


def _could_be(bot: Entry, path: Path, *, is_renamed: bool) -> bool:
    try:
        if bot.kind == "file":
            return path.is_file()
        if not is_renamed:
            return path.is_dir()
        return any(each.name.lower() in ("bot.py", "bot.toml") for each in path.iterdir())
    except OSError:
        return False
