"""The two spreadsheets of a grading, and how its files are written without losing anyone's edits.

grades.csv has everything, for the teacher. gradebook.csv is the roster with one column filled in,
because each course site imports its own export and takes any other column for a new assignment.
"""

import csv
import hashlib
import io
import re
from collections import UserString
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from upcard_referee.classroom.grades import Grade
from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.reports.spreadsheet import csv_bytes
from upcard_referee.store.files import cannot_write, write_file
from upcard_referee.store.grading import Grading
from upcard_referee.submissions.class_list import (
    ClassList,
    Sheet,
    heading_key,
    read_class_list,
)
from upcard_referee.text import one_line, read_text

GRADES = "grades.csv"
GRADEBOOK = "gradebook.csv"
EARLIER = "earlier"


class Outputs:
    """Writes files in a grading's folder. One that a person has changed is first moved aside."""

    def __init__(self, folder: Path, written: dict[str, list[str]]) -> None:
        self.folder = folder
        self.moved: list[str] = []
        self._written = written

    def is_current(self, name: str, basis: bytes) -> bool:
        """Return True if the file was made from this `basis`. It then stays, even if edited."""
        return self._written.get(name, [""])[0] == _hash(basis) and (self.folder / name).exists()

    def write(self, name: str, content: bytes, basis: bytes | None = None) -> None:
        if not self.is_current(name, basis or content):
            (self.folder / name).parent.mkdir(exist_ok=True)
            self._save_edits(name)
            write_file(self.folder / name, content)
            self._written[name] = [_hash(basis or content), _hash(content)]

    def remove(self, name: str) -> None:
        self._save_edits(name)
        (self.folder / name).unlink(missing_ok=True)
        self._written.pop(name, None)

    def keep_only(self, subfolder: str, names: Collection[str]) -> None:
        for name in self._written.keys() - names:
            if name.startswith(f"{subfolder}/"):
                self.remove(name)

    def _save_edits(self, name: str) -> None:
        path = self.folder / name
        try:
            if path.exists() and _hash(path.read_bytes()) != self._written.get(name, [""])[-1]:
                places = (self.folder / EARLIER / f"{path.stem}-{n}{path.suffix}" for n in count(1))
                place = next(each for each in places if not each.exists())
                place.parent.mkdir(exist_ok=True)
                path.rename(place)
                self.moved.append(place.name)
        except OSError as error:
            raise cannot_write(path, error) from None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


_MEASURES = {
    "": "score",
    "_error": "score_error",
    "_skill": "skill_score",
    "_skill_error": "skill_error",
    "_forfeits": "forfeits",
}
"""The columns for each benchmark, by what follows its name in their headings."""
_FACTS = "status", "late", "duplicate_of", "plays_like", "reason", "digest", "feedback"


def _scores(grade: Grade, grading: Grading) -> dict[str, float | None]:
    """Return the cells of grades.csv that follow from the games, by heading."""
    has_marks = any(each.marks for each in grading.benchmarks)
    cells = {"mark": grade.mark, "mark_error": grade.mark_error} if has_marks else {}
    for benchmark in grading.benchmarks:
        result = grade.results.get(benchmark.name)
        for suffix, key in _MEASURES.items():
            cells[benchmark.name + suffix] = result and round(getattr(result, key), 4)
    return cells


def write_grades(
    outputs: Outputs, grades: Sequence[Grade], grading: Grading, roster: ClassList | None
) -> None:
    """The roster's identifying columns come first, and the teacher's own columns last."""
    listed = {each.name: each.cells for each in roster.students} if roster else {}
    own = roster.headings if roster else ["name"]
    needs_id = not roster or any(not each.id for each in roster.students)
    needs_id = needs_id or any(g.member.id and not g.member.on_roster for g in grades)
    id_heading = "submission_id" if "id" in map(str.casefold, own) else "id"
    headings = [*own, *[id_heading] * needs_id, *_scores(grades[0], grading), *_FACTS]
    typed = _by_page(outputs.folder / GRADES)
    ours = {"", *headings, *grading.headings}
    added = [each for each in next(iter(typed.values()), {}) if each not in ours]
    rows = []
    for grade in grades:
        member, facts = grade.member, grade.to_json()
        cells = list(listed[member.name]) if member.on_roster else [""] * len(own)
        if not member.on_roster:
            cells[roster.name_column if roster else 0] = member.name
        facts["reason"] = " ".join(filter(None, [grade.reason, member.remark]))
        rows.append(
            [
                *map(_as_typed, cells + [member.id] * needs_id),
                *_scores(grade, grading).values(),
                *(facts[key] for key in _FACTS),
                *(_as_typed(typed.get(facts["feedback"], {}).get(key, "")) for key in added),
            ]
        )
    basis = csv_bytes(headings, (row[: len(headings)] for row in rows))
    outputs.write(GRADES, csv_bytes(headings + added, rows), basis)
    grading.headings = headings


