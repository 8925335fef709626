"""`upcard connect`: play a bot on this machine at a referee elsewhere."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue

import grpc

from upcard import Bot
from upcard.client.dialing import ACCEPT_PINGS, explain
from upcard.client.link import Link, Work
from upcard.client.loading import LoadError
from upcard.v1 import referee_pb2 as pb
from upcard.v1 import referee_pb2_grpc as rpc
from upcard_referee import console, limits
from upcard_referee.bots.program import Program, program_in_place
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError
from upcard_referee.host.child import OWN_GROUP
from upcard_referee.host.event_loop import kill_descendants, no_orphans
from upcard_referee.host.java import with_java_compiled
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import load_here
from upcard_referee.net.arena_client import Contact, failure
from upcard_referee.records.game import Entry
from upcard_referee.text import one_line

_MOST_REPORTS = 5


class ForfeitReporter:
    """Tells a bot's author of its first few distinct faults. Only the organizer sees the log."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._reported: set[str] = set()

    def read(self, name: str, batch: pb.Batch) -> None:
        for notice in batch.notices:
            for fault in notice.game_end.faults:
                if fault.message:  # Another seat's fault comes with no message.
                    self._report(name, fault.message)

    def _report(self, name: str, message: str) -> None:
        if message in self._reported or len(self._reported) == _MOST_REPORTS:
            return
        self._reported.add(message)
        self._say(one_line(f"{name} forfeited a game: it {message}"))
        if len(self._reported) == 1:
            self._say("Repeats are not shown. Look into it with `upcard check`.")
        elif len(self._reported) == _MOST_REPORTS:
            self._say("No further faults are shown.")


_LEAVE = pb.PlayRequest(leave=pb.Leave())


