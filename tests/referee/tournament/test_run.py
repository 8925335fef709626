"""`upcard run` from end to end."""

import json
import re
import shutil
import socket

import pytest

from tests.support.commands import ROOT, upcard, upcard_json
from tests.support.runs import BOTS, PATIENT, require_sandbox, started
from tests.support.sample_files import output_of
from tests.support.submissions import write_files
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard_referee.errors import InputError

THRIFTY = ROOT / "examples" / "thrifty.py"
SHORT = ["--set=target=20", *PATIENT]
BY_WINS = ["--rank-by=wins", *SHORT]


@pytest.mark.slow
def test_a_round_robin_prints_standings_and_leaves_one_file(tmp_path):
    folder = tmp_path / "моя папка"
    folder.mkdir()
    bot = folder / "私の bot.py"
    bot.write_bytes(b"\xef\xbb\xbf" + THRIFTY.read_bytes().replace(b"\n", b"\r\n"))
    done = upcard("run", bot.name, "SIMPLE", "random", "--seed=1", "--games", 3, *SHORT, cwd=folder)
    for word in "Wins", "Ranked by skill", "私の bot", "upcard watch tournament-1.db":
        assert word in done.stdout
    assert "3 bots, 3 pairings, 12 games, into tournament-1.db (not sandboxed)" in done.stderr
    assert {path.name for path in folder.iterdir()} == {bot.name, "tournament-1.db"}
    result = json.loads(output_of("standings", folder / "tournament-1.db", "--json"))
    assert (result["complete"], result["games"], result["faults"]) == (True, 12, [])
    assert result["seeds"][0]["seed"] in done.stdout
    assert result["standings"][-1]["bot"] == "random"
    games = stored_games(folder / "tournament-1.db")
    assert len({game["hands"][0]["stock"] for game in games}) == 12
    output_of("verify", folder / "tournament-1.db")


@pytest.mark.slow
def test_a_seed_gives_the_same_games_however_they_are_played(tmp_path):
    bots = {name: name for name in ("simple", "random", "gin-only")}
    write_tournament(tmp_path / "plain.db", bots, seed="again", games=4, rules=Rules(target=20))
    upcard(
        "run",
        *bots,
        "--games=4",
        "--seed=again",
        "--out=t.db",
        "--deals=paired",
        "--jobs=2",
        "--processes=4",
        *BY_WINS,
        cwd=tmp_path,
    )
    assert stored_games(tmp_path / "t.db") == stored_games(tmp_path / "plain.db")


@pytest.mark.slow
def test_crashes_in_a_row_give_the_same_games_with_any_number_of_tables(tmp_path):
    args = [
        BOTS / "exits.py",
        "simple",
        "--games",
        6,
        "--seed=4",
        "--strikes=1",
        "--deals=paired",
        *BY_WINS,
    ]
    for tables in 1, 64:
        upcard("run", *args, "--tables", tables, "--out", tmp_path / f"{tables}.db")
    games = stored_games(tmp_path / "1.db")
    assert games == stored_games(tmp_path / "64.db")
    assert [bool(game["hands"]) for game in games] == [True] * 3 + [False] * 3


@pytest.mark.slow
def test_the_seed_that_a_run_prints_deals_its_cards_again(tmp_path):
    command = "run", "simple", "random", "--games=2", *BY_WINS
    (seed,) = re.findall(r"\b[0-9a-f]{64}\b", upcard(*command, cwd=tmp_path).stdout)
    upcard(*command, "--seed", seed.upper(), cwd=tmp_path)
    first, second = (stored_games(tmp_path / f"tournament-{n}.db") for n in (1, 2))
    assert first == second and [game["pair"] for game in first] == [None, None]


