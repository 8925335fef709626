"""The errors that an entrant is shown when a call is refused or a bot fails."""

from grpc import StatusCode

from upcard_referee.errors import UpcardError
from upcard_referee.records.game import FaultRecord
from upcard_referee.text import lines

FAILED = "The arena failed to do that. Try again, and then tell the organizer."
"""What an entrant is told of any other error, whose own message may name the arena's files."""


class ArenaError(UpcardError):
    status = StatusCode.FAILED_PRECONDITION
    http_status = 409


class WrongTokenError(ArenaError):
    status = StatusCode.UNAUTHENTICATED
    http_status = 401


class BadRequestError(ArenaError):
    status = StatusCode.INVALID_ARGUMENT
    http_status = 400


class OverLimitError(ArenaError):
    status = StatusCode.RESOURCE_EXHAUSTED
    http_status = 429


class StalledError(ArenaError):
    status = StatusCode.DEADLINE_EXCEEDED
    http_status = 408


class SupersededError(ArenaError):
    status = StatusCode.ABORTED


class NotFoundError(ArenaError):
    status = StatusCode.NOT_FOUND
    http_status = 404


def fault_detail(fault: FaultRecord) -> str:
    """Return what an entrant needs to fix a fault: the traceback or output, and the position."""
    parts = [
        fault.detail.rstrip(),
        fault.position and f"Position: {fault.position}",
        fault.legal_moves and f"Legal moves: {fault.legal_moves}",
    ]
    return lines("\n".join(filter(None, parts)))
