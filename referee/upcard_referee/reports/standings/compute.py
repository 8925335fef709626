"""Work out the standings of a file, from the pairings whose bots are all current."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import zip_longest
from operator import add
from typing import Any, Literal, NamedTuple

from upcard_referee import limits
from upcard_referee.reports.rulebook import rules_name
from upcard_referee.reports.standings.model import Cell, Faults, Row, Seed, Standings, Thinking
from upcard_referee.schedule.pairing import Match, Results, Tally
from upcard_referee.schedule.rounds import Rounds, contests_to_come, rounds_of
from upcard_referee.settings.run_options import OPTIONS
from upcard_referee.stats.ratings import Estimates, Matchup, fit_elo, fit_points, games_to_separate
from upcard_referee.stats.skill import SkillSums
from upcard_referee.store import results
from upcard_referee.store.luck import Progress, skill_sums
from upcard_referee.store.reader import Store, damaged
from upcard_referee.store.results import stored_results
from upcard_referee.store.writer import pending_contests

_SKILL_NOISE = 0.3
"""The variance of a luck-adjusted result is at most about this share of a plain result's."""


class Totals:
    """The sums that the standings are made from. Bots are identified by their entries' ids."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.players = store.conditions.rules.players
        self.bots = {id_: bot for id_, bot in store.bots().items() if bot.current}
        self.places = {id_: place for place, id_ in enumerate(self.bots)}
        current = set(self.bots)
        self.pairings = {p.id: p for p in store.pairings() if current.issuperset(p.bots)}
        self.tables: dict[int, dict[int, Tally]] = defaultdict(dict)
        """Each pairing's tallies, in the order of the bots' ids."""
        for (pairing, bot), tally in results.tallies(store).items():
            if pairing in self.pairings:
                self.tables[pairing][bot] = tally
        self._tables_of: dict[int, list[dict[int, Tally]]] = {bot: [] for bot in self.bots}
        self.met: Counter[tuple[int, ...]] = Counter()
        """The contests of each group of bots."""
        for pairing, table in self.tables.items():
            bots = tuple(sorted(self.pairings[pairing].bots))
            if tuple(table) != bots or not table[bots[0]].contests:
                raise damaged(store.path, f"the results of pairing {pairing} do not fit its bots")
            self.met[bots] += table[bots[0]].contests
            for bot in bots:
                self._tables_of[bot].append(table)
        self.records = {
            bot: Tally.of_all([table[bot] for table in tables])
            for bot, tables in self._tables_of.items()
        }

    @property
    def even(self) -> bool:
        """Whether every possible group of bots has played, and all equally often."""
        everyone_met = len(self.met) == math.comb(len(self.bots), self.players)
        return not self.met or (everyone_met and len(set(self.met.values())) == 1)

    def games_left(self) -> Counter[int]:
        left = Counter({bot: -record.contests for bot, record in self.records.items()})
        for pairing in self.pairings.values():
            for bot in pairing.bots:
                left[bot] += pairing.contests
        return +left

    def crosstable(self, bots: list[int], opponents: list[int]) -> dict[str, dict[str, Cell]]:
        """Return each bot's record at the tables that it shared with each opponent."""
        found = {}
        for bot in bots:
            met: dict[int, list[Tally]] = defaultdict(list)
            for table in self._tables_of[bot]:
                for other in table:
                    met[other].append(table[bot])
            found[self.bots[bot].name] = {
                self.bots[other].name: _cell(Tally.of_all(met[other]))
                for other in opponents
                if other != bot and other in met
            }
        return found

    def skill_matchups(self, progress: Progress | None) -> tuple[list[Matchup], dict[int, float]]:
        """Return the input to a fit of luck-adjusted results, and each bot's mean of them."""
        by_bots: dict[tuple[int, int], list[SkillSums]] = defaultdict(list)
        for sums in skill_sums(self._store, self.pairings, progress).values():
            by_bots[sums.bots].append(sums)
        matchups, scored = [], dict.fromkeys(self.bots, 0.0)
        for bots, parts in by_bots.items():
            contests, deals = (
                sum(each.contests for each in parts),
                sum(each.deals for each in parts),
            )
            rows = [(*each.sums, *each.products) for each in parts]
            first, second, *products = map(math.fsum, zip(*rows, strict=True))
            scored[bots[0]] += first
            scored[bots[1]] += second
            # An adjusted score can stray below 0 or above 1, where no rating could explain it.
            decided = round(first + second, 3)
            first = min(max(first, 0.0), decided)
            places = tuple(self.places[bot] for bot in bots)
            matchups.append(Matchup(places, contests, deals, (first, decided - first), products))
        games = {bot: record.contests or 1 for bot, record in self.records.items()}
        return matchups, {bot: round(scored[bot] / games[bot], 6) + 0.0 for bot in self.bots}

    def matchups(self, measure: Literal["score", "total"]) -> list[Matchup]:
        """Return the input to a fit. Several pairings of the same bots make one matchup."""
        products = results.products(self._store, measure)
        matchups: dict[tuple[int, ...], Matchup] = {}
        for pairing, table in self.tables.items():
            bots, seats = tuple(map(self.places.__getitem__, table)), list(table.values())
            sums = [t.points if measure == "total" else t.wins + t.draws / 2 for t in seats]
            contests, (deals, *terms) = seats[0].contests, products[pairing]
            if earlier := matchups.get(bots):
                contests += earlier.contests
                deals += earlier.deals
                sums = list(map(add, sums, earlier.sums))
                terms = list(map(add, terms, earlier.products))
            matchups[bots] = Matchup(bots, contests, int(deals), sums, terms)
        return list(matchups.values())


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
    totals = Totals(store)
    so_far = stored_results(store) if conditions.has_rounds else Results(conditions, [])
    rounds = rounds_of(so_far)
    rounds_won = rounds.merits if conditions.format == "knockout" else {}
    rows = _rows(totals, _ranking(totals, conditions.rank_by, progress), rounds_won)
    in_arena = store.meta("arena")
    house = [bot.name for bot in totals.bots.values() if bot.kind == "house" and in_arena]
    if house:
        rows = _ranked_without(house, rows)
    ids = {bot.name: bot.id for bot in totals.bots.values()}
    ranked = [ids[row.bot] for row in rows]
    all_seats = Tally.of_all(list(totals.records.values()))
    seeds_used = {pairing.seed_id for pairing in totals.pairings.values()}
    scheduled = sum(pairing.contests for pairing in totals.pairings.values())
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
        thinking={totals.bots[bot].name: _thinking(totals.records[bot]) for bot in ranked},
        faults=_faults(store, totals, ranked),
        seeds=[Seed(seed.hash, seed.published) for seed in store.seeds() if seed.id in seeds_used],
        format=conditions.format,
        house=house,
        planned_rounds=len(rounds.names),
        rounds=_rounds_json(rounds, totals),
        rules_name=rules_name(conditions.rules),
        match_points={totals.bots[bot].name: points for bot, points in swiss_points.items()},
    )


