"""Set up positions for the engine, and count them the slow and obvious way."""

from functools import cache
from itertools import combinations

from upcard import Cards, Rules
from upcard.rules.cards import parse_card, parse_cards
from upcard.rules.hand import Hand
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import VERBS

ACTIONS = {verb: action for action, verb in VERBS.items()}


def mask(text):
    return Cards(text).mask


def deck_with(*hands, upcard, stock=""):
    """Those cards, and then the rest of the deck."""
    named = parse_cards(" ".join([*hands, upcard, stock]))
    assert len(set(named)) == len(named), "a card is named twice"
    return bytes(named + [card for card in range(52) if card not in named])


def dealt(*hands, upcard, stock="", rules=None, **settings):
    """A hand in which the last seat has dealt."""
    rules = rules or Rules(players=len(hands), **settings)
    assert {len(cards.split()) for cards in hands} == {rules.hand_size}
    return Hand(rules, len(hands) - 1, deck_with(*hands, upcard=upcard, stock=stock))


def play(hand, moves, melds=None):
    """`moves` reads like "pass, take, discard Kd"."""
    for move in moves.split(","):
        verb, *card = move.split()
        hand.play(ACTIONS[verb], parse_card(*card) if card else NO_CARD, melds)
    return hand


# The brute force below shares no code with the engine. A hand is a frozenset of card numbers.

_SETS = [
    frozenset(13 * suit + rank for suit in suits)
    for rank in range(13)
    for size in (3, 4)
    for suits in combinations(range(4), size)
]
_RUNS = [
    frozenset(range(13 * suit + low, 13 * suit + high + 1))
    for suit in range(4)
    for low in range(13)
    for high in range(low + 2, 13)
]
ALL_MELDS = frozenset(_SETS + _RUNS)


def as_set(bits):
    return frozenset(card for card in range(52) if bits >> card & 1)


def as_mask(cards):
    return sum(1 << card for card in cards)


def count(cards):
    return sum(min(card % 13 + 1, 10) for card in cards)


def arrangements(cards):
    """Every collection of melds that share no card."""
    found = [(frozenset(), ())]
    for meld in sorted((meld for meld in ALL_MELDS if meld <= cards), key=sorted):
        found += [(used | meld, (*melds, meld)) for used, melds in found if not used & meld]
    return [(melds, count(cards - used)) for used, melds in found]


@cache
def least_deadwood(cards):
    return min(left for _, left in arrangements(cards))


def possible_layoffs(cards, melds):
    """Every set of cards that can be laid off, by adding one card at a time."""
    tables, unexplored = {tuple(melds)}, [tuple(melds)]
    while unexplored:
        table = unexplored.pop()
        for card in cards.difference(*table):
            for at, meld in enumerate(table):
                longer = (*table[:at], meld | {card}, *table[at + 1 :])
                if longer[at] in ALL_MELDS and longer not in tables:
                    tables.add(longer)
                    unexplored.append(longer)
    return {cards & frozenset().union(*table) for table in tables}


def crowded_cards(rng, size):
    """Cards from a few adjacent ranks, round the corner too, so that sets and runs compete."""
    low, width = rng.randrange(13), rng.randint(-(-size // 4), 9)
    ranks = [(low + step) % 13 for step in range(width)]
    return rng.sample([13 * suit + rank for suit in range(4) for rank in ranks], size)
