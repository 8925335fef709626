import pytest

import upcard
from examples import searcher
from upcard import Card, Knock, View

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def brief_search(monkeypatch):
    monkeypatch.setattr(searcher.Searcher, "layouts", 12)
    monkeypatch.setattr(searcher.Searcher, "seconds", 60)


@pytest.mark.parametrize(("stock_size", "knocks"), [(29, True), (4, False)])
def test_it_knocks_with_much_deadwood_early_but_not_into_a_late_undercut(stock_size, knocks):
    hand = "7s 8s 9s Jc Jd Jh As 2d 3c 4h"
    view = View.example(hand, "Kc", drawn="6d", stock_size=stock_size, rules="eaai")
    bot = searcher.Searcher()
    bot.rng.seed(1)
    choice = bot.discard(view)
    assert isinstance(choice, Knock if knocks else Card)
    assert bot._upcard_note.endswith("% at best")


def test_it_plays_a_game_legally():
    end = upcard.play(searcher.Searcher, "random", rules=upcard.Rules(target=1), seed=1)
    assert end.winner == 0
