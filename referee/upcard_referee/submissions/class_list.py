"""Turn a class list's rows into students. A row that is left out always gets a warning.

Read a class list's rows, and find which columns hold the names.

The headings by which a class list's columns are recognized.

Each list is in order of preference, and is written without accents, spaces or punctuation. They
cover English, German, French, Spanish, Portuguese, Italian, Dutch, Chinese and Japanese.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.records.game import checked_name, unique_names
from upcard_referee.text import one_line, read_text


def _words(text: str) -> list[str]:
    return [heading_key(word) for word in text.split()]


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading.casefold()))


FIRST_NAME = _words("firstname givenname forename first vorname prenom voornaam nombre nombres")
FIRST_NAME += _words("nome 名")
LAST_NAME = _words("""
    lastname familyname surname last nachname familienname nomdefamille nom apellidos apellido
    sobrenome apelido cognome achternaam 姓
""")
TEAM = _words("""
    groupname teamname team group groups gruppe gruppen groupe groupes equipe grupo grupos equipo
    gruppo groep
""")
LOGIN = _words("""
    username login sisloginid loginid githubusername netid anmeldename benutzername
    nomdutilisateur nombredeusuario usuario gebruikersnaam
""")
WHOLE_NAME = _words("""
    name fullname studentname displayname student entrant participant names students entrants
    player vollstandigername nomcomplet nom etudiant eleve nombrecompleto nombre estudiante alumno
    nomecompleto nome aluno studente volledigenaam naam 姓名 氏名 名前 team teamname
""")
ID = _words("""
    id canvasuserid identifier rosteridentifier studentid studentnumber idnumber userid sisuserid
    orgdefinedid matrikelnummer idnummer identifiant numerodidentification numeroetudiant
    identificador numerodeid matricula matricola studentnummer 学号 学籍番号
""")
EMAIL = _words("""
    email emailaddress mail emailadresse emailadres courriel adressedecourriel adresseemail correo
    correoelectronico direcciondecorreo enderecodeemail indirizzoemail 邮箱 メールアドレス
""")
# Course sites want these back in an imported file, but they do not tell students apart.
OTHER_IDENTIFYING = _words("section sections integrationid rootaccount githubid")


_WORKBOOKS = ".xlsx", ".xlsm", ".ods", ".numbers"
SUFFIXES = ".csv", ".tsv", ".txt", ".xls", *_WORKBOOKS
_LARGEST = 1 * MIB
_TITLE_ROWS = 10
_DELIMITERS = ",;\t|"

_Row = tuple[int, list[str]]
"""A row's line number, and its cells."""


class Sheet(NamedTuple):
    headings: list[str]
    """Empty if the list has none."""
    name_columns: list[int]
    """The columns whose cells, joined by spaces, make a name."""
    rows: list[_Row]

    def columns(self, wanted: list[str]) -> list[int]:
        """Return the columns that have one of these headings, in the order of `wanted`."""
        return _find(self.headings, wanted)


def read_sheet(path: Path, column: str | None) -> Sheet:
    # Blackboard's .xls is tab-separated text, so that suffix alone does not mean a workbook.
    text = "\0" if path.suffix.lower() in _WORKBOOKS else read_text(path, _LARGEST)
    if "\0" in text or text.lstrip().startswith(("PK\x03\x04", "<table", "<html", "<?xml")):
        raise InputError(f"{path} is not text. In the spreadsheet, save it as CSV.")
    stated = re.match(r'"?sep=(.)"?[,;]*\n', text, re.IGNORECASE)
    body = "\n" + text[stated.end() :] if stated else text
    readings = [_rows(path, body, each) for each in (stated[1] if stated else _DELIMITERS)]
    readings.sort(key=lambda rows: -sum(len(cells) > 1 for _, cells in rows))
    for rows in readings:
        found = [
            (sum(map(bool, cells)) > 1, -at, columns)
            for at, (_, cells) in enumerate(rows[:_TITLE_ROWS])
            if (columns := _name_columns(cells, column))
        ]
        if found:
            # A title such as "Students" stands alone in its row, and real headings seldom do.
            _, above, columns = max(found)
            headings = rows[-above][1]
            return Sheet(headings, columns, [r for r in rows[1 - above :] if r[1] != headings])
    rows = readings[0]
    if column and re.fullmatch(r"[1-9][0-9]{0,3}", column):
        return Sheet([], [int(column) - 1], rows)
    used = {at for _, cells in rows for at, cell in enumerate(cells) if cell}
    if column is None and len(used) <= 1:
        return Sheet([], list(used), rows)
    widest = max((cells for _, cells in rows[:_TITLE_ROWS]), key=len, default=[])
    missing = f"has no column {column!r}" if column else "has no column called Name"
    raise InputError(
        f"{path} {missing}, among: {one_line(', '.join(widest)[:200])}. Give --column with the "
        "heading of the names, or with their column's number if there are no headings."
    )


