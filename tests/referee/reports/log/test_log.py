import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.commands import UPCARD
from tests.support.results import write_waiting
from tests.support.sample_files import SHOWN_NOTE, output_of, write_cup
from tests.support.terminal import in_process, in_terminal
from tests.support.tournaments import stored_games, write_tournament
from upcard import FaultKind, Rules
from upcard_referee.errors import InputError
from upcard_referee.records.game import FaultRecord
from upcard_referee.records.recording import Series, walk_over
from upcard_referee.reports.log import records as selection
from upcard_referee.reports.log.command import list_lines
from upcard_referee.store.game_list import GameFilter, count_games, list_games, worst_losses
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer


def outcome(game, bot):
    return dict(zip(game["bots"], game["outcomes"], strict=True)).get(bot)


def at_fault(game):
    return [game["bots"][fault["seat"]] for fault in game["faults"]]


def first_with_a_fault(path):
    return next(game for game in stored_games(path) if game["faults"])


def edited(path, folder, statement):
    copy = shutil.copy(path, folder)
    with closing(sqlite3.connect(copy)) as db:
        db.executescript(statement)
    return copy


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ("", lambda game: True),
        ("--bot Random", lambda game: "random" in game["bots"]),
        ("--bot chatty --opponent simple", lambda game: "random" not in game["bots"]),
        ("--bot chatty --result LOSS", lambda game: outcome(game, "chatty") == "loss"),
        ("--opponent simple --result win", lambda game: outcome(game, "simple") == "loss"),
        ("--faults", at_fault),
        ("--bot simple --faults", lambda game: at_fault(game) and "simple" in game["bots"]),
        ("--bot chatty --result forfeit", at_fault),
    ],
)
def test_filters_choose_the_same_games_for_the_list_and_the_json(cup, monkeypatch, filters, wanted):
    monkeypatch.setattr(selection, "_PAGE", 4)
    games = [game for game in stored_games(cup) if wanted(game)]
    assert games
    as_json = output_of("log", cup, *filters.split(), "--json").splitlines()
    assert list(map(json.loads, as_json)) == games
    rows = output_of("log", cup, *filters.split()).splitlines()[1:]
    assert [int(row.split()[0]) for row in rows] == [game["id"] for game in games]
    for row, game in zip(rows, games, strict=True):
        assert f"{game['bots'][game['winner']]} beat " in row
        assert ("chatty lost count (error)" in row) == bool(game["faults"])


def test_no_match_leaves_stdout_empty_and_says_so(cup):
    done = in_process("log", cup, "--bot", "simple", "--result", "forfeit")
    assert (done.stdout, done.stderr) == ("", "No game matches.\n")


def test_games_are_listed_a_page_at_a_time_in_any_order(cup):
    with open_store(cup) as store:
        assert count_games(store, GameFilter(bot=[1])) == 12
        latest = list_games(store, GameFilter(), newest_first=True, limit=3, offset=1)
        assert [game.id for game in latest] == [17, 16, 15]
        margins = {
            game.id: sum(seat.total if seat.bot == 2 else -seat.total for seat in game.seats)
            for game in list_games(store, GameFilter(bot=[2], result="loss"))
        }
        assert worst_losses(store, 3)[2] == sorted(margins, key=margins.get)[:3]


def test_a_game_is_told_with_every_discard_and_its_final_count(cup):
    game = next(game for game in stored_games(cup) if not game["faults"] and game["notes"])
    text = output_of("log", cup, game["id"])
    moves = [move for hand in game["hands"] for move in hand["moves"]]
    told = re.findall(r"\b(take|draw|discard|knock)s (?:on )?(\w\w)\b(?<!wi)", text)
    assert told == [(verb, card) for _, verb, card in moves if card]
    assert text.count(SHOWN_NOTE) == len(game["notes"])
    assert "\x1b" not in text
    assert text.isascii()
    assert "Line bonus, 25 a hand" in text
    assert text.splitlines()[-1].split() == ["Total", *map(str, game["totals"])]
    assert json.loads(output_of("log", cup, game["id"], "--json")) == game


def test_layoffs_are_told(tmp_path):
    bots = {"a": "simple", "b": "simple"}
    path = write_tournament(tmp_path / "t.db", bots, games=1, rules=Rules(layoffs=True, target=300))
    assert re.search(r"\n  [ab]  lays off \w\w", output_of("log", path, 1))


def test_a_fault_is_told_in_full_but_not_to_the_other_seat(cup, tmp_path):
    game = first_with_a_fault(cup)
    other = next(name for name in game["bots"] if name != "chatty")
    path = edited(
        cup, tmp_path, "UPDATE faults SET position='Holding As', legal_moves='discard As'"
    )
    private = ["chatty lost count", "Holding As", "discard As", "ValueError", SHOWN_NOTE]
    for seat in [], ["--seat", "chatty"], ["--seat", game["bots"].index("chatty")]:
        text = output_of("log", path, game["id"], *seat)
        assert all(part in text for part in private)
        assert ("??" in text) == bool(seat)
    text = output_of("log", path, game["id"], "--seat", other)
    assert "chatty forfeits the game" in text
    assert not any(part in text for part in private)