def _as_typed(cell: str) -> object:
    """`csv_bytes` marks a number in a text with an apostrophe, which would spoil an id."""
    return cell if _number(cell) is None else UserString(cell)


def _by_page(path: Path) -> dict[str, dict[str, str]]:
    """Read grades.csv as it is now. A row is known by its page, as the teacher may have sorted."""
    with suppress(InputError, csv.Error):  # A file that cannot be read is moved aside all the same.
        text = read_text(path, 64 * MIB)
        for delimiter in ",;\t":  # A spreadsheet may have saved it with any of these.
            rows = csv.DictReader(io.StringIO(text), delimiter=delimiter, restkey="", restval="")
            if "feedback" in (rows.fieldnames or ()):
                return {row["feedback"]: row for row in rows}
    return {}


# Canvas: "HW3 (101)". Blackboard: "HW3 [Total Pts: 10 Score] |664617", where a calculated column
# says "up to". Brightspace: "HW3 Points Grade <Numeric MaxPoints:10>".
_ASSIGNMENT = re.compile(r"(?!.*: up to )(.+?) ?(?:\(\d+\)|(?:\[.*\] ?)?\|\d+|Points Grade\b.*)")
_MOST_POINTS = re.compile(r"(?:Total Pts: |MaxPoints:)([\d.,]+)")
_WORKSHEET = "grade bewertung note calificacion nota valutazione cijfer 成绩 評点 totalscore"
"""The column of marks in a list for one assignment, as Moodle and Gradescope export it."""


class MarkColumn(NamedTuple):
    heading: str
    place: int
    """It is past the roster's last column if the column is new."""
    most: str = ""
    """The points that the course site allows, as it writes them, if it says."""


def find_mark_column(roster: ClassList, chosen: str | None) -> MarkColumn:
    """Return the column that was chosen, or else the only one that could be meant."""
    sheet = roster.sheet
    headings = sheet.headings
    others = [at for at, each in enumerate(headings) if each and each not in roster.headings]
    assignments = [at for at in others if _ASSIGNMENT.fullmatch(headings[at])]
    general = [at for at in others if _worksheets_maximum(roster, at)]
    candidates = assignments or general or others
    if chosen:
        found = [at for at in others if headings[at] == chosen.strip()]
        found = found or [at for at in others if heading_key(chosen) in _titles(headings[at])]
        is_new = not (found or assignments or general or chosen in roster.headings)
    else:
        # A lone column with marks in it may be an earlier assignment's.
        filled = any(_cell(sheet, s.rows[0], at) for s in roster.students for at in candidates)
        found, is_new = [] if filled and not general else candidates, not others
    if is_new:
        return MarkColumn(chosen or "Mark", max(map(len, sheet.rows)))
    if len(found) != 1:
        problem = f"has no single column {chosen!r:.60}" if chosen else "leaves the column in doubt"
        listed = "".join(f"\n  {one_line(headings[at])}" for at in found or candidates)
        raise InputError(
            f"The roster {problem} for the marks. It has:{listed}",
            hint="Choose one with --mark-column. If the assignment is not among them, create it "
            "on the course site and export the roster again.",
        )
    return MarkColumn(headings[found[0]], found[0], _most_points(roster, found[0]))


def _titles(heading: str) -> set[str]:
    match = _ASSIGNMENT.fullmatch(heading)
    return {heading_key(heading), heading_key(match[1] if match else heading)}


def _cell(sheet: Sheet, row: int, column: int) -> str:
    return "".join(sheet.rows[row][column : column + 1]).strip()


def _worksheets_maximum(roster: ClassList, column: int) -> str:
    """A worksheet has the maximum beside the mark. Any other list's Grade may be a school year."""
    cell = _cell(roster.sheet, roster.students[0].rows[0], column + 1)
    is_named = heading_key(roster.sheet.headings[column]) in _WORKSHEET.split()
    return cell if is_named and _number(cell) else ""


