import re
import subprocess
import sys

import pytest

from tests.support.bot_files import load_bot
from tests.support.commands import ROOT, upcard
from upcard_referee.authoring.new import write_bot
from upcard_referee.errors import InputError


def run_its_tests(folder):
    return subprocess.run([sys.executable, folder / "test_bot.py"], capture_output=True, text=True)


@pytest.mark.slow
def test_the_new_tests_pass_and_notice_a_broken_bot(tmp_path):
    said = upcard("new", "my bot", cwd=tmp_path).stdout
    assert "upcard check 'my bot'" in said
    folder = tmp_path / "my bot"
    assert run_its_tests(folder).returncode == 0
    bot = folder / "bot.py"
    bot.write_text(bot.read_text().replace("Pile.DISCARD", "Pile.STOCK"))
    assert "FAIL: test_takes_a_card" in run_its_tests(folder).stderr


@pytest.mark.slow
def test_the_new_tests_catch_the_tutorials_bug_and_pass_once_it_is_fixed(tmp_path):
    folder = write_bot(str(tmp_path / "mybot"))
    tutorial = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    (buggy,) = [
        code for code in re.findall(r"(?s)```python\n(.*?)```", tutorial) if "def cost" in code
    ]
    (folder / "bot.py").write_text(buggy)
    assert "FAIL: test_keeps_a_card_that_it_just_took" in run_its_tests(folder).stderr
    (folder / "bot.py").write_text(buggy.replace("min(view.hand,", "min(view.legal_discards,"))
    assert run_its_tests(folder).returncode == 0


@pytest.mark.parametrize(
    ("name", "folder", "class_name"),
    [
        ("card-shark", "card-shark", "CardShark"),
        ("shark.py", "shark", "Shark"),
        ("bots/v2/", "bots/v2", "V2"),
        ("2fast", "2fast", "MyBot"),
        ("none", "none", "MyBot"),
        ("Žofie", "Žofie", "Žofie"),
        ("$x'\"", "$x'\"", "X"),
    ],
)
def test_any_name_gives_a_bot_that_loads(tmp_path, monkeypatch, name, folder, class_name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_bot(name)
    assert load_bot(tmp_path / folder / "bot.py").__name__ == class_name


@pytest.mark.parametrize(
    "name", ["", ".", "..", "Simple", "remote:x", "x" * 65, "a\nb", "taken", "taken/bot.py/x"]
)
def test_a_bad_name_is_refused_and_nothing_is_overwritten(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    mine = tmp_path / "taken" / "bot.py"
    mine.parent.mkdir()
    mine.write_text("mine")
    with pytest.raises(InputError):
        write_bot(name)
    assert sorted(tmp_path.rglob("*")) == [mine.parent, mine]
    assert mine.read_text() == "mine"
