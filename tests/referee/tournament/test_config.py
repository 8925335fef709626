import inspect
import json
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import ROOT
from upcard import Rules
from upcard_referee.cli.tournaments import run
from upcard_referee.errors import InputError
from upcard_referee.tournament.plan import OPTIONS, make_plan

CLEAN = 'bots = ["simple", "b=random"]\nmove_time = 2\nsandbox = true\n[set]\nlayoffs = true\n'


def plan(folder, content, **flags):
    (folder / "cup.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_plan([str(folder / "cup.toml")], flags, print)


@pytest.mark.parametrize(
    "typed",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("move_time", "  Move-Time ").replace("true", "True").replace("set", "SET"),
        CLEAN.replace('"simple"', "“ Simple ”").replace("= 2", '= "2.0"'),
        CLEAN.replace("[set]\nlayoffs = true", 'set = ["layoffs=true"]'),
    ],
)
def test_a_file_as_people_type_it_means_the_same(typed, tmp_path):
    assert plan(tmp_path, typed) == plan(tmp_path, CLEAN)


def test_flags_override_the_file_and_its_paths_start_at_its_folder(tmp_path):
    text = 'out = "x.db"\n' + CLEAN
    made = plan(tmp_path, text, move_time=5, sandbox=False, set=["target=7"], games=None)
    conditions = made.conditions
    assert (conditions.move_time, conditions.sandbox, conditions.games) == (5, False, 100)
    assert (conditions.rules.layoffs, conditions.rules.target) == (True, 7)
    assert made.out == tmp_path / "x.db"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gmes = 3", "Did you mean games?"),
        ("games = 2.5", "games must be a whole number"),
        ("games = true", "games must be a whole number"),
        ("games = inf", "games must be a whole number"),
        ("bots = 3", "bots must be a list"),
        ("", "cup.toml has no settings"),
        ("# to do", "cup.toml has no settings"),
        ('rules = ""', "The name of the rules is empty"),
        ('out = " "', "out must be a path"),
        ('deals = "new"', "--deals must be paired or fresh"),
        ("games = ", "not valid TOML"),
        pytest.param("#" * 70_000, "larger than", id="too large"),
    ],
)
def test_a_mistake_is_named(text, said, tmp_path):
    with pytest.raises(InputError, match=said):
        plan(tmp_path, text)


def test_an_empty_rules_file_is_refused(tmp_path):
    (tmp_path / "rules.toml").write_text("[rules]\n")
    with pytest.raises(InputError, match=r"rules\.toml has no settings"):
        plan(tmp_path, 'rules = "rules.toml"')


def test_python_keywords_mean_what_the_flags_mean():
    keywords = {"rules": Rules(players=2), "set": {"target": 7}, "out": "x.db", "seed": 1}
    flags = {"set": ["target=7"], "out": Path("x.db"), "seed": "1"}
    assert make_plan([], keywords | {"format": "Knock-out"}) == make_plan(
        [], flags | {"format": "knockout"}
    )
    with pytest.raises(InputError, match="Did you mean games"):
        make_plan([], {"game": 2})


def test_the_example_file_and_the_command_have_every_option():
    example = ROOT / "examples" / "tournament.toml"
    text = "\n".join(line.removeprefix("#~ ") for line in example.read_text("utf-8").splitlines())
    assert set(tomllib.loads(text)) == set(OPTIONS) == set(inspect.signature(run).parameters)


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=12), st.lists
)


@settings(max_examples=40)
@given(st.dictionaries(st.sampled_from(sorted(OPTIONS)), VALUES, max_size=3), st.binary(max_size=9))
def test_any_file_gives_a_plan_or_an_input_error(tmp_path, options, noise):
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items()).encode()
    for content in text, text + noise:
        with suppress(InputError):
            assert plan(tmp_path, content).first_pairings
