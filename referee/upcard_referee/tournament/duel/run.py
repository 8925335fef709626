"""Play a duel: a tournament of one pairing, which stops as soon as the test has its answer.

Pass a duel's games to its test as they are stored, and show how it stands.
"""

import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from rich.live import Live
from rich.text import Text

from upcard import Rules
from upcard_referee import console
from upcard_referee.bots.spec import numbered, parse_bot
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError, flag
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.settings.run_options import Settings
from upcard_referee.stats.skill import series_luck
from upcard_referee.stats.sprt import BOUND
from upcard_referee.text import command_line, lines, one_line, plural
from upcard_referee.tournament.coordinator import Observer
from upcard_referee.tournament.duel.state import Duel, Question
from upcard_referee.tournament.plan import Plan, make_plan
from upcard_referee.tournament.progress import TRACEBACK_LINES
from upcard_referee.tournament.run import run_tournament

_GAUGE = 10
"""The number of cells on each side of the gauge's middle."""


class DuelObserver(Observer):
    """Games are counted in a thread, so that measuring their luck never holds up the referee."""

    def __init__(self, duel: Duel, rules: Rules) -> None:
        self._duel, self._best_of = duel, rules.best_of
        self.needs_luck = duel.question.by_skill
        self.first_block = 64 if self.needs_luck else 256
        self._counter = ThreadPoolExecutor(1)
        self._jobs: list[Future[None]] = []
        self._last_line = time.monotonic()
        self.console = console.progress()
        self.live = Live(self._gauge(), console=self.console, transient=True, redirect_stdout=False)

    def stored(self, games: Sequence[GameRecord]) -> None:
        self._jobs.append(self._counter.submit(self._count, games))
        while self._jobs and self._jobs[0].done():
            self._jobs.pop(0).result()

    def finish(self) -> None:
        """Wait until every stored game is counted, or the test has its verdict."""
        for job in self._jobs:
            job.result()

    def stop(self) -> None:
        self.has_seen_enough = True
        self._counter.shutdown()

    def _count(self, games: Sequence[GameRecord]) -> None:
        duel = self._duel
        for _, grouped in groupby(games, lambda game: game.contest):
            # What was stored after the verdict is left out, so timing cannot change the answer.
            if self.has_seen_enough:
                return
            contest = list(grouped)
            duel.add(contest, self._luck_in(contest))
            if duel.test.decided or duel.no_starts:
                self.has_seen_enough = True
            self.live.update(self._gauge())
        now = time.monotonic()
        if not self.console.is_terminal and now - self._last_line > console.SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.console.print(f"So far: {duel.progress}")

    def _luck_in(self, contest: Sequence[GameRecord]) -> float:
        return series_luck(contest, self._best_of) if self.needs_luck else 0.0

    def _gauge(self) -> Text:
        lean = max(-1.0, min(1.0, self._duel.test.llr / BOUND))
        left = round(_GAUGE * (1 + lean))
        return Text.assemble(
            ("not better ", "red"),
            ("├" + "─" * left, "dim"),
            ("●", "bold"),
            ("─" * (2 * _GAUGE - left) + "┤", "dim"),
            (" better", "green"),
            f"  {self._duel.progress}",
        )


def duel_bots(new: str, old: str) -> list[Entry]:
    """Parse the two bots. If they have the same name, they are renamed "new" and "old"."""
    bots = [parse_bot(new), parse_bot(old)]
    if any(bot.kind == "remote" for bot in bots):
        raise InputError("A duel needs pairs, which a remote bot cannot play. Use `upcard run`.")
    if bots[0].name.casefold() == bots[1].name.casefold():
        bots = [replace(bots[0], name="new"), replace(bots[1], name="old")]
    return numbered(bots)


def duel_with_options(new: str, old: str, elo: float, normalized: bool, settings: Settings) -> Duel:
    """Do all that `upcard duel` does, except to print the verdict."""
    if (rank_by := settings.conditions.rank_by) == "points":
        raise InputError(f"In a duel, {flag('rank_by')} must be skill or wins, not {rank_by!r}.")
    plan = replace(make_plan(settings, duel_bots(new, old)), kind="duel")
    return run_duel(plan, elo, normalized, by_skill=rank_by == "skill")


def run_duel(plan: Plan, elo: float, normalized: bool, *, by_skill: bool = True) -> Duel:
    """The plan's first bot is the new one. With no `out`, the games are not kept."""
    rules = plan.conditions.rules
    if rules.players != 2:
        raise InputError(f"A duel is for two players. For {rules.players}, use `upcard run`.")
    new, old = plan.bots
    noun = "series" if rules.best_of > 1 else "game"
    duel = Duel(new, old, Question(elo, normalized, by_skill=by_skill), noun=noun)
    observer = DuelObserver(duel, rules)
    with tempfile.TemporaryDirectory(prefix="upcard-duel-") as scratch, observer.live:
        try:
            run_tournament(replace(plan, out=plan.out or Path(scratch, "duel.db")), observer)
            observer.finish()
        except (InterruptedRunError, KeyboardInterrupt):
            raise InterruptedRunError(f"Stopped after {duel.progress}.") from None
        except UpcardError as error:
            # The advice to resume is useless when the temporary file is about to be deleted.
            raise (
                error if plan.out or isinstance(error, InputError) else UpcardError(error.message)
            ) from None
        finally:
            observer.stop()
    if duel.no_starts:
        causes = "\n".join(_describe_fault(bot, fault) for bot, fault in duel.no_starts.items())
        raise UpcardError(f"{causes}\nSo there is no verdict. Fix that, and duel again.")
    observer.console.print(_closing_notes(duel, plan.out), soft_wrap=True, end="")
    return duel


def _closing_notes(duel: Duel, path: Path | None) -> str:
    notes = []
    for bot, (game, fault) in duel.first_faults.items():
        notes.append(f"Game {game}: {_describe_fault(bot, fault)}")
        if path:
            notes.append(f"  See: {one_line(command_line('upcard', 'log', path, game))}")
    if duel.first_faults and not path:
        notes.append("To keep the games and look into this, add --out FILE.")
    results = duel.results
    if duel.test.decided and results.counts[2] == results.pairs and not duel.forfeits:
        notes.append(f"All {plural(results.pairs, 'pair')} were tied, as between copies.")
    if not duel.test.decided:
        notes.append("To get a verdict, allow more --games or look for a larger --elo.")
    return "".join(f"{note}\n" for note in notes)


def _describe_fault(bot: Entry, fault: FaultRecord) -> str:
    detail = fault.detail.splitlines()[-TRACEBACK_LINES:]
    if fault.message.endswith("\n".join(detail)):
        detail = []
    return lines("\n  ".join([f"{bot.name} {fault.message}", *detail]))
