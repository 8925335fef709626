"""Work out each student's grade from the stored games: scores, mark, status and remarks."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import hypot, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from upcard import FaultKind
from upcard_referee.classroom.games import counted_attempts
from upcard_referee.classroom.students import KeptCode
from upcard_referee.records.game import FaultRecord
from upcard_referee.records.privacy import Reader, fault_visible_to
from upcard_referee.records.replay import replay
from upcard_referee.stats.ratings import Z95
from upcard_referee.store.grading import Attempt, Benchmark, Grading, Member
from upcard_referee.store.luck import skill_sums
from upcard_referee.store.reader import Store
from upcard_referee.text import plural, skill_percent

_MOST_FAULTS = 5
_WHY_NO_GAMES = {"missing": "no submission", "no_start": "cannot play"}
_FAULT_IN_WORDS = {
    FaultKind.ERROR: "raised an exception",
    FaultKind.ILLEGAL_MOVE: "made an illegal move",
    FaultKind.TIMEOUT: "ran out of time",
    FaultKind.NO_START: "could not start",
    FaultKind.PROTOCOL: "broke the protocol",
}


class Result(NamedTuple):
    """One student's games against one benchmark. An error is half of a 95% interval."""

    games: int
    wins: int
    forfeits: int
    score: float
    score_error: float
    skill_score: float
    skill_error: float


@dataclass
class Grade:
    member: Member
    status: Literal["ok", "forfeited", "no_start", "missing"]
    reason: str | None = None
    """Why the bot did not play, or forfeited games. The student may read it."""
    results: dict[str, Result] = field(default_factory=dict)
    mark: float | None = None
    mark_error: float | None = None
    faults: list[tuple[FaultRecord, int]] = field(default_factory=list)
    """The outline of each different fault in the graded games, with the games that it cost."""
    duplicate_of: str | None = None
    plays_like: str | None = None
    feedback: str | None = None
    """The path of the student's page, within the output folder."""
    maybe_unmatched: bool = False
    """Whether the student has no submission while one that was given to nobody may be theirs."""

    def explain(self, sentence: str) -> None:
        sentence = self.member.with_own_name(sentence)
        self.reason = " ".join(filter(None, [self.reason, sentence])) or None

    @property
    def forfeits(self) -> int:
        return sum(result.forfeits for result in self.results.values())

    @property
    def flags(self) -> list[str]:
        """What the teacher should notice, each in a few words."""
        found = [_WHY_NO_GAMES[self.status]] if self.status in _WHY_NO_GAMES else []
        if self.maybe_unmatched:
            found = ["no submission matched"]
        found += [plural(self.forfeits, "forfeit")] * bool(self.forfeits)
        found += ["late"] * self.member.late
        if self.duplicate_of:
            found.append(f"same code as {self.duplicate_of}")
        if self.plays_like not in (None, self.duplicate_of):
            found.append(f"plays like {self.plays_like}")
        return found

    @property
    def in_words(self) -> str:
        if not self.results:
            return _WHY_NO_GAMES[self.status]
        parts = [f"{skill_percent(r.skill_score)} against {n}" for n, r in self.results.items()]
        scores = ", ".join(parts + [plural(self.forfeits, "forfeit")] * bool(self.forfeits))
        return scores if self.mark is None else f"{self.mark:g} points ({scores})"

    def to_json(self) -> dict[str, Any]:
        member = self.member
        return {
            "name": member.name,
            "id": member.id or None,
            "late": member.late,
            "status": self.status,
            "reason": self.reason,
            "mark": self.mark,
            "mark_error": self.mark_error,
            "duplicate_of": self.duplicate_of,
            "plays_like": self.plays_like,
            "results": {name: result._asdict() for name, result in self.results.items()},
            "digest": member.bot or None,
            "file": member.file or None,
            "left_out": member.left_out,
            "remark": member.remark or None,
            "feedback": self.feedback,
        }


