"""Look at games: log, watch, verify, judge and rules."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from upcard_referee.cli import options
from upcard_referee.errors import InputError


def log(
    file: options.FileOrServer = None,
    game: Annotated[int | None, Argument(metavar="GAME", help="A game's number.")] = None,
    bot: Annotated[str | None, Option(metavar="NAME", help="Only this bot's games.")] = None,
    opponent: Annotated[
        str | None, Option(metavar="NAME", help="Only games against this bot.")
    ] = None,
    result: Annotated[
        str | None, Option(metavar="win|loss|draw|forfeit", help="Only this result for --bot.")
    ] = None,
    faults: Annotated[bool, Option("--faults", help="Only games with a fault.")] = False,
    seat: Annotated[
        str | None,
        Option(metavar="NAME|NUMBER", help="Show GAME with only what this seat knew."),
    ] = None,
    json: options.Json = False,
    luck: Annotated[bool, Option("--luck", help="With --json, add each seat's luck.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print a row for each hand, as CSV.")] = False,
    server: options.Server = None,
    token: options.Token = None,
    plaintext: options.Plaintext = False,
) -> None:
    """List a tournament's games, or show one move by move."""
    from upcard_referee.reports.log.command import print_hands_csv, print_log
    from upcard_referee.reports.log.records import Selection
    from upcard_referee.reports.source import Login, games_asked_for

    if csv and (json or seat is not None):
        raise InputError("--csv cannot go with --json or --seat. Choose one.")
    if luck and not json:
        raise InputError("--luck adds a field to the JSON. Add --json, or try `upcard analyze`.")
    login = Login(server, token, plaintext)
    # A game's luck depends on the earlier games of its pairing, so an arena must send them too.
    with games_asked_for(file, game, login, every_game=luck) as (path, game_id):
        selection = Selection(bot, opponent, result, faults)
        if csv:
            print_hands_csv(path, game_id, selection)
        else:
            print_log(path, game_id, selection, seat=seat, as_json=json, luck=luck)


def watch(
    source: Annotated[
        str | None,
        Argument(
            metavar="FILE|URL",
            help="A tournament file, arena folder or viewer's URL. Leave it out for --server.",
        ),
    ] = None,
    web: Annotated[bool, Option("--web", help="Serve the viewer, to watch in a browser.")] = False,
    listen: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Where --web serves.  [default: 127.0.0.1:8000]"),
    ] = None,
    private: Annotated[
        bool | None,
        Option(
            "--private/--no-private",
            help="Whether --web shows notes and tracebacks.  [default: only on loopback]",
            show_default=False,
        ),
    ] = None,
    server: options.Server = None,
    token: options.Token = None,
    plaintext: options.Plaintext = False,
) -> None:
    """Watch a tournament live, here or in a browser."""
    from upcard_referee.reports.source import Login
    from upcard_referee.watch.terminal import start_watching

    start_watching(source, Login(server, token, plaintext), web=web, listen=listen, private=private)


def verify(file: options.File) -> None:
    """Deal and judge every game of a tournament again.

    Exits 1, naming the first game that was altered or is missing. Given the folder of a grading,
    it also checks the grades against the games.
    """
    from upcard_referee.reports.verify import print_verification
    from upcard_referee.store.reader import tournament_file

    if os.path.isfile(games := file / "games.db"):  # noqa: PTH113 - any length of name
        from upcard_referee.classroom.run import verify_grades

        print_verification(games)
        print(verify_grades(file))
    else:
        print_verification(tournament_file(file))


def judge(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A hand on each line, as JSON; - is standard input.")
    ],
    rules: options.RulesName = None,
    assignments: options.Set = None,
) -> None:
    """Judge hands given as JSON lines.

    Prints each hand with its verdict, or an error that names the illegal move, and then exits 1.
    """
    from upcard_referee.reports.judge import judge_file
    from upcard_referee.settings.conditions import choose_rules

    if judge_file(file, choose_rules(rules, assignments)):
        raise Exit(1)


def rules(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A tournament file, to see its rules.")
    ] = None,
    rules: options.RulesName = None,
    assignments: options.Set = None,
    json: options.Json = False,
) -> None:
    """Say the rules in force, and the name of each setting."""
    from upcard_referee.reports.rulebook import print_rules, rules_asked_for
    from upcard_referee.store.reader import tournament_file

    file = file and tournament_file(file)
    print_rules(rules_asked_for(file, rules, assignments), as_json=json)


COMMANDS: list[Callable[..., None]] = [log, watch, verify, judge, rules]
