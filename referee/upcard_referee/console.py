"""The terminal: results go to stdout, and remarks and progress to stderr."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from typing import TYPE_CHECKING

from upcard_referee.text import lines

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.table import Table
    from rich.text import Text

_PIPE_WIDTH = 10_000  # a pipe has no edge to wrap at
SECONDS_BETWEEN_LINES = 10.0


def _console(*, stderr: bool) -> Console:
    """Strings are never read as markup. Pass users' text through `text.one_line` as well."""
    from rich.console import Console  # It is slow to import, and `--json` needs none of it.

    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",  # Rich would keep bold
        width=None if on_terminal else _PIPE_WIDTH,
    )


def results() -> Console:
    return _console(stderr=False)


@cache
def progress() -> Console:
    """There is one console for stderr, so that what is said appears above a progress bar."""
    return _console(stderr=True)


def say(text: str, style: str = "") -> None:
    """Tell the user something on stderr. Control characters are escaped, and no line is wrapped."""
    with suppress(OSError):  # A closed terminal must not stop the games.
        if sys.stderr.isatty():
            progress().print(lines(text), style=style, soft_wrap=True)
        else:
            print(lines(text), file=sys.stderr, flush=True)


class ProgressLine:
    """Call it with the amount done and the total. It shows nothing before the first call."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._text = ""
        self._bar: Progress | None = None
        self._closed = threading.Event()

    def __call__(self, done: int, total: int, text: str = "") -> None:
        """`text` takes the place of the label and the count."""
        is_first = not self._text
        self._text = text or f"{self._label}: {done:,}/{total:,}"
        if is_first and sys.stderr.isatty():
            self._bar = _new_bar()
        elif is_first:
            threading.Thread(target=self._print_lines, daemon=True).start()
        if bar := self._bar:
            bar.update(bar.task_ids[0], completed=done, total=total, description=self._text)
            bar.start()

    def close(self) -> None:
        self._closed.set()
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _print_lines(self) -> None:
        """Go by the clock, so that work that reports nothing for a while does not look hung."""
        while not self._closed.wait(SECONDS_BETWEEN_LINES):
            say(self._text)


def progress_bar(label: str = "") -> closing[ProgressLine]:
    """A terminal gets a bar that disappears at the end, and a log gets a line now and then."""
    return closing(ProgressLine(label))


def _new_bar() -> Progress:
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(bar_width=30),
        TextColumn("{task.description}", markup=False),
        console=progress(),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    bar.add_task("")
    return bar


def table_lines(out: Console, table: Table) -> Iterator[Text]:
    """Lay a table out as lines with no spaces at their ends."""
    from rich.text import Text

    for segments in out.render_lines(table, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        yield line
