"""The referee and the `upcard` command.

The public Python API is the names in `__all__`. Every module of this package is private.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if sys.platform == "darwin":
    import_module("upcard.client")  # It configures gRPC for macOS, before gRPC is imported.

if TYPE_CHECKING:
    from upcard_referee.api import UpcardError, load, run_duel, run_tournament, run_tuning

__all__ = ["UpcardError", "load", "run_duel", "run_tournament", "run_tuning"]


def __getattr__(name: str) -> Any:
    """Import the API on its first use, so that `upcard --help` does not wait for it."""
    if name in __all__:
        return getattr(import_module("upcard_referee.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
