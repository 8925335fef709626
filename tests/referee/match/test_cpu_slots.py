import pytest

from upcard_referee.match.cpu_slots import CpuSlots, Priority


@pytest.mark.parametrize(("kind", "order"), [("timed out", [0, 1, 2, 3]), ("slow", [3, 2, 1, 0])])
def test_one_core_serves_one_session_at_a_time_in_the_order_for_its_kind(kind, order):
    slots = CpuSlots(cores=1)
    for session, priority in enumerate([(5, 0.3), (4, 0.3), (9, 0.03), (1, 0.5)]):
        slots.request(session, kind, Priority(*priority))
    for session in order:
        assert (slots.grant(), slots.grant()) == (session, None)
        slots.release(session)


def test_a_quick_session_may_go_first_or_wait_until_an_opponent_has_answered():
    slots = CpuSlots(cores=2)
    slots.request(1, "quick", Priority(after=3))
    slots.request(2, "quick", Priority())
    slots.request(3, "quick", Priority(), first=True)
    assert [slots.grant() for _ in range(3)] == [3, 2, None]
    slots.move_to_slow(3)  # An opponent that takes long is not waited for.
    assert slots.grant() == 1


def test_an_opponent_that_takes_long_is_not_waited_for_even_if_every_slow_slot_is_taken():
    slots = CpuSlots(cores=1)
    slots.request(1, "slow", Priority())
    slots.request(2, "quick", Priority())
    slots.request(3, "quick", Priority(after=2))
    assert [slots.grant() for _ in range(3)] == [2, 1, None]
    slots.move_to_slow(2)
    assert slots.grant() == 3
