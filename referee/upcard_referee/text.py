"""Read text as users saved it, and make text from users and bots safe to show."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from upcard.decoding import decode
from upcard_referee.errors import InputError

# Controls that a terminal obeys, those that reorder a line, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BINARY = re.compile("[\x01-\x06]|\0[^\0]\0[^\0]\0")


def one_line(text: str) -> str:
    """Escape line breaks, and the control characters that a terminal would obey."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def lines(text: str) -> str:
    """Like `one_line`, but keeps the line breaks."""
    return "\n".join(map(one_line, text.replace("\r\n", "\n").expandtabs(4).split("\n")))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def skill_percent(score: float) -> str:
    """Format a skill score. By chance it can lie outside 0 to 1, which would puzzle a reader."""
    return f"{min(max(score, 0), 1):z.1%}"


def some_of(names: Sequence[str], most: int = 6) -> str:
    """Join names with commas, and only count those past the first few."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def command_line(*words: object) -> str:
    """A command that can be pasted into this system's shell."""
    return " ".join(map(quoted_for_windows if os.name == "nt" else _quoted, map(str, words)))


def quoted_for_windows(word: str) -> str:
    """Quote a word for both cmd and PowerShell, which give meanings to & ( ) ' ; # and more."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes are doubled where a quote follows them, or they would escape it.
    escaped = re.sub(r'(\\*)("|\Z)', r"\1\1\2", word).replace('"', '\\"')
    return f'"{escaped}"'


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w@%+=:,./-]+", word) else shlex.quote(word)


def read_text(path: Path, most_bytes: int) -> str:
    """Return a file's text, with LF at the end of each line. Raises InputError."""
    return re.sub(r"\r\n?", "\n", text_of(read_bytes(path, most_bytes), path))


def text_of(content: bytes, path: Path) -> str:
    text = decode(content)
    if _BINARY.search(text):
        raise InputError(f"{path} is not text.", hint="Save it as UTF-8, if it is the right file.")
    return text


def read_bytes(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > most_bytes:
        raise InputError(f"{path} is larger than {most_bytes:,} bytes. Is it the right file?")
    return content
