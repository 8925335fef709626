"""The tools of a bot's author: new, check and debug."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Exit, Option

from upcard_referee.cli import options as o


def new(
    name: Annotated[str, Argument(metavar="NAME", help="The folder to make.", show_default=False)],
) -> None:
    """Write a working bot and its tests in a new folder."""
    from upcard_referee.authoring.new import next_steps, write_bot

    print(next_steps(write_bot(name)))


@o.with_options("check")
def check(
    bot: Annotated[str, Argument(metavar="BOT", help="A bot in any language.", show_default=False)],
    **options: Any,
) -> None:
    """Test a bot against the protocol's edge cases, and time it.

    It says what to fix, and exits with 1 if a check fails. Warnings do not count.
    """
    import json

    from upcard_referee.authoring.check.findings import print_findings
    from upcard_referee.authoring.check.run import check_bot
    from upcard_referee.settings.run_options import read_settings

    settings = read_settings("check", options)
    rules = settings.conditions.rules if "rules" in settings.given else None
    findings = check_bot(bot, settings.conditions, rules, settings.execution)
    if settings.json:
        print(json.dumps(findings.to_json()))
    else:
        print_findings(findings)
    raise Exit(0 if findings.passed else 1)


def debug(
    file: o.File,
    game: Annotated[int, Argument(metavar="GAME", help="A game's number.", show_default=False)],
    bot: Annotated[str, Argument(metavar="BOT", help="A Python bot.", show_default=False)],
    seat: Annotated[
        str | None,
        Option(metavar="NAME|NUMBER", help="Whose seat to take.  [default: the bot's own]"),
    ] = None,
    at: Annotated[
        str | None, Option(metavar="HAND:MOVE", help="Open the debugger at this decision.")
    ] = None,
    pdb: Annotated[bool, Option("--pdb", help="Open the debugger at a fault.")] = False,
) -> None:
    """Replay a stored game into a bot, so that breakpoints work.

    It shows where the bot now plays differently. It stops at a fault, and then exits with 1.
    """
    from upcard_referee.authoring.debug import debug_game
    from upcard_referee.store.reader import tournament_file

    file = tournament_file(file)
    raise Exit(0 if debug_game(file, game, bot, seat=seat, at=at, post_mortem=pdb) else 1)


COMMANDS: list[Callable[..., None]] = [new, check, debug]
