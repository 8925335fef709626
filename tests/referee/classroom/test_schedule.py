import pytest

from tests.support.tournaments import play_contest
from upcard.bots import Simple
from upcard_referee.classroom.schedule import update_schedule
from upcard_referee.classroom.submissions import Code
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer

CONDITIONS = Conditions(games=2, deals="fresh")


def schedule(path, students, benchmarks=("simple",), seed=None, conditions=CONDITIONS):
    """`students` maps names to fingerprints."""
    own = [Code(Entry(0, name, "file", f"{name}.py"), code) for name, code in students.items()]
    others = [Code(Entry(0, name, "house", name), name) for name in benchmarks]
    return update_schedule(path, conditions, seed, own, others)


def play(path, most=2):
    with open_writer(path) as writer:
        classes, done = dict.fromkeys(writer.bots(), Simple), writer.contests_done()
        for pairing in writer.pairings():
            for place in range(done.get(pairing.id, 0), min(most, pairing.contests)):
                writer.add_games(play_contest(pairing.contest(place), classes, CONDITIONS.rules))


def deals(path, student, benchmark):
    """Return the student's seat and the first deck of each of their games."""
    with open_store(path) as store:
        names = {id_: bot.name for id_, bot in store.bots().items()}
        (pairing,) = [
            p for p in store.pairings() if (*map(names.get, p.bots),) == (student, benchmark)
        ]
    contests = map(pairing.contest, range(pairing.contests))
    return [(each.bots.index(pairing.bots[0]), each.deal(0).deck(0)) for each in contests]


def test_deals_and_seats_depend_on_neither_the_class_nor_the_other_benchmarks(tmp_path):
    one, other = tmp_path / "one.db", tmp_path / "other.db"
    schedule(one, {"ann": "a", "bo": "b"}, ["simple", "expert"], "s")
    schedule(other, {"cy": "c"}, ["expert"], "s")
    assert deals(one, "ann", "expert") == deals(one, "bo", "expert") == deals(other, "cy", "expert")
    seats, decks = zip(*deals(one, "ann", "simple"), *deals(one, "ann", "expert"), strict=True)
    assert seats == (0, 1, 0, 1) and len(set(decks)) == 4


def test_only_new_and_changed_submissions_are_scheduled_and_on_the_same_secret_deals(tmp_path):
    path = tmp_path / "games.db"
    first = schedule(path, {"ann": "a", "bo": "b"})
    play(path)
    assert schedule(path, {"ann": "a", "bo": "b"}) == first._replace(to_play=0)
    assert schedule(path, {"al": "late", "ann": "a", "bo": "b2"}).to_play == 2
    assert deals(path, "al", "simple") == deals(path, "ann", "simple")
    play(path)
    assert schedule(path, {"bo": "b"}).to_play == 0
    with open_store(path) as store:
        current = [(bot.name, bot.version) for bot in store.bots().values() if bot.current]
    assert current == [("simple", 1), ("bo", 1)]


def test_a_submission_that_changes_after_an_interruption_is_played_from_the_start(tmp_path):
    path = tmp_path / "games.db"
    first = schedule(path, {"ann": "a", "bo": "b"})
    play(path, most=1)
    assert schedule(path, {"ann": "a2", "bo": "b"}).to_play == 2
    play(path)
    back = schedule(path, {"ann": "a", "bo": "b"})
    assert back.to_play == 1 and back.students["a"] != first.students["a"]


def test_other_settings_are_refused_once_there_are_games(tmp_path):
    path = tmp_path / "games.db"
    schedule(path, {"ann": "a"}, conditions=Conditions(sandbox=True))
    schedule(path, {"ann": "a"})
    play(path)
    with pytest.raises(InputError, match="graded with --games 2 and another --seed"):
        schedule(path, {"ann": "a"}, seed="s", conditions=Conditions(games=4, deals="fresh"))
