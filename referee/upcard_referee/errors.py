"""The ways a command fails. Each text gives the cause and the way out."""

import difflib
from collections.abc import Iterable


class UpcardError(Exception):
    """The job could not be done."""

    exit_code = 1

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback, which would only bury the message."""
        return [f"UpcardError: {self}", *getattr(self, "__notes__", ())]


class InputError(UpcardError):
    """What the user gave cannot be used."""

    exit_code = 2


class InterruptedRunError(UpcardError):
    """The user stopped the job."""

    exit_code = 130


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or else lists the known ones."""
    choices = list(known)
    if close := difflib.get_close_matches(word[:100], choices, n=1):
        return f"Did you mean {close[0]}?"
    return f"Choose from {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}."
