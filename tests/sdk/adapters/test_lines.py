"""The `lines` protocol, first through the adapter alone and then under the referee."""

import json
import re
import shutil
import subprocess

import pytest

import upcard as sdk
from tests.support.adapted import lines_bot, lines_folder, lines_script
from tests.support.commands import ROOT, require, upcard, upcard_json
from tests.support.runs import PATIENT, faults_of, require_sandbox, started
from tests.support.tournaments import stored_games

pytestmark = pytest.mark.slow


@pytest.fixture
def transcript(capfd):
    """Every line that a bot is sent in one game."""
    with lines_bot(lines_script(each_line="os.write(2, line.encode())") + "sys.exit(0)") as bot:
        end = sdk.play(bot, "simple", rules="standard", seed=3)
        sdk.play(bot, "simple", rules=sdk.Rules(target=1), seed=3)  # It has now read game 1.
    lines = list(map(json.loads, re.findall(r".*\n", capfd.readouterr().err)))
    return end, [line for line in lines if line.get("table") in (None, lines[1]["table"])]


def test_events_tell_the_whole_game_and_questions_list_the_legal_moves(transcript):
    end, lines = transcript
    assert lines[0] == {"event": "hello", "version": 1}
    assert (lines[1]["event"], lines[1]["rules"]["big_gin_bonus"]) == ("game_start", 31)
    assert (lines[-1]["event"], lines[-1]["totals"]) == ("game_end", list(end.totals))
    hand = sdk.Cards()
    for line in lines:
        assert ("ask" in line) != ("event" in line)
        if line.get("event") == "hand_start":
            hand = sdk.Cards(line["hand"])
        elif line.get("event") == "move" and line["seat"] == 0 and line["card"]:
            hand = hand - line["card"] if line["action"] == "discard" else hand | line["card"]
        elif line.get("event") == "move" and line["action"] == "draw":
            assert (line["seat"], line["card"]) == (1, None)
        elif "ask" in line:
            assert line["hand"] == str(hand)
            assert line["legal"] == {
                "offer": ["pass", "take"],
                "draw": ["draw", "take"],
                "discard": [f"discard {card}" for card in hand]
                + [f"knock {card}" for card in hand if sdk.deadwood(hand - card) <= 10],
            }.get(line["ask"])


def test_the_manual_lists_every_key(transcript):
    manual = (ROOT / "docs" / "adapters.md").read_text("utf-8")
    for line in transcript[1]:
        kind = line.get("event", "ask")
        assert f"`{kind}`" in manual
        assert [key for key in line if f"`{key}`" not in manual] == []


def test_big_gin_is_offered_and_played():
    view = sdk.View.example("As 2s 3s 4s 5c 5d 5h 9c 9d 9h", "Kh", drawn="5s", rules="standard")
    with lines_bot(lines_script()) as bot_class:
        bot = bot_class()
        bot.on_game_start(sdk.GameStart(0, view.rules, 60, None))
        assert bot.discard(view) == sdk.Knock(None)


def test_case_spaces_blank_lines_and_windows_line_endings_do_not_matter():
    with lines_bot(lines_script()) as bot:
        tidy = sdk.play(bot, "simple", seed=1)
    before = """
def print(move, flush):
    move = move.upper().replace(" T", "  10")
    os.write(1, f"\\ufeff\\r\\n {move} \\r\\n".encode())
"""
    with lines_bot(lines_script(before)) as bot:
        assert sdk.play(bot, "simple", seed=1) == tidy


@pytest.mark.parametrize(
    ("printed", "said"),
    [
        ("thinking...", r"printed 'thinking\.\.\.', which is not a move.*to stderr"),
        ('"pass"', "as plain text"),
        ("discard Zz", "not one of the moves in `legal`"),
        ("x" * 100_000, r"printed 'x{40}\.\.\.'"),
    ],
    ids=["chatter", "json", "no card", "endless"],
)
def test_a_stray_line_costs_one_game_and_does_not_answer_the_next(printed, said, tmp_path):
    (once := tmp_path / "once").write_text(printed)
    stray = f"""if "ask" in told and os.path.exists(once := {str(once)!r}):
        text = open(once).read(); os.unlink(once); print(text)"""
    with lines_bot(lines_script(each_line=stray)) as bot:
        with pytest.raises(sdk.IllegalMoveError, match=said):
            sdk.play(bot, "simple", seed=1)
        assert sdk.play(bot, "simple", seed=2).faults == ()


