"""The checks of the protocol's edge cases. Each returns what the bot did, or raises."""

import math
import secrets
import time
from dataclasses import replace

from grpc import StatusCode

from upcard import Result
from upcard.rules.masks import cards_in
from upcard.rules.moves import ASK_DISCARD, DISCARD, PASSED
from upcard.v1 import referee_pb2 as pb
from upcard_referee import limits
from upcard_referee.authoring.check import scenarios
from upcard_referee.authoring.check.harness import (
    AdviceError,
    FaultError,
    Harness,
    NotReachedError,
    mean_time,
)
from upcard_referee.bots.program import Program
from upcard_referee.host.bot_process import BotProcess
from upcard_referee.host.launcher import Launch
from upcard_referee.match.remote_session import RemoteSession
from upcard_referee.match.table import Seat, Table
from upcard_referee.net.listener import local_server
from upcard_referee.text import plural

TRIES = 20
"""How many deals are tried for a case that the bot's own choices can avoid."""
GAME_SECONDS = 1.0
"""A slow bot's ordinary games are cancelled after this much thinking."""
_DROP_AT, _NEW_SESSION_AT = 3, 6
"""The link drops just after each of these batches. The second time, the session is lost too."""

# What `upcard connect` does, given the arguments of `-m upcard.client`.
_PLAY_REMOTELY = """
import os, sys, upcard.client.link, upcard.client.loading
bot = upcard.client.loading.load_from_arguments(*sys.argv[1:])
address, token = os.environ["UPCARD_ADDRESS"], os.environ["UPCARD_TOKEN"]
upcard.client.link.Link(bot, address, token).play_remotely()
"""


async def start(harness: Harness) -> str:
    began = time.perf_counter()
    await harness.start()
    harness.times.start = time.perf_counter() - began
    return "said Hello"


async def opening_offer(harness: Harness) -> str:
    for seat in 0, 1:
        await harness.play([scenarios.short(seat)])
    return "as first seat, and as dealer"


async def forced_draw(harness: Harness) -> str:
    for _ in range(TRIES):
        (seat,) = await harness.play([scenarios.short()])
        if seat.table.game.hands[0].moves.startswith(bytes([PASSED, PASSED])):
            return "discarded with no draw of its own"
    raise NotReachedError("it took every up-card")


async def big_gin(harness: Harness) -> str:
    (seat,) = await harness.play([scenarios.big_gin_for_bot()])
    await harness.play([scenarios.big_gin_for_opponent()])
    if _first_result(seat) is Result.BIG_GIN:
        return "declared it, and lost to it"
    return "played on legally, though it did not declare it"


async def game_end(harness: Harness) -> str:
    """Play a game that is over before the bot's first turn, and a game after that."""
    await harness.play([scenarios.short(1, scenarios.knocks_after(0))])
    await harness.play([scenarios.short()])
    return "answered it, and played on"


async def forfeit(harness: Harness) -> str:
    for at_fault, turns in (0, 0), (0, 2), (1, 2):
        await harness.play([scenarios.short(1, scenarios.forfeits(at_fault, turns))])
    return "was told of an opponent's, and of its own"


async def cancelled_game(harness: Harness) -> str:
    for turns in 2, 0:
        await harness.play([scenarios.short(1, scenarios.cancels(turns))])
    return "in mid-hand, and before its first turn"


async def batches(harness: Harness) -> str:
    """Batches grow for as long as they should fit well inside the move time."""
    await harness.start()
    most = harness.sizer.most_tables
    if most == 1:
        raise NotReachedError("it asks for one table at a time")
    size = 2
    while True:
        tables = min(2 * size, most)
        seats = await _play_in_batches(harness, size, tables)
        each = harness.times.in_batches = mean_time(seats)
        fits = harness.conditions.move_time / 4 / max(each, 1e-6)
        larger = int(min(16 * size, fits, most, limits.REQUESTS_PER_BATCH))
        if larger <= size:
            return f"{harness.referee.largest_batch} requests at once, with {tables} tables open"
        size = larger


async def long_batch(harness: Harness) -> str:
    await harness.start()
    if not harness.times.in_batches or harness.referee.hello.prefers_batches:
        raise NotReachedError("it answers whole batches, or takes none")
    size = math.ceil(1.5 * harness.conditions.move_time / harness.times.in_batches)
    if size > min(limits.REQUESTS_PER_BATCH, harness.sizer.most_tables):
        raise NotReachedError("it is too quick for a batch to run long")
    await _play_in_batches(harness, size, size)
    return f"kept its clock through {size} requests at once"


async def goodbye(harness: Harness) -> str:
    await harness.start()
    await harness.stop()
    assert harness.referee.last_exit
    _, ending, output = harness.referee.last_exit
    if ending is None:
        raise AdviceError("did not exit after Goodbye, and was killed", "")
    if not ending.endswith(" code 0"):
        raise AdviceError(f"{ending} after Goodbye", output)
    if (at := output.rfind("Traceback (most recent call last)")) >= 0:
        raise AdviceError("printed a traceback, though it cost no game", output[at:])
    return "exited"


