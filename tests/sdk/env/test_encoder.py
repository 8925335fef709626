import hashlib
import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upcard
from tests.support.watching import any_rules
from upcard import Action, Card, Cards, Knock, Pile, Rules, State, View, env
from upcard.env.encoder import Encoder
from upcard.rules.hand import Hand
from upcard.rules.masks import cards_in


def positions(rules, seed, most):
    """Yield a state at each decision of `simple`, which makes a random move now and then."""
    state, rng, bot = State(rules, seed), Random(seed), upcard.bots.Simple()
    for _ in range(most):
        if state.over:
            return
        yield state
        [choice] = bot.decide_batch([(bot, state.view())])
        choices = state.legal_choices()
        state.apply(choices[int(rng.random() * len(choices))] if rng.random() < 0.2 else choice)


def as_the_manual_says(view):
    """Work out every plane and number from the view's public fields."""
    rules, hand, following = view.rules, view.hand, (view.seat + 1) % view.rules.players
    top, discarded, declined = view.upcard, [], []
    for move in view.moves:
        if move.action is Action.DISCARD:
            top = move.card
            discarded += [top] * (move.seat == following)
        elif move.action in (Action.PASS, Action.DRAW) and move.seat == following:
            declined.append(top)
    cards = {
        "hand": hand,
        "top_discard": [view.top_discard],
        "drawn": [] if view.drawn is None else [view.drawn],
        "pile": view.discard_pile,
        "unseen": view.unseen,
        "next_holds": view.known[following],
        "next_discarded": discarded,
        "next_declined": declined,
        "melded": [card for meld in upcard.best_melds(hand) for card in meld],
        "outs": [card for card in upcard.DECK - hand if card in upcard.meldable(hand | card)],
    }
    planes = {name: dict.fromkeys(found, 1) for name, found in cards.items()}
    full, discards = (hand | top, hand) if view.drawn is None else (hand, view.legal_discards)
    planes["deadwood_after"] = {card: upcard.deadwood(full - card) for card in discards}
    others = [score for seat, score in enumerate(view.scores) if seat != view.seat]
    numbers = {
        "offer": view.is_opening_offer,
        "draw": view.drawn is None and not view.is_opening_offer,
        "discard": view.drawn is not None,
        "stock_size": view.stock_size,
        "deadwood": upcard.deadwood(hand),
        "least_deadwood": min(planes["deadwood_after"].values()),
        "knock_limit": view.knock_limit,
        "doubled": rules.spades_double and view.upcard.suit == "s",
        "dealer": view.dealer == view.seat,
        "score": 100 * view.scores[view.seat] // rules.target,
        "best_other_score": 100 * max(others) // rules.target,
        "players": rules.players,
    }
    expected = np.zeros((len(env.PLANES), 52), int)
    for row, name in enumerate(env.PLANES):
        for card, value in planes[name].items():
            expected[row, card.index] = value
    return [*expected.flat, *(numbers[name] for name in env.NUMBERS)]


@pytest.mark.slow
@settings(max_examples=20, deadline=None, derandomize=True)
@given(any_rules, st.integers(0, 1000))
def test_observations_and_masks_mean_what_the_manual_says(rules, seed):
    for state in positions(rules, seed, 60):
        view = state.view()
        assert env.encode(view).tolist() == as_the_manual_says(view)
        legal = {env.to_choice(action) for action in np.flatnonzero(env.action_mask(view))}
        assert legal == set(state.legal_choices())


def observed(hand, seat, scores):
    """Return a seat's observation and mask, made from the whole hand as the environments do."""
    buffers = bytearray(env.OBSERVATION_SIZE), bytearray(env.ACTION_COUNT)
    encoder = Encoder(*buffers, 0)
    encoder.start_hand(hand, seat, list(scores))
    encoder.write_hand(hand)
    return buffers


