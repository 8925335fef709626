"""Work out the standings from a tournament's file.

Add up a file's results, over the pairings whose bots are all current.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import zip_longest
from operator import add
from typing import Literal, NamedTuple

from upcard_referee import limits
from upcard_referee.errors import InputError
from upcard_referee.reports.standings.model import Cell, Faults, Row, Seed, Standings, Thinking
from upcard_referee.reports.standings.rounds import rounds_json
from upcard_referee.schedule.pairing import Results
from upcard_referee.schedule.rounds import contests_to_come, rounds_of
from upcard_referee.settings.run_options import OPTIONS
from upcard_referee.stats.ratings import Estimates, Matchup, fit_elo, fit_points, games_to_separate
from upcard_referee.stats.skill import SkillSums
from upcard_referee.store import results
from upcard_referee.store.luck import Progress, skill_sums
from upcard_referee.store.reader import Store
from upcard_referee.store.results import stored_results
from upcard_referee.store.writer import pending_contests


@dataclass(slots=True)
class Record:
    """One bot's results over some pairings, in whole numbers so that ties are exact."""

    games: int = 0
    wins: int = 0
    draws: int = 0
    lead: int = 0
    """The bot's total less each opponent's, summed over opponents and games."""
    opponents: int = 0
    """The number of opponents, summed over games."""

    def add(self, other: Record) -> None:
        self.games += other.games
        self.wins += other.wins
        self.draws += other.draws
        self.lead += other.lead
        self.opponents += other.opponents

    @property
    def losses(self) -> int:
        return self.games - self.wins - self.draws

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / (self.games or 1)

    @property
    def margin(self) -> float:
        return self.lead / (self.opponents or 1)

    @property
    def exact_score_and_margin(self) -> tuple[Fraction, Fraction]:
        score = Fraction(2 * self.wins + self.draws, 2 * self.games or 1)
        return score, Fraction(self.lead, self.opponents or 1)


class Totals:
    """The sums that the standings are made from. Bots are identified by their entries' ids."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.players = store.conditions.rules.players
        self.bots = {id_: bot for id_, bot in store.bots().items() if bot.current}
        self.places = {id_: place for place, id_ in enumerate(self.bots)}
        self.pairings = {
            pairing.id: pairing
            for pairing in store.pairings()
            if all(map(self.bots.__contains__, pairing.bots))
        }
        self.tables: dict[int, list[results.Tally]] = defaultdict(list)
        """Each pairing's tallies, in the order of the bots' ids."""
        for tally in results.tallies(store):
            if tally.pairing in self.pairings:
                self.tables[tally.pairing].append(tally)

        self.records = {bot: Record() for bot in self.bots}
        self.against: dict[int, dict[int, Record]] = {bot: defaultdict(Record) for bot in self.bots}
        self.met: Counter[tuple[int, ...]] = Counter()
        for pairing, table in self.tables.items():
            seated = {tally.bot for tally in table if tally.contests}
            if len(table) != self.players or seated != set(self.pairings[pairing].bots):
                raise InputError(
                    f"{store.path} is damaged (the results of pairing {pairing} do not fit its "
                    "bots). Restore it from a copy."
                )
            self._add(table)

    def _add(self, table: list[results.Tally]) -> None:
        bots = tuple(tally.bot for tally in table)
        games, points = table[0].contests, sum(tally.total for tally in table)
        self.met[bots] += games
        for tally in table:
            lead = self.players * tally.total - points
            record = Record(games, tally.wins, tally.draws, lead, games * (self.players - 1))
            self.records[tally.bot].add(record)
            for other in bots:
                if other != tally.bot:
                    self.against[tally.bot][other].add(record)

    @property
    def even(self) -> bool:
        """Whether every possible group of bots has played, and all equally often."""
        everyone_met = len(self.met) == math.comb(len(self.bots), self.players)
        return not self.met or (everyone_met and len(set(self.met.values())) == 1)

    def games_left(self) -> Counter[int]:
        left: Counter[int] = Counter()
        for pairing in self.pairings.values():
            table = self.tables.get(pairing.id)
            if (unplayed := pairing.contests - (table[0].contests if table else 0)) > 0:
                for bot in pairing.bots:
                    left[bot] += unplayed
        return left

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
        games = {bot: record.games or 1 for bot, record in self.records.items()}
        return matchups, {bot: round(scored[bot] / games[bot], 6) + 0.0 for bot in self.bots}

    def matchups(self, measure: Literal["score", "total"]) -> list[Matchup]:
        """Return the input to a fit. Several pairings of the same bots make one matchup."""
        products = results.products(self._store, measure)
        matchups: dict[tuple[int, ...], Matchup] = {}
        for pairing, table in self.tables.items():
            bots = tuple(self.places[tally.bot] for tally in table)
            sums = [t.total if measure == "total" else t.wins + t.draws / 2 for t in table]
            contests, (deals, *terms) = table[0].contests, products[pairing]
            if earlier := matchups.get(bots):
                contests += earlier.contests
                deals += earlier.deals
                sums = list(map(add, sums, earlier.sums))
                terms = list(map(add, terms, earlier.products))
            matchups[bots] = Matchup(bots, contests, int(deals), sums, terms)
        return list(matchups.values())


_SortKey = tuple[float | Fraction, ...]
_SKILL_NOISE = 0.3
"""The variance of a luck-adjusted result is at most about this share of a plain result's."""


