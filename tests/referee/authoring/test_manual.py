"""The guides for authors are followed step by step, and docs/protocol.md is held to the code."""

import re
import shlex
import subprocess
import sys
from dataclasses import fields

import pytest

from tests.support.commands import ROOT, upcard
from tests.support.runs import PATIENT, flags_for_example
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard.rules.deals import Deal
from upcard.rules.masks import NAMES
from upcard_referee.authoring.check.checks import CHECKS
from upcard_referee.authoring.check.harness import Times
from upcard_referee.authoring.check.run import Finding, Findings
from upcard_referee.records.game import Entry
from upcard_referee.tournament.duel.state import Duel, Question

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
GUIDE = (ROOT / "docs" / "improving.md").read_text("utf-8")
PROTOCOL = (ROOT / "docs" / "protocol.md").read_text("utf-8")


def blocks(page):
    return re.findall(r"(?s)```(\w+)\n(.*?)```", page)


def first_column(heading):
    table = PROTOCOL.split(f"\n| {heading} |")[1].split("\n\n")[0]
    return [
        name for row in table.splitlines()[2:] for name in re.findall("`(.+?)`", row.split("|")[1])
    ]


def run_as_shown(command, shown, folder):
    program, *words = shlex.split(command)
    if program == "upcard":
        done = upcard(*words, *flags_for_example(words, shown), cwd=folder, expect=None)
    else:
        done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    said = done.stdout if program == "upcard" else done.stderr
    pattern = ".*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
    assert re.fullmatch(pattern, said, re.DOTALL), done.stdout + done.stderr
    assert done.returncode == int("Add --pdb" in shown)


@pytest.mark.long
@pytest.mark.timeout(600)
def test_the_tutorial_leads_from_a_new_bot_to_beating_simple(tmp_path):
    bot = tmp_path / "mybot" / "bot.py"
    for language, text in blocks(TUTORIAL):
        if language == "console":
            for command, shown in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", text):
                run_as_shown(command, shown, tmp_path)
        elif language == "diff":
            old, new = (line[1:] for line in text.splitlines())
            bot.write_text(bot.read_text().replace(old, new))
        elif text.startswith("import"):
            bot.write_text(text)
        else:
            assert text in bot.read_text()
    run_as_shown("python mybot/test_bot.py", "...\nOK\n", tmp_path)


@pytest.mark.long
def test_the_guide_leads_from_a_parameter_through_tune_to_a_pool(tmp_path):
    (_, code), (_, tune), (_, duel) = blocks(GUIDE.split("## Tuning")[0])
    (tmp_path / "patient.py").write_text(code)
    quick = "--set=target=20", *PATIENT
    tuned = upcard(*shlex.split(tune)[1:], "--games=100", *quick, cwd=tmp_path)
    assert re.match(r"The best of \d+ candidates is patient.py:knock_at=\d+\n", tuned.stdout)
    assert "knock_at" in (tmp_path / "tune-1.html").read_text("utf-8")
    done = upcard(*shlex.split(duel)[1:], "--games=16", *quick, cwd=tmp_path, expect=4)
    assert re.findall(r"Against (\w+): .* a difference of", done.stdout) == ["simple", "expert"]


def test_the_guide_describes_every_key_of_a_duel():
    new, old, other = (Entry(id_, "simple", "house") for id_ in range(3))
    data = Duel(new, old, Question(), [other]).to_json()
    assert {*data, *data["against"][0]} <= set(re.findall(r"`(\w+)`", GUIDE))


def test_the_protocol_page_lists_every_check_and_field():
    assert first_column("Check") == [*(check.name for check in CHECKS), "speed"]
    assert first_column("Field") == list(Findings("bot", [], Times()).to_json())
    assert first_column("Field of a check") == [field.name for field in fields(Finding)]


def test_the_specification_of_deals_gives_a_tournaments_cards(tmp_path):
    spec = {}
    exec(dict(blocks(PROTOCOL))["python"], spec)
    rules = Rules(players=3, best_of=3, target=30)
    bots = dict.fromkeys("abcd", "simple")
    path = write_tournament(tmp_path / "cup.db", bots, seed="café", rules=rules, games=6)
    seed = spec["seed_from_text"]("café")
    games = stored_games(path)
    assert len(games) >= 48
    for game in games:
        pairing, deal = divmod(game["pair"] - 1, 2)
        numbers = pairing + 1, deal, (game["id"] - 1) % 3
        assert game["hands"][0]["dealer"] == spec["first_dealer"](seed, numbers, 3)
        assert Deal(seed, *numbers).rng_seed(2) == spec["rng_seed"](seed, numbers, 2)
        for number, hand in enumerate(game["hands"]):
            deck = [NAMES[card] for card in spec["deck"](seed, numbers, number)]
            assert [set(cards.split()) for cards in hand["hands"]] == [
                set(deck[at : at + 10]) for at in (0, 10, 20)
            ]
            assert [hand["upcard"], *hand["stock"].split()] == deck[30:]
