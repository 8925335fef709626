"""The viewer's routes, their cache, and the guards around them.

The routes only read, and every address in the pages is relative.
"""

from __future__ import annotations

import asyncio
import gzip
import inspect
import json
import mimetypes
import re
import time
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upcard_referee.errors import UpcardError
from upcard_referee.records.privacy import ORGANIZER, PUBLIC
from upcard_referee.store.game_list import RESULTS
from upcard_referee.store.lock import has_writer
from upcard_referee.web import listings
from upcard_referee.web.listings import analyzed_games, summarize
from upcard_referee.web.pages import BASE_POLICY, MEDIA_TYPES, gzip_json, page_html
from upcard_referee.web.reader import Json, NotFoundError, PageReader, read

_HEADERS = {
    "Content-Security-Policy": f"{BASE_POLICY}; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_LOCAL_NAMES = "localhost", "127.0.0.1", "[::1]"
_Page = Callable[..., Json]
"""It takes a `PageReader`. Its other parameters are those of its route and its query."""
_PAGES: dict[str, _Page] = {
    "/api/rounds": listings.rounds_page,
    "/api/crosstable": listings.crosstable_page,
    "/api/games": listings.games_page,
    "/api/games/{game}": PageReader.replay,
    "/api/games/{game}/chances": PageReader.chances,
    "/api/games/{game}/log": PageReader.logged_game,
    "/api/bot": listings.bot_page,  # The name is in the query, because ".." cannot be in a path.
}
_NUMBERS = "game", "version", "offset", "faults", "counted"
_POLL_SECONDS = 0.25
_POLLS_PER_KEEPALIVE = 60
_MIN_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 9
"""This ratio limits the refreshing of pages to a tenth of one core."""
_MAX_DELAY = 60.0
"""The most seconds by which work for other pages may postpone a new summary."""
_MAX_AGE = 10.0
"""A running file is read again after this many seconds, since its speed changes with time."""
_CACHE_SIZE = 512
_MAX_WAIT = 0.25
"""A request waits this many seconds for a new summary, and then gets the last, if it is recent."""


def with_security_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded


def for_local_names_only(app: ASGIApp, other_name: str | None = None) -> ASGIApp:
    """Refuse requests whose Host header is neither a loopback name nor that of a known proxy.

    Otherwise any site could point its own name at 127.0.0.1 (DNS rebinding) and read the pages.
    """
    names = [*_LOCAL_NAMES, *filter(None, [other_name])]
    return TrustedHostMiddleware(app, names, www_redirect=False)


def static_files_app(folder: Path) -> ASGIApp:
    # Windows' registry may call a script plain text, which browsers refuse to run.
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    return StaticFiles(directory=folder)


def is_local(host: str) -> bool:
    return re.sub(r":\d+$", "", host.lower()) in _LOCAL_NAMES


def create_app(
    path: Path,
    *,
    private: bool,
    closing: Callable[[], bool] = lambda: False,
    extra_routes: Sequence[Route] = (),
) -> ASGIApp:
    """Build the viewer for a tournament file.

    Event streams and analyses end once `closing` returns true, because a server waits for its open
    responses before it exits. `extra_routes` take precedence over the viewer's own.
    """
    live, analyses = LiveFile(path, private), _Cache()

    async def page(make: _Page, request: Request) -> Response:
        return _json(request, await live.answer(make, _arguments(make, request)))

    async def summary(request: Request) -> Response:
        return _json(request, await live.summary())

    async def events(request: Request) -> Response:
        headers = {"X-Accel-Buffering": "no"}  # Without it, nginx buffers the events.
        return StreamingResponse(_changes(live, closing), 200, headers, "text/event-stream")

    def stop_if_closing(done: int, total: int) -> None:
        if closing():
            raise UpcardError("The viewer has stopped.")

    async def analysis(request: Request) -> Response:
        """An analysis takes seconds, so it is kept until the games that it looks at change."""
        games = await live.answer(analyzed_games, _arguments(analyzed_games, request))
        arguments = {"bot": json.loads(gzip.decompress(games))["bot"], "progress": stop_if_closing}
        work = partial(live.read, listings.analysis_page, arguments)
        return _json(request, await analyses.get(games, work))

    async def error_response(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        if isinstance(error, NotFoundError):
            return JSONResponse({"error": str(error)}, 404)
        # The error names the file's path, which a public viewer must not reveal.
        cause = str(error) if private else "The tournament's file cannot be read just now."
        return JSONResponse({"error": cause.encode(errors="replace").decode()}, 503)

    routes = [
        *extra_routes,
        Route("/", lambda _: HTMLResponse(page_html())),
        Mount("/static", static_files_app(Path(__file__).with_name("static"))),
        Route("/api/summary", summary),
        Route("/api/events", events),
        Route("/api/analysis", analysis),
        *(Route(address, partial(page, make)) for address, make in _PAGES.items()),
    ]
    handlers = {HTTPException: error_response, UpcardError: error_response}
    return with_security_headers(Starlette(routes=routes, exception_handlers=handlers))


async def _changes(live: LiveFile, closing: Callable[[], bool]) -> AsyncIterator[str]:
    """Yield a server-sent event whenever the summary changes."""
    sent, polls = None, 0
    while not closing():
        with suppress(UpcardError):  # Pages keep their data until the file can be read again.
            await live.summary()
        polls += 1
        if sent != live.revision:
            sent = live.revision
            yield f"data: {sent}\n\n"
        elif polls % _POLLS_PER_KEEPALIVE == 0:
            yield ":\n\n"
        await asyncio.sleep(_POLL_SECONDS)


def _json(request: Request, gzipped: bytes) -> Response:
    headers = {"Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(gzipped, 200, {**headers, "Content-Encoding": "gzip"}, "application/json")
    return Response(gzip.decompress(gzipped), 200, headers, "application/json")


def _arguments(page: _Page, request: Request) -> dict[str, Any]:
    """Return the page's arguments, from the route and the query. An empty one is left out."""
    given = {**request.query_params, **request.path_params}
    _, *names = inspect.signature(page).parameters
    return {name: _value(name, given[name]) for name in names if given.get(name)}


def _value(name: str, text: str) -> str | int:
    if name == "result" and text not in RESULTS:
        raise HTTPException(400, f"result must be one of {', '.join(RESULTS)}.")
    if name in _NUMBERS and not re.fullmatch("[0-9]{1,18}", text):
        raise HTTPException(400, f"The {name} must be a whole number, not {text[:20]!r}.")
    return int(text) if name in _NUMBERS else text


class _Cache:
    """Works out one answer at a time, in a thread, and keeps it until its revision changes."""

    def __init__(self) -> None:
        self.seconds_renewing = 0.0
        """The CPU time that has gone on answers that had been asked for before."""
        self._revisions: dict[Hashable, int] = {}
        self._answers: dict[Hashable, bytes] = {}
        self._lock = asyncio.Lock()

    async def get(self, key: Hashable, work: Callable[[], bytes], revision: int = 0) -> bytes:
        if self._revisions.get(key, -1) < revision:
            async with self._lock:  # Requests wait here, and not in threads that others need.
                if self._revisions.get(key, -1) < revision:
                    answer, seconds = await asyncio.to_thread(_timed, work)
                    if key in self._answers:
                        self.seconds_renewing += seconds
                    elif len(self._answers) == _CACHE_SIZE:
                        oldest = next(iter(self._answers))
                        del self._answers[oldest], self._revisions[oldest]
                    self._answers[key], self._revisions[key] = answer, revision
        return self._answers[key]


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.thread_time()
    return work(), time.thread_time() - began


class LiveFile:
    """A cache that all browsers share. It reads the file only on request, and if it has changed."""

    def __init__(self, path: Path, private: bool) -> None:
        self._path = path
        self._private = private
        self.revision = 0
        """This number goes up whenever the summary changes."""
        self._summary = b""
        self._failure: UpcardError | None = None
        self._stamp: object = None
        self._last_refresh = self._pause = 0.0
        self._refreshing: asyncio.Task[None] | None = None
        self._pages = _Cache()

    async def summary(self) -> bytes:
        age = time.monotonic() - self._last_refresh
        # Open pages ask again after every change, so costly pages postpone the next one.
        postponed = self._pause + self._pages.seconds_renewing * _PAUSE_PER_SECOND_OF_WORK
        is_due = age >= max(self._pause, min(postponed, _MAX_DELAY))
        if self._refreshing is None or (self._refreshing.done() and is_due):
            self._refreshing = asyncio.create_task(self._refresh())
        longest = _MAX_WAIT if self._summary and age < _MAX_DELAY else None
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self._refreshing), longest)
        if self._failure:
            raise self._failure.with_traceback(None)
        return self._summary

    async def answer(self, page: _Page, arguments: dict[str, Any]) -> bytes:
        """Return a page, which is cached until the summary changes."""
        await self.summary()
        key = page, *arguments.items()
        return await self._pages.get(key, partial(self.read, page, arguments), self.revision)

    def read(self, page: _Page, arguments: dict[str, Any]) -> bytes:
        with read(self._path, ORGANIZER if self._private else PUBLIC) as reader:
            return gzip_json(page(reader, **arguments))

    async def _refresh(self) -> None:
        _, seconds = await asyncio.to_thread(_timed, self._summarize_if_changed)
        self._pause = max(_MIN_PAUSE, seconds * _PAUSE_PER_SECOND_OF_WORK)
        self._last_refresh, self._pages.seconds_renewing = time.monotonic(), 0.0

    def _summarize_if_changed(self) -> None:
        stamp = self._file_stamp()
        if stamp != self._stamp or self._failure:
            try:
                summary = gzip_json(summarize(self._path, private=self._private, crosstable=False))
            except UpcardError as error:
                self._failure = error
            else:
                self.revision += summary != self._summary
                self._summary, self._stamp, self._failure = summary, stamp, None

    def _file_stamp(self) -> object:
        stamp: list[object] = [has_writer(self._path) and 1 + time.monotonic() // _MAX_AGE]
        for suffix in "", "-wal":
            with suppress(OSError):
                status = Path(f"{self._path.resolve()}{suffix}").stat()
                stamp.append((status.st_ino, status.st_size, status.st_mtime_ns))
        return stamp
