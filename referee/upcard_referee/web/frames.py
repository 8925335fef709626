"""A hand in the form that the browser draws, for stored games and for `upcard play` alike.

It holds the moves, and a seat's melds only where they change, so the page needs no rules and a
report stays small. `frames.js` makes the table's frames from it. Cards are numbers, and sets of
cards are masks.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from upcard.rules.game import Game
from upcard.rules.hand import Hand
from upcard.rules.masks import BIT, DECK, NO_CARD
from upcard.rules.melds import best_melds, meldable
from upcard_referee.records.game import Note
from upcard_referee.records.replay import running_scores
from upcard_referee.text import one_line

FACE_DOWN = NO_CARD + 1
"""The card of a move that the reader did not see."""


def hand_for_page(
    dealt: Sequence[int], seats: bytes, moves: bytes, notes: Mapping[int, str], **facts: Any
) -> dict[str, Any]:
    """`dealt` has 0 for a seat whose cards are hidden. `seats` and `moves` have a byte a move.

    The `facts` are the dealer, upcard, knock_limit, multiplier, ending and scores.
    """
    cards, new_melds = list(dealt), {}
    can_meld = list(map(meldable, cards))
    for index, (seat, move) in enumerate(zip(seats, moves, strict=True)):
        if dealt[seat]:
            cards[seat] ^= BIT[move & 63] & DECK
            # The best melds depend only on the cards that can meld, which most moves leave alone.
            if (now := meldable(cards[seat])) != can_meld[seat]:
                can_meld[seat], new_melds[index] = now, best_melds(now)
    return {
        **facts,
        "dealt": [(each, best_melds(each)) for each in dealt],
        "seats": "".join(map(str, seats)),
        "moves": moves.hex(),
        "new_melds": new_melds,
        "notes": notes,
    }


def hands_for_page(game: Game, notes: Sequence[Note]) -> list[dict[str, Any]]:
    """Return the hands of a game that `replay` has played."""
    hands = []
    for index, (hand, scores) in enumerate(running_scores(game)):
        assert hand.verdict
        hands.append(
            hand_for_page(
                Hand(hand.rules, hand.dealer, hand.deck).cards,
                hand.log[::3],
                hand.moves,
                {note.move: one_line(note.text) for note in notes if note.hand == index},
                dealer=hand.dealer,
                upcard=hand.upcard,
                knock_limit=hand.knock_limit,
                multiplier=hand.multiplier,
                ending={**hand.verdict._asdict(), "points": hand.verdict.points},
                scores=scores,
            )
        )
    return hands
