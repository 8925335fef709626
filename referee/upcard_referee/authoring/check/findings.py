"""What a check of a bot found."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from upcard_referee.authoring.check.harness import Times, mean_time

Status = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Finding:
    name: str
    status: Status
    message: str
    """What the bot did. It is printed after the bot's name, unless the check was skipped."""
    fault: str | None = None
    """The kind of fault, if there was one."""
    position: str = ""
    legal_moves: str = ""
    output: str = ""
    """Its traceback, or the last that it printed."""
    advice: str = ""


@dataclass(frozen=True)
class Findings:
    bot: str
    checks: list[Finding]
    times: Times

    @property
    def passed(self) -> bool:
        return not self.count("failed")

    @property
    def cut_short(self) -> bool:
        """Whether more checks would only repeat a fault: it cannot start, or keeps failing."""
        tried = [each.status for each in self.checks if each.status != "skipped"]
        return tried == ["failed"] or tried[-3:] == ["failed"] * 3

    def count(self, status: Status) -> int:
        return sum(each.status == status for each in self.checks)

    def to_json(self) -> dict[str, Any]:
        seats = self.times.whole_games
        return {
            "bot": self.bot,
            "passed": self.passed,
            "checks": [asdict(each) for each in self.checks],
            "start_seconds": self.times.start,
            "decisions": sum(seat.answers for seat in seats),
            "mean_seconds": mean_time(seats) if seats else None,
            "worst_seconds": max((seat.longest_wait for seat in seats), default=None),
        }


def speed_finding(times: Times, move_time: float) -> Finding:
    seats = times.whole_games
    if not seats:
        return Finding("speed", "skipped", "it finished no ordinary game")
    worst = max(seat.longest_wait for seat in seats)
    message = f"took {_span(mean_time(seats))} a decision, and {_span(worst)} at worst"
    if times.start is not None:
        message += f"; {_span(times.start)} to start"
    if worst <= move_time / 2:
        return Finding("speed", "ok", message)
    advice = (
        f"That is over half of the {move_time:g} s for a move, so a slower machine may time it "
        "out. Do slow preparation before play: in setup, or before Hello."
    )
    return Finding("speed", "warning", message, advice=advice)


def _span(seconds: float) -> str:
    return f"{seconds * 1000:.2g} ms" if seconds < 0.0995 else f"{seconds:.2f} s"
