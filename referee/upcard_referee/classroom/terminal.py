"""What `upcard grade` shows in the terminal."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from upcard_referee import console
from upcard_referee.classroom.grades import Grade
from upcard_referee.classroom.schedule import Schedule
from upcard_referee.match.messages import CannotStart, LinkNews
from upcard_referee.text import one_line, plural, skill_percent
from upcard_referee.tournament.progress import ProgressBar

_NAME_WIDTH = 28


class GradingProgress(ProgressBar):
    """The bar of a run. Students' failures are left for the table at the end."""

    def scheduled(self, students: int, bots: int, schedule: Schedule) -> None:
        self._benchmarks = set(schedule.benchmarks.values())
        kept = f", {bots - schedule.to_play:,} unchanged" if bots > schedule.to_play else ""
        self.say(
            f"{plural(students, 'student')} with {plural(bots, 'different bot')}: "
            f"{schedule.to_play:,} to play{kept}."
        )

    def news(self, report: CannotStart | LinkNews) -> None:
        if report.bot in self._benchmarks:
            super().news(report)

    def scoring(self, steps: Iterable[None], total: int) -> None:
        self.__exit__()  # Close the games' progress bar before the next one opens.
        with console.progress_bar("Measuring luck and writing feedback") as report:
            for done, _ in enumerate(steps, 1):
                report(done, total)


def print_json(grades: Sequence[Grade]) -> None:
    print(json.dumps({"students": [grade.to_json() for grade in grades]}, allow_nan=False))


def print_preview(grades: Sequence[Grade]) -> None:
    table = _table("Student", "Id", "Plays", "Remarks")
    for grade in grades:
        facts = grade.to_json()
        remarks = _remarks(grade)
        if facts["left_out"]:
            remarks.append(f"left out: {', '.join(facts['left_out'])}")
        cells = facts["name"], facts["id"] or "", facts["file"] or "", "; ".join(remarks)
        table.add_row(*map(one_line, cells))
    _print(table, grades, "to play")


def print_grades(grades: Sequence[Grade]) -> None:
    benchmarks = next((list(grade.results) for grade in grades if grade.results), [])
    table = _table("Student")
    for name in benchmarks:
        table.add_column(f"{one_line(name)}\nscore", justify="right", overflow="fold")
        table.add_column("\nskill", justify="right", no_wrap=True)
    table.add_column("Remarks", overflow="fold")
    for grade in grades:
        scores = []
        for result in grade.results.values():
            skill = f"{skill_percent(result.skill_score)} ± {100 * result.skill_error:.1f}"
            scores += [f"{result.score:.1%}", skill]
        cells = scores or [""] * 2 * len(benchmarks)
        table.add_row(one_line(grade.candidate.name), *cells, one_line("; ".join(_remarks(grade))))
    _print(table, grades, "graded")


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        width = _NAME_WIDTH if heading == "Student" and console.results().is_terminal else None
        table.add_column(heading, overflow="fold", max_width=width)
    return table


def _remarks(grade: Grade) -> list[str]:
    forfeits = sum(result.forfeits for result in grade.results.values())
    remarks = {"missing": ["no submission"], "no_start": ["cannot play"], "ok": []}[grade.status]
    remarks += [plural(forfeits, "forfeit")] * bool(forfeits) + ["late"] * grade.late
    return remarks + [f"same as {grade.duplicate_of}"] * bool(grade.duplicate_of)


def _print(table: Table, grades: Sequence[Grade], doing: str) -> None:
    out = console.results()
    for line in out.render_lines(table, pad=False):
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        text.rstrip()
        out.print(text)
    notes: dict[str, list[str]] = {}
    for grade in grades:
        for note in filter(None, (grade.reason, grade.candidate.remark)):
            notes.setdefault(note, []).append(grade.candidate.name)
    for note, names in notes.items():
        who = one_line("; ".join(names))
        out.print(Text.assemble("\n", (who, "bold"), "\n  ", one_line(note)), soft_wrap=True)
    counts = Counter[str](grade.status for grade in grades)
    words = {"ok": doing, "no_start": "cannot play", "missing": "with no submission"}
    parts = [f"{counts[status]:,} {words[status]}" for status in words if counts[status]]
    out.print(f"\n{plural(len(grades), 'student')}: {', '.join(parts)}.")
