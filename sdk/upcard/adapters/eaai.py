"""Plays a Java bot that was written for the EAAI 2021 challenge's `GinRummyPlayer` interface.

This module decides which of the player's methods to call, in the framework's order.
`EaaiBridge.java` runs in the JVM and makes the calls.
"""

import sys
from collections.abc import Iterable
from typing import ClassVar

from upcard.adapters.child import Child, log
from upcard.analysis import deadwood
from upcard.bot import Bot, Knock, Pile
from upcard.events import Action, GameStart, HandEnd, HandStart, Move
from upcard.rules.cards import Card, Cards
from upcard.rules.moves import IllegalMoveError
from upcard.view import View

_KNOCK_LIMIT = 10
"""The framework has no other limit, so its players assume this one."""
_REPLY = "upcard-reply\t"


class JavaError(Exception):
    """An exception from the player. Each is raised as a subclass with the Java class's name."""


class EaaiBot(Bot):
    child: ClassVar[Child]
    _expected: tuple[Action, Card | None] | None = None
    """The move that the player chose last, until the referee reports the move that was made."""
    _out_of_step = False

    @classmethod
    def setup(cls) -> None:
        cls.child.wait_until_ready()

    def on_game_start(self, start: GameStart) -> None:
        if start.rules.players != 2:
            raise ValueError("an EAAI bot plays only at a table of two")
        self._seat = start.seat

    def on_hand_start(self, start: HandStart) -> None:
        self._hand = start.hand
        self._first_seat = 1 - start.dealer
        self._start_hand(start.hand)

    def draw(self, view: View) -> Pile:
        if self._out_of_step:
            self._start_hand(view.hand)
        takes = self._call("willDrawFaceUpCard", view.top_discard) == "true"
        declined = Action.PASS if view.is_opening_offer else Action.DRAW
        self._expected = (Action.TAKE, view.top_discard) if takes else (declined, None)
        return Pile.DISCARD if takes else Pile.STOCK

    def discard(self, view: View) -> Card | Knock:
        if self._out_of_step and view.drawn is not None:
            self._start_hand(view.hand - view.drawn)
            if view.drawn == view.top_discard:
                self._call("willDrawFaceUpCard", view.drawn)
            self._call("reportDraw", self._seat, view.drawn)
        name = self._call("getDiscard")
        if name == "null":
            raise IllegalMoveError("returned null from getDiscard")
        card = Card(name)
        self._expected = Action.DISCARD, card
        if card not in view.legal_discards:
            self._out_of_step = True
            return card  # The referee explains what is wrong with it.
        # The framework reports a discard first, and only then asks whether it was a knock.
        self._call("reportDiscard", self._seat, card)
        reply = self._call("getFinalMelds")
        if reply == "null":
            return card
        melds = [Cards(meld) for meld in reply.split(",") if meld]
        unmelded = view.hand - card - [each for meld in melds for each in meld]
        if view.knock_limit < sum(each.points for each in unmelded) <= _KNOCK_LIMIT:
            return card  # The player cannot know that these rules have a lower limit.
        self._expected = Action.KNOCK, None
        return Knock(card, melds)

    def on_move(self, move: Move) -> None:
        if move.seat == self._seat:
            self._follow_own_move(move)
        if self._out_of_step:
            return
        if move.action in (Action.DRAW, Action.TAKE):
            if move.card is not None or move.seat != self._seat:
                self._call("reportDraw", move.seat, move.card)
        elif move.action is Action.DISCARD and move.seat != self._seat:
            self._call("reportDiscard", move.seat, move.card)

    def on_hand_end(self, end: HandEnd) -> None:
        try:
            if not self._out_of_step:
                self._report_showdown(end)
        except JavaError as error:
            # The framework would have shown the knock's discard, and both hands of a dead hand.
            # We cannot, so the player may not be to blame, and no move depends on these calls.
            log(f"Ignored at the end of a hand: {type(error).__name__}: {error}")
        self._call("reportScores", " ".join(map(str, end.scores)))

    def _start_hand(self, hand: Cards) -> None:
        self._expected = None
        self._out_of_step = False
        self._call("startGame", self._seat, self._first_seat, hand)

    def _follow_own_move(self, move: Move) -> None:
        """Track our cards, and notice a move that the player did not choose.

        That happens when a game is replayed to a new process, where the earlier moves stand.
        The player cannot undo a move, so it is dealt its present cards before its next decision.
        """
        expected, self._expected = self._expected, None
        card = None if move.action is Action.DRAW else move.card
        if expected and expected != (move.action, card):
            self._out_of_step = True
        if move.card is not None:
            discarded = move.action is Action.DISCARD
            self._hand = self._hand - move.card if discarded else self._hand | move.card

    def _report_showdown(self, end: HandEnd) -> None:
        if end.knocker is not None and end.shown:
            defender = 1 - end.knocker
            melds = list(end.shown[end.knocker].melds)
            self._call("reportFinalMelds", end.knocker, _join_melds(melds))
            if defender == self._seat:
                self._call("getFinalMelds")  # The referee finds the best defence, whatever this is.
            self._call("reportFinalMelds", defender, _join_melds(end.shown[defender].melds))
            self._report_layoffs(defender, end.shown[defender].laid_off, melds)
        hands = {seat: shown.cards for seat, shown in enumerate(end.shown)}
        for seat, hand in (hands or {self._seat: self._hand}).items():
            self._call("reportFinalHand", seat, hand)

    def _report_layoffs(self, seat: int, cards: Cards, melds: list[Cards]) -> None:
        """Report each card with the meld that it extends, in an order in which they all fit."""
        for card, index in _layoff_order(cards, melds) or ():
            self._call("reportLayoff", seat, card, melds[index])
            melds[index] |= card

    def _call(self, method: str, *arguments: object) -> str:
        """Call a method of the player, and return its result as the bridge writes it."""
        words = ["null" if each is None else str(each) for each in arguments]
        self.child.send("\t".join([method, *words]) + "\n")
        while _REPLY not in (line := self.child.receive()):
            print(line, file=sys.stderr)  # The JVM or a native library wrote to stdout itself.
        status, _, text = line.partition(_REPLY)[2].partition("\t")
        if status != "ok":
            raise type(status, (JavaError,), {"__module__": "builtins"})(text.replace("\\n", "\n"))
        return text


def _join_melds(melds: Iterable[Cards]) -> str:
    return ",".join(map(str, melds))


def _layoff_order(cards: Cards, melds: list[Cards]) -> list[tuple[Card, int]] | None:
    """Return each card with the index of its meld. A card may fit two, so this backtracks."""
    if not cards:
        return []
    for card in cards:
        for index, meld in enumerate(melds):
            if deadwood(meld | card) == 0:
                extended = [*melds[:index], meld | card, *melds[index + 1 :]]
                if (rest := _layoff_order(cards - card, extended)) is not None:
                    return [(card, index), *rest]
    return None
