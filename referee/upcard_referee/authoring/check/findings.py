"""What the checks of a bot found, as data and in words."""

import re
import textwrap
from dataclasses import asdict, dataclass
from typing import Any, Literal

from rich.console import Console

from upcard_referee import console
from upcard_referee.authoring.check.harness import Times, mean_time
from upcard_referee.text import lines, one_line, plural

Status = Literal["ok", "warning", "failed", "skipped"]

_STYLES = {"warning": "yellow", "failed": "bold red"}
_OUTPUT_LINES = 30
_CARD = re.compile(r"\b[2-9TJQKA][scdh]\b")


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


def print_findings(findings: Findings) -> None:
    """Print what to fix, failures before warnings, and then all that went well in two lines."""
    out = console.results()
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(findings.checks, key=lambda each: each.status != "failed"):
        if finding.advice:
            # Cards are ignored, since one bug names different ones in each deal.
            bug = _CARD.sub("", finding.message), _CARD.sub("", finding.output)
            alike.setdefault(bug, []).append(finding)
    for finding, *others in alike.values():
        headline = f"{finding.status.capitalize()}: {findings.bot} {finding.message}"
        out.print(one_line(headline), style=_STYLES[finding.status], soft_wrap=True)
        for line in lines(finding.output).splitlines()[-_OUTPUT_LINES:]:
            out.print(f"  | {line}", soft_wrap=True)
        _print_fact(out, "Position", finding.position)
        _print_fact(out, "Legal", finding.legal_moves)
        _print_fact(out, "Advice", finding.advice)
        _print_fact(out, "Found in", ", ".join(each.name for each in (finding, *others)))
        out.print()
    *checks, speed = findings.checks
    if passed := sum(each.status == "ok" for each in checks):
        out.print(f"Passed {plural(passed, 'check')} of the rules and the protocol.")
    if speed.status == "ok":
        out.print(f"It {speed.message}.")
    out.print(one_line(_verdict(findings)), style="bold", soft_wrap=True)


def _print_fact(out: Console, label: str, text: str) -> None:
    if text:
        wrapper = textwrap.TextWrapper(min(out.width, 100), f"  {label}:".ljust(12), " " * 12)
        out.print(wrapper.fill(text))


def _verdict(findings: Findings) -> str:
    if findings.passed:
        warnings = findings.count("warning")
        but = f", with {plural(warnings, 'warning')}" if warnings else ""
        return f"{findings.bot} is ready to play{but}."
    rest = " The rest wait until that is fixed." if findings.cut_short else ""
    return f"{findings.bot} failed {plural(findings.count('failed'), 'check')}.{rest}"
