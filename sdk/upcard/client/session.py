"""A bot's tables with one referee. A failure at one table costs that table alone."""

import sys
from collections.abc import Callable, Iterator
from random import Random
from time import perf_counter
from typing import Any, Final

from upcard.bot import Bot, overrides
from upcard.client.loading import advice_for, bot_traceback
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import ASK_DISCARD, ASK_NOTHING, PASS, IllegalMoveError
from upcard.v1 import referee_pb2 as pb
from upcard.view import View
from upcard.wire.bot_driver import BotDriver, decide_all, to_answer
from upcard.wire.codes import read_rules, request_columns

TRACEBACK_LENGTH = 3000  # so that a whole batch of failures fits in one message
MOST_MELDS = 8
HOLD_SHARE = 0.04
"""Finished answers wait for the rest of their batch for at most this share of the move time.
The referee allows 5% for that, so a decision that keeps within the clock is never timed out."""

_now: Final[Callable[[], float]] = perf_counter
"""Compiled code reads a final name directly, and looks an imported one up at each call."""

Reply = tuple[int, int, int, pb.Detail | None]
"""The request's id, the action, the card and any detail."""


class Session:
    def __init__(self, bot_class: type[Bot], welcome: pb.Welcome) -> None:
        self.welcome = welcome
        self.replies: list[Any] = []
        """The latest batch's replies so far, end to end. The link's thread reads them meanwhile."""
        self._bot_class = bot_class
        self._batched = overrides(bot_class, "decide_batch")
        self._rules = read_rules(welcome.rules)
        self._drivers: dict[int, BotDriver] = {}
        self._broken: dict[int, pb.Failure] = {}
        self._last_id = 0

    def answer(self, batch: pb.Batch, send_now: Callable[[], None]) -> None:
        """Fill `replies`. In a batch that runs long, `send_now` is called between decisions."""
        if not batch.ids or batch.ids[-1] <= self._last_id:
            return  # sent again after a dropped link; the link repeats the replies
        self._last_id = batch.ids[-1]
        replies = self.replies = []
        notices: dict[int, list[pb.Notice]] = {}
        for notice in batch.notices[:]:
            notices.setdefault(notice.table, []).append(notice)
        drivers, broken, batched = self._drivers, self._broken, self._batched
        turns: list[tuple[int, int, BotDriver, View]] = []
        hold: float = min(self.welcome.move_seconds * HOLD_SHARE, 0.1)
        send_by: float = _now() + hold
        ids: list[Any] = batch.ids[:]
        tables: list[Any] = batch.tables[:]
        clocks: list[Any] = batch.seconds_left[:]
        for row, request in enumerate(_requests(batch)):
            request_id, table = ids[row], tables[row]
            if replies and _now() > send_by:
                send_now()
                send_by = _now() + hold
            # A table's callbacks run with its own request, so that they are on its clock.
            if table in notices:
                self._read(table, notices[table])
            ask: int = request[0]
            if ask == ASK_NOTHING:
                self._leave(table)
                replies.extend((request_id, PASS, NO_CARD, None))
                continue
            if broken and table in broken:
                replies.extend(_failed(request_id, broken[table]))
                continue
            driver = drivers[table]
            try:
                view = driver.view(request, clocks[row] if clocks else None)
                if batched:
                    turns.append((request_id, ask, driver, view))
                    continue
                bot = driver.bot
                choice = bot.discard(view) if ask == ASK_DISCARD else bot.draw(view)
                replies.extend(_reply(request_id, ask, driver, choice))
            except Exception as error:
                replies.extend(_failed(request_id, _failure(error)))
        if turns:
            if replies and _now() > send_by:
                send_now()
            self._decide_together(turns, send_now)

    def _read(self, table: int, notices: list[pb.Notice]) -> None:
        driver = self._drivers.get(table)
        if driver is None:
            clocks = self.welcome.move_seconds, self.welcome.game_seconds or None
            driver = self._drivers[table] = BotDriver(self._bot_class, self._rules, *clocks)
        for notice in notices:
            try:
                driver.read(notice)
            except Exception as error:
                if table not in self._broken:
                    self._broken[table] = _failure(error)

    def _leave(self, table: int) -> None:
        self._drivers.pop(table, None)
        if failure := self._broken.pop(table, None):
            print(failure.traceback, end="", file=sys.stderr)

    def _decide_together(
        self, turns: list[tuple[int, int, BotDriver, View]], send_now: Callable[[], None]
    ) -> None:
        # `rng` is made at its first use, so a bot that never draws from it costs nothing here.
        attributes = [vars(driver.bot) for _, _, driver, _ in turns]
        states = [_random_state(each.get("rng")) for each in attributes]
        try:
            choices = decide_all(
                self._bot_class, [(driver.bot, view) for *_, driver, view in turns]
            )
        except Exception as error:
            if len(turns) == 1:
                self.replies.extend(_failed(turns[0][0], _failure(error)))
                return
            # Each half is tried again, to find the tables at fault. The other tables must
            # make the same random moves as they would have made without this failure.
            for each, state in zip(attributes, states, strict=True):
                if state is not None:
                    each["rng"].setstate(state)
                elif type(each.get("rng")) is Random:
                    del each["rng"]
            self._decide_together(turns[: len(turns) // 2], send_now)
            send_now()  # or all the tries together would have to fit in one move time
            self._decide_together(turns[len(turns) // 2 :], send_now)
            return
        for (request_id, ask, driver, _), choice in zip(turns, choices, strict=True):
            try:
                self.replies.extend(_reply(request_id, ask, driver, choice))
            except Exception as error:
                self.replies.extend(_failed(request_id, _failure(error)))


def _random_state(rng: object) -> Any:
    return rng.getstate() if type(rng) is Random else None


def _requests(batch: pb.Batch) -> Iterator[tuple[Any, ...]]:
    """Return the `Request` in each row."""
    # A slice copies a column in one call, several times faster than iterating over it.
    return zip(*[column[:] for column in request_columns(batch)], strict=True)


def _reply(request_id: int, ask: int, driver: BotDriver, choice: object) -> Reply:
    action, card, melds = to_answer(choice, ask)
    if melds is None and not driver.bot._upcard_note:
        return request_id, action, card, None
    named = None if melds is None else pb.Melds(melds=melds[:MOST_MELDS])
    detail = pb.Detail(id=request_id, note=_sendable(driver.take_note()), melds=named)
    return request_id, action, card, detail


def _failed(request_id: int, failure: pb.Failure) -> Reply:
    return request_id, pb.ACTION_UNSPECIFIED, NO_CARD, pb.Detail(id=request_id, failure=failure)


def _failure(error: Exception) -> pb.Failure:
    if isinstance(error, IllegalMoveError):
        return pb.Failure(kind=pb.FAULT_KIND_ILLEGAL_MOVE, message=_sendable(str(error)[:200]))
    try:
        said = f": {error}".partition("\n")[0].removesuffix(": ")
    except Exception:
        said = ""
    message = f"raised {type(error).__name__}{said}"[:200]
    return pb.Failure(
        kind=pb.FAULT_KIND_ERROR,
        message=_sendable(". ".join(filter(None, [message, advice_for(error)]))),
        traceback=_sendable(bot_traceback(error), TRACEBACK_LENGTH),
    )


def _sendable(text: str, last_bytes: int = 800) -> str:
    """Protobuf refuses lone surrogates."""
    return text.encode(errors="replace")[-last_bytes:].decode(errors="ignore")
