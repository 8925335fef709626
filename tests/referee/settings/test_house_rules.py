import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upcard import Rules
from upcard.rules.settings import SETTINGS
from upcard_referee import limits
from upcard_referee.errors import InputError
from upcard_referee.settings.conditions import choose_rules

CLUB = '# Our club\npreset = "standard"\ntarget = 250\nknock_limit = "upcard"\nlayoffs = false\n'
CLUB_RULES = replace(Rules.preset("standard"), target=250, knock_limit="upcard", layoffs=False)


@pytest.fixture
def from_file(tmp_path):
    def read(content, *assignments):
        path = tmp_path / "our rules.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return choose_rules(str(path), assignments)

    return read


def test_the_default_is_basic_and_a_preset_is_found_in_any_case():
    assert choose_rules(None) == Rules()
    assert choose_rules(" EAAI") == Rules.preset("eaai")


@pytest.mark.parametrize(
    ("assignment", "setting"),
    [
        ("target=50", {"target": 50}),
        (" Gin-Bonus = 20 ", {"gin_bonus": 20}),
        ("layoffs=True", {"layoffs": True}),
        ("layoffs=yes", {"layoffs": True}),
        ('tie="undercut"', {"tie": "undercut"}),
        ("knock_limit=UPCARD", {"knock_limit": "upcard"}),
    ],
)
def test_set_takes_values_as_people_type_them(assignment, setting):
    assert choose_rules(None, [assignment]) == Rules(**setting)


def test_set_overrides_the_file_and_the_last_one_wins(from_file):
    assert from_file(CLUB, "target=1", "target=2") == replace(CLUB_RULES, target=2)


@pytest.mark.parametrize(
    "content",
    [
        CLUB,
        CLUB.replace("\n", "\r\n").encode("utf-8-sig"),
        CLUB.encode("utf-16"),
        CLUB.upper(),
        CLUB.replace('"standard"', "“standard”"),
        CLUB.replace("250", "250.0").replace("knock_limit", "knock-limit"),
        CLUB.replace("250", '"250"'),
        "[rules]\n" + CLUB,
    ],
)
def test_a_file_is_read_however_it_was_saved(from_file, content):
    assert from_file(content) == CLUB_RULES


@pytest.mark.parametrize(
    ("name", "assignment", "words"),
    [
        ("standrad", "target=5", "Did you mean standard?"),
        ("missing.toml", "target=5", "Cannot read missing.toml"),
        (None, "layofs=true", "Did you mean layoffs?"),
        (None, "target", "KEY=VALUE"),
        (None, "target=0", "target must be a whole number from 1 to 10000"),
        (None, "target=" + "9" * 5000, "target must be"),
        (None, "players=5", "from 2 to 4"),
        (None, "wall=brick", '"dead" or "showdown"'),
        (None, "layoffs=maybe", "true or false"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_the_way_out(name, assignment, words):
    with pytest.raises(InputError, match=words):
        choose_rules(name, [assignment])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("targt = 5", "Did you mean target?"),
        ("target = 5\nTarget = 6", "sets target twice"),
        ("target = 5.5", "target must be"),
        ("preset = 0x" + "f" * 5000, "preset must be a name"),
        ("tie = undercut", "not valid TOML"),
        ("wall = " + "[" * 5000, "not valid TOML"),
        ("#" * (limits.SETTINGS_FILE_BYTES + 1), "larger than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_a_file_names_the_file(from_file, content, words):
    with pytest.raises(InputError, match=f"our rules.toml.*{words}"):
        from_file(content)


@settings(max_examples=300)
@given(st.sampled_from([*SETTINGS, "", "x"]), st.text("019-+.e \"'=٣truen\0\udc80", max_size=6))
def test_any_assignment_is_taken_or_refused(key, value):
    try:
        rules = choose_rules(None, [f"{key}={value}"])
    except InputError as error:
        assert str(error).startswith("--set")
    else:
        assert replace(rules, **{key: getattr(Rules(), key)}) == Rules()


def test_any_damage_to_a_file_is_taken_or_refused(from_file):
    rng, outcomes = random.Random(1), set()
    scraps = [b"", b"\xff", b"\0", b"[", b"{}", b"\n", b".", b"=", b'"', b"nan", b"1979-05-27"]
    for _ in range(500):
        content = bytearray(CLUB.encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randrange(9)] = rng.choice(scraps)
        try:
            outcomes.add(type(from_file(bytes(content))))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {Rules, InputError}
