"""Every check, in order, with its advice. Each returns what the bot did, or raises."""

import math
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from grpc import StatusCode

from upcard import Result, Rules
from upcard.rules.masks import BIT, NO_CARD, POINTS, cards_in
from upcard.rules.melds import best_discard, deadwood, meldable
from upcard.rules.moves import ASK_DISCARD, ASK_OFFER, DISCARD, DRAW, KNOCK, PASS, PASSED, TAKE
from upcard.rules.settings import PRESETS
from upcard.v1 import referee_pb2 as pb
from upcard_referee import limits
from upcard_referee.authoring.check.harness import (
    SCRIPTED_FAULT,
    FaultError,
    Harness,
    Scenario,
    Script,
)
from upcard_referee.bots.program import Program
from upcard_referee.host.bot_process import BotProcess
from upcard_referee.match.remote_session import RemoteSession
from upcard_referee.match.table import Seat, Table
from upcard_referee.net.listener import local_server
from upcard_referee.text import plural

TRIES = 20
"""How many deals are tried for a case that the bot's own choices can avoid."""
GAME_SECONDS = 1.0
"""A slow bot's ordinary games are cancelled after this much thinking."""
GAME_END_ADVICE = (
    "Answer ASK_NOTHING with ACTION_PASS and keep the stream open: only Goodbye ends it. "
    "A game may end before the bot's first turn."
)
_ONE_HAND = Rules(target=1, big_gin_bonus=31)
_DROP_AT, _NEW_SESSION_AT = 3, 6
"""The link drops just after each of these batches. The second time, the session is lost too."""
# The stacked decks are for two players. Ten cards of a suit from its two are gin, and the
# ace or the queen makes big gin.
_SPADES, _HEARTS = range(1, 11), range(40, 50)
_ACE, _QUEEN = 0, 11
_UPCARD = 20
# What `upcard connect` does, given the arguments of `-m upcard.client`.
_PLAY_REMOTELY = """
import os, sys, upcard.client.link, upcard.client.loading
bot = upcard.client.loading.load_from_arguments(*sys.argv[1:])
address, token = os.environ["UPCARD_ADDRESS"], os.environ["UPCARD_TOKEN"]
upcard.client.link.Link(bot, address, token).play_remotely()
"""


class AdviceError(Exception):
    """The bot did something allowed but unwise. The arguments are what it did, and its output."""


class NotReachedError(Exception):
    """The check does not apply to this bot. The text says why."""


Run = Callable[[Harness], Awaitable[str]]


@dataclass(frozen=True)
class Check:
    """As a decorator, it adds itself to CHECKS."""

    name: str
    advice: str
    rules: Rules = _ONE_HAND
    """Checks in a row that have the same rules share a process."""
    required: bool = True
    """If this is False, a fault is only a warning."""
    game_time: float | None = None
    handled_by_sdk: bool = False
    """If so, a Python bot that fails here has an ordinary bug, and the advice would mislead."""

    def __call__(self, run: Run) -> Run:
        CHECKS[self] = run
        return run


CHECKS: dict[Check, Run] = {}


def knocks_after(turns: int, instead: Script | None = None) -> Script:
    """Return a script that draws from the stock, keeps its best cards, and in time knocks.

    If `instead` is given, that takes over at that time.
    """

    def script(table: Table) -> None:
        ask, cards, _, _, _, discards, knocks, _ = table.hand.request()
        is_time = table.hand.turns >= turns
        if is_time and instead:
            instead(table)
        elif ask == ASK_DISCARD:
            card = best_discard(cards, discards)
            table.play(KNOCK if is_time and knocks & BIT[card] else DISCARD, card)
        else:
            table.play(PASS if ask == ASK_OFFER else DRAW, NO_CARD)

    return script


def short(seat: int = 0, turns: int = 2, instead: Script | None = None) -> Scenario:
    """The opponent is dealt gin, and goes out after a few turns; see `knocks_after`."""
    return Scenario(knocks_after(turns, instead), seat, {10 * (1 - seat): _SPADES})


def mean_time(seats: list[Seat]) -> float:
    return sum(seat.thinking for seat in seats) / max(1, sum(seat.answers for seat in seats))


