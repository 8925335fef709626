"""Seat a person against bots: run the referee and the viewer, and play one game after another.

The viewer gains two routes: one that waits for the seat's next state, and one that takes a move.
"""

import asyncio
import hashlib
import json
import secrets
import socket
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from upcard.client.link import Link
from upcard.rules.deals import seed_from_text
from upcard_referee.authoring.play.seat import HumanSeat, StaleMoveError
from upcard_referee.bots.program import Program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.console import say
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.match.messages import CannotStart, LinkNews
from upcard_referee.net.listener import local_server
from upcard_referee.records.game import Entry, GameRecord, checked_name
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import NewPairing
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.writer import Writer, create_store, open_writer
from upcard_referee.text import command_line, lines, plural
from upcard_referee.tournament.coordinator import Coordinator, Observer
from upcard_referee.tournament.plan import Plan, make_plan
from upcard_referee.tournament.run import code_copier, open_to_all, prepare_launch, reserve_a_name
from upcard_referee.web.pages import page_html
from upcard_referee.web.server import listen, site_url, web_server

PERSON = 1
"""The id of the person's entry."""
_POLL_SECONDS = 20
_MAX_BODY_BYTES = 1000


def play_routes(seat: HumanSeat) -> list[Route]:
    async def index(request: Request) -> Response:
        """Serve the viewer's page, with a link to the table."""
        return HTMLResponse(page_html(first_link='<a href="#/play">Play</a>'))

    async def state(request: Request) -> Response:
        """Answer once the state is no longer the version in `after`, or after a while."""
        if request.query_params.get("after") == seat.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(seat.changed.wait(), _POLL_SECONDS)
        return Response(seat.state, media_type="application/json")

    async def move(request: Request) -> Response:
        # Refuse a move that another site's page sent. The Host is already known to be loopback.
        if request.headers.get("origin") != f"http://{request.headers['host']}":
            raise HTTPException(403, "That move did not come from the game's own page.")
        try:
            seat.choose(*_read_move(await request.body()))
        except InputError as error:
            status = 409 if isinstance(error, StaleMoveError) else 400
            raise HTTPException(status, str(error)) from None
        return Response(status_code=204)

    return [
        Route("/", index),
        Route("/api/play", state),
        Route("/api/play/move", move, methods=["POST"], max_body_size=_MAX_BODY_BYTES),
    ]


def _read_move(body: bytes) -> tuple[str, str]:
    with suppress(ValueError, RecursionError):
        match json.loads(body):
            case {"version": str(version), "move": str(move)}:
                return version, move
    raise InputError('Send a move as JSON, such as {"version": "...", "move": "draw"}.')


def play_in_browser(
    bots: Sequence[str], name: str, port: int | None, browser: bool, options: Mapping[str, Any]
) -> None:
    """Play until the user interrupts the command, and then say where the games are."""
    plan = _plan(bots, name, options)
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {port}. 0 takes any free port.")
    address = None if port is None else f"127.0.0.1:{port}"
    with listen(address) as listener, code_copier() as copy:
        folder = (plan.out or Path("new")).resolve().parent
        programs = list(map(copy, plan.bots))
        launcher, programs = prepare_launch(plan.conditions, programs, plan.execution, folder, say)
        path = plan.out or reserve_a_name("play")
        entries = [program.entry for program in programs]
        overwrite = plan.force or plan.out is None
        create_store(path, plan.conditions, entries, overwrite=overwrite, meta={"kind": "play"})
        session = _Session(plan, HumanSeat(plan.conditions.rules.target))
        try:
            with suppress(KeyboardInterrupt):
                run_referee(lambda: session.run(launcher, programs, path, listener, browser))
        finally:
            _close_file(path, session.games, bots[0])


def _plan(bots: Sequence[str], name: str, options: Mapping[str, Any]) -> Plan:
    entries = [parse_bot(bot) for bot in bots]
    if any(entry.kind == "remote" for entry in entries):
        raise InputError("`play` launches its bots. Give a file, a folder or a house bot.")
    person = Entry(0, checked_name(name), "remote")
    if any(entry.name.casefold() == person.name.casefold() for entry in entries):
        raise InputError(f"A bot is called {person.name} too. Choose another with --name.")
    plan = make_plan(read_settings("play", options), [person, *entries], say)
    rules = plan.conditions.rules
    if rules.players != len(plan.bots):
        raise InputError(
            f"These rules seat {rules.players}, so you need {plural(rules.players - 1, 'bot')} to "
            f"play against, not {len(entries)}. --set players=N changes the table, from 2 to 4."
        )
    if rules.best_of > 1:
        raise InputError("`play` deals one game at a time, for as long as you like. Set best_of=1.")
    return plan


