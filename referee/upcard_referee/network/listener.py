"""Serve gRPC to other machines."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc

from upcard.client.dialing import KEEPALIVE
from upcard_referee.errors import InputError
from upcard_referee.floor.door import SERVER_OPTIONS
from upcard_referee.text import command_line


@dataclass(frozen=True)
class Listen:
    """What the organizer asked for."""

    address: str
    plaintext: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None


@dataclass(frozen=True)
class Listener:
    address: str
    """What a client dials."""

    def new_token(self) -> str:
        return secrets.token_hex(16)

    def connect_line(self, token: str) -> str:
        return command_line("upcard", "connect", "BOT", "--server", self.address, "--token", token)


@asynccontextmanager
async def listening(
    listen: Listen, handlers: Sequence[grpc.GenericRpcHandler]
) -> AsyncIterator[Listener]:
    options = [*SERVER_OPTIONS, *KEEPALIVE, ("grpc.http2.min_ping_interval_without_data_ms", 500)]
    server = grpc.aio.server(handlers=handlers, options=options)
    try:
        port = server.add_insecure_port(listen.address)
    except RuntimeError:
        raise InputError(f"Cannot listen on {listen.address}. Choose another port.") from None
    await server.start()
    try:
        yield Listener(f"{listen.address.rpartition(':')[0]}:{port}")
    finally:
        await server.stop(1)
