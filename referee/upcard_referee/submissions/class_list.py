"""Read a class list, as a course site exports it or as a teacher types it.

The `Sheet` keeps every cell as it was given, so that marks can be written back into it. The
students are read from a tidied copy, and a row that is left out always gets a warning.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from upcard_referee.errors import InputError
from upcard_referee.limits import MIB, NAME_LENGTH
from upcard_referee.records.game import checked_name, unique_names
from upcard_referee.text import one_line, read_bytes, text_of


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading.casefold()))


def _words(text: str) -> list[str]:
    return [heading_key(word) for word in text.split()]


# The headings by which columns are recognized, each list in order of preference.
FIRST_NAME = _words("""
    firstname givenname forename first vorname prenom voornaam nombre nombres nome 名 имя ім'я imię
    jméno křestníjméno keresztnév 이름
""")
LAST_NAME = _words("""
    lastname familyname surname last nachname familienname nomdefamille nom apellidos apellido
    sobrenome apelido cognome achternaam 姓 фамилия прізвище nazwisko příjmení vezetéknév 성
""")
TEAM = _words("""
    groupname teamname team group groups gruppe gruppen groupe groupes equipe grupo grupos equipo
    gruppo groep
""")
LOGIN = _words("""
    username login sisloginid loginid githubusername netid anmeldename benutzername
    nomdutilisateur nombredeusuario usuario gebruikersnaam логин
""")
WHOLE_NAME = _words("""
    name fullname studentname displayname student entrant participant names students entrants
    player vollstandigername nomcomplet nom etudiant eleve nombrecompleto nombre estudiante alumno
    nomecompleto nome aluno studente volledigenaam naam 姓名 氏名 名前 성명 이름 фио піб полноеимя
    студент имя imięinazwisko celéjméno jméno teljesnév név team teamname
""")
ID = _words("""
    id canvasuserid identifier rosteridentifier studentid studentnumber idnumber userid sisuserid
    orgdefinedid sid matrikelnummer idnummer identifiant numerodidentification numeroetudiant
    identificador numerodeid matricula matricola studentnummer 学号 學號 学籍番号 학번 идентификатор
""")
EMAIL = _words("""
    email emailaddress mail emailadresse emailadres courriel adressedecourriel adresseemail correo
    correoelectronico direcciondecorreo enderecodeemail indirizzoemail 邮箱 メールアドレス 이메일
    адресэлектроннойпочты
""")
STATUS = _words("status statut estado stato статус 状态 ステータス")
# Course sites want these back in an imported file, but they do not tell students apart.
OTHER_IDENTIFYING = _words("section sections integrationid rootaccount githubid")

_WORKBOOKS = ".xlsx", ".xlsm", ".ods", ".numbers"
_WORKBOOK_STARTS = b"PK\3\4", b"\xd0\xcf\x11\xe0", b"<table", b"<html", b"<?xml"
SUFFIXES = ".csv", ".tsv", ".txt", ".xls", *_WORKBOOKS
_LARGEST = 1 * MIB
_TITLE_ROWS = 10
_DELIMITERS = ",;\t|"
_RULED_LINE = re.compile(r"[-=_`*.]*")
# Gradebooks and spreadsheets put these among the students, with no id and no address.
_NOT_A_NAME = re.compile(
    r"(grand |sub)?totals?\b[\s:\d]*|points( possibles?)?|date|(class )?average|sum(me)?|gesamt"
    r"|(mögliche )?punkte( möglich)?|datum|puntos( posibles)?|fecha|pontos( possíveis)?",
    re.IGNORECASE,
)
# The accounts with which teachers see a course as a student would, in Canvas and in Blackboard.
_TEST_ACCOUNT = re.compile(r"student, test|test student|.*_previewuser\b.*", re.IGNORECASE)
# Moodle's worksheet has the status "Submitted for grading - 2 hours late".
_LATE = re.compile(
    r"(?i) [-–—] .*(\b(late|später|spät|retard|tarde?|atrasado|ritardo|laat)\b|之后)"
)


class _Row(NamedTuple):
    place: int
    """Its index in `Sheet.rows`."""
    line: int
    cells: list[str]

    def filled(self, columns: list[int]) -> list[str]:
        present = (self.cells[at] for at in columns if at < len(self.cells))
        return [cell for cell in present if not _RULED_LINE.fullmatch(cell)]


class Sheet(NamedTuple):
    rows: list[list[str]]
    """Every row of the file, titles and empty ones too, with its cells as they were given."""
    delimiter: str
    heading_row: int | None
    name_columns: list[int]
    """The columns whose cells, joined by spaces, make a name."""
    content: bytes
    """The file itself."""

    @property
    def headings(self) -> list[str]:
        return [] if self.heading_row is None else list(map(_tidy, self.rows[self.heading_row]))

    def columns(self, wanted: Sequence[str]) -> list[int]:
        """Return the columns that have one of these headings, in the order of `wanted`."""
        return _find(self.headings, wanted)


@dataclass(frozen=True)
class Student:
    name: str
    """Unique in the list. Students who share a name get their login or id in brackets."""
    listed_name: str
    id: str = ""
    email: str = ""
    groups: tuple[str, ...] = ()
    """The cells that name the student's groups. Moodle puts several groups in one."""
    identifiers: tuple[str, ...] = ()
    """Every id, login and address in the row, with the one that people know best first."""
    cells: tuple[str, ...] = ()
    """The row's cells under `ClassList.headings`."""
    rows: tuple[int, ...] = ()
    """The student's places in `Sheet.rows`. Someone in two sections may be listed twice."""
    late: bool = False
    submission_id: str = ""
    """Gradescope's number for what the student handed in."""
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
    sheet: Sheet