def _name_columns(cells: list[str], column: str | None) -> list[int]:
    if column:
        return [] if column.isdigit() else _find(cells, [heading_key(column)])
    first, last = _find(cells, FIRST_NAME), _find(cells, LAST_NAME)
    if not last and _find(cells, ["vorname", "voornaam"]):
        last = _find(cells, ["name", "naam"])  # Beside a first name, these mean the family name.
    if first and last:
        return [first[0], last[0]]
    return _find(cells, WHOLE_NAME + LOGIN)[:1]


def _find(cells: list[str], wanted: list[str]) -> list[int]:
    keys = list(map(heading_key, cells))
    return [keys.index(each) for each in wanted if each in keys]


def _rows(path: Path, text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, list(map(_tidy, cells))) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Save it as CSV.") from None
    return [(line, cells) for line, cells in rows if any(cells) and not _is_comment(cells)]


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and cells[0] != "#" and not any(cells[1:])


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(re.sub("[\ufeff\u200b\x1a]", "", cell).split()))


_RULED_LINE = re.compile(r"[-=_`*.]*")
# Gradebooks and spreadsheets put these among the students, with no id and no address.
_NOT_A_NAME = re.compile(
    r"(grand |sub)?totals?\b[\s:\d]*|points( possibles?)?|date|(class )?average|sum(me)?|gesamt"
    r"|(mögliche )?punkte( möglich)?|datum|puntos( posibles)?|fecha|pontos( possíveis)?",
    re.IGNORECASE,
)
# The accounts with which teachers see a course as a student would, in Canvas and in Blackboard.
_TEST_ACCOUNT = re.compile(r"student, test|test student|.*_previewuser\b.*", re.IGNORECASE)


@dataclass(frozen=True)
class Student:
    name: str
    """Unique in the list. Students who share a name get their login or id in brackets."""
    listed_name: str
    id: str = ""
    email: str = ""
    team: str = ""
    identifiers: tuple[str, ...] = ()
    """Every id, login and address in the row, with the one that people know best first."""
    cells: tuple[str, ...] = ()
    """The row's cells under `ClassList.headings`."""
    members: tuple["Student", ...] = ()
    """If the names were read from a column of teams, this is a team and these are its members."""


@dataclass(frozen=True)
class ClassList:
    students: list[Student]
    warnings: list[str]
    headings: list[str]
    """The list's own identifying columns: names, ids, addresses and sections, but no marks."""
    name_column: int
    """Which of those columns holds the name, or its last part."""


def read_class_list(path: Path, column: str | None = None) -> ClassList:
    """`column` is the heading of the names, or a number from 1 for a list with no headings."""
    sheet = read_sheet(path, column)
    by_team = sheet.name_columns[:1] == sheet.columns(TEAM)[:1] != []
    if by_team and (people := _names_of_people(sheet)):
        sheet = sheet._replace(name_columns=people)
    kept = {*sheet.name_columns, *sheet.columns(FIRST_NAME + LAST_NAME)}
    kept |= {*sheet.columns(ID + LOGIN + EMAIL)}
    kept |= {*sheet.columns(TEAM + OTHER_IDENTIFYING)}
    warnings: list[str] = []
    students = _students(path, sheet, sorted(kept), warnings)
    if by_team:
        students = _teams(path, students, warnings)
    if not students:
        raise InputError(f"{path} has no names. Put one on each line, or check --column.")
    headings = [sheet.headings[at] if sheet.headings else "Name" for at in sorted(kept)]
    students, name_column = (
        _told_apart(students, warnings),
        sorted(kept).index(sheet.name_columns[-1]),
    )
    return ClassList(students, list(map(one_line, warnings)), headings, name_column)


def name_words(name: str) -> list[str]:
    """Return a name's words in lower case, without accents or punctuation."""
    plain = unicodedata.normalize("NFKD", name.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in plain if not unicodedata.combining(c)))


