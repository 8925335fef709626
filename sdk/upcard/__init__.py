"""Write a Gin Rummy bot: subclass `Bot`, and give it `draw` and `discard`.

The names listed here, and the house bots in `upcard.bots`, are the whole public API.
"""

from upcard.analysis import best_discard, best_melds, deadwood, meldable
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
from upcard.playing import connect, play
from upcard.rules.cards import Card, Cards
from upcard.rules.game import Outcome
from upcard.rules.moves import IllegalMoveError
from upcard.rules.settings import Rules
from upcard.rules.showdown import Result
from upcard.view import View

__all__ = [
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
    "Move",
    "Outcome",
    "Pile",
    "Result",
    "Rules",
    "Shown",
    "View",
    "best_discard",
    "best_melds",
    "connect",
    "deadwood",
    "meldable",
    "play",
]
