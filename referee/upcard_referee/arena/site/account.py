"""The routes under /account/, where an entrant signs in and submits.

Receive files from a browser, and find the bot among them as `upcard submit` would.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from upcard.client.dialing import clean_token
from upcard_referee.arena import queries, quotas, upload
from upcard_referee.arena.errors import (
    FAILED,
    ArenaError,
    BadRequestError,
    OverLimitError,
    StalledError,
    WrongTokenError,
)
from upcard_referee.arena.folder import Layout
from upcard_referee.arena.quotas import UploadLimits
from upcard_referee.arena.site.access import Sessions
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.limits import MIB
from upcard_referee.records.game import Entry
from upcard_referee.store.entrants import token_hash
from upcard_referee.text import one_line
from upcard_referee.web.app import create_app
from upcard_referee.web.pages import MEDIA_TYPES, page_html

FILES_HEADER = "x-upcard-files"
"""A URL-encoded JSON list of [name, size]. The request's body is those files, end to end."""
_DROPPED = "dropped"


class Dropped(NamedTuple):
    """The files that an entrant has dropped on the page."""

    folder: Path
    names: list[str]
    arrived_at: float


class PackedBot(NamedTuple):
    files: dict[str, Path]
    remarks: list[str]


async def save_files(request: Request, folder: Path, limits: UploadLimits) -> Dropped:
    """Write the request's files to disk as they arrive."""
    sizes = _declared_sizes(request, limits)
    (folder / _DROPPED).mkdir()
    chunks, rest = aiter(request.stream()), b""
    try:
        for name, left in sizes.items():
            with (folder / _DROPPED / name).open("xb") as file:
                while left:
                    rest = rest or await asyncio.wait_for(anext(chunks), quotas.STALL_SECONDS)
                    data, rest = rest[:left], rest[left:]
                    left -= file.write(data)
    except (StopAsyncIteration, ClientDisconnect):
        raise BadRequestError("The upload was cut short. Send it again.") from None
    except TimeoutError:
        raise StalledError(f"Nothing moved for {quotas.STALL_SECONDS} s. Try again.") from None
    return Dropped(folder, list(sizes), time.time())


def pack_bot(folder: Path, limits: UploadLimits) -> PackedBot:
    """Unpack what `save_files` wrote, and return the files that make up the bot."""
    from upcard_referee.submissions.archives import ArchiveLimits
    from upcard_referee.submissions.unpack import unpack_bot

    dropped = list((folder / _DROPPED).iterdir())
    source = dropped[0] if len(dropped) == 1 else folder / _DROPPED
    try:
        found = unpack_bot(source, folder / "bot", ArchiveLimits(limits.unpacked, quotas.FILES))
        bot = Entry(0, "", "folder" if found.path.is_dir() else "file", str(found.path))
        files = upload.checked_files(bot, folder, limits)
    except InputError as error:  # The message must not show where the arena keeps its files.
        text = str(error).replace(f"{folder / _DROPPED}/", "").replace(f"{folder}/", "")
        raise BadRequestError(text) from None
    if not all(path.resolve().is_relative_to(folder.resolve()) for path in files.values()):
        raise BadRequestError("The bot names a file that is not in the upload. Send it as a zip.")
    remarks = [f"The bot is {found.main}."] * (found.path != source or source.is_dir())
    if found.left_out:
        remarks.append(f"Left out: {', '.join(found.left_out[:20])}.")
    return PackedBot(files, remarks)


def _declared_sizes(request: Request, limits: UploadLimits) -> dict[str, int]:
    try:
        listed = [(n, size) for n, size in json.loads(unquote(request.headers[FILES_HEADER]))]
        valid = all(isinstance(n, str) and type(size) is int and size >= 0 for n, size in listed)
    except (KeyError, TypeError, ValueError, RecursionError):
        valid = False
    if not valid or not listed:
        raise BadRequestError("The upload names no files. Choose a file, and try again.")
    if len(listed) > quotas.DROPPED_FILES:
        raise OverLimitError(f"That is over {quotas.DROPPED_FILES} files. Send them as one zip.")
    sizes = {upload.checked_path(name).name: size for name, size in listed}
    if len({name.casefold() for name in sizes}) < len(listed):
        raise BadRequestError("Two of the files have one name. Send their folder as a zip.")
    if sum(sizes.values()) > limits.sent:
        largest = max(sizes, key=sizes.__getitem__)
        raise OverLimitError(
            f"The upload is over the limit of {limits.sent // MIB} MiB. Its largest file is "
            f"{largest}. Keep only what the bot needs, and zip it."
        )
    return sizes


CallArena = Callable[..., Awaitable[Any]]
"""Calls the method of `Accounts` with that name, in the arena's own process."""
_TOKEN_BYTES = 1024