def lookalikes(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return the pairs of different names that may be one person, as "Lee, Ann" and "Ann Lee"."""
    first: dict[tuple[str, ...], str] = {}
    pairs = []
    for name in names:
        words = tuple(sorted(name_words(name)))
        if words and (other := first.setdefault(words, name)).casefold() != name.casefold():
            pairs.append((other, name))
    return pairs


def _names_of_people(sheet: Sheet) -> list[int]:
    first, last = sheet.columns(FIRST_NAME), sheet.columns(LAST_NAME)
    if first and last:
        return [first[0], last[0]]
    columns = sheet.columns(WHOLE_NAME + LOGIN + EMAIL)
    return [at for at in columns if at not in sheet.name_columns][:1]


def _students(path: Path, sheet: Sheet, kept: list[int], warnings: list[str]) -> list[Student]:
    ids, logins, emails, teams, availability = map(
        sheet.columns, (ID, LOGIN, EMAIL, TEAM, ["availability"])
    )
    students = []
    lines: dict[tuple[str, tuple[str, ...]], int] = {}
    for line, cells in sheet.rows:
        where = f"{path}, line {line}"
        if all(map(_RULED_LINE.fullmatch, cells)):
            continue
        given = " ".join(_filled(cells, sheet.name_columns))
        identifiers = tuple(dict.fromkeys(_filled(cells, logins + emails + ids)))
        if _is_no_student(given, identifiers):
            what = given or " ".join(filter(None, cells))
            warnings.append(f"{where}: left out {what[:60]!r}, which is not a student.")
            continue
        if not given:
            given = identifiers[0]
            warnings.append(f"{where} has no name, so this student is called {given}.")
        try:
            name = checked_name(given)
        except InputError as error:
            raise InputError(f"{where}: {str(error).partition(' Choose')[0]}") from None
        if identifiers and (first := lines.setdefault((name, identifiers), line)) != line:
            warnings.append(f"{where}: left out {name}, who is on line {first} already.")
            continue
        if _filled(cells, availability) == ["No"]:
            warnings.append(f"{where}: {name} is marked unavailable, and is kept all the same.")
        addresses = _filled(cells, emails) + [each for each in identifiers if "@" in each]
        id_, email, team = (
            next(iter(values), "")
            for values in (_filled(cells, ids + logins + emails), addresses, _filled(cells, teams))
        )
        own = tuple(cells[at] if at < len(cells) else "" for at in kept)
        students.append(Student(name, name, id_, email, team, identifiers, own))
    return students


def _filled(cells: list[str], columns: list[int]) -> list[str]:
    present = (cells[at] for at in columns if at < len(cells))
    return [cell for cell in present if not _RULED_LINE.fullmatch(cell)]


def _is_no_student(name: str, identifiers: tuple[str, ...]) -> bool:
    if _TEST_ACCOUNT.fullmatch(name):
        return True
    # A row of totals may hold a sum under the ids, but never a login or an address.
    is_total = "total" in name.casefold() and not any(re.search("[A-Za-z]", i) for i in identifiers)
    return (is_total or not identifiers) and (not name or bool(_NOT_A_NAME.fullmatch(name)))


def _teams(path: Path, students: list[Student], warnings: list[str]) -> list[Student]:
    members: dict[str, list[Student]] = {}
    alone = []
    for student in students:
        if student.team:
            members.setdefault(student.team.casefold(), []).append(student)
        else:
            warnings.append(f"{path}: {student.name} is in no team, and is listed alone.")
            alone.append(student)
    teams = []
    for people in members.values():
        name = checked_name(people[0].team)
        emails = "; ".join(each.email for each in people if each.email)
        cells = people[0].cells
        teams.append(Student(name, name, "", emails, name, cells=cells, members=tuple(people)))
    return teams + alone


def _told_apart(students: list[Student], warnings: list[str]) -> list[Student]:
    # An arena publishes these names, so they must not hold a whole email address.
    marks = [next(iter(each.identifiers), "").partition("@")[0] for each in students]
    names = unique_names([(each.name, mark) for each, mark in zip(students, marks, strict=True)])
    renamed: dict[str, list[str]] = {}
    for student, name in zip(students, names, strict=True):
        if name != student.name:
            renamed.setdefault(student.name.casefold(), []).append(name)
    warnings += [
        f"These share a name, and are listed as {' and '.join(n)}." for n in renamed.values()
    ]
    return [replace(student, name=name) for student, name in zip(students, names, strict=True)]
