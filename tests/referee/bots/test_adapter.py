"""The keys of bot.toml that choose an adapter, and the lookup of a command on Windows."""

import os

import pytest

from upcard_referee.bots.program import find_program, folder_program
from upcard_referee.records.game import Entry


def program_of(folder, manifest):
    (folder / "lib").mkdir()
    (folder / "bot.toml").write_text(manifest)
    return folder_program(Entry(1, "ann", "folder", str(folder)), folder)


@pytest.mark.parametrize(
    ("manifest", "adapter"),
    [
        ('protocol = "grpc"\ncommand = "./bot"', None),
        ('protocol = " Lines"\ncommand = "./bot"', ("lines", "1")),
        ('protocol = "lines"\ncommand = "./bot"\ntables = 8', ("lines", "8")),
        ('protocol = "lines"\ncommand = "./bot"\ntables = "8"', ("lines", "8")),
        ('protocol = "eaai"\nclass = "team/Player.java"', ("eaai", "team.Player")),
        ("protocol = 'eaai'\nclass = 'A (1, \"a/b\")'", ("eaai", 'A(1, "a/b")')),
    ],
)
def test_the_protocol_chooses_the_adapter(tmp_path, manifest, adapter):
    program = program_of(tmp_path, manifest)
    assert (program.problem, program.adapter) == ("", adapter)


def test_a_classpath_is_written_the_same_on_every_system(tmp_path):
    program = program_of(tmp_path, "protocol = 'eaai'\nclass = 'A'\nclasspath = ['.', 'lib\\*']")
    assert program.command[-2:] == ("-cp", f".{os.pathsep}lib/*")


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ('protocol = "stdio"\ncommand = "x"', 'must be "grpc", "lines" or "eaai"'),
        ('protocol = 3\ncommand = "x"', 'must be "grpc", "lines" or "eaai"'),
        ('protocol = "lines"', "needs a line such as: command"),
        ('protocol = "lines"\ncommand = "x"\ntables = 0', "tables must be a number from 1"),
        ('protocol = "lines"\ncommand = "x"\ntables = true', "tables must be a number from 1"),
        ('class = "Player"', 'class goes with protocol = "eaai"'),
        ('protocol = "eaai"\nclass = "A"\ncommand = "java A"', "command goes with"),
        ('protocol = "eaai"\nclasspath = "."', "needs a line such as: class ="),
        ('protocol = "eaai"\nclass = "-jar x"', "needs a line such as: class ="),
        ('protocol = "eaai"\nclass = "A"\nclasspath = [1]', "needs a line such as: classpath"),
        ('protocol = "eaai"\nclass = "A"\nclasspath = ["out"]', "'out', which is not in the bot"),
    ],
)
def test_a_mistake_is_explained(tmp_path, manifest, said):
    assert said in program_of(tmp_path, manifest).problem


@pytest.mark.parametrize(
    ("word", "found"),
    [
        ("./bot", "mine/bot.exe"),
        ("bot", "mine/bot.exe"),
        ("bin/start", "mine/bin/start.bat"),
        ("python", "venv/python.exe"),
        ("python3", "venv/python.exe"),
        ("./python", None),
        ("node", None),
    ],
)
def test_on_windows_a_command_is_sought_in_the_bots_folder_then_on_its_path(tmp_path, word, found):
    for name in "mine/bot", "mine/bot.exe", "mine/bin/start.bat", "venv/python.exe", "venv/bot.exe":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    expected = str(tmp_path / found) if found else word
    assert find_program(word, tmp_path / "mine", [str(tmp_path / "venv")]) == expected