def before_the_games(members: Sequence[Member]) -> list[Grade]:
    """Return grades with no results, in which `ok` means only that a bot was found."""
    grades, first = [], dict[str, Member]()
    any_unmatched = any(each.origin and not each.on_roster for each in members)
    for member in members:
        if not member.origin:
            maybe = member.on_roster and (any_unmatched or bool(member.remark))
            grades.append(Grade(member, "missing", maybe_unmatched=maybe))
        elif not member.bot:
            grades.append(Grade(member, "no_start", member.problem or None))
        else:
            original = first.setdefault(member.bot, member)
            is_copy = original.origin != member.origin  # A team's members share one submission.
            grades.append(Grade(member, "ok", member.notice or None))
            grades[-1].duplicate_of = original.name if is_copy else None
    return grades


def grade_games(
    grading: Grading, games: Store, practice: Store | None, code: KeptCode
) -> list[Grade]:
    """The practice games only help to explain the faults."""
    graded = counted_attempts(games, grading.benchmarks)
    practised = counted_attempts(practice, grading.benchmarks) if practice else {}
    sums = skill_sums(games, {each.pairing.id for own in graded.values() for each in own.values()})
    grades = before_the_games(grading.members)
    for grade in grades:
        if not (bot := grade.member.bot):
            continue
        own = graded.get(bot, {})
        grade.explain(grading.notices.get(bot, ""))
        if len(own) < len(grading.benchmarks):
            grade.status = "no_start"
            grade.explain("The bot's files are gone from the grading. Grade its submission again.")
            continue
        faults = [fault for each in own.values() for fault in each.faults]
        shown = [fault for each in practised.get(bot, {}).values() for fault in each.faults]
        grade.faults = _outlines(faults, code.sources(bot)) if faults else []
        if any(each.is_void for each in own.values()):
            grade.status = "no_start"
            grade.explain(f"The bot {_cause(FaultRecord(0, FaultKind.NO_START, ''), shown)}")
            continue
        for name, each in own.items():
            tally, score = each.tally, each.tally.score
            counts = tally.contests, tally.wins, len(each.faults)
            skill = sums[each.pairing.id].score(each.pairing.bots[0])
            grade.results[name] = Result(
                *counts, score, _wilson_error(score, tally.contests), *skill
            )
        grade.mark, grade.mark_error = mark_for(grade.results, grading.benchmarks)
        if faults:
            forfeits, cause = plural(len(faults), "game"), _cause(grade.faults[0][0], shown)
            grade.explain(f"The bot forfeited {forfeits}. It {cause}")
        if all(each.all_forfeited for each in own.values()):
            grade.status = "forfeited"
    return grades


def mark_for(
    results: Mapping[str, Result], benchmarks: Sequence[Benchmark]
) -> tuple[float, float] | tuple[None, None]:
    """Return the sum of the benchmarks' points, and half the width of its 95% interval."""
    points, errors = [], []
    for benchmark in benchmarks:
        if benchmark.marks:
            result, (scores, values) = results[benchmark.name], zip(*benchmark.marks, strict=True)
            # A bot that only forfeited had no luck, good or bad, that should earn it points.
            played = result.wins or result.forfeits < result.games
            skill, error = (result.skill_score, result.skill_error) if played else (0, 0)
            low, middle, high = np.interp([skill - error, skill, skill + error], scores, values)
            points.append(float(middle))
            errors.append((high - low) / 2)
    # Each benchmark has deals of its own, so the errors are independent.
    return (round(sum(points), 2), round(hypot(*errors), 2)) if points else (None, None)


def full_marks(benchmarks: Sequence[Benchmark]) -> float | None:
    most = [max(points for _, points in each.marks) for each in benchmarks if each.marks]
    return sum(most) if most else None


def _wilson_error(score: float, games: int) -> float:
    """Return half the width of the 95% Wilson interval, which is not zero at 0% or 100%."""
    return Z95 * sqrt(score * (1 - score) * games + Z95**2 / 4) / (games + Z95**2)


def _outlines(
    faults: Sequence[FaultRecord], code: Mapping[str, str]
) -> list[tuple[FaultRecord, int]]:
    """Group graded faults by what a student may see of them, with the commonest first."""
    reader = Reader(owns=None, graded_code=code)
    outlines = (fault_visible_to(reader, 0, each)._replace(seat=0) for each in faults)
    return Counter(outlines).most_common(_MOST_FAULTS)


