"""Fit the networks: first those that predict moves, then those that predict a hand's ending."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from upcard import Rules
from upcard_referee.stats.luck import value
from upcard_referee.stats.luck.cards import Array
from upcard_referee.stats.luck.network import Network, sigmoid, softmax
from upcard_referee.stats.luck.style import SLIP, chances_by_group


class Trainer:
    """A network with Adam's state. Its inputs have a row for each example, and are standardized."""

    def __init__(self, sample: Array, sizes: Sequence[int], rng: np.random.Generator) -> None:
        sample = sample.astype(np.float32)
        # An input that is seldom set must not be magnified without limit.
        spread = np.maximum(sample.std(axis=0), 0.15 * np.minimum(sample.max(axis=0), 1) + 0.01)
        self._mean, self._scale = sample.mean(axis=0), 1 / spread
        shapes = list(pairwise([sample.shape[1], *sizes]))
        self._all = np.zeros(sum((a + 1) * b for a, b in shapes), np.float32)
        self._slopes, self._momentum, self._variance = np.zeros((3, len(self._all)), np.float32)
        self._layers, self._layer_slopes = _views(self._all, shapes), _views(self._slopes, shapes)
        for weights, _ in self._layers:
            weights[:] = rng.normal(0, len(weights) ** -0.5, weights.shape)
        self._active: list[Array] = []
        self._steps = 0

    def standardized(self, inputs: Array) -> Array:
        inputs = inputs.astype(np.float32)
        inputs -= self._mean
        inputs *= self._scale
        return inputs

    def forward(self, inputs: Array) -> Array:
        """Return the outputs with a column for each example, as `Network.outputs` does."""
        self._active = [inputs]
        for weights, bias in self._layers[:-1]:
            hidden = self._active[-1] @ weights
            hidden += bias
            self._active.append(np.maximum(hidden, np.zeros_like(hidden), out=hidden))
        weights, bias = self._layers[-1]
        outputs: Array = weights.T @ self._active[-1].T + bias[:, None]
        return outputs

    def step(self, slope: Array, rate: float) -> None:
        """Descend, given the slope of the loss in each output of the last `forward`."""
        slope, ones = slope.T.astype(np.float32), np.ones(slope.shape[1], np.float32)
        for layer, before in reversed(list(enumerate(self._active))):
            np.matmul(before.T, slope, out=self._layer_slopes[layer][0])
            np.matmul(ones, slope, out=self._layer_slopes[layer][1])
            if layer:
                slope = slope @ self._layers[layer][0].T
                slope *= before > 0
        self._steps += 1
        rate *= min(1.0, self._steps / 100) * (1 - 0.99**self._steps) ** 0.5
        self._slopes += 1e-9  # keeps the moments of an unused weight from becoming subnormal
        self._momentum += 0.1 * (self._slopes - self._momentum)
        self._variance += 0.01 * (self._slopes * self._slopes - self._variance)
        self._all -= rate * self._momentum / (np.sqrt(self._variance) + 1e-4)

    def network(self) -> Network:
        """Fold the standardization into the first layer."""
        weights, biases = (
            [part.copy() for part in parts] for parts in zip(*self._layers, strict=True)
        )
        weights[0] *= self._scale[:, None]
        biases[0] -= self._mean @ weights[0]
        return Network(weights, biases)


def _views(flat: Array, shapes: list[tuple[int, int]]) -> list[tuple[Array, Array]]:
    parts = np.split(flat, np.cumsum([(a + 1) * b for a, b in shapes])[:-1])
    tables = [part.reshape(a + 1, b) for part, (a, b) in zip(parts, shapes, strict=True)]
    return [(table[:-1], table[-1]) for table in tables]


def _rate(done: float, highest: float) -> float:
    return highest * min(1.0, 0.005 + 1.2 * (1 - done))


class Choices(NamedTuple):
    """One bot's decisions of one kind. The arrays have a row for each thing that it could do."""

    inputs: Array
    chosen: Array
    decision: Array | None
    """The number of the decision, or None if each row is a decision of yes or no."""


def fit_ways(
    bots: Sequence[Choices], sizes: Sequence[int], epochs: int, report: Callable[[str], None]
) -> Network:
    """Fit a network whose outputs are ways of deciding. Each bot trains the ways that fit it best.

    At first all the ways share every bot, and they grow apart as the sharing is made sharper.
    """
    rng = np.random.default_rng(0)
    trainer = Trainer(np.concatenate([bot.inputs for bot in bots[:300]]), sizes, rng)
    usage = np.full(sizes[-1], 1 / sizes[-1])
    for epoch in range(epochs):
        fits = []
        for step, place in enumerate(rng.permutation(len(bots))):
            inputs, chosen, decision = bots[place]
            done = (epoch + step / len(bots)) / epochs
            logits = trainer.forward(trainer.standardized(inputs))
            if decision is None:
                chances = sigmoid(logits)
                right = np.where(chosen, chances, 1 - chances)
            else:
                chances = chances_by_group(logits.T.copy(), decision).T
                right = chances[:, chosen]
            fit = np.log(SLIP + right).mean(axis=1)
            # A way that few bots use is favoured, so that none goes to waste.
            sharpness = min(right.shape[1], 200) * min(1.0, 0.02 + 3 * done)
            shares = softmax(sharpness * fit - (4 - 3 * done) * np.log(usage + 1e-3))
            usage += 0.01 * (shares - usage)
            shares = (shares + 0.002).astype(np.float32)
            slope = (chances - chosen) * shares[:, None]
            trainer.step(slope * (np.abs(slope) > 1e-9), _rate(done, 0.003))
            fits.append(fit.max())
        report(f"epoch {epoch + 1}: log-likelihood {np.mean(fits):.3f}")
    return trainer.network()


