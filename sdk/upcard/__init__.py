"""Write a Gin Rummy bot: subclass `Bot`, and give it `draw` and `discard`.

The names listed here, in `upcard.bots` and in `upcard.env` are the whole public API.
"""

# This module must not define `__getattr__`. With one, the interpreter stops optimizing reads such
# as `upcard.deadwood`, which bots make for every card that they consider.

from upcard import bots
from upcard import env as env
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
