"""Who keeps which code when a class is read again. No bot plays."""

import pytest

from tests.support.classes import own_bot
from tests.support.submissions import write_files
from upcard_referee.classroom import students
from upcard_referee.classroom.grades import before_the_games
from upcard_referee.classroom.students import KeptCode, read_class
from upcard_referee.store.grading import Member
from upcard_referee.submissions.class_list import read_class_list

ROSTER = "Name,ID\nAnn Lee,101\nWei Chen,102\n"
CANVAS = {"leeann_101_19001_bot.py": own_bot(1), "chenwei_102_19002_bot.py": own_bot(2)}


class Folder:
    def __init__(self, path):
        self.path, self.members, self.downloads = path, [], 0
        self.code = KeptCode(path / "kept")

    def read(self, files, roster=ROSTER):
        """Return, by name, the number of each member's bot."""
        self.downloads += 1
        download = files and write_files(self.path / str(self.downloads), files)
        listed = roster and read_class_list(write_files(self.path, {"r.csv": roster}) / "r.csv")
        self.members = read_class(download, listed, None, self.members, self.code)
        numbers = {own_bot(number): number for number in range(9)}
        return {m.name: numbers.get(self.code.sources(m.bot).get("bot.py")) for m in self.members}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_a_correction_survives_the_next_download_but_not_a_new_submission(folder):
    folder.read(CANVAS)
    assert folder.read({"Ann Lee.py": own_bot(3)}) == {"Ann Lee": 3, "Wei Chen": 2}
    assert folder.read(CANVAS) == {"Ann Lee": 3, "Wei Chen": 2}
    assert "correction" in folder.members[0].remark
    assert folder.read({"leeann_101_19003_bot.py": own_bot(4)}) == {"Ann Lee": 4, "Wei Chen": 2}
    assert folder.read(CANVAS) == {"Ann Lee": 1, "Wei Chen": 2}


def test_without_a_roster_students_are_known_by_id_or_else_by_name(folder):
    folder.read(CANVAS, None)
    later = {"leeann.py": own_bot(3), "chenwei_103_19004_bot.py": own_bot(4)}
    assert folder.read(later, None) == {"chenwei (102)": 2, "chenwei (103)": 4, "leeann": 3}


def test_a_roster_that_comes_later_or_has_other_ids_takes_up_the_results(folder):
    folder.read(CANVAS, None)
    assert folder.read(None) == {"Ann Lee": 1, "Wei Chen": 2}
    other = 'Name,Email\n"Chen, Wei",w@example.edu\n"Lee, Ann",a@example.edu\n'
    assert folder.read(None, other) == {"Chen, Wei": 2, "Lee, Ann": 1}


def test_a_namesake_does_not_inherit_from_a_student_who_left(folder):
    folder.read(CANVAS)
    assert folder.read(None, ROSTER.replace("102", "103")) == {
        "Ann Lee": 1, "Wei Chen": None, "Wei Chen (102)": 2,
    }  # fmt: skip


def test_a_submission_that_matched_nobody_goes_once_it_is_renamed(folder):
    assert folder.read({"mine.py": own_bot(1)}) == {"Ann Lee": None, "Wei Chen": None, "mine": 1}
    assert folder.read({"Ann Lee.py": own_bot(1)}) == {"Ann Lee": 1, "Wei Chen": None}


def test_the_copy_that_is_shared_has_neither_its_authors_file_name_nor_their_report(folder):
    files = {"Ann Lee/ann_lee.py": own_bot(1), "Ann Lee/Ann Lee.pdf": "By Ann"}
    files |= {"Wei Chen/bot.py": own_bot(1).replace("\n", "\r\n"), "Wei Chen/README.md": "By Wei"}
    folder.read(files)
    ann, wei = folder.members
    assert ann.bot == wei.bot
    assert [each.name for each in (folder.path / "kept").glob("*/*")] == ["bot.py"]


def test_an_entrant_who_may_be_either_of_two_students_is_stopped_with_the_reason(
    folder, monkeypatch
):
    entrant = Member("Wei Chen", origin="entrant 1", bot="digest")
    monkeypatch.setattr(students, "is_arena", lambda path: True)
    monkeypatch.setattr(students, "_from_arena", lambda path, code: [entrant])
    folder.read({"arena.db": ""}, "Name,ID\nWei Chen,1\nWei Chen,2\n")
    stopped = before_the_games(folder.members)[-1]
    assert stopped.status == "no_start" and "whose submission" in stopped.reason
