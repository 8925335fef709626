"""The grades as plain values, and as JSON and CSV."""

from collections import UserString
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from upcard_referee.reports.spreadsheet import csv_bytes
from upcard_referee.submissions.class_list import ClassList
from upcard_referee.submissions.roster import Candidate

_MEASURES = {
    "": "score",
    "_error": "score_error",
    "_skill": "skill_score",
    "_skill_error": "skill_error",
    "_forfeits": "forfeits",
}
"""The columns for each benchmark, by what follows its name in their headings."""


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
    candidate: Candidate
    status: Literal["ok", "missing", "no_start"]
    reason: str | None = None
    """Why the bot did not play, or why it forfeited games."""
    duplicate_of: str | None = None
    results: dict[str, Result] = field(default_factory=dict)
    feedback: str | None = None
    """The path of the student's page, within the output folder."""

    @property
    def late(self) -> bool:
        return bool(self.candidate.submission and self.candidate.submission.late)

    def to_json(self) -> dict[str, Any]:
        submission = self.candidate.submission
        bot = submission.bot if submission else None
        return {
            "name": self.candidate.name,
            "id": self.candidate.id or None,
            "late": self.late,
            "status": self.status,
            "reason": self.reason,
            "duplicate_of": self.duplicate_of,
            "results": {name: result._asdict() for name, result in self.results.items()},
            "file": bot.main if bot else None,
            "left_out": list(bot.left_out) if bot else [],
            "remark": self.candidate.remark or None,
            "feedback": self.feedback,
        }


def grades_csv(grades: Sequence[Grade], roster: ClassList | None, benchmarks: list[str]) -> bytes:
    """The roster's identifying columns come first and unchanged, so the file can be imported."""
    own = roster.headings if roster else ["name"]
    needs_id = not roster or any(not each.id for each in roster.students)
    needs_id = needs_id or any(not g.candidate.student and g.candidate.id for g in grades)
    id_heading = "submission_id" if "id" in map(str.casefold, own) else "id"
    measures = [(name, suffix, key) for name in benchmarks for suffix, key in _MEASURES.items()]
    header = [*own, *[id_heading] * needs_id, *(name + suffix for name, suffix, _ in measures)]
    header += ["status", "late", "duplicate_of", "reason", "feedback"]
    rows = []
    for grade in grades:
        candidate = grade.candidate
        cells = [*candidate.student.cells] if candidate.student else [""] * len(own)
        if not candidate.student:
            cells[roster.name_column if roster else 0] = candidate.name
        row: list[object] = [*map(_as_imported, cells + [candidate.id] * needs_id)]
        for name, _, key in measures:
            row.append(round(getattr(grade.results[name], key), 4) if grade.results else None)
        reason = " ".join(filter(None, [grade.reason, candidate.remark]))
        rows.append([*row, grade.status, grade.late, grade.duplicate_of, reason, grade.feedback])
    return csv_bytes(header, rows)


def _as_imported(cell: str) -> object:
    """`csv_bytes` marks a text of digits with an apostrophe, which would spoil an id's import."""
    return UserString(cell) if cell.isascii() and cell.isdigit() else cell
