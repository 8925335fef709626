"""Bring a grading's games up to date with the class, playing only what is new.

A grading has two tournament files, each with a seed of its own. The graded games decide the marks.
The practice games are played by other processes, and are all that students get to see.

Bots are stored by the fingerprint of their code. So an unchanged submission keeps its games, and
identical submissions share theirs, even if they use randomness that the referee does not seed.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from upcard import FaultKind
from upcard_referee import console
from upcard_referee.bots.files import copy_code
from upcard_referee.bots.program import Program
from upcard_referee.errors import UpcardError
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.records.game import Entry
from upcard_referee.records.progress import Progress, speed_and_time_left
from upcard_referee.schedule.pairing import NewPairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.store import grading
from upcard_referee.store.grading import BOTS_KEY, Attempt, Benchmark
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.results import read_progress
from upcard_referee.store.writer import Writer, open_writer
from upcard_referee.text import plural
from upcard_referee.tournament.coordinator import Coordinator, Observer
from upcard_referee.tournament.run import PreparedRun, execute

_SEED_ID = 1


def counted_attempts(
    store: Store, benchmarks: Sequence[Benchmark]
) -> dict[str, dict[str, Attempt]]:
    """Return the games that count, by the bot's fingerprint and then by the benchmark's name."""
    ids = store.meta(BOTS_KEY) or {}
    # The latest attempt counts, but a void one never takes the place of real games.
    ordered = sorted(grading.attempts(store), key=lambda each: not each.is_void)
    latest = {each.pairing.bots: each for each in ordered}
    return {
        key: {
            b.name: latest[bots] for b in benchmarks if (bots := (id_, ids.get(b.bot, 0))) in latest
        }
        for key, id_ in ids.items()
    }


def schedule(
    writer: Writer,
    bots: Mapping[str, Entry],
    benchmarks: Sequence[Benchmark],
    again: Collection[str] = (),
) -> None:
    """Schedule the games that the bots lack, and all those of `again`. Keys are fingerprints.

    `bots` includes the benchmarks. One with no source keeps its games, but can play no more.
    """
    ids = _enter(writer, bots)
    finished = grading.attempts(writer)
    # A bot that could not start is tried again, since the teacher may have installed a package.
    unwanted = [each.pairing.id for each in finished if each.is_void]
    played = {each.pairing.bots for each in finished if not each.is_void}
    wanted = {
        (ids[key], ids[benchmark.bot]): _deals_number(benchmark.name)
        for key in bots.keys() - {each.bot for each in benchmarks}
        for benchmark in benchmarks
        if bots[key].source and (key in again or (ids[key], ids[benchmark.bot]) not in played)
    }
    done = writer.contests_done()
    for pairing in writer.pairings():
        if done.get(pairing.id, 0) < pairing.contests:
            if pairing.shared_deals is not None and pairing.bots in wanted:
                del wanted[pairing.bots[0], pairing.bots[1]]  # It was interrupted, and goes on.
            else:
                unwanted.append(pairing.id)
    grading.discard_pairings(writer, unwanted)
    games = writer.conditions.games
    new = [NewPairing(table, games, shared_deals=wanted[table]) for table in sorted(wanted)]
    writer.schedule(new, _SEED_ID)


def _enter(writer: Writer, wanted: Mapping[str, Entry]) -> dict[str, int]:
    """Make the wanted bots the only ones in the standings, and return every id by fingerprint."""
    bots = {id_: replace(bot, current=False) for id_, bot in writer.bots().items()}
    ids: dict[str, int] = writer.meta(BOTS_KEY) or {}
    versions = Counter[str]()
    for bot in bots.values():
        versions[bot.name] = max(versions[bot.name], bot.version)
    for key, entry in wanted.items():
        bot = bots.get(id_ := ids.setdefault(key, len(bots) + 1), entry)
        if id_ not in bots or bot.name != entry.name:
            versions[entry.name] += 1
            bot = replace(bot, id=id_, name=entry.name, version=versions[entry.name])
        if entry.source:
            bot = replace(bot, kind=entry.kind, source=entry.source, digest=entry.digest)
        bots[id_] = replace(bot, current=True)
    grading.replace_bots(writer, bots.values(), ids)
    return ids


def _deals_number(benchmark: str) -> int:
    """Each benchmark has deals of its own, so that no student sees a deal twice.

    They follow from its name, so adding or reordering benchmarks changes no score.
    """
    return int.from_bytes(hashlib.sha256(benchmark.casefold().encode()).digest()[:6])


def bots_with_games_left(store: Store) -> dict[str, Entry]:
    done, bots = store.contests_done(), store.bots()
    unfinished = (each for each in store.pairings() if done.get(each.id, 0) < each.contests)
    busy = {bot for each in unfinished for bot in each.bots}
    return {key: bots[id_] for key, id_ in store.meta(BOTS_KEY).items() if id_ in busy}


def replayed(
    store: Store,
    benchmarks: Sequence[Benchmark],
    before: Mapping[str, Mapping[str, Attempt]],
    bots: Collection[str],
) -> dict[str, str]:
    """Say for each of these bots how its games compare with those that counted `before`."""
    now, said = counted_attempts(store, benchmarks) if bots else {}, {}
    for bot in bots:
        pairs = [(old, now[bot][name]) for name, old in before.get(bot, {}).items()]
        pairs = [(old, new) for old, new in pairs if not old.is_void]
        if any(old.pairing == new.pairing for old, new in pairs):
            said[bot] = "It could not start this time, so its earlier games still count. "
        elif pairs:
            differ = sum(grading.games_that_differ(store, a.pairing, b.pairing) for a, b in pairs)
            total = plural(sum(new.tally.contests for _, new in pairs), "game")
            said[bot] = f"Played again, {differ:,} of {total} went differently. "
    return said


@dataclass
class _Progress(Observer):
    """Students' faults are left for the table at the end."""

    label: str
    line: console.ProgressLine
    done_before: int
    needs_luck: bool = True

    def say(self, text: str) -> None:
        console.say(text)

    def progressed(self, progress: Progress) -> None:
        done, planned = progress.done - self.done_before, progress.planned - self.done_before
        parts = [f"{self.label}: {done:,}/{planned:,}", *speed_and_time_left(progress)]
        self.line(done, planned, ", ".join(parts))


