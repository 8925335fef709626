import json
import signal
import subprocess
from unittest.mock import Mock

import pytest

from benchmarks.tune import Planted
from tests.support.commands import UPCARD, upcard, upcard_json, wait_until
from tests.support.runs import PATIENT, games_stored
from tests.support.sample_files import output_of
from upcard_referee import run_tuning
from upcard_referee.errors import InputError, InterruptedRunError
from upcard_referee.tournament import run
from upcard_referee.tournament.tune import run as tune
from upcard_referee.tournament.tune.page import tuning_page
from upcard_referee.tournament.tune.search import Choice, Range, parse_parameter, search

BOT = """
import upcard

class Careless(upcard.bots.Simple):
    slips = 1.0
    mood = "calm"

    def discard(self, view):
        if self.rng.random() < self.slips:
            return min(view.legal_discards, key=lambda card: card.points)
        return super().discard(view)
"""


@pytest.fixture
def bot(tmp_path):
    (tmp_path / "careless.py").write_text(BOT)
    return tmp_path / "careless.py"


@pytest.mark.parametrize(
    ("given", "parameter"),
    [
        ("hope=0.0:1", Range("hope", 0, 1)),
        (" knock-at = 10 : -2 ", Range("knock_at", -2, 10, whole=True)),
        ("rate=1e-4:1:LOG", Range("rate", 0.0001, 1, log=True)),
        ("style=calm, bold,calm,", Choice("style", ["calm", "bold"])),
    ],
)
def test_a_parameter_is_a_range_or_choices(given, parameter):
    assert parse_parameter(given) == parameter


@pytest.mark.parametrize(
    "given",
    ["hope", "=1:5", "a=3", "a=1:1", "a=0:5:log", "a=1:inf", "a=nan:1", "a=0,5:1,5", "a=1:3,b=1:3"],
)
def test_a_parameter_that_cannot_be_read_is_refused(given):
    with pytest.raises(InputError, match="Cannot read --vary"):
        parse_parameter(given)


def test_two_neighbouring_whole_numbers_are_not_guessed_at():
    with pytest.raises(InputError, match=r"Write hope=0,1 or hope=0\.0:1\.0"):
        parse_parameter("hope=0:1")


@pytest.mark.parametrize(("games", "loss"), [(100, 0.5), (4000, 0.02)])
def test_the_search_nears_a_planted_optimum_within_its_games(games, loss):
    bot = Planted(dimensions=2, seed=3)
    found = search(bot.parameters, games, 1, bot.play)
    assert games - 4 < bot.games <= games
    assert bot.loss(found.best) < loss
    assert abs(bot.loss(()) - bot.loss(found.best) - found.final.difference) < found.final.error


def test_poor_candidates_are_dropped_and_choices_stay_text_in_the_page():
    played = []

    def play(candidates, games):
        played.append(candidates)
        return {each: [0.9 if each == ("<b>",) else 0.1] * games for each in candidates}

    parameters = [Choice("style", ["a", "b", "<b>", "c", "d", "e"])]
    found = search(parameters, 100, 1, play)
    assert [len(each) for each in played] == [6, 3, 2, 2]
    assert found.best == ("<b>",)
    assert "is best at &lt;b&gt;" in tuning_page("bot", "", parameters, found)


def test_the_page_names_no_best_value_for_a_parameter_that_does_nothing():
    def play(candidates, games):
        return {each: [0.9 if "bold" in each else 0.1] * games for each in candidates}

    parameters = [Choice("style", ["calm", "bold"]), Range("unused", 0, 1)]
    page = tuning_page("bot", "", parameters, search(parameters, 200, 1, play))
    assert "<b>style</b> is best at bold" in page
    assert "<b>unused</b> has no clear effect" in page


@pytest.mark.long
def test_a_tuning_that_was_stopped_ends_as_an_unbroken_one(bot, tmp_path):
    vary = "--vary", "slips=0.0:1.0", "--vary", "mood=calm,bold"
    options = "--against", "simple", "--games", 100, "--set", "target=20", "--seed", 1, *PATIENT
    command = [*UPCARD, "tune", bot.name, *map(str, (*vary, *options))]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: games_stored(tmp_path / "tune-1.db"))
        process.send_signal(signal.SIGINT)
        assert "upcard resume tune-1.db" in process.communicate(timeout=100)[1]
    upcard("verify", tmp_path / "tune-1.db")
    found = upcard_json("resume", "tune-1.db", cwd=tmp_path)
    slips, mood = found["parameters"].values()
    assert slips < 0.4
    assert found["bot"] == f"careless.py:slips={slips},mood={mood}"
    assert found["gain"] > 0
    assert found["games"] == games_stored(tmp_path / "tune-1.db") <= 100
    assert "The effect of slips" in (tmp_path / "tune-1.html").read_text("utf-8")

    vary = {"slips": (0.0, 1.0), "mood": ["calm", "bold"]}
    options = {"games": 100, "set": {"target": 20}, "seed": "1", "move_time": 60, "start_time": 100}
    unbroken = run_tuning(bot, vary, against="simple", **options)
    assert json.dumps(unbroken.parameters) == json.dumps(found["parameters"])
    assert unbroken.gain == pytest.approx(found["gain"])


@pytest.mark.slow
def test_a_misspelt_parameter_is_named_and_leaves_no_file(bot, tmp_path):
    done = upcard("tune", bot, "--vary", "slps=0.0:1.0", *PATIENT, cwd=tmp_path, expect=1)
    assert done.stderr.count("Did you mean slips?") == 1
    assert "resume" not in done.stderr
    assert not list(tmp_path.glob("tune*"))


def test_a_tuning_prepares_its_bots_once_and_spares_an_earlier_page(bot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "prepare_programs", prepare := Mock(wraps=run.prepare_programs))
    monkeypatch.setattr(tune, "search", Mock(side_effect=KeyboardInterrupt))
    (tmp_path / "tune-1.html").touch()
    with pytest.raises(InterruptedRunError, match=r"Go on with: upcard resume tune-2\.db"):
        output_of("tune", bot, "--vary", "slips=0.0:1.0")
    assert prepare.call_count == 1
    assert sorted(path.name for path in tmp_path.glob("tune*")) == ["tune-1.html", "tune-2.db"]