def _most_points(roster: ClassList, column: int) -> str:
    """Canvas has a row of these above the students, and other sites put it in the heading."""
    sheet, first = roster.sheet, roster.students[0].rows[0]
    cells = [_cell(sheet, row, column) for row in range((sheet.heading_row or 0) + 1, first)]
    cells += [*_MOST_POINTS.findall(sheet.headings[column]), _worksheets_maximum(roster, column)]
    return next(filter(_number, cells), "")


def _number(cell: str) -> float | None:
    is_number = re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell)
    return float(cell.replace(",", ".")) if is_number else None


def about_the_import(
    folder: Path, grades: Sequence[Grade], column: MarkColumn, full_marks: float
) -> Iterator[str]:
    yield f"Import {folder / GRADEBOOK}, which has the marks under {column.heading}."
    if empty := [each.member.name for each in grades if each.member.on_roster and not each.results]:
        yield f"No mark was filled in for: {'; '.join(empty)}."
    if (most := _number(column.most)) is not None and full_marks > most:
        yield (
            f"But first: the marks go up to {full_marks:g}, and the course site allows {most:g} "
            "points. Change one of the two. New marks need no new games."
        )


def gradebook(grades: Sequence[Grade], roster: ClassList, column: MarkColumn) -> bytes:
    """Return the roster as it was given, in UTF-8, with the marks that there are."""
    sheet = roster.sheet
    rows = [list(cells) for cells in sheet.rows]
    has_comma = "," in column.most or (not column.most and sheet.delimiter == ";")
    marks = {each.member.name: each.mark for each in grades if each.member.on_roster}
    cells = {} if sheet.heading_row is None else {sheet.heading_row: column.heading}
    for student in roster.students:
        mark = marks[student.name]
        text = "" if mark is None else f"{mark:.2f}".replace(".", "," if has_comma else ".")
        cells |= dict.fromkeys(student.rows, text)
    for at, text in cells.items():
        is_new = column.place >= len(rows[at])
        rows[at] += [""] * (column.place + 1 - len(rows[at]))
        if text and (is_new or at != sheet.heading_row):
            rows[at][column.place] = text
    # Blackboard asks for quotes around every cell, and takes a file named .csv to have no tabs.
    out, quoted = io.StringIO(), re.search(r"\|\d+$", column.heading)
    csv.writer(
        out,
        delimiter=sheet.delimiter.replace("\t", ","),
        quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL,
    ).writerows(rows)
    # Excel needs a byte order mark to read other letters than ASCII's.
    return out.getvalue().encode("utf-8" if sheet.content.isascii() else "utf-8-sig")


def differences(
    folder: Path, grades: Sequence[Grade], grading: Grading, roster: ClassList | None
) -> Iterator[str]:
    """Describe each score or mark in the spreadsheets that the games do not give."""
    rows = _by_page(folder / GRADES)
    for grade in grades:
        name, row = grade.member.name, rows.get(grade.feedback or "")
        if row is None:
            yield f"{GRADES} has no row for {name}."
            continue
        for heading, value in _scores(grade, grading).items():
            # Format 2 kept no luck and no list of files, and its skill scores had another model.
            if not grading.written and heading.endswith(("_skill", "_skill_error")):
                continue
            if _number(cell := row.get(heading, "")) != value:
                yield _difference(GRADES, name, heading, cell, value)
    if roster and GRADEBOOK in grading.written:
        column = find_mark_column(roster, grading.mark_column)
        given = read_class_list(folder / GRADEBOOK, grading.column)
        now, before = (
            {each.name: _cell(listed.sheet, each.rows[0], column.place) for each in listed.students}
            for listed in (given, roster)
        )
        for grade in grades[: len(roster.students)]:
            name, cell = grade.member.name, now.get(grade.member.name, "")
            if cell != before[name] if grade.mark is None else _number(cell) != grade.mark:
                yield _difference(GRADEBOOK, name, "mark", cell, grade.mark)


def _difference(file: str, name: str, heading: str, cell: str, value: float | None) -> str:
    right = "none" if value is None else f"{value:g}"
    return f"{file} gives {name} the {heading} {cell or 'none'}, but the games give {right}."
