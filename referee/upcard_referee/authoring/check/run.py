"""Run the checks on a bot, one after another."""

import asyncio
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from upcard import Rules
from upcard_referee import console, limits
from upcard_referee.authoring.check.checklist import (
    GAME_END_ADVICE,
    Check,
    adapter_advice,
    checks_for,
)
from upcard_referee.authoring.check.findings import Finding, Findings, Status, speed_finding
from upcard_referee.authoring.check.harness import (
    AdviceError,
    CheckReferee,
    FaultError,
    Harness,
    NotReachedError,
    Times,
)
from upcard_referee.bots.files import copy_code
from upcard_referee.bots.program import Program
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.match.bot import describe_shared_state
from upcard_referee.match.messages import Failed, Report
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.temporary import temporary_folder

_GAME_TIME = 86_400


def check_bot(
    bot: str, conditions: Conditions, rules: Rules | None, execution: ExecutionOptions
) -> Findings:
    """Without `rules`, the bot must play under every preset and at every size of table."""
    entry = parse_bot(bot)
    if entry.kind == "remote":
        raise InputError("A check launches the bot itself. Give its .py file, or its folder.")
    conditions = replace(conditions, grace=limits.AWAY_SECONDS)
    with temporary_folder() as folder:
        private = [Path(folder), Path(tempfile.gettempdir())]
        private += [Path(entry.source).parent] if entry.kind != "house" else []
        launcher = Launcher.prepare(
            conditions, execution.python, private, install=execution.install
        )
        copy = copy_code(entry, Path(folder, "bot"))
        (program,) = prepare_programs([copy], launcher, conditions, partial(print, file=sys.stderr))
        return run_referee(lambda: run_checks(checks_for(rules), program, conditions, launcher))


async def run_checks(
    checks: Sequence[Check], program: Program, given: Conditions, launcher: Launcher
) -> Findings:
    findings = Findings(program.entry.name, [], Times())
    referee_failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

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
            task = asyncio.create_task(_try(check, harness, findings.checks.append))
            try:
                await asyncio.wait([task, referee_failure], return_when=asyncio.FIRST_COMPLETED)
            finally:
                task.cancel()
                await asyncio.wait([task])
            (referee_failure if referee_failure.done() else task).result()
            shared_state = shared_state or harness.session.bot.shared_state
            if findings.checks[-1].fault or harness.referee.sends_additions:
                harness = None
    if shared_state and not findings.cut_short:
        message, advice = describe_shared_state(shared_state)
        findings.checks.append(Finding("shared state", "warning", message, advice=advice))
    if findings.cut_short:
        findings.checks.append(Finding("speed", "skipped", "not tried"))
    else:
        findings.checks.append(speed_finding(findings.times, given.move_time))
    return findings


async def _try(check: Check, harness: Harness, keep: Callable[[Finding], object]) -> None:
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
        _, kind, message, output, position, legal_moves, _ = error.fault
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
