"""Play an unrated match for one entrant, into a tournament file that only they may read."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from upcard import Outcome
from upcard_referee.arena.errors import fault_detail
from upcard_referee.bots.program import Program
from upcard_referee.host.launcher import Launcher
from upcard_referee.referee import Referee
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store import versions
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.tournament.coordinator import Coordinator, Observer

GAMES = 24
"""A whole number of turns in each seat, at any size of table."""
SECONDS = 45
"""The match ends this long after the bots' time to start, with the games that are finished."""
AT_ONCE = 2
_TABLES = 4
_OWN_BOT = 1


async def play_practice(
    own: Program, opponent: Program, conditions: Conditions, launcher: Launcher, path: Path
) -> None:
    """Play under the arena's rules, clocks and sandbox. The opponent fills all the other seats."""
    conditions = replace(conditions, games=GAMES, deals="fresh", tables=_TABLES, rank_by="wins")
    name, seats = opponent.entry.name, range(2, conditions.rules.players + 1)
    programs = [
        _numbered(own, _OWN_BOT, f"{own.entry.name[:50]} (practice)"),
        *(_numbered(opponent, n, name if n == 2 else f"{name[:60]} {n - 1}") for n in seats),
    ]
    bots = [program.entry for program in programs]
    create_store(path, conditions, bots, [tuple(bot.id for bot in bots)], secrets.token_bytes(32))
    with open_writer(path) as writer:
        coordinator = Coordinator(writer, Observer())
        (pairing,) = writer.pairings()
        async with Referee(conditions, launcher, coordinator.report, programs, cores=1) as referee:
            coordinator.add(pairing, referee, resumable=False)
            with suppress(TimeoutError):
                await asyncio.wait_for(coordinator.run(), conditions.start_time + SECONDS)
            coordinator.cut_short(pairing.id)


def publish_practice(played: Path, out: Path) -> dict[str, Any]:
    """Copy the match without the opponent's notes, output and tracebacks. Return its result."""
    with open_store(played) as store:
        versions.copy_for_entrant(store, out, [_OWN_BOT], [each.id for each in store.pairings()])
        games = list(store.games())
    outcomes = [s.contest_outcome for game in games for s in game.seats if s.bot == _OWN_BOT]
    faults = [f for game in games for f in game.faults if game.seats[f.seat].bot == _OWN_BOT]
    return {
        "wins": outcomes.count(Outcome.WIN),
        "losses": outcomes.count(Outcome.LOSS),
        "draws": outcomes.count(Outcome.DRAW),
        "planned": GAMES,
        "forfeits": len(faults),
        "opponent_forfeits": sum(len(game.faults) for game in games) - len(faults),
        "reason": faults[0].message if faults else None,
        "detail": fault_detail(faults[0]) if faults else None,
    }


def _numbered(program: Program, id_: int, name: str) -> Program:
    return replace(program, entry=replace(program.entry, id=id_, name=name))
