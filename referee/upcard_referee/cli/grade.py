"""`grade`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from upcard_referee.cli import options as o
from upcard_referee.errors import InputError


@o.with_options("grade")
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
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show who was found, and which file would play.")
    ] = False,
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
            grades = grade_class(submissions, against or [], roster, out, options, progress)
    if options.get("json"):
        terminal.print_json(grades)
    else:
        (terminal.print_preview if dry_run else terminal.print_grades)(grades)
    if out and not dry_run:
        progress.say(
            f"Saved {out / GRADES_FILE}, and a page for each student in {out / 'feedback'}"
        )


COMMANDS: list[Callable[..., None]] = [grade]
