"""The tools of a bot's author: `new`, `check`, `debug`, `duel`, `tune` and `play`."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from upcard_referee.cli import options as o
from upcard_referee.console import say
from upcard_referee.settings.run_options import read_settings
from upcard_referee.tournament.duel import ELO

if TYPE_CHECKING:
    from upcard_referee.tournament.duel.state import Duel
    from upcard_referee.tournament.tune.run import Tuning

EXIT_CODES = {"better": 0, "no_worse": 0, "not_better": 3, "worse": 3, "undecided": 4}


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
    from upcard_referee.authoring.check.run import check_bot, print_findings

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


@o.with_options("duel")
def duel(
    new: Annotated[str, Argument(metavar="NEW", help="The bot to test.", show_default=False)],
    old: Annotated[str, Argument(metavar="OLD", help="The bot to beat.", show_default=False)],
    against: Annotated[
        list[str] | None,
        Option(metavar="BOT", help="Have both play this bot, not each other. May be repeated."),
    ] = None,
    elo: Annotated[
        float,
        Option(metavar="GAIN", help="The gain to look for. Half of it takes four times the games."),
    ] = ELO,
    no_worse: Annotated[
        bool, Option("--no-worse", help="Ask whether NEW is no worse: look for a loss of --elo.")
    ] = False,
    normalized: Annotated[
        bool, Option("--normalized", help="Take --elo as normalized Elo.")
    ] = False,
    **options: Any,
) -> None:
    """Play until it is clear whether NEW is better than OLD.

    Exits with 0 if the answer is yes, 3 if it is no, and 4 if the games run out first.
    A bot that cannot start is a failure, 1.
    """
    from upcard_referee.tournament.duel.run import start_duel
    from upcard_referee.tournament.duel.state import Question

    settings = read_settings("duel", options)
    result = start_duel([new, old, *(against or ())], Question(elo, normalized, no_worse), settings)
    if settings.out:
        say(f"Saved in {settings.out}")
    print_duel(result, settings.json)


def print_duel(result: "Duel", as_json: bool) -> None:
    print(json.dumps(result.to_json(), allow_nan=False) if as_json else result.text())
    raise Exit(EXIT_CODES[result.verdict])


@o.with_options("tune")
def tune(
    bot: Annotated[str, Argument(metavar="BOT", help="The bot to tune.", show_default=False)],
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUES",
            help="A parameter to search: hope=0.0:1.0, depth=1:5 for whole numbers, "
            "rate=0.01:10:log or style=calm,bold. May be repeated.",
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="BOT", help="An opponent. May be repeated.  [default: simple and expert]"),
    ] = None,
    **options: Any,
) -> None:
    """Search a bot's parameters for the values that play best.

    For example: upcard tune mybot --vary hope=0.0:1.0 --against expert --games 4000
    """
    from upcard_referee.tournament.tune.run import start_tuning

    settings = read_settings("tune", options)
    print_tuning(start_tuning(bot, vary or (), against or (), settings), settings.json)


def print_tuning(result: "Tuning", as_json: bool) -> None:
    print(json.dumps(result.summary, allow_nan=False) if as_json else result.text)


@o.with_options("play")
def play(
    bots: Annotated[
        list[str],
        Argument(
            metavar="BOT...",
            help="Your opponent: a .py file, a folder or a house bot. A larger table needs more.",
            show_default=False,
        ),
    ],
    name: Annotated[
        str, Option("--name", metavar="NAME", help="Your name at the table.")
    ] = "Human",
    port: Annotated[
        int | None, Option(metavar="N", help="The page's port.  [default: 8000, or any free one]")
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Only print the page's address.")
    ] = False,
    **options: Any,
) -> None:
    """Play against a bot yourself, in the browser.

    For example: upcard play expert
    """
    from upcard_referee.authoring.play.session import play_in_browser

    play_in_browser(bots, name, port, not no_browser, options)


COMMANDS: list[Callable[..., None]] = [new, check, debug, duel, tune, play]
