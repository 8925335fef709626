import asyncio
import json
import sys
from pathlib import Path

import pytest

from tests.support.commands import upcard
from tests.support.runs import PATIENT
from upcard_referee.authoring.check import run as check_run
from upcard_referee.authoring.check.checks import CHECKS
from upcard_referee.authoring.check.harness import Times
from upcard_referee.authoring.check.run import run_checks
from upcard_referee.bots.program import Program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.host.launcher import Launcher
from upcard_referee.settings.conditions import Conditions

pytestmark = pytest.mark.slow

FLAWED_BOT = Path(__file__).with_name("flawed_bot.py")


# The flaw, the check that finds it, its status, and the kind of fault.
FLAWS = [
    ("speaks version 2", "start", "failed", "no_start"),
    ("draws at the offer", "opening offer", "failed", "illegal_move"),
    ("wants a draw first", "forced draw", "failed", "crash"),
    ("discards card 52", "big gin", "failed", "illegal_move"),
    ("skips the farewell", "farewell", "failed", "timeout"),
    ("knows no forfeit", "forfeit", "failed", "crash"),
    ("wants outcomes", "called off", "failed", "crash"),
    ("has room for 255", "batches", "failed", "crash"),
    ("stays after goodbye", "goodbye", "warning", None),
    ("exits with 3", "goodbye", "warning", None),
    ("trusts its own answers", "restart", "failed", "illegal_move"),
    ("knows every field", "unknown fields", "failed", "crash"),
    ("knows every message", "unknown fields", "failed", "crash"),
    ("knows every notice", "unknown fields", "failed", "crash"),
    ("never dials again", "reconnect", "warning", None),
    ("forgets its session", "reconnect", "warning", "disconnect"),
    ("wants a knocker", "wall", "failed", "crash"),
    ("knows no game clock", "house rules", "failed", "crash"),
    ("knows one limit", "oklahoma", "failed", "crash"),
    ("counts on two seats", "3 players", "failed", "crash"),
    ("counts on ten cards", "4 players", "failed", "crash"),
    ("takes one table", "batches", "skipped", None),
]
WAITED_OUT = {"skips the farewell", "stays after goodbye"}


def run(program, names, move_time):
    checks = {check: run for check, run in CHECKS.items() if check.name in names}
    conditions = Conditions(move_time=move_time, start_time=120)
    return asyncio.run(run_checks(checks, program, conditions, Launcher()))


def finding_for(flaw, name, move_time=60):
    program = Program(parse_bot("flawed=simple"), command=(sys.executable, str(FLAWED_BOT), flaw))
    return run(program, [name], move_time).checks[0]


def findings_for(bot, *names, move_time=60):
    return run(Program(parse_bot(str(bot)), bot.parent, bot.name), names, move_time)


def python_bot(folder, body):
    path = folder / "my bot.py"
    path.write_text(f"import time, upcard\nclass Mine(upcard.bots.Simple):\n{body}\n")
    return path


@pytest.mark.parametrize(("flaw", "name", "status", "fault"), FLAWS)
def test_each_check_finds_its_flaw(flaw, name, status, fault):
    finding = finding_for(flaw, name, move_time=1 if flaw in WAITED_OUT else 60)
    assert (finding.status, finding.fault) == (status, fault)
    assert bool(finding.advice) == (status != "skipped")
    assert ("AssertionError" in finding.output) == (fault == "crash")


@pytest.mark.parametrize(
    ("flaw", "name"), [("trusts its own answers", "opening offer"), ("none", "reconnect")]
)
def test_the_flawed_bot_is_sound_apart_from_its_flaw(flaw, name):
    assert finding_for(flaw, name).status == "ok"


@pytest.mark.parametrize(("flaw", "status"), [("sends late", "warning"), ("sends early", "ok")])
def test_a_long_batch_needs_early_answers(flaw, status, monkeypatch):
    # The size comes from the time measured for each answer. This bot sleeps for a known one.
    monkeypatch.setattr(check_run, "Times", lambda: Times(in_batches=0.02))
    assert finding_for(flaw, "long batch", move_time=1).status == status


