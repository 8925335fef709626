import asyncio
import shutil
import sqlite3
from contextlib import closing
from statistics import fmean

import pytest

from tests.support.commands import ROOT
from tests.support.in_process import play_on, start
from tests.support.sample_files import output_of
from tests.support.tournaments import write_tournament
from upcard import Rules
from upcard_referee import load
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host import luck_meter
from upcard_referee.reports.standings.compute import standings
from upcard_referee.stats.luck import game as model
from upcard_referee.stats.skill import RESULTS
from upcard_referee.store import luck
from upcard_referee.store.luck import chances_of, luck_by_seat, measured, skill_sums, with_luck
from upcard_referee.store.reader import open_store
from upcard_referee.store.schema import checksum
from upcard_referee.store.writer import open_writer

BOTS = {"simple": "simple", "gin-only": "gin-only"}
SHORT = Rules(target=20)


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    return write_tournament(tmp_path_factory.mktemp("luck") / "cup.db", BOTS, games=6, rules=SHORT)


def run(path, most=10**9, **options):
    options = {
        "games": 6,
        "set": ["target=20"],
        "deals": "fresh",
        "seed": "s",
        "rank_by": "skill",
        **options,
    }
    play_on(start(path, list(BOTS), **options), most)
    return path


def stored_luck(path):
    with open_store(path) as store:
        return [game.luck for game in store.games()]


