import pytest

from upcard_referee.cli.app import repaired
from upcard_referee.text import quoted_for_windows


def test_a_quoted_folder_that_ends_in_a_backslash_does_not_swallow_the_line():
    line = r'"C:\My Python\python.exe" upcard.exe run ".\my bot\" v2="b c\" --out "a b.db"'
    misread = ["run", r'.\my bot" v2=b', 'c"', "--out", "a b.db"]
    assert repaired(line, misread, 2) == ["run", ".\\my bot\\", "v2=b c\\", "--out", "a b.db"]


@pytest.mark.parametrize("word", [r'"say \"hi\""', r"\"hi\"", r'"a\"b" "c\\"', r"hi\""])
def test_a_quote_that_was_escaped_on_purpose_is_kept(word):
    assert repaired(f"python upcard {word}", ["as read"], 2) == ["as read"]


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\José\cup-1.db", r"C:\José\cup-1.db"),
        ("R&D.db", '"R&D.db"'),
        ("bot(1).py", '"bot(1).py"'),
        ("O'Neil", '"O\'Neil"'),
        ("my bot\\", r'"my bot\\"'),
        ('a"b', r'"a\"b"'),
        ("", '""'),
    ],
)
def test_printed_commands_quote_what_cmd_or_powershell_would_interpret(word, typed):
    assert quoted_for_windows(word) == typed
