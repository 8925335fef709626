"""Follow a duel's games, and say how it stands.

The state of a duel's sequential test, updated after each pair of games.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import ceil
from typing import Any

from upcard import FaultKind, Outcome
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.stats.pairs import AdjustedPairs, Pentanomial
from upcard_referee.stats.sprt import BOUND, Hypotheses
from upcard_referee.text import plural, skill_percent


class Verdict(StrEnum):
    BETTER = "better"
    NOT_BETTER = "not_better"
    UNDECIDED = "undecided"


@dataclass
class SequentialTest:
    hypotheses: Hypotheses
    adjusted: AdjustedPairs | None = None
    """Give an empty one to decide by luck-adjusted scores, and None to decide by wins."""
    results: Pentanomial = field(default_factory=Pentanomial)
    llr: float = 0.0

    @property
    def verdict(self) -> Verdict:
        if abs(self.llr) < BOUND:
            return Verdict.UNDECIDED
        return Verdict.BETTER if self.llr > 0 else Verdict.NOT_BETTER

    @property
    def decided(self) -> bool:
        return self.verdict is not Verdict.UNDECIDED

    def add_pair(self, half_wins: int, luck: float = 0.0) -> None:
        """Add pairs in schedule order. The order of finishing would put short games first.

        `luck` is the first bot's, added up over both games.
        """
        self.results = self.results.with_pair(half_wins)
        if self.adjusted is None:
            self.llr = self.hypotheses.llr(self.results)
        else:
            self.adjusted = self.adjusted.with_pair(half_wins / 4 - luck / 2)
            self.llr = self.hypotheses.adjusted_llr(self.adjusted, self.results)


@dataclass
class Duel:
    new: Entry
    old: Entry
    test: SequentialTest
    noun: str = "game"
    """The word for a contest in messages: "game" or "series"."""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """How many contests the new bot won, lost and drew."""
    forfeits: Counter[Entry] = field(default_factory=Counter)
    first_faults: dict[Entry, tuple[int, FaultRecord]] = field(default_factory=dict)
    """Each bot's first fault, with the id of its game."""
    no_starts: dict[Entry, FaultRecord] = field(default_factory=dict)
    _first_leg: tuple[int, float] | None = None

    @property
    def games(self) -> int:
        return self.outcomes.total()

    def add(self, contest: Sequence[GameRecord], luck: float = 0.0) -> None:
        """Count the next contest of the schedule, given the luck of its seat 0."""
        for game in contest:
            for fault in game.faults:
                bot = self.new if game.seats[fault.seat].bot == self.new.id else self.old
                self.forfeits[bot] += 1
                self.first_faults.setdefault(bot, (game.id, fault))
                if fault.kind is FaultKind.NO_START:
                    self.no_starts[bot] = fault
        final = {seat.bot: seat.contest_outcome or seat.outcome for seat in contest[-1].seats}
        self.outcomes[final[self.new.id]] += 1
        # A game that both forfeit favours neither, like a draw.
        half_wins = 1 + (final[self.new.id] is Outcome.WIN) - (final[self.old.id] is Outcome.WIN)
        if contest[-1].seats[0].bot != self.new.id:
            luck = -luck
        if self._first_leg is None:
            self._first_leg = half_wins, luck
        else:
            self.test.add_pair(self._first_leg[0] + half_wins, self._first_leg[1] + luck)
            self._first_leg = None

    @property
    def progress(self) -> str:
        games = plural(self.games, self.noun)
        return f"{games} ({self._rating})" if self.test.results.pairs else games

    @property
    def _rating(self) -> str:
        results = self.test.adjusted or self.test.results
        return f"{results.elo:+z.0f} ± {ceil(results.elo_error)} Elo"

    def sentence(self) -> str:
        new, old = self.new.name, self.old.name
        answer = {
            Verdict.BETTER: f"{new} is better than {old}",
            Verdict.NOT_BETTER: f"{new} is not better than {old}",
            Verdict.UNDECIDED: f"{new} against {old} is undecided at the limit of games",
        }[self.test.verdict]
        forfeits = " and ".join(
            f"{bot.name} forfeited {plural(count, 'game')}" for bot, count in self.forfeits.items()
        )
        facts = f"{new} scored {self.test.results.score:.1%} in {plural(self.games, self.noun)}"
        if self.test.adjusted:
            facts += f", or {skill_percent(self.test.adjusted.score)} with the luck taken out"
        facts += f" ({self._rating})"
        return f"{answer}: {facts}{', but ' if forfeits else ''}{forfeits}."

    def to_json(self) -> dict[str, Any]:
        results, hypotheses, adjusted = self.test.results, self.test.hypotheses, self.test.adjusted
        skill = adjusted and {
            "skill_score": adjusted.score,
            "skill_elo": adjusted.elo,
            "skill_elo_error": adjusted.elo_error,
        }
        return {
            "verdict": self.test.verdict,
            "new": self.new.name,
            "old": self.old.name,
            "games": self.games,
            "wins": self.outcomes[Outcome.WIN],
            "losses": self.outcomes[Outcome.LOSS],
            "draws": self.outcomes[Outcome.DRAW],
            "forfeits": {"new": self.forfeits[self.new], "old": self.forfeits[self.old]},
            "pentanomial": results.counts,
            "score": results.score,
            "elo": results.elo,
            "elo_error": results.elo_error,
            "normalized_elo": results.normalized_elo,
            "normalized_elo_error": results.normalized_elo_error,
            "superiority": results.superiority,
            "hypotheses": [hypotheses.low, hypotheses.high],
            "normalized": hypotheses.normalized,
            "llr": self.test.llr,
            "llr_bounds": [-BOUND, BOUND],
            "rank_by": "skill" if adjusted else "wins",
            **(skill or {}),
        }
