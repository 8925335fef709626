"""`run` and `resume`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from upcard_referee.cli import options as o
from upcard_referee.settings.option import options_of
from upcard_referee.settings.run_options import RUN_OPTIONS, ExecutionOptions


@o.with_options(*RUN_OPTIONS)
def run(
    bots: Annotated[
        list[str] | None,
        Argument(
            metavar="[BOT... | FILE.toml]",
            help="A .py file, a folder with bot.py or bot.toml, a house bot (random, simple, "
            "gin-only, expert) or remote:NAME. NAME=BOT names it, and BOT:Class,KEY=VALUE "
            "chooses its class and sets parameters. With none, the house bots play.",
            show_default=False,
        ),
    ] = None,
    **options: Any,
) -> None:
    """Play a tournament and print the standings.

    For example: upcard run mybot.py simple gin-only random --games 200
    """
    from upcard_referee.tournament.progress import ProgressBar
    from upcard_referee.tournament.run import run_with_options

    with ProgressBar() as progress:
        path, plan = run_with_options(bots or [], options, progress)
    print_results(path, plan.json)


@o.with_options(*(each.name for each in options_of(ExecutionOptions)))
def resume(
    file: o.File,
    games: Annotated[
        int | None, Option(metavar="N", help="Add N more games to each pairing, on new deals.")
    ] = None,
    add: Annotated[
        list[str] | None, Option(metavar="BOT", help="Enter a late bot. May be repeated.")
    ] = None,
    replace: Annotated[
        list[str] | None,
        Option(metavar="NAME=BOT", help="Play a bot's games again with new code. May be repeated."),
    ] = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Finish an interrupted tournament, or add games or bots to one."""
    from upcard_referee.tournament.additions import Additions
    from upcard_referee.tournament.progress import ProgressBar
    from upcard_referee.tournament.run import resume_tournament

    additions = Additions(games, add or (), replace or ())
    with ProgressBar() as progress:
        resume_tournament(file, additions, ExecutionOptions.given(options), progress)
    print_results(file, json)


def print_results(path: Path, as_json: bool) -> None:
    import sys

    from upcard_referee.reports.standings.printing import print_standings
    from upcard_referee.text import command_line, one_line

    print_standings(path, as_json)
    for line in (
        f"Saved in {path}",
        f"  List the games:  {command_line('upcard', 'log', path)}",
        f"  Replay them:     {command_line('upcard', 'watch', path, '--web')}",
    ):
        print(one_line(line), file=sys.stderr if as_json else sys.stdout)


COMMANDS: list[Callable[..., None]] = [run, resume]
