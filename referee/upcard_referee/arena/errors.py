"""What an entrant is told when a call is refused or a bot fails, and the organizer's log."""

import time
from collections.abc import Iterable

from grpc import StatusCode

from upcard_referee import console
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.records.game import FaultRecord, GameRecord
from upcard_referee.text import lines, one_line


class ArenaError(UpcardError):
    """An error that an entrant may read."""

    status = StatusCode.FAILED_PRECONDITION
    http_status = 409


class ClosedError(ArenaError):
    """Entries are closed to this entrant."""


class WrongTokenError(ArenaError):
    status, http_status = StatusCode.UNAUTHENTICATED, 401


class RevokedError(ArenaError):
    """A session's token has stopped working."""

    http_status = 403


class BadRequestError(ArenaError, InputError):
    status, http_status = StatusCode.INVALID_ARGUMENT, 400


class OverLimitError(ArenaError):
    status, http_status = StatusCode.RESOURCE_EXHAUSTED, 429


class StalledError(ArenaError):
    status, http_status = StatusCode.DEADLINE_EXCEEDED, 408


class SupersededError(ArenaError):
    status = StatusCode.ABORTED


class NotFoundError(ArenaError):
    status, http_status = StatusCode.NOT_FOUND, 404


def for_entrant(error: Exception) -> ArenaError:
    """Return the error if an entrant may read it. Any other may name our files, and is logged."""
    if isinstance(error, ArenaError):
        return error
    log(f"A request failed: {error if isinstance(error, UpcardError) else repr(error)}")
    failure = ArenaError("The arena failed to do that. Try again, and then tell the organizer.")
    failure.status, failure.http_status = StatusCode.INTERNAL, 500
    return failure


def faults_of(bot: int, games: Iterable[GameRecord]) -> list[FaultRecord]:
    return [fault for game in games for fault in game.faults if game.seats[fault.seat].bot == bot]


def fault_detail(fault: FaultRecord) -> str:
    """Return what an entrant needs to fix a fault: the traceback or output, and the position."""
    parts = [
        fault.detail.rstrip() if fault.detail.strip() not in fault.message else "",
        fault.position and f"Position: {fault.position}",
        fault.legal_moves and f"Legal moves: {fault.legal_moves}",
    ]
    return lines("\n".join(filter(None, parts)))


def log(news: str) -> None:
    console.say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {one_line(news)}")
