"""A cache of responses that all browsers share, so that more browsers cause no more work."""

import asyncio
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from upcard_referee.errors import UpcardError
from upcard_referee.records.privacy import ORGANIZER, PUBLIC
from upcard_referee.store.lock import has_writer
from upcard_referee.web.listings import summarize
from upcard_referee.web.pages import gzip_json
from upcard_referee.web.reader import Json, PageReader, read

_MIN_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 9
"""This ratio limits the refreshing of pages to a tenth of one core."""
_MAX_DELAY = 60.0
"""The most seconds by which work for other pages may postpone a new summary."""
_MAX_AGE = 10.0
"""A running file is read again after this many seconds, since its speed changes with time."""
_CACHE_SIZE = 512


class _Answer(NamedTuple):
    revision: int
    body: bytes


class LiveFile:
    """Serves a tournament file's data. It reads the file only on request, and if it has changed."""

    def __init__(self, path: Path, private: bool) -> None:
        self._path = path
        self._private = private
        self.revision = 0
        """This number goes up whenever the summary changes."""
        self._summary = b""
        self._failure: UpcardError | None = None
        self._stamp: object = None
        self._last_refresh = self._next_refresh = 0.0
        self._cache: dict[Hashable, _Answer] = {}
        self._summary_lock = asyncio.Lock()
        self._answer_lock = asyncio.Lock()

    async def summary(self) -> bytes:
        async with self._summary_lock:
            if time.monotonic() >= self._next_refresh:
                await asyncio.to_thread(self._refresh)
        if self._failure:
            raise self._failure.with_traceback(None)
        return self._summary

    async def answer(self, key: Hashable, work: Callable[[PageReader], Json]) -> bytes:
        """Return the result of `work`, which is cached under `key` until the summary changes."""
        await self.summary()
        if (cached := self._cache.get(key)) and cached.revision == self.revision:
            return cached.body
        async with self._answer_lock:
            cached, revision = self._cache.get(key), self.revision
            if cached and cached.revision == revision:
                return cached.body
            body, seconds = await asyncio.to_thread(self._compute, work)
            if cached:
                # Open pages ask again after every change, so costly pages postpone the next one.
                later = self._next_refresh + seconds * _PAUSE_PER_SECOND_OF_WORK
                self._next_refresh = max(
                    self._next_refresh, min(later, self._last_refresh + _MAX_DELAY)
                )
            self._cache[key] = _Answer(revision, body)
            if len(self._cache) > _CACHE_SIZE:
                del self._cache[next(iter(self._cache))]
            return body

    def _compute(self, work: Callable[[PageReader], Json]) -> tuple[bytes, float]:
        began = time.thread_time()
        with read(self._path, ORGANIZER if self._private else PUBLIC) as reader:
            return gzip_json(work(reader)), time.thread_time() - began

    def _refresh(self) -> None:
        began = time.thread_time()
        stamp = self._file_stamp()
        if stamp != self._stamp or self._failure:
            try:
                summary = gzip_json(summarize(self._path, private=self._private))
            except UpcardError as error:
                self._failure = error
            else:
                self.revision += summary != self._summary
                self._summary, self._stamp, self._failure = summary, stamp, None
        pause = (time.thread_time() - began) * _PAUSE_PER_SECOND_OF_WORK
        self._last_refresh = time.monotonic()
        self._next_refresh = self._last_refresh + max(_MIN_PAUSE, pause)

    def _file_stamp(self) -> object:
        stamp: list[object] = [has_writer(self._path) and 1 + time.monotonic() // _MAX_AGE]
        for suffix in "", "-wal":
            with suppress(OSError):
                status = Path(f"{self._path.resolve()}{suffix}").stat()
                stamp.append((status.st_ino, status.st_size, status.st_mtime_ns))
        return stamp
