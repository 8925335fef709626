"""Late entries, replacements, and bots that have moved."""

import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest

from tests.support import in_process
from tests.support.commands import upcard, upcard_json
from tests.support.results import in_order, play_on, read_standings, write_results
from tests.support.runs import PATIENT
from tests.support.sample_files import output_of
from tests.support.submissions import write_files
from tests.support.tournaments import stored_games
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer
from upcard_referee.tournament import run
from upcard_referee.tournament.plan import make_plan
from upcard_referee.tournament.resume import (
    Additions,
    not_yet_entered,
    possible_sources,
    store_additions,
)

BOT = "import upcard.bots\nclass Mine(upcard.bots.{}):\n    pass\n"
PLAY = in_order(*"abcde", "random")


def change(path, **additions):
    """Return the tables that the additions schedule, as names, with their games."""
    additions = Additions(**additions)
    with open_writer(path) as writer:
        before, stored = len(writer.pairings()), list(writer.bots().values())
        new = [bot for bot in additions.new_bots(stored) if not_yet_entered(bot, stored, print)]
        store_additions(writer, new, additions.games, b"new seed")
        names = {id_: bot.name for id_, bot in writer.bots().items()}
        pairings = writer.pairings(after=before)
    return {"-".join(map(names.get, each.bots)): each.contests for each in pairings}


def test_a_late_entry_plays_everyone_as_often_as_they_played_each_other(tmp_path):
    path = write_results(tmp_path / "t.db", "ab", PLAY)
    assert change(path, games=5) == {"a-b": 6}
    assert change(path, add=["c=simple"], games=2) == {"a-b": 2, "a-c": 12, "b-c": 12}
    play_on(path, PLAY)
    assert read_standings(path).even_schedule


def test_a_gauntlet_stays_a_gauntlet(tmp_path):
    path = write_results(tmp_path / "t.db", "abc", PLAY, seatings=[(1, 2), (1, 3)], gauntlet=True)
    assert change(path, add=["d=simple"]) == {"a-d": 4}
    assert change(path, replace=["a=random"]) == {"a-b": 4, "a-c": 4, "a-d": 4}


def test_a_gauntlets_candidates_share_their_deals_and_so_does_a_late_one(tmp_path):
    options = {"gauntlet": True, "deals": "shared", "games": 2, "set": ["target=1"], "seed": "s"}
    path = in_process.start(tmp_path / "t.db", ["simple", "a=random", "b=expert"], **options)
    change(path, games=2)
    change(path, add=["c=gin-only"])
    in_process.play_on(path)
    deals = {name: set() for name in "abc"}
    for game in stored_games(path):
        seat = 1 - game["bots"].index("simple")
        deals[game["bots"][seat]].add((seat, game["hands"][0]["stock"]))
    assert deals["a"] == deals["b"] == deals["c"]
    assert len({stock for _, stock in deals["a"]}) == 4
    assert "Verified 12 games" in output_of("verify", path)


def test_a_replacement_takes_the_old_games_out_of_the_standings(tmp_path):
    path = write_results(tmp_path / "t.db", "abc", lambda s, at: PLAY(s, at) if at < 2 else None)
    assert change(path, replace=[" B =random"]) == {"a-b": 4, "b-c": 4}
    play_on(path, in_order(*"bac"))
    result = read_standings(path)
    assert [(row.bot, row.version, row.wins) for row in result.rows] == [
        ("b", 2, 8), ("a", 1, 4), ("c", 1, 0),
    ]  # fmt: skip
    assert result.complete


def test_a_seed_is_published_when_its_last_pairing_is_replaced(tmp_path):
    path = write_results(tmp_path / "t.db", "ab", lambda *_: None)
    assert change(path, replace=["a=random"]) == {"a-b": 4}
    with open_store(path) as store:
        assert [bool(seed.published) for seed in store.seeds()] == [True, False]


