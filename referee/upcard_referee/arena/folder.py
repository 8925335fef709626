"""An arena's folder, which is all of its state, and the checks that it is whole.

The organizer's commands write only entrants.db, since a running arena is the sole writer of
arena.db. Whoever can write arena.db then brings it into line, so a kill in between loses nothing.
Each file records how far the other had got, which shows when one is replaced by an older copy.
"""

import asyncio
import os
import secrets
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from upcard.bots import HOUSE_BOTS
from upcard_referee.arena.deadline import Deadline
from upcard_referee.arena.errors import WrongTokenError
from upcard_referee.arena.upload import UploadLimits, flush_to_disk
from upcard_referee.bots.files import BotFiles
from upcard_referee.bots.program import Program, folder_program
from upcard_referee.errors import InputError, UpcardError, suggestion
from upcard_referee.limits import BOT_FOLDER_BYTES, MIB
from upcard_referee.net.identity import Identity
from upcard_referee.records.game import Entry, checked_name
from upcard_referee.store import arenas, audit
from upcard_referee.store.arenas import RESTORE, Entrant, EntrantStore, open_entrants
from upcard_referee.store.lock import has_writer
from upcard_referee.store.reader import ARENA_FILE, Store, open_store
from upcard_referee.store.writer import Writer, open_writer
from upcard_referee.text import command_line

UPLOADED = "file", "folder"
"""The kinds of bot whose code is in the folder."""
_APPLIED_WITHIN_SECONDS = 10
_HOUSE = -1
"""Stands for the house bots' owner among the ids of entrants."""
_REVISION = "entrants_revision"
"""The key under which arena.db has the last revision of entrants.db that was applied to it."""


class Layout:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.games = path / ARENA_FILE
        """An ordinary tournament file."""
        self.entrants = path / "entrants.db"
        self.versions = path.absolute() / "versions"
        """A folder of code for each accepted upload, named by its entry's id."""
        self.scratch = path.absolute() / "scratch"
        """Uploads and downloads in progress. It is emptied at each start."""
        self.certificate = path / "certificate.pem"

    def code_of(self, bot: Entry) -> Path:
        return self.versions / str(bot.id)

    def intact_code(self, bot: Entry) -> BotFiles | None:
        """Return a bot's files as they were submitted, or None if they have changed.

        What a tool added when the organizer read them, such as Jupyter's checkpoints, is no change.
        """
        if not (code := self.code_of(bot)).is_dir():
            return None
        readings = (read(code) for read in (upload_files, BotFiles.of))
        return next((files for files in readings if files.digest == bot.digest), None)

    def copy_for_play(self, files: BotFiles) -> Path:
        """A bot plays from a copy, so that neither it nor its stored code can change the other."""
        return files.copy_to(self.scratch / f"bot-{secrets.token_hex(8)}").root

    def keep_code(self, bot: Entry, upload: Path) -> None:
        """Move an upload into place. What a killed arena may have left there is set aside."""
        home = self.code_of(bot)
        if os.path.lexists(home):
            home.rename(Path(tempfile.mkdtemp(prefix="unrecorded-", dir=self.versions), home.name))
        upload.rename(home)
        flush_to_disk(self.versions)

    @asynccontextmanager
    async def scratch_folder(self) -> AsyncIterator[Path]:
        path = Path(tempfile.mkdtemp(dir=self.scratch))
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

    def command(self, name: str, *arguments: str) -> str:
        """Return an `upcard arena` command for this folder, to be shown as advice."""
        return command_line("upcard", "arena", name, self.layout.path, *arguments)

    def identity(self) -> Identity:
        """Return the arena's TLS key and certificate. They never change, as tokens pin them."""
        with self.entrants.transaction():
            if not (stored := self.entrants.remembered().identity):
                self.entrants.remember(identity=(stored := asdict(Identity.make())))
        return Identity(stored["certificate"], stored["key"])

    @property
    def upload_limits(self) -> UploadLimits:
        mebibytes = self.entrants.remembered().upload_limit
        return UploadLimits.of(mebibytes) if mebibytes else UploadLimits()

    def deadline(self, entrant: Entrant | None = None) -> Deadline | None:
        """Return the arena's deadline, or the entrant's extension if that is later."""
        if not (common := self.entrants.remembered().deadline):
            return None
        return max(Deadline(*each) for each in (common, entrant and entrant.extension) if each)

    def why_closed(self, entrant: Entrant | None, moment: float) -> str | None:
        """Return why no new version is taken at that time, or None if one is."""
        if self.entrants.remembered().closed:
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
                raise InputError(f"There is no entrant {name}.", hint=hint)
            found[entrant.id] = entrant
        return list(found.values())

    def names_in_use(self, but: Entrant | None = None) -> dict[str, str]:
        """Return who has each name, in words, by the name in `casefold` form."""
        house = {*self.entrants.remembered().house, *(bot.name for bot in self._stored()[_HOUSE])}
        uses = dict.fromkeys(house, "a house bot's in this arena")
        for entrant in self.entrants.all():
            if not but or entrant.id != but.id:
                uses[entrant.public_name.casefold()] = f"the alias of {entrant.name}"
                uses[entrant.name.casefold()] = "another entrant's"
        return uses

    def roster(self) -> list[CurrentBot]:
        """List the entrants in the order of their invitations, without the removed ones."""
        owned, deadline, found = self._stored(), self.deadline(), []
        for entrant in self.active_entrants():
            bot = next((each for each in owned[entrant.id] if _is_in_play(each, entrant)), None)
            late = bool(deadline and bot and bot.entered_at and not deadline.allows(bot.entered_at))
            if bot and bot.kind in UPLOADED:
                bot = replace(bot, source=str(self.layout.code_of(bot) / bot.source))
            found.append(CurrentBot(entrant, bot, late))
        return found

    def current_bots(self) -> list[CurrentBot]:
        """Return the roster, after checking that each bot's code is what was submitted."""
        roster = self.roster()
        for _, bot, _ in roster:
            if bot and bot.kind in UPLOADED:
                self.checked_code(bot)
        return roster

    def checked_code(self, bot: Entry) -> BotFiles:
        if files := self.layout.intact_code(bot):
            return files
        out = self.command("withdraw", bot.name)
        raise InputError(
            f"The code in {self.layout.code_of(bot)} is missing or has changed since "
            f"{bot.name} submitted it as version {bot.version}.",
            hint="Restore that folder from a backup. Or take the bot out, so that they "
            f"can submit it again: {out}",
        )

    def unapplied(self, store: Store) -> list[tuple[Entry, Entrant]]:
        """Return the bots that the organizer has renamed or withdrawn, but not yet in arena.db."""
        owned = self.bots_by_entrant(store)
        return [
            (bot, entrant)
            for entrant in self.entrants.all()
            for bot in owned[entrant.id]
            if (bot.name, bot.current) != (entrant.public_name, _is_in_play(bot, entrant))
        ]

    def apply_changes(self, writer: Writer) -> None:
        """Bring arena.db into line with entrants.db."""
        with writer.transaction():
            writer.set_meta(_REVISION, self.entrants.remembered().revision)
            for bot, entrant in self.unapplied(writer):
                arenas.set_owner(writer, bot.id, entrant.id)
                arenas.rename_bot(writer, bot.id, entrant.public_name)
                if not _is_in_play(bot, entrant):
                    writer.retire_bot(bot.id)

    def bots_by_entrant(self, store: Store) -> dict[int, list[Entry]]:
        """Return all versions, oldest first, by their entrant's id. 0 stands for nobody."""
        owners, found = arenas.owners(store, self.entrants.all()), defaultdict(list)
        for bot in store.bots().values():
            found[_HOUSE if bot.kind == "house" else owners.get(bot.id, 0)].append(bot)
        return found

    def _stored(self) -> dict[int, list[Entry]]:
        if not self.layout.games.exists():
            return defaultdict(list)
        with open_store(self.layout.games) as store:
            return self.bots_by_entrant(store)


