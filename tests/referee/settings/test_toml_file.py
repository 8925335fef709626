import pytest

from upcard_referee.errors import InputError
from upcard_referee.settings.toml_file import read_toml


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "x.toml").write_text(text, encoding="utf-8")
        return read_toml(tmp_path / "x.toml")

    return read


@pytest.mark.parametrize(
    "line",
    [
        r'out = "results\new.db"',
        r'bots = ["simple", "bots\tom"]',
        r'script = "src\bot.py"',
        r'command = "bin\run.exe --fast"',
        r'out = "C:\temp\results.db"',
        r'out = "C:\Users\ann\cup.db"',
    ],
)
def test_a_windows_path_in_double_quotes_is_never_misread(read, line):
    with pytest.raises(InputError, match="single quotes"):
        read(line)


def test_other_backslashes_and_line_breaks_keep_their_meaning(read):
    text = r"""
    a = 'src\bot.py'  # not "src\bot.py"
    b = "src\\bot.py"
    c = "sh -c 'printf pass\n'"
    d = '''node
bot.js'''
    """
    expected = [r"src\bot.py", r"src\bot.py", "sh -c 'printf pass\n'", "node\nbot.js"]
    assert list(read(text).values()) == expected


def test_a_seed_is_never_taken_for_a_path(read):
    assert read(r'seed = "a\tbc"') == {"seed": "a\tbc"}


def test_an_error_quotes_the_line(read):
    with pytest.raises(InputError, match=r"line 2.*\n  command = node bot.js\n.*double quotes"):
        read("tables = 2\ncommand = node bot.js\n")
