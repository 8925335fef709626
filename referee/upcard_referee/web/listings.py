"""The JSON of the pages: the summary, the games, a bot, its analysis and the rounds."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from upcard import Outcome
from upcard_referee.records.game import Entry
from upcard_referee.records.privacy import ORGANIZER, PUBLIC
from upcard_referee.records.progress import Progress
from upcard_referee.reports.analysis.summary import analyze, sample_of
from upcard_referee.reports.standings.compute import Totals, standings
from upcard_referee.reports.standings.model import crosstable_json, waiting_note
from upcard_referee.schedule.formats import rounds_of
from upcard_referee.schedule.pairing import Match, Round, Tally
from upcard_referee.store.game_list import GameFilter, count_games, worst_losses
from upcard_referee.store.lock import has_writer
from upcard_referee.store.results import SPEED_KEY, bot_tallies, fault_tallies, stored_results
from upcard_referee.text import one_line
from upcard_referee.web.reader import Json, NotFoundError, PageReader, read

GAMES_A_PAGE = 50
_EXAMPLES = 5
_LATEST = 10
_MOST_BOTS_CROSSED = 64
"""A crosstable grows with the square of the field, so a page asks for a larger one separately."""
_MAX_REPLAYED_MATCHES = 4
"""In a round with more matches than this, a presentation replays only the first."""
_BOT_COUNTS = (
    *("games", "hands", "hands_won", "knocks", "gins", "undercuts"),
    *("answers", "thinking", "longest_wait"),
)


def games_page(
    reader: PageReader,
    *,
    bot: str | None = None,
    version: int | None = None,
    opponent: str | None = None,
    result: str | None = None,
    faults: bool = False,
    counted: bool = False,
    offset: int = 0,
) -> Json:
    """Return one page of the games that match the filters.

    A name without a version means the version in play, so that a list agrees with the crosstable.
    """
    named = [reader.bot(bot, version)] if bot else []
    opponents = [reader.bot(opponent)] if opponent else []
    every_game = GameFilter(
        bot=[each.id for each in named],
        opponent=[each.id for each in opponents],
        result=result,
        faults=faults,
    )
    counted = counted and _can_count(reader, *named, *opponents)
    wanted = replace(every_game, counted=counted)
    total = count_games(reader.store, wanted)
    return {
        "total": total,
        "uncounted": count_games(reader.store, every_game) - total if counted else 0,
        "limit": GAMES_A_PAGE,
        "games": reader.rows(wanted, GAMES_A_PAGE, offset),
    }


def _can_count(reader: PageReader, *bots: Entry) -> bool:
    """The standings count no game of a retired bot, so its pages always show all of them."""
    has_retired_bots = not all(bot.current for bot in reader.bots.values())
    return has_retired_bots and all(bot.current for bot in bots)


def bot_page(
    reader: PageReader, name: str = "", version: int | None = None, counted: bool = False
) -> Json:
    return next(bot_pages(reader, [reader.bot(name, version)], counted))


def bot_pages(reader: PageReader, bots: list[Entry], only_counted: bool) -> Iterator[Json]:
    """With `only_counted`, all but the list of versions is about the games that count."""
    # The results are read once for all the bots.
    tallies = cache(partial(bot_tallies, reader.store))
    all_faults = cache(lambda counted: list(fault_tallies(reader.store, counted=counted)))
    losses = cache(partial(worst_losses, reader.store, _EXAMPLES))

    def counts(bot: Entry, counted: bool) -> Json:
        """These count single games, even under `best_of`."""
        tally = tallies(counted=counted).get(bot.id, Tally())
        counts = {name: getattr(tally, name) for name in _BOT_COUNTS}
        return {"version": bot.version, "current": bot.current, "wins": tally.games_won, **counts}

    for bot in bots:
        counted = only_counted and _can_count(reader, bot)
        faults = {each.kind: each.games for each in all_faults(counted) if each.bot == bot.id}
        forfeits = GameFilter(bot=[bot.id], result="forfeit", counted=counted)
        worst = losses(counted=counted).get(bot.id, ())
        yield {
            "bot": bot.name,
            **counts(bot, counted),
            "faults": faults,
            "first_faults": reader.rows(forfeits, _EXAMPLES) if faults else [],
            "worst_losses": [reader.row(reader.record(game)) for game in worst],
            "versions": [counts(each, False) for each in reader.versions(bot.name)],
        }


def summarize(
    path: Path, *, private: bool, rank_by: str | None = None, crosstable: bool = True
) -> Json:
    """Return the standings' JSON, with the progress and the latest games.

    Without `crosstable`, only a small field gets one.
    """
    running = has_writer(path)  # Checked first, so a run is never shown as over too early.
    with read(path, ORGANIZER if private else PUBLIC) as reader:
        return summary_of(reader, running, rank_by, crosstable=crosstable)


def summary_of(
    reader: PageReader, running: bool, rank_by: str | None = None, *, crosstable: bool
) -> Json:
    small = sum(bot.current for bot in reader.bots.values()) <= _MOST_BOTS_CROSSED
    result = standings(reader.store, rank_by, crosstable=crosstable or small)
    speed = reader.store.meta(SPEED_KEY) if running and not result.complete else None
    progress = Progress(result.games + result.waiting_games, result.planned_games, speed)
    return {
        **result.to_json(),
        "title": one_line(reader.store.path.stem),
        "running": running,
        "columns": [column._asdict() for column in result.columns()],
        "notes": result.notes(),
        "waiting": result.waiting_games and waiting_note(result.waiting_games, result.noun),
        # An open page compares these with those that it had, to follow a change of name.
        "names": {id_: bot.name for id_, bot in reader.bots.items()},
        "rules": asdict(reader.rules),
        "progress": {
            "done": progress.done,
            "planned": progress.planned,
            "games_per_second": progress.per_second,
            "seconds_left": progress.seconds_left,
        },
        "latest": reader.rows(GameFilter(), _LATEST, newest_first=True),
        "latest_faults": reader.rows(GameFilter(faults=True), _LATEST, newest_first=True),
    }


def crosstable_page(reader: PageReader, name: str | None = None) -> Json:
    """Return the whole crosstable, or only the named bot's row."""
    totals = Totals(reader.store, "wins")
    bots = [id_ for id_, bot in totals.bots.items() if name in (None, bot.name)]
    return {"crosstable": crosstable_json(totals.crosstable(bots, list(totals.bots)))}


