"""Each kind of fault with real processes. The simulator tests the ways in which they combine."""

import json
import os
import sys
from collections import Counter

import pytest

from tests.bots.cursed import Cursed
from tests.support.commands import upcard, upcard_json
from tests.support.runs import BOTS, PATIENT, faults_of, marked_processes, raw_bot
from tests.support.tournaments import play_contest, stored_games
from upcard.bots import Simple
from upcard_referee import limits
from upcard_referee.store.reader import open_store

pytestmark = pytest.mark.slow

VERDICTS = {
    "sleeps": ("timeout", "gave no answer within 1 s", "sleeps.py"),
    "spins": ("timeout", "gave no answer within 1 s", "spins.py"),
    "spins_in_c": ("timeout", "gave no answer within 1 s", "spins_in_c.py"),
    "exits": ("crash", "exited with code 3", "goodbye, cruel world"),
    "segfaults": ("crash", "was killed by SIGSEGV", "segfaults.py"),
    "shouts": ("crash", "exited with code 1", "last words"),
    "raises": ("error", "raised KeyError: 'missing'", f'File "{BOTS / "raises.py"}", line'),
    "reads_stdin": ("error", "raised EOFError", "input("),
    "rubbish": ("illegal_move", "returned 'fold' from discard", ""),
    "palms": ("illegal_move", "which is not in its hand", ""),
    "false_melds": ("illegal_move", "neither a set nor a run", ""),
}
SEED = 0
"""With this seed, each of those bots misbehaves in at least one of its six games."""
SETUP_ADVICE = "Load models and tables in setup, which has its own clock"
TRICKS = {
    "foreign": ("protocol", "never sent"),
    "ragged": ("protocol", "differ in length"),
    "garbage": ("protocol", "not a PlayRequest"),
    "oversize": ("protocol", "over the limit"),
    "flood": ("protocol", "flooded"),
    "unknown_action": ("illegal_move", "unknown action 77"),
    "deaf": ("timeout", "no answer"),
    "hang_up": ("disconnect", "closed its stream"),
}


def bots_and_clocks(verdicts, *, hang):
    """Return the bots that hang, with a short clock, or the others, with time to spare."""
    names = [name for name, verdict in verdicts.items() if (verdict[0] == "timeout") == hang]
    return names, ["--start-time", 120] if hang else PATIENT


@pytest.mark.parametrize("hang", [True, False], ids=["hangs", "other faults"])
def test_a_fault_costs_its_own_game_and_the_others_go_on_where_they_stood(hang, tmp_path):
    names, clocks = bots_and_clocks(VERDICTS, hang=hang)
    bots = [BOTS / f"{name}.py" for name in names]
    options = ["--games", 6, "--set", "target=30", "--seed", SEED, "--no-sandbox", *clocks]
    upcard("run", "simple", *bots, "--gauntlet", *options, "--out", tmp_path / "t.db")
    with open_store(tmp_path / "t.db") as store:
        rules, pairings, stored = store.conditions.rules, store.pairings(), list(store.games())
    for name, pairing in zip(names, pairings, strict=True):
        kind, message, detail = VERDICTS[name]
        games = [game for game in stored if game.pairing == pairing.id]
        classes = dict(zip(pairing.bots, [Simple, Cursed], strict=True))
        unbroken = [
            game
            for place in range(6)
            for game in play_contest(pairing.contest(place), classes, rules)
        ]
        assert [game.packed_hands for game in games] == [game.packed_hands for game in unbroken]
        assert [game.outcomes for game in games] == [game.outcomes for game in unbroken]
        faults = [fault for game in games for fault in game.faults]
        assert len(faults) == sum(len(game.faults) for game in unbroken) >= 1, name
        for fault in faults:
            assert (fault.kind, message in fault.message) == (kind, True), (name, fault)
            assert detail in fault.detail
            assert len(fault.detail) <= limits.OUTPUT_BYTES
            assert "holding" in fault.position
            assert fault.legal_moves.startswith("discard ")


