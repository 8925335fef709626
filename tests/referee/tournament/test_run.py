"""`upcard run` from end to end."""

import json
import re
import socket

import pytest

from tests.support.commands import ROOT, upcard, upcard_json
from tests.support.runs import BOTS, PATIENT
from tests.support.sample_files import output_of
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard_referee.errors import InputError

THRIFTY = ROOT / "examples" / "thrifty.py"
SHORT = ["--set=target=20", *PATIENT]


@pytest.mark.slow
def test_a_round_robin_prints_standings_and_leaves_one_file(tmp_path):
    folder = tmp_path / "моя папка"
    folder.mkdir()
    bot = folder / "私の bot.py"
    bot.write_bytes(b"\xef\xbb\xbf" + THRIFTY.read_bytes().replace(b"\n", b"\r\n"))
    done = upcard("run", bot.name, "SIMPLE", "random", "--seed=1", "--games", 3, *SHORT, cwd=folder)
    for word in "Wins", "Forfeits", "Margin", "私の bot", "upcard log tournament-1.db":
        assert word in done.stdout
    assert "3 bots, 3 pairings, 12 games" in done.stderr
    assert {path.name for path in folder.iterdir()} == {bot.name, "tournament-1.db"}
    result = json.loads(output_of("standings", folder / "tournament-1.db", "--json"))
    assert (result["complete"], result["games"], result["faults"]) == (True, 12, [])
    assert result["seeds"][0]["hash"] in done.stderr and result["seeds"][0]["seed"] in done.stdout
    assert result["standings"][-1]["bot"] == "random"
    output_of("verify", folder / "tournament-1.db")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--tables=1", "--jobs=2", "--processes=4"])
def test_a_seed_gives_the_same_games_however_they_are_played(how, tmp_path):
    bots = {name: name for name in ("simple", "random", "gin-only")}
    write_tournament(tmp_path / "plain.db", bots, seed="again", games=4, rules=Rules(target=20))
    upcard("run", *bots, "--games=4", "--seed=again", "--out=t.db", how, *SHORT, cwd=tmp_path)
    assert stored_games(tmp_path / "t.db") == stored_games(tmp_path / "plain.db")


@pytest.mark.slow
def test_crashes_in_a_row_give_the_same_games_with_any_number_of_tables(tmp_path):
    args = [BOTS / "exits.py", "simple", "--games", 6, "--seed", 4, "--strikes", 1, *SHORT]
    for tables in 1, 64:
        upcard("run", *args, "--tables", tables, "--out", tmp_path / f"{tables}.db")
    games = stored_games(tmp_path / "1.db")
    assert games == stored_games(tmp_path / "64.db")
    assert [bool(game["hands"]) for game in games] == [True] * 3 + [False] * 3


@pytest.mark.slow
def test_without_a_seed_the_deals_are_new_and_legs_share_theirs_unless_fresh(tmp_path):
    for deals in "paired", "fresh":
        upcard("run", "simple", "random", "--games=2", "--deals", deals, *SHORT, cwd=tmp_path)
    paired, fresh = (stored_games(tmp_path / f"tournament-{n}.db") for n in (1, 2))
    assert len({game["hands"][0]["stock"] for game in paired + fresh}) == 3
    assert [game["pair"] for game in paired + fresh] == [1, 1, None, None]
    assert paired[0]["bots"] == paired[1]["bots"][::-1]
    for one, other in zip(paired[0]["hands"], paired[1]["hands"], strict=False):
        assert (one["hands"], one["stock"]) == (other["hands"], other["stock"])


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3, 4])
def test_copies_of_a_bot_tie_exactly(players, tmp_path):
    copies = [f"copy{number}=random" for number in range(players)]
    rules = ["--set", f"players={players}", "--set", "knock_limit=40", "--set", "target=30"]
    result = upcard_json("run", *copies, *rules, "--games", 12, *PATIENT, cwd=tmp_path)
    assert result["games"] == 12
    assert len({(row["rank"], row["wins"], row["margin"]) for row in result["standings"]}) == 1


