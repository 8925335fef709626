"""`standings`."""

from collections.abc import Callable
from typing import Annotated

from typer import Option

from upcard_referee.cli import options as o
from upcard_referee.errors import InputError


def standings(
    file: o.FileOrServer = None,
    rank_by: Annotated[
        str | None,
        Option(
            metavar="wins|points|skill",
            help="Rank by this instead. Skill is the score with the luck taken out.",
        ),
    ] = None,
    as_json: o.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    server: o.Server = None,
    token: o.Token = None,
    plaintext: o.Plaintext = False,
) -> None:
    """Show the standings of a tournament or an arena."""
    from upcard_referee.reports.source import Login
    from upcard_referee.reports.standings.terminal import show_standings

    if as_json and as_csv:
        raise InputError("--json and --csv cannot go together. Choose one.")
    if not file and not server:
        raise InputError("Give a tournament FILE, or an arena's --server and --token.")
    show_standings(file, Login(server, token, plaintext), rank_by, as_json=as_json, as_csv=as_csv)


COMMANDS: list[Callable[..., None]] = [standings]
