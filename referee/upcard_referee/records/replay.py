"""Play a stored game again with the engine. A record keeps only the decks and the moves.

`replay` gives the finished game, `positions` the table after each move of one of its hands, and
`turns` each decision with what the seat had been told, for asking a bot about it.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from upcard import Card, Fault, IllegalMoveError, Knock, Pile, Rules, View
from upcard.rules.cards import CARD_OR_NONE, CARDS
from upcard.rules.game import Game
from upcard.rules.hand import Hand, play_kept
from upcard.rules.masks import BIT, DECK, NO_CARD
from upcard.rules.moves import DISCARD, DRAW, KNOCK, TAKE, unpack
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat, Table
from upcard_referee.errors import InputError
from upcard_referee.records.game import GameRecord, HandRecord

DEAL = 0
"""The action of a hand's first position."""
_ALL_CARDS = list(range(NO_CARD))


def replay(record: GameRecord, rules: Rules) -> Game:
    """Return the finished game, with its hands, their verdicts and its totals."""
    with damage_named(record):
        game = play_hands(record.hands, rules)
        if record.faults:
            game.forfeit([fault.seat for fault in record.faults])
    return game


def play_hands(hands: Sequence[HandRecord], rules: Rules) -> Game:
    """Play the hands, or raise ValueError with what is wrong. The last hand may stop short."""
    game = Game(rules, hands[0].dealer % rules.players if hands else 0, lambda at: hands[at].deck)
    for number, stored in enumerate(hands, 1):
        if game.over:
            raise ValueError(f"hand {number} comes after the end of the game")
        if sorted(stored.deck) != _ALL_CARDS:
            raise ValueError(f"the deck of hand {number} is not 52 different cards")
        hand = game.deal()
        if stored.dealer != hand.dealer:
            raise ValueError(f"seat {stored.dealer} dealt hand {number}, not seat {hand.dealer}")
        for index, move in enumerate(stored.moves, 1):
            seat = hand.turn
            try:
                play_kept(hand, *unpack(move), stored.melds)
            except IllegalMoveError as error:
                raise ValueError(f"in hand {number}, move {index}, seat {seat} {error}") from None
        if hand.result:
            game.add_score()
        elif number == len(hands):
            hand.forfeit()
        else:
            raise ValueError(f"hand {number} stops before its end")
    return game


@contextmanager
def damage_named(game: GameRecord | int) -> Iterator[None]:
    """Report an error in replaying a stored game, or the game of that id, as damage."""
    game_id = game if isinstance(game, int) else game.id
    try:
        yield
    except (ValueError, LookupError, struct.error) as error:
        raise InputError(
            f"Game {game_id} is damaged ({error}). `upcard verify` checks the whole file."
        ) from None


def running_scores(game: Game) -> Iterator[tuple[Hand, list[int]]]:
    """Yield each hand of a finished game, with the game's scores after it."""
    scores = [0] * game.rules.players
    for hand in game.hands:
        scores = [score + hand.points * (seat == hand.scorer) for seat, score in enumerate(scores)]
        yield hand, scores


class Position(NamedTuple):
    """The table just after the deal or a move. Sets of cards are masks."""

    seat: int
    action: int
    card: int
    """The card that was moved or turned up. It is NO_CARD for a pass, big gin or a hidden card."""
    cards: tuple[int, ...]
    """Each seat's cards that lie face up."""
    hidden: tuple[int, ...]
    """How many more cards each seat holds face down."""
    shown: int
    """The cards that everyone has seen on the pile."""
    top: int
    stock: int


def positions(hand: Hand) -> Iterator[Position]:
    """Yield the deal of a hand that has been played, and then the position after each move."""
    dealt = Hand(hand.rules, hand.dealer, hand.deck)
    cards, stock, pile = dealt.cards, len(dealt.stock), [NO_CARD, hand.upcard]
    shown, hidden = BIT[hand.upcard], (0,) * len(cards)
    yield Position(hand.dealer, DEAL, hand.upcard, tuple(cards), hidden, shown, pile[-1], stock)
    for seat, (action, card) in zip(hand.log[::3], map(unpack, hand.moves), strict=True):
        cards[seat] ^= BIT[card] & DECK
        if action == TAKE:
            pile.pop()
        elif action == DRAW:
            stock -= 1
        elif action == DISCARD:
            pile.append(card)
            shown |= BIT[card]
        yield Position(seat, action, card, tuple(cards), hidden, shown, pile[-1], stock)


class Turn(NamedTuple):
    """A decision that is about to be made. A forced draw is none."""

    table: Table[Seat]
    seat: Seat
    hand: int
    move: int
    """The hand and the move both count from 0."""
    played: tuple[int, int] | None
    """The stored action and card, or None where the game was forfeited."""

    def view(self, driver: BotDriver) -> View:
        """Tell the seat's driver its news, and return what its bot sees. Call it once a turn."""
        for notice in self.seat.take_notices():
            driver.read(notice)
        return driver.view(self.table.request(self.seat))


def as_choice(action: int, card: int) -> Pile | Card | Knock:
    """Return a stored move as a bot would have answered it."""
    if action == DISCARD:
        return CARDS[card]
    if action == KNOCK:
        return Knock(CARD_OR_NONE[card])
    return Pile.DISCARD if action == TAKE else Pile.STOCK


def turns(record: GameRecord, rules: Rules, seats: Sequence[Seat]) -> Iterator[Turn]:
    """Play the game at a table, whose `seats` are told just what the bots were told."""
    if not (hands := record.hands):
        return
    rng_seeds = [seat.rng_seed for seat in record.seats]
    table = Table(rules, list(seats), hands[0].dealer, lambda at: hands[at].deck, rng_seeds)
    while seat := table.on_turn:
        hand, move = len(table.game.hands) - 1, len(table.hand.moves)
        stored = hands[hand]
        played = unpack(stored.moves[move]) if move < len(stored.moves) else None
        yield Turn(table, seat, hand, move, played)
        if played:
            table.play(*played, stored.melds)
        else:
            table.forfeit([Fault(each.seat, each.kind, each.message) for each in record.faults])
