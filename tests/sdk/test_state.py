import copy
import pickle
from dataclasses import replace
from itertools import islice
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upcard
from tests.support.watching import Witness, any_rules, turns
from upcard import Card, Cards, HandEnd, IllegalMoveError, Knock, Pile, Rules, State, View
from upcard.bots import Simple


def simple_choice(view):
    return Simple.decide_batch([(Simple(), view)])[0]


def finish(state):
    while not state.over:
        state.apply(simple_choice(state.view()))
    return state


def after_random_moves(state, moves, seed=0):
    rng = Random(seed)
    for _ in range(moves):
        if not state.over:
            state.apply(rng.choice(state.legal_choices()))
    return state


@pytest.mark.parametrize("rules", ["eaai", Rules(players=4, big_gin_bonus=31)])
def test_it_is_the_game_that_play_deals_with_that_seed(rules):
    state, views = State(rules, seed=7), []
    bot = Witness()
    end = upcard.play(bot, *["simple"] * (state.rules.players - 1), rules=rules, seed=7)
    while not state.over:
        assert state.result is None
        if state.seat == 0:
            views.append(state.view())
        state.apply(simple_choice(state.view()))
    assert views == bot.all(View)
    assert state.hand_ends == tuple(bot.all(HandEnd))
    assert (state.result, state.scores, state.seat) == (end, end.scores, None)


@settings(max_examples=15)
@given(any_rules, st.integers(), st.integers(0, 60))
def test_it_accepts_exactly_its_legal_choices_and_a_refusal_changes_nothing(rules, seed, moves):
    state = after_random_moves(State(rules, seed), moves)
    before, accepted = pickle.dumps(state), []
    for choice in [*Pile, *upcard.DECK, *map(Knock, [*upcard.DECK, None]), "Kh", None]:
        tried = state.copy()
        try:
            tried.apply(choice)
            accepted.append(choice)
        except IllegalMoveError:
            assert pickle.dumps(tried) == before
    assert accepted == state.legal_choices()


@pytest.mark.parametrize(
    "duplicate", [State.copy, copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
@pytest.mark.parametrize("moves", [0, 2, 75, 200])
def test_a_copy_plays_on_alike_and_apart(duplicate, moves):
    state = after_random_moves(State("standard", seed=3), moves)
    view, other = state.view(), duplicate(state)
    finish(other)
    assert state.view() == view
    assert finish(state).result == other.result == duplicate(other).result
    assert state.hand_ends == other.hand_ends


def test_a_pickle_keeps_the_melds_that_a_knock_named():
    view = View.example("As 2s 3s 4s 4h 4d 4c 7d 8d 9d", "Qc", drawn="Kh")
    state = State.from_view(view, upcard.sample_layout(view, Random(1)))
    melds = Cards("As 2s 3s"), Cards("4s 4h 4d 4c"), Cards("7d 8d 9d")
    state.apply(Knock(Card("Kh"), melds))
    assert pickle.loads(pickle.dumps(state)).hand_ends[0].shown[0].melds == melds


@settings(max_examples=15)
@given(any_rules, st.integers())
def test_a_view_and_any_layout_give_a_state_with_that_view_and_layout(rules, seed):
    rng = Random(seed)
    for _, view, _ in islice(turns(upcard.bots.Random, rules, seed), 0, 150, 13):
        layout = upcard.sample_layout(view, rng, opponent="uniform")
        state = State.from_view(view, layout)
        assert (state.view(), state.layout(), state.scores) == (view, layout, view.scores)
        assert pickle.loads(pickle.dumps(state)).view() == view


def test_the_true_layout_leads_to_the_real_end_of_the_hand():
    real = after_random_moves(State(seed=2), 20)
    guess = State.from_view(real.view(), real.layout())
    assert finish(guess).hand_ends[0] == finish(real).hand_ends[0]


def test_later_deals_follow_from_the_layout_unless_a_seed_is_given():
    real = State(replace(Rules(), target=300), seed=2)
    ends = [
        finish(State.from_view(real.view(), real.layout(), seed)).hand_ends
        for seed in (None, None, "other")
    ]
    assert ends[0] == ends[1] != ends[2]


def test_misuse_gets_an_error_that_says_why():
    state = State(seed=1)
    with pytest.raises(ValueError, match="does not fit the view"):
        State.from_view(state.view(), State(seed=2).layout())
    with pytest.raises(IllegalMoveError, match=f"seat {state.seat} .* Pile.STOCK or Pile.DISCARD"):
        state.apply(Card("Kh"))
    with pytest.raises(ValueError, match="no preset 'poker'"):
        State("poker")
    assert finish(state).legal_choices() == []
    with pytest.raises(ValueError, match="the game is over"):
        state.view()
    with pytest.raises(IllegalMoveError, match="the game is over"):
        state.apply(Pile.STOCK)
