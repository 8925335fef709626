"""Write a file whole or not at all, and never in the place of somebody's games."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from upcard_referee.errors import InputError, UpcardError, flag
from upcard_referee.store.lock import refuse_if_written, sole_writer
from upcard_referee.store.schema import is_tournament_file, require_sqlite

_SIDE_FILE = re.compile(r"(?i)(-wal|-shm|\.lock)$")
"""The endings of the files that lie beside a tournament's while it is written."""
_DISK_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class WriteError(UpcardError):
    """A file could not be written. What was stored before is intact."""


def cannot_write(path: Path, error: Exception) -> WriteError:
    """Describe an error of the system or of SQLite."""
    message = f"Cannot write {path}: {getattr(error, 'strerror', None) or error}."
    if isinstance(error, OSError) and error.errno not in _DISK_FULL:
        return WriteError(
            message, hint="Check its permissions, and close any program that has it open."
        )
    return WriteError(message, hint="Free some disk space, or check permissions.")


def check_destination(path: Path, *, force: bool, tournament: bool = False) -> None:
    """Refuse a bad `--out` before any work is done. `tournament` says what will be written."""
    if tournament:
        require_sqlite()
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder.", hint=f"Give {flag('out')} the name of a file.")
        if not path.parent.is_dir():
            raise InputError(
                f"There is no folder {path.parent}.",
                hint=f"Make it, or choose another {flag('out')}.",
            )
        refuse_if_written(path)
        _refuse_to_destroy(path, tournament)
        if path.exists() and not force:
            raise InputError(
                f"{path} exists already.",
                hint=f"Choose another name, or add {flag('force', True)}.",
            )
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}.", hint="Choose another place."
        ) from None


@contextmanager
def replacing(path: Path, *, tournament: bool = False, force: bool = True) -> Iterator[Path]:
    """Yield the path of a draft, a file or a folder, which takes `path`'s place if all goes well.

    Only a new `tournament` file may replace a tournament file, and none that is being written.
    Any OSError, such as that of a full disk, becomes a WriteError that names `path`.
    """
    target = Path(os.path.realpath(path))  # A link stays, and what it points to is replaced.
    draft = target.with_name(f"{target.name[:60]}.upcard-draft")
    check_destination(path, force=force, tournament=tournament)
    with sole_writer(path) if tournament else nullcontext():
        try:
            _remove(draft)  # A killed command may have left one.
            yield draft
            if tournament:
                for ending in "-wal", "-shm":
                    Path(f"{target}{ending}").unlink(missing_ok=True)
            else:
                _refuse_to_destroy(path, tournament)  # A run may have begun in the meantime.
            draft.replace(target)
        except OSError as error:
            raise cannot_write(path, error) from None
        finally:
            _remove(draft)


def write_file(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that nobody ever reads half of it."""
    if path.is_char_device() or path.is_fifo():  # /dev/stdout must not be replaced.
        path.write_bytes(content)
        return
    with replacing(path) as draft:
        draft.write_bytes(content)


def _refuse_to_destroy(path: Path, tournament: bool) -> None:
    path_itself = Path(os.path.realpath(path))
    owner = path_itself.with_name(_SIDE_FILE.sub("", path_itself.name) or path_itself.name)
    if owner != path_itself and _is_database(owner):
        problem = f"{path} belongs to {owner.name}"
    elif not _is_database(path):
        return
    elif not is_tournament_file(path):
        problem = f"{path} is a database"
    elif not tournament:
        problem = f"{path} is a tournament file"
    elif path_itself.name == "arena.db" and path_itself.with_name("entrants.db").exists():
        problem = f"{path} holds an arena's games"
    else:
        return
    raise InputError(f"{problem}, and is never overwritten with this.", hint="Choose another name.")


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()
