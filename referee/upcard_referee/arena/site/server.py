"""Serve the site over HTTP, and over HTTPS if the organizer asked for that."""

from __future__ import annotations

import asyncio
import secrets
import socket
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upcard.client.dialing import is_loopback
from upcard_referee.arena.folder import Layout
from upcard_referee.arena.site.account import AccountRoutes, CallArena, closed_app, viewer_with_link
from upcard_referee.errors import InputError
from upcard_referee.net.address import Address
from upcard_referee.net.identity import Identity
from upcard_referee.web.app import for_local_names_only, is_local, with_security_headers
from upcard_referee.web.server import EmbeddedServer, listen, server_config

OWN_PAGE_HEADER = "x-upcard-page"
"""Our page sends this with every change. Another site's page cannot, as we allow no CORS."""


@dataclass(frozen=True)
class SiteConfig:
    folder: Path
    http: str | None = None
    """The HOST:PORT for plain HTTP, or None for a free port on loopback."""
    https: str | None = None
    """The HOST:PORT for HTTPS, if any."""
    proxy: str | None = None
    """The site's URL at a reverse proxy that does the TLS. It ends with a slash."""
    identity: Identity | None = None
    """The certificate and key for `https`."""

    @staticmethod
    def given(folder: Path, web: str | None, tls: str | None, proxy: str | None) -> SiteConfig:
        """Check the flags of `serve`."""
        for address, flag in (web, "--web"), (tls, "--web-tls"):
            if address is not None:
                Address.parse(address, flag)
        if tls and proxy:
            raise InputError("Choose --web-tls or --web-proxy, not both.")
        return SiteConfig(folder, web, tls, None if proxy is None else _checked_url(proxy))


class Site:
    def __init__(self, arena: CallArena) -> None:
        self._arena = arena

    async def open(self, config: SiteConfig) -> SiteConfig:
        """Start serving. Return `config` with the addresses that the site is bound to."""
        self._layout, http = Layout(config.folder), listen(config.http)
        https = listen(config.https) if config.https else None
        await self.clear_cache()
        # Browsers share cookies between ports, so two arenas on one host need different names.
        cookie = f"upcard-{secrets.token_hex(4)}"
        account = AccountRoutes(self._layout, self._arena, cookie, config.proxy).app()
        plain = whole = self._app(account, config.proxy)
        if is_loopback(_address(http).host):
            plain = for_local_names_only(whole, urlsplit(config.proxy or "").hostname)
        elif not config.proxy:
            plain = self._app(closed_app(_address(https).port if https else None), None)
        servers = {http: server_config(plain)}
        if https:
            servers[https] = _with_tls(server_config(whole), config)
        self._serving = asyncio.gather(*(EmbeddedServer(c).serve([s]) for s, c in servers.items()))
        secure = str(_address(https)) if https else None
        return replace(config, http=str(_address(http)), https=secure)

    async def clear_cache(self) -> None:
        self._viewer = viewer_with_link(self._layout.games, "account/", private=False)

    def _app(self, account: ASGIApp, proxy: str | None) -> ASGIApp:
        routes = [
            Route("/account", lambda _: RedirectResponse("account/")),
            Mount("/account", for_own_page_only(with_security_headers(account), proxy)),
            Mount("", with_security_headers(lambda *request: self._viewer(*request))),
        ]
        return Router(routes)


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


def _with_tls(server: uvicorn.Config, config: SiteConfig) -> uvicorn.Config:
    """Add TLS. Python loads a key only from a file, so one is written and then removed."""
    assert config.identity
    with tempfile.TemporaryDirectory(dir=Layout(config.folder).scratch) as folder:
        server.ssl_certfile = pem = Path(folder, "site.pem")
        pem.write_text(f"{config.identity.certificate}\n{config.identity.key}", encoding="utf-8")
        server.load()
    return server


def _address(listener: socket.socket) -> Address:
    return Address(*listener.getsockname()[:2])
