"""Each course site's download, read with a roster, gives every student their own bot."""

import pytest

from tests.support.submissions import BOT, CASES, notebook, write_files, zipped
from upcard_referee.bots.files import BotFiles
from upcard_referee.console import ProgressLine
from upcard_referee.submissions.class_list import read_rosters
from upcard_referee.submissions.download import open_download
from upcard_referee.submissions.roster import candidates

DOWNLOADS = CASES / "downloads"
CANVAS = (DOWNLOADS / "canvas.csv").read_text("utf-8")


def rows_of(download, *rosters):
    """Return each row of the grades by name, with the text of its bot's files as `code`."""
    roster = read_rosters(rosters) if rosters else None
    with open_download(download, roster) as found:
        rows = {row.name: row for row in candidates(found.submissions, roster)}
        code = {}
        for name, row in rows.items():
            if row.submission and row.submission.bot:
                files = BotFiles.of(row.submission.bot.path)
                code[name] = {
                    p.as_posix(): (files.root / p).read_text("utf-8") for p in files.paths
                }
    return rows, code


@pytest.fixture
def read(tmp_path):
    def read(files, *rosters, name="download.zip"):
        lists = {f"roster-{n}.csv": text for n, text in enumerate(rosters)}
        write_files(tmp_path, {name: zipped(files), **lists})
        return rows_of(tmp_path / name, *(tmp_path / each for each in lists))

    return read


def bot(mark):
    return f"{BOT}# {mark}"


def marks(code):
    """Return, by student, the marks that `bot` put in their files."""
    return {
        name: " ".join(text.rpartition("# ")[2] for text in files.values() if BOT in text)
        for name, files in code.items()
    }


@pytest.mark.parametrize(
    ("download", "roster", "expected"),
    [
        (
            "blackboard_underscore",
            "blackboard_underscore",
            {"Kim Lee": None, "Ann Lee": "ann_lee", "Cy Park": "cpark"},
        ),
        (
            "canvas_group",
            "canvas",
            {"Lee, Ann": "knockers", "Díaz, Bo": None, "Park, Cy": "projectgroup2", "Wu, Di": None},
        ),
        (
            "canvas_group_underscore",
            "canvas",
            {"Lee, Ann": "team_1", "Díaz, Bo": None, "Park, Cy": "team_2", "Wu, Di": None},
        ),
        ("moodle_team", "moodle_participants", {"Ann Lee": "Knockers", "Bo Diaz": "Deadwood"}),
        (
            "moodle_team",
            "moodle_ws",
            {"Ann Lee": None, "Bo Diaz": None, "Deadwood": "Deadwood", "Knockers": "Knockers"},
        ),
        ("moodle", "moodle_ws", {"Ann Lee": "Ann Lee", "Bo Diaz": "Bo Diaz"}),
        (
            "moodle_blind",
            "moodle_blind",
            {"Participant 71": "Participant", "Participant 72": "Participant"},
        ),
        ("moodle_blind", "moodle_ws", {"Ann Lee": "Participant", "Bo Diaz": "Participant"}),
        ("brightspace", "brightspace", {"Ann Lee": "Ann Lee", "Bo Diaz": "Bo Diaz"}),
        ("gradescope", "gradescope", {"Ann Lee": "Ann Lee", "Bo Diaz": "Bo Diaz"}),
        ("gradescope", "moodle_ws", {"Ann Lee": "Ann Lee", "Bo Diaz": "Bo Diaz"}),
    ],
)
def test_a_download_is_matched_to_its_roster(download, roster, expected):
    rows, code = rows_of(DOWNLOADS / f"{download}.zip", DOWNLOADS / f"{roster}.csv")
    assert {name: row.submission and row.submission.name for name, row in rows.items()} == expected
    assert code.keys() == {name for name, author in expected.items() if author}
    assert len({row.submission.id for row in rows.values() if row.submission}) == len(code)


