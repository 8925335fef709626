"""The person's seat: what the browser shows, and the decision that the game waits for.

To the referee the person is an ordinary remote bot. That bot runs on a thread of its own, and
waits there for each choice of the seat, which lives on the event loop with the web server.
"""

import asyncio
import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict
from queue import SimpleQueue
from typing import Any

from upcard import Action, Card, GameEnd, GameStart, HandEnd, HandStart, Move, View
from upcard.bot import Bot, Choice, Knock, Pile
from upcard.rules.masks import NO_CARD
from upcard.rules.melds import deadwood
from upcard.rules.moves import DISCARDED, DRAWN, KNOCKED, TAKEN
from upcard_referee.errors import InputError
from upcard_referee.web.reader import FACE_DOWN, Json, hand_for_page

_MOVE_BYTES = {"pass": TAKEN, "take": TAKEN, "draw": DRAWN, "discard": DISCARDED, "knock": KNOCKED}


class Transcript(Bot):
    """A game in progress, from what the referee tells one seat. So it holds no hidden card."""

    def on_game_start(self, start: GameStart) -> None:
        self.seat, self._rules = start.seat, start.rules
        self.hands: list[Json] = []

    def on_hand_start(self, start: HandStart) -> None:
        rules = self._rules
        self.hands.append(
            {
                "dealt": [start.hand.mask * (seat == self.seat) for seat in range(rules.players)],
                "seats": b"",
                "moves": b"",
                "dealer": start.dealer,
                "upcard": start.upcard.index,
                "knock_limit": start.knock_limit,
                "multiplier": 2 if rules.spades_double and str(start.upcard)[1] == "s" else 1,
                "ending": None,
                "scores": start.scores,
            }
        )

    def on_move(self, move: Move) -> None:
        shown_already = move.seat == self.seat and move.action is not Action.DRAW
        if not shown_already and move.action is not Action.KNOCK:
            self.add_move(move)

    def add_move(self, move: Move, *, big_gin: bool = False) -> None:
        """`move.card` is None where this seat cannot see the card."""
        no_card = NO_CARD if big_gin or move.action is Action.PASS else FACE_DOWN
        hand, card = self.hands[-1], move.card.index if move.card else no_card
        hand["seats"] += bytes([move.seat])
        hand["moves"] += bytes([_MOVE_BYTES[move.action] + card])

    def on_hand_end(self, end: HandEnd) -> None:
        if end.knocker is not None and end.knocker != self.seat:
            # Another seat's knock is recorded only now, when it is clear whether it was big gin.
            self.add_move(Move(end.knocker, Action.KNOCK, None), big_gin=end.result == "big_gin")
        self.hands[-1]["scores"] = end.scores
        self.hands[-1]["ending"] = {
            "result": end.result,
            "knocker": end.knocker,
            "shown": bool(end.shown),
            "scorer": next((seat for seat, points in enumerate(end.points) if points), None),
            "points": end.points,
            "spreads": [
                (each.cards.mask, [meld.mask for meld in each.melds], each.laid_off.mask)
                for each in end.shown
            ],
        }


class StaleMoveError(InputError):
    """The browser chose from a state that is out of date."""


class HumanSeat:
    def __init__(self, target: int) -> None:
        self.version = ""
        """This changes with every state. It is random, so no page of an earlier run has it."""
        self.state = b"{}"
        """The JSON that the browser gets."""
        self.changed = asyncio.Event()
        """The event is set, and replaced by a new one, whenever the state changes."""
        self.wants_another_game = asyncio.Event()
        self._game: Json = {"target": target}
        self._transcript = Transcript()
        """It is read only while its thread waits for a choice, or has finished the game."""
        self._end: GameEnd | None = None
        self._stored = False
        self._shows_finished_game = False
        self._view: View | None = None
        self._choices: SimpleQueue[Choice] = SimpleQueue()

    def begin_game(self, game_id: int, names: Sequence[str]) -> None:
        self._game |= {"id": game_id, "bots": names}
        self._end, self._stored = None, False
        self.wants_another_game.clear()

    def game_stored(self) -> None:
        """Call this once the game is in the file, or when it will never be finished."""
        self._stored = True
        self._update()

    def choose(self, version: str, move: str) -> None:
        """Play a move from the state's `legal`. Raises InputError if it cannot be played."""
        if version != self.version:
            raise StaleMoveError("The game has moved on, perhaps in another tab.")
        if move == "again" and self._shows_finished_game:
            # A second request does nothing, since the next game has begun by then.
            if self._end and self._stored:
                self.wants_another_game.set()
            return
        view = self._view
        if view is None or move not in (legal := _legal_moves(view)):
            raise InputError(f"{move[:30]!r} is not a legal move now.")
        # The referee reports this move only with its next request, after the bot has thought.
        # It is shown at once instead, unless it is a draw, whose card only the referee knows.
        verb, _, card = move.partition(" ")
        if verb != "draw":
            action = Action.KNOCK if verb == "big-gin" else Action(verb)
            moved = view.top_discard if verb == "take" else Card(card) if card else None
            self._transcript.add_move(Move(view.seat, action, moved), big_gin=verb == "big-gin")
        self._view = None
        self._publish()
        self._choices.put(legal[move])

    def bot_class(self) -> type[Bot]:
        """Return the bot that stands in for the person. Call this on the event loop."""
        loop, seat = asyncio.get_running_loop(), self

        class Person(Transcript):
            def draw(self, view: View) -> Any:
                loop.call_soon_threadsafe(seat._hear, self, view, None)
                return seat._choices.get()

            discard = draw

            def on_game_end(self, end: GameEnd) -> None:
                loop.call_soon_threadsafe(seat._hear, self, None, end)

        return Person

    def _hear(self, transcript: Transcript, view: View | None, end: GameEnd | None) -> None:
        self._transcript, self._view, self._end = transcript, view, end
        self._update()

    def _update(self) -> None:
        """Show a decision while the game is open, and the game's end once it is stored."""
        if self._view and self._stored:
            # A bot has forfeited. This releases the thread, and the referee ignores the answer.
            self._choices.put(next(iter(_legal_moves(self._view).values())))
            self._view = None
        elif self._view or (self._end and self._stored):
            self._publish()

    def _publish(self) -> None:
        view, end = self._view, self._end
        self.version = secrets.token_hex(8)
        self._shows_finished_game = end is not None
        kept = {str(card): view.hand - card for card in view.legal_discards} if view else {}
        state = {
            **self._game,
            "seat": self._transcript.seat,
            "hands": [hand_for_page(**hand, notes={}) for hand in self._transcript.hands],
            "winner": end and end.winner,
            "outcomes": end and end.outcomes,
            "totals": end and end.totals,
            "faults": [asdict(fault) for fault in end.faults] if end else [],
            "version": self.version,
            "finished": end is not None,
            "legal": list(_legal_moves(view)) if view else [],
            "deadwood_after": {card: deadwood(cards.mask) for card, cards in kept.items()},
        }
        self.state = json.dumps(state).encode()
        changed, self.changed = self.changed, asyncio.Event()
        changed.set()


def _legal_moves(view: View) -> dict[str, Choice]:
    """Return the choices by their names, which are those of the `lines` protocol."""
    if view.drawn is None:
        return {"pass" if view.is_opening_offer else "draw": Pile.STOCK, "take": Pile.DISCARD}
    moves: dict[str, Choice] = {f"discard {card}": card for card in view.legal_discards}
    moves |= {f"knock {card}": Knock(card) for card in view.legal_knocks}
    return moves | ({"big-gin": Knock(None)} if view.can_big_gin else {})
