import inspect
import json
import shutil
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import ROOT
from upcard import Rules
from upcard_referee.cli.tournaments import run
from upcard_referee.errors import InputError
from upcard_referee.settings.run_options import FILE_KEYS, read_settings
from upcard_referee.tournament.plan import make_plan

CLEAN = 'bots = ["simple", "b=random"]\nmove_time = 2\nsandbox = true\n[set]\nlayoffs = true\n'


def plan(folder, content, **flags):
    (folder / "cup.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_plan(read_settings("run", flags, [str(folder / "cup.toml")]))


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
        ('deals = "new"', "--deals must be fresh, paired or shared"),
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
    flags = {"rules": "basic", "set": ["target=7"], "out": Path("x.db"), "seed": "1"}
    assert read_settings("run", keywords | {"format": "Knock-out"}) == read_settings(
        "run", flags | {"format": "knockout"}
    )
    with pytest.raises(InputError, match="Did you mean games"):
        read_settings("run", {"game": 2})


def test_the_example_file_and_the_command_have_every_option():
    example = ROOT / "examples" / "tournament.toml"
    text = "\n".join(line.removeprefix("#~ ") for line in example.read_text("utf-8").splitlines())
    assert set(tomllib.loads(text)) == set(inspect.signature(run).parameters) - {"config"}


HOMEWORK = """
rules = "standard"
move_time = 2
games = 30
seed = "in the handout"
format = "swiss"

[[benchmarks]]
bot = "simple"
marks = [[0.20, 0], [0.50, 60]]

[[benchmarks]]
bot = "ours/ta.py"
"""


@pytest.mark.parametrize("command", ["run", "duel", "tune", "check", "grade", "serve"])
def test_one_file_sets_every_command_and_each_takes_the_keys_that_apply(command, tmp_path):
    (file := tmp_path / "hw.toml").write_text(HOMEWORK)
    settings = read_settings(command, {"config": file, "start_time": 3})
    conditions = settings.conditions
    assert (conditions.rules, conditions.move_time) == (Rules.preset("standard"), 2)
    assert read_settings(command, {"config": file, "move_time": 5}).conditions.move_time == 5
    assert (conditions.games == 30) == (command not in ("check", "tune"))
    assert (conditions.format == "swiss") == (command == "run")
    assert bool(settings.seed) == (command in ("run", "duel", "tune"))
    assert settings.benchmarks == (
        (("simple", tmp_path), ((0.2, 0), (0.5, 60))),
        (("ours/ta.py", tmp_path), ()),
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("0.50, 60", "50, 60", "50% is written 0.50"),
        ("0.50, 60", "0.10, 60", "in rising order"),
        ("[[0.20, 0], [0.50, 60]]", "[0.20, 0]", "two or more pairs"),
        ('bot = "ours/ta.py"', "", "benchmark 2 names no bot"),
        ('ta.py"', 'ta.py"\nstrikes = 1', "Move its line above"),
        ("marks =", "mark =", "Did you mean marks"),
    ],
)
def test_a_mistake_in_a_benchmark_is_named(old, new, said, tmp_path):
    with pytest.raises(InputError, match=said):
        plan(tmp_path, HOMEWORK.replace(old, new))


def test_a_handed_out_file_cannot_switch_off_the_sandbox_of_a_grading_or_an_arena(tmp_path):
    (file := tmp_path / "hw.toml").write_text("sandbox = false")
    for command in "grade", "serve", "final":
        assert read_settings(command, {"config": file}).conditions.sandbox
        assert not read_settings(command, {"unsafe_no_sandbox": True}).conditions.sandbox


def test_the_defaults_are_fresh_deals_and_skill_where_two_play():
    for command in "run", "serve":
        two, three = (read_settings(command, {"set": {"players": n}}).conditions for n in (2, 3))
        assert (two.deals, two.rank_by, three.rank_by) == ("fresh", "skill", "wins")
    stored = replace(two, deals="paired", rank_by="points", sandbox=False)
    assert read_settings("serve", {"games": 6}).over(stored) == replace(
        stored, games=6, sandbox=True
    )


@pytest.mark.parametrize(
    ("command", "bots", "flags", "sandbox"),
    [
        ("run", "", {}, "off"),
        ("run", "a.py simple expert", {}, "off"),
        ("run", "x=a.py y=./a.py:depth=2", {}, "off"),
        ("run", "a.py class.py", {}, "off"),
        ("run", "a.py b.py", {}, "if possible"),
        ("run", "a.py remote:bo", {}, "if possible"),
        ("run", "a.py b.py", {"sandbox": False}, "off"),
        ("run", "a.py simple", {"sandbox": True}, "required"),
        ("run", "simple", {"entries": "."}, "required"),
        ("run", "", {"entries": ".", "sandbox": False}, "off"),
        ("duel", "a.py b.py", {}, "off"),
    ],
)
def test_the_sandbox_is_on_for_other_peoples_code(
    command, bots, flags, sandbox, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name in "a.py", "b.py", "class.py":
        shutil.copy(ROOT / "examples" / "thrifty.py", name)
    made = make_plan(read_settings(command, flags, bots.split()), own_code=["class.py"])
    assert made.conditions.sandbox == (sandbox != "off")
    assert made.sandbox_is_optional == (sandbox == "if possible")


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=12), st.lists
)


@settings(max_examples=15)
@given(
    st.dictionaries(st.sampled_from(sorted(FILE_KEYS)), VALUES, max_size=3), st.binary(max_size=9)
)
def test_any_file_gives_a_plan_or_an_input_error(tmp_path, options, noise):
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items()).encode()
    for content in text, text + noise:
        with suppress(InputError):
            assert plan(tmp_path, content).first_pairings


def test_a_rule_at_the_top_of_a_file_gets_the_line_that_sets_it(tmp_path):
    path = tmp_path / "cup.toml"
    path.write_text("Best-Of = 3")
    with pytest.raises(InputError, match="best_of is a rule") as refusal:
        read_settings("run", {"config": path})
    path.write_text(refusal.value.hint.removeprefix("Write ").removesuffix("."))
    assert read_settings("run", {"config": path}).conditions.rules.best_of == 3


@pytest.mark.parametrize("key", ["games", "target"])
def test_a_number_too_long_to_print_is_refused(key, tmp_path):
    path = tmp_path / "cup.toml"
    path.write_text(f"{key} = 0x{'f' * 5000}")
    with pytest.raises(InputError, match="a number that is too long"):
        read_settings("run", {"config": path})
