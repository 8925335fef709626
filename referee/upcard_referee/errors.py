"""The ways a command fails. An error's message gives the cause, and its hint the way out."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class UpcardError(Exception):
    """The job could not be done.

    `str(error)` is the message and then the hint. A caller whose user has another way out
    raises the message again with its own hint.
    """

    exit_code = 1

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        if not self.hint:
            return self.message
        separator = "\n" if "\n" in self.message else " "
        return f"{self.message}{separator}{self.hint}"

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback, which would only bury the message."""
        return [f"UpcardError: {self}", *getattr(self, "__notes__", ())]


class InputError(UpcardError):
    """What the user gave cannot be used."""

    exit_code = 2


class InterruptedRunError(UpcardError):
    """The user stopped the job."""

    exit_code = 130


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that was probably meant, if any is near."""
    return next(iter(difflib.get_close_matches(word[:100], list(known), n=1)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or else lists the known ones."""
    choices = list(known)
    if meant := closest(word, choices):
        return f"Did you mean {meant}?"
    return f"Choose from {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}."


_from_python = ContextVar("from_python", default=False)


@contextmanager
def called_from_python() -> Iterator[None]:
    """Have `flag` write keywords, for the users of the Python API."""
    before = _from_python.set(True)
    try:
        yield
    finally:
        _from_python.reset(before)


def flag(name: str, value: object = None) -> str:
    """Write an option as its user would: `--rank-by wins`, or `rank_by="wins"` in Python.

    A switch takes True or False, as in `flag("force", True)`.
    """
    if _from_python.get():
        written = f'"{value}"' if isinstance(value, str) else value
        return f"`{name}`" if value is None else f"`{name}={written}`"
    dashed = name.replace("_", "-")
    if value is None or value is True:
        return f"--{dashed}"
    return f"--no-{dashed}" if value is False else f"--{dashed} {value}"