def test_a_sound_bot_passes_and_is_timed():
    names = ["start", "reconnect", "4 players"]
    report = run(Program(parse_bot("simple")), names, move_time=60).to_json()
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    assert statuses == dict.fromkeys([*names, "speed"], "ok")
    assert report["passed"]
    assert report["decisions"] > 0
    assert 0 < report["mean_seconds"] <= report["worst_seconds"]
    assert report["start_seconds"] > 0


def test_a_fault_is_shown_with_its_place_and_the_bots_own_traceback(tmp_path):
    bot = python_bot(
        tmp_path, "    def discard(self, view):\n        return {}['\\x1b[2J', view.drawn]"
    )
    said = upcard("check", bot, *PATIENT, expect=1).stdout
    assert said.startswith("Failed: my bot raised KeyError")
    assert "Position: hand 1" in said
    assert said.count(f'File "{bot}", line 4, in discard') == 1
    assert "Found in: opening offer, forced draw, big gin" in said
    assert "my bot failed 3 checks. The rest wait" in said
    assert "\x1b" not in said


def test_a_python_bot_is_advised_in_the_words_of_the_sdk(tmp_path):
    bot = python_bot(tmp_path, "    def discard(self, view):\n        return str(view.drawn)")
    advice = findings_for(bot, "farewell").checks[0].advice
    assert "a Card of view.legal_discards" in advice
    assert "ASK_NOTHING" not in advice


def test_a_bot_that_cannot_start_is_tried_no_further(tmp_path):
    bot = python_bot(tmp_path, "    def draw(self view): pass")
    report = json.loads(upcard("check", bot, "--json", *PATIENT, expect=1).stdout)
    first, *rest = report["checks"]
    assert (first["fault"], report["passed"], report["mean_seconds"]) == ("no_start", False, None)
    assert "SyntaxError" in first["output"]
    assert {check["status"] for check in rest} == {"skipped"}


def test_state_shared_between_tables_is_named_and_gets_no_batches(tmp_path):
    body = """
    def on_hand_start(self, start):
        Mine.dealt = start.hand
    def draw(self, view):
        assert not view.is_opening_offer or view.hand == Mine.dealt
        return upcard.Pile.STOCK
    def discard(self, view):
        assert len(view.hand - Mine.dealt) < 4
        return view.drawn"""
    found = findings_for(python_bot(tmp_path, body), "opening offer", "batches")
    assert [check.status for check in found.checks[:3]] == ["ok", "skipped", "warning"]
    assert "changes Mine.dealt" in found.checks[2].message


def test_an_error_at_the_end_of_a_game_is_a_warning(tmp_path):
    bot = python_bot(tmp_path, "    def on_game_end(self, end):\n        1 / 0")
    found = findings_for(bot, "farewell", "goodbye")
    assert found.passed
    assert found.checks[1].status == "warning"
    assert "ZeroDivisionError" in found.checks[1].output


@pytest.mark.parametrize("name", ["wall", "house rules"])
def test_play_goes_on_after_the_wall_so_that_an_error_there_counts(tmp_path, name):
    bot = python_bot(tmp_path, "    def on_hand_end(self, end):\n        end.shown[end.knocker]")
    assert findings_for(bot, name).checks[0].fault == "error"


def test_a_slow_move_is_a_warning_and_its_games_are_cut_short(tmp_path):
    body = """
    naps, shared_caches = [1.3], ["naps"]
    def draw(self, view):
        time.sleep(self.naps.pop() if self.naps else 0)
        return upcard.Pile.STOCK"""
    basic, speed = findings_for(python_bot(tmp_path, body), "basic", move_time=2.5).checks
    assert basic.message.endswith("cut short for time")
    assert speed.status == "warning"


@pytest.mark.parametrize("args", [["remote:alice"], ["missing.py"], ["simple", "--move-time", 0]])
def test_bad_input_is_refused(args):
    assert upcard("check", *args, expect=2).stderr.startswith("upcard: ")


@pytest.mark.parametrize("players", [2, 3])
def test_a_bot_for_one_size_of_table_passes_under_its_own_rules(players, tmp_path):
    body = f"    def on_game_start(self, start):\n        assert start.rules.players == {players}"
    options = ["--rules", "eaai", "--set", f"players={players}", "--set", "target=1", "--json"]
    report = json.loads(upcard("check", python_bot(tmp_path, body), *options, *PATIENT).stdout)
    assert report["passed"]
    assert {check["name"]: check["status"] for check in report["checks"]}["chosen rules"] == "ok"
