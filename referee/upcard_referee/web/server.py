"""Serve the viewer with uvicorn."""

import ipaddress
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.routing import Route
from starlette.types import ASGIApp

from upcard_referee import console
from upcard_referee.errors import InputError
from upcard_referee.net.address import Address
from upcard_referee.store.reader import open_store
from upcard_referee.web.app import create_app, for_local_names_only

_DEFAULT_PORT = 8000
_MAX_CONNECTIONS = 500
_WITH_NOTES = "It shows notes and tracebacks. To project it without them, add --no-private."
_WITHOUT_NOTES = "It leaves out notes and tracebacks. --private shows them."


class EmbeddedServer(uvicorn.Server):
    """A server that runs inside another program, and leaves signal handling to that program."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def serve(path: Path, address: str | None, private: bool) -> None:
    """Print the viewer's URL, and serve it until the process is interrupted."""
    with open_store(path):
        pass  # Opening the file reports a bad one here, instead of in the browser.
    with listen(address) as listener:
        server = web_server(path, listener, private=private, kind=uvicorn.Server)
        print(site_url(listener), flush=True)
        console.say("Open that in a browser. Ctrl-C stops it.")
        console.say(_WITH_NOTES if private else _WITHOUT_NOTES)
        server.run([listener])


def listen(address: str | None) -> socket.socket:
    """Open a listening socket. The default is port 8000 on loopback, or else any free port."""
    if address is None:
        with suppress(InputError):
            return listen(f"127.0.0.1:{_DEFAULT_PORT}")
        return listen("127.0.0.1:0")
    parsed = Address.parse(address, "The viewer")
    parsed.check_free()
    try:
        family = socket.AF_INET6 if ":" in parsed.host else socket.AF_INET
        return socket.create_server(parsed, family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on {parsed}: {error.strerror}.") from None


def site_url(listener: socket.socket) -> str:
    return f"http://{Address(*listener.getsockname()[:2]).dialable()}/"


def web_server(
    path: Path,
    listener: socket.socket,
    *,
    private: bool,
    kind: type[uvicorn.Server] = EmbeddedServer,
    routes: Sequence[Route] = (),
) -> uvicorn.Server:
    """Return a server. Pass `[listener]` to its `run` or `serve`; set `should_exit` to stop it."""
    app = create_app(path, private=private, closing=lambda: server.should_exit, extra_routes=routes)
    if ipaddress.ip_address(host := listener.getsockname()[0]).is_loopback:
        app = for_local_names_only(app, host)
    server: uvicorn.Server = kind(server_config(app))
    return server


def server_config(app: ASGIApp) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=5,
    )
