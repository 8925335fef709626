"""Arguments and options that several commands share.

The options of play are declared in `settings`. This module turns them into Typer's.
"""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

from upcard_referee.settings.run_options import OPTIONS, options_for

_Command = Callable[..., None]
_METAVARS = {int: "N", float: "SECONDS", Path: "FILE", str: "TEXT"}


class CommandWithSections(TyperCommand):
    """Lists the options that most users need first, and the others under their headings."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            if record := each.get_help_record(ctx):
                if isinstance(each, TyperOption):
                    sections.setdefault(each.rich_help_panel or "Options", []).append(record)
                else:  # Typer would add the argument's Python type to its name.
                    sections["Arguments"].append((each.metavar or record[0], record[1]))
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def with_options(name: str, *, show_defaults: bool = True) -> Callable[[_Command], _Command]:
    """Give a command all the options that are declared for its name.

    The command takes `**options`, for `read_settings`. One that was not given is None.
    """

    def decorate(command: _Command) -> _Command:
        own = signature(command).parameters.values()
        parameters = [each for each in own if each.kind is not each.VAR_KEYWORD]
        for key, option in options_for(name).items():
            flag = _flag(key, name, show_defaults)
            kind = Annotated[option.kind | None, flag]  # type: ignore[name-defined]
            parameters.append(Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=kind))
        command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def _flag(name: str, command: str = "", show_default: bool = False) -> Any:
    option, dashed = OPTIONS[name], name.replace("_", "-")
    help_, default = option.helps.get(command, option.help), option.default_for(command)
    if show_default and option.kind is not bool and default is not None:
        help_ += f"  [default: {default:{'g' if option.kind is float else ''}}]"
    return Option(
        f"--{dashed}/--no-{dashed}" if option.negatable else f"--{dashed}",
        metavar=option.metavar or "|".join(option.choices) or _METAVARS.get(option.kind),
        help=help_,
        show_default=False,
        rich_help_panel=option.section if command else None,
    )


File = Annotated[Path, Argument(metavar="FILE", help="A tournament file.", show_default=False)]
FileOrServer = Annotated[
    Path | None,
    Argument(
        metavar="FILE",
        help="A tournament file or an arena's folder. Leave it out for --server.",
        show_default=False,
    ),
]
Server = Annotated[
    str | None, Option(metavar="HOST:PORT", envvar="UPCARD_SERVER", help="The referee's address.")
]
Token = Annotated[
    str | None, Option("--token", metavar="TOKEN", envvar="UPCARD_TOKEN", help="Your token.")
]

# For commands that use only a few of a run's options, and want them as typed parameters.
Json = Annotated[bool, _flag("json")]
Force = Annotated[bool, _flag("force")]
Plaintext = Annotated[bool, _flag("plaintext")]
RulesName = Annotated[str | None, _flag("rules")]
Set = Annotated[list[str] | None, _flag("set")]
