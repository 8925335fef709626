"""Grade a class, try one bot as the teacher would, or check a grading against its games."""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

from upcard.bots import HOUSE_BOTS
from upcard.rules.deals import seed_from_text
from upcard_referee import console
from upcard_referee.bots.spec import numbered, parse_bot
from upcard_referee.classroom import feedback, games, outputs
from upcard_referee.classroom.grades import (
    Grade,
    before_the_games,
    find_copies,
    full_marks,
    grade_games,
)
from upcard_referee.classroom.students import (
    KeptCode,
    grading_of_format_2,
    read_class,
    read_own_bot,
)
from upcard_referee.errors import InputError, UpcardError, flag, suggestion
from upcard_referee.records.game import Entry, unique_names
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions, Settings
from upcard_referee.store.files import cannot_write, write_file
from upcard_referee.store.grading import BOTS_KEY, Benchmark, Grading, Member
from upcard_referee.store.lock import sole_writer
from upcard_referee.store.reader import ARENA_FILE, open_store
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.submissions.class_list import ClassList, in_any_order, read_rosters
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import command_line, one_line, plural, some_of
from upcard_referee.tournament.run import make_launcher, say_whether_sandboxed

GAMES = "games.db"
PRACTICE = "practice.db"
KEPT = "kept"
_FEWEST_PRACTICE_GAMES, _MOST_PRACTICE_GAMES = 8, 20
_FROM_AN_ARENA = "rules", "move_time", "game_time", "start_time", "memory"


@dataclass(frozen=True)
class Request:
    """The options of `grade` that other commands lack. A folder remembers all but `replay`."""

    download: Path | None = None
    against: Sequence[str] = ()
    rosters: Sequence[Path] = ()
    """The first takes the marks, and the others say who is in which group."""
    column: str | None = None
    mark_column: str | None = None
    starter: str | None = None
    replay: Sequence[str] = ()


def preview(request: Request, settings: Settings, out: Path | None) -> list[Grade]:
    """Return who was found and what would play. Nothing is run, and nothing is left behind."""
    grading = _load(out) if out else Grading()
    roster = _roster(request, grading, out)
    if roster and any(each.marks for each in settings.benchmarks):
        console.say(f"The marks would go in {_mark_column(request, grading, roster).heading}.")
    with temporary_folder() as scratch:
        code = KeptCode(scratch)
        return before_the_games(read_class(request.download, roster, out, grading.members, code))


def grade_class(request: Request, settings: Settings, out: Path) -> tuple[list[Grade], list[str]]:
    """Bring the folder up to date with a download, or with none. Also return what to tell."""
    grading = _load(out)
    _check_destination(request, grading, out)
    conditions = _conditions(request, settings, grading, out / GAMES)
    execution = settings.execution_over(ExecutionOptions.from_json(grading.execution))
    grading.execution = execution.to_json()
    launcher = make_launcher(conditions, [], execution, out.resolve())
    say_whether_sandboxed(conditions, True, console.say)
    try:
        (out / KEPT).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(out, error) from None
    with sole_writer(out / KEPT), temporary_folder() as scratch:
        code = KeptCode(out / KEPT)
        for path in filter(Path.exists, [out / GAMES, out / PRACTICE]):
            with open_store(path) as store:
                code.reopen(store, recover=True)
        grading.benchmarks = _benchmarks(request, settings, grading, code)
        roster = _roster(request, grading, out)
        has_marks = full_marks(grading.benchmarks) is not None
        column = _mark_column(request, grading, roster) if roster and has_marks else None
        grading.members = read_class(request.download, roster, out, grading.members, code)
        again = {_member_called(name, grading.members, code).bot for name in request.replay}
        known = _known_bots(request, grading, code)
        player = games.Player(launcher, execution, scratch, grading.benchmarks, again)
        _create(out / GAMES, conditions, settings.seed)
        _practise(out, grading, known, code, player)
        with open_writer(out / GAMES) as writer, writer.transaction():
            before = games.counted_attempts(writer, grading.benchmarks) if again else {}
            games.schedule(writer, _entries(grading, code), grading.benchmarks, again)
            _keep_rosters(request.rosters, grading, out)
            grading.save(writer)
            _say_what_plays(grading, games.bots_with_games_left(writer))
        player.play(out / GAMES, "Graded games")
        grading.notices |= player.notices
        with open_store(out / GAMES) as graded, open_store(out / PRACTICE) as practice:
            grades = grade_games(grading, graded, practice, code)
            find_copies(grades, practice, grading, known, code)
            news = list(_changes(grades, games.replayed(graded, grading.benchmarks, before, again)))
        news += _write(out, grades, grading, conditions, roster, column)
    return grades, list(map(one_line, news))


