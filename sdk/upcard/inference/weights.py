"""The model's weights for each kind of opponent.

Those for the house bots ship in a file, which `python -m tools.training.hands` makes.
Those for any other class are learned on first use.
"""

from array import array
from pathlib import Path

from upcard.bot import Bot
from upcard.bots import HOUSE_BOTS, Expert
from upcard.inference.model import WEIGHT_COUNT
from upcard.rules.settings import Rules

FILE = Path(__file__).with_name("weights.bin")
MODELS = [(bot, players) for bot in HOUSE_BOTS.values() for players in (2, 3, 4)]
"""The models in the file, in order. Each weight is a signed byte that counts sixteenths."""
SCALE = 16

EXAMPLES_TO_LEARN_FROM = 6000

_weights: dict[tuple[type[Bot], Rules], list[float]] = {}
_being_watched: set[type[Bot]] = set()


def weights_for(bot: type[Bot], rules: Rules) -> list[float]:
    if (bot, rules) not in _weights:
        shipped = (bot, rules.players) in MODELS
        _weights[bot, rules] = _shipped(bot, rules.players) if shipped else _learn(bot, rules)
    return _weights[bot, rules]


def _learn(bot: type[Bot], rules: Rules) -> list[float]:
    from upcard.inference.training import fit, watch
    from upcard.local import set_up

    if bot in _being_watched:
        raise ValueError(
            f"{bot.__name__} cannot be its own `opponent`, because it must be watched playing "
            "first: name a simpler bot that plays like it"
        )
    _being_watched.add(bot)
    try:
        set_up(bot)
        examples = watch(bot, [rules], EXAMPLES_TO_LEARN_FROM)
    finally:
        _being_watched.remove(bot)
    weights = _shipped(Expert, rules.players)
    fit(weights, examples, passes=2, first_step=0.03)
    return weights


def _shipped(bot: type[Bot], players: int) -> list[float]:
    start = MODELS.index((bot, players)) * WEIGHT_COUNT
    return [each / SCALE for each in array("b", FILE.read_bytes()[start : start + WEIGHT_COUNT])]
