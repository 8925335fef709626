"""The viewer as one file that opens offline, with its data inside."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from upcard_referee import console
from upcard_referee.records.game import GameRecord
from upcard_referee.records.privacy import ORGANIZER, PUBLIC, Reader
from upcard_referee.reports.analysis.summary import GAMES
from upcard_referee.stats.skill import require_two_players
from upcard_referee.store.files import check_destination, write_file
from upcard_referee.store.game_list import GameFilter, count_games, list_games, related_games
from upcard_referee.web import listings
from upcard_referee.web.pages import encode, offline_page
from upcard_referee.web.reader import Json, PageReader, read

MAX_REPLAYS = 1000
_ANALYZED_GAMES = 3000
_LEAST_GAMES_A_BOT = 20
RULE = (
    "each bot's worst losses and first faults, then each pairing's earliest games in turn, "
    "always with their other legs and the rest of their series"
)


class Written(NamedTuple):
    games: int
    """The number of games that the report can replay."""
    stored_games: int
    size: int


def write_report(
    path: Path, out: Path, *, private: bool, force: bool, luck: bool | None = None
) -> Written:
    """`luck` adds charts and the slow analyses. With None, a ranking by skill gets the charts."""
    check_destination(out, force=force)
    audience = ORGANIZER if private else PUBLIC
    with read(path, audience) as reader:
        charts = reader.store.conditions.rank_by == "skill" if luck is None else luck
        if luck:
            require_two_players(reader.rules)
        summary = listings.summary_of(reader, running=False, crosstable=True)
        bots = list(listings.bot_pages(reader, list(reader.bots.values()), only_counted=True))
        stored = count_games(reader.store, GameFilter())
        rounds = listings.rounds_page(reader)
        chosen = _choose(reader, rounds, bots, stored)
        data = {
            "summary": summary,
            "rounds": rounds,
            "bots": bots,
            "rows": [reader.row(game) for game in chosen],
            "limit": listings.GAMES_A_PAGE,
            "stored": stored,
            "rule": RULE,
        }
    if luck:
        _add_analyses(path, [bot for bot in bots if bot["current"]])
    page = offline_page(data, _replays(path, chosen, audience, luck=charts)).encode()
    write_file(out, page)
    return Written(len(chosen), stored, len(page))


def _add_analyses(path: Path, bots: Sequence[Json]) -> None:
    """Give the page of each bot in play its `analysis`. In a large field each gets fewer games."""
    games = min(GAMES, max(_LEAST_GAMES_A_BOT, _ANALYZED_GAMES // max(len(bots), 1)))
    with console.progress_bar("Analyzing the bots") as progress:
        for done, page in enumerate(bots):
            progress(done, len(bots))
            with read(path) as reader:
                bot = reader.bot(page["bot"]).id
                page["analysis"] = listings.analysis_page(reader, bot, games=games)


def _replays(
    path: Path, games: list[GameRecord], audience: Reader, *, luck: bool
) -> dict[int, str]:
    replays: dict[int, str] = {}
    with console.progress_bar("Replaying the games") as progress:
        for game in games:
            # The file is opened for each game, because a long read stops a run from closing it.
            with read(path, audience) as reader:
                chances = {"chances": reader.chances(game.id)} if luck else {}
                replays[game.id] = encode(reader.replay(game.id) | chances)
            progress(len(replays), len(games))
    return replays


def _choose(
    reader: PageReader, rounds: Json, bots: Sequence[Json], stored: int
) -> list[GameRecord]:
    deciding = filter(None, chain.from_iterable(reversed(rounds["deciding_games"])))
    wanted: Iterable[int] = chain(deciding, _examples(bots), _earliest(reader))
    if stored <= MAX_REPLAYS:
        wanted = [game.id for game in list_games(reader.store, GameFilter())]
    chosen: dict[int, GameRecord] = {}
    for game_id in wanted:
        if game_id not in chosen:
            group = related_games(reader.store, reader.record(game_id))
            if len(chosen) + len(group) > MAX_REPLAYS:
                break
            chosen |= {game.id: game for game in group}
    return [chosen[game_id] for game_id in sorted(chosen)]


def _examples(bots: Sequence[Json]) -> Iterator[int]:
    """Yield the games that the bots' pages list: every bot's first, then every bot's second."""
    lists = [bot[key] for bot in bots if bot["current"] for key in ("worst_losses", "first_faults")]
    return (row["id"] for turn in zip_longest(*lists) for row in turn if row)


def _earliest(reader: PageReader) -> Iterator[int]:
    done = reader.store.contests_done()
    pairings = reader.store.pairings()
    for place in range(max(done.values())):
        pairings = [pairing for pairing in pairings if done.get(pairing.id, 0) > place]
        # In an arena, the versions in play come first.
        pairings.sort(key=lambda each: not all(reader.bots[bot].current for bot in each.bots))
        yield from (each.contest(place).game_id(0, reader.rules.best_of) for each in pairings)
