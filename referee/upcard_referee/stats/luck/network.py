"""Run the small neural networks that luck is measured with. `tools.training.luck` trains them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property, reduce
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upcard_referee.stats.luck.cards import Array

WEIGHTS_FILE = "weights.npz"
_BLOCK = 384
"""This many examples are taken at a time, so that the hidden layers stay in the CPU's cache."""


@dataclass
class Network:
    """Layers of rectified linear units, and then a linear one."""

    weights: list[Array]
    biases: list[Array]

    def outputs(
        self, inputs: Array, game: Array, styles: tuple[Array, Array] | None = None
    ) -> Array:
        """Both the inputs and the outputs have a column for each example.

        BLAS rounds a product by its place in the matrix. So each run of examples from one `game` is
        taken by itself, and its luck does not depend on which others are measured with it.

        `styles` is a table of what the remaining inputs add to the first layer, and each example's
        row in it.
        """
        floors, last_bias = self._floors
        first, *middle, last = self.weights
        outputs = np.empty((len(last_bias), len(game)), np.float32)
        for begin, end in pairwise([*run_starts(game).tolist(), len(game)]):
            for start in range(begin, end, _BLOCK):
                block = slice(start, min(start + _BLOCK, end))
                hidden = inputs[:, block].copy().T @ first[: len(inputs)]
                if styles:
                    hidden += styles[0].take(styles[1][block], axis=0)
                for floor, weights in zip(floors, middle, strict=False):
                    hidden = np.maximum(hidden, floor[: len(hidden)], out=hidden) @ weights
                np.maximum(hidden, floors[-1][: len(hidden)], out=hidden)
                outputs[:, block] = last.T @ hidden.T
        outputs += last_bias[:, None]
        return outputs

    @cached_property
    def _floors(self) -> tuple[list[Array], Array]:
        """max(x + b, 0) is max(x, -b) + b, so each bias can be passed on to the next layer."""
        floors, bias = [], self.biases[0]
        for weights, own in zip(self.weights[1:], self.biases[1:], strict=True):
            floors.append(np.tile(-bias, (_BLOCK, 1)))
            bias = own + bias @ weights
        return floors, bias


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


@cache
def shipped_model() -> Model:
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:

        def part(prefix: str) -> list[Array]:
            return [stored[key] for key in sorted(stored) if key.startswith(prefix)]

        return Model(*(Network(part(f"{n}.weights"), part(f"{n}.biases")) for n in Model._fields))


def run_starts(numbers: Array) -> Array:
    """Return where each run of equal numbers begins."""
    begins = np.ones(len(numbers), bool)
    np.not_equal(numbers[1:], numbers[:-1], out=begins[1:])
    return begins.nonzero()[0]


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
