"""`upcard report`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from upcard_referee.cli import options


def report(
    file: options.File,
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
    force: options.Force = False,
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


COMMANDS: list[Callable[..., None]] = [report]
