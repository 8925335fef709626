"""Serve the site over HTTP, and over HTTPS if the organizer asked for that."""

import asyncio
import ipaddress
import secrets
import socket
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from upcard_referee.arena.folder import Layout
from upcard_referee.arena.site.access import for_own_page_only
from upcard_referee.arena.site.account import AccountRoutes, CallArena, closed_account_app
from upcard_referee.arena.site.config import SiteConfig
from upcard_referee.arena.site.viewer import viewer_with_link
from upcard_referee.net.address import Address
from upcard_referee.web.app import for_local_names_only, with_security_headers
from upcard_referee.web.server import EmbeddedServer, listen, server_config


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
