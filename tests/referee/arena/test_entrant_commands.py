import os

import pytest

from upcard.v1 import arena_pb2 as pb
from upcard_referee.arena.entrant_commands import submit
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.net.arena_client import ArenaClient

SERVER, TOKEN = "127.0.0.1:7700", "secret.pin"


def arena_that_says(result):
    arena = ArenaClient(SERVER, TOKEN)
    arena.info = lambda: {"limits": {"upload_bytes": 1000, "unpacked_bytes": 4000}}
    arena.submit = lambda *_: result
    return arena


@pytest.mark.parametrize(
    ("environment", "flags"),
    [
        ({}, f" --server {SERVER} --token TOKEN"),
        ({"UPCARD_SERVER": SERVER, "UPCARD_TOKEN": TOKEN}, ""),
    ],
)
def test_the_command_for_the_standings_has_the_flags_that_it_needs(
    environment, flags, monkeypatch, capsys
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert submit(parse_bot("simple"), "", arena_that_says(pb.Accepted(version=1)), as_json=False)
    assert f"upcard standings{flags}\n" in capsys.readouterr().out


def test_a_missing_package_points_to_the_list_of_packages(capsys):
    result = pb.Rejected(reason="could not start: ModuleNotFoundError: No module named 'numpy'")
    assert not submit(parse_bot("simple"), "", arena_that_says(result), as_json=False)
    assert "upcard arena info" in capsys.readouterr().out


def test_submitting_a_bots_tests_points_to_the_bot(tmp_path):
    (tmp_path / "bot.py").touch()
    (tmp_path / "test_bot.py").write_text("import bot\n")
    with pytest.raises(InputError, match="submit it or its folder"):
        submit(parse_bot(str(tmp_path / "test_bot.py")), "", arena_that_says(None), as_json=False)


def test_a_bot_that_is_too_large_is_refused_before_it_is_sent_and_its_files_are_named(tmp_path):
    (tmp_path / "bot.py").touch()
    (tmp_path / "weights").write_bytes(os.urandom(2000))
    with pytest.raises(UpcardError, match=r"compressed.*largest files are weights"):
        submit(parse_bot(str(tmp_path)), "", arena_that_says(None), as_json=False)
