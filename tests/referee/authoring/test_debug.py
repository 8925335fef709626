import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.bot_files import load_bot, loading_undone
from tests.support.commands import upcard
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard_referee.authoring.debug import debug_game
from upcard_referee.errors import InputError, InterruptedRunError
from upcard_referee.store.arenas import copy_for_entrant
from upcard_referee.store.reader import open_store

IN_SECOND_HAND = """
import upcard

class Mine(upcard.bots.Simple):
    def on_hand_start(self, start):
        self.hand_number = start.number

    def discard(self, view):
        if self.hand_number == 2:
            clue = 6 * 7
            {}
        return super().discard(view)
"""


@pytest.fixture(autouse=True)
def _undo_loading(tmp_path):
    with loading_undone(tmp_path):
        yield


@pytest.fixture
def debug(capsys):
    def run(path, bot, game=1, seat=None, at=None):
        passed = debug_game(path, game, str(bot), seat=seat, at=at, post_mortem=False)
        return passed, capsys.readouterr().out

    return run


def write_bot(folder, line):
    bot = folder / "mine.py"
    bot.write_text(IN_SECOND_HAND.format(line))
    return bot


def cup_with(folder, line):
    bot = write_bot(folder, line)
    return write_tournament(folder / "cup.db", {"mine": load_bot(bot), "other": "simple"}), bot


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    path = tmp_path_factory.mktemp("debug") / "cup.db"
    return write_tournament(path, {"simple": "simple", "random": "random"}, games=2)


@pytest.mark.parametrize(
    "rules", [Rules.preset("oklahoma"), Rules.preset("standard"), Rules(players=4, best_of=3)]
)
def test_a_bot_repeats_its_random_choices_without_the_seed(tmp_path, debug, rules):
    bots = dict.fromkeys(["a", "b", "c"][: rules.players - 1], "simple") | {"random": "random"}
    path = write_tournament(tmp_path / "cup.db", bots, rules=rules, games=2)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE seeds SET secret = x''")
    for game in stored_games(path)[:3]:
        passed, said = debug(path, "random", game["id"])
        assert passed
        assert f"takes seat {game['bots'].index('random')}," in said
        assert "random plays as in the game" in said


def test_a_download_from_an_arena_is_replayed_in_its_owners_seat(tmp_path, debug):
    path = write_tournament(tmp_path / "arena.db", {"alice": "random", "bob": "simple"}, games=2)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE bots SET kind = 'folder', source = name, digest = 'abc'")
        db.execute("UPDATE seeds SET published = 0")
    with open_store(path) as store:
        copy_for_entrant(store, tmp_path / "mine.db", [1], [1])
    for game in 1, 2:
        passed, said = debug(tmp_path / "mine.db", "random", game)
        assert passed
        assert "which was alice's" in said
        assert "random plays as in the game" in said


def test_differences_are_shown_where_the_stored_move_was(cup, debug):
    passed, said = debug(cup, "gin-only", seat="SIMPLE")
    game = stored_games(cup)[0]
    found = re.findall(r"Hand (\d+), move (\d+).*\n  Then: knocked with (..)\n  Now:  disc", said)
    assert passed
    assert found
    for hand, move, card in found:
        assert game["hands"][int(hand) - 1]["moves"][int(move) - 1] == [0, "knock", card]
    assert "--at {}:{}".format(*found[0]) in said


def test_it_stops_at_the_fault_with_the_bots_own_traceback(tmp_path, debug):
    passed, said = debug(*cup_with(tmp_path, "raise KeyError('oops')"))
    assert not passed
    assert "mine forfeited (error)" in said
    assert re.findall(r'File "(.*)"', said) == [str(tmp_path / "mine.py")]
    assert re.search(r"Hand 2, move \d+: holding .*\nTraceback", said)


def test_an_illegal_move_is_judged_again_and_a_fix_is_confirmed(tmp_path, debug):
    path, bot = cup_with(tmp_path, "return view.unseen[0]")
    passed, said = debug(path, bot)
    assert not passed
    assert "which is not in its hand.\n  Legal discards:" in said
    passed, said = debug(path, write_bot(tmp_path, "self.note('mended')"))
    assert passed
    assert re.search(r'Then: forfeited\n  Now: .*"mended"\n  That is legal', said)


def test_the_winner_of_a_forfeit_is_replayed_to_the_end(tmp_path, debug):
    path, _ = cup_with(tmp_path, "raise KeyError")
    passed, said = debug(path, "other=simple")
    assert passed
    assert "other plays as in the game" in said


