"""`upcard standings`: print the standings of a file, or of an arena that is being served."""

import sys
from pathlib import Path

from upcard_referee.reports.source import Login
from upcard_referee.reports.standings import printing
from upcard_referee.reports.standings.model import Standings
from upcard_referee.reports.standings.printing import standings_csv
from upcard_referee.store.reader import open_store, tournament_file


def show_standings(
    file: Path | None, login: Login, rank_by: str | None, *, as_json: bool, as_csv: bool
) -> None:
    if file and not as_csv:
        printing.print_standings(tournament_file(file), as_json, rank_by)
        return
    result = _of_file(tournament_file(file), rank_by) if file else _of_arena(login, rank_by)
    if as_csv:
        sys.stdout.buffer.write(standings_csv(result))
    else:
        printing.show(result, as_json)


def _of_file(path: Path, rank_by: str | None) -> Standings:
    with open_store(path) as store:
        return printing.with_progress_bar(store, rank_by)


def _of_arena(login: Login, rank_by: str | None) -> Standings:
    arena = login.arena()
    result = Standings.from_json(arena.summary())
    if rank_by is None or rank_by.lower() == result.rank_by:
        return result
    # An arena serves only its own ranking, so any other is worked out here from its games.
    with arena.games(None) as download:
        return _of_file(download, rank_by)
