"""One hand, from the deal to the showdown."""

from collections.abc import Sequence
from typing import Final

from upcard.rules import showdown
from upcard.rules.masks import BIT, NAMES, NO_CARD, POINTS, cards_in, points, spell
from upcard.rules.melds import best_melds, deadwood, is_meld, knock_discards
from upcard.rules.moves import (
    ASK_DISCARD,
    ASK_DRAW,
    ASK_NOTHING,
    ASK_OFFER,
    DISCARD,
    DISCARDED,
    DRAW,
    DRAWN,
    FORCED_DRAW,
    KNOCK,
    KNOCKED,
    PASS,
    PASSED,
    TAKE,
    TAKEN,
    IllegalMoveError,
    Request,
)
from upcard.rules.settings import Rules
from upcard.rules.showdown import Result, Verdict

MOST_TURNS: Final = 200
WALL: Final = 2
"""The cards at the bottom of the stock that are never drawn."""

# _SEEN[seat][action][card] is what everybody sees of a move: three bytes, made once.
_SEEN: Final = [
    [
        [
            bytes((seat, action, card if action in (TAKE, DISCARD) else NO_CARD))
            for card in range(NO_CARD + 1)
        ]
        for action in range(KNOCK + 1)
    ]
    for seat in range(4)
]
_DUE: Final = {
    ASK_OFFER: "take the up-card or pass",
    ASK_DRAW: "draw from the stock or take the top discard",
    FORCED_DRAW: "draw from the stock, since everybody passed the up-card",
    ASK_DISCARD: "discard or knock",
}
_TRIED: Final = {
    PASS: "passed",
    TAKE: "took a card",
    DRAW: "drew",
    DISCARD: "discarded",
    KNOCK: "knocked",
}


def knock_limit_for(rules: Rules, upcard: int) -> int:
    if rules.knock_limit != "upcard":
        return rules.knock_limit
    return 0 if POINTS[upcard] == 1 else POINTS[upcard]