@pytest.fixture(scope="module")
def c_bot(tmp_path_factory):
    cc = require("cc", "install a C compiler (Debian and Ubuntu: apt install build-essential)")
    folder = tmp_path_factory.mktemp("lines") / "c"
    shutil.copytree(ROOT / "examples" / "c", folder)
    subprocess.run([cc, "-Wall", "-Werror", "-o", "bot", "bot.c"], cwd=folder, check=True)
    return folder


@pytest.mark.long
def test_the_c_example_passes_every_check(c_bot):
    checks = upcard_json("check", c_bot, *PATIENT)["checks"]
    assert [
        check for check in checks if check["status"] != "ok" and "batch" not in check["name"]
    ] == []


def test_the_c_example_plays_the_same_in_the_sandbox_with_many_tables(c_bot, tmp_path):
    require_sandbox()
    many = shutil.copytree(c_bot, tmp_path / "many")
    with (many / "bot.toml").open("a") as manifest:
        manifest.write("tables = 8\n")
    run = "run", c_bot, many, "--games", 12, "--set", "target=1", "--deals", "paired", *PATIENT
    rows = upcard_json(*run, cwd=tmp_path)["standings"]
    assert [(row["wins"], row["margin"], row["forfeits"]) for row in rows] == [(6, 0, 0)] * 2


def test_through_connect_a_stray_line_is_reported_and_the_other_games_go_on(tmp_path):
    stray = "if 'ask' in told and os.path.exists('once'): os.unlink('once'); print('hmm')"
    bot = lines_folder(tmp_path / "mybot", lines_script(each_line=stray))
    (bot / "once").touch()
    words = "run", "random", "remote:ann", "--games", 4, "--listen", "127.0.0.1:0", "--json"
    with started(tmp_path, *words, "--set", "target=1", *PATIENT) as run:
        server, token = run.invitation()
        said = upcard("connect", bot, "--server", server, "--token", token).stderr
        run.wait()
    assert "ann forfeited a game: it printed 'hmm', which is not a move" in said
    result = json.loads(run.stdout)
    assert (result["games"], [fault["games"] for fault in result["faults"]]) == (4, [1])


def test_a_bot_that_forgets_to_flush_is_told_so(c_bot, tmp_path):
    bot = shutil.copytree(c_bot, tmp_path / "forgetful")
    (bot / "bot.c").write_text((bot / "bot.c").read_text().replace("fflush(stdout);", ""))
    subprocess.run(["cc", "-o", "bot", "bot.c"], cwd=bot, check=True)
    run = "run", bot, "simple", "--games", 2, "--move-time", 2, "--start-time", 120, "--out", "t.db"
    upcard(*run, cwd=tmp_path)
    faults = faults_of(stored_games(tmp_path / "t.db"))
    assert [fault["kind"] for fault in faults] == ["timeout"] * 2
    assert all("forgot to flush stdout" in fault["message"] for fault in faults)
    assert any("call fflush(stdout)" in fault["detail"] for fault in faults)


def test_check_gives_a_lines_bot_advice_that_is_not_about_grpc(tmp_path):
    said = upcard("check", lines_folder(tmp_path / "bot", ""), *PATIENT, expect=1).stdout
    assert "once it reads its first line from stdin" in " ".join(said.split())
    assert "UPCARD_ADDRESS" not in said


def test_loading_is_start_time_and_exits_are_reported_as_the_bots_own(tmp_path):
    scripts = {
        "slow": lines_script("time.sleep(2.5)"),
        "killed": lines_script(each_line="'ask' in told and os.kill(os.getpid(), 9)"),
        "broken": "raise SystemExit('no model file')",
    }
    bots = [lines_folder(tmp_path / name, script) for name, script in scripts.items()]
    run = "run", "simple", *bots, "--gauntlet", "--games", 2, "--set", "target=1", "--out", "t.db"
    upcard(*run, "--move-time", 2, "--start-time", 120, cwd=tmp_path)
    games = stored_games(tmp_path / "t.db")
    assert {
        (g["bots"][f["seat"]], f["kind"], f["message"]) for g in games for f in g["faults"]
    } == {
        ("killed", "crash", "was killed by SIGKILL"),
        ("broken", "no_start", "could not start: no model file"),
    }
