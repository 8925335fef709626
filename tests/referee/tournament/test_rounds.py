"""Swiss and knock-out tournaments, through the coordinator and the file."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.commands import upcard_json
from tests.support.in_process import play_on, start
from tests.support.results import read_standings
from tests.support.runs import PATIENT
from tests.support.sample_files import output_of
from tests.support.tournaments import stored_games
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.reports.standings.model import waiting_note
from upcard_referee.reports.verify import verify
from upcard_referee.schedule.formats import still_playing
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import stored_results

BOTS = ["a=simple", "b=simple", "random"]
OPTIONS = {"games": 2, "set": ["target=1"], "seed": "rounds"}


def play(path, format_name, stop_every=1000):
    start(path, BOTS, format=format_name, **OPTIONS)
    while not (standings := read_standings(path)).complete:
        assert standings.seeds[0].seed is None
        assert verify(path).unplayed
        play_on(path, stop_every)
    assert standings.seeds[0].seed
    return path


@pytest.fixture(scope="module", params=["swiss", "knockout"])
def unbroken(request, tmp_path_factory):
    return play(tmp_path_factory.mktemp(request.param) / "t.db", request.param)


def test_stopping_after_every_game_changes_nothing_and_keeps_the_seed_secret(unbroken, tmp_path):
    expected = read_standings(unbroken)
    path = play(tmp_path / "t.db", expected.format, stop_every=1)
    assert stored_games(path) == stored_games(unbroken)
    assert read_standings(path).rounds == expected.rounds
    assert expected.games == expected.planned_games == verify(path).games


def test_the_terminal_lists_the_matches(unbroken):
    text = output_of("standings", unbroken)
    if read_standings(unbroken).format == "knockout":
        assert "Semi-finals\n  a has a bye\n  b beat random 2-0\nFinal\n" in text
        assert "a went through against b 4-4 as the higher seed" in text
    else:
        assert "Round 1\n  a drew with b 1-1\n  random has a bye\n" in text
        assert "Match points" in text and "upcard resume" not in text


def test_verify_notices_a_round_that_was_cut_off(unbroken, tmp_path):
    path = shutil.copy(unbroken, tmp_path / "t.db")
    with closing(sqlite3.connect(path)) as db, db:
        for table in "plays", "seats":
            db.execute(f"DELETE FROM {table} WHERE game > 2")
        db.execute("DELETE FROM games WHERE id > 2")
        db.execute("DELETE FROM pairings WHERE id > 1")
    with pytest.raises(UpcardError, match="the schedule"):
        verify(path)


@pytest.mark.slow
@pytest.mark.parametrize("unbroken", ["knockout"], indirect=True)
@pytest.mark.long
def test_real_processes_in_two_jobs_play_the_same_tournament(unbroken, tmp_path):
    expected, path = read_standings(unbroken), tmp_path / "t.db"
    flags = "--games=2", "--set=target=1", "--seed=rounds", "--jobs=2", *PATIENT
    flags += "--deals=paired", "--rank-by=wins"
    result = upcard_json("run", *BOTS, "--format", expected.format, "--out", path, *flags)
    assert (result["rounds"], stored_games(path)) == (expected.rounds, stored_games(unbroken))


def test_nothing_can_be_added_to_a_tournament_in_rounds(unbroken):
    for flag in "--add=expert", "--replace=a=expert", "--games=2":
        with pytest.raises(InputError, match="cannot change a"):
            output_of("resume", unbroken, flag)


def test_a_bot_that_is_out_of_a_knock_out_is_not_needed_to_resume_it(tmp_path):
    path = start(tmp_path / "t.db", BOTS, format="knockout", **OPTIONS)
    with open_store(path) as store:
        assert still_playing(stored_results(store)) == {1, 2, 3}
    play_on(path, 2)
    with open_store(path) as store:
        assert still_playing(stored_results(store)) == {1, 2}


def test_games_that_wait_for_their_other_legs_are_counted_but_not_shown(tmp_path):
    path = start(tmp_path / "t.db", BOTS[:2], **OPTIONS)
    play_on(path, 1)
    assert waiting_note(1, "game") in output_of("standings", path)
    assert output_of("log", path, "--json") == ""
    for game in 1, 2:
        with pytest.raises(InputError, match="or it is hidden until"):
            output_of("log", path, game)


def test_a_swiss_file_stores_its_number_of_rounds_instead_of_following_the_default(tmp_path):
    with open_store(start(tmp_path / "t.db", BOTS, format="swiss", **OPTIONS)) as store:
        assert store.meta("conditions")["rounds"] == 2