def test_exit_and_ctrl_c_show_where_the_bot_was(cup, tmp_path, debug, capsys):
    passed, said = debug(cup, write_bot(tmp_path, "raise SystemExit(3)"), seat="0")
    assert not passed
    assert "SystemExit: 3" in said
    with pytest.raises(InterruptedRunError):
        debug(cup, write_bot(tmp_path, "raise KeyboardInterrupt"), seat="0")
    assert "line 11, in discard" in capsys.readouterr().out


def test_a_folder_runs_in_its_folder_and_errors_after_the_game_are_shown(cup, tmp_path, debug):
    (tmp_path / "word.txt").write_text("from the folder")
    (tmp_path / "bot.py").write_text(
        "import pathlib, upcard\nclass Mine(upcard.bots.Simple):\n"
        "    def on_game_end(self, end): raise OSError(pathlib.Path('word.txt').read_text())"
    )
    passed, said = debug(cup, tmp_path, seat="simple")
    assert not passed
    assert "At the end of the game" in said
    assert "OSError: from the folder" in said


@pytest.mark.slow
def test_a_game_with_no_hands_shows_why_the_bot_cannot_start(tmp_path, debug):
    bot = tmp_path / "broken.py"
    bot.write_text("import no_such_module")
    upcard("run", bot, "simple", "--games", 2, "--start-time", 120, "--out", tmp_path / "cup.db")
    passed, said = debug(tmp_path / "cup.db", bot)
    assert not passed
    assert "broken cannot start:\nTraceback" in said
    passed, said = debug(tmp_path / "cup.db", write_bot(tmp_path, "pass"))
    assert passed
    assert "which was broken's" in said
    assert "nothing to replay" in said


@pytest.mark.parametrize(
    ("line", "flags", "typed", "shown", "code"),
    [
        ("raise KeyError", ["--pdb"], "p clue\nq\n", "(Pdb) 42", 1),
        ("return None", ["--pdb"], "p self.hand_number\nq\n", "(Pdb) 2", 1),
        ("breakpoint()", [], "p clue\nq\n", "(Pdb) 42", 0),
    ],
)
@pytest.mark.slow
def test_the_debugger_opens_in_the_bots_code(cup, tmp_path, line, flags, typed, shown, code):
    bot = write_bot(tmp_path, line)
    done = upcard("debug", cup, 1, bot, "--seat", 0, *flags, stdin=f"{typed}y\n", expect=None)
    assert shown in done.stdout
    assert done.returncode == code
    assert "BdbQuit" not in done.stdout + done.stderr


@pytest.mark.slow
def test_at_steps_into_one_decision_and_then_plays_on(cup, tmp_path):
    moves = stored_games(cup)[0]["hands"][1]["moves"]
    move = next(n for n, (seat, verb, _) in enumerate(moves, 1) if (seat, verb) == (0, "discard"))
    args = "debug", cup, 1, write_bot(tmp_path, "pass"), "--seat", 0, "--at", f"2:{move}"
    said = upcard(*args, stdin="p self.hand_number, len(view.moves)\nc\n").stdout
    assert f"(Pdb) (2, {move - 1})" in said
    assert "mine plays as in the game" in said


def test_a_damaged_game_is_named_before_the_bot_is_loaded(tmp_path, debug):
    path = write_tournament(tmp_path / "cup.db", {"a": "simple", "b": "simple"}, games=2)
    with closing(sqlite3.connect(path)) as db, db:
        (hands,) = db.execute("SELECT hands FROM plays WHERE game = 1").fetchone()
        db.execute("UPDATE plays SET hands = ? WHERE game = 1", [hands[:-6] + bytes(6)])
    (tmp_path / "bot.py").write_text("raise SystemExit")
    with pytest.raises(InputError, match="Game 1 is damaged"):
        debug(path, tmp_path / "bot.py", seat="a")


@pytest.mark.parametrize(
    ("bot", "options", "advice"),
    [
        ("gin-only", {}, "Add --seat with one of: simple, random"),
        ("simple", {"seat": "5"}, "no seat '5'"),
        ("simple", {"game": 99}, "no game 99"),
        ("simple", {"at": "soon"}, "HAND:MOVE"),
        ("simple", {"at": "1:999"}, "Its moves in that hand are"),
        ("remote:alice", {}, "Only a Python bot"),
    ],
)
def test_bad_input_says_the_way_out(cup, debug, bot, options, advice):
    with pytest.raises(InputError, match=advice):
        debug(cup, bot, **options)
