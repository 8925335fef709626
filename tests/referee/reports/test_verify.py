import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.commands import upcard
from tests.support.sample_files import output_of, write_cup
from tests.support.tournaments import stored_games
from upcard.rules.deals import seed_from_text
from upcard.rules.moves import DISCARDED, DRAWN
from upcard_referee.errors import UpcardError
from upcard_referee.records.game import pack_hands
from upcard_referee.reports.verify import verify
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer

WITHHOLD = "UPDATE seeds SET secret = x'', published = 0;"
UNSEAL = "DELETE FROM meta WHERE key = 'seal';"
"""The files of earlier formats have no seal."""


@pytest.fixture
def cup(cup, tmp_path):
    return Path(shutil.copy(cup, tmp_path))


@pytest.fixture
def series(series, tmp_path):
    return Path(shutil.copy(series, tmp_path))


def edit(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def deleting(ids):
    rest = (
        f"DELETE FROM {table} WHERE game {ids};" for table in ("plays", "seats", "faults", "notes")
    )
    return f"DELETE FROM games WHERE id {ids}; {' '.join(rest)}"


def copying(source, target):
    return (
        f"INSERT INTO games SELECT {target}, pairing, contest, pair, leg, ended_at, hands,"
        f" decisions, checksum, luck, redeal FROM games WHERE id = {source};"
        f"INSERT INTO plays SELECT {target}, hands FROM plays WHERE game = {source};"
    )


def change_hands(path, game_id, change):
    with open_store(path) as store:
        packed = pack_hands(change(store.game(game_id).hands))
    edit(path, f"UPDATE plays SET hands = x'{packed.hex()}' WHERE game = {game_id}")


def complaint(path):
    with pytest.raises(UpcardError) as caught:
        verify(path)
    assert caught.value.exit_code == 1
    return str(caught.value)


def test_untouched_files_pass(cup, series):
    for path in cup, series:
        games = stored_games(path)
        assert any(game["faults"] for game in games)
        hands = sum(len(game["hands"]) for game in games)
        text = output_of("verify", path)
        assert f"Verified {len(games)} games ({hands} hands): the deals come from the seed" in text
        assert text.splitlines()[2:] == ["The standings count every bot and every game."]


@pytest.mark.slow
def test_the_command_exits_1_and_names_the_first_bad_game(cup):
    edit(cup, "UPDATE seats SET total = total + 1 WHERE game IN (9, 14);" + copying(1, 50))
    assert "Game 9 was altered: seat 0's total" in upcard("verify", cup, expect=1).stderr


@pytest.mark.parametrize("column", [
    "bot", "score", "total", "hands_won", "knocks", "gins", "undercuts", "rng_seed", "seat",
])  # fmt: skip
def test_any_count_of_a_seat_is_checked(cup, column):
    change = "-1" if column == "seat" else f"{column} + 1"
    edit(cup, f"UPDATE seats SET {column} = {change} WHERE game = 8 AND seat = 1")
    assert complaint(cup).startswith("Game 8 was altered")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("UPDATE seats SET outcome = 'draw' WHERE game = 8", "Game 8 was altered"),
        ("UPDATE seats SET contest_outcome = NULL WHERE game = 8", "Game 8 was altered"),
        ("UPDATE seats SET outcome = 'banana' WHERE game = 8", "game 8"),
        ("DELETE FROM seats WHERE game = 8 AND seat = 1", "it has 1 seats"),
        ("UPDATE games SET pair = 9 WHERE id = 8", "its pair should be 4"),
        ("UPDATE games SET leg = 0 WHERE id = 8", "its leg should be 1"),
        ("UPDATE games SET contest = 7 WHERE id = 8", "Game 8 was altered"),
        ("UPDATE games SET pairing = 1 WHERE id = 8", "Game 8 "),
        ("UPDATE games SET hands = 99 WHERE id = 8", "number of hands"),
        ("UPDATE games SET decisions = 1 WHERE id = 8", "number of decisions"),
        ("UPDATE plays SET hands = 'text' WHERE game = 8", "cannot be read"),
        ("UPDATE plays SET hands = x'00' WHERE game = 8", "cannot be read"),
        ("UPDATE faults SET kind = 'timeout'", "checksum"),
        ("UPDATE faults SET seat = 7", "not at the table"),
        ("DELETE FROM faults", "stops before its end"),
        ("INSERT INTO faults VALUES (8, 0, 'crash', '', '', '', '', 0)", "played to its end"),
        (deleting("= 8"), "Game 8 is missing"),
        (deleting("= 18"), "Game 18 is missing"),
        (deleting("= 8") + "UPDATE seeds SET published = 0", "Game 8 is missing"),
        (deleting("BETWEEN 7 AND 12") + "DELETE FROM pairings WHERE id = 2", "Game 7 is missing"),
        (deleting("< 7") + "DELETE FROM pairings WHERE id = 1", "Game 1 is missing"),
        ("DELETE FROM plays WHERE game = 18; UPDATE seeds SET published = 0", "Game 18 is missing"),
        ("DELETE FROM games WHERE id = 18; UPDATE seeds SET published = 0", "Game 18 is missing"),
        (copying(1, 19), "Game 19 is not in the schedule"),
        ("DELETE FROM seeds", "Game 1 is not in the schedule"),
        ("UPDATE seeds SET secret = x'01'", "Seed 1 does not match its hash"),
        ("UPDATE seeds SET hash = '00'", "Seed 1 does not match its hash"),
        ("UPDATE pairings SET bots = '[2, 1]' WHERE id = 1", "Game 1 was altered"),
        ("UPDATE pairings SET bots = '[]'", "schedule"),
        ("UPDATE pairings SET contests = 'many'", "schedule"),
        ("DELETE FROM bots WHERE id = 1", "Bot 1 is in the schedule, and was removed"),
        ("UPDATE bots SET current = 0 WHERE id = 1", "simple was taken out of the standings"),
        (UNSEAL + "DELETE FROM bots WHERE id = 3", "Bot 3 is in the schedule"),
        (UNSEAL + "UPDATE bots SET current = 0 WHERE id = 3", "random was taken out"),
        ("UPDATE bots SET name = iif(id = 1, 'random', 'simple') WHERE id != 2", "checksum"),
        ("UPDATE bots SET current = 0; INSERT INTO meta VALUES ('arena', 'true')", "checksum"),
        ("UPDATE meta SET value = replace(value, '\"wins\"', '\"points\"')", "way of ranking"),
        (deleting("> 12") + "DELETE FROM pairings WHERE id = 3", "the schedule"),
        (deleting("> 16") + "UPDATE pairings SET contests = 4 WHERE id = 3", "the schedule"),
        ("UPDATE games SET luck = 0.9 WHERE id = 8", "Game 8 was altered"),
        ("UPDATE pairings SET paired = 0", "Game 1 was altered"),
        (
            "UPDATE meta SET value = replace(value, '\"line_bonus\": 25', '\"line_bonus\": 5')",
            "total",
        ),
    ],
)
def test_an_edit_is_found(cup, script, words):
    edit(cup, script)
    assert words in complaint(cup)