def test_a_group_without_a_list_of_its_members_gets_advice():
    rows, _ = rows_of(DOWNLOADS / "canvas_group.zip", DOWNLOADS / "canvas.csv")
    assert "give a list of the groups" in rows["Lee, Ann"].remark


def test_only_the_newest_attempt_plays():
    _, code = rows_of(DOWNLOADS / "blackboard_attempts.zip")
    assert {name: list(files) for name, files in code.items()} == {
        "alee": ["hw3.ipynb"],
        "cpark": ["gin.py"],
    }
    rows, _ = rows_of(DOWNLOADS / "brightspace.zip")
    assert rows["Ann Lee"].submission.bot.left_out == (
        "the earlier attempt of Sep 24, 2026 926 PM",
    )


def test_files_get_back_the_names_that_their_code_uses():
    _, code = rows_of(DOWNLOADS / "canvas_uuid_suffix.zip", DOWNLOADS / "canvas.csv")
    assert list(code["Lee, Ann"]) == ["bot.py", "helpers.py"]
    _, code = rows_of(DOWNLOADS / "mac_accents.zip")
    assert list(code["mybot"]) == ["bot.py", "réglages.json"]


@pytest.mark.parametrize(
    ("file", "names"),
    [("names_gbk.csv", ["张小明", "李小华"]), ("names_shift_jis.csv", ["山田花子", "田中一郎"])],
)
def test_a_list_in_an_east_asian_code_page_has_its_students(file, names):
    assert [each.name for each in read_rosters([DOWNLOADS / file]).students] == names


def test_a_roster_keeps_its_ids_and_columns_for_the_way_back():
    sheet = read_rosters([DOWNLOADS / "canvas_ids.csv"]).sheet
    assert [row[2] for row in sheet.rows] == ["SIS User ID", "", "2024-001", "12E45"]
    assert "Last modified (grade)" in read_rosters([DOWNLOADS / "moodle_ws.csv"]).sheet.headings


def test_a_messy_canvas_download(read):
    groups = (
        "name,canvas_user_id,user_id,login_id,sections,group_name\n"
        "Ann Lee,12345,S001,alee,A,Team_1\nBo Díaz,12346,S002,bdiaz,A,Team_1\n"
    )
    roster = CANVAS + '"One, User",1,S0,one,CS 480,\n"Chen, Wei",12349,S9,wchen,CS 480,\n'
    rows, code = read(
        {
            "team_1_LATE_12345_67890_bot (1)-2.py": bot("team"),
            "team_1_LATE_12345_67891_run_20260901_120000.csv": "",
            "parkcy_12347_67892_1_bot.py": bot("cy"),
            "parkcy_12347_67893_report.pdf": "",
            "wudi_12348_67894_bot.py.txt": BOT,
            "chenwei_99999_67895_bot.py": bot("another section"),
            "marks.xlsx": "",
        },
        roster,
        groups,
    )
    assert marks(code) == {"Lee, Ann": "team", "Díaz, Bo": "team", "Park, Cy": "cy"}
    assert [name for name, row in rows.items() if row.late] == ["Lee, Ann", "Díaz, Bo"]
    assert "run_20260901_120000.csv" in code["Díaz, Bo"]
    assert "only bot.py.txt" in rows["Wu, Di"].submission.problem
    assert "Chen, Wei or a namesake" in rows["chenwei"].remark
    assert "namesake" in rows["Chen, Wei"].remark and rows["Chen, Wei"].submission is None


def test_a_canvas_name_that_fits_two_students_is_stopped(read):
    roster = "Student,ID,SIS Login ID\nAnn Lee,1,a\nBo Diaz,5,b\n"
    rows, code = read({"team_1_5_10017_bot.py": BOT, "x_7_10018_bot.py": BOT}, roster)
    assert list(code) == ["x"]
    assert "Ann Lee or Bo Diaz" in rows["team"].remark


