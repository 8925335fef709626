from dataclasses import replace
from random import Random
from statistics import fmean, pvariance

import numpy as np
import pytest

from benchmarks.luck import games_of, results_and_luck, with_earlier_games
from benchmarks.luck_bots import Hopeful, Quitter
from upcard import Rules
from upcard.bots import Expert, GinOnly, Simple
from upcard.bots import Random as RandomBot
from upcard.rules.moves import DRAW, DRAWN, unpack
from upcard_referee.errors import InputError
from upcard_referee.records.game import pack_hands
from upcard_referee.stats.luck import EarlierGame, cards
from upcard_referee.stats.luck.game import chances, lucks, measure, valuation_of
from upcard_referee.stats.skill import RESULTS

RULES = Rules.preset("oklahoma")
FIRST_IN_STOCK = 21


@pytest.fixture(scope="module")
def games():
    return list(games_of((Hopeful, GinOnly), replace(RULES, target=60), 4))


def measured(hands, earlier=()):
    """Return the deals and the draws."""
    return measure(valuation_of([(EarlierGame(0, pack_hands(hands), False), earlier)], RULES))


def draws_in(hand):
    return [move for move, byte in enumerate(hand.moves) if unpack(byte)[0] == DRAW]


@pytest.mark.parametrize("draw", [0, 5])
def test_the_luck_of_a_draw_averages_exactly_zero_over_the_cards_that_could_come(games, draw):
    hand = max(games[2].hands, key=lambda hand: len(hand.moves))
    earlier = [*with_earlier_games(games)][2][1]
    move, top, found = draws_in(hand)[draw], FIRST_IN_STOCK + draw, []
    for place in range(top, 52):
        deck = bytearray(hand.deck)
        deck[top], deck[place] = deck[place], deck[top]
        cut = hand._replace(deck=bytes(deck), moves=hand.moves[:move] + bytes([DRAWN + deck[top]]))
        found.append(measured([cut], earlier)[1].luck[-1])
    assert max(found) - min(found) > 0.01
    assert fmean(found) == pytest.approx(0, abs=1e-6)


def test_a_deal_and_the_deal_with_swapped_hands_have_opposite_luck(games):
    hand = games[0].hands[0]._replace(moves=b"")
    swapped = hand._replace(deck=hand.deck[10:20] + hand.deck[:10] + hand.deck[20:])
    luck = measured([hand])[0].luck[0]
    assert abs(luck) > 0.001
    assert measured([swapped])[0].luck[0] == pytest.approx(-luck, abs=2e-6)


def test_luck_does_not_depend_on_anything_that_comes_later(games):
    first, second, *_ = whole = games[0].hands
    move = draws_in(second)[2]
    unseen = list(second.deck[FIRST_IN_STOCK + 3 :])
    Random(1).shuffle(unseen)
    deck = second.deck[: FIRST_IN_STOCK + 3] + bytes(unseen)
    cut = measured([first, second._replace(deck=deck, moves=second.moves[: move + 1])])
    full = measured(whole)
    assert len(cut[1].luck) == len(draws_in(first)) + 3
    assert cut[1].luck == pytest.approx(full[1].luck[: len(cut[1].luck)], abs=1e-5)
    assert cut[0].luck == pytest.approx(full[0].luck[:2], abs=1e-5)


def test_luck_is_the_same_whichever_games_are_measured_together(games):
    dealt = games[0].hands[0]._replace(moves=b"")
    short = [replace(games[1], packed_hands=pack_hands(hands)) for hands in ([], [dealt])]
    given = [*with_earlier_games(games)]
    mixed = [*given, (short[0], []), (short[1], given[3][1]), *given[::-1], (short[1], [])]
    assert list(lucks(mixed, RULES)) == [next(lucks([each], RULES)) for each in mixed]


def test_luck_is_the_same_in_a_batch_when_a_game_has_few_positions_of_some_kind():
    rules = Rules(target=25)
    given = [*with_earlier_games(games_of((Expert, Simple), rules, 20, paired=False))]
    assert list(lucks(given, rules)) == [next(lucks([each], rules)) for each in given]


