import pytest

from benchmarks.coverage import duels
from upcard_referee.stats.pairs import AdjustedPairs
from upcard_referee.stats.sprt import Hypotheses
from upcard_referee.tournament.duel import defaults
from upcard_referee.tournament.duel.state import SequentialTest, Verdict


@pytest.mark.parametrize(
    ("half_wins", "verdict"), [(4, "better"), (2, "not_better"), (0, "not_better")]
)
def test_a_sweep_or_an_exact_copy_is_decided_in_about_fifty_pairs(half_wins, verdict):
    test = SequentialTest(Hypotheses(0, defaults.ELO))
    while not test.decided:
        test.add_pair(half_wins)
    assert test.verdict == verdict
    assert 45 <= test.results.pairs <= 55


@pytest.mark.parametrize(
    ("half_wins", "verdict", "pairs"),
    [(4, "better", 8), (2, "not_better", 43), (0, "not_better", 8)],
)
def test_by_skill_a_sweep_is_decided_in_a_few_pairs_and_a_copy_in_no_more(
    half_wins, verdict, pairs
):
    test = SequentialTest(Hypotheses(0, defaults.ELO), AdjustedPairs())
    while not test.decided:
        test.add_pair(half_wins)
    assert (test.verdict, test.results.pairs) == (verdict, pairs)


def test_wins_that_were_all_luck_do_not_make_a_bot_better():
    test = SequentialTest(Hypotheses(0, 50, normalized=True), AdjustedPairs())
    for half_wins in [4, 4, 0] * 10:
        test.add_pair(half_wins, luck=half_wins / 2 - 1)
    assert test.verdict is Verdict.NOT_BETTER
    assert test.results.score == pytest.approx(2 / 3)


@pytest.mark.slow
@pytest.mark.parametrize(("gain", "wrong"), [(0, Verdict.BETTER), (80, Verdict.NOT_BETTER)])
def test_each_kind_of_error_is_made_about_once_in_twenty(gain, wrong):
    shares, games = duels(gain, Hypotheses(0, 80), runs=300)
    by_skill, fewer_games = duels(gain, Hypotheses(0, 80), runs=300, by_skill=True)
    assert by_skill[wrong] < 0.075
    assert fewer_games < games / 2
    assert 0.015 < shares[wrong] < 0.075
    assert shares[Verdict.UNDECIDED] == 0
