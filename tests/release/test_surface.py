"""A snapshot of the public surface. A line that leaves it needs an entry in the changelog.

To write surface.txt anew, run these tests in one process with UPCARD_WRITE_SURFACE=1.
"""

import dataclasses
import enum
import inspect
import json
import os
import re
import shutil
from pathlib import Path

import pytest
import typer

import upcard as sdk
import upcard_referee
from tests.support.arenas import TRUSTING, Arena
from tests.support.commands import upcard, upcard_json
from tests.support.runs import PATIENT
from tests.support.sample_files import output_of
from tests.support.tournaments import write_tournament
from tests.support.viewer import fetch
from upcard import bots, env
from upcard_referee.api.results import DuelResults, Results
from upcard_referee.classroom.grades import Result
from upcard_referee.cli.app import make_app
from upcard_referee.reports.log.records import Decision
from upcard_referee.settings.run_options import FILE_KEYS

HERE = Path(__file__).parent
SURFACE = HERE / "surface.txt"
PINNED = SURFACE.read_text().splitlines()
OPERATORS = [
    "or",
    "ror",
    "and",
    "rand",
    "sub",
    "le",
    "ge",
    "lt",
    "len",
    "iter",
    "contains",
    "getitem",
]
BY_NAME = {"crosstable", "crosstable.*", "thinking", "packages", "match_points"}
"""JSON objects whose keys are data."""


def assert_pinned(prefix, found):
    found, lines = {f"{prefix} {line}" for line in found}, SURFACE.read_text().splitlines()
    pinned = {line for line in lines if line.startswith(f"{prefix} ")}
    if os.environ.get("UPCARD_WRITE_SURFACE"):
        SURFACE.write_text("".join(f"{line}\n" for line in sorted({*lines} - pinned | found)))
    assert not pinned - found, "Gone:\n" + "\n".join(sorted(pinned - found))
    assert not found - pinned, "New:\n" + "\n".join(sorted(found - pinned))


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def members(name, value):
    if inspect.isfunction(value):
        yield f"{name}{signature(value)}"
        return
    yield name
    if isinstance(value, enum.EnumType):
        yield from (f"{name}.{member.name} = {member.value}" for member in value)
    elif inspect.isclass(value) and not issubclass(value, Exception):
        if dataclasses.is_dataclass(value):
            for place, field in enumerate(dataclasses.fields(value)):
                default = "" if field.default is dataclasses.MISSING else f" = {field.default!r}"
                yield f"{name}.{field.name}{default}{'' if field.kw_only else f' (field {place})'}"
        fields = getattr(value, "__dataclass_fields__", ())
        for member in vars(value):
            public = not member.startswith("_") or member.strip("_") in OPERATORS
            if public and member not in fields:
                found = getattr(value, member)
                is_method = inspect.isfunction(found) or inspect.ismethod(found)
                yield f"{name}.{member}{signature(found) if is_method else ''}"


def test_the_sdk():
    lines = [line for name in sdk.__all__ for line in members(name, getattr(sdk, name))]
    lines += [f"bots.{name}" for name in bots.__all__]
    pinned = [line.removeprefix("sdk ") for line in PINNED if line.startswith("sdk ")]
    if not sdk.view.__file__.endswith(".py"):
        # Compiled operators have no signatures. The run on the plain source checks those.
        assert {line.split("(")[0] for line in pinned} <= {line.split("(")[0] for line in lines}
        return
    assert_pinned("sdk", lines)


def test_the_learning_environments():
    lines = [line for name in env.__all__ for line in members(name, getattr(env, name))]
    assert_pinned("env", [*lines, f"VectorEnv{signature(env.VectorEnv)}"])


def flags(words, command):
    yield words
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            many = "..." if parameter.nargs < 0 else ""
            yield f"{words} <{parameter.name}{many}>"
        else:
            value = "" if parameter.is_flag else " VALUE"
            yield from (
                f"{words} {flag}{value}" for flag in parameter.opts + parameter.secondary_opts
            )
            if parameter.envvar:
                yield f"{words} ${parameter.envvar}"
    for name, each in getattr(command, "commands", {}).items():
        yield from flags(f"{words} {name}", each)


def test_the_commands_and_the_keys_of_a_tournament_toml():
    assert_pinned("cli", flags("upcard", typer.main.get_command(make_app())))
    assert_pinned("toml", FILE_KEYS)