def test_a_messy_moodle_download(read):
    worksheet = (
        "Identifier,Full name,Status,Group\n"
        "Participant 71,Zoë Lee-Chen,Submitted for grading - 2 hours 5 mins late,\n"
        "Participant 72,Wei Chen,Submitted for grading - 3 days early,\n"
        "Participant 73,Wei Chen,No submission - Assignment is overdue by: 2 days,\n"
        'Participant 74,Al Roy,Submitted for grading,"Reds, Lab A"\n'
        'Participant 75,Bo Roy,Submitted for grading,"Reds, Blues"\n'
        "Participant 76,Cy Roy,Submitted for grading,Greens\n"
    )
    rows, code = read(
        {
            "hw/Zoe\u0308 Lee-Chen_71_assignsubmission_file_/bot (1).py": bot("zoe"),
            "hw/Zoe\u0308 Lee-Chen_71_assignsubmission_onlinetext_/onlinetext.html": "",
            "hw/Wei Chen_72_assignsubmission_file_hw.zip": zipped({"a/b/gin.py": bot("wei")}),
            "hw/Reds_73_assignsubmission_file/bot.py": bot("reds"),
            "hw/Blues_2_assignsubmission_file/bot.py": bot("blues"),
            "hw/Greens-Cy Roy_76_assignsubmission_file/bot.py": bot("greens"),
            "__MACOSX/hw/._x": "",
        },
        worksheet,
    )
    wei = "Wei Chen (Participant 72)"
    assert marks(code) == {"Zoë Lee-Chen": "zoe", wei: "wei", "Al Roy": "reds", "Cy Roy": "greens"}
    assert [name for name, row in rows.items() if row.late] == ["Zoë Lee-Chen"]
    assert "Blues (2) with bot.py, Reds (73) with bot.py" in rows["Bo Roy"].remark


BLACKBOARD = "Last Name,First Name,Username\nLee,Kim,lee\nLee,Ann,ann_lee\nRoy,Al,a.roy@uni-x.edu\n"


def test_a_messy_blackboard_download(read):
    rows, code = read(
        {
            "Gin_HW_3_ann_lee_attempt_2026-09-01-12-00-00_bot.py": bot("first"),
            "Gin_HW_3_ann_lee_attempt_2026-09-01-12-00-00_odds.py": "",
            "Gin_HW_3_ann_lee_attempt_2026-09-02-09-00-00_my_attempt_2.py": bot("second"),
            "Gin_HW_3_a.roy@uni-x.edu_attempt_2026-09-01-12-00-00_bot.py": BOT,
            "Gin_HW_3_a.roy@uni-x.edu_attempt_2026-09-03-12-00-00_report.pdf": "",
            "Gin_HW_3_bo_lee_attempt_2026-09-01-12-00-00_bot.py": bot("dropped the course"),
        },
        BLACKBOARD,
    )
    assert marks(code) == {"Ann Lee": "second", "bo_lee": "dropped the course"}
    assert list(code["Ann Lee"]) == ["my_attempt_2.py"]
    assert "only report.pdf. Left out: the earlier attempt" in rows["Al Roy"].submission.problem


def test_a_username_that_may_be_cut_in_two_places_needs_its_receipt(read):
    files = {"HW3_ann_lee_attempt_2026-09-01-12-00-00_bot.py": BOT}
    rows, code = read(files, BLACKBOARD)
    assert not code and "Kim Lee or Ann Lee" in rows["ann_lee"].remark
    files["HW3_ann_lee_attempt_2026-09-01-12-00-00.txt"] = "Name: Ann Lee (ann_lee)\r\nAssignment:"
    assert list(read(files, BLACKBOARD)[1]) == ["Ann Lee"]


