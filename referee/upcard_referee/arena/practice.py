"""Play an unrated match for one entrant, into a tournament file that only they may read."""

import asyncio
import secrets
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from upcard import Outcome
from upcard_referee.arena.errors import fault_detail
from upcard_referee.arena.ladder import Ladder
from upcard_referee.bots.program import Program
from upcard_referee.referee import Referee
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


async def play(ladder: Ladder, own: Program, opponent: Program) -> tuple[Path, dict[str, Any]]:
    """Play under the arena's rules, clocks and sandbox. The opponent fills all the other seats.

    Return the file and the result. The file names no entrant, since one may get an alias later.
    """
    conditions = replace(
        ladder.conditions, games=GAMES, deals="fresh", tables=_TABLES, rank_by="wins"
    )
    name = opponent.entry.name if opponent.entry.kind == "house" else "Opponent"
    names = ["Your bot", name, f"{name} 2", f"{name} 3"][: conditions.rules.players]
    programs = [
        replace(each, entry=replace(each.entry, id=id_, name=names[id_ - 1]))
        for id_, each in enumerate([own] + [opponent] * (len(names) - 1), _OWN_BOT)
    ]
    bots, layout = [program.entry for program in programs], ladder.folder.layout
    async with layout.scratch_folder() as folder:
        path, seating = folder / "played.db", tuple(bot.id for bot in bots)
        create_store(path, conditions, bots, [seating], secrets.token_bytes(32))
        with open_writer(path) as writer:
            coordinator = Coordinator(writer, Observer())
            (pairing,) = writer.pairings()
            referee = Referee(conditions, ladder.launcher, coordinator.report, programs, cores=1)
            async with referee:
                coordinator.add(pairing, referee, resumable=False)
                with suppress(TimeoutError):
                    await asyncio.wait_for(coordinator.run(), conditions.start_time + SECONDS)
                coordinator.cut_short(pairing.id)
        out = Path(tempfile.mkdtemp(dir=layout.scratch), "Practice match.db")
        return out, await asyncio.to_thread(_publish, path, out)


def _publish(played: Path, out: Path) -> dict[str, Any]:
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