class Examples(NamedTuple):
    """Positions before a draw, in the order of play."""

    features: Array
    row: Array
    """The position's row in the table of styles."""
    steps_left: Array
    """How many more positions the hand has."""
    ending: Array
    """The class in which the hand ended."""


_BATCH = 1024
_CHUNK = 16_384
"""Targets are worked out again for about this many positions at a time."""
_VALUE_WEIGHT = 25.0
"""The weight of the squared error in a hand's value, beside the cross-entropy of its ending."""

_CLASSES = np.arange(value.CLASSES)
_OTHER_WAY_ROUND = np.concatenate([[0], _CLASSES[value.OTHER_SCORES], _CLASSES[value.OWN_SCORES]])
_POINTS = np.array([value.points_by_ending(Rules())[each].mean() for each in value.RANGES])
_VALUES = np.concatenate([[0], _POINTS + 4, -_POINTS - 4], dtype=np.float32) / 40


def ending_trainer(examples: Examples, styles: Array, hidden: Sequence[int]) -> Trainer:
    rng = np.random.default_rng(0)
    some = rng.integers(len(examples.row), size=50_000)
    sample = np.hstack([examples.features[some], styles[examples.row[some]]])
    return Trainer(sample, [*hidden, value.CLASSES], rng)


def fit_endings(
    trainer: Trainer, examples: Examples, styles: Array, start: float, end: float
) -> float:
    """Go once through the examples, each of which learns from the positions that follow it.

    `start` and `end` say what share of all the training is done. Return the value's error.
    """
    rng, errors = np.random.default_rng(round(start * 10**6)), []
    for share, chunk in _shuffled_hands(examples, rng):
        done = start + share * (end - start)
        inputs = trainer.standardized(np.hstack([chunk.features, styles[chunk.row]]))
        # Real results teach the most at first. Later the network's own guesses are less noisy.
        targets = _targets(trainer, chunk, inputs, trace=max(0.2, 0.8 - 3 * done))
        for batch in np.array_split(rng.permutation(len(inputs)), -(-len(inputs) // _BATCH)):
            chances, wanted = softmax(trainer.forward(inputs[batch])), targets[batch].T
            worth = _VALUES @ chances
            error = worth - _VALUES @ wanted
            pull = _VALUE_WEIGHT * error * (_VALUES[:, None] - worth)
            trainer.step(chances * (1 + pull) - wanted, _rate(done, 0.003))
            errors.append(np.mean(error * error))
    return float(np.mean(errors))


def _shuffled_hands(
    examples: Examples, rng: np.random.Generator
) -> Iterator[tuple[float, Examples]]:
    """Yield the share done and some whole hands, since a target needs the rest of its hand."""
    stops = np.flatnonzero(examples.steps_left == 0) + 1
    lengths = np.diff(stops, prepend=0)
    chunks = np.array_split(rng.permutation(len(stops)), -(-stops[-1] // _CHUNK))
    for number, hands in enumerate(chunks):
        ends = np.cumsum(lengths[hands])
        rows = np.repeat(stops[hands] - ends, lengths[hands]) + np.arange(ends[-1])
        yield number / len(chunks), Examples(*(column[rows] for column in examples))


def _targets(trainer: Trainer, chunk: Examples, inputs: Array, trace: float) -> Array:
    """Return TD(λ) targets, with λ = `trace`, worked out from the end of each hand backwards."""
    parts = range(0, len(inputs), _BATCH)
    predicted = np.concatenate([softmax(trainer.forward(inputs[n : n + _BATCH])).T for n in parts])
    targets = np.zeros((len(inputs), value.CLASSES), np.float32)
    last = np.flatnonzero(chunk.steps_left == 0)
    targets[last, chunk.ending[last]] = 1
    for steps in range(1, chunk.steps_left.max() + 1):
        rows = np.flatnonzero(chunk.steps_left == steps)
        ahead = trace * targets[rows + 1] + (1 - trace) * predicted[rows + 1]
        turned = chunk.row[rows] != chunk.row[rows + 1]
        targets[rows] = np.where(turned[:, None], ahead[:, _OTHER_WAY_ROUND], ahead)
    return targets
