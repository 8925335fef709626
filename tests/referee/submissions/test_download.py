from pathlib import Path

import pytest

from tests.support.submissions import BOT, CASES, notebook, write_files, zipped
from upcard_referee.bots.files import list_files
from upcard_referee.errors import InputError
from upcard_referee.records.game import unique_names
from upcard_referee.submissions.download import entries_in, open_download


def describe(path):
    """Return, by (name, id, late), the file that plays and the bot's files, or the problem."""
    with open_download(path) as download:
        return {
            (each.name, each.id, each.late): (each.bot.main, files_of(each.bot.path))
            if each.bot
            else each.problem
            for each in download.submissions
        }


def files_of(path):
    return [each.as_posix() for each in list_files(path)] if path.is_dir() else [path.name]


@pytest.fixture(params=["folder", "zip", "zip of a folder"])
def read(request, tmp_path):
    def read(files):
        if request.param == "folder":
            return describe(write_files(tmp_path / "class", files))
        outer = "" if request.param == "zip" else "week 3/"
        write_files(tmp_path, {"all.zip": zipped({outer + k: v for k, v in files.items()})})
        return describe(tmp_path / "all.zip")

    return read


def test_every_student_of_a_canvas_download_has_a_bot():
    found = describe(CASES / "canvas-submissions.zip")
    assert len(found) == 13 and all(isinstance(each, tuple) for each in found.values())
    assert found["diazbo", "12346", True] == ("bot.py", ["bot.py"])
    assert found["parkcy", "12347", False] == ("bot.py", ["bot.py", "helpers.py"])
    assert found["okafordi", "12348", False] == ("hw3.zip/hw3/bot.py", ["bot.py"])
    assert found["novakeve", "12349", False] == ("bot.ipynb", ["bot.ipynb"])
    long_name = "fernandezdelacruzmariaguadalupe", "1234567", True
    assert found[long_name][0] == "gin_rummy_bot_final.py"


def test_canvas_files_get_back_the_names_that_their_authors_gave_them(read):
    found = read(
        {
            "leeann_1_1001_gin-2.py": BOT + "import odds\nopen('table.json'), open('run-1.csv')",
            "leeann_1_1002_odds (1).py": "",
            "leeann_1_1003_table-1.json": "{}",
            "leeann_1_1004_run-1.csv": "",
            "chenwei_2_999_bot-1.py": "old",
            "chenwei_LATE_2_1000_bot.py": BOT,
            "chenwei_3_1005_my_2026_1225_bot.py": BOT,
            "LATE_anon_Xy12z_1006_bot.py": BOT,
            "parkcy_4_link.html": "",
        }
    )
    assert found == {
        ("leeann", "1", False): (
            "gin.py",
            ["bot.toml", "gin.py", "odds.py", "run-1.csv", "run.csv", "table-1.json", "table.json"],
        ),
        ("chenwei", "2", True): ("bot.py", ["bot.py"]),
        ("chenwei", "3", False): ("my_2026_1225_bot.py", ["my_2026_1225_bot.py"]),
        ("anon_Xy12z", "anon_Xy12z", True): ("bot.py", ["bot.py"]),
        ("parkcy", "4", False): "No file was handed in, only text or a link.",
    }


def test_numbered_experiments_are_not_taken_for_one_canvas_student(read):
    names = ["net_3_128_relu", "net_3_256_relu", "net_4_1024_relu", "tree_3_512_deep"]
    assert [name for name, _, _ in read({f"{name}.py": BOT for name in names})] == names


def test_moodle_and_blackboard_downloads_are_grouped_by_student(read):
    found = read(
        {
            "Zoë Adams_71_assignsubmission_file_/gin.py": BOT,
            "Zoë Adams_71_assignsubmission_file_/essay.pdf": "",
            "Zoë Adams_71_assignsubmission_onlinetext_/onlinetext.html": "",
            "Bo Li_72_assignsubmission_file/hw.zip": zipped({"in.zip": zipped({"bot.py": BOT})}),
            "Cy Park_73_assignsubmission_file_bot.py": BOT,
            "Cy Park_73_assignsubmission_file_odds.py": "",
            "HW 3_dee_attempt_2026-09-01-12-00-00_bot.py": BOT,
            "HW 3_dee_attempt_2026-09-01-12-00-00.txt": "receipt",
        }
    )
    assert found == {
        ("Zoë Adams", "71", False): ("gin.py", ["gin.py"]),
        ("Bo Li", "72", False): ("hw.zip/in.zip/bot.py", ["bot.py"]),
        ("Cy Park", "73", False): ("bot.py", ["bot.py", "odds.py"]),
        ("dee", "dee", False): ("bot.py", ["bot.py"]),
    }


