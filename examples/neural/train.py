"""Make weights.npz by imitating the house bot `expert`: `python examples/neural/train.py`."""

from pathlib import Path

import numpy as np
from bot import WEIGHTS, features, forward, options

import upcard

WIDTH = 32
MOST_OPTIONS = 12


def watch_expert(games: int) -> tuple[np.ndarray, np.ndarray]:
    """For each decision its options' features, padded with zeros, and which one was chosen."""
    inputs, answers = [], []

    class Teacher(upcard.bots.Expert):
        @classmethod
        def decide_batch(cls, turns):
            choices = super().decide_batch(turns)
            for (_, view), choice in zip(turns, choices, strict=True):
                table = options(view)
                if choice in table:
                    lines = features(list(table.values()))
                    inputs.append(np.pad(lines, ((0, MOST_OPTIONS - len(lines)), (0, 0))))
                    answers.append(list(table).index(choice))
            return choices

    for game in range(games):
        rules = ("basic", "standard")[game % 2]
        upcard.play(Teacher, "simple", rules=rules, seed=f"lesson {game}")
    return np.array(inputs), np.array(answers)


def train(path: Path = WEIGHTS, games: int = 200, steps: int = 6000) -> None:
    """Gradient descent with momentum, on the cross-entropy of a softmax over the options."""
    inputs, answers = watch_expert(games)
    rng = np.random.default_rng(0)
    weights = {
        "hidden": rng.normal(0, 0.3, (inputs.shape[2], WIDTH)),
        "bias": np.zeros(WIDTH),
        "output": rng.normal(0, 0.3, WIDTH),
    }
    speed = dict.fromkeys(weights, 0.0)
    for step in range(steps):
        picked = rng.integers(len(inputs), size=64)
        batch = inputs[picked]
        hidden, scores = forward(weights, batch)
        scores[~batch.any(axis=2)] = -np.inf
        error = np.exp(scores - scores.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(picked)), answers[picked]] -= 1
        back = error[..., None] * weights["output"] * (hidden > 0)
        slopes = {
            "hidden": np.tensordot(batch, back, ((0, 1), (0, 1))),
            "bias": back.sum(axis=(0, 1)),
            "output": np.tensordot(error, hidden),
        }
        for name, slope in slopes.items():
            speed[name] = 0.9 * speed[name] + slope / len(picked)
            weights[name] -= 0.05 * (1 - step / steps) * speed[name]
    np.savez(path, **weights)


if __name__ == "__main__":
    train()
