"""One class is graded twice with real processes, and the tests share the outcome."""

import base64
import csv
import gzip
import json
import re
import zipfile
from types import SimpleNamespace

import pytest

from tests.support.commands import upcard
from tests.support.runs import PATIENT
from tests.support.sample_files import output_of
from tests.support.submissions import BOT, CASES, write_files

COIN = BOT.replace(
    "pass", "def draw(self, view):\n        return __import__('random').choice(list(upcard.Pile))"
)
FRAGILE = BOT.replace("pass", "def discard(self, view):\n        raise KeyError('</script>mine')")
BENCHMARK = BOT.replace(
    "pass",
    "def draw(self, view):\n        self.note('teachers-note')\n        return super().draw(view)",
)
ROSTER = """Student,ID,SIS User ID,Section,HW1
Points Possible,,,,10
"Lee, Ann",12345,001,A,9
"Kim, Jo",12354,002,A,9
=Gone(),777,003,B,9
"""


def grade(folder, *more, **options):
    words = "class", "--against", "teacher.py", "--roster", "class.csv", "--out", "class/out"
    flags = "--games", 2, "--set", "target=30", "--seed", "grades", "--json", *PATIENT
    flags += ("--unsafe-no-sandbox",)
    return upcard("grade", *words, *flags, *more, cwd=folder, **options)


def rows_of(done):
    return {row["name"]: row for row in json.loads(done.stdout)["students"]}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grade")
    with zipfile.ZipFile(CASES / "canvas-submissions.zip") as download:
        download.extractall(folder / "class")
    files = {"class/coin-a.py": COIN, "class/zed.py": FRAGILE}
    write_files(folder, {**files, "class.csv": ROSTER, "teacher.py": BENCHMARK})
    first = grade(folder)
    late = {"class/abe.py": FRAGILE, "class/coin-b.py": COIN, "class/wukai_12355_70000_bot.py": BOT}
    second = grade(write_files(folder, late))
    out = folder / "class" / "out"
    return SimpleNamespace(
        folder=folder, out=out, first=rows_of(first), rows=rows_of(second), said=second.stderr
    )


def everything_on_the_page(graded, name):
    text = (graded.out / graded.rows[name]["feedback"]).read_text(encoding="utf-8")
    embedded = json.loads(re.search(r'id="embedded">(.*?)</script>', text)[1])
    parts = [embedded["data"], *embedded["replays"].values()]
    return "".join(gzip.decompress(base64.b64decode(part)).decode() for part in parts)


@pytest.mark.slow
def test_every_student_of_the_canvas_download_plays_but_two_who_get_the_reason(graded):
    failed = {name: row["reason"] for name, row in graded.first.items() if row["status"] != "ok"}
    assert len(graded.first) == 13 + 3 and failed.keys() == {"Kim, Jo", "grayliv", "=Gone()"}
    assert "several bots" in failed["Kim, Jo"] and "input()" in failed["grayliv"]
    assert graded.first["=Gone()"]["status"] == "missing"


@pytest.mark.slow
def test_bots_that_play_alike_get_the_same_scores_and_copies_are_flagged(graded):
    rows = graded.rows
    for name in "diazbo", "parkcy", "novakeve", "mullergus", "rossifay":
        assert rows[name]["results"] == rows["Lee, Ann"]["results"]
    assert rows["coin-b"]["results"] == rows["coin-a"]["results"]
    assert rows["coin-b"]["duplicate_of"] == "coin-a"
    assert (rows["rossifay"]["duplicate_of"], rows["parkcy"]["duplicate_of"]) == ("Lee, Ann", None)


@pytest.mark.slow
def test_a_second_run_plays_only_the_changed_bot_and_those_that_could_not_start(graded):
    assert "3 to play, 7 unchanged" in graded.said
    changed = {n for n, row in graded.first.items() if row["results"] != graded.rows[n]["results"]}
    assert changed == {"wukai"}
    assert "verified" in output_of("verify", graded.out / "games.db").lower()


@pytest.mark.slow
def test_the_csv_keeps_the_rosters_columns_and_gives_reasons(graded):
    with (graded.out / "grades.csv").open(encoding="utf-8-sig") as file:
        ann, kim, gone, *others = csv.DictReader(file)
    assert list(ann.items())[:4] == [
        ("Student", "Lee, Ann"), ("ID", "12345"), ("SIS User ID", "001"), ("Section", "A"),
    ]  # fmt: skip
    assert float(ann["teacher"]) == graded.rows["Lee, Ann"]["results"]["teacher"]["score"]
    assert (kim["teacher"], kim["status"], gone["Student"]) == ("", "no_start", "'=Gone()")
    assert "forfeited 2 games" in others[-1]["reason"] and "HW1" not in ann


@pytest.mark.slow
def test_a_page_holds_nothing_of_anyone_else_and_no_seed(graded):
    seed = json.loads(output_of("standings", graded.out / "games.db", "--json"))["seeds"][0]["seed"]
    for name in graded.rows:
        text = everything_on_the_page(graded, name)
        others = [other for other in graded.rows if other != name]
        for secret in *others, "leeann", "teachers-note", seed, graded.folder.name:
            assert not re.search(rf"\b{re.escape(secret)}\b", text), (name, secret)
    assert 'File \\"abe.py\\", line 6' in everything_on_the_page(graded, "abe")


@pytest.mark.slow
def test_a_page_shows_results_tracebacks_and_replays_offline(graded, page):
    page.goto((graded.out / graded.rows["zed"]["feedback"]).as_uri())
    assert "KeyError('</script>mine')" in page.locator("pre").inner_text()
    page.goto((graded.out / graded.rows["diazbo"]["feedback"]).as_uri())
    score = graded.rows["diazbo"]["results"]["teacher"]["score"]
    assert f"{score:.1%}" in page.locator(".figures").first.inner_text()
    assert "Discards" in page.locator(".analysis").inner_text()
    page.locator("ol.games a").first.click()
    assert "diazbo" in page.locator(".replay h1").inner_text()


@pytest.mark.slow
def test_a_benchmark_that_cannot_start_grades_nobody(tmp_path):
    write_files(tmp_path, {"class/a.py": BOT, "class.csv": ROSTER, "teacher.py": "import absent"})
    assert "So nobody is graded" in grade(tmp_path, expect=1).stderr
    assert not (tmp_path / "class" / "out" / "grades.csv").exists()


def test_a_dry_run_shows_what_would_play_and_writes_nothing(tmp_path):
    files = {"ann/gin.py": BOT, "ann/essay.pdf": "", "bo.7z": ""}
    shown = output_of("grade", write_files(tmp_path, files), "--dry-run", "--out", tmp_path / "out")
    assert re.search(r"ann +gin.py +left out: essay.pdf", shown) and "cannot open bo.7z" in shown
    assert {path.name for path in tmp_path.iterdir()} == {"ann", "bo.7z"}
