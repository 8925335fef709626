"""The referee: one event loop that feeds the match core its events and performs its commands.

    async with Referee(conditions, launcher, report, programs) as referee:
        referee.assign(pairing, range(pairing.contests))

Every result goes to `report`. To store them, give a `Coordinator`'s `report`, and let it assign.
"""

from __future__ import annotations

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any, Self

import grpc

from upcard.v1 import referee_pb2 as pb
from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.host.event_loop import Clock
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import free_memory, usable_cores
from upcard_referee.host.supervisor import Supervisor
from upcard_referee.match import messages as commands
from upcard_referee.match import messages as events
from upcard_referee.match.match_core import MatchCore
from upcard_referee.match.messages import Failed, Finished, Printed, Reporter
from upcard_referee.net.listener import local_server
from upcard_referee.net.play_service import PlayService, Stream
from upcard_referee.records.game import GameRecord
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions


class Referee:
    """Plays the contests that it is assigned.

    When its `async with` ends, every process is killed, and open games are dropped with no result.
    """

    def __init__(
        self,
        conditions: Conditions,
        launcher: Launcher,
        report: Reporter,
        programs: Iterable[Program] = (),
        *,
        cores: int | None = None,
        processes: int | None = None,
        memory_share: float = 1.0,
        absent_forfeit: bool = True,
    ) -> None:
        """It keeps as many bot processes as fit in its share of the free memory, up to `processes`.

        Without `absent_forfeit`, the games of a remote bot that has gone wait for it.
        """
        self.launcher = launcher
        self.clock = Clock()
        self.core = MatchCore(
            conditions,
            cores=cores or usable_cores(),
            processes=processes or limits.BOTS,
            absent_forfeit=absent_forfeit,
        )
        self.supervisor = Supervisor(launcher, self.handle, self._spawn)
        self.remote_bots: set[int] = set()
        self._report = report
        self._memory_share = memory_share
        self._programs: dict[int, Program] = {}
        self._streams: dict[int, Stream] = {}
        self._sampled: set[int] = set()
        """The sessions whose CPU time is read again just before each of their messages."""
        self._events: deque[events.Event] = deque()
        self._printed: set[int] = set()
        self._first: set[int] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._handling = self._closed = self._failed = False
        self._exit_stack = AsyncExitStack()
        for program in programs:
            self.enter(program)

    def enter(self, program: Program, *, timed: bool = True) -> None:
        entry = program.entry
        self._programs[entry.id] = program
        if entry.kind == "remote":
            self.remote_bots.add(entry.id)
        self.handle(events.Entered(entry, timed, program.timeout_hint))

    def withdraw(self, bot: int, reason: str) -> None:
        """Remove a bot for good. Its pairings must have been cancelled."""
        self.handle(events.Withdrawn(bot, reason))
        self.remote_bots.discard(bot)
        self._programs.pop(bot, None)

    def put_first(self, pairing_id: int) -> None:
        """Once it is assigned, that pairing plays its first few pairs ahead of all others."""
        self._first.add(pairing_id)

    def assign(self, pairing: Pairing, places: Iterable[int]) -> None:
        self.handle(events.Assigned(pairing, list(places), pairing.id in self._first))
        self._first.discard(pairing.id)

    def cancel(self, pairing_id: int) -> None:
        """Drop what is left of a pairing, if anything is."""
        self._first.discard(pairing_id)
        self.handle(events.Cancelled(pairing_id))

    def hold(self, held: bool) -> None:
        """While held, deal no game and launch no bot for one. Open games go on."""
        self.handle(events.Held(held))

    def answers(self, bot: int) -> int:
        """Return how many decisions a bot has made in its open games."""
        return self.core.answers(bot)

    def remote_handler(self, find_bot: Callable[[str], int | None]) -> grpc.GenericRpcHandler:
        """Return the gRPC handler for remote bots. `find_bot` gives a token's entry id."""

        def find_session(token: str) -> int | None:
            bot = find_bot(token)
            return self.core.session_of(bot).id if bot in self.remote_bots else None

        return PlayService(self, find_session).handler

    def stream_of(self, bot: int) -> Stream | None:
        """Return a remote bot's stream. To the core, closing it is a dropped link."""
        return self._streams.get(self.core.session_of(bot).id)

    def dismiss_remote_bots(self, reason: str) -> None:
        """Send Goodbye to every remote bot at once, as when a run is interrupted."""
        for bot in self.remote_bots:
            if stream := self.stream_of(bot):
                stream.send(pb.PlayResponse(goodbye=pb.Goodbye(reason=reason)).SerializeToString())
                stream.close()
        self._closed = True

    async def finish(self) -> None:
        """Once nothing is left to play, let the bots hear how their games ended, and exit."""
        self.remote_bots = set()
        self.handle(events.Finishing())
        while not (self.core.is_finished or self._failed):
            await asyncio.sleep(0.002)

    async def __aenter__(self) -> Self:
        service = PlayService(self, self.supervisor.session_of_token)
        async with AsyncExitStack() as stack:
            address = await stack.enter_async_context(local_server(service.handler))
            await stack.enter_async_context(self.supervisor.open(address, self._programs.values()))
            self._exit_stack = stack.pop_all()
        self.clock.on_tick.append(self._tick)
        self.handle(events.MemorySample(self._memory_share * free_memory(), {}))
        self._spawn(self.clock.run())
        self._spawn(self.supervisor.watch_memory(self._memory_share))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed = True
        async with self._exit_stack:
            while self._tasks:
                for task in self._tasks:
                    task.cancel()
                await asyncio.wait(self._tasks)

    def handle(self, event: events.Event) -> None:
        """Give the core an event, and perform its commands. Events that they cause come next."""
        if self._closed:
            return
        self.wake()
        self._events.append(event)
        if self._handling:
            return
        self._handling = True
        try:
            while self._events:
                for command in self.core.handle(self._events.popleft(), self.clock.now()):
                    self.perform(command)
        except Exception as error:
            self._closed = True  # the core's state is in doubt, so it may judge no more games
            self.fail(error)
        finally:
            self._handling = False

    def wake(self) -> None:
        """An idle referee's clock does not tick. Start it, and have the core learn the date."""
        if self.clock.wake():
            self._events.append(events.TimerFired(time.time()))

    def perform(self, command: commands.Command) -> None:
        if isinstance(command, commands.Send):
            self._sampled.discard(command.session)
            self.supervisor.resume(command.session)
            if stream := self._streams.get(command.session):
                stream.send(command.data)
        elif isinstance(command, Finished):
            self._report(command._replace(games=list(map(self._explained, command.games))))
        elif isinstance(command, commands.CannotStart):
            fault = self.launcher.explain(self._programs[command.bot], command.fault)
            self._report(command._replace(fault=fault))
        elif isinstance(command, commands.SampleCpu):
            if command.before_answers:
                self._sampled.add(command.session)
            self._sample(command.session, is_audit=command.is_audit)
        elif isinstance(command, commands.Launch):
            self.supervisor.launch(command.session, self._programs[command.bot])
        elif isinstance(command, commands.Kill):
            self.supervisor.kill(command)
        elif isinstance(command, commands.Pause):
            self.supervisor.pause(command.session)
        elif isinstance(command, commands.Close):
            self._sampled.discard(command.session)
            if stream := self._streams.pop(command.session, None):
                stream.close(grpc.StatusCode[command.status], command.reason)
        else:
            self._report(command)

    def connected(self, session: int, stream: Stream, hello: pb.Hello) -> None:
        if older := self._streams.get(session):
            older.close(grpc.StatusCode.ABORTED, "another connection with this token took over")
        self._streams[session] = stream
        self.handle(events.Connected(session, hello, secrets.token_hex(16)))

    def received(self, session: int, message: pb.PlayRequest) -> None:
        if session in self._sampled:
            self._sample(session)
        if output := self.supervisor.output_of(session):
            self._report_printing(self.core.pool.members[session].session.bot.id, output)
        self.handle(events.Received(session, message, output))

    def garbled(self, session: int, what: str) -> None:
        self.handle(events.Garbled(session, what))

    def disconnected(self, session: int, stream: Stream) -> None:
        if self._streams.get(session) is stream:
            del self._streams[session]
            self.handle(events.Disconnected(session))

    def fail(self, error: BaseException) -> None:
        """Report a failure of the referee's own."""
        self._failed = True
        self._report(Failed(error))

    def _tick(self, now: float) -> bool:
        self.handle(events.TimerFired(time.time()))
        return not self.core.is_idle

    def _sample(self, session: int, *, is_audit: bool = False) -> None:
        use = self.supervisor.cpu_use(session, total_only=is_audit)
        self.handle(events.CpuSample(session, *use, self.clock.stalled(), is_audit))

    def _report_printing(self, bot: int, output: bytes) -> None:
        if bot not in self._printed and (program := self._programs.get(bot)):
            text = self.launcher.with_own_paths(program, output.decode(errors="replace"))
            if text.strip():
                self._printed.add(bot)
                self._report(Printed(bot))

    def _explained(self, game: GameRecord) -> GameRecord:
        faults = []
        for fault in game.faults:
            seat = game.seats[fault.seat]
            faults.append(self.launcher.explain(self._programs[seat.bot], fault, seat.answers))
        return replace(game, faults=tuple(faults)) if faults else game

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_done)

    def _task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
