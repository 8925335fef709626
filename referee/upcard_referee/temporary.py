"""Temporary folders that the next command removes if the one that made them was killed.

Each has a lock file beside it, which its process holds open. The system frees the lock however
that process ends, and unlike a process id, it means the same in every container.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_PREFIX = "upcard-"
_LOCK = "upcard.lock"


@contextmanager
def temporary_folder(parent: Path | str | None = None) -> Iterator[Path]:
    """Yield an empty, private folder, by default in the system's temporary folder."""
    parent = Path(parent or tempfile.gettempdir())
    for lock_path in parent.glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):
            _remove_if_abandoned(lock_path)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as top,
        Path(top, _LOCK).open("wb", buffering=0) as lock,
    ):
        if sys.platform != "win32":
            with suppress(OSError):  # Where there are no locks, nobody can take this one either.
                fcntl.flock(lock, fcntl.LOCK_EX)
        os.truncate(lock.fileno(), 1)  # An empty lock file is one that is about to be locked.
        folder = Path(top, "files")
        folder.mkdir(0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)  # The lock goes last, in case of a kill now.


def _remove_if_abandoned(lock_path: Path) -> None:
    """Raises OSError if the folder is in use."""
    top = lock_path.parent
    if top.is_symlink() or not lock_path.stat().st_size:
        return
    if sys.platform == "win32":
        lock_path.unlink()  # Windows refuses to remove an open file.
    elif top.stat().st_uid == os.getuid():
        with lock_path.open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    else:
        return
    shutil.rmtree(top / "files", ignore_errors=True)
    shutil.rmtree(top)
