"""`duel`."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Exit, Option

from upcard_referee.cli import options as o
from upcard_referee.settings.run_options import read_settings
from upcard_referee.tournament.duel import defaults

EXIT_CODES = {"better": 0, "not_better": 3, "undecided": 4}


@o.with_options("duel")
def duel(
    new: Annotated[str, Argument(metavar="NEW", help="The bot to test.", show_default=False)],
    old: Annotated[str, Argument(metavar="OLD", help="The bot to beat.", show_default=False)],
    elo: Annotated[
        float,
        Option(metavar="GAIN", help="The gain to look for. Half of it takes four times the games."),
    ] = defaults.ELO,
    normalized: Annotated[
        bool, Option("--normalized", help="Take --elo as normalized Elo.")
    ] = False,
    **options: Any,
) -> None:
    """Play until it is clear whether NEW is better than OLD.

    Exits with 0 if it is better, 3 if it is not, and 4 if the games run out first.
    A bot that cannot start is a failure, 1.
    """
    import json
    import sys

    from upcard_referee.text import one_line
    from upcard_referee.tournament.duel.run import duel_with_options

    settings = read_settings("duel", options)
    result = duel_with_options(new, old, elo, normalized, settings)
    if options.get("out"):
        print(one_line(f"Saved in {options['out']}"), file=sys.stderr)
    print(json.dumps(result.to_json(), allow_nan=False) if settings.json else result.text())
    raise Exit(EXIT_CODES[result.verdict])


COMMANDS: list[Callable[..., None]] = [duel]
