import runpy
from functools import partial
from itertools import islice
from random import Random
from statistics import fmean, stdev

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upcard
from benchmarks.hidden_hands import knocks
from tests.support.commands import ROOT
from tests.support.watching import Witness, any_rules, turns
from upcard import Action, Card, Cards, IllegalMoveError, Knock, Pile, Rules, State, View
from upcard.bots import Expert, GinOnly, Simple

Tracker = runpy.run_path(ROOT / "examples" / "tracker.py")["Tracker"]
KNOCKABLE = View.example("As 2s 3s 4h 4d 4c 7d 8d 9d 6h", "Qc", drawn="Kh", rules="eaai")


@pytest.mark.slow
@settings(max_examples=10)
@given(any_rules, st.integers(), st.sampled_from([Simple, GinOnly, Expert]))
def test_a_house_bot_plays_on_in_native_code_as_its_class_does(rules, seed, bot):
    subclass = type("Subclass", (bot,), {})  # This is no house bot, so it is asked in Python.
    for _, view, choice in islice(turns(upcard.bots.Random, rules, seed), 0, 30, 13):
        choices = [choice, Pile.STOCK if view.drawn is None else view.legal_discards[0]]
        search = partial(upcard.rollouts, view, choices, 2, opponent="uniform")
        assert search(Random(seed), player=bot) == search(Random(seed), player=subclass)


@pytest.mark.slow
def test_the_choices_share_their_layouts_and_the_rng_decides_them():
    def values(choices, seed):
        return upcard.rollouts(KNOCKABLE, choices, 20, Random(seed), opponent="expert")

    first, _, again = values([Card("Kh"), Card("6h"), Card("Kh")], 1)
    assert [first] == [again] == values(iter([Card("Kh")]), 1) != values([Card("Kh")], 2)
    assert values([], 1) == []


def test_the_value_is_the_mean_of_net_points_over_uniform_layouts():
    knock, rng = Knock(Card("Kh")), Random(0)
    layouts = [upcard.sample_layout(KNOCKABLE, rng, opponent="uniform") for _ in range(400)]
    points = [upcard.play_out(KNOCKABLE, layout, knock).points for layout in layouts]
    [value] = upcard.rollouts(KNOCKABLE, [knock], 1500, rng, opponent="uniform")
    assert value == pytest.approx(sum(own - other for own, other in points) / 400, abs=2)


def test_points_that_another_seat_scores_count_against_the_choice():
    hand = "As 2s 3s 4h 4d 4c 7d 8d 9d Kh"
    late = View.example(hand, "2c", drawn="Qh", stock_size=4, rules="eaai")
    [value] = upcard.rollouts(late, [Knock(Card("Qh"))], 30, Random(1), opponent="gin-only")
    assert value < -10


@pytest.mark.slow
@pytest.mark.parametrize("name", ["random", "simple", "gin-only", "expert"])
def test_by_default_a_knock_is_valued_within_ten_points_against_each_house_bot(name):
    rng, found = Random(1), islice(knocks("basic", name), 200)
    misses = [upcard.rollouts(view, [knock], 1, rng)[0] - real for view, knock, real in found]
    assert abs(fmean(misses)) < 10


def test_by_default_a_late_knock_with_ten_points_loses():
    hand = "7s 8s 9s Jc Jd Jh As 2d 3c 4h"
    late = View.example(hand, "5c", drawn="6d", stock_size=8, rules="eaai")
    assert upcard.rollouts(late, [Knock(Card("6d"))], 100, Random(1))[0] < 0


def chance_after_gin(*scores):
    rules = Rules(players=len(scores))
    view = View.example(
        "As 2s 3s 4h 4d 4c 7d 8d 9d Td", "Qc", drawn="Kh", rules=rules, scores=scores
    )
    gin = [Knock(Card("Kh"))]
    return upcard.rollouts(view, gin, 10, Random(1), opponent="simple", value="win")[0]


def test_the_chance_to_win_follows_the_scores():
    assert chance_after_gin(75, 99) == chance_after_gin(75, 99, 99) == 1
    assert chance_after_gin(0, 95) < chance_after_gin(0, 50) < chance_after_gin(0, 0) < 1
    assert chance_after_gin(0, 0) > 0.7


@pytest.mark.parametrize("players", [2, 3, 4])
def test_equal_bots_share_the_chance_at_the_start_of_a_long_game(players):
    view = State(Rules(players=players, target=5000), seed=1).view()
    [chance] = upcard.rollouts(view, [Pile.STOCK], 20, Random(1), opponent="simple", value="win")
    assert chance == pytest.approx(1 / players, abs=0.03)


@pytest.mark.slow
def test_the_chance_to_win_is_the_share_of_games_that_are_won_from_there():
    rules, rng, chances, wins = Rules(target=60), Random(1), [], []
    for seed in range(150):
        state, bot = State(rules, seed), Simple()
        while not state.over:
            view = state.view()
            choice = bot.draw(view) if view.drawn is None else bot.discard(view)
            if isinstance(choice, Knock) and not state.hand_ends:
                seat = view.seat
                chances += upcard.rollouts(view, [choice], 2, rng, opponent="simple", value="win")
            state.apply(choice)
        wins.append(state.result.winner == seat)
    assert 0.6 < fmean(chances) == pytest.approx(fmean(wins), abs=0.07)


