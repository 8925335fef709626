"""gradebook.csv for each course site's export, and files that a person has edited."""

import pytest

from upcard_referee.classroom.grades import Grade
from upcard_referee.classroom.outputs import Outputs, about_the_import, find_mark_column, gradebook
from upcard_referee.errors import InputError
from upcard_referee.store.grading import Member
from upcard_referee.submissions.class_list import read_class_list

# In each export, @ stands where the first student's mark belongs. The second has no result.
EXPORTS = {
    "canvas": """\
Student,ID,SIS User ID,SIS Login ID,Section,HW3 (101),Homework Current Score,Final Score
,,,,,Manual Posting,,
    Points Possible,,,,,10.00,(read only),(read only)
"Lee, Ann",12345,2024-001,=ann,480-01,@,91.50,88.00
"Kim, Jo",12346,12E45,1234.5678,480,,,
"Student, Test",99,,abc,480,,,
""",
    "canvas in German": """\
Student;ID;SIS Login ID;Section;HW3 (101)
    Points Possible;;;;10,00
Lee, Ann;12345;alee;480;@
Kim, Jo;12346;jkim;480;
""",
    "moodle": """\
\ufeffIdentifier,Full name,Status,Grade,Maximum Grade,Grade can be changed,Last modified (grade)
Participant 71,Ann Lée,Submitted for grading,@,10.00,Yes,-
Participant 72,Jo Kim,No submission,3.00,10.00,Yes,"Monday, 7 September 2026, 1:00 PM"
""",
    "blackboard": """\
"Last Name","First Name","Username","Last Access","Total [Total Pts: up to 10 Score] |1",\
"HW3 [Total Pts: 10 Score] |664617"
"Lee","Ann","ann_lee","","","@"
"Kim","Jo","jkim","","",""
""",
    "brightspace": """\
OrgDefinedId,Username,Last Name,First Name,HW3 Points Grade <Numeric MaxPoints:10>,\
End-of-Line Indicator
#1001,#alee,Lee,Ann,@,#
#1002,#jkim,Kim,Jo,,#
""",
    "a teacher's own": "Marks for 480\n\nName,HW3\nAnn Lee,@\nJo Kim,\n",
}
TWO = """\
Student,ID,Section,HW2 (99),HW3 (101)
"Lee, Ann",1,A,9,
"Kim, Jo",2,A,7,
"""


def filled(tmp_path, text, chosen=None, encoding="utf-8"):
    (tmp_path / "class.csv").write_bytes(text.encode(encoding))
    roster = read_class_list(tmp_path / "class.csv")
    grades = [Grade(Member(each.name, on_roster=True), "ok") for each in roster.students]
    grades[0].mark = 8.5
    grades.append(Grade(Member("nobody"), "ok", mark=1))
    column = find_mark_column(roster, chosen)
    return gradebook(grades, roster, column).decode().replace("\r\n", "\n"), column


@pytest.mark.parametrize("site", EXPORTS)
def test_only_the_cells_of_the_marks_change(tmp_path, site):
    text, _ = filled(tmp_path, EXPORTS[site].replace("@", ""))
    assert text == EXPORTS[site].replace("@", "8,50" if "German" in site else "8.50")


@pytest.mark.parametrize("site", ["canvas", "moodle", "blackboard", "brightspace"])
def test_marks_beyond_what_the_site_allows_are_pointed_out(tmp_path, site):
    _, column = filled(tmp_path, EXPORTS[site].replace("@", ""))
    assert "allows 10 points" in " ".join(about_the_import(tmp_path, [], column, 100))
    assert "allows" not in " ".join(about_the_import(tmp_path, [], column, 10))


def test_blackboards_export_with_tabs_becomes_its_export_with_commas(tmp_path):
    export = EXPORTS["blackboard"].replace("@", "").replace('","', '"\t"')
    text, _ = filled(tmp_path, export, encoding="utf-16")
    assert text == "\ufeff" + EXPORTS["blackboard"].replace("@", "8.50")


@pytest.mark.parametrize("chosen", ["HW3 (101)", "hw3", " HW 3 "])
def test_a_column_is_chosen_by_its_heading_or_its_title(tmp_path, chosen):
    assert filled(tmp_path, TWO, chosen)[0] == TWO.replace("9,\n", "9,8.50\n")


@pytest.mark.parametrize("chosen", [None, "HW4", "ID"])
def test_a_column_in_doubt_is_never_guessed(tmp_path, chosen):
    with pytest.raises(InputError, match=r"(?s)HW2 \(99\)\n  HW3 \(101\).*--mark-column"):
        filled(tmp_path, TWO, chosen)


@pytest.mark.parametrize("heading", ["HW2 (99)", "Grade"])
def test_a_lone_column_that_is_filled_may_hold_something_else(tmp_path, heading):
    with pytest.raises(InputError, match="in doubt"):
        filled(tmp_path, f'Student,ID,Section,{heading}\n"Lee, Ann",1,A,9\n')


def test_a_plain_list_gains_a_column(tmp_path):
    assert filled(tmp_path, "Ann Lee\nJo Kim\n")[0] == "Ann Lee,8.50\nJo Kim,\n"
    assert filled(tmp_path, "Name,ID\nAnn,1\nJo,2\n")[0] == "Name,ID,Mark\nAnn,1,8.50\nJo,2,\n"


def test_an_edited_file_stays_until_there_is_news_and_is_then_moved_aside(tmp_path):
    outputs, path = Outputs(tmp_path, {}), tmp_path / "feedback" / "ann.html"
    outputs.write("feedback/ann.html", b"first")
    outputs.write("feedback/ann.html", b"second")
    path.write_text("second, and a comment")
    outputs.write("feedback/ann.html", b"second")
    assert path.read_text() == "second, and a comment"
    outputs.write("feedback/ann.html", b"third")
    path.write_text("third, and a comment")
    outputs.keep_only("feedback", [])
    kept = [each.read_text() for each in sorted((tmp_path / "earlier").iterdir())]
    assert kept == ["second, and a comment", "third, and a comment"] and not path.exists()
