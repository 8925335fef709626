"""A bot with a memory: it follows the game through the callbacks, and explains itself in notes.

Play it with `upcard run examples/tracker.py simple`, and read its notes with `upcard log`.
"""

import upcard
from upcard import Action, Card, Cards, Knock, Pile, View

DRAWS_AHEAD = 3
FEEDING = 10  # what it costs, in deadwood, to hand an opponent a meld


class Tracker(upcard.Bot):
    """Keeps cards that can still meld, and does not feed the melds of others."""

    def on_game_start(self, start: upcard.GameStart) -> None:
        self.seat = start.seat

    def on_hand_start(self, start: upcard.HandStart) -> None:
        # view.unseen and view.known would do here, but callbacks can keep whatever you like.
        self.unseen = upcard.DECK - start.hand - start.upcard
        self.theirs = Cards()

    def on_move(self, move: upcard.Move) -> None:
        if move.card is None:
            return
        self.unseen -= move.card
        if move.action is Action.DISCARD:
            self.theirs -= move.card
        elif move.action is Action.TAKE and move.seat != self.seat:
            self.theirs |= move.card

    def draw(self, view: View) -> Pile:
        if view.top_discard in upcard.meldable(view.hand | view.top_discard):
            self.note(f"{view.top_discard} melds")
            return Pile.DISCARD
        return Pile.STOCK

    def discard(self, view: View) -> Card | Knock:
        if view.can_big_gin:
            return Knock(None)
        if view.legal_knocks:
            return Knock(upcard.best_discard(view.hand, view.legal_knocks))
        outs = [card for card in self.unseen if card in upcard.meldable(view.hand | card)]

        def cost(card: Card) -> float:
            kept = view.hand - card
            now = upcard.deadwood(kept)
            savings = [max(0, now - upcard.deadwood(kept | out)) for out in outs]
            hope = sum(savings) / len(self.unseen)
            feeds = card in upcard.meldable(self.theirs | card)
            return now - DRAWS_AHEAD * hope + FEEDING * feeds

        self.note(f"hoping for {Cards(outs) or 'nothing'}; they took {self.theirs or 'nothing'}")
        return min(view.legal_discards, key=cost)
