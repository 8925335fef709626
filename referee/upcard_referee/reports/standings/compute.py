"""Work out the standings of a file, from the pairings whose bots are all current."""

import math
from dataclasses import replace
from itertools import permutations, zip_longest
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from upcard_referee.reports.rulebook import rules_name
from upcard_referee.reports.standings.model import Cell, Faults, Row, Seed, Standings
from upcard_referee.schedule.formats import Rounds, contests_to_come, rounds_of
from upcard_referee.schedule.pairing import Match, Results, Tally
from upcard_referee.settings.run_options import OPTIONS
from upcard_referee.stats.ratings import Estimates, fit_elo, fit_points, games_to_separate
from upcard_referee.store import results
from upcard_referee.store.game_list import counted_play
from upcard_referee.store.luck import Progress, luck_of
from upcard_referee.store.reader import Store, damaged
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
        (seated, met, _, scores, _), ids = by_id["score"], list(self.bots)
        if not np.isin(seated, ids).all():
            raise damaged(store.path, "it has games of a bot that it does not list")
        places = np.searchsorted(ids, seated)
        self.matchups = {name: each._replace(bots=places) for name, each in by_id.items()}
        everyone_met = len(met) == math.comb(len(ids), self.players)
        self.even = not len(met) or (everyone_met and bool(met.min() == met.max()))
        """Whether every possible group of bots has played, and all equally often."""
        draws, totals = by_id["draws"].sums, by_id["total"].sums
        wins, leads = scores - draws / 2, self.players * totals - totals.sum(1, keepdims=True)
        counts = np.stack(np.broadcast_arrays(met[:, None], wins, draws, leads), 2).astype(int)
        self._sums = np.zeros((len(ids), len(ids), 4), int)
        """A bot's contests, wins, draws and lead at the tables that it shared with another."""
        for seat, other in permutations(range(self.players), 2):
            np.add.at(self._sums, (places[:, seat], places[:, other]), counts[:, seat])

    def records(self, play: dict[int, Tally]) -> dict[int, Tally]:
        """Add each bot's results to its `counted_play`, so that no game is read for them again."""
        overall = self._sums.sum(1) // (self.players - 1)
        return {
            bot: Tally.of_all([self._tally(*sums), play.get(bot, Tally())])
            for bot, sums in zip(self.bots, overall.tolist(), strict=True)
        }

    def crosstable(self, bots: list[int], opponents: list[int]) -> dict[str, dict[str, Cell]]:
        """Return each bot's record at the tables that it shared with each opponent."""
        found: dict[str, dict[str, Cell]] = {}
        for bot in bots:
            row, cells = self._sums[self.places[bot]].tolist(), {}
            for other in opponents:
                if (met := self._tally(*row[self.places[other]])).contests:
                    record = met.contests, met.wins, met.losses, met.draws
                    cells[self.bots[other].name] = Cell(*record, met.score, met.margin)
            found[self.bots[bot].name] = cells
        return found

    def _tally(self, contests: int, wins: int, draws: int, lead: int) -> Tally:
        return Tally(contests, wins, draws, lead=lead, opponents=contests * (self.players - 1))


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
    bots, records = totals.bots, totals.records(counted_play(store))
    so_far = results.stored_results(store) if conditions.has_rounds else Results(conditions, [])
    rounds, in_arena = rounds_of(so_far), store.meta("arena")
    rounds_won = rounds.merits if conditions.format == "knockout" else {}
    swiss_points = rounds.merits if conditions.format == "swiss" else {}
    house = [id_ for id_, bot in bots.items() if bot.kind == "house" and in_arena]
    with threadpool_limits(1):  # While games fill the cores, BLAS's threads wait for each other.
        rows = _rows(totals, records, conditions.rank_by, rounds_won, house)
    ranked, all_seats = list(rows), Tally.of_all(list(records.values()))
    faults = [each for each in results.fault_tallies(store, counted=True) if each.bot in bots]
    faults.sort(key=lambda each: (ranked.index(each.bot), -each.games, each.kind))
    seeds = [seed for seed in store.seeds() if seed.id in totals.schedule.seeds]
    scheduled = sum(totals.schedule.contests.values()) // totals.players
    return Standings(
        complete=not any(row.games_left for row in rows.values()),
        games=all_seats.contests // totals.players,
        waiting_games=pending_contests(store),
        planned_games=scheduled + contests_to_come(so_far),
        hands=all_seats.hands // totals.players,
        decisions=all_seats.decisions // totals.players,
        players=totals.players,
        best_of=conditions.rules.best_of,
        rank_by=conditions.rank_by,
        even_schedule=totals.even,
        sandbox=conditions.sandbox,
        rows=list(rows.values()),
        crosstable=totals.crosstable(ranked, ranked) if crosstable else {},
        thinking={bots[bot].name: _thinking(records[bot]) for bot in ranked},
        faults=[Faults(bots[bot].name, kind.value, *rest) for bot, kind, *rest in faults],
        seeds=[Seed(seed.hash, seed.published) for seed in seeds],
        format=conditions.format,
        house=[bots[bot].name for bot in house],
        planned_rounds=len(rounds.names),
        rounds=_rounds_json(rounds, totals),
        rules_name=rules_name(conditions.rules),
        match_points={bots[bot].name: points for bot, points in swiss_points.items()},
    )