def read_class_list(path: Path, column: str | None = None) -> ClassList:
    """`column` is the heading of the names, or a number from 1 for a list with no headings."""
    sheet, rows = _read_sheet(path, column)
    by_team = sheet.name_columns[:1] == sheet.columns(TEAM)[:1] != []
    others = [text * (at not in sheet.name_columns) for at, text in enumerate(sheet.headings)]
    if by_team and (people := _name_columns(others, None) or _find(others, EMAIL)[:1]):
        sheet = sheet._replace(name_columns=people)
    known = FIRST_NAME + LAST_NAME + ID + LOGIN + EMAIL + TEAM + OTHER_IDENTIFYING
    kept = sorted({*sheet.name_columns, *sheet.columns(known)})
    warnings: list[str] = []
    students = _students(path, sheet, rows, kept, warnings)
    if by_team:
        students = _teams(path, students, warnings)
    if not students:
        raise InputError(f"{path} has no names. Put one on each line, or check --column.")
    accented = next((each.name for each in students if not each.name.isascii()), "")
    is_unicode = b"\0" in sheet.content or "\ufffd" not in sheet.content.decode(errors="replace")
    if accented and not is_unicode:
        warnings.append(f"{path} is not UTF-8. If {accented} is misspelt, save it as CSV UTF-8.")
    headings = [sheet.headings[at] if sheet.headings else "Name" for at in kept]
    students, name_column = _told_apart(students, warnings), kept.index(sheet.name_columns[-1])
    return ClassList(students, list(map(one_line, warnings)), headings, name_column, sheet)


def read_rosters(paths: Sequence[Path], column: str | None = None) -> ClassList:
    """Return the first list, with the groups that the other lists put its students in."""
    roster = read_class_list(paths[0], column)
    students, warnings = list(roster.students), list(roster.warnings)
    places: dict[object, set[int]] = {}
    for at, student in enumerate(students):
        for key in in_any_order(student.listed_name), *student.identifiers:
            places.setdefault(key, set()).add(at)
    for path in paths[1:]:
        members = [each for each in read_class_list(path).students if each.groups]
        if not members:
            raise InputError(
                f"{path} has no column called Group or Team.",
                hint="Give the roster that takes the marks first, and a list of groups after it.",
            )
        for member in members:
            named = places.get(in_any_order(member.listed_name), set())
            # Two lists may number their students differently, so a number needs the name too.
            keys = [key for key in member.identifiers if named or not key.isdigit()]
            by_id = {at for key in keys for at in places.get(key, ())}
            if len(found := named & by_id or named or by_id) == 1:
                (at,) = found
                students[at] = replace(students[at], groups=students[at].groups + member.groups)
            else:
                warnings.append(one_line(f"{path}: cannot find {member.name} in {paths[0]}."))
    return replace(roster, students=students, warnings=warnings)


