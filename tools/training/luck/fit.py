"""Fit the network by temporal differences: each position learns from the ones that follow it."""

import numpy as np

from tools.training.luck.examples import Examples
from upcard import Rules
from upcard_referee.stats.luck import network as endings
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.network import Network, softmax

HIDDEN = 128, 64
BATCH = 512
CHUNK = 32_768
"""Targets are worked out again for about this many positions at a time."""
LEARNING_RATE = 0.003
VALUE_WEIGHT = 12.0
"""The weight of the squared error in a hand's value, beside the cross-entropy of its ending."""

_CLASSES = np.arange(endings.CLASSES)
_OTHER_WAY_ROUND = np.concatenate(
    [_CLASSES[:3], _CLASSES[endings.OTHER_SCORES], _CLASSES[endings.MOVER_SCORES]]
)
_POINTS = [np.mean(span) + endings.bonus(kind, Rules()) for kind, span in endings.RANGES]
_VALUES = np.zeros(endings.CLASSES, np.float32)
_VALUES[endings.MOVER_SCORES] = (np.array(_POINTS) + 4) / 40
_VALUES[endings.OTHER_SCORES] = -_VALUES[endings.MOVER_SCORES]


class Trainer:
    """A network with Adam's state. Its inputs are standardized."""

    def __init__(self, examples: Examples, rng: np.random.Generator) -> None:
        self._examples, self._rng = examples, rng
        sample = examples.inputs[:: max(1, len(examples.inputs) // 100_000)].astype(np.float32)
        self._mean, self._scale = sample.mean(axis=0), 1 / np.maximum(sample.std(axis=0), 0.05)
        sizes = [sample.shape[1], *HIDDEN, endings.CLASSES]
        self.layers: list[Array] = []
        for before, after in zip(sizes, sizes[1:], strict=False):  # noqa: RUF007
            weights = rng.normal(0, before**-0.5, (before, after))
            self.layers += [weights.astype(np.float32), np.zeros(after, np.float32)]
        self._momentum = [np.zeros_like(layer) for layer in self.layers]
        self._variance = [np.zeros_like(layer) for layer in self.layers]
        self._steps = 0

    def train_epoch(self, start: float, end: float) -> float:
        """`start` and `end` say what share of all training is done. Return the value's error."""
        examples = self._examples
        # Whole hands are shuffled, since a position's target needs the rest of its hand.
        stops = np.flatnonzero(examples.steps_left == 0) + 1
        lengths = np.diff(stops, prepend=0)
        chunks = np.array_split(self._rng.permutation(len(stops)), -(-stops[-1] // CHUNK))
        errors = []
        for done, hands in zip(np.linspace(start, end, len(chunks)), chunks, strict=True):
            ends = np.cumsum(lengths[hands])
            rows = np.repeat(stops[hands] - ends, lengths[hands]) + np.arange(ends[-1])
            chunk = Examples(*(column[rows] for column in examples))
            inputs = (chunk.inputs.astype(np.float32) - self._mean) * self._scale
            # Real results teach the most at first. Later the network's own guesses are less noisy.
            targets = self._targets(chunk, inputs, trace=max(0.3, 0.9 - 2 * done))
            values = np.tile(_VALUES, (len(rows), 1))
            values[:, :2] = _VALUES[chunk.knock_class]
            rate = LEARNING_RATE * min(1.0, 0.01 + 1.3 * (1 - done))
            for batch in np.array_split(self._rng.permutation(len(rows)), -(-len(rows) // BATCH)):
                given = inputs[batch], chunk.can_knock[batch], targets[batch], values[batch]
                errors.append(self._step(*given, rate))
        return float(np.mean(errors))

    def network(self, style_inputs: int) -> Network:
        """Fold the standardization into the first layer."""
        first, bias, *rest = self.layers
        first = first * self._scale[:, None]
        split = len(first) - 2 * style_inputs
        return Network(first[:split], first[split:], bias - self._mean @ first, *rest)

    def _forward(self, inputs: Array, can_knock: Array) -> tuple[Array, Array, Array]:
        layer_1, bias_1, layer_2, bias_2, layer_3, bias_3 = self.layers
        first = np.maximum(inputs @ layer_1 + bias_1, 0)
        second = np.maximum(first @ layer_2 + bias_2, 0)
        return first, second, softmax(layer_3.T @ second.T + bias_3[:, None], can_knock.T).T

    def _targets(self, chunk: Examples, inputs: Array, trace: float) -> Array:
        """TD(λ) targets, with λ = `trace`, worked out from the end of each hand backwards."""
        parts = range(0, len(inputs), 2048)
        predicted = np.concatenate(
            [self._forward(inputs[n : n + 2048], chunk.can_knock[n : n + 2048])[2] for n in parts]
        )
        targets = np.zeros((len(inputs), endings.CLASSES), np.float32)
        last = np.flatnonzero(chunk.steps_left == 0)
        targets[last, chunk.ending[last]] = 1
        for steps in range(1, chunk.steps_left.max() + 1):
            rows = np.flatnonzero(chunk.steps_left == steps)
            ahead = trace * targets[rows + 1] + (1 - trace) * predicted[rows + 1]
            # The next position's knocks are, from this one, just endings with some score.
            for knock in 0, 1:
                ahead[np.arange(len(rows)), chunk.knock_class[rows + 1, knock]] += ahead[:, knock]
                ahead[:, knock] = 0
            turned = chunk.seat[rows] != chunk.seat[rows + 1]
            targets[rows] = np.where(turned[:, None], ahead[:, _OTHER_WAY_ROUND], ahead)
        return targets

    def _step(
        self, inputs: Array, can_knock: Array, targets: Array, values: Array, rate: float
    ) -> float:
        first, second, chances = self._forward(inputs, can_knock)
        value = np.einsum("pc,pc->p", chances, values)[:, None]
        error = value - np.einsum("pc,pc->p", targets, values)[:, None]
        slope_3 = chances * (1 + VALUE_WEIGHT * error * (values - value)) - targets
        slope_2 = slope_3 @ self.layers[4].T * (second > 0)
        slope_1 = slope_2 @ self.layers[2].T * (first > 0)
        ones, gradients = np.ones(len(inputs), np.float32), []
        for before, slope in (inputs, slope_1), (first, slope_2), (second, slope_3):
            gradients += [before.T @ slope, ones @ slope]
        self._steps += 1
        rate *= min(1.0, self._steps / 100) * (1 - 0.99**self._steps) ** 0.5
        for layer, gradient, momentum, variance in zip(
            self.layers, gradients, self._momentum, self._variance, strict=True
        ):
            gradient += 1e-9  # keeps the moments of an unused weight from becoming subnormal
            momentum += 0.1 * (gradient - momentum)
            variance += 0.01 * (gradient * gradient - variance)
            layer -= rate * momentum / (np.sqrt(variance) + 1e-4)
        return float(np.mean(error * error))