@dataclass
class _Session(Observer):
    plan: Plan
    seat: HumanSeat
    games: int = 0
    """The number of games that were played to their end."""
    failure: UpcardError | None = None

    async def run(
        self,
        launcher: Launcher,
        programs: list[Program],
        path: Path,
        site: socket.socket,
        browser: bool,
    ) -> None:
        async with AsyncExitStack() as stack:
            writer = stack.enter_context(open_writer(path))
            coordinator = Coordinator(writer, self)
            referee = Referee(self.plan.conditions, launcher, coordinator.report)
            for program in programs:
                referee.enter(program, timed=program.entry.id != PERSON)
            await stack.enter_async_context(referee)
            await self._connect_person(referee, stack)
            server = web_server(path, site, private=True, routes=play_routes(self.seat))
            serving = asyncio.create_task(server.serve([site]))
            inviting = asyncio.create_task(self._invite(self.seat.changed, site, browser))
            try:
                while True:
                    await self._play_game(writer, coordinator, referee)
                    await self.seat.wants_another_game.wait()
            finally:
                inviting.cancel()
                server.should_exit = True
                self.seat.changed.set()  # This ends the requests that wait for a change.
                await serving

    def _name(self, bot: int) -> str:
        return self.plan.bots[bot - 1].name

    async def _play_game(self, writer: Writer, coordinator: Coordinator, referee: Referee) -> None:
        """Each game is a pairing with a seed of its own, so its seed is published when it ends."""
        seed = secrets.token_bytes(32)
        if self.plan.seed is not None:
            seed = hashlib.sha256(seed_from_text(self.plan.seed) + b"%d" % self.games).digest()
        bots = tuple(bot.id for bot in self.plan.bots)
        (pairing,) = writer.schedule([NewPairing(bots, 1)], writer.add_seed(seed))
        contest = pairing.contest(0)
        self.seat.begin_game(contest.game_id(0, 1), list(map(self._name, contest.bots)))
        coordinator.add(pairing, referee)
        try:
            await coordinator.run()
        finally:
            coordinator.cut_short(pairing.id)  # An unfinished game is not counted.
            self.seat.game_stored()
        if self.failure:
            raise self.failure

    def news(self, report: CannotStart | LinkNews) -> None:
        if isinstance(report, CannotStart):
            fault = report.fault
            cause = f"{self._name(report.bot)} {fault.message}\n{lines(fault.detail)}"
            self.failure = UpcardError(cause.strip())

    def stored(self, games: Sequence[GameRecord]) -> None:
        if self.failure:
            return
        for game in games:
            self.games += 1
            names = [self._name(seat.bot) for seat in game.seats]
            scores = ", ".join(f"{n} {s.score}" for n, s in zip(names, game.seats, strict=True))
            say(f"Game {game.id}: {scores}")
            for fault in game.faults:
                say(f"{names[fault.seat]} forfeits: it {fault.message}")

    async def _connect_person(self, referee: Referee, stack: AsyncExitStack) -> None:
        """Connect the person's stand-in to the referee, over a private socket."""
        token = secrets.token_urlsafe(32)
        handler = referee.remote_handler(
            lambda given: PERSON if secrets.compare_digest(given.encode(), token.encode()) else None
        )
        address = await stack.enter_async_context(local_server(handler))
        link = Link(self.seat.bot_class(), address, token, tables=1)

        def play_until_dismissed() -> None:
            with suppress(ConnectionError):
                link.play_launched()

        thread = threading.Thread(target=play_until_dismissed, daemon=True)
        thread.start()
        stack.push_async_callback(asyncio.to_thread, thread.join, 2)
        stack.callback(referee.dismiss_remote_bots, "The person has left.")

    async def _invite(self, first_state: asyncio.Event, site: socket.socket, browser: bool) -> None:
        """Show the address once the cards are dealt, which proves that the bots have started."""
        await first_state.wait()
        if self.failure:
            return
        url = f"{site_url(site)}#/play"
        print(url, flush=True)
        say("Play there, in a browser. Ctrl-C ends it, and keeps the finished games.")
        if browser:
            threading.Thread(target=_open_browser, args=[url], daemon=True).start()


def _open_browser(url: str) -> None:
    with suppress(webbrowser.Error):
        browser = webbrowser.get()
        # A text browser would take over the terminal, and cannot show the table.
        if type(browser) is not webbrowser.GenericBrowser:
            browser.open(url)


def _close_file(path: Path, games: int, bot: str) -> None:
    if not games:
        path.unlink(missing_ok=True)
        say("No game was finished, so nothing was saved.")
        return
    open_to_all(path)
    say(f"Saved {plural(games, 'game')} in {path}")
    say(f"  Replay:         {command_line('upcard', 'watch', path, '--web')}")
    say(f"  Debug the bot:  {command_line('upcard', 'debug', path, games, bot)}")
