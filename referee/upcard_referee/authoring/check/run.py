"""Run the checks on a bot, one after another, and say what they found."""

import asyncio
import re
import textwrap
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from rich.console import Console

from upcard import Rules
from upcard_referee import console, limits
from upcard_referee.authoring.check.checklist import (
    GAME_END_ADVICE,
    Check,
    adapter_advice,
    checks_for,
)
from upcard_referee.authoring.check.harness import (
    AdviceError,
    CheckReferee,
    FaultError,
    Harness,
    NotReachedError,
    Times,
    mean_time,
)
from upcard_referee.bots.program import Program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.match.bot import describe_shared_state
from upcard_referee.match.messages import Failed, Report
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.text import lines, one_line, plural
from upcard_referee.tournament.run import code_copier, prepare_launch

Status = Literal["ok", "warning", "failed", "skipped"]

_GAME_TIME = 86_400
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


def check_bot(
    bot: str, conditions: Conditions, rules: Rules | None, execution: ExecutionOptions
) -> Findings:
    """Without `rules`, the bot must play under every preset and at every size of table."""
    entry = parse_bot(bot)
    if entry.kind == "remote":
        raise InputError("A check launches the bot itself. Give its .py file, or its folder.")
    conditions = replace(conditions, grace=limits.AWAY_SECONDS)
    with code_copier() as copy:
        launcher, (program,) = prepare_launch(
            conditions, [copy(entry)], execution, Path.cwd(), console.say
        )
        return run_referee(lambda: run_checks(checks_for(rules), program, conditions, launcher))


async def run_checks(
    checks: Sequence[Check], program: Program, given: Conditions, launcher: Launcher
) -> Findings:
    findings = Findings(program.entry.name, [], Times())
    referee_failure: asyncio.Future[Finding] = asyncio.get_running_loop().create_future()

    def report(report: Report) -> None:
        if isinstance(report, Failed) and not referee_failure.done():
            referee_failure.set_exception(report.error)

    harness: Harness | None = None
    shared_state: list[str] | None = None
    async with AsyncExitStack() as stack:
        progress = stack.enter_context(console.progress_bar())
        referees = await stack.enter_async_context(AsyncExitStack())
        for number, check in enumerate(checks):
            progress(number, len(checks), f"Checking: {check.name}")
            if findings.cut_short:
                findings.checks.append(Finding(check.name, "skipped", "not tried"))
                continue
            game_time = _GAME_TIME if check.game_clock else None
            conditions = replace(given, rules=check.rules, game_time=game_time)
            if harness is None or harness.conditions != conditions:
                await referees.aclose()
                referee = CheckReferee(conditions, launcher, report)
                await referees.enter_async_context(referee)
                harness = Harness(referee, conditions, program, findings.times)
            task = asyncio.create_task(_try(check, harness))
            try:
                await asyncio.wait([task, referee_failure], return_when=asyncio.FIRST_COMPLETED)
            finally:
                task.cancel()
                await asyncio.wait([task])
            findings.checks.append((referee_failure if referee_failure.done() else task).result())
            shared_state = shared_state or harness.session.bot.shared_state
            if findings.checks[-1].fault or harness.referee.sends_additions:
                harness = None
    if findings.cut_short:
        findings.checks.append(Finding("speed", "skipped", "not tried"))
        return findings
    if shared_state:
        message, advice = describe_shared_state(shared_state)
        findings.checks.append(Finding("shared state", "warning", message, advice=advice))
    findings.checks.append(_speed_finding(findings.times, given.move_time))
    return findings


async def _try(check: Check, harness: Harness) -> Finding:
    name, program, launcher = check.name, harness.program, harness.referee.launcher
    try:
        return Finding(name, "ok", await check.run(harness))
    except NotReachedError as reason:
        return Finding(name, "skipped", str(reason))
    except AdviceError as error:
        message, output = error.args
        output = launcher.with_own_paths(program, output)
        return Finding(name, "warning", message, output=output, advice=check.advice)
    except FaultError as error:
        _, kind, message, output, position, legal_moves, _ = error.fault
        output = launcher.with_own_paths(program, output)
        status: Status = "failed" if check.required else "warning"
        advice = check.advice_on(kind, python=not program.command)
        if error.at_game_end:
            position = "at the end of a game"
            if program.command and GAME_END_ADVICE not in advice:
                advice += f" {GAME_END_ADVICE}"
        if program.adapter:
            advice = adapter_advice(program.adapter.protocol, kind)
        return Finding(name, status, message, kind, position, legal_moves, output, advice)


def _speed_finding(times: Times, move_time: float) -> Finding:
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
