import pytest

from tests.support.submissions import CASES
from upcard_referee.submissions.class_list import read_class_list
from upcard_referee.submissions.roster import Submission, candidates


def match(roster, *submitted):
    """Return the submissions' names, by the name of their row in the grades."""
    submissions = [Submission(name, id_) for name, id_ in submitted]
    rows = candidates(submissions, read_class_list(roster))
    return {row.name: row.submission and (row.submission.name, row.submission.id) for row in rows}


@pytest.mark.parametrize(
    ("file", "submission", "student"),
    [
        ("canvas.csv", ("diazbo", "12346"), "Díaz, Bo"),
        ("canvas.csv", ("Bo Díaz", "71"), "Díaz, Bo"),
        ("canvas.csv", ("bdiaz", ""), "Díaz, Bo"),
        ("canvas.csv", ("marriedbo", "12346"), "Díaz, Bo"),
        ("canvas_dup.csv", ("chenwei", "12346"), "Chen, Wei (wchen2)"),
        ("google.csv", ("leeann", "1"), "Ann Lee"),
        ("google.csv", ("bo", ""), "Bo Diaz"),
        ("ghclass.csv", ("bodiaz", "bodiaz"), "bodiaz"),
        ("blackboard.xls", ("alee", "alee"), "Ann Lee"),
    ],
)
def test_a_submission_finds_its_student(file, submission, student):
    found = match(CASES / "class-lists" / file, submission)
    assert {name: each for name, each in found.items() if each} == {student: submission}


def test_a_moodle_number_that_is_another_students_id_does_not_swap_their_grades():
    found = match(CASES / "class-lists" / "canvas.csv", ("Ann Lee", "12346"), ("Bo Diaz", "12345"))
    assert found == {"Lee, Ann": ("Ann Lee", "12346"), "Díaz, Bo": ("Bo Diaz", "12345")}


def test_a_name_that_two_students_share_is_matched_to_neither():
    found = match(CASES / "class-lists" / "canvas_dup.csv", ("Wei Chen", "7"))
    assert {name for name, each in found.items() if each} == {"Wei Chen"}


def test_moodles_worksheet_tells_namesakes_apart(tmp_path):
    roster = tmp_path / "worksheet.csv"
    roster.write_text("Identifier,Full name\nParticipant 7,Wei Chen\nParticipant 8,Wei Chen\n")
    found = match(roster, ("Wei Chen", "8"))
    assert found == {
        "Wei Chen (Participant 7)": None,
        "Wei Chen (Participant 8)": ("Wei Chen", "8"),
    }


def test_a_german_worksheet_tells_namesakes_apart(tmp_path):
    roster = tmp_path / "worksheet.csv"
    rows = "ID,Vollständiger Name\nTeilnehmer/in7,Wei Chen\nTeilnehmer/in8,Wei Chen\n"
    roster.write_text(rows, encoding="utf-8")
    assert match(roster, ("Wei Chen", "8"))["Wei Chen (Teilnehmer/in8)"] == ("Wei Chen", "8")


def test_a_teams_submission_counts_for_each_member():
    found = match(CASES / "class-lists" / "teams.csv", ("knockers", "1"))
    assert found == {"Lee, Ann": ("knockers", "1"), "Diaz, Bo": ("knockers", "1"), "Park, Cy": None}


def test_the_end_of_a_hyphenated_name_is_not_taken_for_another_students_login(tmp_path):
    roster = tmp_path / "class.csv"
    roster.write_text(
        "Name,Email\nMary Lee-Chen,mlc@example.edu\nWei Chen,chen@example.edu\n"
        "Al Roy,al-roy@example.edu\nBo Roy,roy@example.edu\n"
    )
    mary, wei, al = ("Mary Lee-Chen", "1"), ("Wei Chen", "2"), ("al-roy", "")
    expected = {"Mary Lee-Chen": mary, "Wei Chen": wei, "Al Roy": al, "Bo Roy": None}
    assert match(roster, mary, wei, al) == expected
    assert match(roster, ("Eve Li-Chen", "3"))["Wei Chen"] is None
