"""The pages on statistics and analysis show what the commands really print."""

import json
import re
import shlex

import pytest

from tests.support.commands import ROOT, upcard
from tests.support.runs import PATIENT, flags_for_example
from tests.support.terminal import example

PAGE = (ROOT / "docs" / "statistics.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_examples_print_what_is_shown_and_every_key_is_described(tmp_path):
    examples = re.findall(r"```console\n\$ upcard (.*?)\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == 3
    for command, shown in examples:
        words = shlex.split(command)
        text = example([*words, *flags_for_example(words, shown)], tmp_path)
        printed = text.removeprefix("\ufeff").splitlines()
        for place, line in enumerate(shown.splitlines()):
            assert printed[place].startswith(line)
        if "--json" in words:
            standings = json.loads(text)

    assert {*standings, *standings["standings"][0]} <= set(re.findall(r"`(\w+)`", PAGE))


@pytest.mark.long
def test_the_analysis_is_as_shown(tmp_path):
    page = (ROOT / "docs" / "improving.md").read_text(encoding="utf-8")
    page = page[page.index("## Why does my bot lose?") :]
    run, analyze, shown = re.findall(r"(?s)\$ upcard (.*?)\n.*?\$ upcard (.*?)\n(.*?)```", page)[0]
    upcard(*shlex.split(run), *PATIENT, cwd=tmp_path)
    printed = upcard(*shlex.split(analyze), cwd=tmp_path).stdout
    # Which positions come first depends on how hidden hands are sampled, which may improve.
    assert printed.split("Positions")[0] == shown.split("Positions")[0]
    assert printed.count("\n") == shown.count("\n")
