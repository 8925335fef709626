import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.coverage import FIVE, Field, coverage, stacked
from upcard_referee.stats import ratings
from upcard_referee.stats.ratings import games_to_separate


def matchup(counts, bots=(0, 1)):
    """From the first bot's pentanomial."""
    scores = np.array([(0, 0.5, 1, 1.5, 2), (2, 1.5, 1, 0.5, 0)])
    return bots, 2 * sum(counts), sum(counts), scores @ counts, (scores * counts) @ scores.T


def fit_elo(count, matchups):
    return ratings.fit_elo(count, stacked(matchups))


def gap(counts):
    return fit_elo(2, [matchup(counts)]).gap(0, 1)


def test_two_bots_are_as_far_apart_as_their_pentanomial_says():
    assert gap((34, 54, 63, 64, 75)) == pytest.approx((55.58, 27.65), abs=0.2)
    assert gap((332, 433, 498, 333, 334)) == pytest.approx((-8.64, 10.33), abs=0.02)


def test_pairs_that_the_cards_decided_narrow_the_error():
    assert gap((10, 0, 80, 0, 10))[1] < 0.5 * gap((50, 0, 0, 0, 50))[1]


@pytest.mark.parametrize("counts", [(4, 0, 0, 0, 144), (0, 0, 4, 0, 144), (0, 0, 0, 0, 148)])
def test_a_sweep_or_nearly_is_finite_wide_and_clear(counts):
    lead, error = gap(counts)
    assert 100 < error < lead < 1200


@pytest.mark.parametrize("counts", [(0, 0, 1, 0, 0), (0, 0, 0, 0, 1), (0, 0, 0, 0, 2)])
def test_a_pair_or_two_settle_nothing(counts):
    lead, error = gap(counts)
    assert error > max(lead, 300)


def test_exact_ties_still_have_an_error_that_shrinks():
    few, many = gap((0, 0, 10, 0, 0)), gap((0, 0, 500, 0, 0))
    assert few[0] == many[0] == 0
    assert few[1] > 10 * many[1] > 0


def test_a_bot_that_loses_everything_does_not_blur_the_others():
    close = matchup((100, 0, 300, 0, 100))
    sweeps = [matchup((0, 0, 0, 0, 500), (bot, 2)) for bot in (0, 1)]
    alone, beside = fit_elo(2, [close]), fit_elo(3, [close, *sweeps])
    assert beside.error(0) == pytest.approx(alone.error(0), rel=0.1)
    assert beside.error(2) > 300


counts = st.tuples(*[st.sampled_from([0, 0, 0, 1, 50, 5_000_000])] * 5).filter(any)


@given(st.dictionaries(st.sampled_from(list(combinations(range(6), 2))), counts))
def test_any_results_give_finite_ratings_in_any_order(results):
    matchups = [matchup(counts, bots) for bots, counts in results.items()]
    found, backwards = fit_elo(6, matchups), fit_elo(6, matchups[::-1])
    assert found.values == pytest.approx(backwards.values, abs=1e-3)
    assert all(0 < found.error(bot) < math.inf for bot in range(6))


def test_halving_an_error_takes_three_times_as_many_games_again():
    assert games_to_separate(gap=10, error=20, played=100) == 300
    assert games_to_separate(gap=10, error=20, played=4115) == 13_000
    assert games_to_separate(gap=0, error=20, played=100) is None


@pytest.mark.parametrize(
    "field",
    [
        Field("paired", FIVE, 40),
        Field("unpaired", FIVE, 40, paired=False),
        Field("gauntlet", FIVE, 60, gauntlet=True),
        Field("three players", FIVE, 24, players=3),
        Field("four players", FIVE, 40, players=4),
        Field("points", FIVE, 40, by_points=True),
    ],
    ids=lambda field: field.name,
)
def test_intervals_hold_the_truth_about_95_times_in_100(field):
    assert coverage(field, runs=250) == pytest.approx((0.955, 0.955), abs=0.02)