class AccountRoutes:
    def __init__(self, layout: Layout, arena: CallArena, cookie: str, proxy: str | None) -> None:
        self._layout = layout
        self._arena = arena
        self._cookie = cookie
        self._proxy = proxy
        self._sessions = Sessions()
        self._uploading: set[str] = set()
        self._practice_viewers: dict[str, tuple[Path, ASGIApp]] = {}

    def app(self) -> ASGIApp:
        routes = [
            Route("/api/state", self._state),
            Route("/api/session", self._sign_in, methods=["POST"]),
            Route("/api/session", self._sign_out, methods=["DELETE"]),
            Route("/api/submit", self._submit, methods=["POST"]),
            Route("/api/practice", self._practice, methods=["POST"]),
            Route("/api/versions/{version:int}", self._version),
            Route("/api/versions/{version:int}/restore", self._restore, methods=["POST"]),
            Mount("/practice", self._practice_viewer),
        ]
        return _app(routes)

    async def _sign_in(self, request: Request) -> Response:
        """The token is the request's body, so it is in no URL and no log."""
        token = b""
        async for chunk in request.stream():
            if len(token := token + chunk) > _TOKEN_BYTES:
                break
        hashed = token_hash(clean_token(token.decode(errors="replace")))
        response = JSONResponse(await self._arena("state", hashed))
        self._set_cookie(request, response, self._sessions.begin(hashed))
        return response

    async def _sign_out(self, request: Request) -> Response:
        self._sessions.end(request.cookies.get(self._cookie, ""))
        response = JSONResponse({})
        self._set_cookie(request, response, "")
        return response

    async def _state(self, request: Request) -> Response:
        return JSONResponse(await self._arena("state", self._signed_in(request)))

    async def _version(self, request: Request) -> Response:
        bot = await self._arena("bot_id", self._signed_in(request), request.path_params["version"])
        return JSONResponse(await asyncio.to_thread(queries.own_output, self._layout.games, bot))

    async def _restore(self, request: Request) -> Response:
        await self._arena("restore", self._signed_in(request), request.path_params["version"])
        return await self._state(request)

    async def _submit(self, request: Request) -> Response:
        await self._arena("check_open", self._signed_in(request))
        return await self._upload(request, "submit")

    async def _practice(self, request: Request) -> Response:
        opponent = request.query_params.get("opponent", "")
        if FILES_HEADER in request.headers:
            return await self._upload(request, "practise", opponent)
        await self._arena("practise", self._signed_in(request), None, opponent)
        return await self._state(request)

    async def _upload(self, request: Request, method: str, *arguments: str) -> Response:
        hashed = self._signed_in(request)
        limits = await self._arena("upload_limits", hashed)
        if hashed in self._uploading:
            raise OverLimitError("Another upload with your token is on its way. Wait for it.")
        self._uploading.add(hashed)
        try:
            async with self._layout.scratch_folder() as folder:
                dropped = await save_files(request, folder, limits)
                await self._arena(method, hashed, dropped, *arguments)
        finally:
            self._uploading.remove(hashed)
        return await self._state(request)

    async def _practice_viewer(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve the ordinary viewer on the file of this entrant's latest practice match."""
        request = Request(scope)
        try:
            path = await self._arena("practice_file", hashed := self._signed_in(request))
        except ArenaError:
            if not request.url.path.endswith("/practice/"):
                raise
            await RedirectResponse("../")(scope, receive, send)
            return
        if hashed not in self._practice_viewers or self._practice_viewers[hashed][0] != path:
            viewer = viewer_with_link(path, "../", private=True)
            self._practice_viewers[hashed] = path, viewer
        await self._practice_viewers[hashed][1](scope, receive, send)

    def _signed_in(self, request: Request) -> str:
        """Return the hash of the session's token. The arena checks that it is still valid."""
        if hashed := self._sessions.token_hash(request.cookies.get(self._cookie, "")):
            return hashed
        raise WrongTokenError("Sign in with your token.")

    def _set_cookie(self, request: Request, response: Response, secret: str) -> None:
        """The cookie lasts until the browser closes, which suits a shared computer."""
        response.set_cookie(
            self._cookie,
            secret,
            max_age=None if secret else 0,
            path=f"/{self._proxy.split('/', 3)[3] if self._proxy else ''}account/",
            secure=bool(self._proxy) or request.scope["scheme"] == "https",
            httponly=True,
            samesite="strict",
        )


def closed_account_app(https_port: int | None) -> ASGIApp:
    """Return the routes for plain HTTP beyond loopback, where nobody may sign in."""

    async def refuse(request: Request) -> Response:
        text = "This connection is not encrypted, so you cannot sign in here."
        return JSONResponse({"error": text, "insecure": True, "https_port": https_port}, 403)

    return _app([Route("/api/{rest:path}", refuse, methods=["GET", "POST", "DELETE"])])


def _app(routes: list[Any]) -> ASGIApp:
    pages = [Route("/", _page), Route("/{name}", _static)]
    handlers = dict.fromkeys([HTTPException, UpcardError, ClientDisconnect], _error_response)
    app = Starlette(routes=[*routes, *pages], exception_handlers=handlers)
    app.router.redirect_slashes = False  # A redirect would name our address, not a proxy's.
    return app


@cache
def _static_files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in Path(__file__).with_name("static").iterdir()}


async def _page(_: Request) -> Response:
    page = page_html(
        title="Your bot · Upcard",
        root="../",
        sheets=("account.css",),
        script="account.js",
        last_link='<a href="./" aria-current="page">Your bot</a>',
    )
    return HTMLResponse(page)


async def _static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _static_files():
        raise HTTPException(404)
    return Response(_static_files()[name], media_type=MEDIA_TYPES[Path(name).suffix])


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, ArenaError):
        return JSONResponse({"error": one_line(str(error))}, error.http_status)
    return JSONResponse({"error": FAILED}, 500)  # Any other message may name the arena's files.


def viewer_with_link(path: Path, href: str, *, private: bool) -> ASGIApp:
    page = page_html(last_link=f'<a href="{href}">Your bot</a>')

    async def front_page(_: object) -> HTMLResponse:
        return HTMLResponse(page)

    return Router([Route("/", front_page), Mount("", create_app(path, private=private))])