def test_a_messy_brightspace_download(read):
    rows, code = read(
        {
            "1-99 - Ann Lee - Sep 30, 2026 126 PM/bot.py": bot("later"),
            "1-99 - Ann Lee - Sep 30, 2026 1206 PM/bot.py": bot("earlier"),
            "2-99 - Mary Lee-Chen - 1 October, 2026 905 AM - my - bot.py": bot("october"),
            "2-99 - Mary Lee-Chen - 30 September, 2026 1159 PM - bot.py": bot("september"),
            "3-99 - Reds - Al Roy - Oct 1, 2026 905 AM/bot.py": bot("reds"),
            "4-99 - Di Wu - 1 août 2026 905/bot.py": BOT,
            "4-99 - Di Wu - 2 août 2026 905/bot.py": BOT,
            "index.html": "",
        },
        "OrgDefinedId,Name,Group\n#2,Ann Lee,\n#1,Mary Lee-Chen,\n#7,Al Roy,Reds\n#8,Bo Roy,Reds\n",
    )
    expected = {"Ann Lee": "later", "Mary Lee-Chen": "october", "Al Roy": "reds", "Bo Roy": "reds"}
    assert marks(code) == expected
    assert "1 août 2026 905 or 2 août 2026 905" in rows["Di Wu"].submission.problem


def test_every_submitter_of_a_gradescope_group_gets_its_bot(read):
    metadata = (
        "submission_7:\n  :submitters:\n  - :name: Annie Lee\n    :email: A@example.edu\n"
        "  - :name: Bo Diaz\n  :created_at: 2026-09-01 12:00:00 Z\n  :results: !ruby/hash {}\n"
    )
    files = {"x/submission_7/bot.py": bot("both"), "x/submission_metadata.yml": metadata}
    roster = "Name,Email,Lateness (H:M:S)\nAnn Lee,a@example.edu,00:00:00\nBo Diaz,,01:10:00\n"
    rows, code = read(files, roster)
    assert marks(code) == {"Ann Lee": "both", "Bo Diaz": "both"}
    assert [row.late for row in rows.values()] == [False, True]


def test_names_that_were_given_by_hand(read):
    roster = "Name,Login\nAnn Lee,ann-lee\nKim Lee,lee\nBo Diaz,bo\nCy Park,cy\nDi Wu,di\n"
    files = {"hw3-ann-lee.py": bot("ann"), "hw3-bo.py": BOT, "hw3-Bo Diaz.ipynb": notebook(BOT)}
    files |= {"hw3-eve-lee.py": bot("eve"), "cy.pdf": "", "Ann Lee.pdf": ""}
    rows, code = read(files, roster)
    assert marks(code) == {"Ann Lee": "ann", "eve-lee": "eve"}
    assert "hw3-Bo Diaz.ipynb" in rows["Bo Diaz"].remark and "hw3-bo.py" in rows["Bo Diaz"].remark
    assert "only cy.pdf" in rows["Cy Park"].submission.problem
    assert rows["Di Wu"].submission is None and rows["eve-lee"].student is None


@pytest.mark.parametrize("name", ["alee.zip", "leeann_12345_67890_hw.zip"])
def test_one_students_corrected_zip_is_a_download(read, name):
    _, code = read({"src/gin.py": bot("ann"), "lib/odds.py": ""}, CANVAS, name=name)
    assert marks(code) == {"Lee, Ann": "ann"}


def test_a_thousand_students_are_read_with_progress(tmp_path, monkeypatch):
    files = {f"lee{n}_{10_000 + n}_{50_000 + n}_bot.py": bot(n) for n in range(1000)}
    roster = "Student,ID\n" + "".join(f"Lee {n},{10_000 + n}\n" for n in range(1000))
    write_files(tmp_path, {"all.zip": zipped(files), "class.csv": roster})
    roster, seen = read_rosters([tmp_path / "class.csv"]), []
    monkeypatch.setattr(ProgressLine, "__call__", lambda _, *counts: seen.append(counts))
    with open_download(tmp_path / "all.zip", roster) as found:
        rows = candidates(found.submissions, roster)
    assert [row.submission.id for row in rows] == [row.student.id for row in rows]
    assert seen == [(n, 1000) for n in range(1, 1001)]
