import sys

import pytest

from upcard.client.loading import LoadError, load_bot

SIMPLE = "from upcard.bots import Simple\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])

    def load(source, name="my bot.py"):
        (tmp_path / name).write_bytes(source.encode())
        return load_bot(tmp_path / name)

    yield load
    for module in "upcard_bot", "sibling_of_a_bot":
        sys.modules.pop(module, None)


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
