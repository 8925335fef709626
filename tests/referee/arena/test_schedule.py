from upcard_referee.arena.ladder import open_round_robin
from upcard_referee.schedule.pairing import NewPairing, Pairing, Results
from upcard_referee.settings.conditions import Conditions


def lacking(bots, games, *planned):
    pairings = [Pairing(1, table, False, contests, 1, 1, 1, b"") for table, contests in planned]
    return open_round_robin(Results(Conditions(games=games), bots, pairings))


def test_a_new_version_plays_every_current_bot():
    assert lacking([2, 3, 4], 4, ((1, 2), 4), ((2, 3), 4)) == [
        NewPairing((2, 4), 4),
        NewPairing((3, 4), 4),
    ]


def test_a_table_is_topped_up_and_unequal_turns_in_the_seats_are_made_good_first():
    assert lacking([1, 2], 2, ((1, 2), 4)) == []
    assert lacking([1, 2], 6, ((1, 2), 1)) == [NewPairing((2, 1), 1), NewPairing((1, 2), 4)]
