"""Which bots are in play, and the pairings that keep their round robin complete.

The arena's tournament format: a round robin that gains pairings as bots enter.

Pause the round robin while uploads wait to be checked.
"""

import math
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from upcard_referee import limits
from upcard_referee.arena import quotas
from upcard_referee.arena.deadline import iso_time
from upcard_referee.arena.errors import ArenaError
from upcard_referee.arena.folder import (
    Folder,
    bots_by_entrant,
    pending_changes,
    uploaded_program,
    write_changes,
)
from upcard_referee.arena.upload import flush_to_disk
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError
from upcard_referee.host.dependencies import with_requirements
from upcard_referee.host.launcher import Launcher
from upcard_referee.match.messages import CannotStart, Failed, LinkNews, Report
from upcard_referee.records.game import Entry
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import NewPairing, Pairing, Results, dealt_again
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store import versions
from upcard_referee.store.entrants import Entrant
from upcard_referee.store.writer import Writer
from upcard_referee.tournament.coordinator import Coordinator, Observer


def open_round_robin(results: Results) -> list[NewPairing]:
    """Return the pairings that every table of current bots lacks to reach `--games`.

    A table may have several pairings, because one with a remote bot is cut short at each restart.
    If that left the bots with unequal turns in each seat, the missing turns come first.
    """
    planned: Counter[tuple[int, ...]] = Counter()
    next_seating = {}
    for pairing in results.pairings:
        table = tuple(sorted(pairing.bots))
        planned[table] += pairing.contests
        next_seating[table] = pairing.contest(pairing.contests).bots
    new = []
    for table in combinations(sorted(results.bots), results.players):
        if missing_turns := -planned[table] % results.players:
            new.append(NewPairing(next_seating[table], missing_turns))
        if (lacking := results.contests_a_pairing - planned[table] - missing_turns) > 0:
            new.append(NewPairing(table, lacking))
    return new


class PausableExecutor:
    """Passes contests to a referee, except while paused. Contests already passed on continue."""

    def __init__(self, referee: Referee) -> None:
        self._referee = referee
        self._paused = False
        self._waiting: dict[int, tuple[Pairing, list[int]]] = {}

    def set_paused(self, paused: bool) -> None:
        self._paused = paused
        if not paused:
            for pairing, places in self._waiting.values():
                self._referee.assign(pairing, places)
            self._waiting = {}

    def assign(self, pairing: Pairing, places: Iterable[int]) -> None:
        if self._paused:
            self._waiting.setdefault(pairing.id, (pairing, []))[1].extend(places)
        else:
            self._referee.assign(pairing, places)

    def cancel(self, pairing_id: int) -> None:
        self._waiting.pop(pairing_id, None)
        self._referee.cancel(pairing_id)


PRIORITY_PAIRINGS = 3
"""How many of a new version's pairings go ahead of the backlog, so that it is rated soon."""