def test_two_copies_of_a_bot_have_no_luck_over_a_pair():
    _, luck = results_and_luck(games_of((Simple, Simple), Rules(target=30), 6), Rules(target=30))
    assert abs(luck).max() > 0.05
    assert luck.reshape(-1, 2).sum(axis=1) == pytest.approx(0, abs=1e-5)


def test_a_forfeited_game_keeps_its_luck_up_to_the_forfeit():
    game = next(game for game in games_of((Quitter, Simple), Rules(), 20) if game.faults)
    found = chances(game, Rules())
    assert found["hands"][-1]["luck"][-1]  # The draw that it forfeited after is counted.
    every = [luck for hand in found["hands"] for luck in hand["luck"] if luck is not None]
    assert found["luck"] == pytest.approx([sum(every), -sum(every)], abs=0.002)
    only_dealt = pack_hands([game.hands[0]._replace(moves=b"")])
    assert len(chances(replace(game, packed_hands=only_dealt), Rules())["hands"][0]["chance"]) == 1
    assert chances(replace(game, packed_hands=b""), Rules()) == {"luck": [0, 0], "hands": []}


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("standard"),
        Rules(target=1, wall="showdown"),
        Rules(
            target=10_000, gin_bonus=1000, undercut_bonus=1000, spades_double=True, knock_limit=0
        ),
        Rules(target=40, knock_limit=100, gin_bonus=0, undercut_bonus=0, tie="undercut"),
    ],
    ids=["standard", "one hand", "huge scores", "no limit"],
)
def test_the_chance_to_win_follows_every_move_and_ends_at_the_result(rules):
    (game,) = games_of((Simple, RandomBot if rules.target < 200 else Simple), rules, 1)
    found = chances(game, rules)
    for hand, record in zip(found["hands"], game.hands, strict=True):
        assert len(hand["chance"]) == len(record.moves) + 1
        assert all(0 <= chance <= 1 for chance in hand["chance"])
        marked = [move - 1 for move, luck in enumerate(hand["luck"]) if luck is not None]
        assert marked == [-1, *draws_in(record)]
    assert 0.2 < found["hands"][0]["chance"][0] < 0.8
    assert found["hands"][-1]["chance"][-1] == RESULTS[game.seats[0].outcome]


def test_a_damaged_game_is_named(games):
    hand = games[0].hands[0]
    broken = replace(games[0], packed_hands=pack_hands([hand._replace(moves=hand.moves[::-1])]))
    with pytest.raises(InputError, match="Game 1 is damaged"):
        next(lucks([(broken, [])], RULES))


@pytest.mark.slow
def test_the_shipped_weights_remove_most_of_the_variance():
    rules = Rules(target=50)
    results, luck = results_and_luck(games_of((Simple, GinOnly), rules, 80, paired=False), rules)
    assert pvariance(results - luck) < pvariance(results) / 3.5


def test_the_style_follows_a_bot_that_stops_playing_at_random():
    rules = Rules(target=30)
    bad = list(games_of((RandomBot, Simple), rules, 10, paired=False))
    good = list(games_of((Simple, Simple), rules, 40, paired=False))
    changed, steady = (results_and_luck(games, rules)[1] for games in (bad + good[10:], good))
    assert abs(changed - steady)[10] > 0.01
    assert list(changed[34:]) == list(steady[34:])


def test_a_ranking_starts_with_a_loose_card_however_few_there_are():
    games = [*with_earlier_games(games_of((Expert, Expert), Rules(target=60), 3, paired=False))]
    valuation = valuation_of(games[1:], Rules(target=60))
    turns, styles = valuation.played.turns, valuation.styles
    ranked = styles.rankings(turns).select(np.arange(len(turns.row)), turns.row)
    weighed = ~styles.plain[turns.row] & (ranked.loose != 0)
    assert (ranked.loose == cards.unmelded(turns.own)).all()
    assert 1 in cards.count(ranked.loose[weighed])
    assert (cards.count(ranked.first_three[0] & ranked.loose)[weighed] == 1).all()