def try_own_bot(request: Request, settings: Settings) -> tuple[Grade, float | None, list[str]]:
    """Grade one bot by the teacher's rules, on other deals. Add the full marks and tracebacks."""
    assert request.download
    conditions, execution = _two_players(settings.conditions), settings.execution
    if execution.python and not execution.python.exists():  # The file may name the teacher's.
        console.say(f"There is no {execution.python} here, so Upcard's own Python runs the bot.")
        execution = replace(execution, python=None)
    with temporary_folder() as scratch:
        code, grading, path = KeptCode(scratch / KEPT), Grading(), scratch / GAMES
        grading.benchmarks = _benchmarks(request, settings, grading, code)
        grading.members = [read_own_bot(request.download, code)]
        try:
            launcher = make_launcher(conditions, [], execution, scratch)
        except InputError:
            conditions = replace(conditions, sandbox=False)
            launcher = make_launcher(conditions, [], execution, scratch)
            console.say("When it is graded, your bot has no network, and only its own files.")
        _create(path, conditions, settings.seed and f"trial {settings.seed}")
        with open_writer(path) as writer:
            games.schedule(writer, _entries(grading, code), grading.benchmarks)
        player = games.Player(launcher, execution, scratch, grading.benchmarks)
        player.play(path, "Trial games")
        grading.notices = player.notices
        with open_store(path) as store:
            (grade,) = grade_games(grading, store, store, code)
            played = games.counted_attempts(store, grading.benchmarks).get(grade.member.bot, {})
    first = {fault.kind: fault.detail for each in played.values() for fault in each.faults[::-1]}
    tracebacks = list(map(grade.member.with_own_name, first.values()))
    return grade, full_marks(grading.benchmarks), tracebacks


def verify_grades(out: Path) -> str:
    """Check the spreadsheets and the kept code against the games, and say what was checked."""
    grading = _load(out)
    code = KeptCode(out / KEPT)
    with open_store(out / GAMES) as store:
        if games.bots_with_games_left(store):
            way_on = command_line("upcard", "grade", "--out", out)
            raise UpcardError(f"The grading in {out} is unfinished.", hint=f"Go on with: {way_on}")
        code.reopen(store)
        grades = grade_games(grading, store, None, code)
    feedback.name_pages(grades)
    problems = list(outputs.differences(out, grades, grading, _roster(Request(), grading, out)))
    problems += [
        f"The code of {each.name} in {out / KEPT} is not what was graded."
        for each in grading.members
        if code.path(each.bot).exists() and each.bot and not code.has(each.bot)
    ]
    if problems:
        raise UpcardError("\n".join(map(one_line, problems)))
    return f"The scores and marks of {plural(len(grades), 'student')} follow from these games."


def _load(out: Path) -> Grading:
    if not (out / GAMES).exists():
        return Grading()
    with open_store(out / GAMES) as store:
        if store.meta(BOTS_KEY) is None:
            raise InputError(
                f"{out / GAMES} was not written by `upcard grade`.", hint="Choose another --out."
            )
        return Grading.load(store) or grading_of_format_2(store, out / outputs.GRADES)