def _is_in_play(bot: Entry, entrant: Entrant) -> bool:
    return bot.current and not entrant.removed and bot.version > entrant.withdrawn


@contextmanager
def changing(path: Path, *, create: bool = False) -> Iterator[Folder]:
    """Make all of the organizer's changes or none, and see that they reach arena.db."""
    with open_folder(path, create=create) as folder:
        with folder.entrants.revising():
            yield folder
        _pass_on_changes(folder)


def _pass_on_changes(folder: Folder) -> None:
    """Write arena.db, or wait until the running arena has. Only changes to bots are urgent."""
    games, give_up = folder.layout.games, time.monotonic() + _APPLIED_WITHIN_SECONDS
    while games.exists() and time.monotonic() < give_up:
        with open_store(games) as store:
            is_urgent = bool(folder.unapplied(store))
        if not has_writer(games):
            # The arena may just have started. And a full disk must not hide new tokens.
            with suppress(InputError if is_urgent else UpcardError), open_writer(games) as writer:
                folder.apply_changes(writer)
                return
        if not is_urgent:
            return
        time.sleep(0.05)


@contextmanager
def open_folder(path: Path, *, create: bool = False) -> Iterator[Folder]:
    """Raises InputError if the folder's files are missing or do not belong together."""
    layout = Layout(path)
    if not os.path.isfile(layout.entrants) or not layout.entrants.stat().st_size:  # noqa: PTH113
        _create(layout, create)
    with open_entrants(layout.entrants) as entrants:
        folder = Folder(layout, entrants)
        if cause := _wrong_value(entrants) or _mismatch(folder):
            raise InputError(f"The arena in {path} is damaged: {cause}.", hint=RESTORE)
        yield folder


def is_arena(path: Path) -> bool:
    """Return whether the folder has either of an arena's two files, and so even a damaged one."""
    layout = Layout(path)
    return any(map(os.path.isfile, (layout.entrants, layout.games)))


