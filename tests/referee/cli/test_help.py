import re

from typer.main import get_command
from typer.testing import CliRunner

from upcard_referee.cli.app import READERS, make_app


def test_the_help_lists_every_command_once_under_its_reader():
    app = make_app()
    lines = CliRunner().invoke(app, ["--help"]).stdout.splitlines()
    listed = [line.split()[0] for line in lines[lines.index("Write a bot:") :] if line[:1] == " "]
    commands = get_command(app).commands
    assert sorted(word for word in listed if word in commands) == sorted(commands)
    assert [line.removesuffix(":") for line in lines if line[:-1] in READERS] == list(READERS)


def test_the_help_of_run_starts_with_the_five_options_that_a_student_needs():
    sections = CliRunner().invoke(make_app(), ["run", "--help"]).stdout.split("\n\n")
    first = next(each for each in sections if each.startswith("Options:"))
    flags = re.findall(r"(?m)^  (--[a-z-]+)", first)
    assert sorted(flags) == ["--config", "--games", "--out", "--rules", "--seed"]
    assert "list[str]" not in "".join(sections)
    assert any(each.startswith("Clocks and faults:") and "--strikes" in each for each in sections)