@Check(
    "start",
    "A bot must dial UPCARD_ADDRESS and send Hello, with version 1 and UPCARD_TOKEN. Install "
    "what it needs in its own folder. If it reads stdin and prints its moves, add "
    'protocol = "lines" to its bot.toml.',
    handled_by_sdk=True,
)
async def start(harness: Harness) -> str:
    began = time.perf_counter()
    await harness.start()
    harness.times.start = time.perf_counter() - began
    return "said Hello"


@Check(
    "opening offer",
    "The first up-card is taken or passed, never drawn past. Then discard one of "
    "legal_discards, which leaves out a card just taken.",
    handled_by_sdk=True,
)
async def opening_offer(harness: Harness) -> str:
    for seat in 0, 1:
        await harness.play(short(seat))
    return "as first seat, and as dealer"


@Check(
    "forced draw",
    "If all pass the up-card, the referee draws for the first seat, which is then asked to "
    "discard. Do not count on a draw before each discard.",
)
async def forced_draw(harness: Harness) -> str:
    for _ in range(TRIES):
        (seat,) = await harness.play(short())
        if seat.table.game.hands[0].moves.startswith(bytes([PASSED, PASSED])):
            return "discarded with no draw of its own"
    raise NotReachedError("it took every up-card")


@Check(
    "big gin",
    "With every card melded there is no deadwood to discard. Big gin is a knock with no card: "
    "Knock(None), or card 52, which is bit 52 of legal_knocks.",
)
async def big_gin(harness: Harness) -> str:
    """The bot gets big gin, whether it takes the up-card or draws. Then its opponent does."""

    def declares(table: Table) -> None:
        if (KNOCK, NO_CARD) in table.hand.legal_moves():
            table.play(KNOCK, NO_CARD)
        else:
            knocks_after(0)(table)

    stack = {0: _SPADES, 10: _HEARTS, _UPCARD: [_QUEEN, _ACE]}
    (seat,) = await harness.play(Scenario(knocks_after(2), 0, stack))
    await harness.play(Scenario(declares, 1, {0: _SPADES, _UPCARD + 1: [_ACE]}))
    if _first_result(seat) is Result.BIG_GIN:
        return "declared it, and lost to it"
    return "played on legally, though it did not declare it"


@Check("farewell", GAME_END_ADVICE, handled_by_sdk=True)
async def game_end(harness: Harness) -> str:
    """Play a game that is over before the bot's first turn, and a game after that."""
    await harness.play(short(1, turns=0))
    await harness.play(short())
    return "answered it, and played on"


@Check("forfeit", "A forfeit can end a hand at any point, with no knocker and no cards shown.")
async def forfeit(harness: Harness) -> str:
    for turns in 0, 2:
        await harness.play(short(1, turns, lambda t: t.charge(t.seats[0], SCRIPTED_FAULT)))
    await harness.play(short(1, 2, lambda t: t.charge(t.seats[1], SCRIPTED_FAULT)))
    return "was told of an opponent's, and of its own"


@Check(
    "called off",
    "A game that is called off ends with a GameEnd whose lists are empty, perhaps with no "
    "notice before it.",
    handled_by_sdk=True,
)
async def cancelled_game(harness: Harness) -> str:
    for turns in 2, 0:
        await harness.play(short(1, turns, Table.abandon))
    return "in mid-hand, and before its first turn"


@Check(
    "batches",
    "Answer every request of a batch, and keep each game's state apart: on `self` in Python, "
    "or by table number. Hello.tables can limit the games at once.",
)
async def batches(harness: Harness) -> str:
    """Batches grow for as long as they should fit well inside the move time."""
    await harness.start()
    most = harness.sizer.most_tables
    if most == 1:
        raise NotReachedError("it asks for one table at a time")
    size = 2
    while True:
        tables = min(2 * size, most)
        each = harness.times.in_batches = mean_time(await _play_in_batches(harness, size, tables))
        fits = harness.conditions.move_time / 4 / max(each, 1e-6)
        larger = int(min(16 * size, fits, most, limits.REQUESTS_PER_BATCH))
        if larger <= size:
            return f"{harness.referee.largest_batch} requests at once, with {tables} tables open"
        size = larger


