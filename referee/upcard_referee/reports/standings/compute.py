"""Work out the standings of a file, from the pairings whose bots are all current."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import permutations, zip_longest
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from upcard_referee.reports.rulebook import rules_name
from upcard_referee.reports.standings.model import Cell, Faults, Row, Seed, Standings, Thinking
from upcard_referee.schedule.formats import Rounds, contests_to_come, rounds_of
from upcard_referee.schedule.pairing import Match, Results, Tally
from upcard_referee.settings.run_options import OPTIONS
from upcard_referee.stats.ratings import Estimates, fit_elo, fit_points, games_to_separate
from upcard_referee.store import results
from upcard_referee.store.luck import Progress, luck_of
from upcard_referee.store.reader import Store, damaged
from upcard_referee.store.results import stored_results
from upcard_referee.store.writer import pending_contests

_SKILL_NOISE = 0.3
"""The variance of a luck-adjusted result is at most about this share of a plain result's."""
_MOST_GAMES_ADVISED = 10_000
"""Bots that need more games than this, and than have been played, are called level."""


class Totals:
    """The sums that the standings are made from. Bots are identified by their entries' ids."""

    def __init__(self, store: Store, rank_by: str, progress: Progress | None = None) -> None:
        self.players = store.conditions.rules.players
        self.bots = {id_: bot for id_, bot in store.bots().items() if bot.current}
        self.places = {id_: place for place, id_ in enumerate(self.bots)}
        self.schedule = results.counted_schedule(store)
        spans = results.id_spans(store, self.schedule.pairings, {})
        luck = luck_of(store, spans, progress) if rank_by == "skill" else None
        _, by_id = results.matchups(store, spans, luck)
        seated, ids = by_id["score"].bots, list(self.bots)
        if not np.isin(seated, ids).all():
            raise damaged(store.path, "it has games of a bot that it does not list")
        places = np.searchsorted(ids, seated)
        self.matchups = {name: each._replace(bots=places) for name, each in by_id.items()}
        self.met = by_id["score"].contests
        """The contests of each group of bots."""

    @property
    def even(self) -> bool:
        """Whether every possible group of bots has played, and all equally often."""
        everyone_met = len(self.met) == math.comb(len(self.bots), self.players)
        return not len(self.met) or (everyone_met and len(np.unique(self.met)) == 1)

    def crosstable(self, bots: list[int], opponents: list[int]) -> dict[str, dict[str, Cell]]:
        """Return each bot's record at the tables that it shared with each opponent."""
        (places, contests, _, scores, _), count = self.matchups["score"], len(self.bots)
        draws, totals = self.matchups["draws"].sums, self.matchups["total"].sums
        wins, leads = scores - draws / 2, self.players * totals - totals.sum(1, keepdims=True)
        counts = np.stack(np.broadcast_arrays(contests[:, None], wins, draws, leads), 2)
        sums = np.zeros((count, count, 4), int)
        for seat, other in permutations(range(self.players), 2):
            np.add.at(sums, (places[:, seat], places[:, other]), counts[:, seat].astype(int))
        found = {}
        for bot in bots:
            row = sums[self.places[bot]].tolist()
            found[self.bots[bot].name] = {
                self.bots[other].name: self._cell(*row[self.places[other]])
                for other in opponents
                if row[self.places[other]][0]
            }
        return found

    def _cell(self, games: int, wins: int, draws: int, lead: int) -> Cell:
        met = Tally(games, wins, draws, lead=lead, opponents=games * (self.players - 1))
        return Cell(games, wins, met.losses, draws, met.score, met.margin)


class _Ranking(NamedTuple):
    keys: dict[int, tuple[float, ...]]
    """A higher key ranks higher, and equal keys share a rank. Bots with no games come last."""
    elo: Estimates
    deciding: Estimates
    """The fit of whatever decides the ranks."""
    skill: dict[int, float]
    """Each bot's luck-adjusted score, when ranking by skill."""