def with_hidden_cards_exchanged(hand, seat, rng):
    """Replay the hand from a deck in which the cards that the seat never saw have moved."""
    seen = {hand.upcard, *cards_in(hand.held_by(seat)), *hand.log[2::3]}
    hidden = [card for card in range(52) if card not in seen]
    exchange = dict(zip(hidden, rng.sample(hidden, len(hidden)), strict=True))
    other = Hand(hand.rules, hand.dealer, bytes(exchange.get(card, card) for card in hand.deck))
    for action, card in zip(hand.log[1::3], hand.log[2::3], strict=True):
        other.play(action, card)
    return other


@pytest.mark.slow
@settings(max_examples=20, deadline=None, derandomize=True)
@given(any_rules, st.integers(0, 1000))
def test_no_observation_depends_on_a_hidden_card(rules, seed):
    rng, moved = Random(seed), 0
    for state in positions(rules, seed, 40):
        hand, view = state._hand, state.view()
        for seat in range(rules.players):
            other = with_hidden_cards_exchanged(hand, seat, rng)
            moved += other.cards != hand.cards and other.stock != hand.stock
            assert observed(other, seat, state.scores) == observed(hand, seat, state.scores)
        expected = env.encode(view).tobytes(), env.action_mask(view).tobytes()
        assert observed(hand, state.seat, state.scores) == expected
    assert moved


def test_the_encoding_that_trained_weights_rely_on_never_changes():
    digest = hashlib.sha256()
    for rules in Rules.preset("oklahoma"), replace(Rules.preset("standard"), players=3):
        for state in positions(rules, 1, 150):
            digest.update(env.encode(state.view()).tobytes())
            digest.update(env.action_mask(state.view()).tobytes())
    assert digest.hexdigest()[:16] == "39ae179832745967"


def test_actions_and_choices_convert_both_ways():
    assert [env.to_action(env.to_choice(action)) for action in np.arange(107)] == [*range(107)]
    king = Card("Kh")
    choices = [king, Knock(king, [Cards("As 2s 3s")]), Knock(None), Pile.STOCK, Pile.DISCARD]
    assert [env.to_action(choice) for choice in choices] == [51, 103, 104, 105, 106]
    for action in -1, 107:
        with pytest.raises(ValueError, match="from 0 to 106"):
            env.to_choice(action)
    for choice in "Kh", 51, Knock("Kh"), [king]:
        with pytest.raises(TypeError, match="expected a Pile"):
            env.to_action(choice)


def test_the_mask_offers_big_gin_only_where_the_rules_have_it():
    for rules, allowed in ("standard", 1), ("basic", 0):
        view = View.example("As 2s 3s 4s 5c 6c 7c 9h Th Jh", "Kd", drawn="Qh", rules=rules)
        assert env.action_mask(view)[env.BIG_GIN] == allowed


def test_encode_says_that_it_needs_a_view():
    for function in env.encode, env.action_mask:
        with pytest.raises(TypeError, match=r"such as state\.view\(\), not a State"):
            function(State())


def test_split_takes_a_list_of_observations():
    assert env.split([env.encode(State().view())] * 2)[1]["stock_size"].tolist() == [31, 31]


def test_split_refuses_an_array_that_is_no_observation():
    with pytest.raises(ValueError, match=r"584 values .* \(3, 107\)"):
        env.split(np.zeros((3, 107)))


@pytest.mark.slow
def test_each_library_is_imported_only_when_needed_and_the_extra_is_optional():
    code = """
import sys, upcard, upcard.client.__main__
upcard.play("simple", "expert", seed=1)
assert "numpy" not in sys.modules
sys.modules["gymnasium"] = sys.modules["pettingzoo"] = None
upcard.env.encode(upcard.State().view())
games = upcard.env.VectorEnv(2)
games.reset()
games.step([upcard.env.STOCK] * 2)
for use in upcard.env.aec_env, lambda: games.action_space:
    try:
        use()
    except (ImportError, AttributeError) as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.count("upcard[rl]") == 2, done.stderr