@pytest.mark.slow
def test_series_at_a_larger_table_under_house_rules(tmp_path):
    rules = [
        "--rules",
        "oklahoma",
        "--set",
        "players=3",
        "--set",
        "best_of=3",
        "--set",
        "target=40",
    ]
    bots = {"a": "simple", "b": "gin-only", "c": "random"}
    names = [f"{name}={bot}" for name, bot in bots.items()]
    args = [*rules, "--games", 4, "--seed", "s", "--rank-by", "points", "--out", "t.db"]
    done = upcard("run", *names, *args, *PATIENT, "--json", cwd=tmp_path)
    assert "1 pairing, 6 series" in done.stderr
    margins = [row["margin"] for row in json.loads(done.stdout)["standings"]]
    assert margins == sorted(margins, reverse=True)
    settings = vars(Rules.preset("oklahoma")) | {"players": 3, "best_of": 3, "target": 40}
    write_tournament(tmp_path / "plain.db", bots, seed="s", games=4, rules=Rules(**settings))
    assert stored_games(tmp_path / "t.db") == stored_games(tmp_path / "plain.db")


@pytest.mark.slow
def test_a_class_folder_is_entered_whole_and_stray_files_are_named(tmp_path):
    folder = tmp_path / "class"
    (folder / "bob").mkdir(parents=True)
    (folder / "photos").mkdir()
    for name in "Alice.PY", "bob/Bot.py", "notes.txt", "._Alice.PY":
        (folder / name).write_text(THRIFTY.read_text())
    args = ["simple", "--entries", folder, "--gauntlet", "--games", 2, "--json", *SHORT]
    done = upcard("run", *args, cwd=tmp_path)
    result = json.loads(done.stdout)
    assert {row["bot"]: row["games"] for row in result["standings"]} == {
        "simple": 4, "Alice": 2, "bob": 2,
    }  # fmt: skip
    assert result["faults"] == []
    assert "notes.txt is not a bot" in done.stderr and "photos: There is no bot.py" in done.stderr


@pytest.mark.slow
def test_the_example_tournament_file_runs_and_force_replaces_only_its_file(tmp_path):
    for name in "t.db", "t.db.new":
        (tmp_path / name).write_text("mine")
    example = ROOT / "examples" / "tournament.toml"
    result = upcard_json("run", example, "--games=2", "--out=t.db", "--force", *SHORT, cwd=tmp_path)
    assert (len(result["standings"]), result["games"], result["faults"]) == (4, 12, [])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.db", "t.db.new"]
    assert (tmp_path / "t.db.new").read_text() == "mine"


BAD_INPUT = {
    "nobody.py simple": "There is no bot at 'nobody.py'",
    "simpel random": "Did you mean simple?",
    "simple simple": "Two bots are called simple",
    "simple": "A table needs 2 bots",
    "simple random --set players=3": "A table needs 3 bots",
    f"{'x' * 65}=simple random": "1 to 64 characters",
    "--set taget=5": "Did you mean target?",
    "--set target=0": "target must be a whole number from 1",
    "--rules clasic": "no rules called",
    "--games 0": "--games must be from 1",
    "--move-time nan": "--move-time must be",
    "--jobs 0": "--jobs must be",
    "--rank-by luck": "wins, points or skill",
    "--entries nowhere": "Cannot read the folder",
    "--python nowhere": "Cannot run",
    "missing.toml": "Cannot read missing.toml",
    "taken.db simple": "is not a bot",
    "--deals new": "paired or fresh",
    "--listen nowhere": "--listen",
}


@pytest.mark.parametrize("words", BAD_INPUT, ids=lambda words: words[-30:])
def test_bad_input_names_the_cause_and_leaves_nothing(words, tmp_path, monkeypatch):
    (tmp_path / "taken.db").write_text("mine")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=re.escape(BAD_INPUT[words])):
        output_of("run", *words.split())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--out taken.db", "exists already"),
        ("--out nowhere/t.db", "Cannot write"),
        ("simple remote:a --listen 127.0.0.1:{port}", "{port}"),
    ],
)
def test_bad_input_that_shows_late_exits_2_and_leaves_nothing(words, said, tmp_path):
    (tmp_path / "taken.db").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        done = upcard("run", *words.format(port=port).split(), cwd=tmp_path, expect=2)
    assert said.format(port=port) in done.stderr
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
