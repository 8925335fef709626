import json
import os

import pytest

from tests.support.bot_files import write
from upcard_referee.bots.program import folder_program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.host.launcher import Launcher


def program_of(folder, files, suffix=""):
    write(folder, files)
    return folder_program(parse_bot(f"{folder}{suffix}"), folder)


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbfCommand = \"node 'my bot.js'\"\r\n",
        'command = ["node", "my bot.js"]'.encode("utf-16"),
        "command = \"node\u00a0'my bot.js'\"",
        "command = “node my\\\\ bot.js”",
    ],
)
def test_bot_toml_is_read_as_people_save_it(text, tmp_path):
    assert program_of(tmp_path, {"Bot.TOML": text}).command == ("node", "my bot.js")


def test_a_script_runs_in_its_own_folder_with_the_parameters_that_are_in_force(tmp_path):
    manifest = "script = 'src\\gin.py'\nparameters = 'Bold,hope=1,depth=2'"
    program = program_of(tmp_path, {"bot.toml": manifest, "src/gin.py": ""}, ":depth=3")
    launch = Launcher().launch(program, "unix:x", "token")
    assert launch.folder == tmp_path / "src"
    assert launch.command[-5:] == [str(tmp_path / "src/gin.py"), "", "Bold", "hope=1", "depth=3"]


def test_a_command_gets_its_parameters_in_the_environment(tmp_path):
    program = program_of(tmp_path, {"bot.toml": "command = 'node bot.js'"}, ":hope=0.2")
    environment = Launcher().launch(program, "unix:x", "token").environment
    assert json.loads(environment["UPCARD_PARAMS"]) == {"hope": 0.2}


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        ("", "needs a line such as: command"),
        ("script = '../other.py'", "folder has no '../other.py'"),
        ("script = 3", "needs a line such as: script"),
        ("script = 'gin.py'\ncommand = 'x'", "both a script and a command"),
        ("command = 'x'\nparameters = 'Bold'", "no class Bold to choose"),
        ("script = 'gin.py'\nparameters = '3'", "Cannot read '3'"),
        pytest.param(
            "command = './start.sh'",
            "start.sh has Windows line endings",
            marks=pytest.mark.skipif(os.name == "nt", reason="Windows runs no #! line"),
        ),
    ],
)
def test_a_bad_bot_toml_gives_the_reason(tmp_path, manifest, problem):
    write(tmp_path, {"other.py": ""})
    files = {"bot.toml": manifest, "gin.py": "", "start.sh": "#!/bin/sh\r\nexec ./gin\r\n"}
    assert problem in program_of(tmp_path / "me", files).problem
