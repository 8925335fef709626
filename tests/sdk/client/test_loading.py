import linecache

import pytest

from tests.support.bot_files import load_bot, loading_undone, write
from upcard.client.loading import LoadError, SettingError, find_bot, load_from_arguments

SIMPLE = "from upcard.bots import Simple\n"


@pytest.fixture(autouse=True)
def _undo_loading(tmp_path):
    with loading_undone(tmp_path):
        yield


@pytest.fixture
def load(tmp_path):
    return lambda source, name="my bot.py": load_bot(write(tmp_path, {name: source}) / name)


@pytest.mark.parametrize(
    ("source", "found"),
    [
        (SIMPLE + "class Mine(Simple): pass", "Mine"),
        (SIMPLE + "class Base(Simple): pass\nclass Mine(Base): pass\nAlias = Mine", "Mine"),
        ("from upcard.bots import *\nclass Mine(Simple): pass", "Mine"),
        ("from upcard.bots import Expert", "Expert"),
        ("\ufeff" + SIMPLE.replace("\n", "\r\n") + "class Mine(Simple): pass\r\n", "Mine"),
        (SIMPLE + "class Mine(Simple): pass\nif __name__ == '__main__': 1 / 0", "Mine"),
        ("import upcard\nclass Mine(upcard.Bot):\n def decide_batch(cls, turns): ...", "Mine"),
    ],
)
def test_the_files_own_most_derived_bot_is_found(load, source, found):
    assert load(source).__name__ == found


@pytest.mark.parametrize(
    ("source", "last_line"),
    [
        ("import upcard", "has no subclass of upcard.Bot"),
        (SIMPLE + "class A(Simple): pass\nclass B(Simple): pass", "several bots (A, B)"),
        ("import upcard\nclass A(upcard.Bot):\n def draw(self, view): ...", "A has no discard"),
        ("def broken(:", "SyntaxError"),
        ("import not_installed_anywhere", "ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        (SIMPLE + "class A(Simple):\n @classmethod\n def setup(cls): 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_file_that_gives_no_bot_says_why_without_the_sdks_own_frames(load, source, last_line):
    with pytest.raises(LoadError) as caught:
        load(source)
    assert last_line in str(caught.value).splitlines()[-1]
    assert "loading.py" not in str(caught.value)


def test_a_bot_imports_its_siblings_and_is_set_up(load, tmp_path):
    (tmp_path / "sibling_of_a_bot.py").write_text("MODEL = 7")
    source = "class A(Simple):\n @classmethod\n def setup(cls): cls.model = MODEL"
    assert load(SIMPLE + "from sibling_of_a_bot import MODEL\n" + source).model == 7


def test_a_bot_named_like_a_standard_module_can_still_import_it(load):
    source = SIMPLE + "import random\nclass A(Simple): luck = random.Random(1).random()"
    assert 0 < load(source, "random.py").luck < 1


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_a_bot_and_its_helper_load_as_windows_saves_them(load, tmp_path, encoding):
    write(tmp_path, {"words.py": "MOTTO = 'grüß'\r\n".encode(encoding)})
    source = SIMPLE + "import words\r\nclass A(Simple): motto = words.MOTTO + 'é'\r\n"
    assert load(source.encode(encoding), "Bot.PY").motto == "grüßé"
    with pytest.raises(LoadError, match="1 / 0  # é"):
        load("1 / 0  # é".encode(encoding))


def test_a_helper_is_compiled_once_and_its_tracebacks_keep_their_lines(load, tmp_path):
    write(tmp_path, {"odds.py": "1 / 0  # é".encode("utf-16")})
    for _ in "compiled", "cached":
        linecache.clearcache()
        with pytest.raises(LoadError, match="1 / 0  # é"):
            load("import odds")
        assert list(tmp_path.glob("__pycache__/odds.*.pyc"))


@pytest.mark.parametrize("init", ["", "from .bot import A"])
def test_relative_imports_work_and_the_file_runs_once(load, tmp_path, init):
    write(tmp_path, {"__init__.py": init, "helper.py": "RUNS = []"})
    source = SIMPLE + "from .helper import RUNS\nRUNS.append(1)\nclass A(Simple): runs = RUNS"
    assert load(source, "bot.py").runs == [1]


def test_a_helper_named_like_a_standard_module_is_used_only_if_it_is_meant(tmp_path):
    source = "import random, queue\nclass A(Simple): found = random.Random(1).random(), queue.OWN"
    files = {"me.py": SIMPLE + source, "queue.py": "OWN = 7"}
    write(tmp_path, files | {"random.py": SIMPLE + "class Random(Simple): pass"})
    assert load_bot(tmp_path / "me.py").found[1] == 7


def test_a_copy_runs_under_its_original_paths_whatever_happens_to_the_original(tmp_path):
    source = "import inspect, lib.odds\nclass A(Simple): seen = __file__, lib.odds.SEEN"
    odds = "import inspect\nSEEN = __file__, inspect.getfile(inspect.currentframe())"
    write(tmp_path / "copy", {"me.py": SIMPLE + source, "lib/__init__.py": "", "lib/odds.py": odds})
    home = write(tmp_path / "home", {"me.py": "edited", "lib/odds.py": "edited"})
    bot = load_from_arguments("file", str(tmp_path / "copy/me.py"), str(home / "me.py"))
    assert bot.seen == (str(home / "me.py"), (str(home / "lib/odds.py"),) * 2)
    assert not list(tmp_path.rglob("*.pyc"))  # The edited original must not get the copy's code.


def test_a_named_class_plays_with_its_parameters_set_before_setup(tmp_path):
    source = "class A(Simple):\n hope = 1.0\n @classmethod\n def setup(cls): cls.seen = cls.hope\n"
    path = str(write(tmp_path, {"me.py": SIMPLE + source + "class B(A): pass"}) / "me.py")
    bot = load_from_arguments("file", path, "", "A", "hope=0.2")
    assert (bot.__name__, bot.seen) == ("A", 0.2)
    assert find_bot("file", path)[1] == ["A"]
    with pytest.raises(SettingError, match=r"no bot class 'b'\. Did you mean B"):
        find_bot("file", path, "", "b")
