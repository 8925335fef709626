"""`grade`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from upcard_referee.cli import options as o
from upcard_referee.errors import InputError

GAMES = 200


@o.with_options(
    *("rules", "set", "move_time", "game_time", "start_time", "memory"),
    *("python", "install", "jobs"),
    seed="Deal from this text. By default a secret seed is drawn, and kept in DIR.",
)
def grade(
    submissions: Annotated[
        Path,
        Argument(
            metavar="SUBMISSIONS",
            help="A Canvas, Moodle or Blackboard download, or a folder of repositories or bots.",
            show_default=False,
        ),
    ],
    against: Annotated[
        list[str] | None,
        Option(metavar="BOT", help="A benchmark that every student plays. May be repeated."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write grades.csv and feedback/.")
    ] = None,
    roster: Annotated[
        Path | None, Option(metavar="FILE", help="The class list, as your course site exports it.")
    ] = None,
    games: Annotated[int, Option(metavar="N", help="Games against each benchmark.")] = GAMES,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show who was found, and which file would play.")
    ] = False,
    unsafe: Annotated[
        bool,
        Option("--unsafe-no-sandbox", help="Run the students' code with all your permissions."),
    ] = False,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Grade a class's bots against benchmarks.

    Every student plays the same deals. Run it again with the same --out, and only new and changed
    submissions play.
    """
    from upcard_referee.classroom import terminal
    from upcard_referee.classroom.run import GRADES_FILE, grade_class
    from upcard_referee.classroom.submissions import preview

    progress = terminal.GradingProgress()
    with progress:
        if dry_run:
            grades = preview(submissions, roster, out, progress.say)
        elif out is None:
            raise InputError("Give --out a folder for the grades, or look first with --dry-run.")
        else:
            options |= {"games": games, "sandbox": not unsafe}
            grades = grade_class(submissions, against or [], roster, out, options, progress)
    if json:
        terminal.print_json(grades)
    else:
        (terminal.print_preview if dry_run else terminal.print_grades)(grades)
    if out and not dry_run:
        progress.say(
            f"Saved {out / GRADES_FILE}, and a page for each student in {out / 'feedback'}"
        )


COMMANDS: list[Callable[..., None]] = [grade]
