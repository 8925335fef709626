import hashlib
from dataclasses import replace
from itertools import count

import pytest

from tests.support.bot_files import write
from tests.support.tournaments import write_tournament
from upcard_referee import limits
from upcard_referee.bots.code_copy import copy_code
from upcard_referee.bots.spec import parse_bot

BOT = "import upcard\nclass Random(upcard.Bot): pass"


@pytest.fixture
def home(tmp_path):
    return write(tmp_path / "home", {"notes.txt": ""})


@pytest.fixture
def copy(home, tmp_path):
    numbers = count()

    def copy(bot, others=(), digest=""):
        entry = replace(parse_bot(bot, home), digest=digest)
        field = [parse_bot(each, home) for each in others]
        return copy_code(entry, tmp_path / str(next(numbers)), field)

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
        ("importlib.import_module('style')", {"style.py": "import odds", "odds.py": ""}),
        ("importlib.import_module(f'style_{n}')", {"style_a.py": "", "style_b.py": ""}),
        ("from queue import Ranked", {"queue.py": "class Ranked: pass"}),
        ("open('w[1].json')", {"w[1].json": ""}),
        ("Path(__file__).parent / 'data' / name", {"data/a": "", "data/b/c": ""}),
        ("open('./data/a')", {"data/a": ""}),
        ("open(f'{HERE}/w_{n}.npz')", {"w_1.npz": "", "w_2.npz": ""}),
        ("open(HERE + '/w.npz')", {"w.npz": ""}),
        ("open('w%d.npz' % n)", {"w1.npz": ""}),
        ("HERE.glob('*.npz')", {"w.npz": ""}),
        ("Path(__file__).with_suffix('.json')", {"me.json": ""}),
        ("open(f'logs/{pid}.txt', 'w')", {"logs/": ""}),
        ("open('logs/new.txt', 'w')", {"logs/": ""}),
        ("os.system('./engine --fast')", {"engine": ""}),
        ("", {"requirements.txt": "-r more.txt", "more.txt": ""}),
    ],
)
def test_a_file_comes_with_what_it_uses_and_nothing_else(home, copy, code, beside):
    write(home, {"me.py": code, "rival.py": "", "random.py": BOT, "old/x": "", **beside})
    assert names_in(copy("me.py")) == {"me.py", *beside}


def test_a_file_never_takes_hidden_files_seeds_or_what_is_outside_its_folder(home, copy):
    named = {".env": "", "cup.toml": "bots = []", "arena/entrants.db": "", "../outside.txt": ""}
    write(home, {**named, "me.py": f"x = {[*named, 'arena', 'cup.db', str(home / 'notes.txt')]}"})
    write_tournament(home / "cup.db", {"a": "simple", "b": "simple"}, stop_after=0)
    assert names_in(copy("me.py")) == {"me.py"}


def test_in_a_sandbox_a_file_gets_nothing_of_another_entrants(home, copy):
    theirs = ["ann.py", "ann_weights.npz", "bo/bot.py", "cy/hw/bot.py", "cy/essay.txt", "di.zip"]
    code = f"import ann, bo, odds\nx = {[*theirs, 'link', 'me_weights.npz']}\nglob('*.txt')"
    write(
        home, dict.fromkeys([*theirs, "../di/bot.py", "odds.py", "me_weights.npz", "../secret"], "")
    )
    write(home, {"me.py": code})
    (home / "link").symlink_to(home.parent / "secret")
    program = copy("me.py", ["me.py", "v2=me.py:hope=1", "ann.py", "bo", "cy/hw", "../di"])
    assert names_in(program) == {"me.py", "odds.py", "me_weights.npz"}
    assert "takes me_weights.npz, odds.py into the sandbox" in program.notices[0]
    assert (
        "names ann.py, ann_weights.npz, bo, cy, di.zip, link and 1 more, which"
        in program.notices[1]
    )


def test_the_digest_of_a_file_covers_its_modules_but_not_its_data(home, copy):
    write(home, {"me.py": "import odds; open('log.txt')", "odds.py": "", "log.txt": ""})
    first = copy("me.py").entry.digest
    write(home, {"log.txt": "changed"})
    assert copy("me.py", digest=first).entry.digest == first
    write(home, {"odds.py": "changed"})
    assert copy("me.py", digest=first).entry.digest != first


def test_a_file_that_release_1_sandboxed_alone_resumes_alone(home, copy):
    write(home, {"me.py": "import odds", "odds.py": ""})
    stored = hashlib.sha256(b"me.py\0" + hashlib.sha256(b"import odds").digest()).hexdigest()
    program = copy("me.py", ["me.py"], digest=stored)
    assert (program.entry.digest, names_in(program)) == (stored, {"me.py"})


def test_a_folder_comes_whole_but_for_caches_venvs_and_tournament_files(home, copy):
    clutter = ["__pycache__/bot.pyc", ".git/HEAD", "env/pyvenv.cfg", "cup.db-wal"]
    write(home / "me", dict.fromkeys(["bot.py", "data/own.db", "logs/", *clutter], ""))
    write_tournament(home / "me" / "cup.db", {"a": "simple", "b": "simple"}, stop_after=0)
    program = copy("me")
    assert names_in(program) == {"bot.py", "data/own.db", "logs/"}
    assert (program.folder / "bot.py").stat().st_mtime == (home / "me/bot.py").stat().st_mtime


def test_an_oversized_folder_is_refused_and_oversized_data_is_passed_over(home, copy):
    write(home / "me", {"bot.py": "print('huge')"})
    with (home / "me" / "huge").open("wb") as file:
        file.truncate(limits.BOT_FOLDER_BYTES + 1)
    assert "over the limit" in copy("me").problem
    assert names_in(copy("me/bot.py")) == {"bot.py"}
