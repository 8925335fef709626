"""`upcard standings`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upcard_referee.cli import options
from upcard_referee.errors import InputError


def standings(
    file: Annotated[Path, Argument(metavar="FILE", help="A tournament file.", show_default=False)],
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV for a spreadsheet.")] = False,
) -> None:
    """Show the standings of a tournament or an arena."""
    from upcard_referee.standings import compute, spreadsheet, terminal
    from upcard_referee.store.reader import open_store

    if as_json and as_csv:
        raise InputError("--json and --csv cannot go together. Choose one.")
    if as_csv:
        with open_store(file) as store:
            result = compute.standings(store)
        sys.stdout.buffer.write(spreadsheet.standings_csv(result))
    else:
        terminal.print_standings(file, as_json)


COMMANDS: list[Callable[..., None]] = [standings]
