"""The viewer's routes. They only read, and every address in the pages is relative.

Middleware that stops other sites, and text that a bot wrote, from acting through the pages.
"""

import asyncio
import gzip
import ipaddress
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    Response,
    StreamingResponse,
)
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upcard_referee.errors import UpcardError
from upcard_referee.store.game_list import RESULTS
from upcard_referee.web.listings import Analyses, BotPages, games_page, rounds_page
from upcard_referee.web.live import LiveFile
from upcard_referee.web.pages import BASE_POLICY, MEDIA_TYPES, page_html, static_files
from upcard_referee.web.reader import Json, NotFoundError, PageReader

_HEADERS = {
    "Content-Security-Policy": f"{BASE_POLICY}; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def with_security_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded


def for_local_names_only(app: ASGIApp, proxy_name: str | None = None) -> ASGIApp:
    """Refuse requests whose Host header is neither a loopback name nor a known proxy's.

    Otherwise any site could point its own name at 127.0.0.1 (DNS rebinding) and read the pages.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        host = Headers(scope=scope).get("host", "")
        if is_local(host) or host.lower().partition(":")[0] == proxy_name:
            await app(scope, receive, send)
        else:
            refusal = "This viewer answers only to localhost. A proxy must send that as the Host."
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    return guarded


def is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


_POLL_SECONDS = 0.25
_POLLS_PER_KEEPALIVE = 60


def create_app(
    path: Path,
    *,
    private: bool,
    closing: Callable[[], bool] = lambda: False,
    extra_routes: Sequence[Route] = (),
) -> ASGIApp:
    """Build the viewer for a tournament file.

    Event streams end once `closing` returns true, because a server waits for its open responses
    before it exits. `extra_routes` take precedence over the viewer's own.
    """
    live, analyses = LiveFile(path, private), Analyses(path)
    analyzing = asyncio.Lock()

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

    async def analysis(request: Request) -> Response:
        name, version = request.query_params.get("name", ""), _number(request, "version")
        async with analyzing:  # Requests wait here, and not in threads that other pages need.
            return _json(request, await asyncio.to_thread(analyses.of, name, version))

    async def bot(request: Request) -> Response:
        name, version = request.query_params.get("name", ""), _number(request, "version")
        counted = bool(_number(request, "counted"))
        return await answer(
            request, lambda r: BotPages(r).of(r.bot(name, version), counted=counted)
        )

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
        Route("/", _page),
        Route("/static/{name}", _static),
        Route("/api/summary", summary),
        Route("/api/events", events),
        Route("/api/rounds", partial(answer, work=rounds_page)),
        Route("/api/games", games),
        Route("/api/games/{game}", partial(game, PageReader.replay)),
        Route("/api/games/{game}/chances", partial(game, PageReader.chances)),
        Route("/api/games/{game}/log", partial(game, PageReader.logged_game)),
        Route("/api/analysis", analysis),
        Route("/api/bot", bot),  # The name is a parameter, because ".." cannot be in a path.
    ]
    handlers = {HTTPException: error_response, UpcardError: error_response}
    return with_security_headers(Starlette(routes=routes, exception_handlers=handlers))


async def _page(_: Request) -> Response:
    return HTMLResponse(page_html())


async def _static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in static_files():
        raise HTTPException(404)
    return Response(static_files()[name], media_type=MEDIA_TYPES[Path(name).suffix])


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
