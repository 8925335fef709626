"""The commands that look at games and rules, from `standings` and `log` to `judge`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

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
    from upcard_referee.reports.standings.terminal import print_standings

    if as_json and as_csv:
        raise InputError("--json and --csv cannot go together. Choose one.")
    source = file or Login(server, token, plaintext)
    print_standings(source, as_json, as_csv=as_csv, rank_by=rank_by)


def log(
    file: o.FileOrServer = None,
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
    json: o.Json = False,
    luck: Annotated[bool, Option("--luck", help="With --json, add each seat's luck.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print a row for each hand, as CSV.")] = False,
    server: o.Server = None,
    token: o.Token = None,
    plaintext: o.Plaintext = False,
) -> None:
    """List a tournament's games, or show one move by move."""
    from upcard_referee.reports.log.command import print_log
    from upcard_referee.reports.log.records import Selection
    from upcard_referee.reports.source import Login, games_asked_for

    if csv and (json or seat is not None):
        raise InputError("--csv cannot go with --json or --seat. Choose one.")
    if luck and not json:
        raise InputError("--luck adds a field to the JSON. Add --json, or try `upcard analyze`.")
    login = Login(server, token, plaintext)
    # A game's luck depends on the earlier games of its pairing, so an arena must send them too.
    with games_asked_for(file, game, login, every_game=luck) as (path, game_id):
        selection = Selection(bot, opponent, result, faults, game_id)
        print_log(path, selection, seat, as_json=json, as_csv=csv, luck=luck)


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
    server: o.Server = None,
    token: o.Token = None,
    plaintext: o.Plaintext = False,
) -> None:
    """Watch a tournament live, here or in a browser."""
    from upcard_referee.reports.source import Login
    from upcard_referee.watch.terminal import start_watching

    start_watching(source, Login(server, token, plaintext), web=web, listen=listen, private=private)


def verify(file: o.File) -> None:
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
    rules: o.RulesName = None,
    assignments: o.Set = None,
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
    rules: o.RulesName = None,
    assignments: o.Set = None,
    json: o.Json = False,
) -> None:
    """Say the rules in force, and the name of each setting."""
    from upcard_referee.reports.rulebook import print_rules, rules_asked_for

    print_rules(rules_asked_for(file, rules, assignments), as_json=json)


def report(
    file: o.File,
    out: Annotated[
        Path | None,
        Option(
            metavar="PAGE.html",
            help="Where to write the page.  [default: here, named after the file]",
            show_default=False,
        ),
    ] = None,
    private: Annotated[
        bool, Option("--private", help="Include the bots' notes, output and tracebacks.")
    ] = False,
    luck: Annotated[
        bool | None,
        Option(
            "--luck/--no-luck",
            help="Add each bot's analysis and each replay's chance to win, which takes longer."
            "  [default: the chance to win alone, if the file ranks by skill]",
            show_default=False,
        ),
    ] = None,
    force: o.Force = False,
) -> None:
    """Write the web viewer as one page that opens offline."""
    from upcard_referee.store.reader import tournament_file
    from upcard_referee.text import one_line, plural
    from upcard_referee.web.report import RULE, write_report

    file = tournament_file(file)
    out = out or Path(f"{file.stem}.html")
    written = write_report(file, out, private=private, force=force, luck=luck)
    games, stored = written.games, written.stored_games
    print(f"Wrote {one_line(str(out))} ({written.size / 1e6:.1f} MB).")
    if games < stored:
        print(f"Its standings count all {stored:,} games, and it replays {games:,}: {RULE}.")
    else:
        print(f"It replays {plural(games, 'game')}.")
    if luck is None:
        print("For games of two players, --luck adds each bot's analysis.")
    if not private:
        print("Notes, output and tracebacks are left out; --private includes them.")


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


COMMANDS: list[Callable[..., None]] = [standings, log, watch, report, analyze, verify, judge, rules]