@Check(
    "long batch",
    "Send the answers that are ready well within the move time, not all at the batch's end.",
    required=False,
)
async def long_batch(harness: Harness) -> str:
    await harness.start()
    if not harness.times.in_batches or harness.referee.hello.prefers_batches:
        raise NotReachedError("it answers whole batches, or takes none")
    size = math.ceil(1.5 * harness.conditions.move_time / harness.times.in_batches)
    if size > min(limits.REQUESTS_PER_BATCH, harness.sizer.most_tables):
        raise NotReachedError("it is too quick for a batch to run long")
    await _play_in_batches(harness, size, size)
    return f"kept its clock through {size} requests at once"


@Check(
    "goodbye",
    "Exit with code 0 after Goodbye, and handle the end of every game without an error.",
    required=False,
)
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


@Check(
    "restart",
    "A new process is asked a game's earlier requests again, and the earlier moves stand "
    "whatever it answers. Learn its own moves from `seen` or on_move, not from its answers.",
)
async def restart(harness: Harness) -> str:
    """A new process is told of moves that it would hardly have made itself."""
    await harness.stop()
    await harness.start()
    count = min(3, harness.sizer.most_tables)
    seats = [harness.deal(short(number % 2, turns=8)) for number in range(count)]
    for seat in seats:
        table = seat.table
        while table.hand.turns < 4 or table.on_turn is not seat:
            if table.on_turn is seat and table.hand.ask == ASK_DISCARD:
                table.play(DISCARD, cards_in(table.hand.legal_discards)[0])
            else:
                knocks_after(8)(table)
    for seat in seats[2:]:
        seat.table.charge(seat, SCRIPTED_FAULT)
    harness.session.replay_games()
    await harness.finish()
    return f"was told {plural(count, 'game')} again, and played on"


@Check(
    "unknown fields",
    "Skip any field, message or notice that the bot does not know. Later referees add them.",
    handled_by_sdk=True,
)
async def unknown_things(harness: Harness) -> str:
    await harness.stop()
    harness.referee.sends_additions = True
    await harness.play(short(0), short(1))
    return "ignored new fields, messages and notices"


@Check(
    "reconnect",
    "This matters only to a bot that plays from another machine. On UNAVAILABLE, dial again "
    "with the last Welcome's session in Hello, and answer the batch that is sent again.",
    required=False,
)
async def reconnect(launched: Harness) -> str:
    """The bot is launched, and then treated as a remote one whose link drops."""
    program, conditions = launched.program, launched.conditions
    entry, token = replace(program.entry, kind="remote"), secrets.token_urlsafe(24)
    harness = Harness(Program(entry), conditions, launched.referee.launcher, launched.times)
    referee, session = harness.referee, harness.session
    assert isinstance(session, RemoteSession)
    batches: set[int] = set()

    def drop_link(batch: pb.Batch) -> None:
        if batch.ids[0] not in batches:
            batches.add(batch.ids[0])
            stream = referee.stream_of(entry.id)
            if stream and len(batches) in (_DROP_AT, _NEW_SESSION_AT):
                stream.close(StatusCode.UNAVAILABLE, "`upcard check` dropped the link")
            if len(batches) == _NEW_SESSION_AT:
                session.key = ""

    handler = referee.remote_handler(lambda given: entry.id if given == token else None)
    async with referee, local_server(handler) as address:
        launch = referee.launcher.launch(program, address, token)
        if not program.command:
            at = launch.command.index("upcard.client")
            launch.command[at - 1 : at + 1] = "-c", _PLAY_REMOTELY
        process = await BotProcess.start(launch)
        exited, referee.after_batch = process.exited.done, drop_link
        late = referee.clock.now() + conditions.start_time
        try:
            await harness.until(
                lambda: session.takes_games or exited() or referee.clock.now() > late
            )
            if not session.takes_games:
                raise AdviceError("did not start as a remote bot", process.output)
            while len(batches) < _NEW_SESSION_AT and not exited():
                harness.deal(short(turns=6))
                await harness.until(lambda: session.is_unused or exited())
            if exited():
                raise AdviceError(
                    f"{process.describe_exit()} when its link dropped", process.output
                )
        except FaultError as error:
            error.fault = error.fault._replace(detail=error.fault.detail or process.output)
            raise
        finally:
            await process.end()
    return "came back with its session, and took a new one"