def change(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def scores(path):
    with open_store(path) as store:
        sums = skill_sums(store)
    return {(id_, bot): each.score(bot) for id_, each in sums.items() for bot in each.bots}


def test_a_skill_score_is_the_mean_of_results_less_luck(cup):
    with open_store(cup) as store:
        games = with_luck(store, store.games())
        adjusted = [
            RESULTS[seat.outcome] - luck
            for game in games
            for seat, luck in zip(game.seats, luck_by_seat(game), strict=True)
            if seat.bot == 2
        ]
        assert chances_of(store, store.game(6))["luck"] == luck_by_seat(games[-1])
    found = scores(cup)
    assert found[1, 2].score == pytest.approx(fmean(adjusted), abs=1e-6)
    assert found[1, 1].score + found[1, 2].score == pytest.approx(1)


@pytest.mark.parametrize(
    "options",
    [
        {"deals": "fresh"},
        {"deals": "paired", "set": ["target=5", "best_of=3"]},
        pytest.param({"games": 150, "set": ["target=1"]}, marks=pytest.mark.slow),
    ],
    ids=["fresh", "paired series", "in workers"],
)
def test_a_run_stores_the_luck_that_a_reader_would_work_out(options, tmp_path):
    with open_store(run(tmp_path / "c.db", **options)) as store:
        games = list(store.games())
        some = games[-6:]
        one_by_one = [measured(store, [game])[game.id] for game in some]
    assert None not in [game.luck for game in games]
    assert [game.luck for game in some] == one_by_one
    assert max(map(abs, one_by_one)) > 0.01


def test_stored_luck_stands_whatever_the_model_says_now(tmp_path, monkeypatch):
    path = run(tmp_path / "c.db")
    before = scores(path), [(row["luck_0"], row["luck_1"]) for row in load(path).games()]
    monkeypatch.setattr(model, "lucks", None)
    assert before == (scores(path), [(each, -each) for each in stored_luck(path)])


def test_a_resumed_run_measures_the_games_that_were_left_without_luck(tmp_path):
    path = run(tmp_path / "stopped.db", most=11, games=12)
    assert None in stored_luck(path)
    play_on(path)
    assert stored_luck(path) == stored_luck(run(tmp_path / "whole.db", games=12))


def test_resume_stores_the_luck_of_a_run_that_was_stopped_after_its_last_game(tmp_path):
    path = run(tmp_path / "c.db", rank_by="wins")
    change(path, """UPDATE meta SET value = replace(value, '"wins"', '"skill"')""")
    assert set(stored_luck(path)) == {None}
    output_of("resume", path)
    assert stored_luck(path) == stored_luck(run(tmp_path / "whole.db"))


def test_only_a_live_table_does_not_wait_for_luck(tmp_path):
    def skills(path):
        with open_store(path) as store:
            return [(row.skill_score, row.score) for row in standings(store).rows]

    unfinished, finished = run(tmp_path / "u.db", most=11, games=12), run(tmp_path / "f.db")
    whole, final = scores(unfinished), skills(finished)
    for path in unfinished, finished:
        change(path, "UPDATE games SET luck = NULL")
    with open_writer(unfinished), open_writer(finished):
        assert all(skill == pytest.approx(real, abs=1e-6) for skill, real in skills(unfinished))
        assert skills(finished) == final
        assert scores(unfinished) == whole  # An analysis is kept, so it must have all its luck.
    assert all(abs(skill - real) > 0.001 for skill, real in skills(unfinished))


@pytest.mark.parametrize(("failures", "missing"), [(1, 0), (2, 6)])
def test_a_job_whose_worker_died_is_tried_once_more(failures, missing, tmp_path, monkeypatch):
    path, errors = run(tmp_path / "c.db", rank_by="wins"), [UpcardError("stopped")] * failures

    def measure(*arguments):
        if errors:
            raise errors.pop()
        return luck.measure_games(*arguments)

    monkeypatch.setattr(luck_meter, "measure_games", measure)
    with open_writer(path) as writer:
        meter = luck_meter.LuckMeter(writer)
        meter.finish()
        asyncio.run(meter.run())
    assert stored_luck(path).count(None) == missing


def test_style_comes_from_the_last_games_and_never_from_the_other_leg(tmp_path, monkeypatch):
    monkeypatch.setattr(luck, "STYLE_GAMES", 3)
    monkeypatch.setattr(model, "lucks", lambda games, _: (earlier for _, earlier in games))
    bots = BOTS | {"third": "random"}
    with open_store(write_tournament(tmp_path / "c.db", bots, games=6, rules=SHORT)) as store:
        games = [store.game(id_) for id_ in (8, 9, 12)]
        given = measured(store, games)
    found = {id_: [(each.id, each.swapped) for each in given[id_]] for id_ in given}
    assert found == {8: [], 9: [(8, 1), (7, 0)], 12: [(10, 0), (9, 1), (8, 0)]}


def test_verify_notices_luck_that_was_edited(tmp_path):
    output_of("verify", path := run(tmp_path / "c.db"))
    change(path, "UPDATE games SET luck = luck + 0.01 WHERE id = 3")
    with open_store(path) as store:
        stored = dict(store.db.execute("SELECT id, checksum FROM games"))
        assert [game.id for game in store.games() if checksum(game) != stored[game.id]] == [3]


def test_luck_that_is_no_number_is_damage(tmp_path):
    change(path := run(tmp_path / "c.db"), "UPDATE games SET luck = 'much' WHERE id = 3")
    with pytest.raises(InputError, match=r"damaged .*luck.* is no number"):
        scores(path)


def test_a_score_does_not_depend_on_the_other_bots_in_the_file(cup, tmp_path):
    larger = write_tournament(tmp_path / "l.db", BOTS | {"third": "random"}, games=6, rules=SHORT)
    assert scores(larger)[1, 2] == scores(cup)[1, 2]


@pytest.mark.parametrize("name", ["format-1/faults.db", "format-2/unfinished.db"])
def test_an_old_file_has_its_luck_worked_out_and_is_not_changed(name, tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    path = shutil.copy(ROOT / "tests/release" / name, folder / "old.db")
    before = path.read_bytes()
    assert set(stored_luck(path)) == {None}
    assert any(row["luck_0"] == -row["luck_1"] != 0 for row in load(path).games())
    assert path.read_bytes() == before
    assert list(folder.iterdir()) == [path]


def test_larger_tables_are_refused(tmp_path):
    bots, rules = BOTS | {"third": "simple"}, Rules(players=3, target=1)
    with pytest.raises(InputError, match=r"only in games of two players.*wins or points"):
        scores(write_tournament(tmp_path / "three.db", bots, games=3, rules=rules))
