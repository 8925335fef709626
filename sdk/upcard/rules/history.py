"""Works back from a position to a deal and moves that lead to it."""

from collections.abc import Sequence

from mypy_extensions import i64

from upcard.rules.card import Card, parse_cards
from upcard.rules.cards import CardsLike, mask_of
from upcard.rules.hand import WALL, Hand
from upcard.rules.masks import DECK, NO_CARD, cards_in, count, spell
from upcard.rules.moves import DISCARD, DRAW, PASS, TAKE
from upcard.rules.settings import Rules


def known_cards(log: bytes, seat: i64) -> i64:
    """Return the cards that a seat took from the pile and still holds."""
    known: i64 = 0
    for place in range(0, len(log), 3):
        if log[place] == seat:
            card: i64 = log[place + 2]
            if log[place + 1] == TAKE:
                known |= 1 << card
            elif log[place + 1] == DISCARD:
                known &= ~(1 << card)
    return known


def rebuild_hand(
    rules: Rules,
    dealer: int,
    upcard: int,
    log: bytes,
    hands: Sequence[int],
    stock: bytes,
    *,
    dealt: dict[int, int],
    drawn: int,
) -> Hand:
    """Return a hand in which the moves of `log` have led to these hands and this stock.

    `dealt` has the cards dealt to some of the seats, and `drawn` is the card just drawn from the
    stock, or NO_CARD. The log hides the other cards that were dealt and drawn, so each seat is
    given its cards in the order that it needs them: those that it discards, then the rest.
    """
    moves = [(log[at], log[at + 1], log[at + 2]) for at in range(0, len(log), 3)]
    needed: list[list[int]] = [[] for _ in hands]
    taken = [0] * len(hands)
    for seat, action, card in moves:
        if action == TAKE:
            taken[seat] |= 1 << card
        elif action == DISCARD:
            if not taken[seat] >> card & 1:
                needed[seat].append(card)
            taken[seat] &= ~(1 << card)
    deck: list[int] = []
    for seat, held in enumerate(hands):
        cards = needed[seat] + cards_in(held & ~taken[seat])
        first = dealt.get(seat, 0)
        cards.sort(key=lambda card: -1 if first >> card & 1 else int(card == drawn))
        deck += cards[: rules.hand_size]
        needed[seat] = cards[rules.hand_size :]
    deck.append(upcard)
    deck += [needed[seat].pop(0) for seat, action, _ in moves if action == DRAW]
    hand = Hand(rules, dealer, bytes(deck) + stock)
    for _, action, card in moves:
        hand.play(action, card)
    return hand


def example_hand(
    rules: Rules,
    hand: CardsLike,
    top_discard: Card | str,
    drawn: Card | str | None,
    pile: CardsLike,
    known: CardsLike,
    stock_size: int | None,
) -> Hand:
    """Return the hand that `View.example` shows, from that method's arguments."""
    size, players = rules.hand_size, rules.players
    held: int = mask_of(hand)
    taken: int = mask_of(known)
    top = Card(top_discard).index
    new = NO_CARD if drawn is None else Card(drawn).index
    pile = [pile] if isinstance(pile, Card) else pile
    under = parse_cards(pile) if isinstance(pile, str) else [Card(card).index for card in pile]
    if count(held) != size:
        raise ValueError(f"the hand must be {size} cards, not counting `drawn`")
    used = (1 << top | 1 << new) & DECK
    if held & used:
        twice = spell(held & used)
        raise ValueError(f"the hand must be without {twice}, given as top_discard or drawn")
    used |= held
    for card in under + cards_in(taken):
        if used >> card & 1:
            raise ValueError(f"{spell(1 << card)} is given twice: a card can be in only one place")
        used |= 1 << card
    if count(taken) > size:
        raise ValueError(f"`known` can have at most {size} cards")

    most = 51 - size * players - len(under)
    if most <= WALL:
        raise ValueError(f"`pile` can have at most {most + len(under) - WALL - 1} cards")
    if stock_size is not None and not WALL < stock_size <= most:
        raise ValueError(f"with this pile, stock_size must be from {WALL + 1} to {most}")
    rest = cards_in(DECK ^ used)
    # Players throw their high cards first, so those fill the bottom of the pile.
    extra = 0 if stock_size is None else most - stock_size
    filling = sorted(rest, key=lambda card: -(card % 13))[:extra]
    rest = [card for card in rest if card not in filling]
    discards = [*filling, *under, top]

    dealer, log = _moves_for(players, discards, cards_in(taken))
    hands = [held]
    for seat in range(1, players):
        cards = taken if seat == 1 else 0
        while count(cards) < size:
            cards |= 1 << rest.pop(0)
        hands.append(cards)
    stock = bytes(rest if new in (top, NO_CARD) else [new, *rest])
    played = rebuild_hand(rules, dealer, discards[0], log, hands, stock, dealt={}, drawn=NO_CARD)
    if new == top:
        played.play(TAKE)
    elif new != NO_CARD:
        for _ in range(0 if log else players):
            played.play(PASS)
        played.play(DRAW)
    return played


def _moves_for(players: int, pile: list[int], taken: list[int]) -> tuple[int, bytes]:
    """Return a dealer and a log after which seat 0 faces this pile and seat 1 holds `taken`."""
    discards = pile[1:]
    turns: list[list[int]] = []  # These are made from the last turn back to the first.
    while discards:
        seat = -(len(turns) + 1) % players
        if seat == 1 and taken:
            card = taken.pop()
            turns.append([1, TAKE, card, 1, DISCARD, discards.pop()])
            turns.append([0, DRAW, NO_CARD, 0, DISCARD, card])
        else:
            turns.append([seat, DRAW, NO_CARD, seat, DISCARD, discards.pop()])
    if taken:
        raise ValueError(
            "seat 1 has had too few turns to take all of `known`: "
            "give a longer `pile` or a smaller `stock_size`"
        )
    first = -len(turns) % players
    log: list[int] = []
    for step in range(players if turns else 0):
        log += [(first + step) % players, PASS, NO_CARD]
    for turn in reversed(turns):
        log += turn
    return (first - 1) % players, bytes(log)
