import pytest

from upcard_referee.match.bot import FEWEST_TABLES, WARM_UP_BATCHES, BatchSizer

QUICK = 0.0002


def answer(sizer, seconds_each, *, remote=False, round_trip=0.0):
    sizer.measure(sizer.batch, round_trip + sizer.batch * seconds_each, remote=remote)
    return sizer.tables


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("quick_answers", [1, 3, WARM_UP_BATCHES - 1])
@pytest.mark.parametrize("slow", [0.03, 1.0])
def test_quick_answers_between_slow_ones_earn_no_further_table(slow, quick_answers, remote):
    sizer = BatchSizer(512, move_time=5)
    answer(sizer, QUICK, remote=remote)
    turns = [slow, *[QUICK] * quick_answers] * 20
    assert {answer(sizer, seconds, remote=remote) for seconds in turns} == {FEWEST_TABLES}


def test_a_quick_bot_gets_its_tables_back_after_one_slow_answer():
    sizer = BatchSizer(128, move_time=1)
    assert [answer(sizer, QUICK) for _ in range(20)][-1] == 128
    assert answer(sizer, 0.5) == FEWEST_TABLES
    assert [answer(sizer, QUICK) for _ in range(20)][-1] == 128


def test_a_long_round_trip_is_not_taken_for_a_slow_answer():
    sizer = BatchSizer(512, move_time=1)
    assert [answer(sizer, QUICK, remote=True, round_trip=0.2) for _ in range(20)][-1] == 512


def settled_sizer(seconds_for, *, remote=False, batches=False):
    sizer = BatchSizer(512, move_time=1)
    if batches:
        sizer.prefer_batches()
    for _ in range(40):
        sizer.measure(sizer.batch, seconds_for(sizer.batch), remote=remote)
    return sizer


def test_batches_fit_the_bot():
    assert settled_sizer(lambda n: 0.0003 + n * 1e-5).batch == 256
    assert settled_sizer(lambda n: n * 0.3).tables == FEWEST_TABLES
    assert 5 <= settled_sizer(lambda n: n * 0.002).batch <= 20
    assert settled_sizer(lambda n: 0.3 + n * 1e-5, remote=True).batch == 256
    assert settled_sizer(lambda n: 0.05 + n * 1e-4, batches=True).batch == 256


def test_batches_shrink_when_a_bot_turns_slow():
    sizer = settled_sizer(lambda n: n * 1e-5)
    sizer.measure(256, 25.6, remote=False)
    assert sizer.batch == 1
