"""Match a class's submissions to the students on its roster.

A submission is a student's if its name is theirs, their login or their group's, and the ids do not
disagree. A wrong match would give one student another's mark. So where two students remain
possible, or a student has two submissions, none is made, and the teacher is told of both.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from upcard_referee.records.game import Entry, unique_names
from upcard_referee.submissions.class_list import ClassList, Student, name_words
from upcard_referee.submissions.unpack import FoundBot
from upcard_referee.text import some_of

_TELL_APART = "Give the course site's own export as --roster, or name the file after a login."


@dataclass(eq=False)
class Submission:
    """What one author handed in: either a `folder`, or separate `files`."""

    name: str
    """As the download gives it. Two students may share one."""
    id: str = ""
    late: bool = False
    folder: Path | None = None
    files: dict[Path, Path] = field(default_factory=dict)
    """The files in the download, by the names that their author gave them."""
    left_out: list[str] = field(default_factory=list)
    """What was handed in and is no part of the bot."""
    passed_over: list[str] = field(default_factory=list)
    """The earlier uploads of a file that plays."""
    bot: FoundBot | None = None
    problem: str = ""
    """Why there is no bot."""
    id_suffices: bool = True
    """False for an id that may be a group's, or that no roster has."""
    id_is_listed: bool = False
    """Whether the roster has ids of this kind, so that a namesake with another id is ruled out."""
    submitters: tuple[tuple[str, str], ...] = ()
    """The name and the address of each author, if the download lists them."""
    other_readings: tuple[tuple[str, str], ...] = ()
    """The names and ids that the file's name may stand for just as well."""

    def entry(self, name: str) -> Entry:
        assert self.bot is not None
        whole = os.path.abspath(self.bot.path)  # noqa: PTH100 - a link keeps its own name
        return Entry(0, name, "folder" if self.bot.path.is_dir() else "file", whole)


class Candidate(NamedTuple):
    """One row of the grades: a student on the roster, or the author of an unmatched submission."""

    name: str
    """Unique in the class."""
    id: str
    student: Student | None
    submission: Submission | None
    remark: str = ""
    """What the teacher should check about the match. It may name other students."""

    @property
    def late(self) -> bool:
        listed_late = self.student is not None and self.student.late
        return self.submission is not None and (self.submission.late or listed_late)


class Match(NamedTuple):
    places: set[int]
    """The students, by their places on the roster."""
    is_sure: bool = True
    """Otherwise they are only the possible ones."""
    by_id_alone: bool = False


class Index:
    """Finds a roster's students by what a file's name may say of them."""

    def __init__(self, roster: ClassList | None) -> None:
        self.roster = roster
        self._places: dict[tuple[str, str], set[int]] = defaultdict(set)
        for at, student in enumerate(roster.students if roster else ()):
            for person in student.members or [student]:
                for key in _keys(person):
                    self._places[key].add(at)

    def _get(self, kind: str, key: str) -> set[int]:
        return self._places.get((kind, key), set()) if key else set()

    def named(self, name: str) -> set[int]:
        return self._get("name", _joined(name))

    def in_group(self, name: str) -> set[int]:
        return self._get("group", _joined(name))

    def with_id(self, text: str) -> set[int]:
        """Return those who have this id, login or address, or else an address that begins so."""
        return self._get("id", text.casefold()) or self._get("mailbox", text.casefold())

    def knows(self, name: str) -> bool:
        return bool(self.with_id(name) or self.named(name) or self.in_group(name))

    def agreeing(self, name: str, id_: str) -> set[int]:
        """Return the students who have both this name and this id.

        Moodle may put a group's name and a hyphen first, and says "Participant 71" for no name.
        """
        named = self.named(name).union(*(self.named(end) for _, end in _cuts(name)))
        return self.with_id(id_) & (named | self._get("whole id", _joined(name + id_)))

    def match(self, submission: Submission) -> Match:
        name, id_ = submission.name, submission.id
        if submission.other_readings:
            readings = (name, id_), *submission.other_readings
            return Match({at for _, each in readings for at in self.with_id(each)}, is_sure=False)
        if listed := self._get(
            "submission", f"submission_{id_}" if submission.submitters else name
        ):
            return Match(listed)
        if submission.submitters:
            authors = [self.with_id(mail) or self.named(who) for who, mail in submission.submitters]
            return Match(set[int]().union(*authors), all(len(each) <= 1 for each in authors))
        with_id = self.with_id(id_) if submission.id_suffices else set()
        if sure := self.agreeing(name, id_) or (with_id if id_ == name else set()):
            return Match(sure, len(sure) == 1)
        people = self.named(name) | (self.with_id(name) if id_ in ("", name) else set())
        for group, member in _cuts(name):
            people |= self.in_group(group) & self.named(member)
        if members := self.in_group(name):
            return Match(members | people | with_id, people | with_id <= members)
        if people and submission.id_is_listed:
            return Match(people | with_id, is_sure=False)
        return Match(people or with_id, len(people or with_id) <= 1, by_id_alone=not people)