def name_words(name: str) -> list[str]:
    """Return a name's words in lower case, without accents or punctuation."""
    plain = unicodedata.normalize("NFKD", name.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in plain if not unicodedata.combining(c)))


def lookalikes(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return the pairs of different names that may be one person, as "Lee, Ann" and "Ann Lee"."""
    first: dict[tuple[str, ...], str] = {}
    pairs = []
    for name in names:
        words = in_any_order(name)
        if words and (other := first.setdefault(words, name)).casefold() != name.casefold():
            pairs.append((other, name))
    return pairs


def in_any_order(name: str) -> tuple[str, ...]:
    return tuple(sorted(name_words(name)))


def _read_sheet(path: Path, column: str | None) -> tuple[Sheet, list[_Row]]:
    """Return the sheet, and the tidied rows below its headings."""
    content = read_bytes(path, _LARGEST)
    # Blackboard's .xls is tab-separated text, so that suffix alone does not mean a workbook.
    if path.suffix.lower() in _WORKBOOKS or content.lstrip().startswith(_WORKBOOK_STARTS):
        raise InputError(f"{path} is not text. In the spreadsheet, save it as CSV.")
    text = text_of(content, path)
    stated = re.match(r'"?sep=(.)"?[,;]*[\r\n]', text, re.IGNORECASE)
    readings = []
    for delimiter in stated[1] if stated else _DELIMITERS:
        given, rows = _rows(path, text, delimiter)
        readings.append((Sheet(given, delimiter, None, [], content), rows[bool(stated) :]))
    readings.sort(key=lambda reading: -sum(len(row.cells) > 1 for row in reading[1]))
    for sheet, rows in readings:
        if titles := [row for row in rows[:_TITLE_ROWS] if _name_columns(row.cells, column)]:
            # A title such as "Students" stands alone in its row, and real headings seldom do.
            top = max(titles, key=lambda row: sum(map(bool, row.cells)) > 1)
            names = _name_columns(top.cells, column)
            below = [row for row in rows if row.place > top.place and row.cells != top.cells]
            return sheet._replace(heading_row=top.place, name_columns=names), below
    sheet, rows = readings[0]
    if column and re.fullmatch(r"[1-9][0-9]{0,3}", column):
        return sheet._replace(name_columns=[int(column) - 1]), rows
    used = {at for row in rows for at, cell in enumerate(row.cells) if cell}
    if column is None and len(used) <= 1:
        return sheet._replace(name_columns=list(used)), rows
    widest = max((row.cells for row in rows[:_TITLE_ROWS]), key=len, default=[])
    missing = f"has no column {column!r}" if column else "has no column called Name"
    raise InputError(
        f"{path} {missing}, among: {one_line(', '.join(widest)[:200])}.",
        hint="Give --column with the heading of the names, or with their column's number if "
        "there are no headings.",
    )


def _name_columns(cells: list[str], column: str | None) -> list[int]:
    if column:
        return [] if column.isdigit() else _find(cells, [heading_key(column)])
    first, last = _find(cells, FIRST_NAME), _find(cells, LAST_NAME)
    if not last and _find(cells, ["vorname", "voornaam"]):
        last = _find(cells, ["name", "naam"])  # Beside a first name, these mean the family name.
    if first and last:
        return [first[0], last[0]]
    # An anonymous worksheet of Moodle's has an identifier and a status, and no names.
    return _find(cells, WHOLE_NAME + LOGIN + (ID if _find(cells, STATUS) else []))[:1]


def _find(cells: list[str], wanted: Sequence[str]) -> list[int]:
    keys = list(map(heading_key, cells))
    return [keys.index(each) for each in wanted if each in keys]


def _rows(path: Path, text: str, delimiter: str) -> tuple[list[list[str]], list[_Row]]:
    """Return every row as it is, and tidied copies of those that are not empty or comments."""
    typed = f'{delimiter} "' in text  # People type a space before a quoted cell.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=typed)
    given, rows = [], []
    try:
        for place, row in enumerate(reader):
            given.append(row)
            cells = list(map(_tidy, row))
            if any(cells[1:]) or (any(cells) and not re.match("#.", cells[0])):
                rows.append(_Row(place, reader.line_num, cells))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Save it as CSV.") from None
    return given, rows


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(re.sub("[\ufeff\u200b\x1a\0]", "", cell).split()))


def _students(
    path: Path, sheet: Sheet, rows: list[_Row], kept: list[int], warnings: list[str]
) -> list[Student]:
    ids, logins, emails, teams, status = map(sheet.columns, (ID, LOGIN, EMAIL, TEAM, STATUS))
    availability, submission, lateness = (
        sheet.columns([key]) for key in ("availability", "submissionid", "latenesshms")
    )
    students: dict[object, Student] = {}
    for row in rows:
        where = f"{path}, line {row.line}"
        if all(map(_RULED_LINE.fullmatch, row.cells)):
            continue
        given = " ".join(row.filled(sheet.name_columns))
        # Brightspace puts # before each id and login.
        bare = (cell.lstrip("#") for cell in row.filled(logins + emails + ids))
        identifiers = tuple(dict.fromkeys(filter(None, bare)))
        if _is_no_student(given, identifiers):
            what = given or " ".join(filter(None, row.cells))
            warnings.append(f"{where}: left out {what[:60]!r}, which is not a student.")
            continue
        if not given:
            given = identifiers[0]
            warnings.append(f"{where} has no name, so this student is called {given}.")
        if len(name := one_line(given)) > NAME_LENGTH:
            raise InputError(f"{where}: A name must have at most {NAME_LENGTH} characters.")
        key, groups = (name, identifiers or row.place), tuple(row.filled(teams))
        if first := students.get(key):
            warnings.append(f"{where} lists {name} again, who counts once.")
            groups = first.groups + groups
            students[key] = replace(first, rows=(*first.rows, row.place), groups=groups)
            continue
        if row.filled(availability) == ["No"]:
            warnings.append(f"{where}: {name} is marked unavailable, and is kept all the same.")
        addresses = row.filled(emails) + [each for each in identifiers if "@" in each]
        late = any(map(_LATE.search, row.filled(status)))
        students[key] = Student(
            name,
            listed_name=name,
            id=next(iter(row.filled(ids + logins + emails)), "").lstrip("#"),
            email=next(iter(addresses), ""),
            groups=groups,
            identifiers=identifiers,
            cells=tuple(row.cells[at] if at < len(row.cells) else "" for at in kept),
            rows=(row.place,),
            late=late or any(cell.strip("0:") for cell in row.filled(lateness)),
            submission_id="".join(row.filled(submission)),
        )
    return list(students.values())


def _is_no_student(name: str, identifiers: tuple[str, ...]) -> bool:
    if _TEST_ACCOUNT.fullmatch(name):
        return True
    # A row of totals may hold a sum under the ids, but never a login or an address.
    words = [each.casefold() for each in identifiers if re.search("[A-Za-z]", each)]
    is_total = words == ["total"] or ("total" in name.casefold() and not words)
    return (is_total or not identifiers) and (not name or bool(_NOT_A_NAME.fullmatch(name)))


def _teams(path: Path, students: list[Student], warnings: list[str]) -> list[Student]:
    members: dict[str, list[Student]] = {}
    alone = []
    for student in students:
        if student.groups:
            members.setdefault(student.groups[0].casefold(), []).append(student)
        else:
            warnings.append(f"{path}: {student.name} is in no team, and is listed alone.")
            alone.append(student)
    teams = []
    for people in members.values():
        name = checked_name(people[0].groups[0])
        emails = "; ".join(each.email for each in people if each.email)
        rows = tuple(place for each in people for place in each.rows)
        team = Student(name, name, email=emails, groups=(name,), cells=people[0].cells, rows=rows)
        teams.append(replace(team, members=tuple(people)))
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
