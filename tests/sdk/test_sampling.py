from collections import Counter
from itertools import islice
from random import Random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.watching import any_rules, turns
from upcard import Card, Cards, Knock, Pile, Rules, State, View, bots, deadwood, sample_layout
from upcard.inference import weights
from upcard.inference.model import WEIGHT_COUNT
from upcard.rules.cards import cards_of

HAND = "As 2s 3s 4h 4d 4c 7d 8d 9d Kh"
SAMPLES = 600


def layouts(weight=None, players=2):
    view, rng = View.example(HAND, "Qc", rules=Rules(players=players)), Random(1)
    return [sample_layout(view, rng, weight, opponent="uniform") for _ in range(SAMPLES)]


def test_without_a_weight_each_unseen_card_is_as_likely_to_be_held():
    held = Counter(card for layout in layouts() for card in layout.hands[1])
    assert len(held) == 41
    assert all(count / SAMPLES == pytest.approx(10 / 41, abs=0.07) for count in held.values())


def test_a_weight_moves_cards_between_the_hands_and_the_stock_and_does_nothing_else():
    likely, never = Card("5s"), Card("6s")
    sampled = layouts(lambda card: {likely: 1e6, never: 0}.get(card, 1), players=3)
    assert all(never in layout.stock and likely not in layout.stock for layout in sampled)
    with_next_seat = sum(likely in layout.hands[1] for layout in sampled)
    assert with_next_seat / SAMPLES == pytest.approx(0.5, abs=0.07)
    assert len({layout.stock.index(never) for layout in sampled}) == 21


def test_hands_are_filled_even_if_every_weight_is_zero():
    layout = layouts(lambda card: 0)[0]
    assert (layout.hands[0], len(layout.hands[1])) == (Cards(HAND), 10)


@pytest.mark.parametrize("weight", [-1, float("nan")])
def test_a_weight_that_is_no_chance_is_refused(weight):
    with pytest.raises(ValueError, match="must be 0 or more"):
        layouts(lambda card: weight)


@pytest.mark.slow
@settings(max_examples=15)
@given(any_rules, st.integers(), st.sampled_from([None, "random", "simple", "gin-only", "expert"]))
def test_an_opponents_layout_fits_the_view_even_if_it_played_otherwise(rules, seed, opponent):
    for _, view, _ in islice(turns(bots.Random, rules, seed), 0, 120, 37):
        layout = sample_layout(view, Random(seed), opponent=opponent)
        assert State.from_view(view, layout).view() == view
        assert layout == sample_layout(view, Random(seed), opponent=opponent)


def late_deadwood(bot, opponent, positions):
    """Return the other seat's mean deadwood late in a hand: real, modelled and uniform."""
    rng, rows = Random(1), []
    for hand, view, _ in turns(bot, Rules(target=10_000), "late"):
        if view.drawn and view.stock_size < 20 and view.stock_size % 3 == 0:
            other = 1 - view.seat
            guesses = [sample_layout(view, rng, opponent=each) for each in (opponent, "uniform")]
            hands = [cards_of(hand.held_by(other)), *(each.hands[other] for each in guesses)]
            rows.append(list(map(deadwood, hands)))
        if len(rows) == positions:
            return map(fmean, zip(*rows, strict=True))
    raise AssertionError("The game was too short.")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["simple", "gin-only", "expert"])
def test_late_in_a_hand_an_opponent_gets_the_deadwood_that_it_really_has(name):
    real, modelled, uniform = late_deadwood(bots.house_bot(name), name, 120)
    assert modelled == pytest.approx(real, abs=2.5)
    assert uniform > real + 20


@pytest.mark.long
def test_any_other_class_is_learned_by_watching_it(monkeypatch):
    class Hoarder(bots.Simple):
        def draw(self, view):
            return Pile.STOCK

        def discard(self, view):
            return Knock(view.legal_knocks[0]) if view.legal_knocks else min(view.legal_discards)

    monkeypatch.setattr(weights, "EXAMPLES_TO_LEARN_FROM", 250)
    real, modelled, _ = late_deadwood(Hoarder, Hoarder, 40)
    _, as_expert, _ = late_deadwood(Hoarder, "expert", 40)
    assert abs(modelled - real) < abs(as_expert - real) / 2


def test_a_class_that_guesses_at_itself_is_refused():
    class Mirror(bots.Simple):
        def draw(self, view):
            sample_layout(view, self.rng, opponent=Mirror)

    with pytest.raises(ValueError, match="Mirror cannot be its own `opponent`"):
        Mirror().draw(View.example(HAND, "Qc"))


def test_a_weight_and_an_opponent_together_are_refused():
    with pytest.raises(ValueError, match="not both"):
        sample_layout(View.example(HAND, "Qc"), Random(1), lambda card: 1, opponent="simple")


def test_the_shipped_weights_have_the_size_of_the_model():
    assert weights.FILE.stat().st_size == len(weights.MODELS) * WEIGHT_COUNT