def candidates(submissions: Sequence[Submission], roster: ClassList | None) -> list[Candidate]:
    """Return the roster's students in order, and then the submissions that match none of them."""
    students = roster.students if roster else []
    matches = list(map(Index(roster).match, submissions))
    claims: dict[int, list[int]] = defaultdict(list)
    doubts: dict[int, int] = {}
    for number, match in enumerate(matches):
        for at in match.places:
            if match.is_sure:
                claims[at].append(number)
            else:
                doubts[at] = number
    own = {at: numbers[0] for at, numbers in claims.items() if len(numbers) == 1}
    unmatched = sorted(set(range(len(submissions))) - set(own.values()))

    def several(at: int) -> str:
        labels = some_of([_label(submissions[number]) for number in claims[at]])
        return f"{students[at].name} has several submissions: {labels}. Keep one."

    def doubt(number: int) -> str:
        places = sorted(matches[number].places)
        if matches[number].is_sure:
            return several(places[0])
        who = [students[at].name for at in places] + ["a namesake"] * (len(places) == 1)
        return f"{_label(submissions[number])} may be from {' or '.join(who[:6])}. {_TELL_APART}"

    rows = []
    for at, student in enumerate(students):
        submission, remark = submissions[own[at]] if at in own else None, ""
        if submission and matches[own[at]].by_id_alone:
            remark = (
                f"Matched to {submission.name} by the id alone. If that is a group, give a list of "
                "the groups as a second --roster, so that every member gets its result."
            )
        elif at in claims and not submission:
            remark = several(at)
        elif at in doubts and not submission:
            remark = doubt(doubts[at])
        id_ = student.id or (submission.id if submission else "")
        rows.append(Candidate(student.name, id_, student, submission, remark))
    # A roster's names are unique already, so only the names that follow them may change.
    authors = [(each.name, each.id) for each in students]
    authors += [(submissions[number].name, submissions[number].id) for number in unmatched]
    for name, number in zip(unique_names(authors)[len(students) :], unmatched, strict=True):
        submission, remark = submissions[number], ""
        if matches[number].places:
            problem = "It is not played until it is clear whose submission it is."
            submission, remark = replace(submission, bot=None, problem=problem), doubt(number)
        elif roster:
            remark = (
                "Not matched to anyone on the roster. Name the file after its author's login, or "
                "if it is a group's, give a list of the groups as a second --roster."
            )
        rows.append(Candidate(name, submission.id, None, submission, remark))
    return rows


def _keys(student: Student) -> Iterable[tuple[str, str]]:
    words = name_words(student.listed_name)
    # Canvas runs a name's words together, with the family name first.
    yield from (("name", "".join(words[at:] + words[:at])) for at in range(len(words)))
    for identifier in map(str.casefold, student.identifiers):
        yield "id", identifier
        yield "whole id", _joined(identifier)
        yield "mailbox", identifier.partition("@")[0]
    # Moodle's worksheet says "Participant 123", and a spreadsheet may have saved 123 as 123.0.
    if number := re.fullmatch(r"(?:\D{8,}|\D+ )?(\d+)(?:\.0)?", student.id):
        yield "id", number[1]
    for cell in student.groups:
        for group in cell, *re.split("[,;]", cell):
            yield "group", _joined(group)
            yield "group", re.sub("[^a-z0-9]", "", group.lower())  # Canvas may drop other letters.
    if student.submission_id:
        yield "submission", f"submission_{student.submission_id}"


def _cuts(name: str) -> list[tuple[str, str]]:
    return [(name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == "-"]


def _joined(name: str) -> str:
    return "".join(name_words(name))


def _label(submission: Submission) -> str:
    has_own_id = submission.id not in ("", submission.name)
    label = f"{submission.name} ({submission.id})" if has_own_id else submission.name
    return f"{label} with {submission.bot.main}" if submission.bot else label
