"""Read the command line, and list the commands under their headings in `--help`."""

import re
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from upcard_referee.cli import arena, authoring, grade, results, tournaments
from upcard_referee.cli.options import CommandWithSections

READERS = {
    "Write a bot": "new check duel tune analyze debug play rules",
    "Run a contest": "run resume grade",
    "Look at results": "standings log watch report verify judge",
    "Enter an arena": "submit connect",
    "Run an arena": "serve invite arena",
}
_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')


class _GroupedByReader(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in READERS.items():
            with formatter.section(heading):
                helps = {name: self.commands[name].get_short_help_str(80) for name in names.split()}
                formatter.write_dl([(name.ljust(width), text) for name, text in helps.items()])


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
    for module in tournaments, results, authoring, grade, arena:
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


def repair_windows_arguments() -> None:
    """Correct `sys.argv`, and `sys.orig_argv` for the commands that restart themselves."""
    count = len(sys.argv) - 1
    if sys.platform == "win32" and any('"' in word for word in sys.argv[1:]):
        import ctypes

        command_line = ctypes.WINFUNCTYPE(ctypes.c_wchar_p)(
            ("GetCommandLineW", ctypes.windll.kernel32)
        )
        words = repaired(command_line(), sys.argv[1:], len(sys.orig_argv) - count)
        sys.argv[1:] = sys.orig_argv[-count:] = words


def repaired(line: str, arguments: list[str], skipped: int) -> list[str]:
    r"""Return the arguments that follow the first `skipped` words of a command line.

    PowerShell's Tab key ends a folder with a backslash, so the line has `".\my bot\"`. Windows
    takes `\"` for a quote within the word, and joins the rest of the line to it.
    """
    words = _WORD.findall(line)[skipped:]
    # A line that escapes a quote on purpose, as in "say \"hi\"", was read correctly.
    on_purpose = any('\\"' in word[:-1] for word in words)
    if not on_purpose and any(map(_ends_a_quoted_folder, words)):
        return [word.replace('"', "") for word in words]
    return arguments


def _ends_a_quoted_folder(word: str) -> bool:
    return word.count('"') == 2 and word.endswith('\\"') and not word.endswith('\\\\"')
