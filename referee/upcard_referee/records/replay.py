"""Replay a stored game with the engine, to get all that a terminal or a page shows of it.

Cards are names such as "Ts". Tuples with an item for each seat are in seat order.
`dataclasses.asdict` makes JSON of any part.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

from upcard import Outcome, Result, Rules
from upcard.rules.game import Game, Tally
from upcard.rules.hand import Hand
from upcard.rules.masks import BIT, NAMES, NO_CARD, cards_in
from upcard.rules.moves import DISCARD, TAKE, VERBS, unpack
from upcard.rules.replay import play_kept
from upcard.rules.showdown import Spread, spread
from upcard_referee.errors import InputError
from upcard_referee.records.game import FaultRecord, GameRecord, HandRecord, Note

Names = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Holding:
    """One seat's cards: `melds`, `laid_off` and `loose`, and `hidden` more face down."""

    melds: tuple[Names, ...]
    laid_off: Names
    loose: Names
    """The cards that count as deadwood, highest first."""
    deadwood: int | None
    """None if the cards are hidden."""
    known: Names
    """The cards that everyone saw this seat take from the pile."""
    hidden: int = 0


@dataclass(frozen=True, slots=True)
class Position:
    holdings: tuple[Holding, ...]
    top: str | None
    """The pile's top card. A knock's discard lies face down, and is not counted in the pile."""
    pile_size: int
    stock_size: int


@dataclass(frozen=True, slots=True)
class Move:
    seat: int
    verb: str
    """pass, take, draw, discard or knock."""
    card: str | None
    """None for a pass, for big gin, and where it is hidden."""
    note: str
    after: Position


@dataclass(frozen=True, slots=True)
class Ending:
    """The scorer gets (difference + bonus) * multiplier."""

    result: Result
    knocker: int | None
    shown: bool
    """Whether the cards were shown. A dead or forfeited hand is thrown in face down."""
    holdings: tuple[Holding, ...]
    scorer: int | None
    difference: int
    bonus: int
    multiplier: int
    points: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class HandReplay:
    number: int
    """Hands are numbered from 1."""
    dealer: int
    upcard: str
    knock_limit: int
    multiplier: int
    dealt: Position
    moves: tuple[Move, ...]
    ending: Ending
    scores: tuple[int, ...]
    """The game's scores after this hand."""


@dataclass(frozen=True, slots=True)
class GameReplay:
    hands: tuple[HandReplay, ...]
    """Empty if the game was forfeited before the deal."""
    outcomes: tuple[Outcome, ...]
    scores: tuple[int, ...]
    hands_won: tuple[int, ...]
    tallies: tuple[Tally, ...]
    totals: tuple[int, ...]
    faults: tuple[FaultRecord, ...]


def replay_game(record: GameRecord, rules: Rules) -> GameReplay:
    """Return the whole game with every card face up, and with all its notes and faults."""
    with damage_named(record):
        return replay_hands(rules, record.hands, record.notes, record.faults)


@contextmanager
def damage_named(record: GameRecord) -> Iterator[None]:
    """Report an error in replaying a stored game as damage to the file."""
    try:
        yield
    except (ValueError, LookupError, struct.error) as error:
        raise InputError(
            f"Game {record.id} is damaged ({error}). `upcard verify` checks the whole file."
        ) from None


def as_seen_by(replay: GameReplay, seat: int) -> GameReplay:
    """Remove what a seat could not know: hidden cards, and other bots' notes and tracebacks."""

    def covered(holdings: Sequence[Holding]) -> tuple[Holding, ...]:
        return tuple(each if at == seat else _face_down(each) for at, each in enumerate(holdings))

    def position(full: Position) -> Position:
        return replace(full, holdings=covered(full.holdings))

    def move(full: Move) -> Move:
        own = full.seat == seat
        card = full.card if own or full.verb in ("take", "discard") else None
        return Move(full.seat, full.verb, card, full.note if own else "", position(full.after))

    def hand(full: HandReplay) -> HandReplay:
        ending = full.ending
        if not ending.shown:
            ending = replace(ending, holdings=covered(ending.holdings))
        moves = tuple(map(move, full.moves))
        return replace(full, dealt=position(full.dealt), moves=moves, ending=ending)

    faults = [each if each.seat == seat else FaultRecord(*each[:2], "") for each in replay.faults]
    return replace(replay, hands=tuple(map(hand, replay.hands)), faults=tuple(faults))


