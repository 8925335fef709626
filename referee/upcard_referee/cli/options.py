"""Arguments and options that several commands share.

The options of a run are declared in model/settings. This module turns them into Typer's.
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from upcard_referee.settings.run_options import RUN_OPTIONS

_Command = Callable[..., None]
_NEGATABLE = {"sandbox"}


def with_options(*names: str, **helps: str) -> Callable[[_Command], _Command]:
    """Give a command these options of `upcard run`. A keyword names one and gives it other help.

    The command takes `**options`, which holds only the options that the user gave.
    """
    added = list(dict.fromkeys([*names, *helps]))

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def call(**given: Any) -> None:
            command(**{k: v for k, v in given.items() if v is not None or k not in added})

        own = inspect.signature(command).parameters.values()
        parameters = [each for each in own if each.kind is not each.VAR_KEYWORD]
        for name in added:
            kind = Annotated[RUN_OPTIONS[name].kind | None, _flag(name, helps.get(name))]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind
                )
            )
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _flag(name: str, help: str | None = None) -> Any:
    option = RUN_OPTIONS[name]
    default = f"{option.default:g}" if option.kind is float and option.default else option.default
    shown = "" if option.kind is bool or default is None else f"  [default: {default}]"
    flag = f"{option.flag}/--no-{name}" if name in _NEGATABLE else option.flag
    return Option(
        flag, metavar=option.metavar, help=help or option.help + shown, show_default=False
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
