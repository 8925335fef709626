"""Show a run's progress on stderr."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from upcard_referee import console
from upcard_referee.errors import flag
from upcard_referee.match.messages import CannotStart, LinkNews
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.records.progress import Progress, speed_and_time_left
from upcard_referee.schedule.formats import rounds_of
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import stored_results
from upcard_referee.text import one_line, plural
from upcard_referee.tournament.coordinator import Observer
from upcard_referee.tournament.plan import has_rivals

_TRACEBACK_LINES = 12


def describe_fault(name: str, fault: FaultRecord) -> str:
    """Return the bot's name, the fault's message, and the end of its traceback or output."""
    detail = fault.detail.splitlines()[-_TRACEBACK_LINES:]
    if fault.message.endswith("\n".join(detail)):
        detail = []
    return "\n  ".join([f"{name} {fault.message}", *detail])


class BotNewsPrinter(Observer):
    """Prints each bot's first fault, and which remote bots are awaited, came or went.

    A subclass fills `bar`. Use it in a `with`, which closes that.
    """

    def __init__(self) -> None:
        self.bar = console.ProgressLine("")
        self._bots: Mapping[int, Entry] = {}
        self._reported: set[int] = set()
        self._has_printed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def say(self, text: str, style: str = "") -> None:
        console.say(text, style)

    def began(self, path: Path, bots: Mapping[int, Entry], done: int, planned: int) -> None:
        self._bots = bots

    def invite(self, bot: Entry, connect_line: str) -> None:
        self.say(f"Waiting for {bot.name}. On its machine, with its file in place of BOT, run:")
        self.say(f"  {connect_line}", "bold")

    def faulted(self, game: GameRecord, fault: FaultRecord) -> None:
        if (bot := game.seats[fault.seat].bot) not in self._reported:
            self._reported.add(bot)
            self.say(describe_fault(f"In game {game.id}, {self._bots[bot].name}", fault), "red")

    def printed(self, bot: int) -> None:
        if not self._has_printed:
            self._has_printed = True
            self.say(
                f"{self._bots[bot].name} prints, but what a bot prints is shown only with a fault. "
                f"{flag('bot_output', 'DIR')} saves it, and self.note(...) explains a move."
            )

    def news(self, report: CannotStart | LinkNews) -> None:
        name = self._bots[report.bot].name
        if isinstance(report, LinkNews):
            self.say(f"{name} {report.text}.")
        elif report.bot not in self._reported:
            self._reported.add(report.bot)
            self.say(describe_fault(name, report.fault), "red")
            self.say("  It forfeits its games, and the others play on.")


class ProgressBar(BotNewsPrinter):
    """Shows a bar on a terminal, or else a line every few seconds."""

    def __init__(self, *, heading: bool = True) -> None:
        """The heading gives the run's size, its file and the hash of its seed."""
        super().__init__()
        self._heading = heading
        self._unit = "games"

    def began(self, path: Path, bots: Mapping[int, Entry], done: int, planned: int) -> None:
        super().began(path, bots, done, planned)
        with open_store(path) as store:
            best_of, seed = store.conditions.rules.best_of, store.seeds()[-1]
            is_secret = not (seed.published or store.meta("chosen_seed"))
            results = stored_results(store)
        current = set(results.bots)
        tables = {each.bots for each in results.pairings if current.issuperset(each.bots)}
        rounds = rounds_of(replace(results, pairings=())).names
        parts = plural(len(rounds), "round") if rounds else plural(len(tables), "pairing")
        unit = "series" if best_of > 1 else "game"
        self._unit = plural(2, unit).split()[1]
        size = f"{plural(len(current), 'bot')}, {parts}, {plural(planned, unit)}"
        so_far = f" ({done:,} played already)" if done else ""
        if self._heading:
            sandbox = "" if results.conditions.sandbox else " (not sandboxed)"
            self.say(f"{size}{so_far}, into {one_line(str(path))}{sandbox}")
            # Only other people need proof that the deals were fixed in advance.
            has_remote = any(bot.kind == "remote" for bot in bots.values())
            if is_secret and (has_remote or has_rivals(list(bots.values()))):
                self.say(f"Seed hash {seed.hash}", "dim")
        if rounds:
            self.round_began(path)
        self.progressed(Progress(done, planned))

    def round_began(self, path: Path) -> None:
        with open_store(path) as store:
            rounds = rounds_of(stored_results(store))
        matches = [match for match in rounds.begun[-1] if not match.finished]
        play_off = len(matches[0].pairings) > 1
        what = f"play-off in {len(matches)}" if play_off else len(matches)
        self.say(f"{rounds.names[len(rounds.begun) - 1]}: {what} match{'es' * (len(matches) > 1)}")

    def progressed(self, progress: Progress) -> None:
        count = f"{progress.done:,}/{progress.planned:,} {self._unit}"
        text = ", ".join([count, *speed_and_time_left(progress)])
        self.bar(progress.done, progress.planned, text)