def test_a_repository_plays_its_bot_and_not_its_setup_or_tests(read):
    scaffold = {".git/HEAD": "", "setup.py": "", "tests/test_bot.py": BOT, "examples/bot.py": BOT}
    files = {f"hw-3-{user}/{k}": v for k, v in scaffold.items() for user in ("ann-lee", "bo")}
    files |= {"hw-3-ann-lee/src/bot.py": BOT, "hw-3-bo/mybot/base.py": BOT}
    files["hw-3-bo/mybot/player.py"] = "from .base import Mine\nclass Best(Mine): pass"
    mains = {student: main for student, (main, _) in read(files).items()}
    assert mains == {
        ("ann-lee", "ann-lee", False): "src/bot.py",
        ("bo", "bo", False): "mybot/player.py",
    }


def test_a_submission_with_no_clear_bot_gets_the_reason_and_harms_nobody_else(read):
    found = read(
        {
            **{"ann/v1.py": BOT, "ann/v2.py": BOT, "bo/v1/bot.py": BOT, "bo/v2/bot.py": BOT},
            **{"cy.ZIP": "x", "di.ipynb": "{", "ed.rar": "", "flo/essay.pdf": "", "ok.py": BOT},
            "gus.zip": zipped({"../bot.py": BOT}),
        }
    )
    problems = {name: problem for (name, _, _), problem in found.items()}
    assert problems.pop("ok") == ("ok.py", ["ok.py"])
    expected = {
        "ann": "(v1.py, v2.py). Name the main one bot.py",
        "bo": "(v1/bot.py, v2/bot.py). Keep only one",
        "cy": "cy.ZIP is damaged",
        "di": "di.ipynb is not a Jupyter notebook",
        "ed": "Pack the bot as a zip",
        "flo": "only essay.pdf",
        "gus": "leads out of the archive",
    }
    assert problems.keys() == expected.keys()
    assert all(words in problems[name] for name, words in expected.items()), problems


def enter(folder, tmp_path):
    said = []
    entries = entries_in(folder, said.append, tmp_path)
    return {e.name: Path(e.source).relative_to(tmp_path).as_posix() for e in entries}, said


def test_a_folder_plays_where_it_lies_and_a_lone_file_is_taken_from_among_the_others(tmp_path):
    files = {"bo/hw3/bot.py": "", "bo/hw3/odds.py": "", "bo/__MACOSX/hw3/._bot.py": ""}
    files |= {"ann.py": "import cy, bo\nopen('grades.xlsx')", "cy.py": BOT, "grades.xlsx": ""}
    files |= {"requirements.txt": "torch"}
    found, said = enter(write_files(tmp_path / "c", files), tmp_path)
    assert found["bo"] == "c/bo/hw3"
    assert list_files((tmp_path / found["ann"]).parent) == [Path("ann.py")]
    assert said == [
        f"Skipped: {name} is not a bot." for name in ("grades.xlsx", "requirements.txt")
    ]


def test_an_unpacked_bot_is_kept_unchanged_when_its_author_hands_in_another(tmp_path):
    first, _ = enter(write_files(tmp_path, {"ann.ipynb": notebook(BOT)}), tmp_path)
    assert enter(tmp_path, tmp_path) == (first, [])
    second, _ = enter(write_files(tmp_path, {"ann.ipynb": notebook(BOT + "x = 1")}), tmp_path)
    assert "x = 1" not in (tmp_path / first["ann"]).read_text()
    assert "x = 1" in (tmp_path / second["ann"]).read_text()


def test_a_link_in_a_submission_is_not_taken_for_its_bot(tmp_path):
    write_files(tmp_path, {"first.py": BOT, "cy/bot.py": BOT})
    for name, goal in ("ann/mine.py", "first.py"), ("bo/mine", "cy"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).symlink_to(tmp_path / goal)
    found, said = enter(tmp_path, tmp_path)
    assert (list(found), len(said)) == (["cy", "first"], 2)


def test_a_download_without_bots_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no bots"):
        enter(write_files(tmp_path, {"notes.txt": ""}), tmp_path)


def test_students_who_share_a_name_are_told_apart():
    students = [("Wei", "1"), ("wei", "2"), ("Al", ""), ("Al", ""), ("Al (1)", ""), ("Bo", "3")]
    assert unique_names(students) == ["Wei (1)", "wei (2)", "Al (2)", "Al (3)", "Al (1)", "Bo"]
