"""Run the small neural networks that luck is measured with. `tools.training.luck` trains them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property, reduce
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upcard_referee.stats.luck.cards import Array

WEIGHTS_FILE = "weights.npz"
_BLOCK = 256
"""Examples are taken in blocks of exactly this many. The hidden layers then stay in the CPU's
cache, and no result is rounded differently for being worked out together with other games'."""


@dataclass
class Network:
    """Layers of rectified linear units, and then a linear one."""

    weights: list[Array]
    biases: list[Array]

    def outputs(self, inputs: Array, styles: tuple[Array, Array] | None = None) -> Array:
        """Both the inputs and the outputs have a column for each example.

        `styles` is a table from `from_styles`, and each example's row in it.
        """
        size, (floors, layers, last_bias) = inputs.shape[1], self._prepared
        found = np.empty((len(last_bias), size), np.float32)
        for start in range(0, size, _BLOCK):
            block = slice(start, start + _BLOCK)
            given, used = inputs[:, block], min(_BLOCK, size - start)
            if used < _BLOCK:
                given = np.hstack([given, np.zeros((len(given), _BLOCK - used), np.float32)])
            hidden = given.T @ self.weights[0][: len(given)]
            if styles:
                hidden[:used] += styles[0].take(styles[1][block], axis=0)
            for floor, weights in zip(floors, layers, strict=True):
                hidden = np.maximum(hidden, floor, out=hidden) @ weights
            found[:, block] = hidden[:used, : len(found)].T
        found += last_bias[:, None]
        return found

    def from_styles(self, styles: Array) -> Array:
        """Return what the last inputs, which many examples share, add to the first layer."""
        padded = np.zeros((len(styles) + -len(styles) % 64, styles.shape[1]), np.float32)
        padded[: len(styles)] = styles
        parts = padded.reshape(-1, 64, styles.shape[1]) @ self.weights[0][-styles.shape[1] :]
        return np.concatenate(parts)

    @cached_property
    def _prepared(self) -> tuple[list[Array], list[Array], Array]:
        """Return the floor and the weights of each layer after the first, and the last bias.

        max(x + b, 0) is max(x, -b) + b, so each bias can be passed on to the next layer. BLAS
        rounds a width that does not fill its vectors by the row's place, so the last is widened.
        """
        floors, layers, bias = [], [], self.biases[0]
        for weights, own in zip(self.weights[1:], self.biases[1:], strict=True):
            floors.append(np.tile(-bias, (_BLOCK, 1)))
            layers.append(np.pad(weights, [(0, 0), (0, -len(own) % 16)]))
            bias = own + bias @ weights
        return floors, layers, bias


class Model(NamedTuple):
    """The first three say what a seat will do, and the last two how a hand will end."""

    discard: Network
    knock: Network
    take: Network
    plain_ending: Network
    """A small network, which is enough when both seats discard by a plain rule."""
    ending: Network

    def arrays(self) -> dict[str, Array]:
        return {
            f"{name}.{part}.{layer}": array
            for name, network in self._asdict().items()
            for part, arrays in asdict(network).items()
            for layer, array in enumerate(arrays)
        }


def model_of(arrays: Mapping[str, Array]) -> Model:
    def part(prefix: str) -> list[Array]:
        return [arrays[key] for key in sorted(arrays) if key.startswith(prefix)]

    return Model(*(Network(part(f"{n}.weights"), part(f"{n}.biases")) for n in Model._fields))


@cache
def shipped_model() -> Model:
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        return model_of(stored)


def inputs_of(features: Sequence[ArrayLike], size: int) -> Array:
    """Return a row for each feature. A feature that is one number holds for every example."""
    inputs = np.empty((len(features), size), np.float32)
    for place, feature in enumerate(features):
        inputs[place] = feature
    return inputs


def column_sums(table: Array) -> Array:
    """Add up the rows in order. `sum(axis=0)` rounds a table of one column differently."""
    sums: Array = reduce(np.add, table)
    return sums


def softmax(logits: Array) -> Array:
    """Turn each column into chances, in place."""
    logits -= logits.max(axis=0)
    # The floor keeps tiny chances from becoming subnormal floats, which are very slow.
    np.exp(np.maximum(logits, -30, out=logits), out=logits)
    logits /= column_sums(logits)
    return logits


def sigmoid(logits: Array) -> Array:
    chances: Array = 1 / (1 + np.exp(-logits.clip(-30, 30)))
    return chances
