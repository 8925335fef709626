"""Write a batch and play its answers. These two loops run once for every decision."""

import struct
from typing import Any, Final

from mypy_extensions import i64

from upcard.bot import NOTE_LENGTH
from upcard.events import FaultKind
from upcard.rules.moves import ASK_DISCARD, ASK_NOTHING, IllegalMoveError
from upcard.v1 import referee_pb2 as pb
from upcard.wire.encoder import Encoder
from upcard_referee.match.table import REPLAYED, Seat
from upcard_referee.records.game import FaultRecord, fault

# The numbers of fields in referee.proto. The columns have the numbers from `_IDS` on.
_BATCH: Final = 2
_NOTICES: Final = 1
_IDS: Final = 2
_SEEN: Final = 11
_SECONDS_LEFT: Final = 12


def write_batch(seats: list[Seat], first_id: i64, game_time: float | None) -> bytes:
    """Return an encoded `PlayResponse` with one request for each seat. Their ids count up."""
    count: i64 = len(seats)
    batch = Encoder(128 * count)
    ids, tables, asks = Encoder(4 * count), Encoder(2 * count), Encoder(count)
    tops, drawn_cards, stock_sizes = Encoder(count), Encoder(count), Encoder(count)
    hands, discards, knocks = Encoder(8 * count), Encoder(8 * count), Encoder(8 * count)
    for row in range(count):
        seat = seats[row]
        if seat.past:
            notices, request = seat.past.popleft()
            seat.asked = REPLAYED
        else:
            notices, request = seat.notices, seat.table.request(seat)
            seat.asked = request[0]
        if notices:
            for notice in notices:
                batch.bytes_field(_NOTICES, notice)
            notices.clear()
        ask, hand, top, drawn, stock_size, legal_discards, legal_knocks, seen = request
        ids.varint(first_id + row)
        tables.varint(seat.number)
        asks.varint(ask)
        hands.fixed64(hand)
        tops.varint(top)
        drawn_cards.varint(drawn)
        stock_sizes.varint(stock_size)
        discards.fixed64(legal_discards)
        knocks.fixed64(legal_knocks)
        batch.bytes_field(_SEEN, seen)
    columns = [ids, tables, asks, hands, tops, drawn_cards, stock_sizes, discards, knocks]
    for place, column in enumerate(columns):
        batch.bytes_field(_IDS + place, column.result())
    if game_time:
        seconds_left = [game_time - seat.thinking for seat in seats]
        batch.bytes_field(_SECONDS_LEFT, struct.pack(f"<{count}f", *seconds_left))
    response = Encoder(0)
    response.bytes_field(_BATCH, batch.result())
    return response.result()


def play_answers(
    open_requests: dict[int, Seat],
    ids: list[int],
    answers: pb.Answers,
    seconds: float,
    game_time: float | None,
    output: bytes,
) -> int:
    """Close the requests that took `seconds` to answer, and return how many were decisions.

    The decisions share that time evenly on their game clocks.
    """
    details = {detail.id: detail for detail in answers.details}
    actions: list[Any] = answers.actions[:]
    cards: list[int] = answers.cards[:]
    decided: list[Seat] = []
    rows: list[int] = []
    for row, request_id in enumerate(ids):
        seat = open_requests.get(request_id)
        if seat is None:
            continue
        del open_requests[request_id]
        if seat.asked == ASK_NOTHING:
            seat.leave()
        elif seat.asked > ASK_DISCARD or seat.table.game.over:
            seat.requeue()
        else:
            decided.append(seat)
            rows.append(row)
    share = seconds / max(len(decided), 1)
    for number, seat in enumerate(decided):
        row = rows[number]
        table = seat.table
        seat.queued = False
        seat.answers += 1
        seat.thinking += share
        seat.waited += seconds
        if seconds > seat.longest_wait:
            seat.longest_wait = seconds
        if game_time and seat.thinking > game_time:
            table.charge(seat, game_time_spent(game_time))
            continue
        melds = None
        if details and ids[row] in details:
            detail = details[ids[row]]
            if detail.note:
                table.note(seat, detail.note[:NOTE_LENGTH])
            if detail.HasField("failure"):
                table.charge(seat, _reported_fault(detail.failure, output))
                continue
            if detail.HasField("melds"):
                melds = detail.melds.melds[:]
        try:
            following = table.play(actions[row], cards[row], melds)
        except IllegalMoveError as error:
            table.charge(seat, _illegal_move(str(error), output))
            continue
        if following is None:
            table.finish()
        else:
            following.enqueue()
    return len(decided)


def game_time_spent(game_time: float) -> FaultRecord:
    return fault(FaultKind.TIMEOUT, f"used up its {game_time:g} s for the game")


def _reported_fault(failure: pb.Failure, output: bytes) -> FaultRecord:
    """Return the fault that a bot reported in place of a move."""
    message = failure.message or "gave no move"
    if failure.kind == pb.FAULT_KIND_ILLEGAL_MOVE:
        return _illegal_move(message, failure.traceback.encode() or output)
    return fault(FaultKind.ERROR, message, failure.traceback)


def _illegal_move(message: str, output: bytes) -> FaultRecord:
    return fault(FaultKind.ILLEGAL_MOVE, message, output.decode(errors="replace").strip())
