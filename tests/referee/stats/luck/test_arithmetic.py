from random import Random
from types import SimpleNamespace as Game

import numpy as np

from upcard.rules import masks, melds
from upcard_referee.stats.luck import cards
from upcard_referee.stats.skill import series_luck


def test_arrays_of_cards_agree_with_the_engine():
    rng = Random(0)
    dense = [card for card in range(52) if card % 13 > 5]
    pools = [range(52), dense] * 500
    hands = [sum(1 << card for card in rng.sample(pool, 11)) for pool in pools]
    array = cards.from_engine(hands)
    assert cards.count(array).tolist() == [11] * len(hands)
    assert cards.points(array).tolist() == [masks.points(hand) for hand in hands]
    assert (cards.outs(array) == cards.from_engine(list(map(melds.outs, hands)))).all()
    extra = cards.points(cards.unmelded(array)) - [melds.deadwood(hand) for hand in hands]
    assert extra.min() == 0
    assert np.mean(extra == 0) > 0.97


def test_in_a_series_a_game_counts_by_how_much_it_could_decide():
    def weights(*winners):
        return [
            series_luck([Game(winner=won, luck=at == game) for at, won in enumerate(winners)], 3)
            for game in range(len(winners))
        ]

    assert weights(0, 1, 0) == [0.5, 0.5, 1]
    assert weights(1, 1) == [0.5, 0.5]
    assert series_luck([Game(winner=0, luck=0.3)], 1) == 0.3
