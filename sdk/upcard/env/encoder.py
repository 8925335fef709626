"""The encoding of observations and actions. Everything in `upcard.env` goes through this module.

Users' trained weights depend on every position and value here, so none of them may change.
"""

from typing import Any, Final

from mypy_extensions import i64

from upcard.rules.hand import Hand
from upcard.rules.masks import DECK, NO_CARD, POINTS, lowest_card
from upcard.rules.melds import deadwood, meldable, melded, outs
from upcard.rules.moves import (
    ASK_DISCARD,
    ASK_DRAW,
    ASK_NOTHING,
    ASK_OFFER,
    DISCARD,
    DRAW,
    KNOCK,
    PASS,
    TAKE,
)
from upcard.rules.settings import Rules
from upcard.view import View

PLANES: Final[tuple[str, ...]] = (
    "hand", "top_discard", "drawn", "pile", "unseen", "next_holds", "next_discarded",
    "next_declined", "melded", "outs", "deadwood_after",
)  # fmt: skip
NUMBERS: Final[tuple[str, ...]] = (
    "offer", "draw", "discard", "stock_size", "deadwood", "least_deadwood", "knock_limit",
    "doubled", "dealer", "score", "best_other_score", "players",
)  # fmt: skip
_DEADWOOD_AFTER: Final = 52 * 10
_FIRST_NUMBER: Final = 52 * 11
OBSERVATION_SIZE: Final = _FIRST_NUMBER + 12

# Actions 0 to 51 discard that card. Big gin is a knock with NO_CARD.
FIRST_KNOCK: Final = 52
BIG_GIN: Final = 104
STOCK: Final = 105
TAKE_TOP: Final = 106
ACTION_COUNT: Final = 107


class Encoder:
    """Keeps one seat's observation and action mask up to date, in one row of two buffers.

    The row must start as zeros. Most cards stay where they are from one decision to the next, so
    `write` remembers each plane as a bit mask and changes only the bytes that differ.
    """

    def __init__(self, observations: bytearray, masks: bytearray, row: i64) -> None:
        self._observations = observations
        self._masks = masks
        self._at: i64 = row * OBSERVATION_SIZE
        self._mask_at: i64 = row * ACTION_COUNT
        self._written = _Written()

    def start(
        self, rules: Rules, seat: i64, dealer: i64, upcard: i64, knock_limit: i64, scores: list[int]
    ) -> None:
        """Begin a hand, and write the numbers that stay the same through it."""
        players: i64 = len(scores)
        target: i64 = rules.target
        self._seat, self._next_seat = seat, (seat + 1) % players
        self._top = upcard
        self._pile: i64 = 1 << upcard
        self._shown: i64 = 1 << upcard
        self._moves_read: i64 = 0
        self._next_holds: i64 = 0
        self._next_discarded: i64 = 0
        self._next_declined: i64 = 0
        own: i64 = scores[seat]
        best_other: i64 = 0
        for other in range(players):
            score: i64 = scores[other]
            if other != seat and score > best_other:
                best_other = score
        out, at = self._observations, self._at + _FIRST_NUMBER
        out[at + 6] = knock_limit
        out[at + 7] = int(upcard < 13 and rules.spades_double)
        out[at + 8] = int(dealer == seat)
        out[at + 9] = 100 * own // target
        out[at + 10] = 100 * best_other // target
        out[at + 11] = players

    def start_hand(self, hand: Hand, seat: i64, scores: list[int]) -> None:
        self.start(hand.rules, seat, hand.dealer, hand.upcard, hand.knock_limit, scores)

    def write_hand(self, hand: Hand) -> None:
        """Write what the seat knows of a hand. It is asked nothing off turn, or after the end."""
        log = hand.log_buffer
        for number in range(self._moves_read, hand.move_count):
            self.observe(log[3 * number], log[3 * number + 1], log[3 * number + 2])
        self._moves_read = hand.move_count
        held, stock_size = hand.held_by(self._seat), 52 - hand.next_in_deck
        if hand.turn == self._seat and hand.result is None:
            knocks = hand.legal_knocks()
            self.write(hand.ask, held, hand.drawn, stock_size, hand.legal_discards, knocks)
        else:
            self.write(ASK_NOTHING, held, NO_CARD, stock_size, 0, 0)

    def observe(self, seat: i64, action: i64, card: i64) -> None:
        """Take in one move, as the whole table saw it."""
        is_next = seat == self._next_seat
        if action == DISCARD:
            self._top = card
            self._pile |= 1 << card
            self._shown |= 1 << card
            if is_next:
                self._next_holds &= ~(1 << card)
                self._next_discarded |= 1 << card
        elif action == TAKE:
            self._pile &= ~(1 << card)
            if is_next:
                self._next_holds |= 1 << card
        elif is_next and action != KNOCK:
            self._next_declined |= 1 << self._top

    def write(
        self, ask: i64, held: i64, drawn: i64, stock_size: i64, discards: i64, knocks: i64
    ) -> None:
        """Write the observation and the mask. Every argument is something that the seat knows."""
        out, at, was = self._observations, self._at, self._written
        top: i64 = 1 << self._top
        was.hand = _update(out, at, was.hand, held)
        was.top = _update(out, at + 52, was.top, top)
        was.drawn = _update(out, at + 52 * 2, was.drawn, 1 << drawn & DECK)
        was.pile = _update(out, at + 52 * 3, was.pile, self._pile)
        was.unseen = _update(out, at + 52 * 4, was.unseen, DECK & ~(held | self._shown))
        was.holds = _update(out, at + 52 * 5, was.holds, self._next_holds)
        was.discarded = _update(out, at + 52 * 6, was.discarded, self._next_discarded)
        was.declined = _update(out, at + 52 * 7, was.declined, self._next_declined)
        was.melded = _update(out, at + 52 * 8, was.melded, melded(held))
        was.outs = _update(out, at + 52 * 9, was.outs, outs(held))

        drawing = ask in (ASK_OFFER, ASK_DRAW)
        if drawing:
            least = self._write_deadwood_after(held | top, held)
        else:
            least = self._write_deadwood_after(held, discards)
        at += _FIRST_NUMBER
        out[at] = int(ask == ASK_OFFER)
        out[at + 1] = int(ask == ASK_DRAW)
        out[at + 2] = int(ask == ASK_DISCARD)
        out[at + 3] = stock_size
        out[at + 4] = deadwood(held)
        out[at + 5] = least

        masks, at = self._masks, self._mask_at
        was.discards = _update(masks, at, was.discards, discards)
        was.knocks = _update(masks, at + FIRST_KNOCK, was.knocks, knocks)
        masks[at + STOCK] = masks[at + TAKE_TOP] = int(drawing)

    def allows(self, action: int) -> bool:
        """Return whether the mask that was last written allows an action."""
        return 0 <= action < ACTION_COUNT and self._masks[self._mask_at + action] == 1

    def _write_deadwood_after(self, cards: i64, discards: i64) -> i64:
        """Write the deadwood that each discard from the cards leaves. Return the least, or 0."""
        out, at, was = self._observations, self._at + _DEADWOOD_AFTER, self._written
        _update(out, at, was.valued & ~discards, 0)
        was.valued = discards
        if not discards:
            return 0
        whole, core = deadwood(cards), meldable(cards)
        least: i64 = 255
        while discards:
            card = lowest_card(discards)
            discards &= discards - 1
            # A card that is in no possible meld takes off exactly its own points.
            points: i64 = POINTS[card]
            left = deadwood(cards ^ 1 << card) if core >> card & 1 else whole - points
            out[at + card] = left
            if left < least:
                least = left
        return least


