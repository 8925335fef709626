"""The network that predicts how a hand will end. `tools.training.luck` trains it.

The ways that a hand can end, in the classes that the network predicts.

A class is a kind of ending with a range of differences in deadwood. Bonuses are added afterwards,
so that one network serves all rules.
"""

from __future__ import annotations

from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from upcard import Rules
from upcard_referee.stats.luck.card_arrays import Array

WEIGHTS_FILE = "weights.npz"
_BLOCK = 256
"""This many positions are taken at a time, so that the hidden layers stay in the CPU's cache."""
_ZEROS = np.zeros(_BLOCK * 256, np.float32)


class Network(NamedTuple):
    """Two hidden layers. The first takes the features of a position and both seats' styles."""

    features: Array
    styles: Array
    bias_1: Array
    layer_2: Array
    bias_2: Array
    layer_3: Array
    bias_3: Array

    def predict(self, inputs: Array, can_knock: Array, styles: Array, mover: Array) -> Array:
        """Return the chance of each class of ending, with a row for each position."""
        # Styles change only from hand to hand, so their share is worked out once for each.
        opponents = styles[np.arange(len(styles)) ^ 1]
        from_styles = np.hstack([styles, opponents]) @ self.styles + self.bias_1
        logits = np.empty((len(self.bias_3), len(mover)), np.float32)
        for start in range(0, len(mover), _BLOCK):
            block = slice(start, start + _BLOCK)
            hidden = inputs[:, block].T @ self.features
            hidden += from_styles.take(mover[block], axis=0)
            hidden = _rectified(hidden) @ self.layer_2
            hidden += self.bias_2
            logits[:, block] = self.layer_3.T @ _rectified(hidden).T
        logits += self.bias_3[:, None]
        return softmax(logits, can_knock).T


def _rectified(values: Array) -> Array:
    # NumPy compares two arrays several times as fast as an array and a number.
    np.maximum(values, _ZEROS[: values.size].reshape(values.shape), out=values)
    return values


def softmax(logits: Array, can_knock: Array) -> Array:
    """Turn each column into chances, in place. A knock that is not possible gets none."""
    logits[:2][~can_knock] = -np.inf
    logits -= logits.max(axis=0)
    # The floor keeps tiny chances from becoming subnormal floats, which are very slow.
    np.exp(np.maximum(logits, -30, out=logits), out=logits)
    logits /= logits.sum(axis=0)
    return logits


@cache
def shipped_network() -> Network:
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        return Network(*(stored[name].astype(np.float32) for name in Network._fields))


KNOCK, GIN, UNDERCUT = range(3)
_BOUNDS = {
    KNOCK: (1, 4, 8, 13, 20, 29, 41, 61),
    GIN: (0, 6, 13, 25, 40, 61),
    UNDERCUT: (0, 3, 7),
}
RANGES = [
    (kind, range(low, high))
    for kind, bounds in _BOUNDS.items()
    for low, high in zip(bounds, bounds[1:], strict=False)  # noqa: RUF007
]

# The network's outputs. The first two are endings whose exact score the position already gives.
MOVER_KNOCKS = 0
OTHER_TAKES_AND_KNOCKS = 1
NO_SCORE = 2
MOVER_SCORES = slice(3, 3 + len(RANGES))
OTHER_SCORES = slice(3 + len(RANGES), 3 + 2 * len(RANGES))
CLASSES = OTHER_SCORES.stop


def bonus(kind: int, rules: Rules) -> int:
    return (0, rules.gin_bonus, rules.undercut_bonus)[kind]


@lru_cache(maxsize=16)
def points_by_range(rules: Rules, multiplier: int) -> Array:
    """For each range, the chance of each number of points. Points beyond the target are cut."""
    chances = np.zeros((len(RANGES), rules.target + 1))
    for row, (kind, differences) in zip(chances, RANGES, strict=True):
        scored = (np.array(differences) + bonus(kind, rules)) * multiplier
        np.add.at(row, np.minimum(scored, rules.target), 1 / len(differences))
    return chances


def knock_points(knocker: Array, defender: Array, rules: Rules) -> Array:
    """Return what a knock with these deadwoods scores. An undercut is negative."""
    lead = defender - knocker
    undercut = lead < (rules.tie == "undercut")
    scored = np.where(undercut, lead - rules.undercut_bonus, lead)
    return np.where(knocker == 0, lead + rules.gin_bonus, scored)
