"""One hand, from the deal to the showdown, played or replayed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from mypy_extensions import i64

from upcard.rules.masks import DECK, NAMES, NO_CARD, POINTS, cards_in, points, spell
from upcard.rules.melds import (
    best_melds,
    best_sets,
    cards_in_sets,
    deadwood,
    in_runs,
    is_meld,
    knock_discards,
)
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
    unpack,
)
from upcard.rules.settings import Rules
from upcard.rules.showdown import (
    NOBODY,
    Holdings,
    Result,
    Score,
    Verdict,
    holding,
    judge_knock,
    judge_wall,
    score_knock,
    score_wall,
    unscored,
)

MOST_TURNS: Final = 200
WALL: Final = 2
"""The cards at the bottom of the stock that are never drawn."""

_ROOM_FOR_MOVES: Final = bytes(64)
_ROOM_FOR_LOG: Final = _ROOM_FOR_MOVES * 3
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


def knock_limit_for(rules: Rules, upcard: i64) -> i64:
    limit = rules.knock_limit
    if isinstance(limit, int):
        return limit
    return 0 if POINTS[upcard] == 1 else POINTS[upcard]


def mask_of_range(deck: bytes, start: i64, stop: i64) -> i64:
    """Return the cards of `deck[start:stop]` as a mask."""
    mask: i64 = 0
    for place in range(start, stop):
        card: i64 = deck[place]
        mask |= 1 << card
    return mask


class Hand:
    """The state of a hand. `play` is the only way to move, and it checks every move.

    A deck lists seat 0's cards, then each other seat's, the up-card, and the stock from its top.
    Compiled, a move works on machine integers and writes into buffers that already exist.
    """

    __slots__ = (
        "_moves", "_verdict", "ask", "big_gin", "dealer", "deck", "drawn", "hands", "knock_limit",
        "knocker", "legal_discards", "log_buffer", "move_count", "multiplier", "named_melds",
        "next_in_deck", "players", "points", "result", "rules", "scorer", "top", "turn", "turns",
        "upcard",
    )  # fmt: skip

    def __init__(self, rules: Rules, dealer: i64, deck: bytes) -> None:
        players: i64 = rules.players
        size: i64 = rules.hand_size
        upcard: i64 = deck[size * players]
        self.rules = rules
        self.players = players
        self.dealer = dealer
        self.deck = deck
        self.hands: Holdings = (
            mask_of_range(deck, 0, size),
            mask_of_range(deck, size, 2 * size),
            mask_of_range(deck, 2 * size, 3 * size) if players > 2 else 0,
            mask_of_range(deck, 3 * size, 4 * size) if players > 3 else 0,
        )
        self.upcard = upcard
        self.knock_limit = knock_limit_for(rules, upcard)
        self.multiplier: i64 = 2 if rules.spades_double and upcard < 13 else 1
        self.next_in_deck: i64 = size * players + 1
        self.top = upcard
        """The pile's top card as this turn began."""
        self.turn: i64 = (dealer + 1) % players
        self.turns: i64 = 0
        self.ask: i64 = ASK_OFFER
        self.drawn: i64 = NO_CARD
        self.legal_discards: i64 = 0
        self.move_count: i64 = 0
        self.log_buffer = bytearray(_ROOM_FOR_LOG)
        """Its first `3 * move_count` bytes are `log`. Native code reads it to avoid a copy."""
        self.result: Result | None = None
        """How the hand ended. Once it is set, so are `knocker`, `scorer` and `points`."""
        self.knocker: i64 = NOBODY
        self.scorer: i64 = NOBODY
        self.points: i64 = 0
        self.big_gin = rules.big_gin_bonus > 0
        self._moves = bytearray(_ROOM_FOR_MOVES)
        self.named_melds: tuple[int, ...] | None = None
        self._verdict: Verdict | None = None

    def copy(self) -> Hand:
        other = Hand(self.rules, self.dealer, self.deck)
        other.log_buffer, other._moves = self.log_buffer[:], self._moves[:]
        other.rewind_to(self)
        return other

    def rewind_to(self, earlier: Hand) -> None:
        """Take back every move made since this hand was a copy of `earlier`."""
        self.deck, self.hands, self.next_in_deck = earlier.deck, earlier.hands, earlier.next_in_deck
        self.top, self.turn, self.turns = earlier.top, earlier.turn, earlier.turns
        self.ask, self.drawn, self.move_count = earlier.ask, earlier.drawn, earlier.move_count
        self.legal_discards, self.knocker = earlier.legal_discards, earlier.knocker
        self.result, self.scorer, self.points = earlier.result, earlier.scorer, earlier.points
        self.named_melds, self._verdict = earlier.named_melds, earlier._verdict

    def held_by(self, seat: i64) -> i64:
        return holding(self.hands, seat)

    def set_held(self, seat: i64, cards: i64) -> None:
        a, b, c, d = self.hands
        if seat < 2:
            self.hands = (a, cards, c, d) if seat else (cards, b, c, d)
        else:
            self.hands = (a, b, cards, d) if seat == 2 else (a, b, c, cards)

    @property
    def cards(self) -> list[int]:
        """Each seat's cards."""
        return [holding(self.hands, seat) for seat in range(self.players)]

    @property
    def stock(self) -> bytes:
        return self.deck[self.next_in_deck :]

    @property
    def moves(self) -> bytes:
        """Every move in full, as one byte each."""
        return bytes(self._moves[: self.move_count])

    @property
    def log(self) -> bytes:
        """Every move as all seats see it, as three bytes each: the seat, action and card."""
        return self.log_since(0)

    def log_since(self, start: i64) -> bytes:
        # Adding to empty bytes converts the slice in half the time of a call to `bytes`.
        return b"" + self.log_buffer[start : 3 * self.move_count]

    @property
    def verdict(self) -> Verdict | None:
        """The ending in full, or None while the hand goes on. It is made when first read."""
        if self._verdict is None and self.result is not None:
            if self.knocker != NOBODY:
                named = self.named_melds
                melds = best_melds(self.held_by(self.knocker)) if named is None else named
                verdict = judge_knock(self.rules, self.cards, self.knocker, melds, self.multiplier)
            elif self.result is Result.WALL:
                verdict = judge_wall(self.rules, self.cards, self.multiplier)
            else:
                verdict = unscored(self.result, self.cards)
            self._verdict = verdict
        return self._verdict

    def legal_knocks(self) -> i64:
        """Return the discards that may go with a knock. Bit NO_CARD stands for big gin."""
        if not self.legal_discards:
            return 0
        cards = holding(self.hands, self.turn)
        knocks = knock_discards(cards, self.legal_discards, self.knock_limit)
        if self.big_gin and not deadwood(cards):
            knocks |= 1 << NO_CARD
        return knocks

    def request(self, told: i64 = 0) -> Request:
        """Return all that the seat on turn may know and do, with the log from byte `told` on."""
        return (
            self.ask,
            holding(self.hands, self.turn),
            self.top,
            self.drawn,
            52 - self.next_in_deck,
            self.legal_discards,
            self.legal_knocks(),
            self.log_since(told),
        )

    def play(self, action: i64, card: i64 = NO_CARD, melds: Sequence[int] | None = None) -> None:
        """Make the move of the seat on turn. Only a discard or a knock looks at `card`."""
        seat, ask = self.turn, self.ask
        held = holding(self.hands, seat)
        if action == DISCARD and ask == ASK_DISCARD:
            self._check_discard(card)
            self.set_held(seat, held ^ 1 << card)
            self._record(seat, DISCARD, card, DISCARDED + card)
            self.top = card
            self.drawn = NO_CARD
            self.legal_discards = 0
            self.turn = seat + 1 if seat + 1 < self.players else 0
            self.turns += 1
            self.ask = ASK_DRAW
            if self.next_in_deck >= 52 - WALL:
                self._end(score_wall(self.rules, self.hands))
            elif self.turns >= MOST_TURNS:
                self._end((Result.STALLED, NOBODY, 0, 0))
        elif action == DRAW and ask in (ASK_DRAW, FORCED_DRAW):
            self.drawn = self.deck[self.next_in_deck]
            self.next_in_deck += 1
            self.legal_discards = held | 1 << self.drawn
            self.set_held(seat, self.legal_discards)
            self._record(seat, DRAW, NO_CARD, DRAWN + self.drawn)
            self.ask = ASK_DISCARD
        elif action == TAKE and ask in (ASK_DRAW, ASK_OFFER):
            self.drawn = self.top
            self.legal_discards = held
            self.set_held(seat, held | 1 << self.top)
            self._record(seat, TAKE, self.top, TAKEN + self.top)
            self.ask = ASK_DISCARD
        elif action == PASS and ask == ASK_OFFER:
            self._record(seat, PASS, NO_CARD, PASSED)
            self.turn = (seat + 1) % self.players
            if seat == self.dealer:
                self.ask = FORCED_DRAW
        elif action == KNOCK and ask == ASK_DISCARD:
            self._knock(card, melds)
        else:
            tried = _TRIED.get(action, f"answered with the unknown action {action}")
            if ask == ASK_NOTHING:
                raise IllegalMoveError(f"{tried} after the hand had ended")
            raise IllegalMoveError(f"{tried} when it had to {_DUE[ask]}")

    def forfeit(self) -> None:
        self._end((Result.FORFEIT, NOBODY, 0, 0))

    def legal_moves(self) -> list[tuple[int, int]]:
        """Return every (action, card) that `play` would accept now."""
        ask, _, top, _, _, discards, knocks, _ = self.request()
        return {
            ASK_OFFER: [(PASS, NO_CARD), (TAKE, top)],
            ASK_DRAW: [(DRAW, NO_CARD), (TAKE, top)],
            FORCED_DRAW: [(DRAW, NO_CARD)],
            ASK_DISCARD: [(DISCARD, card) for card in cards_in(discards)]
            + [(KNOCK, card) for card in cards_in(knocks)],
            ASK_NOTHING: [],
        }[ask]

    def _record(self, seat: i64, action: i64, shown_card: i64, move: i64) -> None:
        number = self.move_count
        if number & 63 == 0 and number == len(self._moves):
            self._moves.extend(_ROOM_FOR_MOVES)
            self.log_buffer.extend(_ROOM_FOR_LOG)
        self._moves[number] = move
        log = self.log_buffer
        log[3 * number] = seat
        log[3 * number + 1] = action
        log[3 * number + 2] = shown_card
        self.move_count = number + 1

    def _knock(self, card: i64, named: Sequence[int] | None) -> None:
        seat = self.turn
        kept = holding(self.hands, seat)
        limit: i64 = 0
        if card != NO_CARD:
            self._check_discard(card)
            kept ^= 1 << card
            limit = self.knock_limit
        elif not self.big_gin:
            raise IllegalMoveError("declared big gin, which these rules do not have")
        if named is None:
            sets = best_sets(kept)
            runs = in_runs(kept ^ sets)
        else:
            _check_melds(named, kept)
            sets = cards_in_sets(named)
            runs = sum(named) - sets
        left = points(kept ^ sets ^ runs)
        if left > limit:
            did = "declared big gin" if card == NO_CARD else "knocked"
            raise IllegalMoveError(f"{did} with {left} deadwood, where the limit is {limit}")
        self.set_held(seat, kept)
        self._record(seat, KNOCK, NO_CARD, KNOCKED + card)
        self.named_melds = None if named is None else tuple(named)
        self.knocker = seat
        self._end(score_knock(self.rules, self.hands, seat, sets, runs))

    def _check_discard(self, card: i64) -> None:
        if card < 0 or card >= NO_CARD:
            raise IllegalMoveError(f"discarded the number {card}, which is no card")
        if not self.legal_discards >> card & 1:
            held = self.held_by(self.turn) >> card & 1
            why = "it had just taken" if held else "is not in its hand"
            raise IllegalMoveError(f"discarded {NAMES[card]}, which {why}")

    def _end(self, score: Score) -> None:
        result, scorer, difference, bonus = score
        self.result = result
        self.scorer = scorer
        self.points = 0 if scorer == NOBODY else (difference + bonus) * self.multiplier
        self.ask = ASK_NOTHING
        self.legal_discards = 0


