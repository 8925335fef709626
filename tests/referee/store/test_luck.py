import shutil
from statistics import fmean

import pytest

from tests.support.commands import ROOT
from tests.support.tournaments import write_tournament
from upcard import Rules
from upcard_referee.errors import InputError
from upcard_referee.stats.luck.results import RESULTS
from upcard_referee.store import luck_cache
from upcard_referee.store.luck import LuckReader, chances_of, fill_cache, skill_sums
from upcard_referee.store.reader import open_store

BOTS = {"simple": "simple", "gin-only": "gin-only"}
SHORT = Rules(target=20)


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    return write_tournament(tmp_path_factory.mktemp("luck") / "cup.db", BOTS, games=6, rules=SHORT)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UPCARD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def worked_out(path, **options):
    with open_store(path) as store:
        return fill_cache(store, **options)


def scores(path):
    with open_store(path) as store:
        sums = skill_sums(store)
    return {(id_, bot): each.score(bot) for id_, each in sums.items() for bot in each.bots}


def test_a_skill_score_is_the_mean_of_results_less_luck(cup):
    with open_store(cup) as store, LuckReader(store) as reader:
        games = list(store.games())
        adjusted = [
            RESULTS[seat.outcome] - luck
            for game in games
            for seat, luck in zip(game.seats, next(reader.lucks([game])), strict=True)
            if seat.bot == 2
        ]
        assert chances_of(store, games[-1])["luck"] == list([*reader.lucks(games)][-1])
    found = scores(cup)
    assert found[1, 2].score == pytest.approx(fmean(adjusted), abs=1e-6)
    assert found[1, 1].score + found[1, 2].score == pytest.approx(1)


def test_each_game_is_worked_out_once_even_if_the_file_moves(cup, tmp_path):
    assert worked_out(cup, most=4) == 4
    assert worked_out(cup) == 2
    assert worked_out(shutil.copy(cup, tmp_path / "moved.db")) == 0


def test_new_weights_or_other_games_under_the_same_ids_are_not_taken_from_the_cache(
    cup, tmp_path, monkeypatch
):
    other = write_tournament(tmp_path / "other.db", BOTS, games=2, rules=SHORT, seed="other")
    shutil.copy(cup, tmp_path / "cup.db")
    luck_cache.beside(tmp_path / "cup.db").touch()
    worked_out(tmp_path / "cup.db")
    shutil.copy(luck_cache.beside(tmp_path / "cup.db"), luck_cache.beside(other))
    assert worked_out(other) == 2
    monkeypatch.setattr(luck_cache, "VERSION", 99)
    assert worked_out(other) == 2


def test_a_damaged_or_unwritable_cache_only_costs_time(cup, cache):
    expected = scores(cup)
    (file,) = cache.rglob("*.db")
    file.write_text("rubbish" * 100)
    assert scores(cup) == expected
    assert worked_out(cup) == 0
    shutil.rmtree(cache)
    cache.write_text("a file where the folder should be")
    assert scores(cup) == expected
    assert worked_out(cup) == 0


def test_a_score_does_not_depend_on_the_other_bots_in_the_file(cup, tmp_path):
    larger = write_tournament(tmp_path / "l.db", BOTS | {"third": "random"}, games=6, rules=SHORT)
    assert scores(larger)[1, 2] == scores(cup)[1, 2]


def test_a_file_of_release_1_is_not_changed(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    path = shutil.copy(ROOT / "tests/release/format-1/faults.db", folder / "old.db")
    before = path.read_bytes()
    assert worked_out(path, most=3) == 3
    assert path.read_bytes() == before
    assert list(folder.iterdir()) == [path]


def test_larger_tables_are_refused(tmp_path):
    bots, rules = BOTS | {"third": "simple"}, Rules(players=3, target=1)
    with pytest.raises(InputError, match=r"only in games of two players.*wins or points"):
        scores(write_tournament(tmp_path / "three.db", bots, games=3, rules=rules))
