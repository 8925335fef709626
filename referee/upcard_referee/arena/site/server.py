"""Serve the site over HTTP, and over HTTPS if the organizer asked for that."""

from __future__ import annotations

import asyncio
import ipaddress
import secrets
import socket
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from upcard_referee.arena.folder import Layout
from upcard_referee.arena.site.access import for_own_page_only
from upcard_referee.arena.site.account import (
    AccountRoutes,
    CallArena,
    closed_account_app,
    viewer_with_link,
)
from upcard_referee.errors import InputError
from upcard_referee.net.address import Address
from upcard_referee.net.identity import Identity
from upcard_referee.web.app import for_local_names_only, with_security_headers
from upcard_referee.web.server import EmbeddedServer, listen, server_config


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
    def given(folder: Path, flags: Mapping[str, Any]) -> SiteConfig:
        """Check the flags of `serve`."""
        for key in "web", "web_tls":
            if key in flags:
                Address.parse(flags[key], f"--{key.replace('_', '-')}")
        if "web_tls" in flags and "web_proxy" in flags:
            raise InputError("Choose --web-tls or --web-proxy, not both.")
        proxy = _checked_url(flags["web_proxy"]) if "web_proxy" in flags else None
        return SiteConfig(folder, flags.get("web"), flags.get("web_tls"), proxy)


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


def open_site(config: SiteConfig, arena: CallArena) -> SiteConfig:
    """Serve the site from a thread. Return `config` with the addresses that it is bound to."""
    layout, http = Layout(config.folder), listen(config.http)
    https = listen(config.https) if config.https else None
    viewer = viewer_with_link(layout.games, "account/", private=False)
    # Browsers share cookies between ports, so two arenas on one host need different names.
    cookie = f"upcard-{secrets.token_hex(4)}"
    account = AccountRoutes(layout, arena, cookie, config.proxy).app()

    def site(account: ASGIApp) -> ASGIApp:
        routes = [
            Route("/account", lambda _: RedirectResponse("account/")),
            Mount("/account", for_own_page_only(with_security_headers(account), config.proxy)),
            Mount("", with_security_headers(viewer)),
        ]
        return Router(routes)

    if _is_loopback(http):
        plain = for_local_names_only(site(account), urlsplit(config.proxy or "").hostname)
    elif config.proxy:
        plain = site(account)
    else:
        plain = site(closed_account_app(_address(https).port if https else None))
    servers = {http: server_config(plain)}
    if https:
        servers[https] = _with_tls(server_config(site(account)), config)

    async def serve() -> None:
        await asyncio.gather(*(EmbeddedServer(c).serve([sock]) for sock, c in servers.items()))

    threading.Thread(target=asyncio.run, args=(serve(),), daemon=True).start()
    return replace(config, http=str(_address(http)), https=str(_address(https)) if https else None)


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


def _is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(_address(listener).host).is_loopback
