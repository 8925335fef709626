"""The schedule of a grading, and the marks that follow from its games. No process is started."""

import pytest

from tests.support.submissions import notebook, write_files
from tests.support.tournaments import play_contest
from upcard import FaultKind, Rules
from upcard.bots import GinOnly, Simple
from upcard_referee.classroom.games import Player, bots_with_games_left, counted_attempts, schedule
from upcard_referee.classroom.grades import Grade, Result, find_copies, mark_for, nearest_earlier
from upcard_referee.classroom.students import KeptCode, read_own_bot
from upcard_referee.host.launcher import Launcher
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.records.recording import Series, walk_over
from upcard_referee.reports.verify import verify
from upcard_referee.schedule.pairing import NewPairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.store.grading import Benchmark, Grading, narrow_to
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import create_store, open_writer

CONDITIONS = Conditions(games=2, deals="fresh", rules=Rules(target=50))
SIMPLE = [Benchmark("simple", "s")]


def enter(path, students, benchmarks=SIMPLE, again=()):
    """Each letter of `students` is a fingerprint. Returns those that have games to play."""
    if not path.exists():
        create_store(path, CONDITIONS, meta={"kind": "grading", "grading": {}})
        with open_writer(path) as writer:
            writer.add_seed(bytes(32))
    bots = {each.bot: Entry(0, each.name, "house", each.name) for each in benchmarks}
    bots |= {each: Entry(0, each, "file", f"{each}.py") for each in students}
    with open_writer(path) as writer:
        schedule(writer, bots, benchmarks, again)
        return "".join(key for key in bots_with_games_left(writer) if key in students)


def play(path, most=2, cannot_start="", **classes):
    with open_writer(path) as writer:
        bots, done = writer.bots(), writer.contests_done()
        playing = {id_: classes.get(bot.name, Simple) for id_, bot in bots.items()}
        for pairing in writer.pairings():
            for place in range(done.get(pairing.id, 0), min(most, pairing.contests)):
                series = Series(pairing.contest(place), [])
                if broken := [id_ for id_ in pairing.bots if bots[id_].name == cannot_start]:
                    fault = FaultRecord(0, FaultKind.NO_START, "could not start")
                    walk_over(series, CONDITIONS.rules, {broken[0]: fault})
                games = series.games or play_contest(series.contest, playing, CONDITIONS.rules)
                writer.add_games(games)


def counted(path, student, benchmarks=SIMPLE):
    with open_store(path) as store:
        return counted_attempts(store, benchmarks)[student][benchmarks[-1].name]


def deals(attempt):
    """Return the student's seat and the first deck of each of their games."""
    contests = map(attempt.pairing.contest, range(attempt.pairing.contests))
    return [(each.bots.index(each.pairing.bots[0]), each.deal(0).deck(0)) for each in contests]


def test_deals_and_seats_depend_on_neither_the_class_nor_the_other_benchmarks(tmp_path):
    one, other, both = tmp_path / "1.db", tmp_path / "2.db", [Benchmark("expert", "e"), *SIMPLE]
    enter(one, "ab", both)
    enter(other, "c")
    play(one)
    play(other)
    assert deals(counted(one, "a")) == deals(counted(one, "b")) == deals(counted(other, "c"))
    seats, decks = zip(*deals(counted(one, "a")), *deals(counted(one, "a", both[:1])), strict=True)
    assert seats == (0, 1, 0, 1) and len(set(decks)) == 4


def test_only_new_bots_and_those_that_could_not_start_are_scheduled(tmp_path):
    path = tmp_path / "games.db"
    enter(path, "abc")
    play(path, cannot_start="c")
    assert enter(path, "acd") == "cd"
    play(path)
    assert enter(path, "abcd") == "" and not counted(path, "c").faults
    assert verify(path).games == 8


def test_a_bot_keeps_its_version_and_its_time_of_entry_while_others_come_and_go(tmp_path):
    def stored():
        with open_store(path) as store:
            return {bot.name: bot for bot in store.bots().values()}

    enter(path := tmp_path / "games.db", "ab")
    first = stored()
    enter(path, "bc")
    assert stored()["b"] == first["b"] and not stored()["a"].current
    enter(path, "a")
    assert stored()["a"] == first["a"]


def test_games_that_a_benchmark_forfeited_by_not_starting_do_not_count(tmp_path):
    path = tmp_path / "games.db"
    enter(path, "a")
    play(path)
    enter(path, "ab")
    play(path, cannot_start="simple")
    assert enter(path, "ab") == "b"


def test_an_interrupted_bot_goes_on_unless_it_has_changed(tmp_path):
    path = tmp_path / "games.db"
    enter(path, "ab")
    play(path, most=1)
    assert enter(path, "bc") == "bc"
    with open_store(path) as store:
        assert store.contests_done() == {2: 1}


