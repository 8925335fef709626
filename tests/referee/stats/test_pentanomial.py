"""The reference values are those in the tests of fastchess."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upcard_referee.stats.sprt import Pentanomial

any_counts = st.tuples(*[st.sampled_from([0, 0, 1, 3, 148, 5_000_000])] * 5)


def to_two_places(*values):
    return pytest.approx(values, abs=0.005)


def test_elo_and_normalized_elo_match_the_reference():
    results = Pentanomial((34, 54, 63, 64, 75))
    assert (results.elo, results.elo_error) == to_two_places(55.58, 27.65)
    assert (results.normalized_elo, results.normalized_elo_error) == to_two_places(57.94, 28.28)


def test_a_narrow_loss_matches_the_reference():
    results = Pentanomial((332, 433, 498, 333, 334))
    found = results.elo, results.elo_error, 100 * results.superiority
    assert found == to_two_places(-8.64, 10.33, 5.05)


@given(any_counts)
def test_every_figure_is_finite_and_no_error_is_zero(counts):
    results = Pentanomial(counts)
    assert math.isfinite(results.elo + results.normalized_elo + results.superiority)
    assert 0 < results.elo_error < 1000
