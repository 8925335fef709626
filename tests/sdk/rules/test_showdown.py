"""Worked examples of scoring a hand. Seat 0 knocks."""

from dataclasses import replace

import pytest

from tests.support.positions import dealt, mask, play
from upcard import Rules
from upcard.rules.melds import best_melds
from upcard.rules.showdown import judge_knock, judge_wall

GIN = "As 2s 3s 4s 7c 7d 7h Tc Jc Qc"
SIX = "As 2s 3s 7c 7d 7h Tc Jc Qc 6d"


def defender(last):
    return f"2h 3h 4h 9s 9d 9h Jd Qd Kd {last}"


def third(last):
    return f"2c 3c 4c 8s 8c 8d Js Qs Ks {last}"


def showdown(hands, settings):
    """The up-card, unless `settings` names one, is the king of hearts."""
    settings = dict(settings)
    upcard = settings.pop("upcard", "Kh")
    rules = replace(Rules.preset(settings.pop("preset", "basic")), players=len(hands), **settings)
    hand = dealt(*hands, upcard=upcard, stock="Qh", rules=rules)
    return play(hand, "pass," * len(hands) + "draw, knock Qh").verdict


@pytest.mark.parametrize(
    ("hands", "settings", "result", "points"),
    [
        ([SIX, defender("Ks")], {}, "knock", [4, 0]),
        ([SIX, defender("5c")], {}, "undercut", [0, 26]),
        ([SIX, defender("5c")], {"undercut_bonus": 10}, "undercut", [0, 11]),
        ([SIX, defender("5h")], {}, "undercut", [0, 31]),
        ([SIX, defender("6c")], {}, "tie", [0, 0]),
        ([SIX, defender("6c")], {"tie": "undercut"}, "undercut", [0, 25]),
        ([SIX, defender("6c")], {"tie": "undercut", "undercut_bonus": 0}, "undercut", [0, 0]),
        ([GIN, defender("8c")], {}, "gin", [33, 0]),
        ([GIN, defender("8c")], {"gin_bonus": 20}, "gin", [28, 0]),
        ([GIN, defender("5h")], {"tie": "undercut"}, "gin", [25, 0]),
        ([GIN, defender("5h")], {"gin_bonus": 0}, "gin", [0, 0]),
        ([GIN, defender("Kc")], {"layoffs": True}, "gin", [35, 0]),
        ([SIX, defender("Kc")], {}, "knock", [4, 0]),
        ([SIX, defender("Kc")], {"layoffs": True}, "undercut", [0, 31]),
        ([SIX, defender("7s")], {"layoffs": True}, "undercut", [0, 31]),
        ([SIX, defender("Ks")], {"upcard": "8s"}, "knock", [4, 0]),
        ([SIX, defender("Ks")], {"upcard": "8s", "spades_double": True}, "knock", [8, 0]),
        ([SIX, defender("Ks")], {"upcard": "Ac", "spades_double": True}, "knock", [4, 0]),
        ([SIX, defender("5c")], {"upcard": "Ks", "preset": "oklahoma"}, "undercut", [0, 52]),
        ([GIN, defender("8c")], {"upcard": "Ks", "preset": "oklahoma"}, "gin", [66, 0]),
        ([SIX, defender("6c")], {"preset": "eaai"}, "undercut", [0, 25]),
        ([SIX, defender("Ts"), third("Th")], {}, "knock", [8, 0, 0]),
        ([SIX, defender("6c"), third("Th")], {}, "knock", [4, 0, 0]),
        ([SIX, defender("6c"), third("Th")], {"tie": "undercut"}, "undercut", [0, 25, 0]),
        ([SIX, defender("6c"), third("6h")], {}, "tie", [0, 0, 0]),
        ([SIX, defender("5d"), third("2d")], {}, "undercut", [0, 0, 29]),
        ([SIX, defender("5d"), third("5s")], {}, "undercut", [0, 26, 0]),
        ([GIN, defender("5d"), third("Th")], {}, "gin", [40, 0, 0]),
        ([SIX, defender("Ts"), third("7s")], {"layoffs": True}, "undercut", [0, 0, 31]),
        (
            [
                "As 2s 3s 7c 7d 7h 2d",
                "2h 3h 4h 9s 9d 9h 5d",
                "2c 3c 4c 8s 8c 8d 6h",
                "Js Qs Ks Tc Td Th Jd",
            ],
            {},
            "knock",
            [15, 0, 0, 0],
        ),
    ],
)
def test_worked_examples(hands, settings, result, points):
    verdict = showdown(hands, settings)
    assert (verdict.result, verdict.points, verdict.knocker) == (result, points, 0)
    assert (verdict.scorer is None) == (not any(points))


@pytest.mark.parametrize(
    ("knock", "result", "points"), [("knock", "big_gin", 41), ("knock As", "gin", 35)]
)
def test_big_gin_is_a_choice_and_allows_no_layoffs(knock, result, points):
    hand = dealt(GIN, defender("Kc"), upcard="5s", rules=Rules.preset("standard"))
    verdict = play(hand, f"take, {knock}").verdict
    assert (verdict.result, verdict.points) == (result, [points, 0])


def test_layoffs_chain():
    knocker, defending = "5h 6h 7h Ks Kc Kd 9s 9c 9d 2s", "4h 3h Ts Js Qs Tc Jc Qc 8d Ad"
    verdict = showdown([knocker, defending], {"layoffs": True, "upcard": "2d"})
    assert verdict.spreads[1].laid_off == mask("3h 4h")
    assert ([spread.deadwood for spread in verdict.spreads], verdict.points) == ([2, 9], [7, 0])


def test_a_defender_takes_a_card_from_its_own_meld_where_that_pays():
    hands = ["3s 4s 5s Tc Jc Qc 9s 9c 9d 2d", "6s 6c 6d 6h 7s Td Jd Qd Ah 3h"]
    defence = showdown(hands, {"layoffs": True}).spreads[1]
    assert (defence.laid_off, defence.deadwood) == (mask("6s 7s"), 4)


def test_of_equal_undercutters_the_first_clockwise_from_the_knocker_scores():
    hands = [mask(defender("5d")), mask(SIX), mask(third("5s"))]
    verdict = judge_knock(Rules(players=3), hands, 1, best_melds(hands[1]), 1)
    assert verdict.points == [0, 0, 26]


@pytest.mark.parametrize(
    ("hands", "wall", "multiplier", "points"),
    [
        ([SIX, defender("Ks")], "dead", 1, [0, 0]),
        ([SIX, defender("Kc")], "showdown", 1, [4, 0]),
        ([SIX, defender("Kc")], "showdown", 2, [8, 0]),
        ([SIX, defender("5h")], "showdown", 1, [0, 6]),
        ([SIX, defender("6c")], "showdown", 1, [0, 0]),
        ([SIX, defender("Ts"), third("2d")], "showdown", 1, [0, 0, 12]),
        ([SIX, defender("Ts"), third("6h")], "showdown", 1, [0, 0, 0]),
    ],
)
def test_the_wall_has_no_bonus_and_no_layoffs(hands, wall, multiplier, points):
    rules = Rules(players=len(hands), wall=wall, layoffs=True)
    verdict = judge_wall(rules, [mask(cards) for cards in hands], multiplier)
    assert (verdict.result, verdict.points, verdict.shown) == ("wall", points, wall == "showdown")
