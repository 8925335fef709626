"""Count a duel's games in the order of the schedule, and say how it stands.

The test reads pairs of games on one deal. When the two bots play each other, a pair is the deal
from both seats. Against a pool, it is the new bot's game and the old bot's game against one
opponent. The order of finishing would put short games first, so games wait here for their turn.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from math import ceil
from typing import Any, NamedTuple

from upcard import Outcome
from upcard_referee.errors import InputError, flag
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.stats.skill import series_luck
from upcard_referee.stats.sprt import (
    BOUND,
    NORMALIZED_ELO,
    Comparison,
    Pentanomial,
    SequentialTest,
    elo_of,
    score_of,
)
from upcard_referee.text import plural, skill_percent
from upcard_referee.tournament.duel import ELO

_ELO_RANGE = 0.1, 200
_LEAST_SCORE = 0.07
"""Against a far stronger or weaker pool, a gain in Elo is sized as it would be at this score."""


class Verdict(StrEnum):
    BETTER = "better"
    NOT_BETTER = "not_better"
    NO_WORSE = "no_worse"
    WORSE = "worse"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Question:
    """What a duel is to decide. It is stored with the games."""

    elo: float = ELO
    normalized: bool = False
    no_worse: bool = False
    by_skill: bool = True

    def __post_init__(self) -> None:
        least, most = _ELO_RANGE
        if not least <= self.elo <= most:
            raise InputError(f"{flag('elo')} must be from {least} to {most}, not {self.elo:g}.")

    @property
    def hypotheses(self) -> tuple[float, float]:
        return (-self.elo, 0.0) if self.no_worse else (0.0, self.elo)


class Result(NamedTuple):
    """One contest, as one bot saw it."""

    half_wins: int
    luck: float

    @property
    def score(self) -> float:
        return self.half_wins / 2

    @property
    def skill(self) -> float:
        return self.score - self.luck


class PlayedContest(NamedTuple):
    """A contest of two bots. The outcomes and the luck are by the bots' ids."""

    games: list[GameRecord]
    outcomes: dict[int, Outcome]
    luck: dict[int, float]


def played_contests(games: Iterable[GameRecord], best_of: int) -> Iterator[PlayedContest]:
    """Group games that are in schedule order. One whose luck was not measured has none."""
    for _, grouped in groupby(games, lambda game: game.contest):
        contest = list(grouped)
        seats, luck = contest[-1].seats, series_luck(contest, best_of)
        outcomes = {seat.bot: seat.contest_outcome or seat.outcome for seat in seats}
        yield PlayedContest(contest, outcomes, {seats[0].bot: luck, seats[1].bot: -luck})


