"""The model's weights for each kind of opponent.

Those for the house bots ship in a file, which `python -m tools.training.hands` makes.
Those for any other class are fitted on first use, by watching it play with its cards face up.
"""

from array import array
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random

from upcard.bot import Bot
from upcard.bots import HOUSE_BOTS, Expert, GinOnly, Simple
from upcard.inference.model import WEIGHT_COUNT, Evidence, HandSampler
from upcard.playing import run_game, set_up
from upcard.rules.deals import Deal, FastRandom
from upcard.rules.hand import Hand, steps
from upcard.rules.masks import DECK
from upcard.rules.moves import DISCARD, KNOCK
from upcard.rules.settings import Rules

FILE = Path(__file__).with_name("weights.bin")
MODELS = [(bot, players) for bot in HOUSE_BOTS.values() for players in (2, 3, 4)]
"""The models in the file, in order. Each weight is a signed byte that counts sixteenths."""
SCALE = 16

EXAMPLES_TO_LEARN_FROM = 6000

Example = tuple[Evidence, int]
"""What another seat could see, and the hand that the bot really held."""

# Most of these knock late, so that the bot is seen in long hands too.
_PARTNERS = GinOnly, Expert, GinOnly, Simple
_SEED = b"training the model of hands"

_being_watched: set[type[Bot]] = set()


@cache
def weights_for(bot: type[Bot], rules: Rules) -> list[float]:
    if (bot, rules.players) in MODELS:
        return _shipped(bot, rules.players)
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


def watch(bot: type[Bot], variants: Sequence[Rules], wanted: int) -> list[Example]:
    """Play games under each of the rules in turn, until there are enough examples."""
    examples: list[Example] = []
    # The limit on games is for rules under which hands end before any other seat discards.
    for number in range(wanted):
        rules = variants[number % len(variants)]
        partner = _PARTNERS[number // len(variants) % len(_PARTNERS)]
        bots = [bot, *[partner] * (rules.players - 1)]
        for hand in run_game(bots, rules, Deal(_SEED, 1, number)).hands:
            examples += _examples(hand)
        if len(examples) >= wanted:
            break
    return examples[:wanted]


def _examples(played: Hand) -> Iterator[Example]:
    """Yield an example of seat 0's hand for each time that another seat had to discard."""
    hand = Hand(played.rules, played.dealer, played.deck)
    shown = 1 << hand.upcard
    for seat, action, card in steps(hand, played.moves, played.named_melds):
        if seat and action in (DISCARD, KNOCK):
            unseen = DECK & ~(shown | hand.held_by(seat))
            yield Evidence(hand.log, hand.upcard, 0, unseen, hand.knock_limit), hand.held_by(0)
        if action == DISCARD:
            shown |= 1 << card


def fit(weights: list[float], examples: list[Example], passes: int, first_step: float) -> None:
    """Change the weights in place, toward real hands and away from sampled ones."""
    order, rng = Random(0), FastRandom(0)
    steps_left = total = passes * len(examples)
    for _ in range(passes):
        for evidence, real in order.sample(examples, len(examples)):
            sampler = HandSampler(weights, evidence, real.bit_count())
            sampled = sampler.sample(evidence.unseen, rng)
            step = first_step * steps_left / total
            sampler.reinforce(real, step)
            sampler.reinforce(sampled, -step)
            steps_left -= 1