def _check_melds(named: Sequence[int], hand: int) -> None:
    # These are Python integers, because a bot may send any number as a meld.
    free = hand
    for meld in named:
        if not 0 <= meld <= DECK:
            raise IllegalMoveError("named a meld with something in it that is no card")
        if not is_meld(meld):
            raise IllegalMoveError(f"named [{spell(meld)}], which is neither a set nor a run")
        if meld & ~hand:
            raise IllegalMoveError(f"named a meld with {spell(meld & ~hand)}, not in its hand")
        if meld & ~free:
            raise IllegalMoveError(f"named {spell(meld & ~free)} in two melds")
        free ^= meld


def play_kept(hand: Hand, action: int, card: int, melds: Sequence[int] | None = None) -> None:
    """Make a move as a record gives it. Where it names the card picked up, that must be true."""
    hand.play(action, card, melds)
    if action in (TAKE, DRAW) and card not in (NO_CARD, hand.drawn):
        verb, source = ("took", "pile") if action == TAKE else ("drew", "stock")
        name = NAMES[card] if card < NO_CARD else "no card"
        raise IllegalMoveError(f"{verb} {name}, but the {source}'s top was {NAMES[hand.drawn]}")


def steps(hand: Hand, moves: bytes, melds: Sequence[int] | None) -> Iterator[tuple[int, int, int]]:
    """Yield each (seat, action, card) just before it is played on `hand`."""
    for move in moves:
        action, card = unpack(move)
        yield hand.turn, action, card
        play_kept(hand, action, card, melds)
