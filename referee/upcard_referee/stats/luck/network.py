"""Run the small neural networks that luck is measured with. `tools.training.luck` trains them."""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upcard_referee.stats.luck.cards import Array

WEIGHTS_FILE = "weights.npz"
_BLOCK = 256
"""Examples are taken in blocks of exactly this many. The hidden layers then stay in the CPU's
cache, and no result is rounded differently for being worked out together with other games'."""
_ZEROS = np.zeros(_BLOCK * 512, np.float32)


class Network(NamedTuple):
    """Layers of rectified linear units, and then a linear one."""

    weights: list[Array]
    biases: list[Array]

    def outputs(self, inputs: Array, offsets: tuple[Array, Array] | None = None) -> Array:
        """Both the inputs and the outputs have a column for each example.

        `offsets` is a table of vectors to add to the first layer, and each example's row in it.
        """
        size = inputs.shape[1]
        found = np.empty((len(self.biases[-1]), size), np.float32)
        for start in range(0, size, _BLOCK):
            block = slice(start, start + _BLOCK)
            hidden, used = inputs[:, block].T, min(_BLOCK, size - start)
            if used < _BLOCK:
                hidden = np.zeros((len(inputs), _BLOCK), np.float32).T
                hidden[:used] = inputs[:, block].T
            for layer, weights in enumerate(self.weights[:-1]):
                hidden = hidden @ weights
                hidden += self.biases[layer]
                if offsets and not layer:
                    hidden[:used] += offsets[0].take(offsets[1][block], axis=0)
                # NumPy compares two arrays several times as fast as an array and a number.
                np.maximum(hidden, _ZEROS[: hidden.size].reshape(hidden.shape), out=hidden)
            found[:, block] = (self.weights[-1].T @ hidden.T)[:, :used]
        found += self.biases[-1][:, None]
        return found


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
            for part, arrays in network._asdict().items()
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
