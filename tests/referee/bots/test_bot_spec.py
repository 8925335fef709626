import json

import pytest

from upcard_referee.bots.spec import as_json, numbered, parse_bot, settings_of
from upcard_referee.errors import InputError


@pytest.fixture
def parse(tmp_path):
    (tmp_path / "team").mkdir()
    for name in "mybot.py", "lr=3.py", "team/bot.py":
        (tmp_path / name).touch()
    return lambda given: parse_bot(given, tmp_path)


@pytest.mark.parametrize(
    ("given", "name", "settings"),
    [
        ("lr=3.py", "lr=3", []),
        ("mine=lr=3.py", "mine", []),
        ("Remote:Zoë", "Zoë", []),
        ("far=remote:x", "far", []),
        ("a:b=simple", "a:b", []),
        ("expert:old=mybot.py", "expert:old", []),
        ("mybot.py:", "mybot", []),
        ("mybot.py:Sparring", "mybot:Sparring", ["Sparring"]),
        ("mybot.py:hope=0.2,depth=3", "mybot:hope=0.2,depth=3", ["hope=0.2", "depth=3"]),
        ("v2=mybot.py:Sparring,hope=0.2", "v2", ["Sparring", "hope=0.2"]),
        ("v2=mybot.py: Sparring, max-depth = 3,", "v2", ["Sparring", "max_depth=3"]),
        ("v2=team/:hope=0.2", "v2", ["hope=0.2"]),
        ("lr=3.py:hope=1", "lr=3:hope=1", ["hope=1"]),
        ("mybot.py:against=simple", "mybot:against=simple", ["against=simple"]),
        (r"v2=mybot.py:path=C:\w.npz,sizes=[1,2]", "v2", [r"path=C:\w.npz", "sizes=[1,2]"]),
        ("expert:care=2", "expert:care=2", ["care=2"]),
    ],
)
def test_a_bot_argument_gives_a_name_a_class_and_parameters(parse, given, name, settings):
    entry = parse(given)
    assert (entry.name, settings_of(entry)) == (name, settings)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("gone.py:hope=0.2", "no bot at 'gone.py'"),
        ("v2=gone.py:hope=0.2", "no bot at 'gone.py'"),
        ("simpel:hope=0.2", "Did you mean simple"),
        ("mybot.py:0.2", "as in mybot.py:Sparring,hope=0.2"),
        ("mybot.py:a=1,a=2", "given twice"),
        ("hope=0.2", "as in mybot.py:hope=0.2"),
        ("simple:Sparring", "house bot"),
        ("mybot.py:a=" + "1" * 2000, "at most 2,000"),
        ("mybot.py:a=\x1b[2J", "one line"),
        ("\x1b[2J=simple", "control character"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_argument_says_what_is_wrong(parse, given, message):
    with pytest.raises(InputError, match=message):
        parse(given)


def test_settings_of_one_file_get_names_of_their_own_even_when_they_are_long(parse):
    assert len(numbered(parse(f"mybot.py:{'x' * 80}={value}") for value in range(10))) == 10


def test_a_field_has_a_limit():
    with pytest.raises(InputError, match="the limit is 256"):
        numbered(parse_bot(f"{number}=simple") for number in range(257))


def test_a_command_gets_numbers_and_switches_as_such(parse):
    entry = parse('team:a=0.2,b=3,c=True,d=fast,e=[1,2],f=.5,g=NaN,h="7"')
    expected = {"a": 0.2, "b": 3, "c": True, "d": "fast", "e": [1, 2], "f": 0.5, "g": "NaN"}
    assert json.loads(as_json(entry)) == expected | {"h": "7"}


def test_a_file_in_another_language_is_told_of_its_folder(tmp_path):
    (tmp_path / "bot.c").touch()
    with pytest.raises(InputError, match=r"a folder with a bot\.toml that says how to start it"):
        parse_bot("bot.c", tmp_path)
    (tmp_path / "bot.toml").touch()
    with pytest.raises(InputError, match="Give its folder"):
        parse_bot("bot.c", tmp_path)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("mybot", "There is a mybot.py. Give that name."),
        ("notes.py", "There is a notes.py.txt. Rename that file."),
        ("'my", "double quotes"),
        (r"bots\x", r"at 'bots\x'. Check the path."),
    ],
)
def test_a_missing_bot_gets_advice_for_the_usual_slips(parse, tmp_path, given, words):
    (tmp_path / "notes.py.txt").touch()
    with pytest.raises(InputError) as refused:
        parse(given)
    assert words in str(refused.value)
