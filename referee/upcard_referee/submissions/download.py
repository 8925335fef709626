"""Read a whole class's submissions, from a folder or from an archive."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from upcard_referee import limits
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry, unique_names
from upcard_referee.submissions import layouts
from upcard_referee.submissions.archives import ArchiveLimits, Budget, extract, is_archive
from upcard_referee.submissions.main_file import list_files
from upcard_referee.submissions.unpack import FoundBot, assemble_bot, find_bot
from upcard_referee.text import one_line

DOWNLOAD_LIMITS = ArchiveLimits(bytes=4096 * limits.MIB, files=200_000)
MOST_SUBMISSIONS = 2000
_DEEPEST_WRAPPING = 4


@dataclass(frozen=True)
class Submission:
    name: str
    """As the download gives it. Two students may share one."""
    id: str
    late: bool
    bot: FoundBot | None
    problem: str = ""
    """Why there is no bot."""

    def entry(self, name: str) -> Entry:
        assert self.bot is not None
        path = self.bot.path
        whole = os.path.abspath(path)  # noqa: PTH100 - a link keeps its own name
        return Entry(0, name, "folder" if path.is_dir() else "file", whole)


@dataclass(frozen=True)
class Download:
    submissions: list[Submission]
    strays: list[str]
    """The names of the files that belong to no student."""
    scratch: Path
    """The temporary folder that holds whatever had to be unpacked."""

    def keep(self, submission: Submission, home: Path) -> Submission:
        """Copy an unpacked bot to a folder in `home`, so that it can be played again later.

        The folder is named after its content, so a later download never changes an earlier copy.
        """
        bot = submission.bot
        if bot is None or not bot.path.is_relative_to(self.scratch):
            return submission
        root = bot.path if bot.path.is_dir() else bot.path.parent
        files = list_files(root) if bot.path.is_dir() else [Path(bot.path.name)]
        digest = hashlib.sha256()
        for name in files:
            with (root / name).open("rb") as file:
                digest.update(bytes(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
        folder = home / f"{file_name_for(submission.name)}-{digest.hexdigest()[:10]}"
        try:
            if bot.path.is_dir():
                shutil.copytree(root, folder, dirs_exist_ok=True)
            else:
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(bot.path, folder)
        except OSError as error:
            raise InputError(
                f"Cannot unpack the bots into {home}: {error.strerror or error}. "
                "Give an --out in a folder that you can write to."
            ) from None
        script = bot.script and folder / bot.script.relative_to(root)
        kept = replace(bot, path=folder / bot.path.relative_to(root), script=script)
        return replace(submission, bot=kept)


@contextmanager
def open_download(path: Path, ignore: Path | None = None) -> Iterator[Download]:
    """Find each student's bot. Bad files set that student's `problem`, and raise no error.

    `ignore` is a folder that is nobody's submission, even if it lies among them.
    """
    with tempfile.TemporaryDirectory(prefix="upcard-", ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary)
        try:
            students, strays = layouts.group_by_student(_class_folder(path, scratch))
        except OSError as error:
            raise InputError(
                f"Cannot read the folder {path}: {error.strerror}. "
                "Give the folder or the zip that holds the submissions."
            ) from None
        if ignore:
            students = [
                s for s in students if not s.source or s.source.resolve() != ignore.resolve()
            ]
        if len(students) > MOST_SUBMISSIONS:
            raise InputError(
                f"{path} has {len(students):,} submissions, and the limit is "
                f"{MOST_SUBMISSIONS:,}. Split the class."
            )
        whole = Budget(DOWNLOAD_LIMITS)
        submissions = [
            _submission(student, scratch / str(number), Budget(ArchiveLimits(), whole))
            for number, student in enumerate(students)
        ]
        yield Download(submissions, [stray.name for stray in strays], scratch)


def entries_in(path: Path, skipped: Callable[[str], object], beside: Path = Path()) -> list[Entry]:
    """Return an entry for each bot in a class's download, and report whatever is skipped.

    The bots that have to be unpacked are kept in a folder in `beside`, for `resume` and `debug`.
    """
    with open_download(path) as download:
        for name in download.strays:
            skipped(f"Skipped: {one_line(name)} is not a bot.")
        entries = []
        names = unique_names([(each.name, each.id) for each in download.submissions])
        for name, submission in zip(names, download.submissions, strict=True):
            if submission.bot:
                kept = download.keep(submission, beside / layouts.UNPACKED_FOLDER)
                entries.append(kept.entry(name))
            else:
                skipped(f"Skipped {name}: {submission.problem}")
    if not entries:
        raise InputError(f"{path} has no bots. Put a .py file or a folder there for each.")
    return entries


def file_name_for(name: str) -> str:
    """Return a form of a student's name that every file system accepts."""
    return re.sub(r"[\W_]+", "-", name).strip("-")[:40] or "student"


def _class_folder(path: Path, scratch: Path) -> Path:
    """Return the folder that holds the students' files, inside any archives and outer folders."""
    budget = Budget(DOWNLOAD_LIMITS)
    for level in range(_DEEPEST_WRAPPING):
        unpacked = is_archive(path.name) and path.is_file()
        if unpacked:
            extract(path, scratch / f"download-{level}", budget)
            path = scratch / f"download-{level}"
        inside = layouts.contents(path)
        if len(inside) != 1 or layouts.is_from_a_course_site(inside[0]):
            break
        if not _holds_a_class(inside[0], in_archive=unpacked):
            break
        path = inside[0]
    return path


def _holds_a_class(path: Path, *, in_archive: bool) -> bool:
    """Tell a lone folder that wraps the whole class from the folder of a class's only student."""
    if not path.is_dir():
        return is_archive(path.name) and "submissions" in path.name.lower()
    inside = layouts.contents(path)
    if any(layouts.is_from_a_course_site(p) or layouts.is_repository(p) for p in inside):
        return True
    is_a_bot = any(each.name.lower() in ("bot.py", "bot.toml") for each in inside)
    return in_archive and not is_a_bot and not layouts.is_repository(path)


def _submission(student: layouts.StudentFiles, into: Path, budget: Budget) -> Submission:
    try:
        if student.source:
            bot = find_bot(student.source, into, budget)
        elif student.files:
            bot = assemble_bot(student.files, into, budget)
        else:
            raise InputError("No file was handed in, only text or a link.")
    except (InputError, OSError) as error:
        shutil.rmtree(into, ignore_errors=True)
        problem = str(error).replace(f"{into}{os.sep}", "")
        return Submission(student.name, student.id, student.late, None, problem)
    bot = replace(bot, left_out=(*student.left_out, *bot.left_out))
    return Submission(student.name, student.id, student.late, bot)