class _Ranking(NamedTuple):
    keys: dict[int, _SortKey]
    """A higher key ranks higher, and equal keys share a rank. Bots with no games come last."""
    elo: Estimates
    deciding: Estimates
    """The fit of whatever decides the ranks."""
    skill: dict[int, float]
    """Each bot's luck-adjusted score, when ranking by skill."""


def standings(
    store: Store, rank_by: str | None = None, progress: Progress | None = None
) -> Standings:
    """`rank_by` overrides the file's own. `progress` is told of any luck that is worked out."""
    conditions = store.conditions
    if rank_by is not None:
        conditions = replace(conditions, rank_by=OPTIONS["rank_by"].read(rank_by))
    totals = Totals(store)
    so_far = stored_results(store) if conditions.has_rounds else Results(conditions, [])
    rounds = rounds_of(so_far)
    rounds_won = rounds.merits if conditions.format == "knockout" else {}
    rows = _rows(store, totals, _ranking(totals, conditions.rank_by, progress), rounds_won)
    house = [
        bot.name for bot in totals.bots.values() if bot.kind == "house" and store.meta("arena")
    ]
    if house:
        rows = _ranked_without(house, rows)
    ids = {bot.name: bot.id for bot in totals.bots.values()}
    ranked = {row.bot: ids[row.bot] for row in rows}
    firsts = [table[0] for table in totals.tables.values()]
    seeds_used = {pairing.seed_id for pairing in totals.pairings.values()}
    thinking = _thinking(totals)
    scheduled = sum(pairing.contests for pairing in totals.pairings.values())
    swiss_points = rounds.merits if conditions.format == "swiss" else {}
    return Standings(
        complete=not any(row.games_left for row in rows),
        games=sum(tally.contests for tally in firsts),
        waiting_games=pending_contests(store),
        planned_games=scheduled + contests_to_come(so_far),
        hands=sum(tally.hands for tally in firsts),
        decisions=sum(tally.decisions for tally in firsts),
        players=conditions.rules.players,
        best_of=conditions.rules.best_of,
        rank_by=conditions.rank_by,
        even_schedule=totals.even,
        sandbox=conditions.sandbox,
        rows=rows,
        crosstable={name: _cells(totals.against[bot], ranked) for name, bot in ranked.items()},
        thinking={name: thinking[bot] for name, bot in ranked.items()},
        faults=_faults(store, totals, rows),
        seeds=[Seed(seed.hash, seed.published) for seed in store.seeds() if seed.id in seeds_used],
        format=conditions.format,
        house=house,
        planned_rounds=len(rounds.names),
        rounds=rounds_json(rounds, totals.bots),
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
    keys: dict[int, _SortKey] = {}
    for bot, record in totals.records.items():
        score, margin = record.exact_score_and_margin
        # Raw results against different opponents are not comparable, so the fit comes first.
        fitted = 0.0 if even else round(deciding.values[totals.places[bot]], 3)
        key: _SortKey = score > 0, fitted, score, margin
        if rank_by == "points":
            key = fitted, margin, score
        elif skill:
            key = even or score > 0, fitted, skill[bot], score, margin
        keys[bot] = (record.games > 0, *key)
    return _Ranking(keys, elo, deciding, skill)


def _rows(
    store: Store, totals: Totals, ranking: _Ranking, rounds_won: dict[int, float]
) -> list[Row]:
    """In a knock-out, `rounds_won` alone decides the ranks."""
    keys, elo, deciding, skill = ranking
    by_name = sorted(totals.bots, key=lambda bot: totals.bots[bot].name.casefold())
    order = sorted(by_name, key=keys.__getitem__, reverse=True)
    if rounds_won:
        keys = {bot: (won,) for bot, won in rounds_won.items()}
        order.sort(key=keys.__getitem__, reverse=True)
    sorted_keys = [keys[bot] for bot in order]
    left = totals.games_left()
    forfeits: Counter[int] = Counter()
    for pairing, bot, contests in results.contests_with_faults(store):
        forfeits[bot] += contests * (pairing in totals.pairings)
    # More games cannot place a bot that forfeits them all, such as one that cannot start.
    always_forfeit = {
        bot
        for bot, record in totals.records.items()
        if forfeits[bot] == record.losses == record.games
    }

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
                games=record.games,
                wins=record.wins,
                losses=record.losses,
                draws=record.draws,
                forfeits=forfeits[bot],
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
    if below is None or not totals.records[below].games:
        return False, None
    gap, error = deciding.gap(totals.places[bot], totals.places[below])
    if gap > error:
        return False, None
    games_a_table = totals.met.total() / len(totals.met)
    more = games_to_separate(gap, error, games_a_table)
    return True, more if more and more <= limits.GAMES_PER_PAIRING else None


def _cells(against: dict[int, Record], ranked: dict[str, int]) -> dict[str, Cell]:
    return {
        name: Cell(met.games, met.wins, met.losses, met.draws, met.score, met.margin)
        for name, opponent in ranked.items()
        if (met := against.get(opponent))
    }


def _thinking(totals: Totals) -> dict[int, Thinking]:
    tallies: dict[int, list[results.Tally]] = {bot: [] for bot in totals.bots}
    for table in totals.tables.values():
        for tally in table:
            tallies[tally.bot].append(tally)
    return {
        bot: Thinking(
            mean=round(sum(t.thinking for t in own) / (sum(t.answers for t in own) or 1), 7),
            worst=round(max((t.longest_wait for t in own), default=0.0), 7),
        )
        for bot, own in tallies.items()
    }


def _faults(store: Store, totals: Totals, rows: list[Row]) -> list[Faults]:
    found: dict[tuple[str, str], Faults] = {}
    for pairing, bot, kind, games, first in results.fault_tallies(store):
        if pairing in totals.pairings:
            key = totals.bots[bot].name, kind.value
            known = found.get(key, Faults(*key, 0, first))
            found[key] = Faults(*key, known.games + games, min(known.first_game, first))
    places = {row.bot: place for place, row in enumerate(rows)}
    return sorted(found.values(), key=lambda each: (places[each.bot], -each.games, each.kind))


def _rounded(elo: float) -> float:
    return round(elo, 2) + 0.0  # adding 0.0 turns -0.0 into 0.0
