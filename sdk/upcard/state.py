"""A game that can be stepped, copied and pickled, for tree search."""

from __future__ import annotations

import os
from typing import Any, final

from upcard.bot import Choice, Knock, Pile
from upcard.events import GameEnd, HandEnd, game_end_of, hand_end_of, hand_start_of
from upcard.layout import Layout, hand_at, layout_of
from upcard.rules.cards import CARD_OR_NONE, CARDS
from upcard.rules.deals import Deal, seed_from_text
from upcard.rules.game import Game
from upcard.rules.hand import Hand
from upcard.rules.masks import select
from upcard.rules.moves import ASK_DISCARD, DRAW, FORCED_DRAW, IllegalMoveError, unpack
from upcard.rules.settings import Rules, rules_of
from upcard.view import Setting, View
from upcard.wire.bot_driver import to_answer

_PILES: list[Choice] = [Pile.STOCK, Pile.DISCARD]
_KNOCKS = [Knock(card) for card in CARD_OR_NONE]


@final
class State:
    """A whole game, hidden cards included. It deals, scores and makes forced draws by itself.

    `State(rules, seed)` is the game that `upcard.play` deals with those rules and that seed.
    `rules` is a `Rules` or a preset's name.
    """

    __slots__ = ("_ends", "_game", "_hand", "_origin", "_settings")

    def __init__(self, rules: object = None, seed: object = None) -> None:
        rules = rules_of(rules)
        secret = os.urandom(32) if seed is None else seed_from_text(str(seed))
        deal = Deal(secret, 1, 0)
        first = Hand(rules, deal.first_dealer(rules.players), deal.deck(0))
        self._start(first, secret, 1, (0,) * rules.players)

    @staticmethod
    def from_view(view: View, layout: Layout, seed: object = None) -> State:
        """The game at a view, if the hidden cards lie as in the layout.

        `seed` decides the deals of later hands. By default they follow from the layout.
        """
        hand = hand_at(view, layout)
        secret = hand.deck if seed is None else seed_from_text(str(seed))
        state = object.__new__(State)
        state._start(hand, secret, view._start().number, view.scores)
        return state

    @property
    def rules(self) -> Rules:
        """The rules in force."""
        return self._game.rules

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self._game.over

    @property
    def seat(self) -> int | None:
        """The seat that must choose now, or None once the game is over."""
        return None if self._game.over else self._hand.turn

    @property
    def scores(self) -> tuple[int, ...]:
        """The game's scores so far, by seat."""
        return tuple(self._game.scores)

    @property
    def hand_ends(self) -> tuple[HandEnd, ...]:
        """How each hand ended, counting from the hand in which this state began."""
        return self._ends

    @property
    def result(self) -> GameEnd | None:
        """How the game ended, or None while it goes on."""
        return game_end_of(self._game) if self._game.over else None

    def view(self) -> View:
        """What `seat` knows now, exactly as a bot would get it."""
        if self._game.over:
            raise ValueError("the game is over, so no seat has a view: see state.result")
        hand = self._hand
        setting = self._settings[hand.turn]
        if setting is None:
            number = self._origin[1] + len(self._ends)
            start = hand_start_of(hand, hand.turn, number, self.scores)
            setting = self._settings[hand.turn] = hand.turn, hand.rules, start
        request = hand.request()
        return View(setting, request, request[7])

    def layout(self) -> Layout:
        """Where the cards really lie now."""
        return layout_of(self._hand.cards, self._hand.stock)

    def legal_choices(self) -> list[Choice]:
        """A new list of what `seat` may choose: both piles, or the discards and then the knocks."""
        hand = self._hand
        if hand.ask != ASK_DISCARD:
            return [] if self._game.over else _PILES[:]
        return select(CARDS, hand.legal_discards) + select(_KNOCKS, hand.legal_knocks())

    def apply(self, choice: Choice) -> None:
        """Make the move of `seat`. An illegal one raises `IllegalMoveError` and changes nothing."""
        hand = self._hand
        if self._game.over:
            raise IllegalMoveError("the game is over, so no seat may move")
        try:
            action, card, melds = to_answer(choice, hand.ask)
            hand.play(action, card, melds)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"seat {hand.turn} {error}") from None
        if hand.ask == FORCED_DRAW:
            hand.play(DRAW)
        elif hand.result is not None:
            self._finish_hand()

    def copy(self) -> State:
        """An independent game in the same position, with the same cards to come."""
        other = object.__new__(State)
        other._game = game = self._game.copy()
        other._hand = game.hands[-1]
        other._origin, other._ends, other._settings = self._origin, self._ends, self._settings
        return other

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> State:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds the first deal and the moves, so it loads whether compiled or not.
        hands = self._game.hands
        played = [(hand.moves, hand.named_melds) for hand in hands]
        return restore, (self.rules, hands[0].dealer, hands[0].deck, *self._origin, played)

    def __repr__(self) -> str:
        number = self._origin[1] + len(self._game.hands) - 1
        turn = "over" if self.over else f"hand {number}, seat {self.seat} to choose"
        return f"<State {turn}, scores {self.scores}>"

    def _start(self, hand: Hand, secret: bytes, number: int, scores: tuple[int, ...]) -> None:
        self._origin = secret, number, scores
        self._ends: tuple[HandEnd, ...] = ()
        self._hand = hand
        # This caches each seat's `Setting` for one hand. Copies share it until that hand ends.
        self._settings: list[Setting | None] = [None] * len(scores)
        self._game = Game(hand.rules, hand.dealer, Deal(secret, 1, 0).deck)
        self._game.hands.append(hand)
        self._game.scores = list(scores)
        # A view does not say how many hands each seat has won, so count the fewest possible.
        self._game.hands_won = [min(score, 1) for score in scores]

    def _finish_hand(self) -> None:
        game = self._game
        self._ends = (*self._ends, hand_end_of(self._hand, self.scores))
        game.add_score()
        if not game.over:
            self._hand = game.deal()
            self._settings = [None] * len(game.scores)


def restore(
    rules: Rules,
    dealer: int,
    deck: bytes,
    secret: bytes,
    number: int,
    scores: tuple[int, ...],
    played: list[tuple[bytes, Any]],
) -> State:
    """Load a pickled `State`. Users' pickles name this function, so it must stay as it is."""
    state = object.__new__(State)
    state._start(Hand(rules, dealer, deck), secret, number, scores)
    for moves, melds in played:
        hand = state._hand
        for move in moves:
            hand.play(*unpack(move), melds)
        if hand.result is not None:
            state._finish_hand()
    return state