def current_bots(path: Path) -> list[CurrentBot]:
    """Return an arena's entrants with their bots, whether or not it is running."""
    with open_folder(path) as folder:
        return folder.current_bots()


def upload_files(code: Path) -> BotFiles:
    """An upload is all of its files, but for any that Python compiled when the bot ran there."""
    return BotFiles.of(code, lambda path: path.name == "__pycache__")


def uploaded_entry(code: Path) -> Entry:
    """Describe an upload as a bot: either a single Python file, or a folder."""
    files = upload_files(code)
    match files.code:
        case [lone] if lone.suffix.lower() == ".py" and not lone.parent.name:
            return Entry(0, "", "file", lone.name, files.digest)
    return Entry(0, "", "folder", "", files.digest)


def uploaded_program(bot: Entry, code: Path) -> Program:
    """Run an upload inside its folder, so that tracebacks show the author's own file names."""
    entry = replace(bot, kind="folder", source="")
    return Program(entry, code, bot.source) if bot.kind == "file" else folder_program(entry, code)


def check_options(house: Iterable[str], upload_limit: int | None) -> None:
    """Check two options of `serve`, as they are given or as they are remembered."""
    for name in house:
        if name not in HOUSE_BOTS:
            raise InputError(f"There is no house bot {name}.", hint=suggestion(name, HOUSE_BOTS))
    if upload_limit is not None and not 1 <= upload_limit <= BOT_FOLDER_BYTES // MIB:
        raise InputError(f"--upload-limit must be from 1 to {BOT_FOLDER_BYTES // MIB:,} MiB.")


def _wrong_value(entrants: EntrantStore) -> str | None:
    """Find a value in entrants.db that has the right type, and still cannot be used."""
    remembered, everyone = entrants.remembered(), entrants.all()
    if len({each.id for each in everyone}) < len(everyone):
        return "entrants.db gives two entrants one id"
    try:
        for deadline in filter(None, [remembered.deadline, *(e.extension for e in everyone)]):
            str(Deadline(*deadline))
    except (ValueError, TypeError, KeyError, OverflowError, OSError):
        return f"entrants.db has {deadline}, which is no time with its zone"
    try:
        check_options(remembered.house, remembered.upload_limit)
        if pem := remembered.identity:
            identity = Identity(str(pem.get("certificate")), str(pem.get("key")))
            identity.check("The certificate", "The key")
    except InputError as error:
        return f"entrants.db has a wrong value. {error.message.removesuffix('.')}"
    return None


def _mismatch(folder: Folder) -> str | None:
    """Compare the files. Each is read before those that a running arena writes ahead of it."""
    layout, entrants = folder.layout, folder.entrants
    newest, was_served = entrants.remembered().newest_bot, layout.certificate.exists()
    stored = [int(each.name) for each in layout.versions.glob("*") if each.name.isdecimal()]
    if was_served and not entrants.remembered().identity:
        return "entrants.db has lost its contents"
    if not layout.games.is_file() or not layout.games.stat().st_size:
        return "arena.db is missing or empty" if newest or stored or was_served else None
    try:
        with open_store(layout.games) as store:
            last, applied = max(store.bots(), default=0), store.meta(_REVISION) or 0
            owners, is_sealed = folder.bots_by_entrant(store).keys(), audit.is_sealed(store)
    except InputError as error:
        return error.message.removesuffix(".")
    if max(newest, max(stored, default=0) - 1) > last:  # A kill may leave one upload unrecorded.
        return "arena.db lacks bots that were accepted, so it is older than the other files"
    if owners - {_HOUSE, *(each.id for each in entrants.all())}:
        return "entrants.db lacks entrants who have bots, so it is older than arena.db"
    if applied > entrants.remembered().revision:
        return "entrants.db lacks the latest changes, so it is older than arena.db"
    # The arena's next write would seal the file again, and `verify` would then vouch for it.
    return None if is_sealed else "another program has changed the bots or pairings in arena.db"


def _create(layout: Layout, wanted: bool) -> None:
    """Start a new arena, unless the folder holds the remains of one, or another program's files."""
    ours = layout.games, layout.versions, layout.scratch, layout.certificate
    taken = [path.name for path in ours if os.path.lexists(path)]
    if ARENA_FILE in taken or len(taken) > 1:
        raise InputError(
            f"The arena in {layout.path} is damaged: entrants.db is missing or empty.", hint=RESTORE
        )
    if not wanted:
        start = command_line("upcard", "invite", layout.path, "NAME")
        raise InputError(f"{layout.path} is not an arena. Check the path, or start one: {start}")
    if taken:
        raise InputError(
            f"{layout.path} is not an arena, and has a {taken[0]} of its own. "
            "Choose a new or empty folder."
        )
    try:
        layout.path.mkdir(0o700, parents=True, exist_ok=True)
        layout.entrants.touch(0o600)
    except OSError as error:
        raise InputError(
            f"Cannot make an arena in {layout.path}: {error.strerror}. Choose another folder."
        ) from None
