import json
import random

import pytest

from tests.support.results import FORFEIT, in_order, play_on, read_standings, write_results
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard.bots import Simple
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.reports.standings.model import Cell, Faults, Standings
from upcard_referee.schedule.pairing import NewPairing, whole_rotations
from upcard_referee.store.writer import open_writer


@pytest.fixture
def standings(tmp_path):
    """Of made-up results, in a new file each time."""
    paths = (tmp_path / f"{number}.db" for number in range(10))
    return lambda *args, **options: read_standings(write_results(next(paths), *args, **options))


def column(result, field):
    return [getattr(row, field) for row in result.rows]


def wins_in_ten(**shares):
    """A `play` in which `ab=7` means that a beats b in seven games of ten."""

    def play(names, place):
        first, second = sorted(names)
        winner = first if place % 10 < shares[first + second] else second
        return [100 * (name == winner) for name in names]

    return play


def test_the_json_counts_each_outcome(standings):
    games = [[120, 20], [50, 50], [FORFEIT, 200], [FORFEIT, FORFEIT]]  # a sits first in even ones
    data = standings("ab", lambda _, place: games[place]).to_json()
    assert [data[key] for key in ("complete", "games", "hands", "decisions")] == [True, 4, 12, 80]
    keys = "rank", "bot", "games", "wins", "losses", "draws", "forfeits", "score", "margin"
    assert [[row[key] for key in keys] for row in data["standings"]] == [
        [1, "b", 4, 1, 2, 1, 1, 0.375, 25],
        [2, "a", 4, 1, 2, 1, 2, 0.375, -25],
    ]
    assert data["thinking"]["b"] == {"mean": 0.002, "worst": 0.004}