def standings(
    store: Store,
    rank_by: str | None = None,
    progress: Progress | None = None,
    *,
    crosstable: bool = True,
) -> Standings:
    """`rank_by` overrides the file's own. `progress` is told of any luck that is worked out."""
    conditions = store.conditions
    if rank_by is not None:
        conditions = replace(conditions, rank_by=OPTIONS["rank_by"].read(rank_by))
    totals = Totals(store, conditions.rank_by, progress)
    tallies = results.bot_tallies(store, counted=True)
    records = {bot: tallies.get(bot, Tally()) for bot in totals.bots}
    so_far = stored_results(store) if conditions.has_rounds else Results(conditions, [])
    rounds = rounds_of(so_far)
    rounds_won = rounds.merits if conditions.format == "knockout" else {}
    with threadpool_limits(1):  # While games fill the cores, BLAS's threads wait for each other.
        rows = _rows(totals, records, _ranking(totals, records, conditions.rank_by), rounds_won)
    in_arena = store.meta("arena")
    house = [bot.name for bot in totals.bots.values() if bot.kind == "house" and in_arena]
    if house:
        rows = _ranked_without(house, rows)
    ids = {bot.name: bot.id for bot in totals.bots.values()}
    ranked = [ids[row.bot] for row in rows]
    all_seats = Tally.of_all(list(records.values()))
    scheduled = sum(totals.schedule.contests.values()) // totals.players
    swiss_points = rounds.merits if conditions.format == "swiss" else {}
    return Standings(
        complete=not any(row.games_left for row in rows),
        games=all_seats.contests // totals.players,
        waiting_games=pending_contests(store),
        planned_games=scheduled + contests_to_come(so_far),
        hands=all_seats.hands // totals.players,
        decisions=all_seats.decisions // totals.players,
        players=conditions.rules.players,
        best_of=conditions.rules.best_of,
        rank_by=conditions.rank_by,
        even_schedule=totals.even,
        sandbox=conditions.sandbox,
        rows=rows,
        crosstable=totals.crosstable(ranked, ranked) if crosstable else {},
        thinking={totals.bots[bot].name: _thinking(records[bot]) for bot in ranked},
        faults=_faults(store, totals, ranked),
        seeds=[
            Seed(seed.hash, seed.published)
            for seed in store.seeds()
            if seed.id in totals.schedule.seeds
        ],
        format=conditions.format,
        house=house,
        planned_rounds=len(rounds.names),
        rounds=_rounds_json(rounds, totals),
        rules_name=rules_name(conditions.rules),
        match_points={totals.bots[bot].name: points for bot, points in swiss_points.items()},
    )


def _ranking(totals: Totals, records: dict[int, Tally], rank_by: str) -> _Ranking:
    count = len(totals.bots)
    elo = deciding = fit_elo(count, totals.matchups["score"])
    skill: dict[int, float] = {}
    if rank_by == "points":
        deciding = fit_points(count, totals.matchups["total"])
    elif rank_by == "skill":
        adjusted = totals.matchups["skill"]
        sums = np.bincount(adjusted.bots.ravel(), adjusted.sums.ravel(), count).tolist()
        for (bot, record), total in zip(records.items(), sums, strict=True):
            skill[bot] = round(total / (record.contests or 1), 6) + 0.0
        # An adjusted score can stray below 0 or above 1, where no rating could explain it.
        possible = adjusted.sums.clip(0, totals.matchups["score"].sums.sum(1, keepdims=True))
        deciding = fit_elo(count, adjusted._replace(sums=possible), prior_noise=_SKILL_NOISE)
    even = totals.even
    keys: dict[int, tuple[float, ...]] = {}
    for bot, record in records.items():
        score, margin = record.score, record.margin
        # Raw results against different opponents are not comparable, so the fit comes first.
        fitted = 0.0 if even else round(deciding.values[totals.places[bot]], 3)
        key: tuple[float, ...] = score > 0, fitted, score, margin
        if rank_by == "points":
            key = fitted, margin, score
        elif skill:
            key = even or score > 0, fitted, skill[bot], score, margin
        keys[bot] = (record.contests > 0, *key)
    return _Ranking(keys, elo, deciding, skill)