class Relay(rpc.RefereeServiceServicer):
    """Forwards the stream of a bot in another language to the referee.

    The bot dials it in plain text, and so needs no code for TLS, pins, keepalive or leaving.
    """

    def __init__(self, contact: Contact, tables: int, say: Callable[[str], object]) -> None:
        self.problem: str | None = None
        """Why the latest stream failed."""
        self.got_goodbye = False
        self._contact = contact
        self._tables = tables
        self._say = say
        self._forfeits = ForfeitReporter(say)
        self._leaving = False
        self._outbox: SimpleQueue[pb.PlayRequest | None] = SimpleQueue()

    @contextmanager
    def open(self) -> Iterator[str]:
        """Start the server, and yield the address that the bot must dial."""
        options = [("grpc.so_reuseport", 0), *ACCEPT_PINGS]
        server = grpc.server(ThreadPoolExecutor(4), options=options)
        rpc.add_RefereeServiceServicer_to_server(self, server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.stop(None)

    def leave(self) -> None:
        """Ask the referee for no new games. This is safe to call from a signal handler."""
        self._leaving = True
        self._outbox.put(_LEAVE)

    def Play(
        self, request_iterator: Iterator[pb.PlayRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.PlayResponse]:
        server, name = str(self._contact.address), ""
        outbox: SimpleQueue[pb.PlayRequest | None] = SimpleQueue()
        threading.Thread(
            target=self._forward_requests, args=(request_iterator, outbox), daemon=True
        ).start()
        try:
            with self._contact.open_channel() as channel:
                responses = rpc.RefereeServiceStub(channel).Play(iter(outbox.get, None))
                context.add_callback(channel.close)
                for response in responses:
                    if response.HasField("batch"):
                        self._forfeits.read(name, response.batch)
                    elif response.HasField("welcome"):
                        self.problem, self._outbox, name = None, outbox, response.welcome.name
                        self._say(f"Playing as {name} at {server}.")
                        if self._leaving:
                            outbox.put(_LEAVE)
                    elif response.HasField("goodbye"):
                        self.got_goodbye = True
                        self._say(response.goodbye.reason)
                    yield response
        except ConnectionError as error:
            self.problem = str(error)
            context.abort(grpc.StatusCode.UNAVAILABLE, self.problem)
        except grpc.RpcError as error:
            if context.is_active():
                self.problem = explain(error, server)
                context.abort(error.code(), error.details() or "")
        finally:
            outbox.put(None)

    def _forward_requests(
        self, requests: Iterator[pb.PlayRequest], outbox: SimpleQueue[pb.PlayRequest | None]
    ) -> None:
        with suppress(grpc.RpcError):
            for request in requests:
                if self._tables and request.HasField("hello"):
                    request.hello.tables = min(self._tables, request.hello.tables or self._tables)
                outbox.put(request)
        outbox.put(None)


class _ReportingLink(Link):
    def _streams(self) -> Iterator[Work]:
        reporter = ForfeitReporter(console.say)
        for session, batch in super()._streams():
            reporter.read(session.welcome.name, batch)
            yield session, batch


def connect(
    entry: Entry, contact: Contact, tables: int | None, before_dialling: Callable[[], object]
) -> None:
    """Play until the referee says Goodbye. `before_dialling` is called once the bot has loaded."""
    if tables is not None and not 1 <= tables <= limits.TABLES:
        raise InputError(f"--tables must be from 1 to {limits.TABLES:,}, not {tables}.")
    if entry.kind == "remote":
        raise InputError("Give the bot's file or folder here. remote:NAME is for `upcard run`.")
    program = with_java_compiled(program_in_place(entry), Launcher(), console.say)
    if program.problem:
        raise InputError(f"{entry.name}: {program.problem}")
    if program.command:
        before_dialling()
        _play_command(program, contact, tables or 0)
        return
    link = _ReportingLink(
        _load(program),
        str(contact.address),
        contact.token,
        tables=tables or 0,
        plaintext=contact.plaintext,
        say=console.say,
    )
    before_dialling()
    _on_interrupt(link.leave)
    try:
        link.play_remotely()
    except ConnectionError as error:
        raise failure(error) from None
    except KeyboardInterrupt:
        raise _interrupted() from None


def _load(program: Program) -> type[Bot]:
    try:
        return load_here(program, console.say)
    except LoadError as error:
        raise UpcardError(f"{program.entry.name} cannot start:\n{error}") from None


def _play_command(program: Program, contact: Contact, tables: int) -> None:
    relay, name = Relay(contact, tables, console.say), program.entry.name
    with no_orphans(), relay.open() as address:
        launch = Launcher().launch(program, address, contact.token)
        _on_interrupt(relay.leave)
        try:
            # The bot has a process group of its own, so that it plays on after the first Ctrl-C.
            process = subprocess.Popen(
                launch.command,
                cwd=launch.folder,
                env=launch.environment,
                stdin=subprocess.DEVNULL,
                **OWN_GROUP,
            )
        except OSError as error:
            raise UpcardError(f"{name} cannot start: {error.strerror}. Check bot.toml.") from None
        try:
            while (code := process.poll()) is None:
                time.sleep(0.05)  # On Windows, Ctrl-C could not interrupt process.wait().
        except KeyboardInterrupt:
            kill_descendants(process.pid)
            process.kill()
            raise _interrupted() from None
    if relay.problem:
        raise failure(relay.problem)
    if not relay.got_goodbye:
        raise UpcardError(
            f"{name} exited with code {code} before the referee said goodbye. "
            "Find out why with `upcard check`."
        )


def _on_interrupt(leave: Callable[[], None]) -> None:
    """Make the first Ctrl-C or SIGTERM finish the open games, and the second quit at once."""

    def first(*_: object) -> None:
        handle_with(signal.default_int_handler)
        leave()
        with suppress(OSError):  # The signal may have interrupted print, which is not reentrant.
            os.write(2, b"Finishing the open games. Ctrl-C again quits, and forfeits them.\n")

    def handle_with(handler: Callable[..., object]) -> None:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, handler)

    handle_with(first)


def _interrupted() -> InterruptedRunError:
    return InterruptedRunError("Stopped. Any games that were open are forfeited.")