def _check_destination(request: Request, grading: Grading, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file.", hint="Give --out a folder.")
    if request.download is None and not grading.members:
        raise InputError(f"Nothing was graded in {out} yet.", hint="Give the class's download.")
    if request.download and out.resolve() == request.download.resolve():
        raise InputError(f"{out} holds the submissions.", hint="Give --out a folder of its own.")


def _two_players(conditions: Conditions) -> Conditions:
    if (players := conditions.rules.players) != 2:
        raise InputError("Grading is for two players.", hint=f"For {players}, use `upcard run`.")
    return conditions


def _conditions(request: Request, settings: Settings, grading: Grading, path: Path) -> Conditions:
    """A folder remembers its conditions, and once it has games they cannot change.

    An arena lends a new folder its rules and its clocks.
    """
    if path.exists():
        with open_store(path) as store:
            stored, pairings = store.conditions, store.contests_done() and store.pairings()
        sandbox = stored.sandbox and not settings.unsafe_no_sandbox
        wanted = replace(settings.over(stored), sandbox=sandbox)
        if pairings:
            changed = [_setting(k, v) for k, v in vars(stored).items() if v != vars(wanted)[k]]
            if settings.seed is not None and pairings[0].seed != seed_from_text(settings.seed):
                changed.append("another --seed")
            if changed:
                raise InputError(
                    f"{path.parent} was graded with {' and '.join(changed)}, and all students "
                    "must have the same settings.",
                    hint="Use those again, or choose another --out to grade afresh.",
                )
        if pairings or grading.members:
            return _two_players(wanted)
    if request.download and (request.download / ARENA_FILE).is_file():
        with open_store(request.download / ARENA_FILE) as arena:
            lent = {name: getattr(arena.conditions, name) for name in _FROM_AN_ARENA}
        return _two_players(settings.over(replace(settings.conditions, **lent)))
    return _two_players(settings.conditions)


def _setting(name: str, value: object) -> str:
    in_words = {"rules": "other rules", "sandbox": "the sandbox"}
    return in_words.get(name) or (f"no {flag(name)}" if value is None else flag(name, value))


def _roster(request: Request, grading: Grading, out: Path | None) -> ClassList | None:
    """A new roster takes the place of the first one, and leaves any lists of groups."""
    kept = [out / each for each in grading.rosters] if out else []
    paths = [*request.rosters, *kept[1:] * (len(request.rosters) == 1)] or kept
    grading.column = request.column or grading.column
    roster = read_rosters(paths, grading.column) if paths else None
    for warning in roster.warnings if roster and request.rosters else ():
        console.say(warning)
    return roster


def _keep_rosters(rosters: Sequence[Path], grading: Grading, out: Path) -> None:
    names = [f"{KEPT}/roster-{number}.csv" for number in range(1, len(rosters) + 1)]
    for name, content in zip(names, [each.read_bytes() for each in rosters], strict=True):
        write_file(out / name, content)
    if len(names) > 1 or not grading.rosters:
        grading.rosters = names


def _mark_column(request: Request, grading: Grading, roster: ClassList) -> outputs.MarkColumn:
    """A later export of the roster has marks in the column, so the first choice is remembered."""
    remembered = grading.mark_column
    if request.rosters and remembered not in [*roster.sheet.headings, "Mark"]:
        remembered = None
    column = outputs.find_mark_column(roster, request.mark_column or remembered)
    grading.mark_column = column.heading
    return column


def _benchmarks(
    request: Request, settings: Settings, grading: Grading, code: KeptCode
) -> list[Benchmark]:
    """--against overrides the file, and the file the folder. A benchmark keeps its marks."""
    in_file = numbered(parse_bot(*each.bot) for each in settings.benchmarks)
    marks = {each.name: each.marks for each in grading.benchmarks}
    marks |= {bot.name: each.marks for bot, each in zip(in_file, settings.benchmarks, strict=True)}
    chosen = []
    for entry in numbered(map(parse_bot, request.against)) or in_file:
        if entry.kind == "remote":
            raise InputError("A benchmark cannot be remote.", hint="Give a file or a house bot.")
        try:
            chosen.append(Benchmark(entry.name, code.add(entry), marks.get(entry.name, [])))
        except InputError as error:
            raise InputError(f"The benchmark {entry.name} cannot play: {error}") from None
    chosen = chosen or grading.benchmarks
    if not chosen or not all(code.has(each.fingerprint) for each in chosen):
        raise InputError(
            "Name the benchmarks for the bots to play.",
            hint="Give --config a file with [[benchmarks]], or --against simple.",
        )
    return chosen


def _member_called(name: str, members: Sequence[Member], code: KeptCode) -> Member:
    """Find a student by id, or by name in any order of its words."""
    found = [each for each in members if name.strip() in (each.name, each.id)]
    found = found or [each for each in members if in_any_order(each.name) == in_any_order(name)]
    if len(found) != 1:
        names = [each.name for each in found or members]
        raise InputError(f"No one student is called {name!r:.70}.", hint=suggestion(name, names))
    if not code.has(found[0].bot):
        raise InputError(f"{found[0].name} has no bot to play.", hint="Grade a submission first.")
    return found[0]


def _known_bots(request: Request, grading: Grading, code: KeptCode) -> dict[str, str]:
    """Return the names of the bots that anyone could have copied, by fingerprint."""
    if request.starter:
        grading.starter = code.add(parse_bot(request.starter))
    known = {grading.starter: "starter"} if code.has(grading.starter) else {}
    return known | {code.add(parse_bot(name)): name for name in HOUSE_BOTS}


def _entries(grading: Grading, code: KeptCode) -> dict[str, Entry]:
    """Return the bots by key. Each is stored under the name of the first who handed it in."""
    named = {each.bot: (each.fingerprint, each.name) for each in grading.benchmarks}
    for member in grading.members:
        if member.bot:
            named.setdefault(member.bot, (member.bot, member.name))
    names = unique_names([(name, "") for _, name in named.values()])
    names[: len(grading.benchmarks)] = [each.name for each in grading.benchmarks]
    return {key: code.entry(named[key][0], name) for key, name in zip(named, names, strict=True)}


def _create(path: Path, conditions: Conditions, seed: str | None) -> None:
    """Make a file for a grading's games, unless there is one in use with these conditions."""
    if path.exists():
        with open_store(path) as store:
            has_begun = store.pairings() if seed is None else store.contests_done()
            if has_begun and store.conditions == conditions:
                return
    create_store(path, conditions, overwrite=True, meta={"kind": "grading", BOTS_KEY: {}})
    with open_writer(path) as writer:
        writer.add_seed(secrets.token_bytes(32) if seed is None else seed_from_text(seed))


def _practise(
    out: Path, grading: Grading, known: Mapping[str, str], code: KeptCode, player: games.Player
) -> None:
    with open_store(out / GAMES) as store:
        conditions, opponents = store.conditions, len(grading.benchmarks)
    total = min(max(conditions.games * opponents, _FEWEST_PRACTICE_GAMES), _MOST_PRACTICE_GAMES)
    _create(out / PRACTICE, replace(conditions, games=ceil(total / opponents)), None)
    bots = {key: code.entry(key, f"{name}, to compare") for key, name in known.items()}
    with open_writer(out / PRACTICE) as writer, writer.transaction():
        games.schedule(writer, bots | _entries(grading, code), grading.benchmarks)
    player.play(out / PRACTICE, "Practice games", for_marks=False)


def _say_what_plays(grading: Grading, busy: Collection[str]) -> None:
    bots = {each.bot for each in grading.members if each.bot}
    playing = len(bots.intersection(busy))
    kept = f", {len(bots) - playing:,} unchanged" if len(bots) > playing else ""
    console.say(
        f"{plural(len(grading.members), 'student')} with {plural(len(bots), 'different bot')}: "
        f"{playing:,} to play{kept}."
    )


def _changes(grades: Sequence[Grade], replayed: Mapping[str, str]) -> Iterator[str]:
    for grade in grades:
        member, now = grade.member, grade.in_words
        changed = member.reported not in ("", now)
        if changed or member.bot in replayed:
            news = f"Before: {member.reported}. Now: {now}." if changed else f"Unchanged: {now}."
            yield f"{member.name}: {replayed.get(member.bot, '')}{news}"
        member.reported = now


def _write(
    out: Path,
    grades: Sequence[Grade],
    grading: Grading,
    conditions: Conditions,
    roster: ClassList | None,
    column: outputs.MarkColumn | None,
) -> Iterator[str]:
    """Write the spreadsheets and the pages, and then yield what the teacher should know."""
    feedback.name_pages(grades)
    written = outputs.Outputs(out, grading.written)
    try:
        outputs.write_grades(written, grades, grading, roster)
        if roster and column:
            written.write(outputs.GRADEBOOK, outputs.gradebook(grades, roster, column))
        elif outputs.GRADEBOOK in grading.written:
            written.remove(outputs.GRADEBOOK)
        feedback.write_pages(written, grades, grading.benchmarks, conditions, out / PRACTICE)
    finally:
        with open_writer(out / GAMES) as writer:
            grading.save(writer)
    if written.moved:
        yield (
            f"Files that may have been edited were moved to {out / outputs.EARLIER}: "
            f"{some_of(written.moved)}. Only columns added to {outputs.GRADES} are carried over."
        )
    yield f"See the class in {out / feedback.OVERVIEW}, and hand out {out / feedback.FOLDER}."
    if column:
        yield from outputs.about_the_import(
            out, grades, column, full_marks(grading.benchmarks) or 0
        )
    elif roster:
        yield f"For a {outputs.GRADEBOOK} to import, give --config a file with marks."
