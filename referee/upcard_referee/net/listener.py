"""The gRPC servers: a public port for other machines, and a private socket for launched bots."""

import os
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from upcard.client.dialing import KEEPALIVE, NO_BANDWIDTH_PROBE, is_loopback
from upcard_referee import limits
from upcard_referee.errors import InputError
from upcard_referee.net.address import Address, Listen
from upcard_referee.net.identity import Identity, new_token
from upcard_referee.net.play_service import SERVER_OPTIONS
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import command_line

CONNECTIONS = 1024
IDLE_SECONDS = 30
"""A connection with no call open is closed after this."""

RECEIVE_BYTES = limits.MESSAGE_BYTES + 256 * limits.KIB
"""gRPC refuses a longer message from its header. Anyone may call this port, and a Hello has to be
read before its token can be checked, so this is much lower than on the bots' private socket."""

_OPTIONS = [
    *(dict(SERVER_OPTIONS) | {"grpc.max_receive_message_length": RECEIVE_BYTES}).items(),
    *KEEPALIVE,
    # The pings that size the window would time out behind an upload on a slow link.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", limits.MIB),
    ("grpc.max_allowed_incoming_connections", CONNECTIONS),
    ("grpc.max_connection_idle_ms", 1000 * IDLE_SECONDS),
]


@dataclass(frozen=True)
class Listener:
    address: Address
    """The address that clients connect to."""
    identity: Identity | None
    """The certificate that tokens pin, or None without TLS."""

    @property
    def needs_plaintext_flag(self) -> bool:
        return self.identity is None and not is_loopback(self.address.host)

    def new_token(self) -> str:
        return new_token(self.identity)

    def connect_line(self, token: str) -> str:
        words = ["upcard", "connect", "BOT", "--server", self.address, "--token", token]
        return command_line(*words, *["--plaintext"] * self.needs_plaintext_flag)


@asynccontextmanager
async def listening(
    listen: Listen, handlers: Sequence[grpc.GenericRpcHandler], identity: Identity | None = None
) -> AsyncIterator[Listener]:
    """Serve the handlers. Pass an `identity` if tokens must stay valid after a restart."""
    address = Address.parse(listen.address, "--listen")
    server = grpc.aio.server(handlers=handlers, options=_OPTIONS)
    names = [each.service_name() for each in handlers if isinstance(each, grpc.ServiceRpcHandler)]
    servicer = health.aio.HealthServicer()
    for name in names:
        await servicer.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
    reflection.enable_server_reflection(
        [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    address.check_free()
    try:
        if listen.plaintext or (is_loopback(address.host) and not listen.tls_cert):
            identity, port = None, server.add_insecure_port(str(address))
        else:
            identity = identity or Identity.make()
            port = server.add_secure_port(str(address), _credentials(listen, identity))
    except RuntimeError:
        raise InputError(f"Cannot listen on {address}. Choose another port.") from None
    await server.start()
    try:
        yield Listener(address._replace(port=port).dialable(), identity)
    finally:
        await server.stop(1)


def _credentials(listen: Listen, own: Identity) -> grpc.ServerCredentials:
    """Offer the organizer's certificate by default, and our own to clients that pin it."""
    identities = [own]
    if listen.tls_cert and listen.tls_key:
        identities.insert(0, Identity.read(listen.tls_cert, listen.tls_key))
    pairs = [(each.key.encode(), each.certificate.encode()) for each in identities]
    return grpc.ssl_server_credentials(pairs)


LONGEST_SOCKET_PATH = 100


@asynccontextmanager
async def local_server(handler: grpc.GenericRpcHandler) -> AsyncIterator[str]:
    """Serve on a Unix socket, or on a loopback port under Windows, and yield the address."""
    with temporary_folder(_short_temporary_folder()) as folder:
        server = grpc.aio.server(handlers=[handler], options=[*SERVER_OPTIONS, NO_BANDWIDTH_PROBE])
        if sys.platform == "win32":
            address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        else:
            address = f"unix:{folder}/socket"
            server.add_insecure_port(address)
            # A sandboxed bot may run as another user. The folder keeps everyone else out.
            (folder / "socket").chmod(0o666)
        await server.start()
        try:
            yield address
        finally:
            await server.stop(None)


def _short_temporary_folder() -> str | None:
    """A socket's path must be short, and gRPC reads it as a URI."""
    usual = tempfile.gettempdir()
    fits = len(os.fsencode(usual)) + 30 <= LONGEST_SOCKET_PATH and set(usual).isdisjoint("%?# ")
    return None if (fits and usual.isascii()) or sys.platform == "win32" else "/tmp"
