"""`grade`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from upcard_referee import console
from upcard_referee.cli import options as o
from upcard_referee.errors import InputError, InterruptedRunError
from upcard_referee.settings.run_options import read_settings


@o.with_options("grade")
def grade(
    download: Annotated[
        Path | None,
        Argument(
            metavar="DOWNLOAD",
            help="A course site's download, a folder of bots, or an arena. With --mine, your bot.",
            show_default=False,
        ),
    ] = None,
    roster: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The course site's gradebook. A second one gives the groups."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the marks and the feedback.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show who was found, and which file would play.")
    ] = False,
    mine: Annotated[
        bool, Option("--mine", help="Try your own bot as the teacher would, on other deals.")
    ] = False,
    replay: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Play this student's games again. May be repeated."),
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="BOT", help="A benchmark, in place of the file's. May be repeated."),
    ] = None,
    column: Annotated[
        str | None, Option(metavar="HEADING", help="The roster's column of names.")
    ] = None,
    mark_column: Annotated[
        str | None, Option(metavar="HEADING", help="The roster's column that takes the mark.")
    ] = None,
    starter: Annotated[
        str | None, Option(metavar="BOT", help="Your own starter code, to find who plays like it.")
    ] = None,
    **options: Any,
) -> None:
    """Grade a class's bots against benchmarks, or try your own.

    Every student plays the same deals. Run it again with the same --out, and only new and changed
    submissions play. The folder remembers the other options.
    """
    from upcard_referee.classroom import run, terminal

    settings = read_settings("grade", options)
    if download and not (out or mine) and os.path.isfile(download / run.GAMES):  # noqa: PTH113
        download, out = None, download
    request = run.Request(
        download, against or (), roster or (), column, mark_column, starter, replay or ()
    )
    if mine:
        if download is None or out or roster or replay or dry_run:
            raise InputError("Give --mine only your bot and the file: BOT --mine --config hw.toml")
        own, full_marks, tracebacks = run.try_own_bot(request, settings)
        if settings.json:
            return terminal.print_json([own])
        return terminal.print_trial(own, full_marks, tracebacks)
    if dry_run and download:
        grades = run.preview(request, settings, out)
        return (terminal.print_json if settings.json else terminal.print_preview)(grades)
    if out is None or dry_run:
        raise InputError(
            "Give the class's download, and --out a folder for the grades.",
            hint="Or look first with --dry-run, or try your own bot with --mine.",
        )
    try:
        grades, closing = run.grade_class(request, settings, out)
    except KeyboardInterrupt:
        hint = "The games so far are kept: run the same command again to go on."
        raise InterruptedRunError("Stopped.", hint=hint) from None
    (terminal.print_json if settings.json else terminal.print_grades)(grades)
    for remark in closing:
        console.say(remark)
    return None


COMMANDS: list[Callable[..., None]] = [grade]
