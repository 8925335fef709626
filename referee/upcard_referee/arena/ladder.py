"""Which bots are in play, and the pairings that keep their round robin complete."""

import math
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from upcard_referee import limits
from upcard_referee.arena.errors import ArenaError, log
from upcard_referee.arena.folder import UPLOADED, Folder, uploaded_program
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.match.messages import CannotStart, Failed, LinkNews
from upcard_referee.records.game import Entry
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import NewPairing, Pairing, Results, dealt_again
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store import arenas
from upcard_referee.store.arenas import Entrant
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


PRIORITY_PAIRINGS = 3
"""How many of a new version's pairings go ahead of the backlog, so that it is rated soon."""


class Upload(NamedTuple):
    """An upload that has passed its check."""

    label: str
    code: Path
    """It has been flushed to the disk."""
    program: Program


class Ladder(Observer):
    def __init__(
        self,
        folder: Folder,
        writer: Writer,
        conditions: Conditions,
        launcher: Launcher,
        processes: int | None,
    ) -> None:
        self.folder = folder
        self.conditions = conditions
        self.launcher = launcher
        self.coordinator = Coordinator(writer, self)
        self.referee = Referee(
            conditions, launcher, self.coordinator.report, processes=processes, absent_forfeit=False
        )
        self.bots: dict[int, Entry] = {}
        self._writer = writer
        self._owned: dict[int, list[Entry]] = {}
        self._programs: dict[int, Program] = {}

    @property
    def in_play(self) -> list[Entry]:
        return [bot for bot in self.bots.values() if bot.current]

    def versions_of(self, entrant: Entrant) -> list[Entry]:
        return self._owned.get(entrant.id, [])

    def current(self, entrant: Entrant) -> Entry | None:
        return next((bot for bot in self.versions_of(entrant)[-1:] if bot.current), None)

    def label_of(self, bot: Entry) -> str:
        """Return the name of what was uploaded, or else that of its main file."""
        label = arenas.label_of(self._writer, bot.id)
        if label or bot.kind not in UPLOADED:
            return label
        program = uploaded_program(bot, self.folder.layout.code_of(bot))
        return program.script or " ".join(program.command)

    def program_of(self, bot: Entry) -> Program:
        if program := self._programs.get(bot.id):
            return replace(program, entry=replace(program.entry, id=bot.id, name=bot.name))
        return Program(bot)

    def resume(self) -> None:
        """Put the stored bots and the house bots in play, and schedule what they lack."""
        writer = self._writer
        with writer.transaction():
            self.folder.apply_changes(writer)
            self._set_house_bots(self.folder.entrants.remembered().house)
            self._reload()
            self._prepare([bot for bot in self.in_play if bot.kind in UPLOADED])
            for bot in self.in_play:
                self.referee.enter(self.program_of(bot))
            done = Counter(writer.contests_done())
            unfinished = dealt_again(self._reopen_pairings(done))
            field = Results(self.conditions, [bot.id for bot in self.in_play], writer.pairings())
            unfinished += map(self._schedule, open_round_robin(field))
        for pairing in unfinished:
            self._play(pairing, done[pairing.id])

    def games_left(self, bot: Entry) -> int:
        unfinished = [each for each in self.coordinator.pairings if bot.id in each.bots]
        return sum(each.contests - arenas.contests_done(self._writer, each) for each in unfinished)

    def check_room(self, entrant: Entrant) -> None:
        bots = len(self.in_play) + (self.current(entrant) is None)
        if bots > limits.BOTS or math.comb(bots, self.conditions.rules.players) > limits.PAIRINGS:
            raise ArenaError(f"The arena is full, with {bots - 1} bots. Tell the organizer.")

    def add(self, entrant: Entrant, draft: Entry, upload: Upload | None = None) -> Entry:
        """Put an entrant's new version in play. `draft` has all but its id, name and version."""
        self.apply_admin_changes()  # All of an entrant's versions must have one name.
        id_, version = max(self.bots, default=0) + 1, len(self.versions_of(entrant)) + 1
        bot = replace(draft, id=id_, name=entrant.public_name, version=version)
        layout, old = self.folder.layout, self.current(entrant)
        if upload:
            layout.keep_code(bot, upload.code)
            self._programs[bot.id] = upload.program
        with arenas.durably(self._writer):
            if old:
                self._writer.retire_bot(old.id)
            self._writer.add_bots([bot])
            arenas.set_owner(self._writer, bot.id, entrant.id, upload.label if upload else "")
            others = [each.id for each in self.in_play if each != old]
            field = Results(self.conditions, others)
            pairings = [
                self._schedule(NewPairing((*table, bot.id), field.contests_a_pairing))
                for table in combinations(others, field.players - 1)
            ]
        self._reload()
        if old:
            self._take_out_of_play(old, f"Version {bot.version} of your bot has taken over.")
        self.referee.enter(self.program_of(bot))
        may_be_away = {each.id for each in self.in_play if each.kind == "remote"} - {bot.id}
        playable = [each for each in pairings if may_be_away.isdisjoint(each.bots)]
        for pairing in playable[:PRIORITY_PAIRINGS]:
            self.referee.put_first(pairing.id)
        for pairing in pairings:
            self._play(pairing)
        self.folder.entrants.remember(newest_bot=bot.id)
        return bot

    def apply_admin_changes(self) -> None:
        """Withdraw and rename bots as entrants.db asks."""
        before = self.in_play
        self.folder.apply_changes(self._writer)
        self._reload()
        for bot in before:
            if not self.bots[bot.id].current:
                self._take_out_of_play(bot, "The organizer has withdrawn your bot.")
                log(f"{bot.name}: version {bot.version} is withdrawn.")

    def news(self, report: CannotStart | LinkNews) -> None:
        text = report.text if isinstance(report, LinkNews) else report.fault.message
        log(f"{self.bots[report.bot].name} {text}.")

    def _reload(self) -> None:
        self.bots = self._writer.bots()
        self._owned = self.folder.bots_by_entrant(self._writer)

    def _prepare(self, bots: list[Entry]) -> None:
        """Get stored bots ready to launch. Each passed its check, so none may forfeit for this."""
        copy = self.folder.layout.copy_for_play
        copies = [uploaded_program(bot, copy(self.folder.checked_code(bot))) for bot in bots]
        for program in prepare_programs(copies, self.launcher, self.conditions, lambda _: None):
            if program.problem:
                raise InputError(
                    f"Cannot prepare the bot of {program.entry.name}: {program.problem}.",
                    hint="Try again, or take it out with `upcard arena withdraw`.",
                )
            self._programs[program.entry.id] = program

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
            in_play = all(self.bots[bot].current for bot in pairing.bots)
            if in_play and done[pairing.id] < pairing.contests and self._is_resumable(pairing):
                unfinished.append(pairing)
            elif pairing.seed_id in secret_seeds:
                writer.end_pairing(pairing.id, done[pairing.id])
                writer.publish_seed(pairing.seed_id)
        return unfinished

    def _schedule(self, new: NewPairing) -> Pairing:
        """Each pairing has its own seed, so that the seed can be published when it ends."""
        return self._writer.schedule([new], self._writer.add_seed(secrets.token_bytes(32)))[0]

    def _is_resumable(self, pairing: Pairing) -> bool:
        return all(self.bots[bot].kind != "remote" for bot in pairing.bots)

    def _play(self, pairing: Pairing, done: int = 0) -> None:
        self.coordinator.add(pairing, self.referee, done, resumable=self._is_resumable(pairing))

    def _take_out_of_play(self, bot: Entry, reason: str) -> None:
        try:
            with self._writer.transaction():
                unfinished = [each for each in self.coordinator.pairings if bot.id in each.bots]
                for pairing in unfinished:
                    self.coordinator.cut_short(pairing.id)
        except Exception as error:
            # The file and the referee now disagree, so the arena stops. A restart repairs that.
            self.coordinator.report(Failed(error))
            raise
        self.referee.withdraw(bot.id, reason)