def rounds_page(reader: PageReader) -> Json:
    """Return every round's name, and for each match the game that a presentation replays."""
    if not reader.store.conditions.has_rounds:
        return {"names": [], "deciding_games": []}
    rounds = rounds_of(stored_results(reader.store))
    return {
        "names": rounds.names,
        "deciding_games": [_deciding_games(reader, matches) for matches in rounds.begun],
    }


def _deciding_games(reader: PageReader, matches: Round) -> list[int | None]:
    played = [match for match in matches if match.pairings]
    if len(played) > _MAX_REPLAYED_MATCHES or reader.store.conditions.format == "swiss":
        played = played[:1]
    return [
        deciding_game(reader, match) if match.finished and match in played else None
        for match in matches
    ]


def deciding_game(reader: PageReader, match: Match) -> int | None:
    """Return the game that settled a match. A draw and a tie-break have none.

    It is the one after which the winner could not be caught or, where points decide, never was.
    Only the last pairing matters, because a play-off follows only a level score.
    """
    by_points = reader.store.conditions.rank_by == "points"
    if match.decided_by not in ("games", "play-off", "points" if by_points else "games"):
        return None
    pairing, best_of = match.pairings[-1], reader.rules.best_of
    before = (pairing.first_contest - 1) * best_of
    lead, left, ahead_since = 0, pairing.contests, None
    for game in reader.store.games(before + 1, before + pairing.contests * best_of):
        for seat in game.seats:
            gain = seat.total if by_points else seat.contest_outcome == Outcome.WIN
            lead += gain if seat.bot == match.winner else -gain
        left -= game.seats[0].contest_outcome is not None  # It is set in a series' last game.
        ahead_since = (ahead_since or game.id) if lead > (0 if by_points else left) else None
    return ahead_since


def analyzed_games(reader: PageReader, name: str = "", version: int | None = None) -> Json:
    """Identify a bot's analysis. It looks at the first games only, so it soon stops changing."""
    if reader.rules.players != 2:
        raise NotFoundError("Only games of two players can be analyzed.")
    bot = reader.bot(name, version)
    sample = {pairing.id: contests for pairing, contests in sample_of(reader.store, bot).items()}
    return {"bot": bot.id, "name": bot.name, "sample": sample}


def analysis_page(reader: PageReader, bot: int, **how: Any) -> Json:
    """Leave out the one field that would go stale while it is kept. `how` is for `analyze`."""
    analysis = analyze(reader.store, reader.bots[bot], all_luck=False, **how)
    return {key: value for key, value in analysis.items() if key != "stored_games"}
