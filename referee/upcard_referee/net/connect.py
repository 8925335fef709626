"""`upcard connect`: play a bot on this machine at a referee elsewhere."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

import grpc

from upcard.client.dialing import ACCEPT_PINGS, explain
from upcard.client.link import FIRST_DIAL_SECONDS, Link, Work
from upcard.client.loading import LoadError
from upcard.v1 import referee_pb2 as pb
from upcard.v1 import referee_pb2_grpc as rpc
from upcard_referee import console, limits
from upcard_referee.bots.files import BotFiles
from upcard_referee.bots.program import Program, program_in_place
from upcard_referee.bots.spec import settings_of
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError
from upcard_referee.host.event_loop import kill_descendants, no_orphans
from upcard_referee.host.java import with_java_compiled
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import load_here
from upcard_referee.net.arena_client import ArenaClient, NotAnArenaError, failure
from upcard_referee.records.game import Entry
from upcard_referee.text import one_line, plural

_MOST_REPORTS = 5
_LEAVE = pb.PlayRequest(leave=pb.Leave())
_STOPPED = "Stopped. Any games that were open are forfeited."


class ForfeitReporter:
    """Tells a bot's author of its first few distinct faults. Only the organizer sees the log."""

    def __init__(self) -> None:
        self._reported: set[str] = set()

    def read(self, name: str, batch: pb.Batch) -> None:
        # Another seat's fault comes with no message.
        messages = [fault.message for notice in batch.notices for fault in notice.game_end.faults]
        for message in filter(None, messages):
            if message not in self._reported and len(self._reported) < _MOST_REPORTS:
                self._reported.add(message)
                console.say(one_line(f"{name} forfeited a game: it {message}"))
                if len(self._reported) == 1:
                    console.say("Repeats are not shown. Look into it with `upcard check`.")
                elif len(self._reported) == _MOST_REPORTS:
                    console.say("No further faults are shown.")


class Relay(rpc.RefereeServiceServicer):
    """Forwards the stream of a bot in another language to the referee.

    The bot dials it in plain text, and so needs no code for TLS, pins, keepalive or leaving.
    """

    def __init__(self, arena: ArenaClient, tables: int) -> None:
        self.problem: str | None = None
        """Why the latest stream failed."""
        self.got_goodbye = False
        self._arena = arena
        self._tables = tables
        self._forfeits = ForfeitReporter()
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
        server, name = str(self._arena.address), ""
        outbox: SimpleQueue[pb.PlayRequest | None] = SimpleQueue()
        threading.Thread(
            target=self._forward_requests, args=(request_iterator, outbox), daemon=True
        ).start()
        try:
            with self._arena.open_channel() as channel:
                responses = rpc.RefereeServiceStub(channel).Play(iter(outbox.get, None))
                context.add_callback(channel.close)
                for response in responses:
                    if response.HasField("batch"):
                        self._forfeits.read(name, response.batch)
                    elif response.HasField("welcome"):
                        self.problem, self._outbox, name = None, outbox, response.welcome.name
                        console.say(f"Playing as {name} at {server}.")
                        if self._leaving:
                            outbox.put(_LEAVE)
                    elif response.HasField("goodbye"):
                        self.got_goodbye = True
                        console.say(response.goodbye.reason)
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
        reporter = ForfeitReporter()
        for session, batch in super()._streams():
            reporter.read(session.welcome.name, batch)
            yield session, batch


def connect(entry: Entry, arena: ArenaClient, tables: int | None) -> None:
    """Play until the referee, which need not be an arena's, says Goodbye."""
    if tables is not None and not 1 <= tables <= limits.TABLES:
        raise InputError(f"--tables must be from 1 to {limits.TABLES:,}, not {tables}.")
    if entry.kind == "remote":
        raise InputError("Give the bot's file or folder here. remote:NAME is for `upcard run`.")
    program = with_java_compiled(program_in_place(entry), Launcher(), console.say)
    if program.problem:
        raise InputError(f"{entry.name}: {program.problem}")
    play = _play_command if program.command else _play_here
    play(program, arena, tables or 0)


def _announce(bot: Entry, arena: ArenaClient) -> None:
    """Tell an arena which code is about to play, so that two versions' games are never mixed."""
    if "." not in arena.token:
        return  # Every token of an arena has a dot and a certificate's fingerprint.
    settings = ",".join(settings_of(bot))  # Other parameters make another version.
    if bot.kind == "house":
        digest = f"house {bot.source} {settings}"[:64].strip()
    else:
        digest = BotFiles.of(Path(bot.source)).digest_with(settings)
    with suppress(NotAnArenaError):
        answer = arena.enter(digest, FIRST_DIAL_SECONDS)
        entered = answer.accepted
        state = "Entered as" if answer.is_new else "The code is unchanged, so it goes on as"
        left, link = plural(entered.games_left, "game"), arena.reachable(entered.link)
        console.say(one_line(f"{state} version {entered.version}, with {left} to play: {link}"))


def _play_here(program: Program, arena: ArenaClient, tables: int) -> None:
    try:
        bot = load_here(program, console.say)
    except LoadError as error:
        raise UpcardError(f"{program.entry.name} cannot start:\n{error}") from None
    server, plaintext = str(arena.address), arena.plaintext
    link = _ReportingLink(
        bot, server, arena.token, tables=tables, plaintext=plaintext, say=console.say
    )
    _announce(program.entry, arena)
    _on_interrupt(link.leave)
    try:
        link.play_remotely()
    except ConnectionError as error:
        raise failure(error) from None
    except KeyboardInterrupt:
        raise InterruptedRunError(_STOPPED) from None


def _play_command(program: Program, arena: ArenaClient, tables: int) -> None:
    _announce(program.entry, arena)
    relay, name = Relay(arena, tables), program.entry.name
    with no_orphans(), relay.open() as address:
        launch = Launcher().launch(program, address, arena.token)
        _on_interrupt(relay.leave)
        try:
            # The bot has a process group of its own, so that it plays on after the first Ctrl-C.
            process = subprocess.Popen(launch.command, **launch.options)
        except OSError as error:
            raise UpcardError(f"{name} cannot start: {error.strerror}. Check bot.toml.") from None
        try:
            while (code := process.poll()) is None:
                time.sleep(0.05)  # On Windows, Ctrl-C could not interrupt process.wait().
        except KeyboardInterrupt:
            kill_descendants(process.pid)
            process.kill()
            raise InterruptedRunError(_STOPPED) from None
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
