"""The viewer's routes, their cache, and the guards around them.

The routes only read, and every address in the pages is relative.
"""

from __future__ import annotations

import asyncio
import gzip
import mimetypes
import re
import time
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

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
from upcard_referee.web.listings import (
    Analyses,
    BotPages,
    crosstable_page,
    games_page,
    rounds_page,
    summarize,
)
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
    read_at_once: bool = False,
) -> ASGIApp:
    """Build the viewer for a tournament file.

    Event streams end once `closing` returns true, because a server waits for its open responses
    before it exits. `extra_routes` take precedence over the viewer's own. `read_at_once` begins on
    the summary before a browser asks for it.
    """
    live, analyses = LiveFile(path, private), Analyses(path)
    analyzing = asyncio.Lock()
    if read_at_once:
        live.refresh_if_due()

    async def answer(request: Request, work: Callable[[PageReader], Json]) -> Response:
        key = request.scope["path"], request.scope["query_string"]
        return _json(request, await live.answer(key, work))

    async def summary(request: Request) -> Response:
        return _json(request, await live.summary())

    async def events(request: Request) -> Response:
        return StreamingResponse(
            _changes(live, closing),
            media_type="text/event-stream",
            headers={"X-Accel-Buffering": "no"},  # Without it, nginx buffers the events.
        )

    async def games(request: Request) -> Response:
        params = request.query_params
        result = params.get("result") or None
        if result and result not in RESULTS:
            raise HTTPException(400, f"result must be one of {', '.join(RESULTS)}.")
        work = partial(
            games_page,
            bot=params.get("bot"),
            version=_number(request, "version"),
            opponent=params.get("opponent"),
            result=result,
            faults=bool(_number(request, "faults")),
            counted=bool(_number(request, "counted")),
            offset=_number(request, "offset") or 0,
        )
        return await answer(request, work)

    async def game(form: Callable[[PageReader, int], Json], request: Request) -> Response:
        game_id = _number(request, "game") or 0
        return await answer(request, lambda reader: form(reader, game_id))

    async def crosstable(request: Request) -> Response:
        name = request.query_params.get("name")
        return await answer(request, partial(crosstable_page, name=name))

    async def analysis(request: Request) -> Response:
        name, version = request.query_params.get("name", ""), _number(request, "version")
        async with analyzing:  # Requests wait here, and not in threads that other pages need.
            return _json(request, await asyncio.to_thread(analyses.of, name, version))

    async def bot(request: Request) -> Response:
        name, version = request.query_params.get("name", ""), _number(request, "version")
        page = partial(BotPages.of, counted=bool(_number(request, "counted")))
        return await answer(request, lambda r: page(BotPages(r), r.bot(name, version)))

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
        Route("/api/rounds", partial(answer, work=rounds_page)),
        Route("/api/crosstable", crosstable),
        Route("/api/games", games),
        Route("/api/games/{game}", partial(game, PageReader.replay)),
        Route("/api/games/{game}/chances", partial(game, PageReader.chances)),
        Route("/api/games/{game}/log", partial(game, PageReader.logged_game)),
        Route("/api/analysis", analysis),
        Route("/api/bot", bot),  # The name is a parameter, because ".." cannot be in a path.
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


def _number(request: Request, name: str) -> int | None:
    text = request.path_params.get(name) or request.query_params.get(name)
    if text and not re.fullmatch("[0-9]{1,18}", text):
        raise HTTPException(400, f"The {name} must be a whole number, not {text[:20]!r}.")
    return int(text) if text else None


class _Answer(NamedTuple):
    revision: int
    body: bytes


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
        self._last_refresh = self._next_refresh = 0.0
        self._cache: dict[Hashable, _Answer] = {}
        self._thread = ThreadPoolExecutor(1)
        self._refreshing: Future[None] | None = None
        self._answer_lock = asyncio.Lock()

    def refresh_if_due(self) -> Future[None]:
        due = time.monotonic() >= self._next_refresh
        if self._refreshing is None or (self._refreshing.done() and due):
            self._refreshing = self._thread.submit(self._refresh)
        return self._refreshing

    async def summary(self) -> bytes:
        recent = self._summary and time.monotonic() < self._last_refresh + _MAX_DELAY
        with suppress(TimeoutError):
            fresh = asyncio.shield(asyncio.wrap_future(self.refresh_if_due()))
            await asyncio.wait_for(fresh, _MAX_WAIT if recent else None)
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
                summary = gzip_json(summarize(self._path, private=self._private, crosstable=False))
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
