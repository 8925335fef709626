import pytest

from benchmarks.coverage import duels, pool, rare, usual
from upcard_referee.records.game import Entry
from upcard_referee.tournament.duel.state import Duel, Question, Result, Verdict

NEW, OLD, WEAK, STRONG = (
    Entry(id_, name, "house") for id_, name in enumerate(["new", "old", "weak", "strong"], 1)
)
WON, LOST = Result(2, 0.0), Result(0, 0.0)


def decided(question, results, opponents=()):
    duel = Duel(NEW, OLD, question, opponents)
    while not duel.test.decided:
        duel.add_results(results)
    return duel


@pytest.mark.parametrize(
    ("no_worse", "pair", "verdict", "games"),
    [
        (False, [WON, WON], "better", 12),
        (False, [WON, LOST], "not_better", 124),
        (False, [LOST, LOST], "not_better", 10),
        (True, [WON, WON], "no_worse", 10),
        (True, [WON, LOST], "no_worse", 124),
        (True, [LOST, LOST], "worse", 12),
    ],
)
def test_a_sweep_is_decided_in_a_few_games_and_a_copy_soon(no_worse, pair, verdict, games):
    duel = decided(Question(20, no_worse=no_worse), pair)
    assert (duel.verdict, duel.games) == (verdict, games)


def test_wins_that_were_all_luck_do_not_make_a_bot_better():
    duel = decided(Question(50, normalized=True), [Result(2, 0.5)] * 2)
    assert duel.verdict is Verdict.NOT_BETTER
    assert (duel.to_json()["score"], duel.to_json()["skill_score"]) == (1, 0.5)


def test_a_gain_against_one_opponent_is_set_against_a_loss_against_another():
    duel = decided(Question(100), [WON, LOST, LOST, WON], [WEAK, STRONG])
    data = duel.to_json()
    assert (data["verdict"], data["elo"], data["score"]) == ("not_better", 0, 0.5)
    assert [(each["opponent"], each["difference"]) for each in data["against"]] == [
        ("weak", 1),
        ("strong", -1),
    ]


@pytest.mark.parametrize(
    ("pairs", "question", "wrong"),
    [
        (rare(20), Question(20), Verdict.NOT_BETTER),
        (rare(20), Question(20, by_skill=False), Verdict.NOT_BETTER),
        (rare(-20), Question(20, no_worse=True), Verdict.NO_WORSE),
        (usual(0), Question(80), Verdict.BETTER),
        (usual(80), Question(80), Verdict.NOT_BETTER),
        (usual(0), Question(120, by_skill=False), Verdict.BETTER),
        (pool(0), Question(120), Verdict.BETTER),
        (pool(120), Question(120), Verdict.NOT_BETTER),
    ],
)
def test_each_kind_of_error_is_made_at_most_about_once_in_twenty(pairs, question, wrong):
    verdicts, _ = duels(pairs, question, runs=250)
    assert verdicts[wrong] / 250 < 0.075
    assert not verdicts[Verdict.UNDECIDED]
