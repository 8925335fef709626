"""The arena's web site: the public viewer, and under /account/ an entrant's own page.

It runs in the query process, and calls `Accounts` in the arena's own process. A session has two
cookies. No script can read its key. The page can delete its proof, and so signs out even when it
cannot reach the arena.
"""

from __future__ import annotations

import asyncio
import json
import secrets
import socket
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upcard.client.dialing import clean_token, is_loopback
from upcard_referee.arena import upload
from upcard_referee.arena.errors import (
    ArenaError,
    BadRequestError,
    ClosedError,
    OverLimitError,
    for_entrant,
)
from upcard_referee.arena.folder import Layout
from upcard_referee.arena.upload import UploadLimits
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.limits import MIB
from upcard_referee.net.address import Address
from upcard_referee.net.identity import Identity
from upcard_referee.store.arenas import token_hash
from upcard_referee.text import one_line
from upcard_referee.web.app import (
    create_app,
    for_local_names_only,
    is_local,
    static_files_app,
    with_security_headers,
)
from upcard_referee.web.pages import page_html
from upcard_referee.web.server import EmbeddedServer, listen, server_config

OWN_PAGE_HEADER = "x-upcard-page"
"""Our page sends this with every change. Another site's page cannot, as we allow no CORS."""
FILES_HEADER = "x-upcard-files"
"""A URL-encoded JSON list of [name, size]. The request's body is those files, end to end."""
DROPPED_FILES = 50
"""How many loose files the site takes at once."""
_TOKEN_BYTES = 1024

CallArena = Callable[..., Awaitable[Any]]
"""Calls the method of `Accounts` with that name, in the arena's own process."""


@dataclass(frozen=True)
class SiteConfig:
    folder: Path
    http: Address | None = None
    """Where plain HTTP is served. None asks for a free port on loopback."""
    https: Address | None = None
    proxy: str | None = None
    """The site's URL at a reverse proxy that does the TLS. It ends with a slash."""
    identity: Identity | None = None
    """The certificate and key for `https`."""

    @staticmethod
    def given(folder: Path, web: str | None, tls: str | None, proxy: str | None) -> SiteConfig:
        """Check the flags of `serve`."""
        http = None if web is None else Address.parse(web, "--web")
        https = None if tls is None else Address.parse(tls, "--web-tls")
        if tls and proxy:
            raise InputError("Choose --web-tls or --web-proxy, not both.")
        return SiteConfig(folder, http, https, None if proxy is None else _checked_url(proxy))


class Dropped(NamedTuple):
    """The files that an entrant has dropped on the page."""

    folder: Path
    label: str
    arrived_at: float


