"""The examples in docs/viewer.md and docs/rules.md are run, and their tables checked."""

import json
import re
import shlex
from dataclasses import asdict

import pytest

from tests.support.commands import ROOT
from tests.support.runs import flags_for_example
from tests.support.terminal import example
from tests.support.tournaments import stored_games
from upcard import Cards, best_melds
from upcard.rules.settings import PRESETS, SETTINGS

RULES = (ROOT / "docs" / "rules.md").read_text("utf-8")
LOGS = (ROOT / "docs" / "viewer.md").read_text("utf-8")


def table_under(heading, page):
    section = page.split(f"# {heading}\n")[1].split("\n#")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")]
    return rows[1:]


def code_in(text):
    return re.findall(r"`([^`]+)`", text)


def run_examples(page, folder):
    """A page gives a file as "This is `NAME`" and a block. In output, "..." is any text."""
    for name, content in re.findall(r"(?s)This is\s`(.+?)`.*?```\w+\n(.*?)```", page):
        (folder / name).write_text(content)
    examples = re.findall(r"(?s)```console\n\$ upcard (.*?)\n(.*?)```", page)
    assert examples
    for command, shown in examples:
        words = shlex.split(command)
        words += flags_for_example(words, shown)
        printed = example(words, folder, expect=int('"error"' in shown))
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(pattern, printed, re.DOTALL), printed


@pytest.mark.slow
def test_the_rules_page_runs(tmp_path):
    run_examples(RULES, tmp_path)


@pytest.mark.slow
def test_the_logs_page_runs_and_names_every_field(tmp_path):
    run_examples(LOGS, tmp_path)
    game = stored_games(tmp_path / "cup.db")[0]
    for heading, value in ("A game", game), ("A hand", game["hands"][0]):
        fields = [name for row in table_under(heading, LOGS) for name in code_in(row[0])]
        assert fields == list(value)


@pytest.mark.parametrize(("column", "preset"), list(enumerate(PRESETS, 2)))
def test_the_table_of_settings_is_true(column, preset):
    rows = table_under("Settings", RULES)
    assert tuple(row[0].strip("`") for row in rows) == SETTINGS
    assert [json.loads(row[column]) for row in rows] == list(asdict(PRESETS[preset]).values())


def test_the_example_of_equal_arrangements_is_true():
    ((cards, chosen, _),) = table_under("Equal arrangements", RULES)
    assert list(best_melds(Cards(cards.strip("`")))) == [Cards(chosen.strip("`"))]