def _ranking(totals: Totals, rank_by: str, progress: Progress | None) -> _Ranking:
    count = len(totals.bots)
    elo = deciding = fit_elo(count, totals.matchups("score"))
    skill: dict[int, float] = {}
    if rank_by == "points":
        deciding = fit_points(count, totals.matchups("total"))
    elif rank_by == "skill":
        matchups, skill = totals.skill_matchups(progress)
        deciding = fit_elo(count, matchups, prior_noise=_SKILL_NOISE)
    even = totals.even
    keys: dict[int, tuple[float, ...]] = {}
    for bot, record in totals.records.items():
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


def _rows(totals: Totals, ranking: _Ranking, rounds_won: dict[int, float]) -> list[Row]:
    """In a knock-out, `rounds_won` alone decides the ranks."""
    keys, elo, deciding, skill = ranking
    by_name = sorted(totals.bots, key=lambda bot: totals.bots[bot].name.casefold())
    order = sorted(by_name, key=keys.__getitem__, reverse=True)
    if rounds_won:
        keys = {bot: (won,) for bot, won in rounds_won.items()}
        order.sort(key=keys.__getitem__, reverse=True)
    sorted_keys = [keys[bot] for bot in order]
    left = totals.games_left()
    # More games cannot place a bot that forfeits them all, such as one that cannot start.
    always_forfeit = {b for b, t in totals.records.items() if t.forfeits == t.losses == t.contests}

    rows = []
    for bot, below in zip_longest(order, order[1:]):
        record, place = totals.records[bot], totals.places[bot]
        too_close, more = _separation(totals, deciding, bot, None if rounds_won else below)
        if below in always_forfeit or bot in always_forfeit:
            too_close, more = False, None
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
                provisional=left[bot] > 0,
                games_left=left[bot],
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
    totals: Totals, deciding: Estimates, bot: int, below: int | None
) -> tuple[bool, int | None]:
    if below is None or not totals.records[below].contests:
        return False, None
    gap, error = deciding.gap(totals.places[bot], totals.places[below])
    if gap > error:
        return False, None
    games_a_table = totals.met.total() / len(totals.met)
    more = games_to_separate(gap, error, games_a_table)
    return True, more if more and more <= limits.GAMES_PER_PAIRING else None


def _cell(met: Tally) -> Cell:
    return Cell(met.contests, met.wins, met.losses, met.draws, met.score, met.margin)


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
