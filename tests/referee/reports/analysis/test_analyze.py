import json
import shlex
from random import Random

import pytest

from benchmarks.luck_bots import NeverKnocks, NeverTakes, ThrowsLowest
from tests.support.commands import upcard
from tests.support.runs import PATIENT
from tests.support.tournaments import stored_games, write_tournament
from upcard import Card, Rules, deadwood
from upcard.bots import Expert, Simple
from upcard_referee.errors import InputError
from upcard_referee.reports.analysis.command import chosen_bot, print_analysis
from upcard_referee.reports.analysis.costs import cost_by_play_outs, decisions
from upcard_referee.reports.analysis.summary import analyze, sample_of
from upcard_referee.store.reader import open_store

pytestmark = pytest.mark.slow
SHORT = Rules(target=40)


def analysis(path, *arguments, **options):
    with open_store(path) as store:
        return analyze(store, chosen_bot(store, "mine"), *arguments, **options)


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    bots = {"mine": NeverTakes, "a": "simple", "b": "random"}
    return write_tournament(tmp_path_factory.mktemp("cup") / "cup.db", bots, games=6, rules=SHORT)


@pytest.mark.parametrize(
    ("flawed", "kind", "mostly"),
    [
        (NeverTakes, "draw", "leaves the discard"),
        (ThrowsLowest, "discard", "keeps more deadwood"),
        (NeverKnocks, "knock", "puts off a knock"),
    ],
)
@pytest.mark.long
def test_a_planted_flaw_is_the_costliest_leak(tmp_path, flawed, kind, mostly):
    bots = {"mine": flawed, "other": "simple"}
    found = analysis(write_tournament(tmp_path / "c.db", bots, games=8, rules=SHORT))
    worst = found["leaks"][0]
    assert (worst["decision"], worst["mostly"]) == (kind, mostly)
    assert worst["cost"] > 0.05
    assert found["positions"][0]["decision"] == kind


def test_a_bot_does_not_differ_from_itself_and_its_points_add_up(cup):
    found = analysis(cup, NeverTakes)
    assert [(leak["differed"], leak["cost"]) for leak in found["leaks"]] == [(0, 0)] * 3
    assert found["positions"] == []
    games = [game for game in stored_games(cup) if "mine" in game["bots"]]
    assert found["games"] == found["analyzed_games"] == len(games) == 12
    scored = sum(game["scores"][game["bots"].index("mine")] for game in games)
    assert sum(row["won"] for row in found["points"]) == pytest.approx(scored / 12, abs=0.02)
    wins = sum(game["outcomes"][game["bots"].index("mine")] == "win" for game in games)
    assert (
        found["score"] == wins / 12 == pytest.approx(found["skill_score"] + found["luck"], abs=1e-5)
    )


@pytest.mark.long
def test_a_shown_cost_holds_up_on_other_play_outs_and_comes_with_the_score(tmp_path):
    bots = {"mine": ThrowsLowest, "other": "simple"}
    path = write_tournament(tmp_path / "c.db", bots, games=4, rules=SHORT)
    shown = analysis(path)["positions"][0]
    with open_store(path) as store:
        made = decisions(store.game(shown["game"]), SHORT, shown["seat"], Expert)
    (same,) = [d for d in made if (d.hand + 1, d.move + 1) == (shown["hand"], shown["move"])]
    cost, error = cost_by_play_outs(same, 100, Random(7), "expert", "simple")
    assert cost == pytest.approx(shown["cost"], abs=2 * error + shown["error"])
    assert shown["scores"] == list(same.view.scores)[:: 1 - 2 * shown["seat"]]


def test_choices_that_differ_and_cost_nothing_give_no_position(tmp_path):
    class LowestOfEquals(Simple):
        def discard(self, view):
            usual = super().discard(view)
            if view.legal_knocks or view.stock_size < 28:
                return usual
            return min(view.legal_discards, key=lambda card: deadwood(view.hand - card))

    bots, rules = {"mine": LowestOfEquals, "other": "simple"}, Rules(target=500)
    found = analysis(write_tournament(tmp_path / "c.db", bots, games=2, rules=rules), Simple)
    assert sum(leak["differed"] for leak in found["leaks"]) > 20
    assert found["positions"] == []


def test_a_reference_that_goes_by_the_order_of_a_set_does_not_differ_from_itself(tmp_path):
    (tmp_path / "sets.py").write_text(
        "import upcard\n"
        "class Sets(upcard.bots.Simple):\n"
        "    def discard(self, view):\n"
        "        if view.legal_knocks: return super().discard(view)\n"
        "        loose = view.legal_discards - upcard.meldable(view.hand) or view.legal_discards\n"
        "        return upcard.Card(next(iter({str(card) for card in loose})))\n"
    )
    flags = "--games=2", "--set=target=1", "--rank-by=wins", "--out=c.db", *PATIENT
    upcard("run", "sets.py", "simple", *flags, cwd=tmp_path)
    found = upcard("analyze", "c.db", "--reference=sets.py", "--json", cwd=tmp_path).stdout
    assert [leak["differed"] for leak in json.loads(found)["leaks"]] == [0, 0, 0]


@pytest.mark.long
def test_a_sample_takes_whole_pairs_from_every_opponent(cup):
    with open_store(cup) as store:
        bot = chosen_bot(store, "MINE")
        sizes = [list(sample_of(store, bot, games).values()) for games in (2, 6, 8, 200)]
    assert sizes == [[2], [2, 4], [4, 4], [6, 6]]
    found = analysis(cup, Simple, 4, all_luck=False)
    assert (found["stored_games"], found["games"], found["analyzed_games"]) == (12, 4, 4)


def test_a_faulty_reference_is_named_with_its_position(cup):
    class Palms(Simple):
        def discard(self, view):
            return next(iter(view.unseen))

    class Raises(Simple):
        def draw(self, view):
            return Card("Zz")

    with pytest.raises(InputError, match=r"chose an illegal discard in game 1, hand 1, move \d"):
        analysis(cup, Palms)
    with pytest.raises(InputError, match=r"raised ValueError.* in game 1"):
        analysis(cup, Raises)


@pytest.mark.long
def test_the_text_fits_one_screen_and_a_missing_name_lists_the_bots(cup, capsys):
    print_analysis(cup, "mine", "expert", 200, as_json=False, shown="cup.db")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 80
    with pytest.raises(InputError, match="Choose from mine, a, b"):
        print_analysis(cup, None, "expert", 200, as_json=False, shown="")


@pytest.mark.long
def test_a_positions_command_opens_it_in_the_debugger(cup, tmp_path):
    noisy = tmp_path / "noisy.py"
    noisy.write_text("from upcard.bots import Simple\nprint('hi')\nclass Noisy(Simple): pass\n")
    found = json.loads(upcard("analyze", cup, "--bot=mine", "--reference", noisy, "--json").stdout)
    position = found["positions"][0]
    assert (found["reference"], position["better"]) == ("noisy", "take")
    opened = upcard(*shlex.split(position["debug"])[1:], stdin="p view\nquit\n", expect=None)
    assert f"top discard {position['top_discard']}, drawn None" in opened.stdout
    assert f"stock {position['stock_size']}>" in opened.stdout