@dataclass
class Player:
    """Plays what a grading's files lack. Each bot is copied and prepared once for both."""

    launcher: Launcher
    execution: ExecutionOptions
    scratch: Path
    benchmarks: Sequence[Benchmark]
    again: Collection[str] = ()
    _programs: dict[str, Program] = field(default_factory=dict)

    @property
    def notices(self) -> dict[str, str]:
        return {key: " ".join(program.notices) for key, program in self._programs.items()}

    def play(self, path: Path, label: str, *, for_marks: bool = True) -> None:
        """Only games for marks have their luck stored. A page works out the little it shows."""
        with open_store(path) as store:
            conditions, bots = store.conditions, bots_with_games_left(store)
            done, planned, _ = read_progress(store)
        with console.progress_bar() as line:
            observer = _Progress(label, line, done, for_marks)
            if bots:
                programs, left = self._prepared(bots, conditions), planned - done
                run = PreparedRun(
                    conditions, programs, left, self.launcher, self.execution, lambda: path
                )
                run_referee(lambda: execute(run, observer))
            else:  # A grading may have been stopped with its last games' luck still to be measured.
                with open_writer(path) as writer:
                    run_referee(Coordinator(writer, observer).run)
        _check_benchmarks(path, self.benchmarks, warn=for_marks)

    def _prepared(self, bots: Mapping[str, Entry], conditions: Conditions) -> list[Program]:
        new = [key for key in bots if key not in self._programs]
        copies = [
            replace(copy_code(bots[key], self.scratch / str(number)), is_retried=key in self.again)
            for number, key in enumerate(new, len(self._programs))
        ]
        ready = prepare_programs(copies, self.launcher, conditions, console.say)
        self._programs |= zip(new, ready, strict=True)
        return [_anonymous(self._programs[key], bot.id, key) for key, bot in bots.items()]


def _anonymous(program: Program, id_: int, key: str) -> Program:
    """Several students may share a bot's games, so its process must learn no name and no path."""
    entry = replace(program.entry, id=id_)
    if entry.kind != "house":
        entry = replace(entry, name=f"bot-{key.split()[-1][:12]}", kind="folder", source="")
    return replace(program, entry=entry)


def _check_benchmarks(path: Path, benchmarks: Sequence[Benchmark], *, warn: bool) -> None:
    """A benchmark's forfeit is a win that the student did not earn, so the teacher must know."""
    with open_store(path) as store:
        current = {bot.id for bot in store.bots().values() if bot.current}
        ids = store.meta(BOTS_KEY)
        played = [each for each in grading.attempts(store) if each.pairing.bots[0] in current]
    for benchmark in benchmarks:
        own = [each for each in played if each.pairing.bots[1] == ids[benchmark.bot]]
        faults = [fault for each in own for fault in each.benchmark_faults]
        if failure := next((each for each in faults if each.kind is FaultKind.NO_START), None):
            raise UpcardError(
                f"The benchmark {benchmark.name} {failure.message}\nSo nobody is graded.",
                hint="Mend it, and run the same command again.",
            )
        if faults and warn:
            console.say(
                f"The benchmark {benchmark.name} forfeited {plural(len(faults), 'game')}, which "
                f"count as students' wins. In the first, it {faults[0].message}",
                "red",
            )
