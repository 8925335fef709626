import re

import numpy as np

from tests.support.commands import ROOT
from upcard import env

PAGE = (ROOT / "docs" / "learning.md").read_text("utf-8")


def test_the_examples_run(capsys):
    names = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", PAGE):
        if "sb3_contrib" not in code:  # That one needs PyTorch, and benchmarks.ppo runs it.
            exec(code, names)
    assert "points a hand" in capsys.readouterr().out


def test_the_page_has_every_public_name_and_the_position_of_every_value():
    assert [name for name in env.__all__ if f"`{name}" not in PAGE] == []
    planes, numbers = env.split(np.arange(env.OBSERVATION_SIZE))
    positions = [(str(values.min()), name) for name, values in (planes | numbers).items()]
    assert re.findall(r"(?m)^\| (\d+) \| `(\w+)` \|", PAGE) == positions