def _rows(
    totals: Totals, records: dict[int, Tally], ranking: _Ranking, rounds_won: dict[int, float]
) -> list[Row]:
    """In a knock-out, `rounds_won` alone decides the ranks."""
    keys, elo, deciding, skill = ranking
    by_name = sorted(totals.bots, key=lambda bot: totals.bots[bot].name.casefold())
    order = sorted(by_name, key=keys.__getitem__, reverse=True)
    if rounds_won:
        keys = {bot: (won,) for bot, won in rounds_won.items()}
        order.sort(key=keys.__getitem__, reverse=True)
    sorted_keys = [keys[bot] for bot in order]
    # More games cannot place a bot that forfeits them all. One that has none counts as such.
    always_forfeit = {b for b, t in records.items() if t.forfeits == t.losses == t.contests}

    rows = []
    for bot, below in zip_longest(order, order[1:]):
        record, place = records[bot], totals.places[bot]
        left = max(0, totals.schedule.contests.get(bot, 0) - record.contests)
        too_close, more = False, None
        if below is not None and not rounds_won and always_forfeit.isdisjoint([bot, below]):
            too_close, more = _separation(totals, deciding, bot, below)
        rows.append(
            Row(
                rank=sorted_keys.index(keys[bot]) + 1,
                bot=totals.bots[bot].name,
                games=record.contests,
                wins=record.wins,
                losses=record.losses,
                draws=record.draws,
                forfeits=record.forfeits,
                score=record.score,
                elo=_rounded(elo.values[place]),
                elo_error=_rounded(elo.error(place)),
                margin=record.margin,
                too_close_to_next=too_close,
                games_to_separate=more,
                provisional=left > 0,
                games_left=left,
                version=totals.bots[bot].version,
            )
        )
        if skill:
            rows[-1] = rows[-1]._replace(
                skill_score=skill[bot],
                skill_elo=_rounded(deciding.values[place]),
                skill_elo_error=_rounded(deciding.error(place)),
            )
    return rows


def _ranked_without(house: list[str], rows: list[Row]) -> list[Row]:
    """An arena's house bots are only benchmarks, so they take no place from an entrant."""
    ranks = [row.rank for row in rows if row.bot not in house]
    return [
        row._replace(rank=1 + (len(ranks) if row.bot in house else ranks.index(row.rank)))
        for row in rows
    ]


def _separation(
    totals: Totals, deciding: Estimates, bot: int, below: int
) -> tuple[bool, int | None]:
    gap, error = deciding.gap(totals.places[bot], totals.places[below])
    if gap > error:
        return False, None
    played = float(totals.met.mean())
    more = games_to_separate(gap, error, played)
    return True, more if more and more <= max(_MOST_GAMES_ADVISED, played) else None


def _thinking(tally: Tally) -> Thinking:
    return Thinking(round(tally.thinking / (tally.answers or 1), 7), round(tally.longest_wait, 7))


def _faults(store: Store, totals: Totals, ranked: list[int]) -> list[Faults]:
    found = [each for each in results.fault_tallies(store, counted=True) if each.bot in totals.bots]
    found.sort(key=lambda each: (ranked.index(each.bot), -each.games, each.kind))
    return [Faults(totals.bots[bot].name, kind.value, *rest) for bot, kind, *rest in found]


def _rounds_json(rounds: Rounds, totals: Totals) -> list[dict[str, Any]]:
    bots = totals.bots

    def match_json(match: Match) -> dict[str, Any]:
        return {
            "bots": [bots[bot].name for bot in match.bots],
            "seeds": [totals.places[bot] + 1 for bot in match.bots],
            "scores": list(match.scores),
            "points": list(match.points),
            "finished": match.finished,
            "winner": None if match.winner is None else bots[match.winner].name,
            "decided_by": match.decided_by,
            "pairings": [pairing.id for pairing in match.pairings],
        }

    return [
        {
            "round": number,
            "name": name,
            "finished": all(match.finished for match in matches),
            "matches": [match_json(match) for match in matches],
        }
        for number, (name, matches) in enumerate(zip(rounds.names, rounds.begun, strict=False), 1)
    ]


def _rounded(elo: float) -> float:
    return round(elo, 2) + 0.0  # adding 0.0 turns -0.0 into 0.0
