"""A bot whose games share a variable plays as it does with --tables 1."""

import pytest

from tests.support.commands import ROOT, upcard
from tests.support.runs import PATIENT, faults_of
from tests.support.tournaments import stored_games

pytestmark = pytest.mark.slow

CASES = ROOT / "tests/cases/defaults"


@pytest.mark.parametrize(("bot", "name"), [("global_state", "took"), ("class_state", "Mybot.seen")])
def test_run_names_the_variable_and_plays_the_games_of_one_table(bot, name, tmp_path):
    def run(out, *options):
        options = ["--games", 8, "--set", "target=20", "--seed", 1, *PATIENT, *options]
        done = upcard("run", CASES / f"{bot}.py", "simple", "--out", out, *options, cwd=tmp_path)
        return done.stderr, stored_games(tmp_path / out)

    (said, games), (_, alone) = run("a.db"), run("b.db", "--tables", 1)
    assert f"changes {name}, which all its games share" in said
    assert not faults_of(games)
    assert [game["hands"] for game in games] == [game["hands"] for game in alone]
