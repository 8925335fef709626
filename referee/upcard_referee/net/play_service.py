"""RefereeService.Play: check each stream's Hello, and pass its messages to the referee."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any, Protocol

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode

from upcard.client.dialing import ACCEPT_PINGS
from upcard.v1 import referee_pb2 as pb
from upcard.wire.codes import VERSION
from upcard_referee import limits
from upcard_referee.host.event_loop import Clock

Ending = tuple[grpc.StatusCode, str]


class Stream:
    """One bot's stream. Sending never waits, so no table waits on a bot that stops reading."""

    def __init__(self) -> None:
        self.outbox: asyncio.Queue[bytes | Ending] = asyncio.Queue()
        self.closed = False

    def send(self, data: bytes) -> None:
        """Send an encoded `PlayResponse`."""
        if not self.closed:
            self.outbox.put_nowait(data)

    def close(self, code: grpc.StatusCode = grpc.StatusCode.OK, reason: str = "") -> None:
        if not self.closed:
            self.closed = True
            self.outbox.put_nowait((code, reason))


SERVICE = pb.DESCRIPTOR.services_by_name["RefereeService"].full_name

SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or two referees would silently share one port
    # This is above our own limit, so that most oversize messages get a fault that says why.
    ("grpc.max_receive_message_length", 8 * limits.MESSAGE_BYTES),
    ("grpc.max_concurrent_streams", 16),
    *ACCEPT_PINGS,
    ("grpc.server_handshake_timeout_ms", int(2000 * limits.HANDSHAKE_SECONDS)),
]


class RefusedError(Exception):
    """Raised by a service's `find_session` to refuse a bot. The text gives the reason."""


class StreamHandler(Protocol):
    """What the service needs of the runner."""

    clock: Clock

    def wake(self) -> None: ...

    def connected(self, session: int, stream: Stream, hello: pb.Hello) -> None: ...

    def received(self, session: int, message: pb.PlayRequest) -> None: ...

    def garbled(self, session: int, what: str) -> None: ...

    def disconnected(self, session: int, stream: Stream) -> None: ...

    def fail(self, error: BaseException) -> None: ...


class PlayService:
    def __init__(self, runner: StreamHandler, find_session: Callable[[str], int | None]) -> None:
        """`find_session` returns the id of the session that a token stands for."""
        self._runner = runner
        self._find_session = find_session
        self._waiting: dict[Stream, float] = {}
        """The streams that have sent no Hello yet, with the time at which each was opened."""
        runner.clock.on_tick.append(self._close_silent_streams)

    @property
    def handler(self) -> grpc.GenericRpcHandler:
        """The handler reads and writes bytes, so that a malformed message can be named as such."""
        methods: dict[str, Any] = {"Play": grpc.stream_stream_rpc_method_handler(self._play)}
        return grpc.method_handlers_generic_handler(SERVICE, methods)

    async def _play(self, _: object, context: grpc.aio.ServicerContext[bytes, bytes]) -> None:
        stream = Stream()
        if len(self._waiting) >= limits.WAITING_HANDSHAKES:
            # The oldest is closed, so that idle streams cannot keep a real bot out.
            oldest = next(iter(self._waiting))
            del self._waiting[oldest]
            oldest.close(StatusCode.RESOURCE_EXHAUSTED, "too many streams have sent no Hello")
        self._runner.wake()
        self._waiting[stream] = self._runner.clock.now()
        reader = asyncio.create_task(self._read(stream, context))
        try:
            while isinstance(item := await stream.outbox.get(), bytes):
                await context.write(item)
            context.set_code(item[0])
            context.set_details(item[1])
        except _LINK_ERRORS:
            pass
        finally:
            reader.cancel()

    async def _read(self, stream: Stream, context: grpc.aio.ServicerContext[bytes, bytes]) -> None:
        runner, session = self._runner, None
        try:
            first = await _next_message(context)
            self._waiting.pop(stream, None)
            if first is not None and not stream.closed:
                session = self._accept(stream, first)
            while session is not None and (data := await _next_message(context)) is not None:
                if stream.closed:
                    break
                try:
                    message = _decode(data)
                except DecodeError as error:
                    runner.garbled(session, str(error))
                else:
                    runner.received(session, message)
        except Exception as error:
            runner.fail(error)  # gRPC would hide the error, and the bot would be blamed for it
        finally:
            self._waiting.pop(stream, None)
            stream.close()
            if session is not None:
                runner.disconnected(session, stream)

    def _accept(self, stream: Stream, data: bytes) -> int | None:
        """Return the session that a first message leads to, or else close the stream."""
        try:
            message = _decode(data)
        except DecodeError:
            message = pb.PlayRequest()
        hello = message.hello
        if not message.HasField("hello"):
            stream.close(StatusCode.INVALID_ARGUMENT, "the first message must be Hello")
        elif hello.version != VERSION:
            stream.close(
                StatusCode.FAILED_PRECONDITION,
                f"the bot speaks protocol version {hello.version}, and this referee has only "
                f"version {VERSION}. Update the older of the two",
            )
        else:
            reason = "the token is wrong. Copy it again, whole, from the organizer"
            try:
                if (session := self._find_session(hello.token)) is not None:
                    self._runner.connected(session, stream, hello)
                    return session
            except RefusedError as refusal:
                reason = str(refusal)
            stream.close(StatusCode.UNAUTHENTICATED, reason)
        return None

    def _close_silent_streams(self, now: float) -> bool:
        for stream, since in list(self._waiting.items()):
            if now - since < limits.HANDSHAKE_SECONDS:
                break
            del self._waiting[stream]
            reason = f"no Hello came within {limits.HANDSHAKE_SECONDS:g} seconds"
            stream.close(StatusCode.DEADLINE_EXCEEDED, reason)
        return bool(self._waiting)


_LINK_ERRORS = (grpc.aio.BaseError, asyncio.InvalidStateError)


async def _next_message(context: grpc.aio.ServicerContext[bytes, bytes]) -> bytes | None:
    try:
        data = await context.read()
    except _LINK_ERRORS:
        return None
    return data if isinstance(data, bytes) else None


def _decode(data: bytes) -> pb.PlayRequest:
    if len(data) > limits.MESSAGE_BYTES:
        raise DecodeError(f"sent a message over the limit of {limits.MESSAGE_BYTES:,} bytes")
    try:
        return pb.PlayRequest.FromString(data)
    except (DecodeError, ValueError):
        raise DecodeError("sent bytes that are not a PlayRequest") from None
