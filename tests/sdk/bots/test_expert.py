from dataclasses import replace
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upcard
from tests.support.watching import any_rules, turns
from upcard import DECK, Card, Cards, Knock, Rules, View, meldable
from upcard.bots import Expert
from upcard.bots.expert_strategy import after_discard
from upcard.bots.reading import Reading
from upcard.rules.cards import cards_of
from upcard.rules.melds import outs
from upcard.rules.moves import DISCARD, TAKE

FEW_RANKS = [card for card in DECK if not 5 < card.rank < 11]  # so that melds cross


@pytest.mark.slow
@settings(max_examples=40)
@given(any_rules, st.sampled_from(["expert", "random", "gin-only"]), st.integers())
def test_it_finishes_a_game_legally_under_any_rules(rules, other, seed):
    end = upcard.play(Expert, *[other] * (rules.players - 1), rules=rules, seed=seed)
    assert len(end.outcomes) == rules.players


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "players"), [("eaai", 2), ("basic", 2), ("standard", 3)])
def test_it_wins_well_over_its_share_against_simple(preset, players):
    rules, games, wins = replace(Rules.preset(preset), players=players), 40, 0
    for game in range(games):
        bots = [Expert if seat == game % players else "simple" for seat in range(players)]
        wins += upcard.play(*bots, rules=rules, seed=game // players).winner == game % players
    assert wins / games > 1.2 / players


@pytest.mark.parametrize("players", [2, 4])
def test_its_choice_depends_on_the_view_alone(players):
    shared = Expert()  # sees every seat's views, out of order
    played = [turn[1:] for turn in islice(turns(Expert, Rules(players=players), 1), 150)]
    for view, choice in played + played[::-1]:
        assert Expert.decide_batch([(Expert(), view), (shared, view)]) == [choice, choice]


def test_it_keeps_a_live_pair_rather_than_a_lone_lower_card():
    view = View.example("As 2s 3s 4h 4d 4c Tc Jc 6d 6h", "Kd", drawn="9h")
    assert Expert().discard(view) == Card("9h")


@pytest.mark.parametrize(
    ("rules", "knocks"),
    [
        (Rules(), False),
        (Rules(gin_bonus=0, undercut_bonus=0), True),
        (Rules(players=3), True),
    ],
)
def test_it_plays_on_for_a_likely_gin_only_where_that_pays(rules, knocks):
    view = View.example("4s 5s 6s 7c 8c 9c 3d 4d 5d Ah", "Qh", drawn="Kh", rules=rules)
    assert Expert().discard(view) == (Knock(Card("Kh")) if knocks else Card("Kh"))


@given(st.sets(st.sampled_from(FEW_RANKS), min_size=10, max_size=10))
def test_its_outs_and_what_they_promise_agree_with_the_engine(cards):
    hand = Cards(cards)
    draws = cards_of(outs(hand.mask))
    assert draws == Cards(card for card in DECK - hand if card in meldable(hand | card))
    for card in draws:
        points, _ = after_discard((hand | card).mask)
        loose = (hand | card) - [each for meld in upcard.best_melds(hand | card) for each in meld]
        assert points == loose.points - max((each.points for each in loose), default=0)


def danger(card, *moves):
    reading = Reading(1)
    for action, each in moves:
        reading.observe(1, action, Card(each).index)
    unseen = (DECK - card - [each for _, each in moves]).mask
    return reading.danger(Card(card).index, unseen, reading.chances_held(unseen, 10))


def test_a_discard_is_safer_near_what_the_seat_threw_and_riskier_near_what_it_took():
    assert danger("9s", (DISCARD, "9h")) < danger("9s") < danger("9s", (TAKE, "9h"))
    assert danger("9s", (TAKE, "9h"), (TAKE, "9d")) == 1


def test_expert_reads_a_hand_once_and_not_again_at_each_decision():
    strategies = []

    class Watched(Expert):
        def on_hand_start(self, start):
            strategies.append([])

        def discard(self, view):
            choice = super().discard(view)
            strategies[-1].append(self._upcard_cache[2])
            return choice

    upcard.play(Watched, "gin-only", seed=1)
    assert max(len(set(each)) for each in strategies) == 1 < max(map(len, strategies))
