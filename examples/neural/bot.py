"""A NumPy policy: one pass through a small network scores every choice at every table.

Play it with `upcard run examples/neural simple`. train.py made its weights.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

import upcard
from upcard import Choice, Knock, Pile, View

WEIGHTS = Path(__file__).with_name("weights.npz")
STOCK, TAKE, DISCARD, KNOCK = range(4)

SUIT, RANK = np.divmod(np.arange(52), 13)
APART, SAME_SUIT = abs(RANK[:, None] - RANK), SUIT[:, None] == SUIT
# For each card, the others of its rank, those next to it in a run, and those two away.
NEAR = np.stack([(APART == 0) & ~SAME_SUIT, (APART == 1) & SAME_SUIT, (APART == 2) & SAME_SUIT], 2)

Row = tuple[int, ...]


def options(view: View) -> dict[Choice, Row]:
    """The choices worth a look, each with the few numbers that `features` starts from."""
    hand, top = view.hand, view.top_discard
    if view.drawn is None:
        taken = (hand | top) - upcard.best_discard(hand | top, among=hand)
        found = [(Pile.STOCK, STOCK, top, hand), (Pile.DISCARD, TAKE, top, taken)]
    else:
        found = [(card, DISCARD, card, hand - card) for card in view.legal_discards]
        if view.legal_knocks:
            card = upcard.best_discard(hand, among=view.legal_knocks)
            found.append((Knock(None if view.can_big_gin else card), KNOCK, card, hand - card))
    theirs = sum(cards.mask for cards in view.known) - hand.mask
    shared = view.stock_size, hand.mask, view.unseen.mask, theirs
    least = min(upcard.deadwood(kept) for *_, kept in found)
    return {
        choice: (kind, card.index, upcard.deadwood(kept), least, *shared)
        for choice, kind, card, kept in found
    }


def features(rows: Sequence[Row]) -> np.ndarray:
    """The network's input: a line for each row."""
    table = np.array(rows, dtype=np.int64)
    kind, card, deadwood, least, stock = table[:, :5].T
    planes = table[:, 5:, None] >> np.arange(52) & 1  # masks become 52 ones and zeros
    neighbours = (planes @ NEAR[card]).reshape(len(rows), -1)
    worse = np.minimum(deadwood - least, 15)
    numbers = [RANK[card] / 6, deadwood / 30, deadwood == 0, worse / 5, stock / 15]
    return np.column_stack([np.eye(4)[kind], *numbers, neighbours / 2])


def forward(weights: dict[str, np.ndarray], inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hidden layer, and a score for each line."""
    hidden = np.maximum(inputs @ weights["hidden"] + weights["bias"], 0)
    return hidden, hidden @ weights["output"]


class Neural(upcard.Bot):
    weights: ClassVar[dict[str, np.ndarray]]

    @classmethod
    def setup(cls) -> None:
        with np.load(WEIGHTS) as saved:
            cls.weights = dict(saved)

    @classmethod
    def decide_batch(cls, turns: Sequence[tuple["Neural", View]]) -> list[Choice]:
        tables = [options(view) for _, view in turns]
        _, scores = forward(cls.weights, features([row for t in tables for row in t.values()]))
        # The last digits of a product vary with the batch's size, and must not break ties.
        score = iter(scores.round(6).tolist())
        return [max(table, key=lambda _: next(score)) for table in tables]
