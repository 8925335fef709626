"""Write CSV that a spreadsheet opens cleanly, and in which users' text stays text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from upcard_referee.text import one_line

_FORMULA = r'[\s"]*[-+=@＝＋－＠]'
_FORMULA_AFTER_SEMICOLON = re.compile(f";(?={_FORMULA})")
_NOT_PLAIN_TEXT = re.compile(rf"{_FORMULA}|[\d.][\d.,:/ %e+-]*$|(true|false)$", re.IGNORECASE)


def csv_bytes(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """UTF-8 with a byte order mark, without which Excel assumes the local code page."""
    return b"".join(csv_lines(header, rows))


def csv_lines(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Yield the bytes of `csv_bytes` a row at a time, for a table too long to hold in memory."""
    yield codecs.BOM_UTF8
    for row in chain([header], rows):
        text = io.StringIO()
        csv.writer(text).writerow(map(_cell, row))
        yield text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return f"{value:z.6f}".rstrip("0").rstrip(".")
    return _as_text(value) if isinstance(value, str) else value


def _as_text(name: str) -> str:
    """An apostrophe keeps a name from being run as a formula, or changed into a number."""
    name = one_line(name)
    # Where the comma is the decimal sign, a spreadsheet splits cells at semicolons instead.
    name = _FORMULA_AFTER_SEMICOLON.sub(";'", name)
    return f"'{name}" if _NOT_PLAIN_TEXT.match(name) else name
