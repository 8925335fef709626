"""The house bots. Extend one to change a single decision.

A pickled bot names the modules of its class and of expert's cached strategy, so those must stay.
"""

from upcard.bot import Bot
from upcard.bots.basic import GinOnly, Random, Simple
from upcard.bots.expert import Expert

__all__ = ["Expert", "GinOnly", "Random", "Simple"]

HOUSE_BOTS: dict[str, type[Bot]] = {
    "random": Random,
    "simple": Simple,
    "gin-only": GinOnly,
    "expert": Expert,
}
HOUSE_NAMES = {bot: name for name, bot in HOUSE_BOTS.items()}


def house_bot(name: str) -> type[Bot]:
    if name not in HOUSE_BOTS:
        raise ValueError(f"there is no house bot {name!r}: choose from {', '.join(HOUSE_BOTS)}")
    return HOUSE_BOTS[name]


def bot_class_of(given: object) -> type[Bot]:
    if isinstance(given, str):
        return house_bot(given)
    if isinstance(given, type) and issubclass(given, Bot):
        return given
    raise TypeError(f"expected a house bot's name or a subclass of upcard.Bot, not {given!r:.60}")
