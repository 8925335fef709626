"""The commands, figures and links in the README and the manual are correct."""

import re
import shlex
import shutil

import pytest

from tests.support.commands import ROOT, upcard
from tests.support.runs import PATIENT, require_sandbox
from upcard_referee import limits
from upcard_referee.arena import submissions, upload

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUICK = "--set", "target=1", *PATIENT


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"))


@pytest.mark.slow
def test_the_readme_shows_the_example_bot_and_its_command_runs(tmp_path):
    assert blocks("README.md", "python") == [(ROOT / "examples" / "thrifty.py").read_text()]
    words = shlex.split(blocks("README.md", "sh")[0].removeprefix("uv run upcard"))
    games = int(words[words.index("--games") + 1])
    done = upcard(*words, "--games", 6, "--seed", 1, "--out", tmp_path / "t.db", *QUICK, cwd=ROOT)
    shown, printed = (text.splitlines() for text in (blocks("README.md", "text")[0], done.stdout))
    assert printed[0].split() == shown[0].split()
    assert shown[4].split()[:3] == ["4", "random", str(3 * games)]
    assert printed[4].split()[:3] == ["4", "random", "18"]


@pytest.mark.long
def test_the_contest_page_runs(tmp_path):
    require_sandbox()
    (tmp_path / "class").mkdir()
    for name in "thrifty.py", "tracker.py":
        shutil.copy(ROOT / "examples" / name, tmp_path / "class")
    for line in blocks("docs/contest.md", "sh")[0].splitlines():
        words = shlex.split(line)[1:]
        done = upcard(*words, *(QUICK if words[0] == "run" else ()), cwd=tmp_path)
    assert "40 games" in done.stdout


def test_the_table_of_limits_has_the_referees_figures():
    rows = (ROOT / "docs" / "fairness.md").read_text("utf-8").splitlines()
    for what, figure in {
        "Bots in": limits.BOTS,
        "Pairings": limits.PAIRINGS,
        "Games in a": limits.GAMES_PER_PAIRING,
        "A name": limits.NAME_LENGTH,
        "A bot's folder": limits.BOT_FOLDER_FILES,
        "A bot's parameters": limits.PARAMETERS_LENGTH,
        "A bot's requirements": limits.REQUIREMENTS,
        "A bot's file under": limits.OUTPUT_FILE_BYTES // limits.MIB,
        "Installing a": limits.INSTALL_SECONDS // 60,
        "A message from": limits.MESSAGE_BYTES // limits.MIB,
        "Messages that": limits.IDLE_MESSAGES,
        "Streams that": limits.WAITING_HANDSHAKES,
        "Requests in": limits.REQUESTS_PER_BATCH,
        "Tables in": limits.TABLES,
        "Output or": limits.OUTPUT_BYTES // limits.KIB,
        "A note |": limits.NOTES_PER_GAME,
        "Sandbox: processes": limits.SANDBOX_TASKS,
        "Sandbox: `/tmp`": limits.SANDBOX_SCRATCH_BYTES // limits.MIB,
        "An upload |": upload.UploadLimits().sent // limits.MIB,
        "A path in": upload.PATH_BYTES,
        "An entrant's": submissions.ATTEMPTS,
    }.items():
        (row,) = [row for row in rows if row.startswith(f"| {what}")]
        assert f"{figure:,}" in re.findall(r"\d(?:[\d,]*\d)?", row.split("|")[2]), what


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_point_to_existing_pages_and_headings(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
