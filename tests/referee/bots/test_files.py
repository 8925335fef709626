import hashlib
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from tests.support.bot_files import write
from tests.support.submissions import notebook
from tests.support.tournaments import write_tournament
from upcard_referee import limits
from upcard_referee.bots.files import BotFiles, copy_code
from upcard_referee.bots.spec import parse_bot

BOT = "import upcard\nclass Random(upcard.Bot): pass"


@pytest.fixture
def home(tmp_path):
    return write(tmp_path / "home", {"notes.txt": ""})


@pytest.fixture
def copy(home, tmp_path):
    numbers = count()

    def copy(bot, digest=""):
        entry = replace(parse_bot(bot, home), digest=digest)
        return copy_code(entry, tmp_path / str(next(numbers)))

    return copy


def names_in(program):
    paths = [path for path in program.folder.rglob("*") if not any(path.glob("*"))]
    return {path.relative_to(program.folder).as_posix() + "/" * path.is_dir() for path in paths}


@pytest.mark.parametrize(
    ("code", "beside"),
    [
        ("import odds, random", {"odds.py": "from tables import big", "tables/big.py": ""}),
        ("import fast", {"fast.cpython-311-x86_64-linux-gnu.so": "", "fast.pyd": ""}),
        ("from . import a\nfrom .b import c", {"a.py": "", "b.py": "", "__init__.py": ""}),
        ("import lib.cards.odds", {"lib/cards/odds.py": ""}),
        ("import odds".encode("utf-16"), {"odds.py": ""}),
        ("from queue import Ranked", {"queue.py": "class Ranked: pass"}),
        ("import tables", {"tables/__init__.py": "", "tables/odds.json": ""}),
        ("", {"requirements.txt": "-r more.txt", "more.txt": ""}),
    ],
)
def test_a_file_comes_with_what_it_uses_and_nothing_else(home, copy, code, beside):
    write(home, {"me.py": code, "rival.py": "", "random.py": BOT, "old/x": "", **beside})
    assert names_in(copy("me.py")) == {"me.py", *beside}


def test_a_file_gets_nothing_by_naming_it(home, copy):
    named = {"data/a": "", "grades.xlsx": "", "rival.py": "", "w.npz": ""}
    write(home, {**named, "me.py": f"x = {{'data': 0}}, {list(named)}, glob('*.npz')"})
    assert names_in(copy("me.py")) == {"me.py"}


def test_a_notebook_comes_with_the_modules_that_it_imports(home, copy):
    cells = "!pip install x\nimport odds, os", "from tables import (\n    big,\n)", "ls"
    write(home, {"me.ipynb": notebook(*cells), "odds.py": "", "tables.py": "", "rival.py": ""})
    assert BotFiles.of(home / "me.ipynb").paths == [
        *map(Path, ["me.ipynb", "odds.py", "tables.py"])
    ]


def test_the_digest_of_a_file_covers_its_modules_but_not_its_data(home, copy):
    write(home, {"me.py": "import odds; open('log.txt')", "odds.py": "", "log.txt": ""})
    first = copy("me.py").entry.digest
    write(home, {"log.txt": "changed"})
    assert copy("me.py", digest=first).entry.digest == first
    write(home, {"odds.py": "changed"})
    assert copy("me.py", digest=first).entry.digest != first


def test_a_folder_that_was_stored_with_more_clutter_keeps_its_digest(home, copy):
    files = {".vscode/settings.json": b"{}", "bot.py": b""}
    write(home / "me", files)
    parts = (name.encode() + b"\0" + hashlib.sha256(data).digest() for name, data in files.items())
    stored = hashlib.sha256(b"".join(parts)).hexdigest()
    assert copy("me").entry.digest != stored == copy("me", digest=stored).entry.digest
    write(home / "me", {"bot.py": "changed"})
    assert copy("me", digest=stored).entry.digest != stored


def test_a_file_that_was_stored_without_its_modules_resumes_without_them(home, copy):
    write(home, {"me.py": "import odds", "odds.py": ""})
    stored = hashlib.sha256(b"me.py\0" + hashlib.sha256(b"import odds").digest()).hexdigest()
    program = copy("me.py", digest=stored)
    assert (program.entry.digest, names_in(program)) == (stored, {"me.py"})


def test_a_folder_comes_whole_but_for_caches_venvs_and_tournament_files(home, copy):
    clutter = ["__pycache__/bot.pyc", ".git/HEAD", "env/pyvenv.cfg", "cup.db-wal"]
    write(
        home / "me", dict.fromkeys(["bot.py", "data/own.db", "logs/", "config.toml", *clutter], "")
    )
    write_tournament(home / "me" / "cup.db", {"a": "simple", "b": "simple"}, stop_after=0)
    program = copy("me")
    assert names_in(program) == {"bot.py", "data/own.db", "logs/", "config.toml"}
    assert (program.folder / "bot.py").stat().st_mtime == (home / "me/bot.py").stat().st_mtime


def test_an_oversized_folder_is_refused(home, copy):
    write(home / "me", {"bot.py": "print('huge')"})
    with (home / "me" / "huge").open("wb") as file:
        file.truncate(limits.BOT_FOLDER_BYTES + 1)
    assert "over the limit" in copy("me").problem
    assert names_in(copy("me/bot.py")) == {"bot.py"}
