"""Extract zip and tar archives within limits, and never outside the folder that is given."""

import lzma
import re
import stat
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.text import one_line

_TAR_SUFFIXES = ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"
UNSUPPORTED_SUFFIXES = ".7z", ".rar"
_CLUTTER = {"__MACOSX", "__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".hg"}
_CLUTTER |= {".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
_CLUTTER |= {".idea", ".vscode", ".venv", "site-packages"}
_DEEPEST_PATH = 32
_LONGEST_PART = 255
_NAMES_ARE_UTF8 = 0x800
_ENCRYPTED = 0x1
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, RecursionError),
)


@dataclass(frozen=True)
class ArchiveLimits:
    """What one submission may unpack to, counting all its archives together."""

    bytes: int = 256 * MIB
    files: int = 5000
    """Folders count too."""
    depth: int = 3
    """How many archives may lie one inside another."""


class Budget:
    """Counts what has been unpacked, and raises InputError when that passes the limits."""

    def __init__(self, limits: ArchiveLimits, whole: "Budget | None" = None) -> None:
        """What is spent here is also spent from `whole`, the budget of a class's download."""
        self.limits = limits
        self._whole = whole
        self._bytes = self._files = 0

    def spend(self, source: str, *, size: int = 0, files: int = 0) -> None:
        self._bytes += size
        self._files += files
        if self._bytes > self.limits.bytes:
            over = f"{self.limits.bytes / MIB:,.0f} MiB"
        elif self._files > self.limits.files:
            over = f"{self.limits.files:,} files and folders"
        else:
            if self._whole:
                self._whole.spend("The download", size=size, files=files)
            return
        raise InputError(
            f"{source} unpacks to more than the limit of {over}. Keep only what the bot needs."
        )


class _Member(NamedTuple):
    name: str
    size: int
    is_folder: bool
    is_file: bool
    executable: bool
    open: Callable[[], IO[bytes] | None]


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *_TAR_SUFFIXES))


def archive_stem(name: str) -> str:
    return re.sub(r"(?i)\.(zip|tgz|tar(\.\w+)?)$", "", name)


def is_clutter(name: str) -> bool:
    """Return True for a file or folder that a tool made, and that no bot needs."""
    return name in _CLUTTER or name.startswith("._")


def extract(archive: Path, into: Path, budget: Budget) -> list[str]:
    """Extract the archive's files, and return the names of the links that were left out."""
    label = one_line(archive.name)
    read = _zip_members if archive.name.lower().endswith(".zip") else _tar_members
    links = []
    try:
        into.mkdir(parents=True, exist_ok=True)
        for member in read(archive, budget):
            path = _checked_path(member.name, label)
            if ".git" in path.parts:
                # An empty .git folder still shows that the submission is a repository.
                folder = PurePosixPath(*path.parts[: path.parts.index(".git") + 1])
                _make_folder(into, folder, budget, label)
            elif any(map(is_clutter, path.parts)):
                continue
            elif member.is_folder:
                _make_folder(into, path, budget, label)
            elif member.is_file:
                _make_folder(into, path.parent, budget, label)
                budget.spend(label, size=member.size, files=1)
                _write(member, into / path)
            else:
                budget.spend(label, files=1)
                links.append(str(path))
    except NotImplementedError:
        raise InputError(
            f"{label} is compressed in a way that Python cannot read. Make an ordinary zip of it."
        ) from None
    except _DAMAGE:
        raise InputError(f"{label} is damaged, or is not an archive. Pack it again.") from None
    except OSError as error:
        raise InputError(f"Cannot unpack {label}: {error.strerror or error}.") from None
    return links


def _zip_members(archive: Path, budget: Budget) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as opened:
        for info in opened.infolist():
            if info.flag_bits & _ENCRYPTED:
                raise InputError(f"{one_line(archive.name)} has a password. Pack it without one.")
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile would expand a block of bzip2 or LZMA in memory, however large it is.
                raise NotImplementedError
            name, mode = info.filename, info.external_attr >> 16
            if not info.flag_bits & _NAMES_ARE_UTF8:
                with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so.
                    name = name.encode("cp437").decode()
            is_folder = name.endswith(("/", "\\"))
            is_file = not is_folder and not stat.S_ISLNK(mode)
            executable = bool(mode & stat.S_IXUSR)
            yield _Member(
                name, info.file_size, is_folder, is_file, executable, partial(opened.open, info)
            )


def _tar_members(archive: Path, budget: Budget) -> Iterator[_Member]:
    # Members that are left out must be decompressed too, so the whole stream has a limit.
    limits = budget.limits
    stream = Budget(ArchiveLimits(4 * limits.bytes, 20 * limits.files))

    class BoundedHeader(tarfile.TarInfo):
        """tarfile reads an extended header into memory before anyone can see its size."""

        def _proc_member(self, opened: tarfile.TarFile) -> tarfile.TarInfo:
            if not self.isreg() and self.size > MIB:
                raise tarfile.ReadError("a header is too long")
            return super()._proc_member(opened)  # type: ignore[misc,no-any-return]

    with tarfile.open(archive, tarinfo=BoundedHeader) as opened:
        for info in opened:
            stream.spend(one_line(archive.name), size=info.size, files=1)
            executable = bool(info.mode & stat.S_IXUSR)
            read = partial(opened.extractfile, info)
            yield _Member(info.name, info.size, info.isdir(), info.isfile(), executable, read)


def _checked_path(name: str, label: str) -> PurePosixPath:
    """Windows tools write backslashes between folders, so those count as separators."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or re.match(r"\w:", name) or any(not p.strip(". ") for p in path.parts):
        flaw = "leads out of the archive"
    elif len(path.parts) > _DEEPEST_PATH or any(len(p) > _LONGEST_PART for p in path.parts):
        flaw = "is too long"
    elif sys.platform == "win32" and ":" in name:
        flaw = "has a colon, which Windows does not allow"
    else:
        return PurePosixPath(*map(one_line, path.parts))
    raise InputError(f"The path {name[:100]!a} in {label} {flaw}. Pack the bot's folder again.")


def _make_folder(into: Path, folder: PurePosixPath, budget: Budget, label: str) -> None:
    for each in *reversed(folder.parents), folder:
        if not (into / each).is_dir():
            budget.spend(label, files=1)
            (into / each).mkdir()


def _write(member: _Member, target: Path) -> None:
    """Both formats stop reading at the size that the member declares, which is already counted."""
    source = member.open()
    assert source is not None
    with source, target.open("wb") as file:
        while chunk := source.read(MIB):
            file.write(chunk)
    target.chmod(0o755 if member.executable else 0o644)
