import pytest

from tests.support.submissions import CASES
from upcard_referee.arena.invitations import invite
from upcard_referee.errors import InputError
from upcard_referee.submissions.class_list import lookalikes, read_class_list

NAMES = ["Zoë Adams", "Bo Li"]


@pytest.fixture
def read(tmp_path):
    def read(content, column=None):
        path = tmp_path / "class.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [student.name for student in read_class_list(path, column).students]

    return read


@pytest.mark.parametrize(
    "content",
    [
        "Zoë Adams\nBo Li",
        "Name\r\nZoë Adams\r\n\r\n Bo\u00a0 Li \r\n",
        "ID,Name,Email\n1,Zoë Adams,z@example.org\n,,\n2,Bo Li,b@example.org\n,Total,\n",
        "ID,Name,Mark\n1,Zoë Adams,1\n2,Bo Li,2\nTotal,,3",
        "Name;Mark\nZoë Adams;1,5\nBo Li;2,5".encode("cp1252"),
        "STUDENT NAME\tID\nZoë Adams\t1\nBo Li\t2\n".encode("utf-16"),
        '\ufeffsep=;\n"Last name";"First_Name"\n"Adams";"Zoe\u0308"\n"Li";"Bo"\n',
        "Students,\nSpring term,\n\nID,Name\n1,Zoë Adams\nID,Name\n2,Bo Li\n",
        "Name;Vorname;Matrikelnummer\nAdams;Zoë;1\nLi;Bo;2",
        "Prénom,Nom de famille,Adresse de courriel\nZoë,Adams,z@example.org\nBo,Li,",
        "Nombre,Apellido(s)\nZoë,Adams\nBo,Li",
        "学号,姓名\n1,Zoë Adams\n2,Bo Li",
        "Name,ID,Section\nZoë Adams,1,A\nBo Li,2,A\nZoë Adams,1,B",
        "# exported today\nZoë Adams,\nBo Li,\n",
    ],
)
def test_a_list_is_read_however_it_was_saved(read, content):
    assert read(content) == NAMES


def test_a_column_is_chosen_by_heading_or_number(read):
    assert read("Name,Nick name\nx,Zoë Adams\ny,Bo Li", "nickname") == NAMES
    assert read("1,Zoë Adams\n2,Bo Li", "2") == NAMES
    assert read('Student,ID\n"Li, Bo",1') == ["Li, Bo"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1,Zoë\n2,Bo", "Give --column"),
        ("Name\n" + "x" * 65, "line 2: A name must have"),
        ("Name\n", "has no names"),
        ("", "has no names"),
        (b"PK\x03\x04\x00", "save it as CSV"),
        (b"x\n" * 600_000, "larger than"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_unclear_list_is_refused_with_the_cause(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


@pytest.mark.parametrize("name", ["class.xls", "class.xlsx", "Class.ODS", "class.numbers"])
def test_a_workbook_is_refused_and_not_invited_as_an_entrant(name, tmp_path):
    (tmp_path / name).write_text("<table>")
    with pytest.raises(InputError, match="save it as CSV"):
        invite(tmp_path / "arena", [str(tmp_path / name)], None, print)


@pytest.mark.parametrize(
    ("file", "students", "warnings"),
    [
        ("canvas.csv", {"Lee, Ann": "12345", "Díaz, Bo": "12346"}, 3),
        ("google.csv", {"Ann Lee": "ann@example.edu", "Bo Diaz": "bo@example.edu"}, 2),
        (
            "ghclass.csv",
            {"Ann Lee": "alee@example.edu", "bodiaz": "bdiaz@example.edu"}
            | {"cpark@example.edu": "cpark@example.edu"},
            2,
        ),
        (
            "canvas_dup.csv",
            {"Chen, Wei (wchen1)": "12345", "Chen, Wei (wchen2)": "12346", "Lee, Ann": "12347"},
            2,
        ),
        ("blackboard.xls", {"Ann Lee": "1001", "Dee Gone": "1003"}, 2),
    ],
)
def test_a_course_sites_export_gives_its_students_and_warns_of_other_rows(file, students, warnings):
    found = read_class_list(CASES / "class-lists" / file)
    assert {student.name: student.id for student in found.students} == students
    assert len(found.warnings) == warnings


def test_only_the_identifying_columns_are_kept():
    found = read_class_list(CASES / "class-lists" / "canvas.csv")
    assert found.headings == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    assert found.students[0].cells == ("Lee, Ann", "12345", "S001", "alee", "CS 480-01")


def test_a_column_of_teams_gives_each_team_once_with_its_members():
    teams = read_class_list(CASES / "class-lists" / "teams.csv", "group_name").students
    assert {team.name: [each.name for each in team.members] for team in teams} == {
        "Knockers": ["Lee, Ann", "Diaz, Bo"],
        "Deadwood": ["Park, Cy"],
    }


def test_no_student_is_lost_for_sharing_a_name_or_for_having_an_odd_one(read):
    assert read("Name\nBo\nAl\nbo") == ["Bo (1)", "Al", "bo (2)"]
    assert read("Name,Email\nDate,d@example.org\nAl,") == ["Date", "Al"]
    assert read("Name,Team\nAl,Reds\nBo,", "Team") == ["Reds", "Bo"]


def test_one_name_in_two_orders_looks_like_one_person():
    names = ["Lee, Ann", "Bo Díaz", "Ann Lee", "Ann Li", "DIAZ Bo"]
    assert lookalikes(names) == [("Lee, Ann", "Ann Lee"), ("Bo Díaz", "DIAZ Bo")]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["张小明", "李小华"]),
        ("big5", ["陳大文", "林志玲"]),
        ("cp932", ["山田花子", "髙橋健"]),
        ("cp949", ["김민수", "이서연"]),
        ("cp1251", ["Иван Петров", "Анна Смирнова"]),
        ("cp1250", ["Łukasz Wiśniewski", "Zdeněk Dvořák"]),
        ("cp1252", ["Søren Åberg", "François Lefèvre"]),
        ("cp1252", ["Zoë Díaz", "Niccolò O’Brien"]),
    ],
)
def test_a_code_page_is_read_even_among_many_plain_cells(tmp_path, encoding, names):
    names = [f"Student {n}" for n in range(20)] + names
    rows = [f"{name},{n},s{n}@example.edu,CS 480" for n, name in enumerate(names)]
    path = tmp_path / "class.csv"
    path.write_bytes("\r\n".join(["Name,ID,Email,Section", *rows]).encode(encoding))
    found = read_class_list(path)
    assert [student.name for student in found.students] == names
    assert "is not UTF-8" in found.warnings[0]


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0\1", "Name\nZoë".encode("utf-32")])
def test_a_file_that_is_not_text_gives_no_garbled_names(tmp_path, content):
    (tmp_path / "class.csv").write_bytes(content)
    with pytest.raises(InputError, match="is not text"):
        read_class_list(tmp_path / "class.csv")


def test_the_sheet_keeps_every_cell_and_each_student_knows_their_rows(tmp_path):
    rows = [["CS 480"], [], ["Student", "ID"], ["    Points Possible", ""], [" Lee,  Ann", "007"]]
    rows += [["Bo", "12E45"], ["Lee, Ann", "007"]]
    (tmp_path / "class.csv").write_text("\n".join(map(";".join, rows)))
    found = read_class_list(tmp_path / "class.csv")
    assert (found.sheet.rows, found.sheet.delimiter, found.sheet.heading_row) == (rows, ";", 2)
    assert [student.rows for student in found.students] == [(4, 6), (5,)]