def fields(value, path=""):
    if isinstance(value, list):
        for each in value:
            yield from fields(each, f"{path}[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            inner = f"{path}.{'*' if path in BY_NAME else key}".lstrip(".")
            yield inner
            yield from fields(each, inner)


def printed(*words):
    text = output_of(*words)
    return [json.loads(each) for each in re.split(r"(?m)(?<=^})\n|(?<=})\n(?={)", text) if each]


def test_the_json_of_rounds():
    (standings,) = printed("standings", HERE / "format-2" / "swiss.db", "--json")
    assert_pinned(
        "json rounds", fields({key: standings[key] for key in ("rounds", "match_points")})
    )


@pytest.mark.parametrize("command", ["standings", "log", "rules", "judge"])
@pytest.mark.slow
def test_the_json_of_a_file(command, tmp_path):
    source, flag = HERE / "format-1" / "faults.db", ["--json"]
    if command == "judge":
        games = output_of("log", source, "--json")
        source, flag = tmp_path / "hands.jsonl", []
        source.write_text(games)
    assert_pinned(
        f"json {command}", [f for each in printed(command, source, *flag) for f in fields(each)]
    )


def test_the_json_of_luck():
    source = HERE / "format-1" / "faults.db"
    for name, *words in ("standings", "--rank-by", "skill"), ("log", "--luck"):
        found = [f for each in printed(name, source, "--json", *words) for f in fields(each)]
        assert_pinned(f"json {name}+luck", [f for f in found if "skill" in f or f == "luck"])


@pytest.mark.long
def test_the_json_of_analyze(tmp_path):
    path = write_tournament(
        tmp_path / "cup.db", {"a": "random", "b": "simple"}, games=2, rules=sdk.Rules(target=30)
    )
    assert_pinned("json analyze", fields(printed("analyze", path, "--bot", "a", "--json")[0]))


@pytest.mark.slow
def test_the_json_of_check_and_duel():
    quick = "--set=target=1", *PATIENT
    assert_pinned("json check", fields(upcard_json("check", "simple", "--set=players=3", *quick)))
    duel = upcard_json("duel", "simple", "random", "--elo=200", "--games=40", "--seed=1", *quick)
    assert_pinned("json duel", fields(duel))


@pytest.mark.slow
def test_the_json_and_routes_of_an_arena(tmp_path):
    arena = Arena(tmp_path)
    shutil.copytree(HERE / "format-1" / "arena", arena.folder, dirs_exist_ok=True)
    arena.invite("zoe")
    with arena.serving(TRUSTING):
        dial = arena.flags("zoe")
        assert_pinned("json arena-info", fields(upcard_json("arena", "info", *dial)))
        assert_pinned("json arena-list", fields(upcard_json("arena", "list", arena.folder)))
        (tmp_path / "broken.py").write_text("")
        answers = [upcard("submit", tmp_path / "broken.py", *dial, "--json", expect=1)]
        answers += [upcard("submit", "simple", *dial, "--json")]
        assert_pinned(
            "json submit", [f for each in answers for f in fields(json.loads(each.stdout))]
        )
        for route in "summary", "games":
            assert_pinned(f"json /api/{route}", fields(arena.page(route)))
        for route in [line.split()[1] for line in PINNED if line.startswith("route ")]:
            with fetch(f"http://{arena.web}{route}") as answer:
                assert answer.status == 200


@pytest.mark.slow
def test_the_referees_python_api_and_the_json_of_grade(tmp_path):
    names = upcard_referee.__all__
    lines = [line for name in names for line in members(name, getattr(upcard_referee, name))]
    lines += [*members("Results", Results), *members("Decision", Decision)]
    results = upcard_referee.load(HERE / "format-1" / "faults.db")
    lines += [f"Results.{name}" for name in vars(results)]
    duel = DuelResults(results.path, {"verdict": "better"}, "")
    lines += [
        f"DuelResults.{name}" for name in vars(duel).keys() - {*dir(results)} if name[0] != "_"
    ]
    lines += [f"Results.games() {key}" for key in next(results.games())]
    lines += [f"Results.hands() {key}" for key in next(results.hands())]
    assert_pinned("referee", lines)
    (tmp_path / "ann.py").write_text("")
    (students,) = printed("grade", tmp_path, "--dry-run", "--json")
    results = [f"students[].results.*.{name}" for name in Result._fields]
    assert_pinned("json grade", [*fields(students), *results])