class Ladder(Observer):
    def __init__(
        self,
        folder: Folder,
        writer: Writer,
        conditions: Conditions,
        launcher: Launcher,
        processes: int | None,
        say: Callable[[str], object],
    ) -> None:
        self.conditions = conditions
        self.launcher = launcher
        self.coordinator = Coordinator(writer, self)
        self.referee = Referee(
            conditions, launcher, self.report, processes=processes, absent_forfeit=False
        )
        self.executor = PausableExecutor(self.referee)
        self.changes = 0
        """A counter that goes up whenever a bot is added, removed or renamed."""
        self._folder = folder
        self._writer = writer
        self._say = say
        self._bots: dict[int, Entry] = {}
        self._owned: dict[int, list[Entry]] = {}
        self._environments: dict[int, Path | None] = {}
        self._playing: list[int] = []
        """The ids of the bots in play."""
        self._pairings: list[Pairing] = []
        """All pairings among the bots in play, finished or not."""

    @property
    def in_play(self) -> list[Entry]:
        return [self._bots[id_] for id_ in self._playing]

    def versions_of(self, entrant: Entrant) -> list[Entry]:
        return self._owned.get(entrant.id, [])

    def current(self, entrant: Entrant) -> Entry | None:
        return next((bot for bot in self.versions_of(entrant)[-1:] if bot.current), None)

    def report(self, report: Report) -> None:
        self.coordinator.report(report)

    def resume(self, house_bots: Sequence[str]) -> None:
        """Put the stored bots and these house bots in play, and schedule what they lack."""
        writer = self._writer
        with writer.transaction():
            write_changes(writer, pending_changes(writer, self._folder.entrants.all()))
            self._set_house_bots(house_bots)
            self._reload()
            for bot in self._bots.values():
                if bot.current:
                    self._find_environment(bot)
                    self._enter(bot)
            done = Counter(writer.contests_done())
            unfinished = dealt_again(self._reopen_pairings(done))
            unfinished += self._schedule(self._playing)
        for pairing in unfinished:
            self._play(pairing, done[pairing.id])

    def games_left(self, bot: Entry) -> int:
        unfinished = [each for each in self.coordinator.pairings if bot.id in each.bots]
        return sum(
            each.contests - versions.contests_done(self._writer, each) for each in unfinished
        )

    def check_room(self, entrant: Entrant) -> None:
        bots = len(self._playing) + (self.current(entrant) is None)
        if bots > limits.BOTS or math.comb(bots, self.conditions.rules.players) > limits.PAIRINGS:
            raise ArenaError(f"The arena is full, with {bots - 1} bots. Tell the organizer.")

    def add(
        self, entrant: Entrant, draft: Entry, code: Path | None, environment: Path | None = None
    ) -> Entry:
        """Put an entrant's new version in play.

        `draft` has all but its id, name and version. `code` must be flushed, and is moved.
        `environment` is the venv that was built for its requirements, if any.
        """
        self.apply_admin_changes()  # All of an entrant's versions must have one name.
        self.check_room(entrant)
        id_, version = max(self._bots, default=0) + 1, len(self.versions_of(entrant)) + 1
        bot = replace(draft, id=id_, name=entrant.public_name, version=version)
        home, old = self._folder.layout.code_of(bot), self.current(entrant)
        shutil.rmtree(home, ignore_errors=True)  # A killed arena may have left it.
        if code:
            code.rename(home)
            flush_to_disk(home.parent)
        field = [each for each in self._playing if not old or each != old.id]
        with versions.durably(self._writer):
            if old:
                self._writer.retire_bot(old.id)
            self._writer.add_bots([bot])
            versions.set_owner(self._writer, bot.id, entrant.id)
            pairings = self._schedule([*field, bot.id])
        self._reload()
        if old:
            self._take_out_of_play(old, f"Version {bot.version} of your bot has taken over.")
        self._environments[bot.id] = environment
        self._enter(bot)
        may_be_away = {each.id for each in self.in_play if each.kind == "remote"} - {bot.id}
        playable = [each for each in pairings if may_be_away.isdisjoint(each.bots)]
        for pairing in playable[:PRIORITY_PAIRINGS]:
            self.referee.put_first(pairing.id)
        for pairing in pairings:
            self._play(pairing)
        return bot

    def apply_admin_changes(self) -> None:
        """Withdraw and rename bots as entrants.db asks."""
        if changes := pending_changes(self._writer, self._folder.entrants.all()):
            write_changes(self._writer, changes)
            self._reload()
        for bot in changes.withdrawn:
            self._take_out_of_play(bot, "The organizer has withdrawn your bot.")
            self._say(f"{bot.name}: version {bot.version} is withdrawn.")

    def news(self, report: CannotStart | LinkNews) -> None:
        text = report.text if isinstance(report, LinkNews) else report.fault.message
        self._say(f"{self._bots[report.bot].name} {text}.")

    def _reload(self) -> None:
        self._bots = self._writer.bots()
        self._owned = bots_by_entrant(self._writer, self._folder.entrants.all())
        self.changes += 1

    def _find_environment(self, bot: Entry) -> None:
        """Find a stored bot's venv in the cache, or build it again."""
        if not self.launcher.install:
            return
        python = self.launcher.python
        (program,) = with_requirements([self.program_of(bot)], python, self._say, install=True)
        if program.problem:  # It is not the bot's fault, so it must not forfeit its games.
            raise InputError(
                f"Cannot prepare the bot of {bot.name}: {program.problem}. "
                "Try again, or take it out with `upcard arena withdraw`."
            )
        self._environments[bot.id] = program.environment

    def _set_house_bots(self, names: Sequence[str]) -> None:
        bots = self._writer.bots()
        stored = [bot for bot in bots.values() if bot.kind == "house"]
        for bot in stored:
            if bot.current and bot.name not in names:
                self._writer.retire_bot(bot.id)
        new = [name for name in names if not any(b.current and b.name == name for b in stored)]
        self._writer.add_bots(
            Entry(id_, name, "house", name, version=1 + sum(bot.name == name for bot in stored))
            for id_, name in enumerate(new, max(bots, default=0) + 1)
        )

    def _reopen_pairings(self, done: Counter[int]) -> list[Pairing]:
        """Return the unfinished pairings that can go on, and cut the others short.

        One with a remote bot cannot go on, because that bot has seen cards of its open games. An
        uploaded bot's code was fixed before the seed was drawn.
        """
        writer, unfinished = self._writer, []
        secret_seeds = {seed.id for seed in writer.seeds() if not seed.published}
        for pairing in writer.pairings():
            in_play = all(self._bots[bot].current for bot in pairing.bots)
            if in_play and done[pairing.id] < pairing.contests and self._is_resumable(pairing):
                unfinished.append(pairing)
            elif pairing.seed_id in secret_seeds:
                writer.end_pairing(pairing.id, done[pairing.id])
                writer.publish_seed(pairing.seed_id)
                pairing = replace(pairing, contests=done[pairing.id])
            if in_play:
                self._pairings.append(pairing)
        return unfinished

    def _schedule(self, field: list[int]) -> list[Pairing]:
        """Each pairing has its own seed, so that the seed can be published when it ends."""
        writer, pairings = self._writer, []
        for new in open_round_robin(Results(self.conditions, field, self._pairings)):
            pairings += writer.schedule([new], writer.add_seed(secrets.token_bytes(32)))
        return pairings

    def _is_resumable(self, pairing: Pairing) -> bool:
        return all(self._bots[bot].kind != "remote" for bot in pairing.bots)

    def _play(self, pairing: Pairing, done: int = 0) -> None:
        if not self._pairings or pairing.id > self._pairings[-1].id:
            self._pairings.append(pairing)
        self.coordinator.add(pairing, self.executor, done, resumable=self._is_resumable(pairing))

    def program_of(self, bot: Entry) -> Program:
        if bot.kind in ("remote", "house"):
            return Program(bot)
        program = uploaded_program(bot, self._folder.layout.code_of(bot))
        return replace(program, environment=self._environments.get(bot.id))

    def _enter(self, bot: Entry) -> None:
        self._playing.append(bot.id)
        self.referee.enter(self.program_of(bot))

    def _take_out_of_play(self, bot: Entry, reason: str) -> None:
        self._playing.remove(bot.id)
        self._pairings = [each for each in self._pairings if bot.id not in each.bots]
        try:
            with self._writer.transaction():
                unfinished = [each for each in self.coordinator.pairings if bot.id in each.bots]
                for pairing in unfinished:
                    self.coordinator.cut_short(pairing.id)
        except Exception as error:
            # The file and the referee now disagree, so the arena stops. A restart repairs that.
            self.report(Failed(error))
            raise
        self.referee.withdraw(bot.id, reason)


_CONDITIONS = {"rules", "games", "deals", "rank_by", "strikes", "tables", "sandbox", "memory"}
_CONDITIONS |= {"move_time", "game_time", "start_time", "grace"}
"""The conditions that apply to an arena. The others choose a tournament's format."""


def describe(folder: Folder, entrant: Entrant, conditions: Conditions) -> dict[str, Any]:
    deadline = folder.deadline(entrant)
    return {
        "name": entrant.name,
        "alias": entrant.alias,
        "closed": folder.why_closed(entrant, time.time()) is not None,
        "deadline": deadline and iso_time(*deadline),
        "time_zone": deadline and deadline.zone,
        "house": folder.house_bots,
        "install": bool(folder.entrants.setting("install")),
        **{key: value for key, value in asdict(conditions).items() if key in _CONDITIONS},
        "limits": {
            "upload_bytes": folder.upload_limits.sent,
            "unpacked_bytes": folder.upload_limits.unpacked,
            "files": quotas.FILES,
            "submissions": quotas.ATTEMPTS,
            "submissions_minutes": quotas.ATTEMPTS_MINUTES,
        },
    }