def test_luck_is_stored_even_if_the_grading_was_stopped_after_its_last_game(tmp_path):
    enter(path := tmp_path / "games.db", "a")
    play(path)
    Player(Launcher(), ExecutionOptions(), tmp_path, SIMPLE).play(path, "Graded games")
    with open_store(path) as store:
        assert [game.luck is not None for game in store.games()] == [True, True]


def test_a_replay_counts_only_once_it_has_been_played_to_its_end(tmp_path):
    path = tmp_path / "games.db"
    enter(path, "ab")
    play(path)
    first = counted(path, "a")
    for failure in {"most": 1}, {"cannot_start": "a"}:
        assert enter(path, "ab", again="a") == "a"
        play(path, **failure)
        assert enter(path, "ab") == "" and counted(path, "a") == first
    enter(path, "ab", again="a")
    play(path, a=GinOnly)
    assert counted(path, "a").tally != first.tally and deals(counted(path, "a")) == deals(first)


def test_games_that_release_2s_resume_added_do_not_count(tmp_path):
    path = tmp_path / "games.db"
    enter(path, "a")
    with open_writer(path) as writer:
        writer.schedule([NewPairing((2, 1), 2)], writer.add_seed(b"another"))
    play(path)
    assert counted(path, "a").pairing.id == 1


def test_bots_agree_only_while_they_make_the_same_decisions(tmp_path):
    class Greedy(Simple):
        def discard(self, view):
            return super().discard(view) if view.legal_knocks else view.legal_discards[0]

    path = tmp_path / "games.db"
    enter(path, "abcd")
    play(path, a=Greedy, b=GinOnly, d=GinOnly)
    with open_store(path) as store:
        nearest = nearest_earlier(store, {each: [counted(path, each)] for each in "abcd"})
    assert nearest["d"] == ("b", 1) and nearest["b"][1] < 0.9 and nearest["c"][1] < 0.97


def test_of_bots_that_play_alike_the_first_is_named(tmp_path):
    enter(path := tmp_path / "games.db", "abcdef")
    play(path, a=GinOnly, c=GinOnly, f=GinOnly)
    with open_store(path) as store:
        nearest = nearest_earlier(store, {each: [counted(path, each)] for each in "abcdef"})
    assert [nearest[each] for each in "cdef"] == [("a", 1), ("b", 1), ("b", 1), ("a", 1)]


@pytest.mark.parametrize(
    ("base", "has_own_starter", "like"),
    [("Bot", False, "starter"), ("bots.Simple", False, "simple"), ("Bot", True, "simple")],
)
def test_the_starter_is_that_of_upcard_new_unless_the_teacher_gave_one(
    tmp_path, base, has_own_starter, like
):
    cells = "import upcard.bots", f"class SimpleMinded(upcard.{base}):\n    pass"
    write_files(tmp_path, {"hw.ipynb": notebook(*cells)})
    code, path = KeptCode(tmp_path / "kept"), tmp_path / "practice.db"
    grade = Grade(read_own_bot(tmp_path / "hw.ipynb", code), "ok")
    enter(path, ["t", "s", grade.member.bot])
    play(path, t=GinOnly)
    known = ({"t": "starter"} if has_own_starter else {}) | {"s": "simple"}
    with open_store(path) as store:
        find_copies([grade], store, Grading(benchmarks=SIMPLE), known, code)
    assert grade.plays_like == like


def test_a_page_reads_only_its_own_bots_games(tmp_path):
    enter(path := tmp_path / "practice.db", "abc")
    play(path, cannot_start="c")
    with open_store(path) as store:
        narrow_to(store, [pairing := counted(path, "b").pairing])
        assert [bot.name for bot in store.bots().values()] == ["simple", "b"]
        assert store.pairings() == [pairing] and store.contests_done() == {pairing.id: 2}


@pytest.mark.parametrize(
    ("simple", "expert", "mark", "error"),
    [(0.35, 0.25, 50, 7.21), (0.9, -0.1, 60, 0), (0.5, 0.4, 100, 3.61), (0.0, 0.1, 0, 2)],
)
def test_a_mark_follows_straight_lines_and_is_level_outside_them(simple, expert, mark, error):
    benchmarks = [
        Benchmark("simple", "", [[0.2, 0], [0.5, 60]]),
        Benchmark("expert", "", [[0.1, 0], [0.4, 40]]),
        Benchmark("random", ""),
    ]
    skills = {"simple": simple, "expert": expert, "random": 1}
    results = {name: Result(200, 9, 0, 0, 0, skill, 0.03) for name, skill in skills.items()}
    assert mark_for(results, benchmarks) == (mark, error)
    assert mark_for(results, benchmarks[2:]) == (None, None)