def test_a_fault_too_long_for_its_line_goes_below_it(cup):
    def listed(width):
        lines = list_lines(cup, selection.Selection(faults=True), width)
        return "\n".join(line.plain for line in lines)

    assert max(map(len, listed(60).splitlines())) <= 60 < max(map(len, listed(999).splitlines()))
    assert listed(60).split() == listed(999).split()


def test_a_game_that_was_never_dealt_is_told(tmp_path):
    path = write_cup(tmp_path / "t.db", stop_after=0)
    fault = FaultRecord(0, FaultKind.NO_START, "could not start", "bad\x07\nsyntax")
    with open_writer(path) as writer:
        contest = Series(writer.pairings()[0].contest(0), [])
        walk_over(contest, Rules(), {1: fault, 2: fault})
        writer.add_games(contest.games)
    text = output_of("log", path, 1)
    assert text.startswith("Game 1: simple and chatty both lost")
    assert "forfeits the game before the deal.\nOutput:\n  bad\\x07\n  syntax\n" in text


def test_series_are_counted_as_in_tennis(series):
    games = [game for game in stored_games(series) if game["series"] == 1]
    winners = [game["bots"][game["winner"]] for game in games]
    winner = max(winners, key=winners.count)
    heading = output_of("log", series).splitlines()[2]
    found = re.fullmatch(rf"Series 1: {winner} beat \w+ and \w+ (\d)-\d-\d \((.*)\)", heading)
    assert int(found[1]) == winners.count(winner)
    scores = [game["scores"][game["bots"].index(winner)] for game in games]
    assert [int(each.split("-")[0]) for each in found[2].split(", ")] == scores
    assert heading in output_of("log", series, 1)
    assert "Series 1" not in output_of("log", series, 1, "--seat", 0)


def test_versions_of_one_name_are_told_apart_and_found_together(cup, tmp_path):
    path = edited(cup, tmp_path, "UPDATE bots SET name='simple', version=2 WHERE id=2")
    text = output_of("log", path, "--bot", "simple", "--opponent", "random")
    assert text.count("simple v1") == 6
    assert len(text.splitlines()) == 13


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ("999", "no game 999"),
        ("9" * 30, "no game 9999"),
        ("--bot simpel", "Did you mean simple?"),
        ("--bot simple --result lose", "Did you mean loss?"),
        ("--result win", "Add --bot"),
        ("1 --seat 2", r"0 \(simple\), 1 \(chatty\)"),
        ("--seat 0", "Give a GAME"),
        ("1 --faults", "Leave out GAME"),
    ],
)
def test_bad_input_gets_the_way_out(cup, args, complaint):
    with pytest.raises(InputError, match=complaint):
        output_of("log", cup, *args.split())


def test_a_file_wins_over_an_arena_in_the_environment(cup, tmp_path, monkeypatch):
    listing = output_of("log", cup)
    with pytest.raises(InputError, match="or an arena's --server"):
        output_of("log")
    monkeypatch.setenv("UPCARD_SERVER", "not an address")
    monkeypatch.chdir(tmp_path)
    shutil.copy(cup, "12")
    assert output_of("log", cup) == output_of("log", "12") == listing


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_damaged_game_points_to_verify(cup, tmp_path, flags):
    path = edited(cup, tmp_path, "UPDATE plays SET hands = substr(hands, 1, 30)")
    with pytest.raises(InputError, match=r"Game 1 is damaged.*upcard verify"):
        output_of("log", path, 1, *flags)


@pytest.mark.parametrize(
    "row", ["bots WHERE id = 1", "seats WHERE game = 2 AND seat = 1", "pairings WHERE id = 1"]
)
def test_a_file_that_has_lost_a_row_is_called_damaged(cup, tmp_path, row):
    path, page = edited(cup, tmp_path, f"DELETE FROM {row}"), tmp_path / "page.html"
    for command, *args in ["log"], ["log", 2], ["log", "--json"], ["report", "--out", page]:
        with pytest.raises(InputError, match="is damaged"):
            output_of(command, path, *args)


@pytest.mark.slow
@pytest.mark.parametrize("args", [[], ["1"], ["--json"]])
def test_a_closed_pipe_is_met_in_silence(cup, args):
    command = [*UPCARD, "log", cup, *args]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.slow
def test_suits_have_colour_on_a_terminal_unless_it_is_refused(cup):
    with in_terminal("log", cup, 1) as terminal:
        assert re.search(r"\x1b\[31m\w♥", terminal.wait_for("Total"))
    game = first_with_a_fault(cup)["id"]
    with in_terminal("log", cup, game, env={"NO_COLOR": "1"}) as terminal:
        assert not re.search("[\x1b♥]", terminal.wait_for(f"upcard debug FILE {game} BOT"))


def test_games_that_are_stored_but_not_yet_shown_are_mentioned(tmp_path):
    path = write_waiting(tmp_path / "t.db")
    said = in_process("log", path, "--faults").stderr
    assert "3 games are stored but not yet shown." in said
    assert f"To play the rest: upcard resume {path}" in said