class Site:
    def __init__(self, arena: CallArena) -> None:
        self._arena = arena
        # Browsers share cookies between ports, so two arenas on one host need different names.
        self._key_cookie = f"upcard-{secrets.token_hex(4)}"
        self._proof_cookie = f"{self._key_cookie}-proof"
        self._uploading: set[int] = set()

    async def open(self, config: SiteConfig) -> SiteConfig:
        """Start serving. Return `config` with the addresses that the site is bound to."""
        self._layout, self._proxy = Layout(config.folder), config.proxy
        plain = listen(str(config.http) if config.http else None)
        secure = listen(str(config.https)) if config.https else None
        http, https = _address(plain), _address(secure) if secure else None
        await self.clear_cache()
        plain_app = whole = self._app(self._account_routes())
        if is_loopback(http.host):
            plain_app = for_local_names_only(whole, urlsplit(config.proxy or "").hostname)
        elif not config.proxy:
            plain_app = self._app([_no_signing_in(https)])
        servers = {plain: server_config(plain_app)}
        if secure and config.identity:
            servers[secure] = _with_tls(server_config(whole), config.identity, self._layout.scratch)
        self._serving = asyncio.gather(*(EmbeddedServer(c).serve([s]) for s, c in servers.items()))
        return replace(config, http=http, https=https)

    async def clear_cache(self) -> None:
        self._viewer = _viewer_with_link(self._layout.games, "account/", private=False)

    def _app(self, account_routes: list[BaseRoute]) -> ASGIApp:
        page = page_html(
            title="Your bot · Upcard",
            root="../",
            sheets=("account.css",),
            script="account.js",
            last_link='<a href="./" aria-current="page">Your bot</a>',
        )
        static = Mount("", static_files_app(Path(__file__).with_name("static")))
        errors = HTTPException, UpcardError, OSError, ClientDisconnect
        account = Starlette(
            routes=[*account_routes, Route("/", lambda _: HTMLResponse(page)), static],
            exception_handlers=dict.fromkeys(errors, _error_response),
        )
        account.router.redirect_slashes = False  # A redirect would name our address, not a proxy's.
        routes = [
            Route("/account", lambda _: RedirectResponse("account/")),
            Mount("/account", for_own_page_only(with_security_headers(account), self._proxy)),
            Mount("", with_security_headers(lambda *request: self._viewer(*request))),
        ]
        return Router(routes)

    def _account_routes(self) -> list[BaseRoute]:
        version = "/api/versions/{version:int}"
        return [
            Route("/api/session", self._sign_in, methods=["POST"]),
            Route("/api/session", self._sign_out, methods=["DELETE"]),
            Route("/api/state", partial(self._answer, "state")),
            Route("/api/packages", partial(self._answer, "packages")),
            Route(version, partial(self._answer, "output")),
            Route(f"{version}/restore", partial(self._answer, "restore"), methods=["POST"]),
            Route("/api/submit", partial(self._upload, "submit"), methods=["POST"]),
            Route("/api/practice", self._practise, methods=["POST"]),
            Mount("/practice", self._show_practice),
        ]

    async def _ask(self, method: str, request: Request, *arguments: object) -> Any:
        """Call a method of `Accounts` for the entrant who is signed in."""
        session = (request.cookies.get(name, "") for name in (self._key_cookie, self._proof_cookie))
        return await self._arena("in_session", *session, method, *arguments)

    async def _answer(self, method: str, request: Request, *arguments: object) -> Response:
        answer = await self._ask(method, request, *request.path_params.values(), *arguments)
        return JSONResponse(answer | {"cookie": self._proof_cookie})

    async def _sign_in(self, request: Request) -> Response:
        """The token is the request's body, so it is in no URL and no log."""
        token = b""
        async for chunk in request.stream():
            if len(token := token + chunk) > _TOKEN_BYTES:
                break
        hashed = token_hash(clean_token(token.decode(errors="replace")))
        return self._with_cookies(request, *await self._arena("sign_in", hashed))

    async def _sign_out(self, request: Request) -> Response:
        await self._arena("sign_out", request.cookies.get(self._key_cookie, ""))
        return self._with_cookies(request, "", "")

    async def _practise(self, request: Request) -> Response:
        step = self._upload if FILES_HEADER in request.headers else self._answer
        return await step("practise", request, request.query_params.get("opponent", ""))

    async def _upload(self, method: str, request: Request, *arguments: object) -> Response:
        """Like `_answer`, with the request's files as the last argument."""
        entrant, limits = await self._ask("may_upload", request, method == "submit")
        if entrant in self._uploading:
            raise OverLimitError("Another upload with your token is on its way. Wait for it.")
        self._uploading.add(entrant)
        try:
            async with self._layout.scratch_folder() as folder:
                dropped = await _save_files(request, folder, limits)
                return await self._answer(method, request, *arguments, dropped)
        finally:
            self._uploading.remove(entrant)

    async def _show_practice(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve the ordinary viewer on the file of this entrant's latest practice match."""
        request = Request(scope)
        try:
            app = _practice_viewer(await self._ask("practice_file", request))
        except ArenaError:
            if not request.url.path.endswith("/practice/"):
                raise
            app = RedirectResponse("../")
        await app(scope, receive, send)

    def _with_cookies(self, request: Request, key: str, proof: str) -> Response:
        """The cookies last until the browser closes, which suits a shared computer."""
        response = JSONResponse({})
        for name, value in (self._key_cookie, key), (self._proof_cookie, proof):
            response.set_cookie(
                name,
                value,
                max_age=None if value else 0,
                path=f"{urlsplit(self._proxy or '/').path}account/",
                secure=bool(self._proxy) or request.scope["scheme"] == "https",
                httponly=name == self._key_cookie,
                samesite="strict",
            )
        return response


def for_own_page_only(app: ASGIApp, proxy: str | None) -> ASGIApp:
    """Refuse changes that another site's page asks for, and keep answers out of caches."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        headers = Headers(scope=scope)
        own_page = headers.get("origin") in _origins(scope, proxy) and OWN_PAGE_HEADER in headers
        if scope["method"] in ("GET", "HEAD") or own_page:
            await app(scope, receive, send_uncached)
        else:
            text = (
                "That request did not come from the arena's own page. "
                "An arena behind a proxy needs --web-proxy with its public address."
            )
            await JSONResponse({"error": text}, 403)(scope, receive, send)

    return guarded


def _origins(scope: Scope, proxy: str | None) -> list[str]:
    """Return the origins at which our page has a secure connection."""
    if proxy:
        return [f"https://{urlsplit(proxy).netloc}"]
    host = Headers(scope=scope).get("host", "")
    return [f"{scope['scheme']}://{host}"] if scope["scheme"] == "https" or is_local(host) else []


def _checked_url(text: str) -> str:
    """Return the URL with its origin written as a browser writes it."""
    try:
        parts = urlsplit(text.strip())
        host = (parts.hostname or "").encode("idna").decode()
        address = str(Address(host, parts.port or 443)).removesuffix(":443")
    except ValueError:
        host = ""
    if not host or parts.scheme != "https" or parts.query or parts.fragment:
        raise InputError(
            "--web-proxy takes the site's https:// address at your reverse proxy, "
            f"as in https://arena.example.edu/, not {text[:80]!r}."
        )
    return f"https://{address}{parts.path.rstrip('/')}/"


def _with_tls(server: uvicorn.Config, identity: Identity, scratch: Path) -> uvicorn.Config:
    """Add TLS. Python loads a key only from a file, so one is written and then removed."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        server.ssl_certfile = pem = Path(folder, "site.pem")
        pem.write_text(f"{identity.certificate}\n{identity.key}", encoding="utf-8")
        server.load()
    return server


def _address(listener: socket.socket) -> Address:
    return Address(*listener.getsockname()[:2])


def _no_signing_in(https: Address | None) -> Route:
    """Return the only route for plain HTTP beyond loopback."""
    text = "This connection is not encrypted, so you cannot sign in here."
    facts = {"error": text, "insecure": True, "https_port": https and https.port}
    methods = ["GET", "POST", "DELETE"]
    return Route("/api/{rest:path}", lambda _: JSONResponse(facts, 403), methods=methods)


@lru_cache(maxsize=64)
def _practice_viewer(path: Path) -> ASGIApp:
    return _viewer_with_link(path, "../", private=True)


def _viewer_with_link(path: Path, href: str, *, private: bool) -> ASGIApp:
    """Return the ordinary viewer, with a link to the entrant's own page in its header."""
    page = page_html(last_link=f'<a href="{href}">Your bot</a>')
    front = Route("/", lambda _: HTMLResponse(page))
    return Router([front, Mount("", create_app(path, private=private))])


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    shown = for_entrant(error)
    facts = {"error": one_line(str(shown)), "closed": isinstance(shown, ClosedError)}
    return JSONResponse(facts, shown.http_status)


async def _save_files(request: Request, folder: Path, limits: UploadLimits) -> Dropped:
    """Write the request's files to disk as they arrive."""
    sizes = _declared_sizes(request, limits)
    chunks, rest = aiter(request.stream()), b""
    try:
        for name, left in sizes.items():
            with (folder / name).open("xb") as file:
                while left:
                    rest = rest or await upload.unless_stalled(anext(chunks))
                    data, rest = rest[:left], rest[left:]
                    left -= file.write(data)
    except (StopAsyncIteration, ClientDisconnect):
        raise BadRequestError("The upload was cut short. Send it again.") from None
    return Dropped(folder, ", ".join(sizes), time.time())


def _declared_sizes(request: Request, limits: UploadLimits) -> dict[str, int]:
    try:
        listed = [(n, size) for n, size in json.loads(unquote(request.headers[FILES_HEADER]))]
        valid = all(isinstance(n, str) and type(size) is int and size >= 0 for n, size in listed)
    except (KeyError, TypeError, ValueError, RecursionError):
        valid = False
    if not valid or not listed:
        raise BadRequestError("The upload names no files. Choose a file, and try again.")
    if len(listed) > DROPPED_FILES:
        raise OverLimitError(f"That is over {DROPPED_FILES} files. Send them as one zip.")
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
