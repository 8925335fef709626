"""An arena's folder, which is all of its state."""

from __future__ import annotations

import asyncio
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from upcard_referee.arena.deadline import Deadline
from upcard_referee.arena.errors import WrongTokenError
from upcard_referee.arena.quotas import UploadLimits
from upcard_referee.bots.program import Program, folder_program
from upcard_referee.errors import InputError, suggestion
from upcard_referee.net.identity import Identity
from upcard_referee.records.game import Entry, checked_name
from upcard_referee.store import versions
from upcard_referee.store.entrants import Entrant, EntrantStore, open_entrants
from upcard_referee.store.reader import ARENA_FILE, Store, open_store
from upcard_referee.store.writer import Writer
from upcard_referee.text import command_line


class Layout:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.games = path / ARENA_FILE
        """An ordinary tournament file."""
        self.entrants = path / "entrants.db"
        self.versions = path / "versions"
        """A folder of code for each accepted upload, named by its entry's id."""
        self.scratch = path / "scratch"
        """Uploads and downloads in progress. It is emptied at each start."""
        self.certificate = path / "certificate.pem"

    def code_of(self, bot: Entry) -> Path:
        return self.versions.absolute() / str(bot.id)

    @asynccontextmanager
    async def scratch_folder(self) -> AsyncIterator[Path]:
        path = Path(tempfile.mkdtemp(dir=self.scratch.absolute()))
        try:
            yield path
        finally:
            # This is not awaited, so that an entrant hears at once that their bot is accepted.
            asyncio.get_running_loop().run_in_executor(None, shutil.rmtree, path, True)


class CurrentBot(NamedTuple):
    """An entrant, and the bot that they have in play."""

    entrant: Entrant
    bot: Entry | None
    """Its `source` is the absolute path of its file or folder, unless it is a remote bot."""
    late: bool
    """Whether it came after the common deadline, as an extension allows."""


@dataclass(frozen=True)
class Folder:
    layout: Layout
    entrants: EntrantStore

    def identity(self) -> Identity:
        """Return the arena's TLS key and certificate. They never change, as tokens pin them."""
        with self.entrants.transaction():
            if not (stored := self.entrants.setting("identity")):
                self.entrants.change_setting("identity", stored := asdict(Identity.make()))
        return Identity(**stored)

    @property
    def closed(self) -> bool:
        return bool(self.entrants.setting("closed"))

    @property
    def house_bots(self) -> list[str]:
        return list(self.entrants.setting("house") or ())

    @property
    def upload_limits(self) -> UploadLimits:
        mebibytes = self.entrants.setting("upload_limit")
        return UploadLimits.of(mebibytes) if mebibytes else UploadLimits()

    def deadline(self, entrant: Entrant | None = None) -> Deadline | None:
        """Return the arena's deadline, or the entrant's extension if that is later."""
        if not (common := self.entrants.setting("deadline")):
            return None
        return max(Deadline(*each) for each in (common, entrant and entrant.extension) if each)

    def why_closed(self, entrant: Entrant | None, moment: float) -> str | None:
        """Return why no new version is taken at that time, or None if one is."""
        if self.closed:
            return "Entries are closed."
        if (deadline := self.deadline(entrant)) and not deadline.allows(moment):
            return f"Entries are closed: the deadline was {deadline}."
        return None

    def active_entrants(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants.all() if not entrant.removed]

    def owner_of(self, token_hash: str | None) -> Entrant:
        if entrant := self.entrants.with_token(token_hash):
            return entrant
        raise WrongTokenError(
            "The token is wrong, or was revoked. Copy it again, whole, or ask the organizer."
        )

    def named(self, names: Iterable[str]) -> list[Entrant]:
        """Find entrants by their names or aliases, in any letter case."""
        entrants, found = self.active_entrants(), {}
        known = {name.casefold(): e for e in entrants for name in (e.name, e.public_name)}
        for name in map(checked_name, names):
            if not (entrant := known.get(name.casefold())):
                real = [each.name for each in entrants]
                hint = suggestion(name, real) if real else "Nobody is invited yet."
                raise InputError(f"There is no entrant {name}. {hint}")
            found[entrant.id] = entrant
        return list(found.values())

    def names_in_use(self, but: Entrant | None = None) -> dict[str, str]:
        """Return who has each name, in words, by the name in `casefold` form."""
        house = set(self.house_bots)
        if self.layout.games.exists():
            with open_store(self.layout.games) as store:
                house |= {bot.name for bot in store.bots().values() if bot.kind == "house"}
        uses = dict.fromkeys(house, "a house bot's in this arena")
        for entrant in self.entrants.all():
            if not but or entrant.id != but.id:
                uses[entrant.public_name.casefold()] = f"the alias of {entrant.name}"
                uses[entrant.name.casefold()] = "another entrant's"
        return uses

    def bots_by_entrant(self) -> dict[int, list[Entry]]:
        if not self.layout.games.exists():
            return {entrant.id: [] for entrant in self.entrants.all()}
        with open_store(self.layout.games) as store:
            return bots_by_entrant(store, self.entrants.all())

    def current_bots(self) -> list[CurrentBot]:
        """List the entrants in the order of their invitations, without the removed ones."""
        owned, deadline, found = self.bots_by_entrant(), self.deadline(), []
        for entrant in self.active_entrants():
            bot = in_play(entrant, owned[entrant.id])
            late = bool(deadline and bot and bot.entered_at and not deadline.allows(bot.entered_at))
            if bot and bot.kind != "remote":
                bot = replace(bot, source=str(self.layout.code_of(bot) / bot.source))
            found.append(CurrentBot(entrant, bot, late))
        return found

    def bots_in_play(self) -> dict[str, Entry]:
        """Return the entrants' current bots, by their public names. House bots are left out."""
        entrants, owned = self.entrants.all(), self.bots_by_entrant()
        bots = {each.public_name: in_play(each, owned[each.id]) for each in entrants}
        return {name: replace(bot, name=name) for name, bot in bots.items() if bot}