@pytest.mark.parametrize("rules", [Rules(target=30, best_of=3), Rules(target=30, players=3)])
def test_standings_agree_with_real_games(tmp_path, rules):
    bots = {"a": "simple", "b": "simple", "c": "gin-only"}
    path = write_tournament(tmp_path / "t.db", bots, rules=rules, games=6)
    games, result = stored_games(path), read_standings(path)
    last_games = {game["series"] or game["id"]: game for game in games}.values()
    assert result.games == result.planned_games == len(last_games)
    assert result.hands == sum(len(game["hands"]) for game in games)
    for row in result.rows:
        assert row.wins == sum(game["bots"][game["winner"]] == row.bot for game in last_games)
        margin = 0
        for game in games:
            totals = dict(zip(game["bots"], game["totals"], strict=True))
            if row.bot in totals:
                margin += totals.pop(row.bot) - sum(totals.values()) / len(totals)
        assert row.margin == pytest.approx(margin / row.games)


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("rank_by", ["wins", "points"])
def test_copies_tie_exactly_and_share_a_rank(standings, players, rank_by):
    def by_seat(_, place):
        return random.Random(place // players).sample(range(200), players)

    rules = Rules(players=players)
    result = standings("abcd"[:players], by_seat, games=24, rules=rules, rank_by=rank_by)
    assert {(row.rank, row.score, row.margin, row.elo) for row in result.rows} == {
        (1, 1 / players, 0, 0)
    }
    assert (result.rows[0].too_close_to_next, result.rows[0].games_to_separate) == (True, None)
    assert result.rows[0].elo_error > 0


def test_a_series_with_several_faults_is_one_forfeit(tmp_path):
    class Fails(Simple):
        def discard(self, view):
            raise ValueError

    bots, rules = {"a": "simple", "b": Fails}, Rules(best_of=3)
    result = read_standings(write_tournament(tmp_path / "t.db", bots, rules=rules, games=2))
    assert (column(result, "forfeits"), result.faults[0].games) == ([0, 2], 4)


def test_points_can_rank_otherwise_than_wins(standings):
    def play(names, place):
        totals = {"a": 101, "b": 99} if place % 10 else {"a": 0, "b": 300}
        return [totals[name] for name in names]

    assert column(standings("ab", play, games=200), "bot") == ["a", "b"]
    by_points = standings("ab", play, games=200, rank_by="points")
    assert column(by_points, "bot") == ["b", "a"]
    assert not by_points.rows[0].too_close_to_next


@pytest.mark.parametrize("rank_by", ["wins", "points"])
def test_a_bot_that_beats_a_gauntlets_runner_ranks_above_it(standings, rank_by):
    play = wins_in_ten(ab=4, ac=9, ad=10)
    result = standings("abcd", play, seatings=[(1, 2), (1, 3), (1, 4)], games=50, rank_by=rank_by)
    assert column(result, "bot") == ["b", "a", "c", "d"]
    assert result.rows[0].score < result.rows[1].score
    assert not result.even_schedule
    assert list(result.crosstable["b"]) == ["a"]


def test_errors_are_over_pairs_unless_the_games_are_not_paired(standings):
    def first_seat_wins(*_):
        return [100, 0]

    paired = standings("ab", first_seat_wins, games=100)
    unpaired = standings(["a", Entry(2, "b", "remote")], first_seat_wins, games=100)
    assert paired.rows[0].elo_error < 10
    assert 2 * unpaired.rows[0].elo_error == pytest.approx(68, abs=2)  # 100 tosses of a coin


@pytest.mark.parametrize("pairs_won", [144, 148])
def test_a_sweep_or_nearly_gives_finite_ratings_and_valid_json(standings, pairs_won):
    def play(names, place):
        return in_order(*("ab" if place < 2 * pairs_won else "ba"))(names, place)

    result = standings("ab", play, games=296)
    assert Standings.from_json(json.loads(json.dumps(result.to_json(), allow_nan=False))) == result
    assert 50 < result.rows[0].elo_error < result.rows[0].elo < 1000
    assert not result.rows[0].too_close_to_next


def test_playing_the_advised_games_separates_close_neighbours(tmp_path):
    play = wins_in_ten(ab=6)
    path = write_results(tmp_path / "t.db", "ab", play, games=20)
    leader = read_standings(path).rows[0]
    assert leader.too_close_to_next
    assert 100 < leader.games_to_separate < 250
    with open_writer(path) as writer:
        more = NewPairing((1, 2), whole_rotations(leader.games_to_separate, 2))
        writer.schedule([more], writer.add_seed(b"another seed"))
    play_on(path, play)
    extended = read_standings(path)
    assert extended.games == 20 + leader.games_to_separate
    assert (extended.even_schedule, len(extended.seeds)) == (True, 2)
    assert not extended.rows[0].too_close_to_next


def test_unfinished_rows_are_provisional_and_the_unplayed_come_last(standings):
    def play(names, place):
        return None if "a" in names or place > 2 else in_order("c", "b")(names, place)

    result = standings("abc", play)
    assert (result.complete, result.games, result.planned_games) == (False, 3, 12)
    assert column(result, "bot") == ["c", "b", "a"]
    assert column(result, "games_left") == [5, 5, 8]
    assert all(column(result, "provisional"))


def test_bots_that_both_forfeit_rank_below_one_that_has_won(standings):
    def play(names, place):
        return [FORFEIT, FORFEIT] if "a" in names else wins_in_ten(cd=9)(names, place)

    result = standings("abcd", play, seatings=[(1, 2), (3, 4)], games=10)
    assert column(result, "bot") == ["c", "d", "a", "b"]
    assert column(result, "rank") == [1, 2, 3, 3]


@pytest.mark.parametrize("bots", ["", "a", "ab"])
@pytest.mark.parametrize("rank_by", ["wins", "points"])
def test_a_file_with_no_games_has_standings(standings, bots, rank_by):
    result = standings(bots, lambda *_: None, rank_by=rank_by)
    assert (result.games, column(result, "score")) == (0, [0] * len(bots))
    assert json.dumps(result.to_json(), allow_nan=False)


def test_only_current_versions_count(standings):
    bots = [Entry(1, "a", "file", current=False), "b", Entry(3, "a", "file", version=2)]

    def play(names, _):
        return [FORFEIT if name == "b" else 200 for name in names]

    result = standings(bots, play, seatings=[(1, 2), (3, 2)])
    assert (result.games, column(result, "version")) == (4, [2, 1])
    assert column(result, "forfeits") == [0, 4]
    assert result.faults == [Faults("b", "crash", 4, first_game=5)]
    assert result.crosstable["a"] == {"b": Cell(4, 4, 0, 0, 1.0, 200.0)}


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM seats WHERE bot = 1",
        "UPDATE seats SET bot = 9 WHERE game = 1",
        "UPDATE seats SET contest_outcome = NULL",
    ],
)
def test_results_that_do_not_fit_the_schedule_are_refused(tmp_path, edit):
    path = write_results(tmp_path / "t.db", "ab", in_order("a", "b"))
    with open_writer(path) as writer:
        writer.db.execute(edit)
    with pytest.raises(InputError, match="damaged"):
        read_standings(path)


def test_the_json_holds_nothing_private(standings):
    result = standings("ab", lambda *_: [FORFEIT, 200])
    assert [seed.seed for seed in result.seeds] == [None]
    assert result.faults
    assert "exited" not in json.dumps(result.to_json())


@pytest.mark.parametrize("rules", [Rules(target=20, best_of=3), Rules(target=20, players=3)])
def test_the_standings_are_the_same_when_the_games_are_read_in_parts(tmp_path, monkeypatch, rules):
    bots, rank_by = dict.fromkeys("abc", "simple"), "skill" if rules.players == 2 else "points"
    path = write_tournament(
        tmp_path / "t.db", bots | {"c": "gin-only"}, rules=rules, rank_by=rank_by
    )
    whole = read_standings(path)
    monkeypatch.setattr("upcard_referee.store.results._ROWS_AT_A_TIME", 1)
    assert read_standings(path) == whole


def test_bots_that_only_a_huge_run_could_tell_apart_get_no_advice(standings):
    winners = random.Random(1).sample("a" * 101 + "b" * 99, 200)
    result = standings("ab", lambda names, at: [100 * (n == winners[at]) for n in names], games=200)
    leader = result.rows[0]
    assert (leader.wins, leader.too_close_to_next, leader.games_to_separate) == (101, True, None)
