"""One small class is graded, corrected and appealed with real processes, and the tests share it."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest

from tests.support.classes import EXPERT, FRAGILE, cells_of, csv_text, everything_on, own_bot
from tests.support.commands import upcard
from tests.support.sample_files import output_of
from tests.support.submissions import BOT, write_files
from upcard.rules.deals import seed_from_text
from upcard_referee.authoring.new import write_bot
from upcard_referee.classroom.games import Player
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError
from upcard_referee.store.reader import open_store

ASSIGNMENT = """\
set = ["target=40"]
move_time = 60
start_time = 120
games = 4

[[benchmarks]]
bot = "teacher.py"
marks = [[0.0, 0], [1.0, 10]]
"""
BENCHMARK = BOT.replace(
    "pass",
    "def draw(self, view):\n        self.note('teachers-note')\n        return super().draw(view)",
)
# It writes down every hand that it has seen, and its own name, wherever a bot can write.
TELLTALE = """\
import upcard.bots

SEEN = []


class Mine(upcard.bots.Simple):
    def discard(self, view):
        SEEN.append(f"hand{view.hand.mask}x")
        self.note(f"{__name__} {SEEN[-1]}")
        if view.legal_knocks:
            raise type(SEEN[0], (Exception,), {})(__file__, *SEEN)
        return super().discard(view)
"""
ROSTER = """Student,ID,SIS User ID,Section,HW1 (7)
    Points Possible,,,,10