class Hand:
    """The state of a hand. `play` is the only way to move, and it checks every move.

    A deck lists seat 0's cards, then each other seat's, the up-card, and the stock from its top.
    """

    __slots__ = (
        "ask", "cards", "dealer", "deck", "drawn", "knock_limit", "legal_discards", "log",
        "moves", "multiplier", "next_in_deck", "rules", "top", "turn", "turns", "upcard",
        "verdict",
    )  # fmt: skip

    def __init__(self, rules: Rules, dealer: int, deck: bytes) -> None:
        size = rules.hand_size
        dealt = size * rules.players
        self.rules = rules
        self.dealer = dealer
        self.deck = deck
        self.cards = [sum(map(BIT.__getitem__, deck[i : i + size])) for i in range(0, dealt, size)]
        self.upcard = deck[dealt]
        self.knock_limit = knock_limit_for(rules, self.upcard)
        self.multiplier = 2 if rules.spades_double and self.upcard < 13 else 1
        self.next_in_deck = dealt + 1
        self.top = self.upcard
        """The pile's top card as this turn began."""
        self.turn = (dealer + 1) % rules.players
        self.turns = 0
        self.ask = ASK_OFFER
        self.drawn = NO_CARD
        self.legal_discards = 0
        self.moves = bytearray()
        """Every move in full, a byte each."""
        self.log = b""
        """Every move as all seats see it: seat, action, card."""
        self.verdict: Verdict | None = None

    @property
    def stock(self) -> bytes:
        return self.deck[self.next_in_deck :]

    def request(self, told: int = 0) -> Request:
        """All that the seat on turn may know and do, if it has seen `told` bytes of the log."""
        cards = self.cards[self.turn]
        knocks = 0
        if self.legal_discards:
            knocks = knock_discards(cards, self.legal_discards, self.knock_limit)
            if self.rules.big_gin_bonus and not deadwood(cards):
                knocks |= BIT[NO_CARD]
        return (
            self.ask,
            cards,
            self.top,
            self.drawn,
            52 - self.next_in_deck,
            self.legal_discards,
            knocks,
            self.log[told:],
        )

    def play(self, action: int, card: int = NO_CARD, melds: Sequence[int] | None = None) -> None:
        """Make the move of the seat on turn. Only a discard or a knock looks at `card`."""
        seat, ask = self.turn, self.ask
        if action == DISCARD and ask == ASK_DISCARD:
            if card > NO_CARD or not self.legal_discards & BIT[card]:
                raise self._bad_discard(card)
            self.cards[seat] ^= BIT[card]
            self.moves.append(DISCARDED + card)
            self.top = card
            self.drawn = NO_CARD
            self.legal_discards = 0
            self.turn = (seat + 1) % len(self.cards)
            self.turns += 1
            self.ask = ASK_DRAW
            if self.next_in_deck >= 52 - WALL:
                self._end(showdown.judge_wall(self.rules, self.cards, self.multiplier))
            elif self.turns >= MOST_TURNS:
                self._end(showdown.thrown_in(Result.STALLED, self.cards))
        elif action == DRAW and ask in (ASK_DRAW, FORCED_DRAW):
            card = self.drawn = self.deck[self.next_in_deck]
            self.next_in_deck += 1
            self.legal_discards = self.cards[seat] = self.cards[seat] | BIT[card]
            self.moves.append(DRAWN + card)
            self.ask = ASK_DISCARD
        elif action == TAKE and ask in (ASK_DRAW, ASK_OFFER):
            card = self.drawn = self.top
            self.legal_discards = self.cards[seat]
            self.cards[seat] |= BIT[card]
            self.moves.append(TAKEN + card)
            self.ask = ASK_DISCARD
        elif action == PASS and ask == ASK_OFFER:
            card = NO_CARD
            self.moves.append(PASSED)
            self.turn = (seat + 1) % len(self.cards)
            if seat == self.dealer:
                self.ask = FORCED_DRAW
        elif action == KNOCK and ask == ASK_DISCARD:
            self._knock(card, melds)
        else:
            tried = _TRIED.get(action, f"answered with the unknown action {action}")
            if ask == ASK_NOTHING:
                raise IllegalMoveError(f"{tried} after the hand had ended")
            raise IllegalMoveError(f"{tried} when it had to {_DUE[ask]}")
        self.log += _SEEN[seat][action][card]

    def forfeit(self) -> None:
        self._end(showdown.thrown_in(Result.FORFEIT, self.cards))

    def legal_moves(self) -> list[tuple[int, int]]:
        """Every (action, card) that `play` would accept now."""
        ask, _, top, _, _, discards, knocks, _ = self.request()
        return {
            ASK_OFFER: [(PASS, NO_CARD), (TAKE, top)],
            ASK_DRAW: [(DRAW, NO_CARD), (TAKE, top)],
            FORCED_DRAW: [(DRAW, NO_CARD)],
            ASK_DISCARD: [(DISCARD, card) for card in cards_in(discards)]
            + [(KNOCK, card) for card in cards_in(knocks)],
            ASK_NOTHING: [],
        }[ask]

    def _knock(self, card: int, named: Sequence[int] | None) -> None:
        seat = self.turn
        kept = self.cards[seat]
        if card == NO_CARD:
            if not self.rules.big_gin_bonus:
                raise IllegalMoveError("declared big gin, which these rules do not have")
            limit, did = 0, "declared big gin"
        elif card < NO_CARD and self.legal_discards & BIT[card]:
            kept ^= BIT[card]
            limit, did = self.knock_limit, "knocked"
        else:
            raise self._bad_discard(card)
        melds = best_melds(kept) if named is None else _checked_melds(named, kept)
        left = points(kept - sum(melds))
        if left > limit:
            raise IllegalMoveError(f"{did} with {left} deadwood, where the limit is {limit}")
        self.cards[seat] = kept
        self.moves.append(KNOCKED + card)
        self._end(showdown.judge_knock(self.rules, self.cards, seat, melds, self.multiplier))

    def _bad_discard(self, card: int) -> IllegalMoveError:
        if card >= NO_CARD:
            return IllegalMoveError(f"discarded the number {card}, which is no card")
        if self.cards[self.turn] & BIT[card]:
            return IllegalMoveError(f"discarded {NAMES[card]}, which it had just taken")
        return IllegalMoveError(f"discarded {NAMES[card]}, which is not in its hand")

    def _end(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.ask = ASK_NOTHING
        self.legal_discards = 0


def _checked_melds(named: Sequence[int], hand: int) -> tuple[int, ...]:
    free = hand
    for meld in named:
        if meld >= BIT[NO_CARD]:
            raise IllegalMoveError("named a meld with something in it that is no card")
        if not is_meld(meld):
            raise IllegalMoveError(f"named [{spell(meld)}], which is neither a set nor a run")
        if meld & ~hand:
            raise IllegalMoveError(f"named a meld with {spell(meld & ~hand)}, not in its hand")
        if meld & ~free:
            raise IllegalMoveError(f"named {spell(meld & ~free)} in two melds")
        free ^= meld
    return tuple(named)
