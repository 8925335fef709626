"""Print the standings, as JSON or as tables.

The standings as CSV that a spreadsheet opens cleanly.
"""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from upcard_referee import console
from upcard_referee.reports.standings.compute import standings
from upcard_referee.reports.standings.model import Faults, Row, Standings
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.results import fault_message
from upcard_referee.text import one_line


def with_progress_bar(store: Store, rank_by: str | None = None) -> Standings:
    """Compute the standings, and show the progress of any luck that has to be worked out."""
    with console.progress_bar("Measuring luck") as progress:
        return standings(store, rank_by, progress)


def print_standings(path: Path, as_json: bool = False, rank_by: str | None = None) -> Standings:
    """Print everything about a file's standings on stdout."""
    with open_store(path) as store:
        result = with_progress_bar(store, rank_by)
        examples = {each: fault_message(store, each.first_game, each.bot) for each in result.faults}
        extendable = not store.meta("arena") and not result.rounds
    show(result, as_json, path, examples, extendable=extendable)
    return result


def show(
    result: Standings,
    as_json: bool = False,
    path: Path | None = None,
    examples: Mapping[Faults, str] | None = None,
    *,
    extendable: bool = False,
) -> None:
    if as_json:
        print(json.dumps(result.to_json(), allow_nan=False))
        return
    from upcard_referee.reports.standings.terminal import print_tables

    print_tables(result, path, examples, extendable=extendable)


_FORMULA = r'[\s"]*[-+=@＝＋－＠]'
_FORMULA_AFTER_SEMICOLON = re.compile(f";(?={_FORMULA})")
_NOT_PLAIN_TEXT = re.compile(rf"{_FORMULA}|[\d.][\d.,:/ %e+-]*$|(true|false)$", re.IGNORECASE)


def standings_csv(result: Standings) -> bytes:
    """The columns are the keys of a row in the JSON."""
    rows = [row.to_json() for row in result.rows]
    always = [name for name in Row._fields if not name.startswith("skill_")]
    return csv_bytes(rows[0] if rows else always, (row.values() for row in rows))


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
