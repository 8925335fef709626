"""A final: the bots in play, in an ordinary tournament on fresh deals."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from upcard_referee.arena.folder import open_folder
from upcard_referee.arena.server import prepare_launcher
from upcard_referee.bots.spec import numbered
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.reports.standings.compute import standings
from upcard_referee.settings.run_options import Settings
from upcard_referee.store.reader import open_store
from upcard_referee.text import plural
from upcard_referee.tournament.plan import Plan


def plan_final(path: Path, chosen: Settings, top: int | None, say: Callable[[str], object]) -> Plan:
    """Plan a final under the arena's conditions, and those that the user chose."""
    execution = chosen.execution
    with open_folder(path) as folder:
        if not folder.layout.games.exists():
            raise InputError(f"The arena in {path} has never run, so it has no bots.")
        with open_store(folder.layout.games) as store:
            conditions = chosen.over(store.conditions)
        bots, roster = [], sorted(folder.current_bots(), key=lambda each: each.entrant.public_name)
        if absent := [entrant.name for entrant, bot, _ in roster if not bot]:
            say(f"Left out, with no bot in play: {'; '.join(absent)}.")
        for entrant, bot, _ in roster:
            name = entrant.public_name
            if bot and (bot.kind != "remote" or execution.listen):
                bots.append(replace(bot, name=name, digest=""))
            elif bot:
                say(f"{name} plays from their own machine, and is left out. --listen lets them in.")
        if top is not None or conditions.has_rounds:
            bots = _best_first(bots, folder.layout.games, top, say)
        if len(bots) < (players := conditions.rules.players):
            raise InputError(f"A final needs {players} bots, and has {plural(len(bots), 'bot')}.")
        launcher = prepare_launcher(folder, conditions, chosen)
        execution = replace(execution, python=launcher.python, install=launcher.install)
    return Plan(numbered(bots), conditions, execution, out=chosen.out, force=chosen.force)


def _best_first(
    bots: list[Entry], games: Path, top: int | None, say: Callable[[str], object]
) -> list[Entry]:
    """Order the bots by the arena's standings, which seeds them, and keep the best `top`."""
    with open_store(games) as store:
        table = standings(store)
        ids = {bot.name: bot.id for bot in store.bots().values() if bot.current}
    if top is not None and top < table.players:
        raise InputError(f"--top must be {table.players} or more, not {top}.")
    by_id = {bot.id: bot for bot in bots}
    rows = [row for row in table.rows if ids[row.bot] in by_id]
    if not table.complete:
        say("The arena still has games to play, so the seeds come from provisional standings.")
    if top is not None and top < len(rows) and rows[top - 1].rank == rows[top].rank:
        say(f"{rows[top - 1].bot} and {rows[top].bot} are level. The first by name goes through.")
    return [by_id[ids[row.bot]] for row in rows[:top]]
