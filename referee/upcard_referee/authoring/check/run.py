"""Run the checks on a bot, one after another, and say what they found."""

import re
import textwrap
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from upcard import FaultKind, Rules
from upcard_referee import console, limits
from upcard_referee.authoring.check import checks
from upcard_referee.authoring.check.checks import GAME_END_ADVICE, Check, Run, mean_time
from upcard_referee.authoring.check.harness import FaultError, Harness, Times
from upcard_referee.bots.program import Program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.match.bot import describe_shared_state
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.text import lines, one_line, plural
from upcard_referee.tournament.run import code_copier, prepare_launch

Status = Literal["ok", "warning", "failed", "skipped"]

_STYLES = {"warning": "yellow", "failed": "bold red"}
_OUTPUT_LINES = 30
_CARD = re.compile(r"\b[2-9TJQKA][scdh]\b")
_FAULT_ADVICE = {
    "python": {
        FaultKind.ILLEGAL_MOVE: "draw returns Pile.STOCK or Pile.DISCARD. discard returns a Card "
        "of view.legal_discards, or Knock(card) with one of view.legal_knocks.",
        FaultKind.TIMEOUT: "Look for a loop that never ends, or for slow work that belongs in "
        "setup.",
        FaultKind.NO_START: "The file and its setup must run without an error, and within the "
        'start time. Put your own trials under `if __name__ == "__main__":`.',
    },
    "grpc": {
        FaultKind.ILLEGAL_MOVE: "Make only legal moves: see legal_discards and legal_knocks.",
        FaultKind.TIMEOUT: "Answer every request, within the move time.",
        FaultKind.PROTOCOL: "Send one Hello, and then Answers: equally long lists, with the ids "
        "sent.",
    },
    "lines": {
        FaultKind.NO_START: "Build the bot first, and check the command in bot.toml, where a "
        "program in the bot's folder needs ./ before its name. The bot counts as started once it "
        'reads its first line from stdin. That line has no key "ask", and needs no answer.',
        FaultKind.TIMEOUT: 'Answer every line that has the key "ask" with one move and a newline, '
        "and then flush stdout.",
        FaultKind.ILLEGAL_MOVE: 'Print only moves from "legal", and only after a line that has '
        'the key "ask". Send everything else to stderr.',
        FaultKind.CRASH: "Read stdin to its end, through many games, and ignore any line that has "
        'no key "ask".',
    },
    "eaai": {
        FaultKind.NO_START: "Give a folder with the sources of the player and of the framework. "
        "`java` must be a JDK, version 11 or later.",
        FaultKind.TIMEOUT: "If the player only needs more time, raise --move-time.",
        FaultKind.ERROR: "An EAAI bot is written for one set of rules. Check it with --rules eaai.",
    },
}
"""This advice comes first, as a fault may have nothing to do with the check that found it."""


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
        chosen = checks.checks_for(rules)
        return run_referee(lambda: run_checks(chosen, program, conditions, launcher))


async def run_checks(
    chosen: Mapping[Check, Run], program: Program, given: Conditions, launcher: Launcher
) -> Findings:
    findings = Findings(program.entry.name, [], Times())
    harness: Harness | None = None
    shared_state: list[str] | None = None
    with console.progress_bar() as progress:
        async with AsyncExitStack() as stack:
            for number, (check, run) in enumerate(chosen.items()):
                progress(number, len(chosen), f"Checking: {check.name}")
                if findings.cut_short:
                    findings.checks.append(Finding(check.name, "skipped", "not tried"))
                    continue
                conditions = replace(given, rules=check.rules, game_time=check.game_time)
                if harness is None or harness.conditions != conditions:
                    await stack.aclose()
                    harness = Harness(program, conditions, launcher, findings.times)
                    await stack.enter_async_context(harness.referee)
                findings.checks.append(await _try(check, run, harness))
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


async def _try(check: Check, run: Run, harness: Harness) -> Finding:
    name, program, launcher = check.name, harness.program, harness.referee.launcher
    try:
        return Finding(name, "ok", await run(harness))
    except checks.NotReachedError as reason:
        return Finding(name, "skipped", str(reason))
    except checks.AdviceError as error:
        message, output = error.args
        output = launcher.with_own_paths(program, output)
        return Finding(name, "warning", message, output=output, advice=check.advice)
    except FaultError as error:
        _, kind, message, output, position, legal_moves, _ = error.fault
        status: Status = "failed" if check.required else "warning"
        position = "at the end of a game" if error.at_game_end else position
        output, advice = launcher.with_own_paths(program, output), _advice(check, program, error)
        return Finding(name, status, message, kind, position, legal_moves, output, advice)


def _advice(check: Check, program: Program, error: FaultError) -> str:
    if program.adapter:  # Such a bot never sees the gRPC protocol.
        by_kind = _FAULT_ADVICE[program.adapter.protocol]
        return by_kind.get(error.fault.kind, "docs/adapters.md describes what the bot is told.")
    general = _FAULT_ADVICE["grpc" if program.command else "python"].get(error.fault.kind, "")
    if check.handled_by_sdk and not program.command:
        return general or "This can happen in any game. Mend it, and check again."
    if error.at_game_end and program.command and check.advice != GAME_END_ADVICE:
        return f"{general} {check.advice} {GAME_END_ADVICE}".strip()
    return f"{general} {check.advice}".strip()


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
        facts = {"Position": finding.position, "Legal": finding.legal_moves}
        facts["Advice"] = finding.advice
        facts["Found in"] = ", ".join(each.name for each in (finding, *others))
        for label, text in facts.items():
            wrapper = textwrap.TextWrapper(min(out.width, 100), f"  {label}:".ljust(12), " " * 12)
            if text:
                out.print(wrapper.fill(text))
        out.print()
    *tried, speed = findings.checks
    if passed := sum(each.status == "ok" for each in tried):
        out.print(f"Passed {plural(passed, 'check')} of the rules and the protocol.")
    if speed.status == "ok":
        out.print(f"It {speed.message}.")
    if failures := findings.count("failed"):
        rest = " The rest wait until that is fixed." if findings.cut_short else ""
        verdict = f"failed {plural(failures, 'check')}.{rest}"
    elif warnings := findings.count("warning"):
        verdict = f"is ready to play, with {plural(warnings, 'warning')}."
    else:
        verdict = "is ready to play."
    out.print(one_line(f"{findings.bot} {verdict}"), style="bold", soft_wrap=True)