class _Written:
    """What an encoder's row holds now, as a bit mask for each plane."""

    def __init__(self) -> None:
        self.hand: i64 = 0
        self.top: i64 = 0
        self.drawn: i64 = 0
        self.pile: i64 = 0
        self.unseen: i64 = 0
        self.holds: i64 = 0
        self.discarded: i64 = 0
        self.declined: i64 = 0
        self.melded: i64 = 0
        self.outs: i64 = 0
        self.valued: i64 = 0
        self.discards: i64 = 0
        self.knocks: i64 = 0


def _update(out: bytearray, at: i64, old: i64, new: i64) -> i64:
    """Change the bytes from `at` on from the bits of `old` to those of `new`, and return `new`."""
    changed = old ^ new
    while changed:
        card = lowest_card(changed)
        out[at + card] = new >> card & 1
        changed &= changed - 1
    return new


def encode_views(views: list[Any]) -> tuple[bytearray, bytearray]:
    """Return the views' observations and action masks, row after row."""
    observations = bytearray(len(views) * OBSERVATION_SIZE)
    masks = bytearray(len(views) * ACTION_COUNT)
    for row, view in enumerate(views):
        if not isinstance(view, View):
            raise TypeError(f"expected one View, such as state.view(), not a {type(view).__name__}")
        encoder, log, request = Encoder(observations, masks, row), view._log, view._request
        seat, rules, start = view._setting
        scores = list(start.scores)
        encoder.start(rules, seat, start.dealer, start.upcard.index, start.knock_limit, scores)
        for place in range(0, len(log), 3):
            encoder.observe(log[place], log[place + 1], log[place + 2])
        encoder.write(request[0], request[1], request[3], request[4], request[5], request[6])
    return observations, masks


def play_action(hand: Hand, action: i64) -> None:
    """Make the move that an action stands for. The mask must allow it."""
    if action < FIRST_KNOCK:
        hand.play(DISCARD, action)
    elif action < STOCK:
        hand.play(KNOCK, action - FIRST_KNOCK)
    elif action == STOCK:
        hand.play(PASS if hand.ask == ASK_OFFER else DRAW)
    else:
        hand.play(TAKE)