def _fits(totals: Totals, rank_by: str) -> tuple[Estimates, Estimates]:
    """Return the fit of Elo, and the fit of whatever decides the ranks."""
    count, scores, adjusted = len(totals.bots), totals.matchups["score"], totals.matchups["skill"]
    elo = fit_elo(count, scores)
    if rank_by == "skill":
        # An adjusted score can stray below 0 or above 1, where no rating could explain it.
        possible = adjusted.sums.clip(0, scores.sums.sum(1, keepdims=True))
        return elo, fit_elo(count, adjusted._replace(sums=possible), prior_noise=_SKILL_NOISE)
    return elo, fit_points(count, totals.matchups["total"]) if rank_by == "points" else elo


def _rows(
    totals: Totals, records: dict[int, Tally], rank_by: str, won: dict[int, float], house: list[int]
) -> dict[int, Row]:
    """Return the rows by bot, best first. In a knock-out, the rounds `won` alone decide the ranks.

    An arena's `house` bots are only benchmarks, so they take no place from an entrant.
    """
    (elo, deciding), adjusted = _fits(totals, rank_by), totals.matchups["skill"]
    sums = np.bincount(adjusted.bots.ravel(), adjusted.sums.ravel(), len(records)).tolist()
    skill, by_skill = {}, rank_by == "skill"
    # A higher key ranks higher, and equal keys share a rank. Bots with no games come last.
    keys: dict[int, tuple[float, ...]] = {}
    for place, (bot, record) in enumerate(records.items()):
        played, score, margin = record.contests > 0, record.score, record.margin
        skill[bot] = round(sums[place] / (record.contests or 1), 6) + 0.0
        # Raw results against different opponents are not comparable, so the fit comes first.
        fitted = 0.0 if totals.even else round(deciding.values[place], 3)
        keys[bot] = {
            "wins": (played, score > 0, fitted, score, margin),
            "points": (played, fitted, margin, score),
            "skill": (played, totals.even or score > 0, fitted, skill[bot], score, margin),
        }[rank_by]
    order = sorted(records, key=lambda bot: totals.bots[bot].name.casefold())
    order.sort(key=keys.__getitem__, reverse=True)
    if won:
        keys = {bot: (rounds,) for bot, rounds in won.items()}
        order.sort(key=keys.__getitem__, reverse=True)
    ranking = [keys[bot] for bot in order if bot not in house]
    # More games cannot place a bot that forfeits them all. One that has none counts as such.
    always_forfeit = {b for b, t in records.items() if t.forfeits == t.losses == t.contests}

    rows = {}
    for bot, below in zip_longest(order, order[1:]):
        record, place = records[bot], totals.places[bot]
        left = max(0, totals.schedule.contests.get(bot, 0) - record.contests)
        too_close, more = False, None
        if below is not None and not won and always_forfeit.isdisjoint([bot, below]):
            too_close, more = _separation(totals, deciding, bot, below)
        rows[bot] = Row(
            rank=1 + (len(ranking) if bot in house else ranking.index(keys[bot])),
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
            skill_score=skill[bot] if by_skill else None,
            skill_elo=_rounded(deciding.values[place]) if by_skill else None,
            skill_elo_error=_rounded(deciding.error(place)) if by_skill else None,
        )
    return rows


def _separation(
    totals: Totals, deciding: Estimates, bot: int, below: int
) -> tuple[bool, int | None]:
    gap, error = deciding.gap(totals.places[bot], totals.places[below])
    if gap > error:
        return False, None
    played = float(totals.matchups["score"].contests.mean())
    more = games_to_separate(gap, error, played)
    return True, more if more and more <= max(_MOST_GAMES_ADVISED, played) else None


def _thinking(tally: Tally) -> dict[str, float]:
    mean = tally.thinking / (tally.answers or 1)
    return {"mean": round(mean, 7), "worst": round(tally.longest_wait, 7)}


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
