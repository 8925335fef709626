"""Grade a class: find the bots, play what is new, and write the grades and the feedback."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from upcard_referee.bots.spec import numbered, parse_bot
from upcard_referee.classroom import feedback
from upcard_referee.classroom.grades import Grade, grades_csv
from upcard_referee.classroom.outcomes import scoring_jobs
from upcard_referee.classroom.schedule import check_settings, update_schedule
from upcard_referee.classroom.scoring import score_all
from upcard_referee.classroom.submissions import Class, Code, examine, read_class
from upcard_referee.classroom.terminal import GradingProgress
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError
from upcard_referee.records.game import Entry
from upcard_referee.settings.run_options import read_settings
from upcard_referee.submissions.sites import UNPACKED_FOLDER
from upcard_referee.tournament.resume import play_unfinished

GAMES_FILE = "games.db"
GRADES_FILE = "grades.csv"


def grade_class(
    submissions: Path,
    against: Sequence[str],
    roster: Path | None,
    out: Path,
    options: Mapping[str, Any],
    progress: GradingProgress,
) -> list[Grade]:
    """`options` are those of `upcard run`: the conditions, the rules and the seed."""
    settings = read_settings("grade", options)
    conditions, execution = settings.conditions, settings.execution
    if (players := conditions.rules.players) != 2:
        raise InputError(f"Grading is for two players. For {players}, use `upcard run`.")
    benchmarks = _benchmarks(against)
    path, seed = out / GAMES_FILE, options.get("seed")
    _check_destination(out, submissions, roster)
    check_settings(path, conditions, seed)
    found = read_class(submissions, roster, out, out / UNPACKED_FOLDER, benchmarks, progress.say)
    everyone = [*benchmarks, *(code.entry for code in found.codes.values())]
    opponents = [examine(each, everyone) for each in benchmarks]
    for code in opponents:
        if code.problem:
            raise InputError(f"The benchmark {code.entry.name} cannot play: {code.problem}")
    distinct: dict[str, Code] = {}
    for code in found.codes.values():
        distinct.setdefault(code.fingerprint, code)
    (out / feedback.FOLDER).mkdir(parents=True, exist_ok=True)
    schedule = update_schedule(path, conditions, seed, [*distinct.values()], opponents)
    progress.scheduled(len(found.grades), len(distinct), schedule)
    try:
        play_unfinished(path, execution, progress, may_forfeit=range(2**31))
        with suppress(OSError):  # Late submissions will be dealt from the seed in this file.
            path.chmod(0o600)
        jobs = scoring_jobs(path, found, schedule, progress)
        progress.scoring(score_all(path, jobs), len(jobs))
    except (InterruptedRunError, KeyboardInterrupt):
        raise InterruptedRunError(
            "Stopped. The games so far are kept: run the same command again to go on."
        ) from None
    _write_grades(out, found, list(schedule.benchmarks))
    return found.grades


def _benchmarks(against: Sequence[str]) -> list[Entry]:
    if not against:
        raise InputError("Name a benchmark for the students to play, as in --against simple.")
    benchmarks = numbered(map(parse_bot, against))
    if any(each.kind == "remote" for each in benchmarks):
        raise InputError("A benchmark cannot be remote. Give a file, a folder or a house bot.")
    return benchmarks


def _check_destination(out: Path, submissions: Path, roster: Path | None) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if out.resolve() == submissions.resolve():
        raise InputError(f"{out} holds the submissions. Give --out a folder of its own.")
    is_roster = roster and roster.resolve() == (out / GRADES_FILE).resolve()
    if is_roster or ((out / GRADES_FILE).exists() and not (out / GAMES_FILE).exists()):
        raise InputError(f"{out / GRADES_FILE} would be overwritten. Move it, or change --out.")


def _write_grades(out: Path, found: Class, benchmarks: list[str]) -> None:
    current = {out / grade.feedback for grade in found.grades if grade.feedback}
    for page in (out / feedback.FOLDER).glob("*.html"):
        if not any(page.samefile(each) for each in current) and feedback.is_feedback(page):
            page.unlink()
    draft = out / f"{GRADES_FILE}.draft"
    try:
        draft.write_bytes(grades_csv(found.grades, found.roster, benchmarks))
        draft.replace(out / GRADES_FILE)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise UpcardError(
            f"Cannot write {out / GRADES_FILE}: {error.strerror}. If it is open in a spreadsheet, "
            "close it, and run the same command again."
        ) from None
