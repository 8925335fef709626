"""Drives one bot at one table: notices become callbacks, and what it returns becomes a move."""

import reprlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Final

from mypy_extensions import i64

from upcard.bot import Bot, Knock, Pile, overrides, seeded
from upcard.events import GameStart, HandStart, hand_end_of, move_of
from upcard.rules.cards import Card, mask_of
from upcard.rules.hand import Hand
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import (
    ASK_DISCARD,
    ASK_OFFER,
    DISCARD,
    DRAW,
    KNOCK,
    PASS,
    TAKE,
    IllegalMoveError,
    Request,
    unpack,
)
from upcard.rules.settings import Rules
from upcard.v1 import referee_pb2 as pb
from upcard.view import Setting, View
from upcard.wire import codes

Answer = tuple[int, int, list[int] | None]
"""The action, the card and any melds named."""

# These are looked up once, since reading an enum member costs more than the rest of `to_answer`.
_STOCK: Final[Any] = Pile.STOCK
_PILE: Final[Any] = Pile.DISCARD
_CARD: Final[Any] = Card
_KNOCK: Final[Any] = Knock
_overrides: Final[Callable[..., bool]] = cache(overrides)


def decide_all(bot_class: type[Bot], turns: Sequence[tuple[Bot, View]]) -> list[object]:
    choices: list[object] = list(bot_class.decide_batch(turns))
    if len(choices) != len(turns):
        raise IllegalMoveError(f"gave {len(choices)} choices for a batch of {len(turns)}")
    return choices


def to_answer(choice: Any, ask: i64) -> Answer:
    """Convert what a bot returned into a move. The rules decide whether the move is legal."""
    if ask != ASK_DISCARD:
        if choice is _STOCK:
            return PASS if ask == ASK_OFFER else DRAW, NO_CARD, None
        if choice is _PILE:
            return TAKE, NO_CARD, None
        raise _bad_choice(choice, "draw", "Pile.STOCK or Pile.DISCARD")
    if type(choice) is _CARD:
        return DISCARD, choice.index, None
    if not isinstance(choice, _KNOCK):
        raise _bad_choice(choice, "discard", "a Card or a Knock")
    card, named = choice.card, choice.melds
    if card is not None and type(card) is not _CARD:
        raise _bad_choice(choice, "discard", "a Knock with a Card, or with None for big gin")
    try:
        melds: list[int] | None = None if named is None else [mask_of(meld) for meld in named]
    except (TypeError, ValueError):
        raise _bad_choice(named, "discard as its melds", "a list of Cards") from None
    return KNOCK, NO_CARD if card is None else card.index, melds


def _bad_choice(choice: object, method: str, wanted: str) -> IllegalMoveError:
    # An object's default repr holds its address, which would differ from run to run.
    plain = type(choice).__repr__ is object.__repr__
    shown = f"a {type(choice).__name__}" if plain else reprlib.repr(choice)
    return IllegalMoveError(f"returned {shown} from {method}, which must be {wanted}")


class BotDriver:
    """Calls one bot's methods for one game. An exception from the bot reaches the caller."""

    __slots__ = (
        "_batched",
        "_clocks",
        "_follows_hands",
        "_follows_moves",
        "_log",
        "_rules",
        "_seat",
        "_setting",
        "bot",
        "bot_class",
    )

    _seat: int
    _setting: Setting

    def __init__(
        self,
        bot: Bot | type[Bot],
        rules: Rules,
        move_time: float | None = None,
        game_time: float | None = None,
    ) -> None:
        self.bot_class = bot if isinstance(bot, type) else type(bot)
        if isinstance(bot, Bot):
            self.bot = bot
        self._follows_hands = _overrides(self.bot_class, "on_hand_end")
        """Whether the bot has an `on_hand_end`. If not, its argument need not be made."""
        self._follows_moves = _overrides(self.bot_class, "on_move")
        self._batched = _overrides(self.bot_class, "decide_batch")
        self._rules = rules
        self._clocks = move_time, game_time
        self._log = b""

    def read(self, notice: pb.Notice) -> None:
        if self._follows_moves:
            self.report_moves(notice.seen, NO_CARD)
        kind = notice.WhichOneof("news")
        if kind == "hand_start":
            self.start_hand(codes.read_hand_start(notice.hand_start))
        elif kind == "hand_end":
            if self._follows_hands:
                self.bot.on_hand_end(codes.read_hand_end(notice.hand_end))
        elif kind == "game_start":
            start = notice.game_start
            self.start_game(start.seat, start.rng_seed)
        elif kind == "game_end":
            if notice.game_end.outcomes and hasattr(self, "bot"):
                self.bot.on_game_end(codes.read_game_end(notice.game_end))
        else:
            self._log += notice.seen

    def start_game(self, seat: int, rng_seed: int | bytes) -> None:
        """Make the bot, unless an instance was given, and call its `on_game_start`."""
        self._seat = seat
        if hasattr(self, "bot"):
            self.bot.rng.seed(rng_seed)
        else:
            self.bot = seeded(self.bot_class, rng_seed)
        self.bot.on_game_start(GameStart(seat, self._rules, *self._clocks))

    def start_hand(self, start: HandStart) -> None:
        self._setting = self._seat, self._rules, start
        self._log = b""
        self.bot.on_hand_start(start)

    def join_without_callbacks(self, seat: int, start: HandStart) -> None:
        """Seat an instance for one hand, in which it will only be asked to decide."""
        self._seat = seat
        self._setting = seat, self._rules, start
        self._follows_moves = self._follows_hands = False

    def catch_up(self, log: bytes, moves: bytes) -> None:
        """Report the moves so far of a hand that is under way, given its `log` and `moves`."""
        self._log = log
        if self._follows_moves:
            for number, move in enumerate(moves):
                self.report_moves(log[3 * number : 3 * number + 3], unpack(move)[1])

    def report_moves(self, seen: bytes, drawn: int) -> None:
        """Call `on_move` for each of these moves. `drawn` is the card of the bot's own draw."""
        if self._follows_moves:
            for place in range(0, len(seen), 3):
                seat, action = seen[place], seen[place + 1]
                own_draw = action == DRAW and seat == self._seat
                self.bot.on_move(move_of(seat, action, drawn if own_draw else seen[place + 2]))

    def view(self, request: Any, seconds_left: float | None = None) -> View:
        """Return the bot's view for a `Request`, after reporting the new moves to `on_move`."""
        seen: bytes = request[7]
        self._log = log = self._log + seen
        if self._follows_moves:
            self.report_moves(seen, request[3])
        return View(self._setting, request, log, seconds_left)

    def request_in(self, hand: Hand) -> Request:
        """Return the bot's next request, in a hand that is played in this process."""
        return hand.request(len(self._log))

    def end_hand(self, hand: Hand, scores_before: tuple[int, ...]) -> None:
        """Report the last moves and the end of a hand that was played in this process."""
        self.report_moves(hand.log_since(len(self._log)), NO_CARD)
        if self._follows_hands:
            self.bot.on_hand_end(hand_end_of(hand, scores_before))

    def decide(self, request: Any) -> Answer:
        """Ask the bot for its move, through `decide_batch` or through `draw` and `discard`."""
        view, ask = self.view(request), request[0]
        if self._batched:
            return to_answer(decide_all(self.bot_class, [(self.bot, view)])[0], ask)
        bot: Any = self.bot  # It may return anything, and `to_answer` explains what is wrong.
        return to_answer(bot.discard(view) if ask == ASK_DISCARD else bot.draw(view), ask)

    def take_note(self) -> str:
        note: str = vars(self.bot).pop("_upcard_note", "")
        return note
