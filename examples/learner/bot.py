"""A bot that learned by playing: one small network scores every legal action at every table.

Play it with `upcard run examples/learner simple`. train.py made its weights.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

import upcard
from upcard import Choice, View, env

WEIGHTS = Path(__file__).with_name("weights.npz")
Weights = dict[str, np.ndarray]

SUIT, RANK = np.divmod(np.arange(52), 13)
APART, SAME_SUIT = abs(RANK[:, None] - RANK), SUIT[:, None] == SUIT
# For each card, the others of its rank, those next to it in a run, and those two away.
NEAR = np.hstack([(APART == 0) & ~SAME_SUIT, (APART == 1) & SAME_SUIT, (APART == 2) & SAME_SUIT])
NEAR = NEAR.astype(np.float32) / 2


def features(observations: np.ndarray, tables: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Return the network's input for each of these actions, each at its own table.

    An action is described by its card and that card's neighbours, so all cards share the weights.
    """
    planes, numbers = env.split(observations)
    stock, take = actions == env.STOCK, actions == env.TAKE_TOP
    knock = (actions >= env.FIRST_KNOCK) & (actions <= env.BIG_GIN)
    card = np.where(stock | take, planes["top_discard"].argmax(1)[tables], actions % 52)
    # `after` is the deadwood that the action leaves.
    now, least = numbers["deadwood"][tables], numbers["least_deadwood"][tables]
    after = planes["deadwood_after"][tables, card].astype(np.float32)
    after = np.select([stock, take, actions == env.BIG_GIN], [now, least, 0], after)
    # `near` counts the card's three kinds of neighbour in each of five groups of cards.
    groups = [
        planes["hand"] - planes["melded"],
        planes["outs"] & planes["unseen"],
        planes["unseen"],
        planes["next_holds"],
        planes["next_discarded"],
    ]
    near = (np.hstack(groups).reshape(-1, 52) @ NEAR).reshape(len(observations), 15, 52)
    near = near[tables, :, card]
    # The other inputs are scaled to lie near 0, which speeds up learning.
    columns = [
        *(stock, take, knock, after == 0, planes["melded"][tables, card]),
        *(np.minimum(after, 20) / 10 - 1, after / 30 - 1, np.minimum(after - least, 15) / 5),
        *(np.minimum(RANK[card], 9) / 5 - 1, numbers["stock_size"][tables] / 10 - 2),
        *(knock * after / 5, knock * (numbers["stock_size"][tables] / 10 - 2)),
    ]
    return np.hstack([np.array(columns, np.float32).T, near])


def forward(
    weights: Weights, observations: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each table's scores, and the inputs and hidden layer of each legal action."""
    tables, actions = masks.nonzero()
    inputs = features(observations, tables, actions)
    hidden = np.maximum(inputs @ weights["hidden"] + weights["bias"], 0)
    scores = np.full(masks.shape, -np.inf, np.float32)
    scores[tables, actions] = hidden @ weights["output"]
    return scores, inputs, hidden


class Learner(upcard.Bot):
    weights: ClassVar[Weights]

    @classmethod
    def setup(cls) -> None:
        with np.load(WEIGHTS) as saved:
            # In single precision, a score's last digits would vary with the size of the batch.
            cls.weights = {name: array.astype(np.float64) for name, array in saved.items()}

    @classmethod
    def decide_batch(cls, turns: Sequence[tuple["Learner", View]]) -> list[Choice]:
        observations, masks = env.encode_batch(view for _, view in turns)
        scores, _, _ = forward(cls.weights, observations, masks)
        return [env.to_choice(action) for action in scores.argmax(1)]