async def restart(harness: Harness) -> str:
    """A new process is told of moves that it would hardly have made itself."""
    await harness.stop()
    await harness.start()
    count = min(3, harness.sizer.most_tables)
    seats = [harness.deal(scenarios.short(n % 2, scenarios.knocks_after(8))) for n in range(count)]
    for seat in seats:
        table = seat.table
        while table.hand.turns < 4 or table.on_turn is not seat:
            if table.on_turn is seat and table.hand.ask == ASK_DISCARD:
                table.play(DISCARD, cards_in(table.hand.legal_discards)[0])
            else:
                scenarios.knocks_after(8)(table)
    for seat in seats[2:]:
        seat.table.charge(seat, scenarios.SCRIPTED_FAULT)
    harness.session.replay_games()
    await harness.finish()
    return f"was told {plural(count, 'game')} again, and played on"


async def unknown_things(harness: Harness) -> str:
    await harness.stop()
    harness.referee.sends_additions = True
    await harness.play([scenarios.short(0), scenarios.short(1)])
    return "ignored new fields, messages and notices"


async def reconnect(launched: Harness) -> str:
    """The bot is launched, and then treated as a remote one whose link drops."""
    referee, program, conditions = launched.referee, launched.program, launched.conditions
    entry = replace(program.entry, id=program.entry.id + 1, kind="remote")
    harness = Harness(referee, conditions, Program(entry), launched.times)
    session, token = harness.session, secrets.token_urlsafe(24)
    assert isinstance(session, RemoteSession)
    batches: set[int] = set()

    def drop_link(batch: pb.Batch) -> None:
        if batch.ids[0] not in batches:
            batches.add(batch.ids[0])
            if len(batches) in (_DROP_AT, _NEW_SESSION_AT) and (
                stream := referee.stream_of(entry.id)
            ):
                stream.close(StatusCode.UNAVAILABLE, "`upcard check` dropped the link")
            if len(batches) == _NEW_SESSION_AT:
                session.key = ""

    handler = referee.remote_handler(lambda given: entry.id if given == token else None)
    async with local_server(handler) as address:
        launch = referee.launcher.launch(program, address, token)
        process = await BotProcess.start(launch if program.command else _playing_remotely(launch))
        exited, referee.after_batch = process.exited.done, drop_link
        try:
            late = referee.clock.now() + conditions.start_time
            await harness.until(
                lambda: session.takes_games or exited() or referee.clock.now() > late
            )
            if not session.takes_games:
                raise AdviceError("did not start as a remote bot", process.output)
            while len(batches) < _NEW_SESSION_AT and not exited():
                harness.deal(scenarios.short(0, scenarios.knocks_after(6)))
                await harness.until(lambda: session.is_unused or exited())
            if exited():
                ending = process.describe_exit(sandboxed=conditions.sandbox)
                raise AdviceError(f"{ending} when its link dropped", process.output)
        except FaultError as error:
            fault = error.fault
            raise FaultError(fault._replace(detail=fault.detail or process.output)) from None
        finally:
            referee.after_batch = None
            await process.end()
    return "came back with its session, and took a new one"


def _playing_remotely(launch: Launch) -> Launch:
    words = launch.command
    at = words.index("upcard.client")
    return launch._replace(command=[*words[: at - 1], "-c", _PLAY_REMOTELY, *words[at + 1 :]])


async def wall(harness: Harness) -> str:
    for _ in range(TRIES):
        (seat,) = await harness.play([scenarios.towards_the_wall()])
        if _first_result(seat) is Result.WALL:
            showdown = harness.conditions.rules.wall == "showdown"
            return (
                "met a showdown at the wall, on a game clock"
                if showdown
                else "played the stock out"
            )
    raise NotReachedError("it made gin every time")


async def whole_games(harness: Harness) -> str:
    """Play one ordinary game from each seat."""
    cancelled: list[Table] = []

    def script(table: Table) -> None:
        thinking = sum(seat.thinking for seat in table.seats)
        if thinking > GAME_SECONDS / players and table.hand.turns >= players:
            cancelled.append(table)
            table.abandon()
        else:
            scenarios.plays_to_win(table)

    players = harness.conditions.rules.players
    seats = await harness.play([scenarios.Scenario(script, seat) for seat in range(players)])
    harness.times.whole_games += seats
    decisions = plural(sum(seat.answers for seat in seats), "decision")
    return f"{decisions} in {players} games{', cut short for time' if cancelled else ''}"


async def _play_in_batches(harness: Harness, size: int, tables: int) -> list[Seat]:
    harness.sizer.batch = size
    seats = await harness.play([scenarios.short(number % 2) for number in range(tables)])
    harness.sizer.batch = 1
    return seats


def _first_result(seat: Seat) -> Result | None:
    verdict = seat.table.game.hands[0].verdict
    return verdict.result if verdict else None
