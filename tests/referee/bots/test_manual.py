"""The examples of docs/bots.md do what the page says."""

import re

from tests.support.bot_files import loading_undone, write
from tests.support.commands import ROOT
from upcard import play
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.spec import numbered, parse_bot
from upcard_referee.host.preparation import load_here


def test_the_three_settings_of_the_example_play_differently(tmp_path):
    page = (ROOT / "docs/bots.md").read_text("utf-8")
    write(tmp_path, {"patient.py": re.findall(r"(?s)```python\n(.*?)```", page)[0]})
    words = re.search(r"upcard run (.*) --games", page)[1].split()
    scores = set()
    for entry in numbered(parse_bot(word, tmp_path) for word in words):
        with loading_undone(tmp_path):
            scores.add(
                tuple(play(load_here(program_in_place(entry), print), "simple", seed=1).scores)
            )
    assert len(scores) == 3
