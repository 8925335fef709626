from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pytest

from upcard import Card, Rules, play
from upcard.bots import Simple
from upcard.client.loading import SettingError, set_parameters


class Mood(Enum):
    CALM = "calm"
    BOLD = "bold"


def converted(default, text):
    bot = type("Mine", (Simple,), {"value": default})
    set_parameters(bot, {"value": text})
    return bot.value


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [
        (0.5, "1", 1.0),
        (2, "1e3", 1000),
        (True, "False", False),
        (False, "yes", True),
        ("a", "007", "007"),
        ("a", "'b c'", "b c"),
        (None, "0.2", 0.2),
        (None, "w.npz", "w.npz"),
        ((1,), "2,3", (2, 3)),
        (["a"], "[x,y]", ["x", "y"]),
        ([1], "[]", []),
        ({}, "{1:2}", {1: 2}),
        (Mood.CALM, "Bold", Mood.BOLD),
        (Path("a"), "b", Path("b")),
        (Card("As"), "Kh", Card("Kh")),
    ],
)
def test_a_value_takes_the_type_of_its_default(default, text, value):
    assert (found := converted(default, text)) == value
    assert type(found) is type(value)


@pytest.mark.parametrize(
    ("default", "text", "wanted"),
    [
        (2, "0.2", "a whole number"),
        (0.5, "", "a number"),
        (True, "2", "true or false"),
        (Mood.CALM, "x", "one of CALM, BOLD"),
    ],
)
def test_a_value_of_another_type_is_refused(default, text, wanted):
    with pytest.raises(SettingError, match=f"value must be {wanted}"):
        converted(default, text)


@pytest.mark.parametrize("key", ["hoep", "HOPE", "draw", "rng", "setup", "_upcard_note"])
def test_only_plain_class_attributes_are_parameters(key):
    with pytest.raises(SettingError, match=r"has no parameter .* hope"):
        set_parameters(type("Mine", (Simple,), {"hope": 0.5}), {key: "1"})


@pytest.mark.parametrize("kw_only", [False, True])
def test_a_dataclass_bot_plays_with_the_new_value(kw_only):
    seen = set()

    @dataclass(kw_only=kw_only)
    class Mine(Simple):
        hope: float = 0.5
        depth: int = 1

        def on_game_start(self, start):
            seen.add((self.hope, self.depth))

    set_parameters(Mine, {"hope": "0.2"})
    play(Mine, "simple", rules=Rules(target=1), seed=1)
    assert seen == {(0.2, 1)}