@pytest.mark.slow
def test_a_fault_is_shown_at_once_with_its_line_and_printing_is_explained_once(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import time, upcard.bots\nclass Loud(upcard.bots.Simple):\n"
        "    def discard(self, view):\n        print('hello', flush=True)\n        return 1 / 0\n"
    )
    (tmp_path / "brake").touch()
    field = "loud.py", f"slow={BOTS / 'braked.py'}", "random", "--no-sandbox"
    with started(tmp_path, "run", *field, "--games=200", "--rank-by=wins", *PATIENT) as run:
        run.said(r"(?s)In game \d+, loud raised ZeroDivisionError.*loud.py\", line 5")
        run.said("loud prints.*--bot-output DIR")
        assert run.process.poll() is None
    assert (run.stderr.count("In game"), run.stderr.count("loud prints")) == (1, 1)
    assert "are not sandboxed" in run.stderr


@pytest.mark.slow
def test_without_bubblewrap_two_programs_play_and_say_so_but_a_class_is_refused(tmp_path):
    (tmp_path / "class").mkdir()
    bots = [shutil.copy(THRIFTY, tmp_path / "class" / name) for name in ("a.py", "b.py")]
    bare = {"cwd": tmp_path, "env": {"PATH": str(tmp_path)}}
    refused = upcard("run", "--entries=class", expect=2, **bare)
    assert "--no-sandbox" in refused.stderr and not list(tmp_path.glob("*.db"))
    done = upcard("run", *bots, "--games=2", *BY_WINS, **bare)
    assert "The bots are not sandboxed" in done.stderr and "sandbox was off" in done.stdout


@pytest.mark.parametrize("options", [[], ["--set=target=50"]])
def test_an_eaai_bot_is_refused_under_rules_that_nobody_chose(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"old/bot.toml": 'protocol = "eaai"\nclasspath = "."\nclass = "Old"'})
    with pytest.raises(InputError, match=r"old is an EAAI bot.*--rules eaai"):
        output_of("run", "old", "simple", *options)


@pytest.mark.slow
def test_copies_of_a_bot_tie_exactly(tmp_path):
    copies = [f"copy{number}=random" for number in range(4)]
    rules = ["--set", "players=4", "--set", "knock_limit=40", "--set", "target=30"]
    rules += ["--deals=paired", "--rank-by=wins"]
    result = upcard_json("run", *copies, *rules, "--games", 12, *PATIENT, cwd=tmp_path)
    assert result["games"] == 12
    assert len({(row["rank"], row["wins"], row["margin"]) for row in result["standings"]}) == 1


@pytest.mark.slow
@pytest.mark.long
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
    args = [*rules, "--games", 4, "--seed", "s", "--rank-by=points", "--deals=paired", "--out=t.db"]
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
    args = ["simple", "--entries", folder, "--gauntlet", "--games", 2, "--json", *BY_WINS]
    require_sandbox()
    done = upcard("run", *args, cwd=tmp_path)
    result = json.loads(done.stdout)
    assert {row["bot"]: row["games"] for row in result["standings"]} == {
        "simple": 4, "Alice": 2, "bob": 2,
    }  # fmt: skip
    assert result["faults"] == []
    assert "are sandboxed" in done.stderr and result["seeds"][0]["hash"] in done.stderr
    assert "notes.txt is not a bot" in done.stderr and "photos: There is no bot.py" in done.stderr


@pytest.mark.slow
def test_the_example_tournament_file_runs_and_force_replaces_only_its_file(tmp_path):
    for name in "t.db", "t.db.new":
        (tmp_path / name).write_text("mine")
    example = ROOT / "examples" / "tournament.toml"
    result = upcard_json(
        "run", example, "--games=2", "--out=t.db", "--force", *BY_WINS, cwd=tmp_path
    )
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
    "--rank-by luck": "skill, wins or points",
    "--entries nowhere": "Cannot read nowhere",
    "--python nowhere": "Cannot run",
    "missing.toml": "Cannot read missing.toml",
    "taken.db simple": "is not a bot",
    "--deals new": "fresh, paired or shared",
    "simple remote:ann --deals shared": "could remember",
    "--out taken.db": "exists already",
    "--out nowhere/t.db": "There is no folder nowhere",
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
def test_a_port_that_is_taken_exits_2_and_leaves_nothing(tmp_path):
    (tmp_path / "taken.db").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        done = upcard(
            "run", "simple", "remote:a", f"--listen=127.0.0.1:{port}", cwd=tmp_path, expect=2
        )
    assert str(port) in done.stderr
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