class Duel:
    def __init__(
        self,
        new: Entry,
        old: Entry,
        question: Question,
        pool: Sequence[Entry] = (),
        best_of: int = 1,
    ) -> None:
        self.new, self.old, self.question, self.pool = new, old, question, pool
        self.test, self.results = SequentialTest(), Pentanomial()
        self.real, self.skill = Comparison(), Comparison()
        self.by_opponent = defaultdict[Entry, Comparison](Comparison)
        self.outcomes = Counter[Outcome]()
        """How many contests the new bot won, lost and drew."""
        self.forfeits = Counter[Entry]()
        self.first_fault: int | None = None
        """The id of the first game that was forfeited."""
        self.tables = [(bot, other) for other in pool for bot in (new, old)] or [(new, old)]
        """Who plays whom. The first at each table is a bot under test."""
        self._waiting = {frozenset((a.id, b.id)): deque[PlayedContest]() for a, b in self.tables}
        self._best_of, self._noun = best_of, "series" if best_of > 1 else "game"
        self._deciding = self.skill if question.by_skill else self.real

    def add(self, games: Iterable[GameRecord]) -> None:
        """Take the next contests of any tables."""
        for contest in played_contests(games, self._best_of):
            self._waiting[frozenset(contest.outcomes)].append(contest)
        legs = 1 if self.pool else 2
        # What comes after the verdict is left out, so that timing cannot change the answer.
        while not self.test.decided and min(map(len, self._waiting.values())) >= legs:
            self.add_results([self._next(*table) for table in self.tables for _ in range(legs)])

    def add_results(self, results: Sequence[Result]) -> None:
        """Count one pair against each opponent. `results` has the two games of each in turn."""
        low, high = map(self._pair_score_at, self.question.hypotheses)
        scores = []
        opponents = self.pool or [self.old]
        for opponent, first, second in zip(opponents, results[::2], results[1::2], strict=True):
            # Without a pool, the second game is the new bot's too, so turn it into the old bot's.
            new, old = first, second if self.pool else Result(2 - second.half_wins, -second.luck)
            self.results = self.results.with_pair(new.half_wins + 2 - old.half_wins)
            self.real.add(new.score, old.score)
            self.skill.add(new.skill, old.skill)
            deciding = (new.skill, old.skill) if self.question.by_skill else (new.score, old.score)
            scores.append(self.by_opponent[opponent].add(*deciding))
        self.test.add(scores, low, high)

    def _next(self, bot: Entry, other: Entry) -> Result:
        games, outcomes, luck = self._waiting[frozenset((bot.id, other.id))].popleft()
        for game in games:
            for fault in game.faults:
                self.forfeits[bot if game.seats[fault.seat].bot == bot.id else other] += 1
                self.first_fault = self.first_fault or game.id
        if bot is self.new:
            self.outcomes[outcomes[bot.id]] += 1
        # A game that both forfeit favours neither, like a draw.
        lead = (outcomes[bot.id] is Outcome.WIN) - (outcomes[other.id] is Outcome.WIN)
        return Result(1 + lead, luck[bot.id])

    def _pair_score_at(self, elo: float) -> float:
        """Return the mean score of a pair if the new bot leads the old by this much."""
        if self.question.normalized:
            # The unit is the spread of the real results, also in a test by skill.
            return 0.5 + elo * self.results.deviation / NORMALIZED_ELO
        if not self.pool:
            return score_of(elo)
        old = min(max(self._deciding.old.score, _LEAST_SCORE), 1 - _LEAST_SCORE)
        return 0.5 + (score_of(elo_of(old) + elo) - old) / 2

    @property
    def games(self) -> int:
        return 2 * self.results.pairs

    @property
    def answers(self) -> tuple[Verdict, Verdict]:
        """The verdicts for the lower hypothesis and for the higher."""
        if self.question.no_worse:
            return Verdict.WORSE, Verdict.NO_WORSE
        return Verdict.NOT_BETTER, Verdict.BETTER

    @property
    def verdict(self) -> Verdict:
        return self.answers[self.test.llr > 0] if self.test.decided else Verdict.UNDECIDED

    def _lead(self, *, by_skill: bool) -> tuple[float, float]:
        """Return the new bot's lead in Elo, and its error."""
        if self.pool:
            both = self.skill if by_skill else self.real
            return both.elo, both.elo_error
        pairs = self.skill.pairs if by_skill else self.results
        return pairs.elo, pairs.elo_error

    @property
    def _rating(self) -> str:
        elo, error = self._lead(by_skill=self.question.by_skill)
        return f"{elo:+z.0f} ± {ceil(error)} Elo"

    @property
    def progress(self) -> str:
        games = plural(self.games, self._noun)
        return f"{games} ({self._rating})" if self.games else games

    def text(self) -> str:
        """Return the verdict in one sentence, and a line for each opponent of a pool."""
        new, old, games = self.new.name, self.old.name, plural(self.games, self._noun)
        answer = f"{new} is {self.verdict.replace('_', ' ')} than {old}"
        if self.verdict is Verdict.UNDECIDED:
            answer = f"{new} against {old} is undecided at the limit of games"
        if self.pool:
            ours, theirs = map(skill_percent, (self._deciding.new.score, self._deciding.old.score))
            facts = f"{new} scored {ours} and {old} {theirs} in {games} against the pool"
            facts += ", with the luck taken out" * self.question.by_skill
        else:
            facts = f"{new} scored {self.results.score:.1%} in {games}"
            if self.question.by_skill:
                facts += f", or {skill_percent(self.skill.pairs.score)} with the luck taken out"
        forfeits = " and ".join(
            f"{bot.name} forfeited {plural(count, 'game')}" for bot, count in self.forfeits.items()
        )
        lines = [f"{answer}: {facts} ({self._rating}){', but ' if forfeits else ''}{forfeits}."]
        for opponent in self.pool:
            both = self.by_opponent[opponent]
            lines.append(
                f"  Against {opponent.name}: {skill_percent(both.new.score)} and "
                f"{skill_percent(both.old.score)}, a difference of "
                f"{both.difference:+z.1%} ± {100 * both.error:.1f}."
            )
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        results, question = self.results, self.question
        elo, elo_error = self._lead(by_skill=False)
        data = {
            "verdict": self.verdict,
            "new": self.new.name,
            "old": self.old.name,
            "games": self.games,
            "wins": self.outcomes[Outcome.WIN],
            "losses": self.outcomes[Outcome.LOSS],
            "draws": self.outcomes[Outcome.DRAW],
            "forfeits": {"new": self.forfeits[self.new], "old": self.forfeits[self.old]},
            "pentanomial": results.counts,
            "score": self.real.new.score if self.pool else results.score,
            "elo": elo,
            "elo_error": elo_error,
            "normalized_elo": results.normalized_elo,
            "normalized_elo_error": results.normalized_elo_error,
            "superiority": results.superiority,
            "hypotheses": question.hypotheses,
            "normalized": question.normalized,
            "llr": self.test.llr,
            "llr_bounds": [-BOUND, BOUND],
            "rank_by": "skill" if question.by_skill else "wins",
        }
        if question.by_skill:
            data["skill_score"] = (self.skill.new if self.pool else self.skill.pairs).score
            data["skill_elo"], data["skill_elo_error"] = self._lead(by_skill=True)
        if self.pool:
            data["old_score"] = self.real.old.score
            data["against"] = [self._against(opponent) for opponent in self.pool]
        return data

    def _against(self, opponent: Entry) -> dict[str, Any]:
        both = self.by_opponent[opponent]
        return {
            "opponent": opponent.name,
            "games": 2 * both.pairs.count,
            "forfeits": self.forfeits[opponent],
            "new_score": both.new.score,
            "old_score": both.old.score,
            "difference": both.difference,
            "difference_error": both.error,
        }
