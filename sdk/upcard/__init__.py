"""Write a Gin Rummy bot: subclass `Bot`, and give it `draw` and `discard`.

The names listed here, in `upcard.bots` and in `upcard.env` are the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from upcard import bots
from upcard.analysis import DECK, best_discard, best_melds, deadwood, meldable
from upcard.bot import Bot, Choice, Knock, Pile
from upcard.events import (
    Action,
    Fault,
    FaultKind,
    GameEnd,
    GameStart,
    HandEnd,
    HandStart,
    Move,
    Shown,
)
from upcard.layout import Layout
from upcard.playing import connect, play
from upcard.rules.cards import Card, Cards
from upcard.rules.game import Outcome
from upcard.rules.moves import IllegalMoveError
from upcard.rules.settings import Rules
from upcard.rules.showdown import Result
from upcard.search import play_out, rollouts, sample_layout
from upcard.state import State
from upcard.view import View

__all__ = [
    "DECK",
    "Action",
    "Bot",
    "Card",
    "Cards",
    "Choice",
    "Fault",
    "FaultKind",
    "GameEnd",
    "GameStart",
    "HandEnd",
    "HandStart",
    "IllegalMoveError",
    "Knock",
    "Layout",
    "Move",
    "Outcome",
    "Pile",
    "Result",
    "Rules",
    "Shown",
    "State",
    "View",
    "best_discard",
    "best_melds",
    "bots",
    "connect",
    "deadwood",
    "meldable",
    "play",
    "play_out",
    "rollouts",
    "sample_layout",
]

if TYPE_CHECKING:
    from upcard import env as env
else:

    def __getattr__(name):
        # `upcard.env` loads NumPy and Gymnasium, so it is imported on first use.
        if name == "env":
            return import_module("upcard.env")
        raise AttributeError(f"module 'upcard' has no attribute {name!r}")
