"""Group the files of a class's download by student, going by how course sites name them."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from upcard_referee.submissions.archives import archive_stem, is_clutter
from upcard_referee.submissions.main_file import list_files, read_source
from upcard_referee.submissions.unpack import needs_unpacking

UNPACKED_FOLDER = "unpacked-bots"
"""Where `run --entries` keeps the bots that it had to unpack. It is never read as a submission."""

# Canvas: leeann_LATE_12345_67890_bot.py. The second number is the upload's, and grows with time.
# A typed answer or a link has no such number. Anonymous grading gives anon_Xy12z and no name.
_CANVAS = re.compile(
    r"(?:(?P<name>.+?)_)??(?P<late>(?i:late)_)?(?P<id>anon_[A-Za-z0-9]+|\d+)_"
    r"(?:(?P<order>\d+)_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
)
# Moodle: "Ann Lee_12345_assignsubmission_file_" is a folder, or the start of each file's name.
_MOODLE = re.compile(
    r"(?P<name>.+?)(?:_(?P<id>\d+))?_+assignsubmission_(?P<plugin>[a-z0-9]+)_?(?P<file>.*)"
)
# Blackboard: Homework 3_alee_attempt_2026-09-01-12-00-00_bot.py, and a receipt ending in .txt.
_BLACKBOARD = re.compile(
    r".+?_(?P<id>[^_]+)_attempt_(?P<order>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
# Canvas adds -1 to the name of a file that is handed in again, and browsers add (1).
_COPY_NUMBER = re.compile(r"(?: ?\(\d+\)|-\d{1,2})+(?=(?:\.tar)?\.\w+$)")
_REPOSITORY_MARKS = ".git", ".github"


@dataclass
class StudentFiles:
    """What one student handed in: either a `source`, or separate `files`."""

    name: str
    id: str = ""
    late: bool = False
    source: Path | None = None
    """A script, a notebook, an archive or a folder."""
    files: dict[Path, Path] = field(default_factory=dict)
    """The files in the download, by the names that their author gave them."""
    left_out: list[str] = field(default_factory=list)


def contents(folder: Path) -> list[Path]:
    hidden = (".", UNPACKED_FOLDER)
    paths = sorted(folder.iterdir())
    return [
        path for path in paths if not path.name.startswith(hidden) and not is_clutter(path.name)
    ]


def is_from_a_course_site(path: Path) -> bool:
    return _match(path) is not None


def is_repository(path: Path) -> bool:
    return any(os.path.lexists(path / mark) for mark in _REPOSITORY_MARKS)


def group_by_student(folder: Path) -> tuple[list[StudentFiles], list[Path]]:
    """Return what each student handed in, and the files that belong to nobody."""
    paths, strays = contents(folder), []
    uploads: dict[str, list[tuple[Path, re.Match[str]]]] = {}
    students = []
    prefix = _assignment_prefix(folder, [path for path in paths if is_repository(path)])
    matches = _without_lookalikes({path: match for path in paths if (match := _match(path))})
    for path in paths:
        name = unicodedata.normalize("NFC", path.name)
        if match := matches.get(path):
            uploads.setdefault(match["id"] or match["name"], []).append((path, match))
        elif path.is_dir() and prefix and name.startswith(prefix):
            username = name.removeprefix(prefix)
            students.append(StudentFiles(username, username, source=path))
        elif path.is_dir():
            students.append(StudentFiles(name, source=path))
        elif name.lower().endswith(".py") or needs_unpacking(name):
            stem = archive_stem(name)
            students.append(StudentFiles(Path(name).stem if stem == name else stem, source=path))
        else:
            strays.append(path)
    students += map(_from_uploads, uploads.values())
    return sorted(students, key=lambda student: (student.name, student.id)), strays


def _match(path: Path) -> re.Match[str] | None:
    name = unicodedata.normalize("NFC", path.name)
    if match := _MOODLE.fullmatch(name):
        return match
    return None if path.is_dir() else _BLACKBOARD.fullmatch(name) or _CANVAS.fullmatch(name)


def _without_lookalikes(matches: dict[Path, re.Match[str]]) -> dict[Path, re.Match[str]]:
    """Leave out names such as net_3_128_relu.py, which fit Canvas's pattern only by chance.

    Canvas's upload numbers are long on all but a new site. Short ones are believed only if they
    are unique, come from several people, and give each id one name.
    """
    short = [m for m in matches.values() if m.re is _CANVAS and 0 < len(m["order"] or "") < 5]
    names, ids, uploads = ({match[key] for match in short} for key in ("name", "id", "order"))
    people = {(match["name"], match["id"]) for match in short}
    if len(names) > 1 and len(people) == len(ids) and len(uploads) == len(short):
        return matches
    return {path: match for path, match in matches.items() if match not in short}


def _assignment_prefix(folder: Path, repositories: list[Path]) -> str:
    """GitHub Classroom names repositories ASSIGNMENT-USERNAME, in ASSIGNMENT-submissions/."""
    names = [path.name for path in repositories]
    assignment, found, _ = folder.resolve().name.rpartition("-submissions")
    if found and any(name.startswith(f"{assignment}-") for name in names):
        return f"{assignment}-"
    common = os.path.commonprefix(names) if len(names) > 1 else ""  # noqa: RUF071
    return common[: common.rfind("-") + 1]


def _from_uploads(uploads: list[tuple[Path, re.Match[str]]]) -> StudentFiles:
    parts = [(path, match.groupdict()) for path, match in uploads]
    parts.sort(key=lambda part: (len(order := part[1].get("order") or ""), order))
    last = parts[-1][1]
    id_ = last["id"] or ""
    student = StudentFiles(last.get("name") or id_, id_, late=bool(last.get("late")))
    handed_in = []
    for path, fields in parts:
        if path.is_symlink():
            student.left_out.append(f"{path.name} (a link)")
        elif fields.get("plugin", "file") != "file" or not (fields["file"] or path.is_dir()):
            student.left_out.append(f"{path.name} (not an uploaded file)")
        elif path.is_dir():
            handed_in += [(name, path / name) for name in list_files(path)]
        elif fields["file"].strip(". "):
            handed_in.append((Path(fields["file"]), path))
    code = "".join(read_source(p) for _, p in handed_in if p.suffix.lower() in (".py", ".ipynb"))
    if not last.get("order"):
        # Without the order of the uploads, only their copy numbers tell which one is the latest.
        handed_in.sort(key=lambda pair: [int(n) for n in re.findall(r"\d+", pair[0].name)])
    latest: dict[Path, Path] = {}
    for name, path in handed_in:
        original = _original_name(name, code)
        if original in latest:
            student.left_out.append(f"{latest[original].as_posix()} (replaced by {name.name})")
        student.files[original], latest[original] = path, name
    return student


def _original_name(name: Path, code: str) -> Path:
    """Remove a copy number from a file's name, unless the code may need the name as it is."""
    plain = name.with_name(_COPY_NUMBER.sub("", name.name))
    is_code = name.suffix.lower() in (".py", ".ipynb")
    if not plain.stem.strip(".") or name.name in code:
        return name
    return plain if is_code or plain.name in code or plain.name.lower() == "bot.toml" else name
