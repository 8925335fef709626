"""Read from the stored games whose bot started, and why any games were forfeited."""

from pathlib import Path

from upcard import FaultKind
from upcard_referee.classroom import feedback
from upcard_referee.classroom.feedback import Author
from upcard_referee.classroom.grades import Grade
from upcard_referee.classroom.schedule import Schedule
from upcard_referee.classroom.scoring import Job, Matchup
from upcard_referee.classroom.submissions import Class
from upcard_referee.classroom.terminal import GradingProgress
from upcard_referee.errors import UpcardError
from upcard_referee.records.game import FaultRecord, unique_names
from upcard_referee.store.grading import Tally, first_faults, tallies
from upcard_referee.store.reader import open_store
from upcard_referee.submissions.download import file_name_for
from upcard_referee.text import plural

_ASKS_FOR_INPUT = " It calls input(), but a bot has no keyboard. Remove that call."


def scoring_jobs(
    path: Path, found: Class, schedule: Schedule, progress: GradingProgress
) -> list[Job]:
    """Give each grade its status, its reason and the name of its page, and group them by bot."""
    with open_store(path) as store:
        bots, counts, faults = store.bots(), tallies(store), first_faults(store)
    _check_benchmarks(schedule, counts, faults, progress)
    jobs: dict[object, Job] = {}
    pages = _page_names(found.grades)
    for grade, page in zip(found.grades, pages, strict=True):
        grade.feedback = f"{feedback.FOLDER}/{page}.html"
        if (code := found.codes.get(grade.candidate.name)) is None:
            jobs[grade.candidate.name] = Job([(grade, None)], {})
            continue
        bot = schedule.students[code.fingerprint]
        matchups = {}
        for name, benchmark in schedule.benchmarks.items():
            pairing = schedule.pairings[bot, benchmark]
            matchups[name] = Matchup(benchmark, pairing, counts[pairing, bot])
        submitted = grade.candidate.submission and grade.candidate.submission.bot
        script = Path(submitted.main).name if submitted else "bot.py"
        author = Author(grade.candidate.name, bots[bot], script, schedule.sources[str(bot)])
        own = [faults[key] for each in matchups.values() if (key := (each.pairing, bot)) in faults]
        if own:
            _explain(grade, author, own[0], matchups)
        jobs.setdefault(bot, Job([], matchups)).grades.append((grade, author))
    return list(jobs.values())


def _explain(
    grade: Grade, author: Author, first: FaultRecord, matchups: dict[str, Matchup]
) -> None:
    message = author.own_words(first.message).rstrip(".")
    forfeits = sum(each.tally.forfeits for each in matchups.values())
    if first.kind is FaultKind.NO_START and not any(each.tally.wins for each in matchups.values()):
        grade.status, grade.reason = "no_start", f"The bot {message}."
    else:
        grade.reason = f"The bot forfeited {plural(forfeits, 'game')}. In the first, it {message}."
    if "EOFError" in message and "input(" in first.detail:
        grade.reason += _ASKS_FOR_INPUT


def _check_benchmarks(
    schedule: Schedule,
    counts: dict[tuple[int, int], Tally],
    faults: dict[tuple[int, int], FaultRecord],
    progress: GradingProgress,
) -> None:
    """A benchmark's forfeit is a win that the student did not earn, so the teacher must know."""
    for name, benchmark in schedule.benchmarks.items():
        keys = [
            (schedule.pairings[bot, benchmark], benchmark) for bot in schedule.students.values()
        ]
        own = [faults[key] for key in keys if key in faults]
        if failure := next((each for each in own if each.kind is FaultKind.NO_START), None):
            raise UpcardError(
                f"The benchmark {name} {failure.message}\nSo nobody is graded. Mend it, and run "
                "the same command again."
            )
        if own:
            games = plural(sum(counts[key].forfeits for key in keys), "game")
            progress.say(
                f"The benchmark {name} forfeited {games}, which count as students' wins. "
                f"In the first, it {own[0].message}",
                "red",
            )


def _page_names(grades: list[Grade]) -> list[str]:
    stems = []
    for grade in grades:
        id_ = grade.candidate.id.partition("@")[0]
        name = grade.candidate.name.removesuffix(f" ({id_})")
        stems.append("-".join(dict.fromkeys(map(file_name_for, filter(None, [name, id_])))))
    return unique_names([(stem, "") for stem in stems])
