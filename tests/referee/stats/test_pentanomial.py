"""The reference values are those in the tests of fastchess."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upcard_referee.stats.pairs import NORMALIZED_ELO, Pentanomial
from upcard_referee.stats.sprt import BOUND, Hypotheses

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


def test_log_likelihood_ratios_match_the_reference():
    normalized = Hypotheses(0, 2, True).llr(Pentanomial((365, 16618, 36229, 16974, 390)))
    logistic = Hypotheses(0.5, 2.5).llr(Pentanomial((223, 9863, 21279, 10037, 246)))
    assert (normalized, logistic, BOUND) == to_two_places(2.25, -3.07, 2.94)


def test_the_ratio_of_a_sweep_matches_the_reference_and_the_exact_value():
    found = Hypotheses(0, 5, normalized=True).llr(Pentanomial((0, 0, 0, 0, 5550)))
    assert found == pytest.approx(111.82, abs=0.03)
    # Both likeliest distributions put everything on two wins or none, which has a closed form.
    lead = 5 / NORMALIZED_ELO
    assert found == pytest.approx(5550 * math.log1p(lead / math.hypot(1, lead)), abs=0.001)


@given(any_counts)
def test_every_figure_is_finite_and_no_error_is_zero(counts):
    results = Pentanomial(counts)
    assert math.isfinite(results.elo + results.normalized_elo + results.superiority)
    assert 0 < results.elo_error < 1000


@given(any_counts, st.sampled_from([0.1, 20, 200]), st.booleans())
def test_swapping_the_bots_mirrors_the_ratio(counts, elo, normalized):
    ratio = Hypotheses(0, elo, normalized).llr(Pentanomial(counts))
    mirrored = Hypotheses(0, -elo, normalized).llr(Pentanomial(counts[::-1]))
    assert ratio == pytest.approx(mirrored, rel=1e-4, abs=1e-3)