"Lee, Ann",101,2024-001,A,
"Chen, Carol",102,002,A,
"Kim, Jo",103,003,A,
"Park, Cy",104,004,A,
"Wu, Di",105,005,A,
=Gone(),106,006,B,
"""
CLASS = {
    "leeann_101_19001_bot.py": EXPERT,
    "chencarol_102_19002_carol_chen.py": TELLTALE,
    "kimjo_103_19003_gin.py": TELLTALE,
    "parkcy_LATE_104_19004_bot.py": FRAGILE,
    "wudi_105_19005_bot.py": "import absent\n" + BOT,
}


def grade(folder, *words, **options):
    done = upcard("grade", *words, "--json", cwd=folder, **options)
    rows = json.loads(done.stdout)["students"] if done.stdout else []
    return SimpleNamespace(rows={row["name"]: row for row in rows}, said=done.stderr)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grade")
    write_files(folder, {"class.csv": ROSTER, "teacher.py": BENCHMARK, "hw.toml": ASSIGNMENT})
    write_files(folder / "class", CLASS)
    words = "--config=hw.toml", "--roster=class.csv", "--seed=grades", "--unsafe-no-sandbox"
    first = grade(folder, "class", "--out=out", *words)
    out, pages = folder / "out", sorted((folder / "out" / "feedback").iterdir())
    before = {page.name: page.read_bytes() for page in pages}
    headings, *rows = cells_of(out / "grades.csv")
    typed = [[*headings, "Essay"], *([*row, f"Seen {row[1]}"] for row in reversed(rows))]
    write_files(out, {"grades.csv": csv_text(typed)})
    for gone in "class.csv", "teacher.py", "hw.toml":
        (folder / gone).unlink()
    shutil.rmtree(folder / "class")
    starter = (write_bot(str(folder / "mybot")) / "bot.py").read_text()
    write_files(folder, {"mail/Di Wu.py": starter})
    second = grade(folder, "mail", "--out=out", "--replay=ann lee")
    return SimpleNamespace(
        folder=folder, out=out, first=first.rows, pages=before, typed=typed, **vars(second)
    )


def page_of(graded, name):
    return graded.out / graded.rows[name]["feedback"]


@pytest.mark.long
def test_each_student_gets_a_status_and_a_mark_only_for_games(graded):
    ann, _, _, cy, di, gone = graded.first.values()
    assert [each["status"] for each in (ann, cy, di, gone)] == [
        "ok", "forfeited", "no_start", "missing",
    ]  # fmt: skip
    skill = ann["results"]["teacher"]["skill_score"]
    assert ann["mark"] == pytest.approx(10 * skill, abs=0.01) and ann["mark_error"] > 0
    assert (cy["mark"], di["mark"], di["mark_error"], gone["mark"]) == (0, None, None, None)
    assert cy["late"] and "KeyError" in cy["reason"] and "'absent'" in di["reason"]


@pytest.mark.long
def test_copies_are_found_by_their_code_and_by_their_play(graded):
    ann, carol, jo, cy, di, _ = graded.rows.values()
    assert (jo["duplicate_of"], jo["results"]) == ("Chen, Carol", carol["results"])
    assert (ann["plays_like"], di["plays_like"], cy["plays_like"]) == ("expert", "starter", None)


@pytest.mark.long
def test_a_correction_needs_no_options_and_changes_nobody_else(graded):
    assert "2 to play, 2 unchanged" in graded.said
    assert [name for name, row in graded.first.items() if row != graded.rows[name]] == ["Wu, Di"]
    assert re.search(r"Wu, Di: Before: cannot play. Now: [\d.]+ points", graded.said)
    pages = {name: (graded.out / "feedback" / name).read_bytes() for name in graded.pages}
    assert [name for name in pages if pages[name] != graded.pages[name]] == ["Wu-Di-105.html"]


@pytest.mark.long
def test_an_appeal_plays_the_same_deals_again(graded):
    assert "Lee, Ann: Played again, 0 of 4 games went differently. Unchanged" in graded.said


@pytest.mark.long
def test_the_teachers_column_is_carried_over_and_her_file_is_kept(graded):
    assert cells_of(graded.out / "earlier" / "grades-1.csv") == graded.typed
    headings, ann, *_, gone = cells_of(graded.out / "grades.csv")
    assert (headings[-1], ann[-1], gone[-1], gone[0]) == (
        "Essay",
        "Seen 101",
        "Seen 106",
        "'=Gone()",
    )


@pytest.mark.long
def test_the_gradebook_is_the_roster_with_the_marks(graded):
    marks = ["" if row["mark"] is None else f"{row['mark']:.2f}" for row in graded.rows.values()]
    lines = ROSTER.splitlines()
    expected = lines[:2] + [line + mark for line, mark in zip(lines[2:], marks, strict=True)]
    assert (graded.out / "gradebook.csv").read_text("utf-8").splitlines() == expected
    assert "No mark was filled in for: =Gone()." in graded.said


@pytest.mark.long
def test_a_page_holds_nothing_of_anyone_else(graded):
    for name in graded.rows:
        text = everything_on(page_of(graded, name))
        others = [other for other in graded.rows if other != name]
        for secret in *others, "teachers-note", "plays_like", graded.folder.name:
            assert secret not in text, (name, secret)
    assert not re.search("(?i)carol|chen", everything_on(page_of(graded, "Kim, Jo")))


@pytest.mark.long
def test_a_page_gives_away_no_graded_deal(graded):
    with open_store(graded.out / "games.db") as store:
        notes = " ".join(note.text for game in store.games() for note in game.notes)
        seed = store.pairings()[0].seed.hex()
    text = everything_on(page_of(graded, "Kim, Jo"))
    secret, shown = (set(re.findall(r"hand\d+x", each)) for each in (notes, text))
    assert secret and shown and secret.isdisjoint(shown) and seed not in text
    (fault,) = json.JSONDecoder().raw_decode(text)[0]["graded_faults"]
    assert fault["detail"].startswith('File "gin.py", line 11\n    raise type(')


@pytest.mark.long
def test_the_pages_open_offline(graded, page):
    page.goto(page_of(graded, "Park, Cy").as_uri())
    assert "KeyError: '</script>mine'" in page.locator("pre").last.inner_text()
    page.goto(page_of(graded, "=Gone()").as_uri())
    assert "No submission was found under your name" in page.locator(".panel").first.inner_text()
    page.goto((graded.out / "class.html").as_uri())
    assert "plays like expert" in page.locator("table").first.inner_text()
    page.get_by_role("link", name="Lee, Ann").first.click()
    ann = graded.rows["Lee, Ann"]
    assert "Discards" in page.locator(".analysis").inner_text()
    shown = page.locator("main").inner_text()
    assert f"{ann['mark']:g} of 10" in shown and ann["digest"] in shown and "60 s" in shown
    page.locator("ol.games a").first.click()
    assert "Lee, Ann" in page.locator(".replay h1").inner_text()


@pytest.mark.slow
@pytest.mark.parametrize("file", ["grades.csv", "gradebook.csv", "kept"])
@pytest.mark.long
def test_verify_checks_the_grades_and_the_code_against_the_games(graded, tmp_path, file):
    out, ann = shutil.copytree(graded.out, tmp_path / "moved"), graded.rows["Lee, Ann"]
    assert "6 students follow from these games" in output_of("verify", out)
    if file == "kept":
        write_files(out / "kept" / ann["digest"][:20], {"bot.py": BOT})
    else:
        mark = f"{ann['mark']:g}" if file == "grades.csv" else f"{ann['mark']:.2f}"
        (out / file).write_bytes((out / file).read_bytes().replace(f",{mark}".encode(), b",99", 1))
    with pytest.raises(UpcardError, match="Lee, Ann"):
        output_of("verify", out)


@pytest.mark.long
def test_nothing_else_plays_a_gradings_games_or_changes_its_conditions(graded):
    assert "upcard resume" not in output_of("standings", graded.out / "games.db")
    with pytest.raises(InputError, match="upcard grade"):
        output_of("resume", graded.out / "games.db", "--games", 2)
    with pytest.raises(InputError, match="graded with --games 4 and another --seed"):
        output_of("grade", graded.out, "--games", 8, "--seed", "other")
    with pytest.raises(InputError, match="Did you mean Lee, Ann"):
        output_of("grade", graded.out, "--replay", "Lee, Anne")


@pytest.mark.slow
def test_a_trial_at_home_reads_the_bot_by_the_teachers_rules(tmp_path, monkeypatch):
    needs_data = "open('weights.txt')\n" + BOT
    files = {"hw.toml": ASSIGNMENT.replace("teacher.py", "simple"), "weights.txt": "1"}
    write_files(tmp_path, {**files, "lone.py": needs_data, "gin/bot.py": own_bot(1)})
    monkeypatch.chdir(tmp_path)
    shown = output_of("grade", "gin", "--mine", "--config=hw.toml")
    assert re.search(r"about [\d.]+ ± [\d.]+ of 10\.$", shown)
    words = "lone.py", "--mine", "--config=hw.toml", "--json"
    (row,) = json.loads(output_of("grade", *words))["students"]
    assert (row["status"], row["mark"]) == ("no_start", None) and "weights.txt" in row["reason"]
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.slow
@pytest.mark.long
def test_a_benchmark_that_cannot_start_grades_nobody(tmp_path):
    write_files(tmp_path, {"class/a.py": BOT, "hw.toml": ASSIGNMENT, "teacher.py": "import absent"})
    words = "class", "--config=hw.toml", "--out=out", "--unsafe-no-sandbox"
    assert "So nobody is graded" in grade(tmp_path, *words, expect=1).said
    assert not (tmp_path / "out" / "grades.csv").exists()


def test_a_folder_remembers_its_conditions_before_any_game_is_stored(tmp_path, monkeypatch):
    def stop_before_the_graded_games(player, path, label, for_marks=True):
        if path.name == "games.db":
            raise KeyboardInterrupt

    monkeypatch.setattr(Player, "play", stop_before_the_graded_games)
    download, out = write_files(tmp_path / "class", {"ann.py": BOT}), tmp_path / "out"
    first = download, "--against=simple", "--games=6", "--seed=a", "--unsafe-no-sandbox"
    for words in first, ():
        with pytest.raises(InterruptedRunError):
            output_of("grade", *words, "--out", out)
        with open_store(out / "games.db") as store:
            (pairing,) = store.pairings()
        assert (pairing.contests, pairing.seed) == (6, seed_from_text("a"))


def test_a_dry_run_shows_what_would_play_and_writes_nothing(tmp_path):
    files = {"ann/gin.py": BOT, "ann/essay.pdf": "", "bo.7z": ""}
    shown = output_of("grade", write_files(tmp_path, files), "--dry-run", "--out", tmp_path / "out")
    assert re.search(r"ann +gin.py +left out: essay.pdf", shown) and "cannot open bo.7z" in shown
    assert {path.name for path in tmp_path.iterdir()} == {"ann", "bo.7z"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (["alee.py"], "no submission"),
        (["alee.py", "mine.py"], "no submission matched"),
        (["alee.py", "bo.py", "Bo Diaz.py"], "no submission matched"),
    ],
)
def test_a_dry_run_says_no_submission_only_if_every_file_has_its_student(tmp_path, files, words):
    write_files(tmp_path, {"list.csv": "Name,Login\nAnn Lee,alee\nBo Diaz,bo\n"})
    download = write_files(tmp_path / "class", dict.fromkeys(files, BOT))
    shown = output_of("grade", download, "--roster", tmp_path / "list.csv", "--dry-run")
    assert re.search(f"Bo Diaz +bo +{words}\n", shown) and f"1 with {words}." in shown


def test_column_names_the_rosters_column_of_names(tmp_path):
    write_files(tmp_path, {"class/Ann Lee.py": BOT, "list.csv": "Row,Who\n1,Ann Lee\n2,Bo\n"})
    words = tmp_path / "class", "--roster", tmp_path / "list.csv", "--column", "Who"
    rows = json.loads(output_of("grade", *words, "--dry-run", "--json"))["students"]
    assert [(row["name"], row["status"]) for row in rows] == [("Ann Lee", "ok"), ("Bo", "missing")]
