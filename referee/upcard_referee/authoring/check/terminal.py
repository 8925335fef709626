"""Findings in words: a line for each as it comes, and at the end what to fix."""

import textwrap

from rich.text import Text

from upcard_referee import console
from upcard_referee.authoring.check.findings import Finding, Findings
from upcard_referee.text import lines, one_line, plural

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}
_OUTPUT_LINES = 30


def print_line(finding: Finding) -> None:
    status = (finding.status.ljust(9), _STYLES[finding.status])
    line = Text.assemble(status, finding.name.ljust(16), one_line(finding.message))
    console.results().print(line, soft_wrap=True)


def print_summary(findings: Findings) -> None:
    out = console.results()
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings.checks:
        if finding.advice:
            alike.setdefault((finding.message, finding.output), []).append(finding)
    for finding, *others in alike.values():
        headline = f"{finding.name}: {findings.bot} {one_line(finding.message)}"
        out.print(f"\n{headline}", style=_STYLES[finding.status], soft_wrap=True)
        if finding.position:
            out.print(f"  Position: {finding.position}", soft_wrap=True)
        if finding.legal_moves:
            out.print(f"  Legal:    {finding.legal_moves}", soft_wrap=True)
        for line in lines(finding.output).splitlines()[-_OUTPUT_LINES:]:
            out.print(f"  | {line}", soft_wrap=True)
        wrapper = textwrap.TextWrapper(min(out.width, 100), "  Advice:   ", " " * 12)
        out.print(wrapper.fill(finding.advice))
        if others:
            out.print(f"  Also in:  {', '.join(each.name for each in others)}")
    out.print(f"\n{_verdict(findings)}", style="bold", soft_wrap=True)


def _verdict(findings: Findings) -> str:
    if findings.passed:
        warnings = findings.count("warning")
        but = f", with {plural(warnings, 'warning')}" if warnings else ""
        return f"{findings.bot} is ready to play{but}."
    rest = " The rest wait until that is fixed." if findings.cut_short else ""
    return f"{findings.bot} failed {plural(findings.count('failed'), 'check')}.{rest}"