def test_an_error_is_half_of_a_95_percent_interval_and_a_gap_shares_its_luck():
    choices = [Knock(Card("Kh")), Knock(Card("Kh")), Card("Kh")]
    runs = [
        upcard.rollouts(KNOCKABLE, choices, 20, Random(n), opponent="uniform") for n in range(30)
    ]
    spread = stdev(run[0] for run in runs)
    assert fmean(run.errors[0] for run in runs) == pytest.approx(1.96 * spread, rel=0.3)
    ahead = next(run for run in runs if run[0] > run[2])
    assert ahead.gap_errors[:2] == [0, 0]
    assert ahead.gap_errors[2] > 0
    assert ahead.layouts == 20


def test_a_search_stops_once_a_choice_clearly_leads_or_its_time_is_up():
    def layouts(choices, **stop):
        return upcard.rollouts(
            KNOCKABLE, choices, 200, Random(1), opponent="uniform", **stop
        ).layouts

    knock = Knock(Card("Kh"))
    assert layouts([Card("4h"), knock], confidence=0.95) < 100
    assert layouts([knock, knock], confidence=0.95) == 200
    assert layouts([knock], seconds=0) == 1


def test_the_searcher_takes_a_knock_that_wins_the_game():
    searcher = runpy.run_path(ROOT / "examples" / "searcher.py")["Searcher"]()
    searcher.rng.seed(1)
    searcher.layouts, searcher.seconds = 12, None
    hand = "As 2s 3s 4h 4d 4c 7d 8d 9d 2h"
    view = View.example(hand, "Qc", drawn="Kh", stock_size=25, scores=(99, 99), rules="eaai")
    assert searcher.discard(view) == Knock(Card("Kh"))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"n": 0}, ValueError, "1 or more"),
        ({"n": 2.5}, TypeError, "integer"),
        ({"choices": [Card("Ks")]}, IllegalMoveError, "not in its hand"),
        ({"choices": [Pile.STOCK]}, IllegalMoveError, "a Card or a Knock"),
        ({"choices": Card("Kh")}, TypeError, "a list of choices"),
        ({"value": "wins"}, ValueError, '"points" or "win"'),
        ({"confidence": 95}, ValueError, "such as 0.95"),
        ({"opponent": "nobody"}, ValueError, "no house bot 'nobody'"),
        ({"player": Simple()}, TypeError, "a subclass of upcard.Bot"),
    ],
)
def test_bad_arguments_get_an_error_that_says_why(arguments, error, words):
    usual = {"choices": [Card("Kh")], "n": 1, "rng": Random(1)}
    with pytest.raises(error, match=words):
        upcard.rollouts(KNOCKABLE, **usual | arguments)


def test_a_class_in_play_out_hears_a_history_that_leads_to_its_hand():
    made = []

    class Bookkeeper(Witness):
        def on_hand_start(self, start):
            made.append(self)
            self.held = start.hand

        def on_move(self, move):
            if move.seat == self.all(upcard.GameStart)[0].seat and move.card:
                discarded = move.action is Action.DISCARD
                assert (move.card in self.held) == discarded
                self.held = self.held - move.card if discarded else self.held | move.card

        def discard(self, view):
            assert self.held == view.hand
            return super().discard(view)

    rng = Random(1)
    for _, view, choice in islice(turns(upcard.bots.Random, Rules(), 4), 0, 80, 7):
        end = upcard.play_out(view, upcard.sample_layout(view, rng), choice, Bookkeeper)
        assert [bot.all(upcard.HandEnd) for bot in made[-2:]] == [[end], [end]]


def test_a_bot_that_needs_callbacks_plays_out_as_a_class_and_is_explained_as_an_instance():
    state = State(seed=1)
    view, layout = state.view(), state.layout()
    end = upcard.play_out(view, layout, Pile.STOCK, Tracker)
    assert end.shown[0].cards != Cards()
    with pytest.raises(ValueError, match="no callbacks on an instance: give the class Tracker"):
        upcard.play_out(view, layout, Pile.STOCK, Tracker())


def test_a_numpy_generator_seeds_a_search_as_a_random_does():
    def search(seed):
        rng = np.random.default_rng(seed)
        layout = upcard.sample_layout(KNOCKABLE, rng, opponent="simple")
        return layout, upcard.rollouts(KNOCKABLE, [Card("Kh")], 2, rng)

    assert search(1) == search(1) != search(2)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: upcard.rollouts(State(), [Pile.STOCK], 1, Random()), r"state\.view\(\)"),
        (lambda: upcard.rollouts(KNOCKABLE, [Card("Kh")], 1, 7), r"random\.Random"),
        (lambda: upcard.rollouts(KNOCKABLE, "Kh", 1, Random()), "a list of choices"),
        (lambda: upcard.sample_layout(KNOCKABLE, None), r"random\.Random"),
        (lambda: upcard.sample_layout(KNOCKABLE, Random(), "simple"), "opponent='simple'"),
        (lambda: State({"target": 50}), "a preset's name or an upcard.Rules"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_explained(mistake, advice):
    with pytest.raises(TypeError, match=advice):
        mistake()
