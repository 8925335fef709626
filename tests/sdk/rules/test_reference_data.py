"""The engine against positions and hands from OpenSpiel, where that data is at hand."""

import json

import pytest

from tests.support.commands import SHARED_DATA
from tests.support.positions import dealt, mask, play
from upcard import Rules
from upcard.rules.melds import deadwood
from upcard.rules.showdown import judge_knock

pytestmark = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no reference data here")


def rows(name, count):
    lines = (SHARED_DATA / name).read_text().splitlines()
    assert len(lines) == count
    return map(json.loads, lines)


def test_every_deadwood_count_agrees():
    for row in rows("deadwood.jsonl", 2000):
        assert deadwood(mask(row["hand"])) == row["deadwood"], row


@pytest.mark.parametrize("layoffs", [False, True])
def test_every_defence_agrees(layoffs):
    defended = "defender_deadwood_with_layoffs" if layoffs else "defender_deadwood"
    for row in rows("knocks.jsonl", 1000):
        hands = [mask(row["knocker"]), mask(row["defender"])]
        melds = tuple(map(mask, row["knocker_melds"]))
        verdict = judge_knock(Rules(layoffs=layoffs), hands, 0, melds, 1)
        counts = [spread.deadwood for spread in verdict.spreads]
        assert counts == [row["knocker_deadwood"], row[defended]], row


def test_every_whole_hand_agrees():
    for row in rows("hands.jsonl", 200):
        hand = dealt(*row["hands"], upcard=row["upcard"], stock=row["stock"], layoffs=True)
        for seat, verb, card in row["moves"]:
            assert hand.turn == seat
            play(hand, f"{verb} {card or ''}")
        verdict = hand.verdict
        melds = () if verdict.knocker is None else verdict.spreads[verdict.knocker].melds
        assert (verdict.result, verdict.knocker) == (row["result"], row["knocker"]), row
        assert set(melds) == set(map(mask, row["knocker_melds"])), row
        assert [spread.deadwood for spread in verdict.spreads] == row["deadwood"], row
        assert verdict.points == row["points"], row
