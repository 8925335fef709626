import subprocess
import sys
from itertools import islice
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upcard
from tests.support.watching import Witness, any_rules, turns, witnesses
from upcard import Card, Cards, GameStart, HandStart, Knock, Layout, Pile, Result, Rules, View
from upcard.bots import Simple
from upcard.rules.cards import CARDS, cards_of
from upcard.rules.deals import Deal, seed_from_text
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat, Table

HAND = "As 2s 3s 4h 4d 4c 7d 8d 9d Kh"


@pytest.mark.slow
def test_importing_the_sdk_and_its_bots_loads_nothing_heavy():
    code = "import sys, upcard; upcard.bots.Expert; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"grpc", "numpy", "upcard_referee"} & set(loaded)


@pytest.mark.parametrize("rules", [Rules.preset("standard"), Rules(players=3, wall="showdown")])
def test_a_game_in_this_process_tells_a_bot_what_the_wire_would(rules):
    bots = [Witness() for _ in range(rules.players)]
    deal = Deal(seed_from_text("1"), 1, 0)
    seats = [Seat(index) for index in range(rules.players)]
    drivers = [BotDriver(bot, rules) for bot in bots]
    table = Table(rules, seats, deal.first_dealer(rules.players), deal.deck, range(rules.players))
    while seat := table.on_turn:
        for notice in seat.take_notices():
            drivers[seat.number].read(notice)
        table.play(*drivers[seat.number].decide(table.request(seat)))
    for seat in seats:
        for notice in seat.take_notices():
            drivers[seat.number].read(notice)
    assert [bot.told for bot in bots] == [bot.told for bot in witnesses(rules.players, rules, 1)]


def test_a_seed_gives_the_same_cards_to_the_same_seats_whoever_plays():
    dealt = []
    for opponent, seed in ("simple", 1), ("random", "1"), ("simple", 2), ("simple", None):
        bot = Witness()
        upcard.play(bot, opponent, seed=seed)
        dealt.append(bot.all(HandStart)[0].hand)
    assert dealt[0] == dealt[1]
    assert len(set(dealt)) == 3


def test_a_preset_given_by_name_seats_as_many_as_there_are_bots():
    [start] = witnesses(3, "oklahoma")[2].all(GameStart)
    assert (start.seat, start.rules.players, start.rules.target) == (2, 3, 150)


@pytest.mark.parametrize(
    ("bots", "rules", "error", "words"),
    [
        (["simple", "nobody"], None, ValueError, "no house bot 'nobody'"),
        (["simple", "simple"], "poker", ValueError, "no preset 'poker'"),
        (["simple"], None, ValueError, "from 2 to 4"),
        (["simple"] * 3, Rules(), ValueError, "seat 2 bots, and 3 were given"),
        (["simple", dict], None, TypeError, "expected an upcard.Bot"),
        ([Simple()] * 2, None, ValueError, "one instance cannot take two seats"),
    ],
)
def test_play_says_what_is_wrong_with_its_arguments(bots, rules, error, words):
    with pytest.raises(error, match=words):
        upcard.play(*bots, rules=rules)


@pytest.mark.parametrize(
    ("choose", "words"),
    [
        (lambda view: view.unseen[0], "not in its hand"),
        (lambda view: str(view.legal_discards[0]), "must be a Card or a Knock"),
        (lambda view: Knock(view.legal_discards[0]), "where the limit is 10"),
        (lambda view: Knock(None), "which these rules do not have"),
        (lambda view: Knock(view.legal_discards[0], ["As 2d 3h"]), "neither a set nor a run"),
    ],
)
def test_an_illegal_move_is_raised_with_the_name_of_the_bot(choose, words):
    class Cheat(Simple):
        def discard(self, view):
            return choose(view)

    with pytest.raises(upcard.IllegalMoveError, match=rf"^Cheat \(seat 1\) .*{words}"):
        upcard.play("simple", Cheat, seed=1)


def test_a_bots_exception_reaches_the_caller():
    class Broken(Simple):
        def on_hand_end(self, end):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        upcard.play(Broken, "simple", seed=1)


@settings(max_examples=25)
@given(any_rules, st.integers())
def test_playing_out_the_true_layout_foretells_the_real_hand(rules, seed):
    foretold = []
    for hand, view, choice in turns(Simple, rules, seed):
        if len(foretold) < 12 or (hand is foretold[-1][0] and len(hand.log) % 7 == 0):
            truth = Layout(tuple(map(cards_of, hand.cards)), tuple(CARDS[c] for c in hand.stock))
            foretold.append((hand, upcard.play_out(view, truth, choice)))
    for hand, end in foretold:
        real = hand.verdict
        assert (end.result, end.knocker) == (real.result, real.knocker)
        assert list(end.points) == real.points


def test_playing_out_ends_as_the_callback_would_tell_it():
    told = witnesses(seed=5)[0].all(upcard.HandEnd)
    foretold = [
        upcard.play_out(
            view, Layout(tuple(map(cards_of, hand.cards)), [CARDS[c] for c in hand.stock]), choice
        )
        for hand, view, choice in turns(Simple, Rules(), 5)
        if isinstance(choice, Knock)
    ]
    assert foretold == [end for end in told if end.knocker is not None]


@settings(max_examples=15)
@given(any_rules, st.integers())
def test_any_sampled_layout_can_be_played_out_and_always_the_same_way(rules, seed):
    rng = Random(seed)
    for _, view, choice in islice(turns(upcard.bots.Random, rules, seed), 0, 45, 11):
        layout = upcard.sample_layout(view, rng, rng.choice([None, lambda card: card.rank - 1]))
        ends = [upcard.play_out(view, layout, choice, "random") for _ in range(2)]
        assert ends[0] == ends[1]


def test_each_seat_of_a_play_out_can_have_its_own_bot_which_sees_only_its_own_cards():
    view = View.example("As 3s 5s 7c 9c Jc 2d 4d Qh Kh", "8h")
    layout = upcard.sample_layout(view, Random(1))
    other = Witness()
    upcard.play_out(view, layout, Pile.STOCK, "expert", other)
    first = other.told[0]
    assert (first.seat, first.hand, first.is_opening_offer) == (1, layout.hands[1], True)
    assert view.hand <= first.unseen
    assert other.told == other.all(View)


def test_a_play_out_checks_the_choice_the_layout_and_the_bots():
    view = View.example(HAND, "Qc", drawn="Td")
    layout = upcard.sample_layout(view, Random(1))
    assert upcard.play_out(view, layout, Knock(Card("Kh"))).result is Result.GIN
    with pytest.raises(upcard.IllegalMoveError, match="not in its hand"):
        upcard.play_out(view, layout, Card("Qc"))
    with pytest.raises(ValueError, match="one for each of 2 seats"):
        upcard.play_out(view, layout, Card("Kh"), "simple", "simple", "simple")
    for wrong in (
        Layout(layout.hands[::-1], layout.stock),
        Layout(layout.hands, layout.stock[1:]),
        Layout(layout.hands, (layout.stock[1], *layout.stock[1:])),
        Layout((view.hand, Cards()), layout.stock),
    ):
        with pytest.raises(ValueError, match="does not fit"):
            upcard.play_out(view, wrong, Card("Kh"))
