"""Write a batch and play its answers. These two loops run once for every decision."""

from typing import Any

from upcard.bot import NOTE_LENGTH
from upcard.events import FaultKind
from upcard.rules.moves import ASK_DISCARD, ASK_NOTHING, IllegalMoveError, Request
from upcard.v1 import referee_pb2 as pb
from upcard.wire.codes import request_columns
from upcard_referee.match.table import REPLAYED, Seat
from upcard_referee.records.game import FaultRecord, fault


def write_batch(seats: list[Seat], first_id: int, game_time: float | None) -> bytes:
    """Return an encoded `PlayResponse` with one request for each seat. Their ids count up."""
    notices: list[pb.Notice] = []
    requests: list[Request] = []
    for seat in seats:
        if seat.past:
            untold, request = seat.past.popleft()
            seat.asked = REPLAYED
        else:
            untold, request = seat.notices, seat.table.request(seat)
            seat.asked = request[0]
        if untold:
            notices += untold
            untold.clear()
        requests.append(request)
    response = pb.PlayResponse()
    batch = response.batch
    batch.notices.extend(notices)
    batch.ids.extend(range(first_id, first_id + len(seats)))
    batch.tables.extend([seat.number for seat in seats])
    for column, values in zip(request_columns(batch), zip(*requests, strict=True), strict=True):
        column.extend(values)
    if game_time:
        batch.seconds_left.extend([game_time - seat.thinking for seat in seats])
    return response.SerializeToString()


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
            table.charge(seat, _illegal_move(str(error), output)._replace(judged=True))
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
