"""Find each student's bot, and whose submissions are identical, before any game.

Tell which submissions are the same bot, and which have changed since the last grading.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from upcard_referee.bots.files import copy_code, list_files
from upcard_referee.bots.source import read_source
from upcard_referee.bots.spec import settings_of
from upcard_referee.classroom.grades import Grade
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry, unique_names
from upcard_referee.submissions.class_list import ClassList, read_class_list
from upcard_referee.submissions.download import open_download
from upcard_referee.submissions.roster import candidates
from upcard_referee.submissions.unpack import is_document
from upcard_referee.text import one_line, some_of


class Code(NamedTuple):
    entry: Entry
    """It has the digest of its files."""
    fingerprint: str
    """Equal for two bots whose files differ only in encoding, line ends and reports."""
    problem: str = ""
    """Why the bot cannot be launched, if it cannot."""


def examine(entry: Entry, others: Sequence[Entry]) -> Code:
    """Look at the files that would play. `others` is as for `copy_code`."""
    with tempfile.TemporaryDirectory(prefix="upcard-", ignore_cleanup_errors=True) as scratch:
        program = copy_code(entry, Path(scratch, "bot"))
        if program.problem:
            return Code(program.entry, "", program.problem)
        parts: list[object] = [settings_of(entry)]
        if program.folder is None:
            parts.append(entry.source)
        else:
            files = [path for path in list_files(program.folder) if not is_document(path)]
            parts += [_content_hash(program.folder / path) for path in files]
            if len(files) > 1:  # A lone script plays the same under any name.
                parts += [program.script, *(path.as_posix() for path in files)]
    return Code(program.entry, hashlib.sha256(ascii(parts).encode()).hexdigest())


def _content_hash(path: Path) -> str:
    if path.suffix.lower() == ".py" and (source := read_source(path)):
        return hashlib.sha256(source.rstrip().encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Class:
    """A class's students before their games."""

    roster: ClassList | None
    grades: list[Grade]
    codes: dict[str, Code]
    """The bots that can be launched, by their student's name."""


def preview(
    submissions: Path, roster: Path | None, out: Path | None, say: Callable[[str], object]
) -> list[Grade]:
    """Return who was found and what would play. Nothing is run, and nothing is left behind."""
    with tempfile.TemporaryDirectory(prefix="upcard-", ignore_cleanup_errors=True) as scratch:
        return read_class(submissions, roster, out, Path(scratch), [], say).grades


def read_class(
    submissions: Path,
    roster_path: Path | None,
    out: Path | None,
    home: Path,
    benchmarks: list[Entry],
    say: Callable[[str], object],
) -> Class:
    """The bots that have to be unpacked are kept in `home`."""
    roster = read_class_list(roster_path) if roster_path else None
    for warning in roster.warnings if roster else ():
        say(warning)
    with open_download(submissions, roster, ignore=out) as download:
        if download.strays:
            say(one_line(f"Left out, as they are nobody's bot: {some_of(download.strays)}."))
        if not any(each.bot or each.id for each in download.submissions):
            raise InputError(f"{submissions} has no bots. Give the course site's download.")
        people = candidates([download.keep(each, home) for each in download.submissions], roster)
    # A student may have a benchmark's name, and then the student's bot is stored under another.
    names = [each.name for each in benchmarks] + [each.name for each in people]
    labels = unique_names([(name, "") for name in names])[len(benchmarks) :]
    entries = {
        each.name: each.submission.entry(label)
        for each, label in zip(people, labels, strict=True)
        if each.submission and each.submission.bot
    }
    grades, codes = [], {}
    first: dict[str, Grade] = {}
    for candidate in people:
        grade = Grade(candidate, "no_start")
        grades.append(grade)
        if candidate.submission is None:
            grade.status = "missing"
        elif candidate.name not in entries:
            grade.reason = candidate.submission.problem
        elif (code := examine(entries[candidate.name], [*benchmarks, *entries.values()])).problem:
            grade.reason = code.problem.replace(f"{home}{os.sep}", "")
        else:
            grade.status, codes[candidate.name] = "ok", code
            original = first.setdefault(code.fingerprint, grade).candidate
            # A team has one submission for all its members.
            if original.submission is not candidate.submission:
                grade.duplicate_of = original.name
    return Class(roster, grades, codes)
