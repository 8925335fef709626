"""Train the house bots' models for `opponent=` from nothing, and write the weights that ship.

    python -m tools.training.hands

It takes about half a minute on one core with the compiled core, and is seeded.
"""

from array import array
from dataclasses import replace
from pathlib import Path

from upcard import Rules
from upcard.bots import Expert, GinOnly, Random, Simple
from upcard.inference.model import WEIGHT_COUNT
from upcard.inference.weights import FILE, MODELS, SCALE, fit, watch

PRESETS = "basic", "eaai", "standard", "basic", "eaai", "oklahoma"
EXAMPLES = {Random: 20_000, Simple: 50_000, GinOnly: 50_000, Expert: 100_000}
"""For two seats. Hands at larger tables are shorter and less varied, so they get an eighth."""
OUTPUT = Path(__file__).parents[2] / "sdk" / "upcard" / "inference" / FILE.name


def main() -> None:
    packed = array("b")
    for bot, players in MODELS:
        variants = [replace(Rules.preset(name), players=players) for name in PRESETS]
        examples = watch(bot, variants, EXAMPLES[bot] if players == 2 else EXAMPLES[bot] // 8)
        weights = [0.0] * WEIGHT_COUNT
        fit(weights, examples, passes=1, first_step=0.03)
        packed.extend(round(weight * SCALE) for weight in weights)
        print(f"Trained {bot.__name__} for {players} seats.", flush=True)
    OUTPUT.write_bytes(packed.tobytes())


if __name__ == "__main__":
    main()