@pytest.mark.parametrize(
    ("additions", "said"),
    [
        ({"add": ["A=random"]}, "called a already.*--replace a=BOT"),
        ({"add": ["random", "Random=simple"]}, "Two new bots are called"),
        ({"replace": ["aa=random"]}, "no bot called 'aa' to replace. Did you mean a"),
        ({"replace": ["random"]}, "takes NAME=BOT"),
        ({"replace": ["a=nowhere.py"]}, "There is no bot at 'nowhere.py'"),
    ],
)
def test_a_mistake_is_named(additions, said, tmp_path):
    with pytest.raises(InputError, match=said):
        change(write_results(tmp_path / "t.db", "ab", PLAY), **additions)


@pytest.mark.parametrize("flag", ["--add=old", "--replace=simple=old"])
@pytest.mark.parametrize(
    ("options", "is_older_file", "is_refused"),
    [
        ({}, False, True),
        ({"set": ["target=50"]}, False, True),
        ({"rules": "basic"}, False, False),
        ({}, True, True),
        ({"rules": "eaai"}, True, False),
    ],
)
def test_a_late_eaai_bot_is_refused_under_rules_that_nobody_chose(
    flag, options, is_older_file, is_refused, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"old/bot.toml": 'protocol = "eaai"\nclasspath = "."\nclass = "Old"'})
    plan = make_plan(read_settings("run", options, ["simple", "random"]))
    with run.prepare_run(plan, print) as prepared, open_writer(prepared.make_file()) as writer:
        if is_older_file:
            writer.set_meta("chosen_rules", None)
    monkeypatch.setattr(run, "prepare_launch", Mock(side_effect=InputError("It would play.")))
    said = "is an EAAI bot.*--rules eaai" if is_refused else "It would play"
    with pytest.raises(InputError, match=said):
        output_of("resume", writer.path, flag)


def test_a_late_entry_cannot_take_another_bots_code_into_its_sandbox(tmp_path):
    write_files(tmp_path, {"ann.py": BOT.format("Simple"), "bo.py": "from ann import Mine"})
    path = in_process.start(tmp_path / "t.db", ["simple", "random"], seed="s", sandbox=True)
    with pytest.raises(InputError, match=r"bo\.py imports ann\.py, which is another bot"):
        output_of("resume", path, "--add", tmp_path / "ann.py", "--add", tmp_path / "bo.py")


def test_a_bot_is_found_after_a_move_from_another_system(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "ann.py").touch()
    bot = Entry(1, "ann", "file", r"C:\Users\me\cup\class\ann.py")
    file = tmp_path / "results" / "t.db"
    assert list(possible_sources(bot, file)) == [tmp_path / "class" / "ann.py"]
    assert list(possible_sources(replace(bot, kind="folder"), file)) == []


@pytest.mark.slow
def test_a_moved_tournament_takes_a_late_entry_and_a_correction(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new name"
    (old / "class" / "bo").mkdir(parents=True)
    (old / "class" / "ann.py").write_text(BOT.format("Simple"))
    (old / "class" / "bo" / "bot.py").write_text(BOT.format("Random"))
    flags = "--games=2", "--set=target=1", "--out=t.db", "--rank-by=wins", "--no-sandbox", *PATIENT
    upcard("run", "class/ann.py", "class/bo", "simple", *flags, cwd=old)
    before = stored_games(old / "t.db")
    shutil.move(old, new)
    (new / "class" / "ann.py").write_text(BOT.format("GinOnly"))
    with pytest.raises(InputError, match=r"The code of ann has changed.*--replace ann=BOT"):
        output_of("resume", new / "t.db", "--add=random")

    command = "resume", new / "t.db", "--add=random", f"--replace=ann={new / 'class' / 'ann.py'}"
    result = upcard_json(*command)
    rows = {
        row["bot"]: (row["version"], row["games"], row["forfeits"]) for row in result["standings"]
    }
    assert rows == {"ann": (2, 6, 0), **dict.fromkeys(["bo", "simple", "random"], (1, 6, 0))}
    assert stored_games(new / "t.db")[:6] == before
    with open_store(new / "t.db") as store:
        assert store.bots()[2].source == str(new / "class" / "bo")
    assert json.loads(output_of(*command, "--json")) == result
    assert "early" not in output_of("verify", new / "t.db")
