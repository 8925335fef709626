"""Match a class's submissions to the students on its roster.

A wrong match would give one student another's grade, so a doubtful one is never made.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from upcard_referee.records.game import unique_names
from upcard_referee.submissions.class_list import ClassList, Student, name_words
from upcard_referee.submissions.download import Submission

_DOUBTFUL = (
    "A submission has this name, but could be another student's. See the last rows. "
    "With Moodle, give the assignment's grading worksheet as --roster to tell them apart."
)


@dataclass(frozen=True)
class Candidate:
    """One row of the grades: a student on the roster, or the author of an unmatched submission."""

    name: str
    """Unique in the class."""
    id: str
    student: Student | None
    submission: Submission | None
    remark: str = ""
    """What the teacher should check about the match."""


def candidates(submissions: Sequence[Submission], roster: ClassList | None) -> list[Candidate]:
    """Return the roster's students in order, and then the submissions that match none of them."""
    students = roster.students if roster else []
    matched = _match_teams(submissions, students)
    remarks: dict[int, str] = {}
    for rule in _same_id_and_name, _same_login, _same_name, _login_at_the_end, _same_id:
        for at, submission in _unique_matches(submissions, students, matched, rule).items():
            matched[at] = submission
            if rule is _same_id:
                remarks[at] = f"Matched to the submission of {submission.name} by its id alone."
    taken = set(map(id, matched.values()))
    unmatched = [each for each in submissions if id(each) not in taken]
    rows = []
    for at, student in enumerate(students):
        own = matched.get(at)
        remark = remarks.get(at, "")
        if own is None and any(_same_name(each, student) for each in unmatched):
            remark = _DOUBTFUL
        rows.append(
            Candidate(student.name, student.id or (own.id if own else ""), student, own, remark)
        )
    # A roster's names are unique already, so only the names that follow them may change.
    names = unique_names([(s.name, s.id) for s in students] + [(s.name, s.id) for s in unmatched])
    remark = "Not matched to anyone on the roster." if roster else ""
    for name, each in zip(names[len(students) :], unmatched, strict=True):
        rows.append(Candidate(name, each.id, None, each, remark))
    return rows


def _match_teams(
    submissions: Sequence[Submission], students: list[Student]
) -> dict[int, Submission]:
    """A submission under a team's name counts for all of the team's members."""
    keys = [_joined(each.name) for each in submissions]
    by_name = {
        key: each for key, each in zip(keys, submissions, strict=True) if keys.count(key) == 1
    }
    teams = {at: _joined("".join(student.groups[:1])) for at, student in enumerate(students)}
    return {at: by_name[team] for at, team in teams.items() if team and team in by_name}


def _unique_matches(
    submissions: Sequence[Submission],
    students: list[Student],
    matched: dict[int, Submission],
    rule: Callable[[Submission, Student], bool],
) -> dict[int, Submission]:
    """Return the pairs, among those still unmatched, in which each fits only the other."""
    taken = set(map(id, matched.values()))
    pairs = [
        (at, submission)
        for submission in submissions
        if id(submission) not in taken
        for at, student in enumerate(students)
        if at not in matched and rule(submission, student)
    ]
    claims, choices = Counter(at for at, _ in pairs), Counter(id(each) for _, each in pairs)
    return {at: each for at, each in pairs if claims[at] == choices[id(each)] == 1}


def _same_id_and_name(submission: Submission, student: Student) -> bool:
    return _same_id(submission, student) and _same_name(submission, student)


def _same_id(submission: Submission, student: Student) -> bool:
    """Moodle's number is not the student's id, so alone it is the weakest evidence."""
    return submission.id.casefold() in _identifiers(student)


def _same_login(submission: Submission, student: Student) -> bool:
    """A file, a folder or a repository may be named after a login, an address or an id."""
    return submission.name.casefold() in _identifiers(student)


def _login_at_the_end(submission: Submission, student: Student) -> bool:
    """Match a repository such as hw3-annlee. "Mary Lee-Chen" is a person, and not chen's."""
    name = submission.name.casefold()
    return " " not in name and name.rpartition("-")[2] in _identifiers(student)


def _same_name(submission: Submission, student: Student) -> bool:
    return _joined(submission.name) in _spellings(student.listed_name)


@lru_cache(maxsize=4096)
def _identifiers(student: Student) -> frozenset[str]:
    found = {each.casefold() for each in student.identifiers}
    found |= {each.partition("@")[0] for each in found}
    # Moodle's worksheet says "Participant 123", and a spreadsheet may have saved 123 as 123.0.
    if number := re.fullmatch(r"(?:\D{8,})?(\d+)(?:\.0)?", student.id):
        found.add(number[1])
    return frozenset(found - {""})


@lru_cache(maxsize=4096)
def _spellings(name: str) -> frozenset[str]:
    """Canvas runs a name's words together, with the family name first."""
    words = name_words(name)
    return frozenset("".join(words[at:] + words[:at]) for at in range(len(words)))


@lru_cache(maxsize=4096)
def _joined(name: str) -> str:
    return "".join(name_words(name))