def with_first(hands, **changes):
    return [hands[0]._replace(**changes), *hands[1:]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda h: with_first(h, deck=h[0].deck[:50] + h[0].deck[:49:-1]), "that the seed deals"),
        (lambda h: with_first(h, deck=bytes(52)), "not 52 different cards"),
        (lambda h: with_first(h, dealer=1 - h[0].dealer), "dealt hand 1"),
        (lambda h: with_first(h, moves=b"\xff" + h[0].moves), "in hand 1, move 1"),
        (lambda h: with_first(h, moves=h[0].moves[:3]), "hand 1 stops before its end"),
        (lambda h: with_first(h, melds=(2**64 - 1,)), "named a meld"),
        (lambda h: h[:-1], "stops before its end"),
        (lambda h: h + h, "comes after the end"),
    ],
)
def test_an_edit_of_the_cards_is_found(cup, change, words):
    change_hands(cup, 8, change)
    if words in ("not 52 different cards", "comes after the end"):
        edit(cup, WITHHOLD)  # With the seed, the deal is found to be wrong first.
    assert complaint(cup).startswith("Game 8 was altered")
    assert words in complaint(cup)


def test_a_swap_of_moves_that_stays_legal_is_found(cup):
    def swap_the_last_discard(hands):
        moves = hands[-1].moves
        at = max(at for at, move in enumerate(moves) if DISCARDED <= move < DISCARDED + 52)
        return [
            *hands[:-1],
            hands[-1]._replace(
                moves=moves[:at] + bytes([moves[at - 1] - DRAWN + DISCARDED]) + moves[at + 1 :]
            ),
        ]

    game = next(
        game
        for game in stored_games(cup)
        if game["faults"]
        and [verb for _, verb, _ in game["hands"][-1]["moves"][-3:]] == ["draw", "discard", "draw"]
        and len({card for _, _, card in game["hands"][-1]["moves"][-3:]}) == 3
    )
    change_hands(cup, game["id"], swap_the_last_discard)
    assert f"Game {game['id']} was altered: its moves or faults do not match" in complaint(cup)


def test_a_game_missing_from_a_series_or_added_to_one_is_found(series):
    ids = [game["id"] for game in stored_games(series)]
    unused = next(number for number in range(1, ids[-1]) if number not in ids)
    edit(series, copying(unused - 1, unused))
    assert f"Game {unused} was added" in complaint(series)
    edit(series, deleting("= 2"))
    assert "Game 2 is missing" in complaint(series)


@pytest.mark.parametrize(("played", "words"), [(0, "no games to verify"), (1, "Verified 3 games")])
def test_an_unfinished_file_passes_as_far_as_it_goes_and_keeps_its_seed(tmp_path, played, words):
    text = output_of("verify", write_cup(tmp_path / "t.db", stop_after=played))
    assert words in text
    assert f"unfinished, with {18 - 3 * played} games to play" in text
    assert seed_from_text("test").hex()[:12] not in text


def test_with_a_withheld_seed_the_moves_are_still_judged(cup):
    edit(cup, WITHHOLD)
    text = output_of("verify", cup)
    assert "The deals of 18 games could not be checked" in text
    assert "come from the seed" not in text
    change_hands(cup, 8, lambda hands: with_first(hands, moves=hands[0].moves[1:]))
    assert complaint(cup).startswith("Game 8 was altered")


def test_an_excerpt_and_a_shortened_schedule_are_pointed_out(cup):
    edit(cup, UNSEAL + deleting("> 16") + "UPDATE pairings SET contests = 4 WHERE id = 3")
    assert "The schedule of 1 pairing was ended early" in output_of("verify", cup)
    edit(cup, deleting("< 9") + "INSERT INTO meta VALUES ('excerpt', 'true')")
    assert "Verified 8 games" in output_of("verify", cup)
    assert "is an excerpt" in output_of("verify", cup)


def test_a_bot_that_an_arena_withdrew_is_named(cup):
    with open_writer(cup) as writer:
        writer.set_meta("arena", True)
        writer.retire_bot(2)
    assert "leave out the replaced or withdrawn chatty." in output_of("verify", cup)
