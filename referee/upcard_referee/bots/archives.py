"""Extract zip and tar archives within limits, and never outside the folder that is given."""

import bz2
import gzip
import lzma
import re
import shutil
import stat
import sys
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from upcard.decoding import decode
from upcard_referee.bots.files import is_clutter
from upcard_referee.bots.source import is_code
from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.text import one_line

_TAR_SUFFIXES = ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"
UNSUPPORTED_SUFFIXES = ".7z", ".rar"
_DEEPEST_PATH = 32
_LONGEST_PART = 255
_NAMES_ARE_UTF8 = 0x800
_ENCRYPTED = 0x1
_MADE_ON_DOS = 0
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, gzip.BadGzipFile),
    *(EOFError, ValueError, RecursionError),
)
_Member = tuple[tarfile.TarInfo, Callable[[], Any]]
"""A member of either format, described as a tar's is, and the function that opens it."""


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


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *_TAR_SUFFIXES))


def archive_stem(name: str) -> str:
    return re.sub(r"(?i)\.(zip|tgz|tar(\.\w+)?)$", "", name)


def holds_code(path: Path) -> bool:
    """Return True for a zip with a script or a notebook in it."""
    if path.suffix.lower() == ".zip":
        with suppress(OSError, NotImplementedError, *_DAMAGE), zipfile.ZipFile(path) as opened:
            return any(is_code(Path(name)) for name in opened.namelist())
    return False


def extract(archive: Path, into: Path, budget: Budget) -> list[str]:
    """Extract the archive's files, and return the names of the links that were left out."""
    label = one_line(archive.name)
    read = _zip_members if archive.name.lower().endswith(".zip") else _tar_members
    links = []
    try:
        into.mkdir(parents=True, exist_ok=True)
        for member, open_member in read(archive, budget):
            path = _checked_path(member.name, label)
            if ".git" in path.parts:
                # An empty .git folder still shows that the submission is a repository.
                folder = PurePosixPath(*path.parts[: path.parts.index(".git") + 1])
                _make_folder(into, folder, budget, label)
            elif any(map(is_clutter, [path, *path.parents])):
                continue
            elif member.isdir():
                _make_folder(into, path, budget, label)
            elif member.isfile():
                _make_folder(into, path.parent, budget, label)
                budget.spend(label, size=member.size, files=1)
                # Both formats stop reading at the size that the member declares.
                with open_member() as source, (into / path).open("wb") as file:
                    shutil.copyfileobj(source, file)
                (into / path).chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)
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
            member = tarfile.TarInfo(_zip_name(info))
            member.size, member.mode = info.file_size, info.external_attr >> 16
            if member.name.endswith(("/", "\\")):
                member.type = tarfile.DIRTYPE
            elif stat.S_ISLNK(member.mode):
                member.type = tarfile.SYMTYPE
            yield member, partial(opened.open, info)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """zipfile reads a name with no stated encoding as DOS wrote it, even if a Mac made the zip."""
    if info.flag_bits & _NAMES_ARE_UTF8 or info.create_system == _MADE_ON_DOS:
        return info.filename
    return decode(info.filename.encode("cp437"))


class _ShortReads:
    """tarfile reads an extended header into memory at once, however large it claims to be."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell

    def read(self, size: int) -> bytes:
        if size > 2 * MIB:
            raise tarfile.ReadError("a header is too long")
        return self._file.read(size)


def _tar_members(archive: Path, budget: Budget) -> Iterator[_Member]:
    # Members that are left out must be decompressed too, so the whole stream has a limit.
    stream = Budget(ArchiveLimits(4 * budget.limits.bytes, 20 * budget.limits.files))
    with archive.open("rb") as packed:
        unpacked = _DECOMPRESSORS.get(packed.peek(2)[:2], lambda file: file)(packed)
        reader: Any = _ShortReads(unpacked)
        with tarfile.open(fileobj=reader, mode="r:") as opened:
            for info in opened:
                stream.spend(one_line(archive.name), size=info.size, files=1)
                yield info, partial(opened.extractfile, info)


def _checked_path(name: str, label: str) -> PurePosixPath:
    """Windows tools write backslashes between folders, so those count as separators."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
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
            (into / each).chmod(0o755)  # A sandbox may run as another user.
