"""Turn the stored games into each student's grade and page, on all the cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from upcard_referee.classroom.feedback import Author, write_feedback
from upcard_referee.classroom.grades import Grade, Result
from upcard_referee.host.child import Pool
from upcard_referee.host.machine import usable_cores
from upcard_referee.store.grading import Tally
from upcard_referee.store.luck import skill_sums
from upcard_referee.store.reader import open_store

_Z = 1.959964
_JOBS_WORTH_A_PROCESS = 3


class Matchup(NamedTuple):
    """A student's bot against one benchmark."""

    benchmark: int
    pairing: int
    tally: Tally


class Job(NamedTuple):
    """The work for one bot, which several students may have handed in."""

    grades: list[tuple[Grade, Author | None]]
    matchups: dict[str, Matchup]
    """By the benchmark's name. It is empty for a submission with no bot to launch."""


def score_all(path: Path, jobs: Sequence[Job]) -> Iterator[None]:
    """Give the grades their results and write their pages. Yields once for each job that ends."""
    processes = min(usable_cores(), len(jobs) // _JOBS_WORTH_A_PROCESS)
    if processes < 2:
        for job in jobs:
            _score(path, job)
            yield
        return
    with Pool(processes) as pool:
        futures = {pool.submit(_score, path, job): job for job in jobs}
        for future in as_completed(futures):
            for grade, _ in futures[future].grades:
                grade.results = future.result()
            yield


def _score(path: Path, job: Job) -> dict[str, Result]:
    results = {}
    with open_store(path) as store:
        first, author = job.grades[0]
        if author and first.status == "ok":
            sums = skill_sums(store, {each.pairing for each in job.matchups.values()})
            for name, (_, pairing, tally) in job.matchups.items():
                score = (tally.wins + tally.draws / 2) / tally.games
                skill = sums[pairing].score(author.bot.id)
                counts = tally.games, tally.wins, tally.forfeits
                error = _wilson_error(score, tally.games)
                results[name] = Result(*counts, score, error, skill.score, skill.error)
        benchmarks = [each.benchmark for each in job.matchups.values()]
        for grade, author in job.grades:
            grade.results = results
            write_feedback(path.parent, store, grade, author, benchmarks)
    return results


def _wilson_error(score: float, games: int) -> float:
    """Return half the width of the 95% Wilson interval, which is not zero at 0% or 100%."""
    return _Z * sqrt(score * (1 - score) * games + _Z**2 / 4) / (games + _Z**2)