@pytest.mark.parametrize("hang", [True, False], ids=["silence", "other breaches"])
def test_a_breach_of_the_protocol_costs_one_game(hang, tmp_path):
    tricks, clocks = bots_and_clocks(TRICKS, hang=hang)
    bots = [raw_bot(tmp_path, trick) for trick in tricks]
    options = ["--games", 4, "--no-sandbox", "--set", "target=1", *clocks]
    upcard("run", "simple", *bots, "--gauntlet", *options, "--out", tmp_path / "t.db")
    games = stored_games(tmp_path / "t.db")
    assert len(games) == 4 * len(tricks)
    for trick in tricks:
        kind, message = TRICKS[trick]
        (fault,) = faults_of([game for game in games if trick in game["bots"]])
        assert (fault["kind"], message in fault["message"]) == (kind, True)


def test_a_second_answer_is_dropped(tmp_path):
    result = upcard_json(
        "run",
        raw_bot(tmp_path, "twice"),
        "simple",
        "--games",
        10,
        "--set=target=1",
        *PATIENT,
        cwd=tmp_path,
    )
    assert (result["games"], result["faults"]) == (10, [])


def run_diarist(tmp_path, *args, order=None):
    diary = tmp_path / "diary"
    diary.mkdir()
    if order:
        (diary / order).touch()
    out = tmp_path / "t.db"
    upcard(
        "run", *args, "--seed", "x", "--out", out, "--start-time", 120, env={"DIARY": str(diary)}
    )
    pages = [list(map(json.loads, path.read_text().splitlines())) for path in diary.iterdir()]
    return stored_games(out), pages


def test_a_crash_that_does_not_come_back_is_charged_once_and_every_seat_hears_the_end(tmp_path):
    games, pages = run_diarist(
        tmp_path, BOTS / "diarist.py", "simple", "--games", 4, "--move-time", 60, order="die"
    )
    assert [fault["kind"] for fault in faults_of(games)] == ["crash"]
    ends = [line for page in pages for line in page if "outcome" in line]
    own = Counter(game["outcomes"][game["bots"].index("diarist")] for game in games)
    assert Counter(end["outcome"] for end in ends) >= own
    assert {"outcome": "loss", "faults": [[True, "crash", "exited with code 1"]]} in ends


def test_an_answer_just_after_its_time_is_a_timeout_and_is_not_taken_for_the_next(tmp_path):
    games, _ = run_diarist(
        tmp_path, BOTS / "diarist.py", "simple", "--games", 2, "--move-time", 1.5, order="dawdle"
    )
    assert [fault["kind"] for fault in faults_of(games)] == ["timeout"]


def test_no_process_sees_a_deal_twice(tmp_path):
    bot = BOTS / "diarist.py"
    options = "--games", 4, "--set", "target=1", "--deals", "paired", "--no-sandbox"
    games, pages = run_diarist(tmp_path, f"a={bot}", f"b={bot}", f"c={bot}", *options)
    deal_of = {
        f"{hand['upcard']} {cards}": game["pair"]
        for game in games
        for hand in game["hands"][:1]
        for cards in hand["hands"]
    }
    assert len(pages) == 6
    for page in pages:
        pairs = [deal_of[line["deal"]] for line in page if "deal" in line]
        assert len(pairs) == len(set(pairs)) == 4


