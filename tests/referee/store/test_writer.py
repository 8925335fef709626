from dataclasses import replace

from upcard_referee.records.game import Entry
from upcard_referee.schedule.pairing import NewPairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import create_store

BOTS = [Entry(id_, f"bot{id_}", "house", "simple") for id_ in (1, 2, 3)]


def scheduled(folder, pairings, **conditions):
    create_store(
        folder / "t.db",
        Conditions(**{"games": 4, "deals": "paired", **conditions}),
        BOTS,
        pairings,
        b"seed",
    )
    with open_store(folder / "t.db") as store:
        return [list(map(each.contest, range(each.contests))) for each in store.pairings()]


def deck(contest):
    return contest.deal(0).deck(0)


def test_fresh_deals_are_never_played_twice_and_the_seats_still_rotate(tmp_path):
    first, second = scheduled(tmp_path, [(1, 2), (1, 3)], deals="fresh")
    assert len({deck(contest) for contest in first + second}) == 8
    assert [(each.pair, each.leg, each.bots) for each in first] == [
        (None, 0, (1, 2)), (None, 0, (2, 1)),
    ] * 2  # fmt: skip


def test_pairings_that_share_their_deals_play_each_once_from_the_same_seats(tmp_path):
    shared = [NewPairing((student, 3), 4, shared_deals=7) for student in (1, 2)]
    first, second = scheduled(tmp_path, shared)
    assert list(map(deck, first)) == list(map(deck, second))
    assert len(set(map(deck, first))) == 4
    assert [each.bots.index(1) for each in first] == [each.bots.index(2) for each in second]


def test_a_bots_class_and_parameters_are_kept(tmp_path):
    bot = replace(BOTS[0], class_name="Sparring", params=(("hope", "0.2"), ("é", "'")))
    create_store(tmp_path / "t.db", Conditions(), [bot])
    with open_store(tmp_path / "t.db") as store:
        assert store.bots() == {1: bot}
