"""The terminal: results go to stdout, and progress to stderr."""

import os
import sys

from rich.console import Console

_PIPE_WIDTH = 10_000  # a pipe has no edge to wrap at


def _console(*, stderr: bool) -> Console:
    """Strings are never read as markup. Pass users' text through `text.one_line` as well."""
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


def progress() -> Console:
    return _console(stderr=True)
