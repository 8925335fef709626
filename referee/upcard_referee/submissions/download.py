"""Read a whole class's submissions, from a folder or from an archive."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from upcard_referee import limits
from upcard_referee.bots.archives import ArchiveLimits, Budget, extract, is_archive
from upcard_referee.bots.files import BotFiles, list_files
from upcard_referee.bots.source import bot_classes, is_code
from upcard_referee.console import progress_bar
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry, unique_names
from upcard_referee.submissions import sites
from upcard_referee.submissions.class_list import ClassList
from upcard_referee.submissions.roster import Index, Submission
from upcard_referee.submissions.unpack import STANDARD_NAMES, assemble_bot, bot_in_folder
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import one_line

DOWNLOAD_LIMITS = ArchiveLimits(bytes=4096 * limits.MIB, files=200_000)
MOST_SUBMISSIONS = 2000
_DEEPEST_WRAPPING = 4


class Download(NamedTuple):
    submissions: list[Submission]
    strays: list[str]
    """The names of the files that belong to no student."""
    scratch: Path
    """The temporary folder that holds whatever had to be copied or unpacked."""


@contextmanager
def open_download(
    path: Path, roster: ClassList | None = None, ignore: Path | None = None
) -> Iterator[Download]:
    """Find each author's bot. Bad files set that submission's `problem`, and raise no error.

    `path` may also be one student's file. `ignore` is a folder that is nobody's submission, even
    if it lies among them.
    """
    with temporary_folder() as scratch:
        index = Index(roster)
        try:
            paths = _top_level(path, scratch, index)
            paths = [each for each in paths if not ignore or each.resolve() != ignore.resolve()]
            submissions, strays = sites.group_by_author(paths, index)
        except OSError as error:
            raise InputError(
                f"Cannot read {one_line(str(error.filename or path))}: {error.strerror}.",
                hint="Give the folder or the zip that holds the submissions.",
            ) from None
        if (count := len(submissions)) > MOST_SUBMISSIONS:
            raise InputError(
                f"{path} has {count:,} submissions, and the limit is {MOST_SUBMISSIONS:,}.",
                hint="Split the class.",
            )
        whole = Budget(DOWNLOAD_LIMITS)
        with progress_bar("Reading the submissions") as progress:
            for number, each in enumerate(submissions, 1):
                _find_bot(each, scratch / str(number), Budget(ArchiveLimits(), whole))
                progress(number, count)
        yield Download(submissions, [stray.name for stray in strays], scratch)


def entries_in(path: Path, say: Callable[[str], object], beside: Path = Path()) -> list[Entry]:
    """Return an entry for each bot in a class's download, and say what is skipped.

    The bots that have to be copied are kept in a folder in `beside`, for `resume` and `debug`.
    """
    with open_download(path) as download:
        for name in download.strays:
            say(f"Skipped: {one_line(name)} is not a bot.")
        entries = []
        names = unique_names([(each.name, each.id) for each in download.submissions])
        for name, submission in zip(names, download.submissions, strict=True):
            if submission.bot is None:
                say(f"Skipped {name}: {submission.problem}")
                continue
            if submission.bot.remark:
                say(f"{name}: {submission.bot.remark}")
            entry = submission.entry(name)
            if submission.bot.path.is_relative_to(download.scratch):
                folder = beside / sites.UNPACKED_FOLDER / file_name_for(submission.name)
                entry = replace(entry, source=str(_kept(submission.bot.path, folder)))
            entries.append(entry)
    if not entries:
        raise InputError(f"{path} has no bots. Put a .py file or a folder there for each.")
    return entries


def _kept(bot: Path, stem: Path) -> Path:
    """The copy is named after its content, so a later download never changes an earlier one."""
    files = BotFiles.of(bot)
    folder = Path(f"{stem.resolve()}-{files.digest[:10]}")
    kept = folder / bot.relative_to(files.root)
    try:
        if not (kept.exists() and BotFiles.as_stored(kept, files.digest)):
            shutil.rmtree(folder, ignore_errors=True)
            files.copy_to(folder)
    except OSError as error:
        raise InputError(
            f"Cannot unpack the bots into {stem.parent}: {error.strerror or error}.",
            hint="Give an --out in a folder that you can write to.",
        ) from None
    return kept


def file_name_for(name: str) -> str:
    """Return a form of a student's name that every file system accepts."""
    return re.sub(r"[\W_]+", "-", name).strip("-")[:40] or "student"


def _top_level(given: Path, scratch: Path, index: Index) -> list[Path]:
    """Return the students' files and folders, from inside any archives and outer folders."""

    def has_author(path: Path) -> bool:
        return sites.is_from_a_course_site(path) or index.knows(sites.author_of(path))

    if given.is_file() and is_code(given):
        return [given]
    path, budget = given, Budget(DOWNLOAD_LIMITS)
    for level in range(_DEEPEST_WRAPPING):
        if unpacked := is_archive(path.name) and path.is_file():
            extract(path, scratch / f"download-{level}", budget)
            path = scratch / f"download-{level}"
        inside = sites.contents(path)
        if len(inside) != 1 or has_author(inside[0]) or not _wraps_a_class(inside[0], unpacked):
            break
        path = inside[0]
    is_one_students = has_author(given) or (given.is_file() and _is_one_bot(path))
    return [given] if is_one_students and not any(map(has_author, inside)) else inside


def _wraps_a_class(path: Path, in_archive: bool) -> bool:
    """Tell a lone folder that wraps the whole class from the folder of a class's only student."""
    if not path.is_dir():
        return is_archive(path.name) and "submissions" in path.name.lower()
    if any(sites.is_from_a_course_site(p) or sites.is_repository(p) for p in sites.contents(path)):
        return True
    return in_archive and not _is_one_bot(path) and not sites.is_repository(path)


def _is_one_bot(folder: Path) -> bool:
    """A class's folder may have the starter's bot.py in it, but then it has other bots too."""
    if not any(path.name.lower() in STANDARD_NAMES for path in folder.iterdir()):
        return False
    return len(bot_classes(folder, filter(is_code, list_files(folder)))) <= 1


def _find_bot(found: Submission, into: Path, budget: Budget) -> None:
    """A lone file is copied too, so that it finds nothing of the others' beside it."""
    try:
        if found.folder:
            bot = bot_in_folder(found.folder, into, budget)
        elif found.files:
            bot = assemble_bot(found.files, into, budget)
        else:
            raise InputError(found.problem or "No file was handed in, only text or a link.")
    except (InputError, OSError) as error:
        shutil.rmtree(into, ignore_errors=True)
        found.problem = str(error).replace(f"{into}{os.sep}", "")
        if found.left_out and found.files:
            found.problem += one_line(f" Left out: {', '.join(found.left_out)}.")
    else:
        left_out = (*found.left_out, *bot.left_out)
        passed_over = (*found.passed_over, *bot.passed_over)
        found.bot = replace(bot, left_out=left_out, passed_over=passed_over)
