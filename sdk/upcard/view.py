"""What a bot sees when it must decide."""

from __future__ import annotations

from upcard.events import HandStart, Move, moves_in, triples
from upcard.rules.cards import CARD_OR_NONE, CARDS, Card, Cards, CardsLike, cards_of
from upcard.rules.hand import Hand
from upcard.rules.masks import BIT, DECK, NO_CARD, cards_in
from upcard.rules.moves import ASK_OFFER, DISCARD, DRAW, PASS, TAKE, Request
from upcard.rules.settings import Rules

Setting = tuple[int, Rules, HandStart]
"""What stays the same through a hand: the seat, the rules and the deal."""


class View:
    """One seat's view of the table at one decision. It never changes, so it may be kept.

    The SDK makes views. For a unit test, make one with `View.example`.
    """

    # One is made for every decision, so it only holds on to what arrived, and each property
    # converts its part when it is asked for.
    __slots__ = ("_log", "_request", "_seconds_left", "_setting")

    def __init__(
        self, setting: Setting, request: Request, log: bytes, seconds_left: float | None = None
    ) -> None:
        self._setting = setting
        self._request = request
        self._log = log
        self._seconds_left = seconds_left

    @staticmethod
    def example(
        hand: CardsLike,
        top_discard: Card | str,
        *,
        drawn: Card | str | None = None,
        rules: Rules | str | None = None,
    ) -> View:
        """Seat 0's first turn, holding `hand` with `top_discard` turned up.

        Without `drawn` it is the opening offer. With it, that card joins the hand, from the
        pile if it is `top_discard` and otherwise from the stock, and a discard is due.
        """
        if not isinstance(rules, Rules):
            rules = Rules.preset(rules or "basic")
        held, top = Cards(hand), Card(top_discard)
        new = top if drawn is None else Card(drawn)
        if len(held) != rules.hand_size:
            raise ValueError(f"the hand must be {rules.hand_size} cards, not counting `drawn`")
        if twice := held & [top, new]:
            raise ValueError(f"the hand must be without {twice}, given as top_discard or drawn")
        rest = cards_in(DECK ^ (held | top | new).mask)
        others = rules.hand_size * (rules.players - 1)
        turned = [top.index] if new is top else [top.index, new.index]
        deck = bytes([*cards_in(held.mask), *rest[:others], *turned, *rest[others:]])
        played = Hand(rules, rules.players - 1, deck)
        if drawn is not None:
            for action in [TAKE] if new is top else [PASS] * rules.players + [DRAW]:
                played.play(action)
        start = HandStart(1, played.dealer, held, top, played.knock_limit, (0,) * rules.players)
        return View((0, rules, start), played.request(), played.log)

    @property
    def hand(self) -> Cards:
        """The seat's cards. In `discard` they include the one just drawn."""
        return cards_of(self._request[1])

    @property
    def top_discard(self) -> Card:
        """The pile's top card as this turn began."""
        return CARDS[self._request[2]]

    @property
    def drawn(self) -> Card | None:
        """In `discard`, the card just drawn or taken. In `draw`, None."""
        return CARD_OR_NONE[self._request[3]]

    @property
    def stock_size(self) -> int:
        """The cards left in the stock. The last two are never drawn."""
        return self._request[4]

    @property
    def legal_discards(self) -> Cards:
        """The hand, less a card just taken from the pile. Empty in `draw`."""
        return cards_of(self._request[5])

    @property
    def legal_knocks(self) -> Cards:
        """The discards that may go with a knock. Empty in `draw`."""
        return cards_of(self._request[6] & DECK)

    @property
    def can_big_gin(self) -> bool:
        """Whether `Knock(None)` is legal."""
        return bool(self._request[6] >> NO_CARD)

    @property
    def is_opening_offer(self) -> bool:
        """Whether this is the offer of the first up-card, which `Pile.STOCK` declines."""
        return self._request[0] == ASK_OFFER

    @property
    def seat(self) -> int:
        """This bot's seat, from 0."""
        return self._setting[0]

    @property
    def rules(self) -> Rules:
        """The rules in force."""
        return self._setting[1]

    @property
    def dealer(self) -> int:
        """The seat that dealt this hand."""
        return self._setting[2].dealer

    @property
    def scores(self) -> tuple[int, ...]:
        """The game's scores before this hand, by seat."""
        return self._setting[2].scores

    @property
    def knock_limit(self) -> int:
        """The most deadwood that may knock in this hand."""
        return self._setting[2].knock_limit

    @property
    def upcard(self) -> Card:
        """The card turned up at this hand's deal."""
        return self._setting[2].upcard

    @property
    def moves(self) -> tuple[Move, ...]:
        """This hand's moves as the whole table saw them: no draw from the stock has its card."""
        return tuple(moves_in(self._log))

    @property
    def discard_pile(self) -> tuple[Card, ...]:
        """The cards in the pile now, from the bottom to the top."""
        pile = [self.upcard]
        for action, card in zip(self._log[1::3], self._log[2::3], strict=True):
            if action == TAKE:
                pile.pop()
            elif action == DISCARD:
                pile.append(CARDS[card])
        return tuple(pile)

    @property
    def known(self) -> tuple[Cards, ...]:
        """By seat, the cards certain to be in its hand: those it took and kept, or all of ours."""
        held = [0] * self.rules.players
        for seat, action, card in triples(self._log):
            if action == TAKE:
                held[seat] |= BIT[card]
            elif action == DISCARD:
                held[seat] &= ~BIT[card]
        held[self.seat] = self._request[1]
        return tuple(map(cards_of, held))

    @property
    def seen(self) -> Cards:
        """Every card whose place is certain: in this hand, in the pile, or `known`."""
        mask = self._request[1] | BIT[self.upcard.index]
        for card in self._log[2::3]:
            mask |= BIT[card]
        return cards_of(mask & DECK)

    @property
    def unseen(self) -> Cards:
        """All other cards. Each is in the stock or in another seat's hand."""
        return cards_of(DECK ^ self.seen.mask)

    @property
    def time_left(self) -> float | None:
        """The seconds of thinking left in this game, or None if there is no game clock."""
        return self._seconds_left

    def __repr__(self) -> str:
        return (
            f"<View seat {self.seat}: hand {self.hand}, top discard {self.top_discard}, "
            f"drawn {self.drawn}, stock {self.stock_size}>"
        )
