"""`run` and `resume`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from upcard_referee.cli import options as o
from upcard_referee.cli.authoring import print_duel, print_tuning
from upcard_referee.settings.run_options import read_settings
from upcard_referee.text import command_line, one_line


@o.with_options("run")
def run(
    bots: Annotated[
        list[str] | None,
        Argument(
            metavar="BOT",
            help="A .py file, a folder with bot.py or bot.toml, a house bot (random, simple, "
            "gin-only, expert) or remote:NAME. NAME=BOT names it, and BOT:Class,KEY=VALUE "
            "chooses its class and sets parameters. With none, the house bots play. "
            "A .toml file is read as with --config.",
            show_default=False,
        ),
    ] = None,
    **options: Any,
) -> None:
    """Play a tournament and print the standings.

    For example: upcard run mybot.py simple gin-only random --games 200
    """
    from upcard_referee.tournament.plan import make_plan
    from upcard_referee.tournament.progress import ProgressBar
    from upcard_referee.tournament.run import run_tournament

    settings = read_settings("run", options, bots or ())
    with ProgressBar() as progress:
        path = run_tournament(make_plan(settings, say=progress.say), progress)
    print_results(path, settings.json)


@o.with_options("resume")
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
    forfeit: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Go on even if this bot can no longer start. May be repeated."),
    ] = None,
    **options: Any,
) -> None:
    """Finish an interrupted run, or add games or bots to a tournament."""
    from upcard_referee.store.reader import open_store, tournament_file
    from upcard_referee.tournament.progress import ProgressBar
    from upcard_referee.tournament.resume import Additions, resume_tournament

    settings = read_settings("resume", options)
    additions = Additions(games, add or (), replace or (), forfeit or ())
    with open_store(tournament_file(file)) as store:
        kind = store.kind
    if kind == "duel" and additions == Additions(games):
        from upcard_referee.tournament.duel.run import resume_duel

        print_duel(resume_duel(file, games, settings), settings.json)
    elif kind == "tune" and additions == Additions():
        from upcard_referee.tournament.tune.run import resume_tuning

        print_tuning(resume_tuning(file, settings), settings.json)
    else:
        with ProgressBar() as progress:
            resume_tournament(file, additions, settings, progress)
        print_results(file, settings.json)


def print_results(path: Path, as_json: bool) -> None:
    from upcard_referee.reports.standings.terminal import print_standings

    print_standings(path, as_json)
    line = f"Saved in {path}. To replay the games: {command_line('upcard', 'watch', path, '--web')}"
    print(one_line(line), file=sys.stderr if as_json else sys.stdout)


COMMANDS: list[Callable[..., None]] = [run, resume]