def _cause(outline: FaultRecord, in_practice: Sequence[FaultRecord]) -> str:
    """Describe a graded fault, with the details of the same one in a practice game, if any."""
    for fault in in_practice:
        if fault.kind is outline.kind and fault.message.startswith(outline.message):
            wants_keyboard = "EOFError" in fault.message and "input(" in fault.detail
            advice = " It calls input(), but a bot has no keyboard. Remove that call."
            return f"{fault.message.rstrip('.')}.{advice * wants_keyboard}"
    return f"{outline.message or _FAULT_IN_WORDS.get(outline.kind, 'crashed')}."


# Everyone meets the same cards in the practice games, so two bots meet the same positions until
# one of them chooses differently. Each game thus gives some decisions on which they agree, and at
# most one on which they do not. benchmarks/grading.py measures how well these limits do.
LEAST_AGREEMENT = 0.98
_LEAST_DECISIONS = 50
_MOVES_A_GAME = 400
_NO_MOVE = 255


def nearest_earlier(
    practice: Store, bots: Mapping[str, Sequence[Attempt]]
) -> dict[str, tuple[str, float]]:
    """For each bot, find the earlier one that agrees with most of its decisions, and that share.

    Every pair is compared, which takes a few seconds for a thousand bots.
    """
    keys, played = list(bots), [_moves(practice, each) for each in bots.values()]
    moves = np.array([each[0] for each in played])
    found = {}
    for at, (own_moves, is_own) in enumerate(played[1:], 1):
        games = np.arange(len(own_moves))
        parted = ((moves[:at] != own_moves) | (own_moves == _NO_MOVE)).argmax(axis=2)
        agreed = (is_own.cumsum(axis=1) - is_own)[games, parted].sum(axis=1)
        # A benchmark's own randomness also parts two games, and is no disagreement.
        differed = is_own[games, parted].sum(axis=1)
        shares = np.where(agreed >= _LEAST_DECISIONS, agreed / np.maximum(agreed + differed, 1), 0)
        found[keys[at]] = keys[shares.argmax()], float(shares.max())
    return found


def _moves(store: Store, attempts: Sequence[Attempt]) -> tuple[Any, Any]:
    """Return a row of moves for each contest's first game, and which of them are the student's."""
    rules = store.conditions.rules
    contests = [
        each.pairing.contest(place) for each in attempts for place in range(each.tally.contests)
    ]
    moves = np.full((len(contests), _MOVES_A_GAME + 1), _NO_MOVE, np.uint8)
    is_own = np.zeros(moves.shape, bool)
    for row, contest in enumerate(contests):
        record = store.game(contest.game_id(0, rules.best_of))
        hands = replay(record, rules).hands if record else []
        made = b"".join(hand.moves for hand in hands)[:_MOVES_A_GAME]
        seats = [seat for hand in hands for seat in hand.log[::3]][: len(made)]
        moves[row, : len(made)] = list(made)
        is_own[row, : len(made)] = np.equal(seats, contest.bots.index(contest.pairing.bots[0]))
    return moves, is_own


def find_copies(
    grades: Sequence[Grade],
    practice: Store,
    grading: Grading,
    known: Mapping[str, str],
    code: KeptCode,
) -> None:
    """Fill in `plays_like`. `known` names the house bots and the starter, by fingerprint."""
    practised, names = counted_attempts(practice, grading.benchmarks), dict(known)
    for grade in grades:
        names.setdefault(grade.member.bot, grade.member.name)
    complete = [key for key in names if len(practised.get(key, ())) == len(grading.benchmarks)]
    nearest = nearest_earlier(practice, {key: [*practised[key].values()] for key in complete})
    for grade in (each for each in grades if each.status == "ok"):
        other, share = nearest.get(bot := grade.member.bot, ("", 0))
        like = known.get(bot) or (names[other] if share >= LEAST_AGREEMENT else grade.duplicate_of)
        # Unless the teacher gave a starter, it is that of `upcard new`, which plays just as
        # `simple` does. Only the code tells which of the two a bot was made from.
        if like == "simple" and "starter" not in known.values():
            is_built_on_simple = re.search(r"\bSimple\b", "\n".join(code.sources(bot).values()))
            like = like if is_built_on_simple else "starter"
        grade.plays_like = like
