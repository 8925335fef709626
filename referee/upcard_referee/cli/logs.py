"""Look at games: log, watch, verify, judge and rules."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from upcard_referee.cli import options


def log(
    file: options.File,
    game: Annotated[int | None, Argument(metavar="[GAME]", help="A game's number.")] = None,
    bot: Annotated[str | None, Option(metavar="NAME", help="Only this bot's games.")] = None,
    opponent: Annotated[
        str | None, Option(metavar="NAME", help="Only games against this bot.")
    ] = None,
    result: Annotated[
        str | None, Option(metavar="win|loss|draw|forfeit", help="Only this result for --bot.")
    ] = None,
    faults: Annotated[bool, Option("--faults", help="Only games with a fault.")] = False,
    json: options.Json = False,
) -> None:
    """List a tournament's games, or tell one move by move."""
    from upcard_referee.logs.selection import Selection, json_lines

    for line in json_lines(file, Selection(bot, opponent, result, faults), game):
        print(line)


COMMANDS: list[Callable[..., None]] = [log]
