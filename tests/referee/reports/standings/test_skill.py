import csv
import io
import json

import pytest

from tests.support.arenas import TRUSTING, Arena
from tests.support.commands import upcard, wait_until
from tests.support.results import FORFEIT, read_standings, write_results
from tests.support.sample_files import output_of
from tests.support.tournaments import write_tournament
from upcard import Rules
from upcard_referee.errors import InputError
from upcard_referee.reports.standings.compute import standings
from upcard_referee.reports.standings.model import Standings
from upcard_referee.reports.standings.terminal import footnotes, standings_csv, standings_table
from upcard_referee.store.luck import skill_sums, store_luck
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer

SKILL_FIELDS = {"skill_score", "skill_elo", "skill_elo_error"}


def by_skill(path):
    with open_store(path) as store:
        return standings(store, "skill")


def with_luck(path, first_bots_luck):
    """Store made-up luck. `first_bots_luck(game)` is that of the bot with id 1."""
    with open_writer(path) as writer:
        signs = {game: 1 if game.seats[0].bot == 1 else -1 for game in writer.games()}
        store_luck(writer, {game.id: sign * first_bots_luck(game) for game, sign in signs.items()})
    return path


@pytest.fixture
def lucky(tmp_path):
    """Ann wins 60 games of 100, but her results less her luck are all about 0.4."""

    def play(names, place):
        return [int((name == "ann") == (place % 10 < 6)) for name in names]

    path = write_results(tmp_path / "cup.db", ["ann", "ben"], play, games=100)
    return with_luck(path, lambda game: ((game.id - 1) % 10 < 6) - 0.4 + (game.pair % 2 - 0.5) / 5)


def test_skill_decides_the_ranks_and_the_marks_while_the_real_results_stay(lucky):
    (ann, ben), (skilled_ben, skilled_ann) = read_standings(lucky).rows, by_skill(lucky).rows
    assert (ann.bot, skilled_ben.bot) == ("ann", "ben")
    assert (ann.too_close_to_next, skilled_ben.too_close_to_next) == (True, False)
    assert (skilled_ann.wins, skilled_ann.score, skilled_ann.elo) == (60, 0.6, ann.elo)
    assert (skilled_ann.skill_score, skilled_ben.skill_score) == (0.4, 0.6)
    assert skilled_ben.skill_elo - skilled_ann.skill_elo == pytest.approx(70, abs=1)
    assert 0 < skilled_ben.skill_elo_error < ben.elo_error / 2


def test_only_a_ranking_by_skill_has_the_skill_fields(lucky):
    plain, skilled = read_standings(lucky), by_skill(lucky)
    for result, expected in (plain, set()), (skilled, SKILL_FIELDS):
        row = next(csv.DictReader(io.StringIO(standings_csv(result).decode("utf-8-sig"))))
        assert SKILL_FIELDS & set(row) == SKILL_FIELDS & set(result.rows[0].to_json()) == expected
        assert Standings.from_json(json.loads(json.dumps(result.to_json()))) == result
    titles = [column.header for column in standings_table(skilled, 60).columns]
    assert {"Wins", "Score", "Skill", "Skill Elo"} <= set(titles)


def test_the_leader_by_skill_and_the_winner_of_more_games_are_both_named(lucky):
    assert footnotes(by_skill(lucky)).plain.splitlines() == [
        "ann won more, with better cards. On skill ben is ahead, by more than chance can explain.",
        "Ranked by skill. Skill is the real Score with the luck of the cards taken out.",
    ]


def test_an_adjusted_score_beyond_a_clean_sweep_has_a_finite_rating(tmp_path):
    path = write_results(tmp_path / "c.db", ["ann", "ben"], lambda n, _: [x == "ann" for x in n])
    ann, ben = by_skill(with_luck(path, lambda game: -0.4)).rows
    assert (ann.skill_score, ben.skill_score) == (1.4, -0.4)
    assert ann.skill_elo == ann.elo


def test_a_bot_that_forfeits_every_game_is_not_told_to_play_more(tmp_path):
    def play(names, place):
        return [FORFEIT if name == "broken" else 1 for name in names]

    result = read_standings(write_results(tmp_path / "c.db", ["good", "broken"], play, games=2))
    assert not result.rows[0].too_close_to_next
    assert "good is ahead of broken, which forfeited 2 of 2 games." in footnotes(result)


def test_a_series_is_adjusted_as_one_contest(tmp_path):
    bots, rules = {"a": "simple", "b": "gin-only"}, Rules(target=1, best_of=3)
    path = write_tournament(tmp_path / "c.db", bots, games=2, rules=rules)
    with open_store(with_luck(path, lambda game: 0.1)) as store:
        games = len(list(store.games()))
        skill = skill_sums(store)[1].score(1).score
    (row,) = (row for row in by_skill(path).rows if row.bot == "a")
    # The first two games of each series count half, and a third game counts in full.
    assert row.skill_score == skill == pytest.approx(row.score - 0.1 * (2 + games - 4) / 2)


def test_skill_is_refused_for_larger_tables(tmp_path):
    play, rules = lambda names, _: [1, 2, 3], Rules(players=3)
    with pytest.raises(InputError, match="for two players"):
        by_skill(write_results(tmp_path / "c.db", ["a", "b", "c"], play, rules=rules))


@pytest.mark.slow
def test_an_arena_stores_luck_as_it_plays_and_every_command_agrees(tmp_path):
    arena = Arena(tmp_path, "ann")
    flags = TRUSTING, "--games=4", "--set=target=20", "--rank-by=skill", "--house=gin-only"

    def measured():
        with open_store(arena.file) as store:
            return sum(game.luck is not None for game in store.games()) == 4

    with arena.serving(*flags):
        arena.accept("ann")
        wait_until(measured)  # Nothing has asked for the standings yet.
        served = arena.wait_until_complete()["ann"]
        logged = upcard("log", "--json", "--luck", *arena.flags("ann")).stdout
    games = [json.loads(line) for line in logged.splitlines()]
    luck = sum(game["luck"][game["bots"].index("ann")] for game in games)
    assert served["skill_score"] == pytest.approx(served["score"] - luck / 4, abs=1e-5)
    by_wins = json.loads(output_of("standings", arena.folder, "--rank-by", "wins", "--json"))
    assert (by_wins["rank_by"], SKILL_FIELDS & set(by_wins["standings"][0])) == ("wins", set())