def test_a_bot_that_dies_off_turn_is_charged_once(tmp_path):
    (tmp_path / "victim.py").write_text(
        "import os, upcard.bots\n"
        "class Victim(upcard.bots.Simple):\n"
        "    def on_game_start(self, start):\n"
        "        open(f'victim{start.seat}', 'w').write(str(os.getpid()))\n"
    )
    (tmp_path / "killer.py").write_text(
        "import os, time, upcard.bots\n"
        "class Killer(upcard.bots.Simple):\n"
        "    def on_hand_start(self, start):\n"
        "        self.hand = start.number\n"
        "    def discard(self, view):\n"
        "        if (self.hand, view.seat) == (2, 1) and not os.path.exists('done'):\n"
        "            open('done', 'w').close()\n"
        "            pid = int(open('victim0').read())\n"
        "            os.kill(pid, 9)\n"
        "            while os.path.exists(f'/proc/{pid}'):\n"
        "                time.sleep(0.05)\n"
        "        return super().discard(view)\n"
    )
    args = ["victim.py", "killer.py", "--games", 2, "--tables", 1, "--seed", 1, "--out", "t.db"]
    upcard("run", *args, "--no-sandbox", *PATIENT, cwd=tmp_path)
    games = stored_games(tmp_path / "t.db")
    assert [(fault["seat"], fault["kind"]) for fault in faults_of(games)] == [(0, "crash")]
    assert games[0]["outcomes"] == ["loss", "win"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_traceback_from_a_path_that_is_not_unicode_is_stored(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    (folder / "r.py").write_text(
        "import upcard\nclass R(upcard.Bot): draw = discard = lambda *_: 1 / 0"
    )
    upcard("run", folder / "r.py", "simple", "--games", 2, "--out", tmp_path / "t.db", *PATIENT)
    assert [fault["kind"] for fault in faults_of(stored_games(tmp_path / "t.db"))] == ["error"] * 2


def test_five_timeouts_in_a_row_forfeit_the_rest_of_each_pairing_and_no_other(tmp_path):
    args = [
        BOTS / "always_hangs.py",
        "simple",
        "random",
        "--games",
        20,
        "--move-time",
        0.2,
        "--set",
        "target=1",
    ]
    done = upcard("run", *args, "--seed", SEED, "--start-time", 120, "--out", "t.db", cwd=tmp_path)
    games = stored_games(tmp_path / "t.db")
    for first in 0, 20:
        messages = [game["faults"][0]["message"] for game in games[first : first + 20]]
        assert messages[:5] == [f"gave no answer within 0.2 s. {SETUP_ADVICE}"] * 5
        assert messages[5:] == ["forfeited unplayed, after 5 faults in a row"] * 15
    assert faults_of(games[40:]) == []
    assert "timeout" in done.stdout


def test_the_game_clock_caps_thinking_over_a_game(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time, upcard.bots\n"
        "class Slow(upcard.bots.Simple):\n"
        "    def discard(self, view):\n"
        "        self.note(view.time_left)\n"
        "        time.sleep(0.2)\n"
        "        return self.rng.choice(view.legal_discards)\n"
    )
    args = ["slow.py", "gin-only", "--games", 2, "--game-time", 0.7, "--out", "t.db"]
    upcard("run", *args, *PATIENT, cwd=tmp_path)
    for game in stored_games(tmp_path / "t.db"):
        (fault,) = game["faults"]
        assert (game["bots"][fault["seat"]], fault["kind"]) == ("slow", "timeout")
        assert fault["message"] == "used up its 0.7 s for the game"
        left = [float(note["text"]) for note in game["notes"]]
        assert 0.7 >= left[0] > left[-1] > 0


def test_bots_that_cannot_start_forfeit_and_the_others_play(tmp_path):
    broken = {
        "syntax.py": ("def f(:", "SyntaxError"),
        "imports.py": ("import no_such_package", "No module named 'no_such_package'"),
        "empty.py": ("", "has no subclass of upcard.Bot"),
        "lost/bot.toml": ('command = "no-such-program"', "no-such-program"),
        "typo/bot.toml": ('comand = "node bot.js"', "Did you mean command?"),
    }
    for name, (text, _) in broken.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    args = ["--entries", ".", "simple", "random", "--games", 2, "--out", "t.db", *PATIENT]
    done = upcard("run", *args, cwd=tmp_path)
    for _, cause in broken.values():
        assert cause in done.stderr
    games = stored_games(tmp_path / "t.db")
    for game in games:
        works = [name in ("simple", "random") for name in game["bots"]]
        assert [fault["kind"] for fault in game["faults"]] == ["no_start"] * works.count(False)
        if not all(works):
            assert game["outcomes"] == ["win" if ok else "loss" for ok in works]
            assert game["totals"] == [200 if ok else 0 for ok in works]
    assert len(games) == 42


def test_a_bot_that_connects_and_says_nothing_does_not_start(tmp_path):
    args = [raw_bot(tmp_path, "mute"), "simple", "--start-time", 1.5, "--games", 2]
    upcard("run", *args, "--out", "t.db", cwd=tmp_path)
    assert {fault["kind"] for fault in faults_of(stored_games(tmp_path / "t.db"))} == {"no_start"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can adopt a bot's orphans")
@pytest.mark.parametrize("jobs", [1, 2])
def test_no_child_of_a_bot_outlives_the_run(jobs, tmp_path):
    mark = f"child-{os.getpid()}-{jobs}"
    args = [BOTS / "breeds.py", "simple", "--games", 4, "--set=target=1", "--jobs", jobs, *PATIENT]
    result = upcard_json("run", *args, cwd=tmp_path, env={"MARK": mark})
    assert (result["faults"], marked_processes(mark)) == ([], [])