@contextmanager
def open_folder(path: Path, *, create: bool = False) -> Iterator[Folder]:
    layout = Layout(path)
    if not os.path.isfile(layout.entrants):  # noqa: PTH113 - Path's raises on an overlong name
        if not create:
            start = command_line("upcard", "invite", path, "NAME")
            raise InputError(f"{path} is not an arena. Check the path, or start one: {start}")
        _create(layout)
    with open_entrants(layout.entrants) as entrants:
        yield Folder(layout, entrants)


def is_arena(path: Path) -> bool:
    """Return whether the folder has either of an arena's two files, and so even a damaged one."""
    layout = Layout(path)
    return any(map(os.path.isfile, (layout.entrants, layout.games)))


def current_bots(path: Path) -> list[CurrentBot]:
    """Return an arena's entrants with their bots, whether or not it is running."""
    with open_folder(path) as folder:
        return folder.current_bots()


def uploaded_program(bot: Entry, code: Path) -> Program:
    """Run an upload inside its folder, so that tracebacks show the author's own file names."""
    entry = replace(bot, kind="folder", source="")
    return Program(entry, code, bot.source) if bot.kind == "file" else folder_program(entry, code)


def _create(layout: Layout) -> None:
    try:
        layout.path.mkdir(0o700, parents=True, exist_ok=True)
        ours = layout.games, layout.versions, layout.scratch, layout.certificate
        taken = [path for path in ours if os.path.lexists(path)]
        if taken and not layout.entrants.exists():
            raise InputError(
                f"{layout.path} is not an arena, and has a {taken[0].name} of its own. "
                "Choose a new or empty folder."
            )
        layout.entrants.touch(0o600)
    except OSError as error:
        raise InputError(
            f"Cannot make an arena in {layout.path}: {error.strerror}. Choose another folder."
        ) from None


def bots_by_entrant(store: Store, entrants: Sequence[Entrant]) -> dict[int, list[Entry]]:
    """Return every entrant's versions, oldest first, by the entrant's id."""
    owners = versions.owners(store, entrants)
    found: dict[int | None, list[Entry]] = defaultdict(list)
    for bot in store.bots().values():
        if bot.kind != "house":
            found[owners.get(bot.id)].append(bot)
    return {each.id: found[each.id] for each in entrants}


def in_play(entrant: Entrant, bots: Sequence[Entry]) -> Entry | None:
    """Return the entrant's current bot, unless the organizer has withdrawn it."""
    latest = bots[-1] if bots and not entrant.removed else None
    return latest if latest and latest.current and latest.version > entrant.withdrawn else None


class Changes(NamedTuple):
    """The organizer's changes that have not been applied to arena.db yet."""

    withdrawn: list[Entry]
    renamed: list[tuple[Entry, Entrant]]

    def __bool__(self) -> bool:
        return bool(self.withdrawn or self.renamed)


def pending_changes(store: Store, entrants: Sequence[Entrant]) -> Changes:
    changes, owned = Changes([], []), bots_by_entrant(store, entrants)
    for entrant in entrants:
        bots = owned[entrant.id]
        if bots and bots[-1].current and not in_play(entrant, bots):
            changes.withdrawn.append(bots[-1])
        changes.renamed.extend((bot, entrant) for bot in bots if bot.name != entrant.public_name)
    return changes


def write_changes(writer: Writer, changes: Changes) -> None:
    with writer.transaction():
        for bot in changes.withdrawn:
            writer.retire_bot(bot.id)
        for bot, entrant in changes.renamed:
            versions.set_owner(writer, bot.id, entrant.id)
            versions.rename(writer, bot.id, entrant.public_name)
