"""Run the checks on a bot, one after another.

Findings in words: a line for each as it comes, and at the end what to fix.

Advice for a bot that plays through an adapter, and so never sees the gRPC protocol.
"""

import asyncio
import re
import sys
import tempfile
import textwrap
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.text import Text

from upcard import FaultKind, Rules
from upcard_referee import console, limits
from upcard_referee.authoring.check.checklist import GAME_END_ADVICE, Check, checks_for
from upcard_referee.authoring.check.findings import Finding, Findings, Status, speed_finding
from upcard_referee.authoring.check.harness import (
    AdviceError,
    CheckReferee,
    FaultError,
    Harness,
    NotReachedError,
    Times,
)
from upcard_referee.bots.code_copy import copy_code
from upcard_referee.bots.program import Program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.match.messages import Failed, Report
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.text import lines, one_line, plural

_ADVICE = {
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
        FaultKind.NO_START: "Compile the bot first, and check `classpath` and `class` in "
        "bot.toml. `java` must be a JDK, version 11 or later.",
        FaultKind.TIMEOUT: "If the player only needs more time, raise --move-time.",
        FaultKind.ERROR: "An EAAI bot is written for one set of rules. Check it with --rules eaai.",
    },
}


def adapter_advice(protocol: str, fault: FaultKind) -> str:
    return _ADVICE[protocol].get(fault, "docs/adapters.md describes what the bot is told.")


_GAME_TIME = 86_400

Listener = Callable[[Finding], object]


def check_bot(
    bot: str,
    conditions: Conditions,
    rules: Rules | None,
    execution: ExecutionOptions,
    tell: Listener,
) -> Findings:
    """Without `rules`, the bot must play under every preset and at every size of table."""
    entry = parse_bot(bot)
    if entry.kind == "remote":
        raise InputError("A check launches the bot itself. Give its .py file, or its folder.")
    conditions = replace(conditions, grace=limits.AWAY_SECONDS)
    with tempfile.TemporaryDirectory(prefix="upcard-") as folder:
        private = [Path(folder), Path(tempfile.gettempdir())]
        private += [Path(entry.source).parent] if entry.kind != "house" else []
        launcher = Launcher.prepare(
            conditions, execution.python, private, install=execution.install
        )
        copy = copy_code(entry, Path(folder, "bot"), [entry] if conditions.sandbox else ())
        (program,) = prepare_programs([copy], launcher, conditions, partial(print, file=sys.stderr))
        return run_referee(
            lambda: run_checks(checks_for(rules), program, conditions, launcher, tell)
        )


async def run_checks(
    checks: Sequence[Check], program: Program, given: Conditions, launcher: Launcher, tell: Listener
) -> Findings:
    findings = Findings(program.entry.name, [], Times())
    referee_failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def report(report: Report) -> None:
        if isinstance(report, Failed) and not referee_failure.done():
            referee_failure.set_exception(report.error)

    harness: Harness | None = None
    async with AsyncExitStack() as stack:
        for check in checks:
            if findings.cut_short:
                findings.checks.append(Finding(check.name, "skipped", "not tried"))
                continue
            game_time = _GAME_TIME if check.game_clock else None
            conditions = replace(given, rules=check.rules, game_time=game_time)
            if harness is None or harness.conditions != conditions:
                await stack.aclose()
                referee = CheckReferee(conditions, launcher, report)
                await stack.enter_async_context(referee)
                harness = Harness(referee, conditions, program, findings.times)
            task = asyncio.create_task(_try(check, harness, findings.checks.append))
            try:
                await asyncio.wait([task, referee_failure], return_when=asyncio.FIRST_COMPLETED)
            finally:
                task.cancel()
                await asyncio.wait([task])
            (referee_failure if referee_failure.done() else task).result()
            tell(findings.checks[-1])
            if findings.checks[-1].fault or harness.referee.sends_additions:
                harness = None
    if findings.cut_short:
        findings.checks.append(Finding("speed", "skipped", "not tried"))
    else:
        findings.checks.append(speed_finding(findings.times, given.move_time))
        tell(findings.checks[-1])
    return findings


async def _try(check: Check, harness: Harness, keep: Listener) -> None:
    program = harness.program

    def own_paths(output: str) -> str:
        return harness.referee.launcher.with_own_paths(program, output)

    try:
        keep(Finding(check.name, "ok", await check.run(harness)))
    except NotReachedError as reason:
        keep(Finding(check.name, "skipped", str(reason)))
    except AdviceError as error:
        message, output = error.args
        keep(Finding(check.name, "warning", message, output=own_paths(output), advice=check.advice))
    except FaultError as error:
        _, kind, message, output, position, legal_moves = error.fault
        status: Status = "failed" if check.required else "warning"
        advice = check.advice_on(kind, python=not program.command)
        if error.at_game_end:
            position = "at the end of a game"
            if program.command and GAME_END_ADVICE not in advice:
                advice += f" {GAME_END_ADVICE}"
        if program.adapter:
            advice = adapter_advice(program.adapter.protocol, kind)
        keep(
            Finding(
                check.name, status, message, kind, position, legal_moves, own_paths(output), advice
            )
        )


_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}
_OUTPUT_LINES = 30
_CARD = re.compile(r"\b[2-9TJQKA][scdh]\b")


def print_line(finding: Finding) -> None:
    status = (finding.status.ljust(9), _STYLES[finding.status])
    out = console.results()
    rows = textwrap.wrap(one_line(finding.message), max(out.width - 25, 20))
    line = Text.assemble(status, finding.name.ljust(16), f"\n{'':25}".join(rows))
    out.print(line, soft_wrap=True)


def print_summary(findings: Findings) -> None:
    out = console.results()
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings.checks:
        if finding.advice:
            # Cards are ignored, since one bug names different ones in each deal.
            bug = _CARD.sub("", finding.message), _CARD.sub("", finding.output)
            alike.setdefault(bug, []).append(finding)
    for finding, *others in alike.values():
        headline = f"{finding.name}: {findings.bot} {one_line(finding.message)}"
        out.print(f"\n{headline}", style=_STYLES[finding.status], soft_wrap=True)
        _print_fact(out, "Position", finding.position)
        _print_fact(out, "Legal", finding.legal_moves)
        for line in lines(finding.output).splitlines()[-_OUTPUT_LINES:]:
            out.print(f"  | {line}", soft_wrap=True)
        _print_fact(out, "Advice", finding.advice)
        _print_fact(out, "Also in", ", ".join(each.name for each in others))
    out.print(f"\n{_verdict(findings)}", style="bold", soft_wrap=True)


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
