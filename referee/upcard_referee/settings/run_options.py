"""The options of a run that its file does not keep, and the list of all options."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upcard_referee import limits
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.option import check_values, from_given, option, options_of


@dataclass(frozen=True, kw_only=True)
class StartOptions:
    """What is needed only to start a tournament."""

    entries: Path | None = option(
        None, "DIR", "Enter every bot in this folder or zip of submissions."
    )
    rules: str | None = option(
        None,
        "PRESET|FILE",
        "basic (the default), standard, eaai, oklahoma, or a TOML file of settings.",
    )
    set: list[str] | None = option(None, "KEY=VALUE", "Change one rule; `upcard rules` lists them.")
    seed: str | None = option(
        None, "TEXT", "Makes the run repeatable. For practice: it can be guessed."
    )
    out: Path | None = option(None, "FILE", "Where to write the tournament file.")
    force: bool = option(False, None, "Overwrite the file if it exists.")
    json: bool = option(False, None, "Print JSON.")


@dataclass(frozen=True, kw_only=True)
class ExecutionOptions:
    """Where the games are played. It changes no result, so a resumed run may choose anew."""

    python: Path | None = option(
        None, "PATH", "The Python, or venv, that runs the bots. It must have Upcard."
    )
    install: bool = option(
        False, None, "Install the packages that a bot requires, in a cached environment of its own."
    )
    bot_output: Path | None = option(None, "DIR", "Save what each bot prints in DIR/NAME.log.")
    listen: str | None = option(
        None, "HOST:PORT", "Where remote bots connect.  [default: a port on loopback]"
    )
    plaintext: bool = option(False, None, "No TLS, even beyond this machine: tokens can be read.")
    tls_cert: Path | None = option(None, "FILE", "A PEM certificate, in place of one made for you.")
    tls_key: Path | None = option(None, "FILE", "That certificate's private key.")
    jobs: int | None = option(
        None, "N", "Referee processes.  [default: to suit the machine]", limits=(1, limits.JOBS)
    )
    processes: int | None = option(
        None,
        "N",
        "Bot processes alive at once.  [default: 64, or more if memory is plentiful]",
        limits=(4, 1_000_000_000),
    )
    cluster: str | None = option(None, "ADDRESS", "Play on the workers of this Dask scheduler.")

    def __post_init__(self) -> None:
        check_values(self)

    @staticmethod
    def given(options: Mapping[str, Any]) -> "ExecutionOptions":
        """Pick these out of a command's options. None stands for the default."""
        return from_given(ExecutionOptions, options)


RUN_OPTIONS = {
    each.name: each
    for group in (StartOptions, Conditions, ExecutionOptions)
    for each in options_of(group)
}
"""Every option of `upcard run`, by its name in a tournament file and in Python."""
