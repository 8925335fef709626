"""What a bot sees when it must decide. It is compiled, since bots read it for every card."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex, cast

from mypy_extensions import mypyc_attr

from upcard.events import HandStart, Move, hand_start_of, moves_in
from upcard.rules.cards import (
    CARD_OR_NONE,
    CARDS,
    Card,
    Cards,
    CardsLike,
    cards_of,
    get_state,
    set_state,
)
from upcard.rules.history import example_hand, known_cards
from upcard.rules.masks import DECK, NO_CARD
from upcard.rules.moves import ASK_OFFER, DISCARD, TAKE, Request
from upcard.rules.settings import Rules, rules_of

Setting = tuple[Any, ...]
"""What stays the same through a hand: the seat, the `Rules` and the `HandStart`.

Expert tells hands apart by this tuple's identity. Compiled code would rebuild one of a fixed type.
"""


@mypyc_attr(allow_interpreted_subclasses=True, acyclic=True)
class View:
    # A view is made for every decision, so it only stores the raw request. Each property converts
    # its own part when it is read.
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
        pile: CardsLike = (),
        known: CardsLike = (),
        stock_size: SupportsIndex | None = None,
        scores: Iterable[SupportsIndex] | None = None,
    ) -> View:
        """A turn of seat 0, holding `hand` with `top_discard` on the pile.

        With `drawn`, that card joins the hand, from the pile if it is `top_discard` and
        otherwise from the stock, and a discard is due.

        By default it is the first turn. For a later one, `pile` lists the cards under
        `top_discard` from the bottom, and `known` has cards that seat 1 took and still holds.
        `stock_size`, counted before `drawn`, adds further cards to the bottom of the pile.
        """
        rules = rules_of(rules)
        points = (0,) * rules.players if scores is None else tuple(map(operator.index, scores))
        size = None if stock_size is None else operator.index(stock_size)
        if len(points) != rules.players or not all(0 <= each < rules.target for each in points):
            raise ValueError(f"scores must be {rules.players} numbers from 0 to {rules.target - 1}")
        played = example_hand(rules, hand, top_discard, drawn, pile, known, size)
        start = hand_start_of(played, 0, 1, points)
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
        return self._request[6] >> NO_CARD != 0

    @property
    def is_opening_offer(self) -> bool:
        """Whether this is the offer of the first up-card, which `Pile.STOCK` declines."""
        return self._request[0] == ASK_OFFER

    @property
    def seat(self) -> int:
        """This bot's seat, from 0."""
        return int(self._setting[0])

    @property
    def rules(self) -> Rules:
        """The rules in force."""
        rules: Rules = self._setting[1]
        return rules

    @property
    def dealer(self) -> int:
        """The seat that dealt this hand."""
        return self._start().dealer

    @property
    def scores(self) -> tuple[int, ...]:
        """The game's scores before this hand, by seat."""
        return self._start().scores

    @property
    def knock_limit(self) -> int:
        """The most deadwood that may knock in this hand."""
        return self._start().knock_limit

    @property
    def upcard(self) -> Card:
        """The card turned up at this hand's deal."""
        return self._start().upcard

    @property
    def moves(self) -> tuple[Move, ...]:
        """This hand's moves as the whole table saw them: no draw from the stock has its card."""
        return tuple(moves_in(self._log))

    @property
    def discard_pile(self) -> tuple[Card, ...]:
        """The cards in the pile now, from the bottom to the top."""
        pile = [self.upcard]
        log = self._log
        for place in range(1, len(log), 3):
            if log[place] == TAKE:
                pile.pop()
            elif log[place] == DISCARD:
                pile.append(CARDS[log[place + 1]])
        return tuple(pile)

    @property
    def known(self) -> tuple[Cards, ...]:
        """By seat, the cards certain to be in its hand: those it took and kept, or all of ours."""
        own = self.seat
        return tuple(
            self.hand if seat == own else cards_of(known_cards(self._log, seat))
            for seat in range(self.rules.players)
        )

    @property
    def seen(self) -> Cards:
        """Every card whose place is certain: in this hand, in the pile, or `known`."""
        return cards_of(self._seen())

    @property
    def unseen(self) -> Cards:
        """All other cards. Each is in the stock or in another seat's hand."""
        return cards_of(DECK ^ self._seen())

    @property
    def time_left(self) -> float | None:
        """The seconds of thinking left in this game, or None if there is no game clock."""
        return self._seconds_left

    def _start(self) -> HandStart:
        start: HandStart = self._setting[2]
        return start

    def _seen(self) -> int:
        mask = self._request[1] | 1 << self.upcard.index
        for card in self._log[2::3]:
            mask |= 1 << card
        return mask & DECK

    def _key(self) -> tuple[object, ...]:
        """Return everything that the public fields depend on."""
        start = self._start()
        deal = start.dealer, start.upcard, start.knock_limit, start.scores
        return self._request[:7], self._log, self._setting[:2], deal, self._seconds_left

    def __eq__(self, other: object) -> bool:
        # A subclass may override any field, so its instances are equal only to themselves.
        if type(self) is View and type(other) is View:
            return self._key() == other._key()
        return self is other

    def __hash__(self) -> int:
        return hash(self._key()) if type(self) is View else id(self)

    def __getstate__(self) -> object:
        names = "_log", "_request", "_seconds_left", "_setting"
        return get_state(self, {name: getattr(self, name) for name in names})

    def __setstate__(self, state: Any) -> None:
        set_state(self, state)

    def __repr__(self) -> str:
        return (
            f"<View seat {self.seat}: hand {self.hand}, top discard {self.top_discard}, "
            f"drawn {self.drawn}, stock {self.stock_size}>"
        )


# mypyc leaves docstrings out, so the one that `help` shows is set here.
cast(
    Any, View
).__doc__ = """One seat's view of the table at one decision. It never changes, so it may be kept.

    The SDK makes views. For a unit test, make one with `View.example`. docs/sdk.md describes that
    method and each field.
    """
