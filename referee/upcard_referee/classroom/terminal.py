"""What `upcard grade` shows in the terminal."""

import json
from collections import Counter
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from upcard_referee import console
from upcard_referee.classroom.grades import Grade
from upcard_referee.text import lines, one_line, plural, skill_percent

_NAME_WIDTH = 28


def print_json(grades: Sequence[Grade]) -> None:
    print(json.dumps({"students": [grade.to_json() for grade in grades]}, allow_nan=False))


def print_preview(grades: Sequence[Grade]) -> None:
    table = _table("Student", "Id", "Plays", "Remarks")
    for grade in grades:
        member = grade.member
        remarks = grade.flags + [f"left out: {', '.join(member.left_out)}"] * bool(member.left_out)
        table.add_row(*map(one_line, [member.name, member.id, member.file, "; ".join(remarks)]))
    _print(table, grades, "to play")


def print_grades(grades: Sequence[Grade]) -> None:
    """Show each student's mark, and the skill scores that it comes from."""
    benchmarks = next((list(grade.results) for grade in grades if grade.results), [])
    has_marks = any(grade.mark is not None for grade in grades)
    table = _table("Student")
    for name in ["Mark"] * has_marks + benchmarks:
        table.add_column(one_line(name), justify="right", overflow="fold", min_width=11)
    table.add_column("Remarks", overflow="fold")
    for grade in grades:
        scores = [f"{grade.mark:.1f} ± {grade.mark_error:.1f}"] if grade.mark is not None else []
        for result in grade.results.values():
            scores.append(f"{skill_percent(result.skill_score)} ± {100 * result.skill_error:.1f}")
        cells = scores or [""] * (has_marks + len(benchmarks))
        table.add_row(one_line(grade.member.name), *cells, one_line("; ".join(grade.flags)))
    _print(table, grades, "graded")


def print_trial(grade: Grade, full_marks: float | None, tracebacks: Sequence[str]) -> None:
    member, shown = grade.member, []
    if member.file:
        shown.append(f"The file that plays is {member.file}, with the digest {member.bot[:12]}.")
    if member.left_out:
        shown.append(f"Left out: {', '.join(member.left_out)}.")
    for name, result in grade.results.items():
        skill = f"{skill_percent(result.skill_score)} ± {100 * result.skill_error:.1f}"
        shown.append(f"Against {name}: won {result.wins:,} of {result.games:,}, skill {skill}.")
    shown += [f"\n{each}" for each in [grade.reason, *tracebacks] if each]
    if grade.mark is not None:
        mark = f"{grade.mark:.0f} ± {grade.mark_error:.0f}"
        if (full_marks or 0) <= 20:
            mark = f"{grade.mark:.1f} ± {grade.mark_error:.1f}"
        shown.append(f"\nYour mark would be about {mark} of {full_marks:g}.")
    elif not grade.results:
        shown.append("\nThis bot would get no mark.")
    print(lines("\n".join(shown).strip()), flush=True)


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        width = _NAME_WIDTH if heading == "Student" and console.results().is_terminal else None
        table.add_column(heading, overflow="fold", max_width=width)
    return table


def _print(table: Table, grades: Sequence[Grade], doing: str) -> None:
    out = console.results()
    for line in console.table_lines(out, table):
        out.print(line)
    notes: dict[str, list[str]] = {}
    for grade in grades:
        for note in filter(None, (grade.reason, grade.member.remark)):
            notes.setdefault(note, []).append(grade.member.name)
    for note, names in notes.items():
        who = one_line("; ".join(names))
        out.print(Text.assemble("\n", (who, "bold"), "\n  ", one_line(note)), soft_wrap=True)
    counts = Counter[str](grade.status for grade in grades)
    is_in_doubt = any(grade.maybe_unmatched for grade in grades)
    words = {
        "ok": doing,
        "forfeited": "forfeited every game",
        "no_start": "cannot play",
        "missing": "with no submission matched" if is_in_doubt else "with no submission",
    }
    parts = [f"{counts[status]:,} {words[status]}" for status in words if counts[status]]
    out.print(f"\n{plural(len(grades), 'student')}: {', '.join(parts)}.")
