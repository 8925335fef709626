"""Train the models of the house bots' hands from nothing, and write the weights that ship.

    python -m tools.training.hands

It takes about a minute on one core with the compiled core, and is seeded.
"""

import random
from array import array
from dataclasses import replace
from pathlib import Path

from upcard import Rules
from upcard.bots import Expert, GinOnly, Random, Simple
from upcard.inference.model import WEIGHT_COUNT
from upcard.inference.weights import FILE, MODELS, SCALE, Example, fit, watch

PRESETS = "basic", "eaai", "standard", "basic", "eaai", "oklahoma"
EXAMPLES = {Random: 20_000, Simple: 50_000, GinOnly: 50_000, Expert: 100_000}
"""For two seats. Hands at larger tables are shorter and less varied, so they get an eighth."""
STYLE_EXAMPLES = 80_000
SHARES = {Random: 3, Simple: 2, GinOnly: 2, Expert: 2}
"""How often each bot is among the examples of style. Random's hands are the longest, so it needs
more examples to be as common in the first turns."""
OUTPUT = Path(__file__).parents[2] / "sdk" / "upcard" / "inference" / FILE.name


def fit_styles(models: list[list[float]], examples: list[list[Example]]) -> None:
    """Fit the weights that tell the bots apart by their moves, by logistic regression."""
    rng, steps = random.Random(0), 3 * STYLE_EXAMPLES
    for number, real in enumerate(rng.choices(range(len(models)), SHARES.values(), k=steps)):
        evidence, _ = rng.choice(examples[real])
        step = 0.02 * (1 - number / steps)
        for kind, chance in enumerate(evidence.chances_of(models)):
            for index in evidence.style:
                models[kind][index] += step * ((kind == real) - chance)


def main() -> None:
    trained = {}
    for players in 2, 3, 4:
        variants = [replace(Rules.preset(name), players=players) for name in PRESETS]
        models, examples = [], []
        for bot, wanted in EXAMPLES.items():
            part = 1 if players == 2 else 8
            watched = watch(bot, variants, max(wanted, STYLE_EXAMPLES) // part)
            weights = trained[bot, players] = [0.0] * WEIGHT_COUNT
            fit(weights, watched[: wanted // part], passes=1, first_step=0.03)
            models.append(weights)
            examples.append(watched)
            print(f"Trained {bot.__name__} for {players} seats.", flush=True)
        fit_styles(models, examples)
    packed = array("b", [round(weight * SCALE) for model in MODELS for weight in trained[model]])
    OUTPUT.write_bytes(packed.tobytes())


if __name__ == "__main__":
    main()