def replay_hands(
    rules: Rules, kept: Sequence[HandRecord], notes: Sequence[Note], faults: Sequence[FaultRecord]
) -> GameReplay:
    game = Game(rules, kept[0].dealer if kept else 0, lambda index: kept[index].deck)
    hands = []
    for index, each in enumerate(kept):
        hand = game.deal()
        by_move = {note.move: note.text for note in notes if note.hand == index}
        dealt = _position(hand, [hand.upcard], 0)
        moves, taken = _play(hand, each, by_move)
        if hand.verdict is None:
            hand.forfeit()
        else:
            game.score_hand()
        hands.append(
            HandReplay(
                index + 1, hand.dealer, NAMES[hand.upcard], hand.knock_limit, hand.multiplier,
                dealt, moves, _ending(hand, taken), tuple(game.scores),
            )
        )  # fmt: skip
    if faults:
        game.forfeit([fault.seat for fault in faults])
    return GameReplay(
        tuple(hands), tuple(game.outcomes), tuple(game.scores), tuple(game.hands_won),
        tuple(game.tallies), tuple(game.totals), tuple(faults),
    )  # fmt: skip


def _play(hand: Hand, kept: HandRecord, notes: Mapping[int, str]) -> tuple[tuple[Move, ...], int]:
    """Play the stored moves. Return them, and the mask of all cards taken from the pile."""
    pile, taken, moves = [hand.upcard], 0, []
    for index, (action, card) in enumerate(map(unpack, kept.moves)):
        seat = hand.turn
        play_kept(hand, action, card, kept.melds)
        if action == TAKE:
            taken |= BIT[pile.pop()]
        elif action == DISCARD:
            pile.append(card)
        name = None if card == NO_CARD else NAMES[card]
        after = _position(hand, pile, taken)
        moves.append(Move(seat, VERBS[action], name, notes.get(index, ""), after))
    return tuple(moves), taken


def _position(hand: Hand, pile: Sequence[int], taken: int) -> Position:
    holdings = tuple(_best_holding(cards, cards & taken) for cards in hand.cards)
    return Position(holdings, NAMES[pile[-1]] if pile else None, len(pile), len(hand.stock))


def _ending(hand: Hand, taken: int) -> Ending:
    verdict = hand.verdict
    assert verdict is not None
    holdings = tuple(holding_of(each, each.cards & taken) for each in verdict.spreads)
    return Ending(
        verdict.result, verdict.knocker, verdict.shown, holdings, verdict.scorer,
        verdict.difference, verdict.bonus, verdict.multiplier, tuple(verdict.points),
    )  # fmt: skip


@lru_cache(maxsize=16)  # A move changes only one seat's cards, so the others' are cached.
def _best_holding(cards: int, known: int) -> Holding:
    return holding_of(spread(cards), known)


def holding_of(arranged: Spread, known: int = 0) -> Holding:
    loose = cards_in(arranged.cards - arranged.laid_off - sum(arranged.melds))
    return Holding(
        tuple(_names(meld) for meld in arranged.melds),
        _names(arranged.laid_off),
        tuple(NAMES[card] for card in sorted(loose, key=lambda card: -(card % 13))),
        arranged.deadwood,
        _names(known),
    )


def _face_down(holding: Holding) -> Holding:
    count = sum(map(len, (*holding.melds, holding.laid_off, holding.loose)))
    return Holding((), (), holding.known, None, holding.known, count - len(holding.known))


def _names(cards: int) -> Names:
    return tuple(NAMES[card] for card in cards_in(cards))
