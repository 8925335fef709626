"""What a seat can be asked and what it can do. The numbers are the protocol's.

They are plain numbers, not enums, because they are compared on every move.
"""

from upcard.rules.masks import NO_CARD

# What a hand waits for. Seats are asked only the first three.
ASK_OFFER, ASK_DRAW, ASK_DISCARD, ASK_NOTHING, FORCED_DRAW = 1, 2, 3, 4, 5

PASS, TAKE, DRAW, DISCARD, KNOCK = 1, 2, 3, 4, 5
VERBS = {PASS: "pass", TAKE: "take", DRAW: "draw", DISCARD: "discard", KNOCK: "knock"}

Request = tuple[int, int, int, int, int, int, int, bytes]
"""Ask, hand, top discard, card drawn, stock size, legal discards, legal knocks, moves seen."""

# A move is kept as one byte: one of these, plus its card. A pass takes no card.
TAKEN, DRAWN, DISCARDED, KNOCKED = 0, 64, 128, 192
PASSED = TAKEN + NO_CARD


def unpack(move: int) -> tuple[int, int]:
    """The action and the card of a kept move."""
    return PASS if move == PASSED else TAKE + (move >> 6), move & 63


class IllegalMoveError(ValueError):
    """A move that the rules do not allow. The text reads on from the name of who made it."""
