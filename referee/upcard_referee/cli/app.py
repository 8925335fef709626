"""The commands, and the headings under which `--help` lists them and their options."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from upcard_referee.cli import (
    analyze,
    arena,
    devtools,
    duel,
    grade,
    logs,
    play,
    report,
    standings,
    tournaments,
)
from upcard_referee.cli.options import CommandWithSections

READERS = {
    "Write a bot": "new check duel tune analyze debug play rules",
    "Run a contest": "run resume grade",
    "Look at results": "standings log watch report verify judge",
    "Enter an arena": "submit connect",
    "Run an arena": "serve invite arena",
}


class _GroupedByReader(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in READERS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(80))
                        for name in names.split()
                    ]
                )


def make_app() -> typer.Typer:
    # The help is plain text, because Rich's would take twice as long to appear.
    app = typer.Typer(
        cls=_GroupedByReader,
        help="A Gin Rummy arena for bots. Try: upcard run",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_options)
    modules = tournaments, standings, logs, report, play, devtools, analyze, duel, grade, arena
    for module in modules:
        for command in module.COMMANDS:
            app.command(cls=CommandWithSections)(command)
    app.add_typer(arena.GROUP)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"upcard {version('upcard')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
