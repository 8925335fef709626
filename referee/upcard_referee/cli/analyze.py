"""`analyze`."""

from collections.abc import Callable
from typing import Annotated

from typer import Option

from upcard_referee.cli import options as o


def analyze(
    file: o.FileOrServer = None,
    bot: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The bot to analyze.  [default: the one that is not a house bot]"
        ),
    ] = None,
    reference: Annotated[
        str, Option(metavar="BOT", help="The Python bot or house bot to compare it with.")
    ] = "expert",
    games: Annotated[int, Option(metavar="N", help="Compare decisions in this many games.")] = 200,
    as_json: o.Json = False,
    server: o.Server = None,
    token: o.Token = None,
    plaintext: o.Plaintext = False,
) -> None:
    """Show why a bot wins and loses: its luck, its points and its costliest decisions."""
    from upcard_referee.reports.analysis.command import print_analysis
    from upcard_referee.reports.source import Login, games_asked_for

    with games_asked_for(file, None, Login(server, token, plaintext), every_game=True) as (path, _):
        print_analysis(
            path, bot, reference, games, as_json=as_json, shown=str(path) if file else ""
        )


COMMANDS: list[Callable[..., None]] = [analyze]