@Check(
    "wall",
    "When two cards are left in the stock, the hand ends with no knocker and no cards shown. "
    "In this check only gin may knock.",
    Rules(knock_limit=0),
)
async def wall(harness: Harness) -> str:
    """The opponent makes the first hand last as long as it can. The other hands are short."""

    def stalls(table: Table) -> None:
        """Never knock in the first hand, and keep the cards that would help the bot."""
        hand = table.hand
        if hand.ask == ASK_DISCARD and len(table.game.hands) == 1:
            cards = cards_in(hand.legal_discards)
            useless = max(cards, key=lambda c: deadwood(hand.cards[0] | BIT[c]) - POINTS[c])
            table.play(DISCARD, useless)
        else:
            knocks_after(0)(table)

    for _ in range(TRIES):
        (seat,) = await harness.play(Scenario(stalls, 0, short().stack, unstacked_hands=1))
        if _first_result(seat) is Result.WALL:
            return "played the stock out"
    raise NotReachedError("it made gin every time")


@Check(
    "house rules",
    "In this check the wall ends in a showdown with no knocker, only gin may knock, and "
    "there is a game clock.",
    Rules(knock_limit=0, wall="showdown", best_of=3),
    game_time=86_400,
)
async def house_rules(harness: Harness) -> str:
    await wall(harness)
    return "met a showdown at the wall, on a game clock"


async def whole_games(harness: Harness) -> str:
    """Play one ordinary game from each seat."""
    players = harness.conditions.rules.players
    cancelled: list[Table] = []

    def plays_to_win(table: Table) -> None:
        hand, top = table.hand, BIT[table.hand.top]
        thinking = sum(seat.thinking for seat in table.seats)
        if thinking > GAME_SECONDS / players and hand.turns >= players:
            cancelled.append(table)
            table.abandon()
        elif hand.ask != ASK_DISCARD and meldable(hand.cards[hand.turn] | top) & top:
            table.play(TAKE, NO_CARD)
        else:
            knocks_after(0)(table)

    seats = await harness.play(*(Scenario(plays_to_win, seat) for seat in range(players)))
    harness.times.whole_games += seats
    decisions = plural(sum(seat.answers for seat in seats), "decision")
    return f"{decisions} in {players} games{', cut short for time' if cancelled else ''}"


for name, rules in PRESETS.items():
    advice = f"These are ordinary games. For their rules, see `upcard rules --rules {name}`."
    CHECKS[Check(name, advice, rules)] = whole_games
for rules in Rules(players=3), Rules(players=4):
    advice = f"Seats run from 0 to {rules.players - 1}, and a hand has {rules.hand_size} cards. "
    advice += "Lists by seat grow with the table."
    CHECKS[Check(f"{rules.players} players", advice, rules)] = whole_games


def checks_for(rules: Rules | None) -> dict[Check, Run]:
    """Return every check, or only those that suit a bot that is written for these rules."""
    if rules is None:
        return CHECKS
    own = Check("chosen rules", "These are ordinary games.", rules)
    if rules.players == 2:
        return {c: run for c, run in CHECKS.items() if run is not whole_games} | {own: whole_games}
    # The stacked decks of the other checks are for two seats.
    first, last = (replace(c, rules=rules) for c, run in CHECKS.items() if run in (start, goodbye))
    return {first: start, own: whole_games, last: goodbye}


async def _play_in_batches(harness: Harness, size: int, tables: int) -> list[Seat]:
    harness.sizer.batch = size
    seats = await harness.play(*(short(number % 2) for number in range(tables)))
    harness.sizer.batch = 1
    return seats


def _first_result(seat: Seat) -> Result | None:
    verdict = seat.table.game.hands[0].verdict
    return verdict.result if verdict else None
