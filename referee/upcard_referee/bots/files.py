"""A bot's files: which they are, their digest, the copy that plays, and what is uploaded.

A folder is all that it holds, less the clutter. A single file is that file, the modules beside it
that it imports, and its requirements.txt.
"""

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from heapq import nlargest
from pathlib import Path, PurePath

from upcard.bots import house_bot
from upcard.client.script import replaces_standard_module
from upcard_referee import limits
from upcard_referee.bots.program import Program, folder_program, program_in_place
from upcard_referee.bots.requirements import requirement_files, script_header
from upcard_referee.bots.source import imported_names, read_source
from upcard_referee.bots.spec import settings_of
from upcard_referee.errors import InputError, flag
from upcard_referee.records.game import Entry
from upcard_referee.store.migrations import is_clutter_of_format_2
from upcard_referee.store.schema import is_tournament_file
from upcard_referee.text import one_line, read_text

_CLUTTER = {"__MACOSX", "__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".hg"}
_CLUTTER |= {".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
_CLUTTER |= {".idea", ".vscode", ".venv"}
_COMPILED = ".so", ".pyd", ".pyc"


def is_clutter(path: PurePath) -> bool:
    """Return True if the name is that of something that a tool made, and that no bot needs."""
    if path.name == "site-packages":
        return path.parent.name.lower().startswith(("lib", "python"))
    return path.name in _CLUTTER or path.name.startswith("._")


def _is_left_out(path: Path, clutter: Callable[[Path], bool] = is_clutter) -> bool:
    """A tournament file holds a seed, so neither it nor its side files belong to a bot."""
    name = path.name.removesuffix("-wal").removesuffix("-shm").removesuffix(".lock")
    main = path.with_name(name or path.name)
    is_venv = not path.is_symlink() and os.path.lexists(path / "pyvenv.cfg")
    return clutter(path) or is_venv or (main.is_file() and is_tournament_file(main))


def walk(folder: Path, skip: Callable[[Path], bool] = _is_left_out) -> Iterator[Path]:
    """Yield a folder's files and links, and each folder that has none. No link is followed."""
    pending = [folder]
    while pending:
        parent = pending.pop()
        inside = [path for path in parent.iterdir() if not skip(path)]
        files = [path for path in inside if path.is_symlink() or path.is_file()]
        folders = [path for path in inside if path.is_dir() and not path.is_symlink()]
        pending += folders
        yield from files if files or folders else [parent]


def list_files(folder: Path) -> list[Path]:
    """Return a folder's files, relative to it. A link could pass off another's code as its own."""
    paths = (path for path in walk(folder) if path.is_file() and not path.is_symlink())
    return sorted(path.relative_to(folder) for path in paths)


@dataclass(frozen=True)
class BotFiles:
    root: Path
    """The bot's folder, or the folder of its single file. The other paths are relative to it."""
    code: list[Path]
    """The files that the digest covers."""
    extras: list[Path]
    """A single file's requirements, and the modules that it may or may not load; see `_modules`."""
    empty_folders: list[Path]
    is_folder: bool

    @staticmethod
    def of(source: Path, skip: Callable[[Path], bool] = _is_left_out) -> "BotFiles":
        """List a bot's files. Raises InputError if one is unreadable, or they pass the limits."""
        is_folder = source.is_dir()
        bot = BotFiles(source if is_folder else source.parent, [], [], [], is_folder)
        found = ((path, True) for path in walk(source, skip)) if is_folder else _used(source, skip)
        size = 0
        try:
            for count, (path, in_digest) in enumerate(found, 1):
                group = bot.code if in_digest else bot.extras
                if not bot._is_link(path) and path.is_dir():
                    group = bot.empty_folders
                elif not bot._is_link(path):
                    path.open("rb").close()
                    size += path.stat().st_size
                group.append(path.relative_to(bot.root))
                if count > limits.BOT_FOLDER_FILES or size > limits.BOT_FOLDER_BYTES:
                    raise InputError(
                        f"{source} is over the limit of {limits.BOT_FOLDER_FILES:,} files or "
                        f"{limits.BOT_FOLDER_BYTES // limits.MIB:,} MiB.",
                        hint="Keep only what the bot needs.",
                    )
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        bot.code.sort()
        return bot

    @staticmethod
    def as_stored(source: Path, digest: str) -> "BotFiles | None":
        """Return the files that have a stored digest, or None if the bot has changed.

        Earlier formats kept more clutter, and gave a sandboxed file no module of another bot's.
        """
        if (now := BotFiles.of(source)).digest == digest:
            return now
        earlier = [BotFiles.of(source, lambda p: _is_left_out(p, is_clutter_of_format_2))]
        if not now.is_folder:
            earlier.append(replace(now, code=[Path(source.name)]))
        return next((each for each in earlier if each.digest == digest), None)

    @property
    def paths(self) -> list[Path]:
        return [*self.code, *self.extras]

    @property
    def digest(self) -> str:
        """The SHA-256 of each file's path and hash. Tournament files and arenas store it."""
        return self.digest_with("")

    def digest_with(self, settings: str) -> str:
        digest = hashlib.sha256(settings.encode())
        for name in self.code:
            if self._is_link(path := self.root / name):
                content = hashlib.sha256(b"link " + os.fsencode(self._goal(path)))
            else:
                with path.open("rb") as file:
                    content = hashlib.file_digest(file, "sha256")
            digest.update(os.fsencode(name.as_posix()) + b"\0" + content.digest())
        return digest.hexdigest()

    def copy_to(self, folder: Path) -> "BotFiles":
        """Copy the files into a new folder, with their times and executable bits."""
        folder.mkdir(parents=True)
        for name in {*self.empty_folders, *(path.parent for path in self.paths)}:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for parent, _, _ in os.walk(folder):
            Path(parent).chmod(0o755)  # A sandbox may run as another user.
        for name in self.paths:
            source, target = self.root / name, folder / name
            if self._is_link(source):
                target.symlink_to(self._goal(source))
                continue
            status = source.stat()
            shutil.copyfile(source, target)
            target.chmod(0o755 if status.st_mode & 0o100 else 0o644)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        return replace(self, root=folder)

    def _is_link(self, path: Path) -> bool:
        """A folder's link stays a link, so that it cannot carry an outside file into a sandbox."""
        return self.is_folder and path != self.root and path.is_symlink()

    def _goal(self, link: Path) -> Path:
        goal = Path(os.path.realpath(link))
        inside = goal.is_relative_to(self.root.resolve())
        return Path(os.path.relpath(goal, link.parent.resolve())) if inside else goal


def _used(script: Path, skip: Callable[[Path], bool]) -> Iterator[tuple[Path, bool]]:
    """Yield a single file and all that comes with it, each with whether the digest covers it."""
    home, found, pending = script.parent, {script: True}, [script]
    beside: dict[str, list[Path]] = {}
    with suppress(OSError):
        for path in home.iterdir():
            beside.setdefault(path.name.partition(".")[0], []).append(path)
    while pending:
        user = pending.pop()
        for module, certain in _modules(user, home, beside):
            in_digest = certain and found[user]
            for path in [] if skip(module) else walk(module, skip) if module.is_dir() else [module]:
                if path.is_file() and (path not in found or in_digest > found[path]):
                    found[path] = in_digest
                    pending.append(path)
    if script_header(script) is None:
        found = dict.fromkeys(requirement_files(home), False) | found
    yield from found.items()


def _modules(user: Path, home: Path, beside: dict[str, list[Path]]) -> Iterator[tuple[Path, bool]]:
    """Yield what a file's imports find in `home`, each with whether it is surely what they load.

    A module with a standard one's name, or a folder with no module at its top, may lose to another.
    """
    for name in imported_names(user, relative=user.parent == home) - {"upcard"}:
        for path in beside.get(name, ()):
            if name in sys.stdlib_module_names:
                if path.suffix == ".py" and replaces_standard_module(path, [read_source(user)]):
                    yield path, False
            elif path.name == f"{name}.py" or path.suffix in _COMPILED:
                yield path, name != "__init__"
            elif path.name == name and path.is_dir():
                if any(each.suffix in (".py", *_COMPILED) for each in path.glob("*")):
                    yield path, True
                elif any(path.glob("*/*.py")):
                    yield path, False


def copy_code(entry: Entry, copy: Path) -> Program:
    """Copy the bot into the new folder `copy`, so that an edit during a run changes nothing.

    The program's entry has the digest of the copy.
    """
    if entry.kind in ("house", "remote"):
        return Program(entry)
    source = Path(entry.source)
    try:
        stored = BotFiles.as_stored(source, entry.digest) if entry.digest else None
        files = stored or BotFiles.of(source)
    except InputError as error:
        return Program(replace(entry, digest=""), problem=str(error))
    entry = replace(entry, digest=files.copy_to(copy).digest)
    return folder_program(entry, copy) if files.is_folder else Program(entry, copy, source.name)


def check_no_shared_code(programs: Sequence[Program]) -> None:
    """Refuse a single file whose imports would take another bot's code into its sandbox.

    An author's v2.py may extend v1.py, but only the user knows whether the two have one author.
    """
    sources = {Path(each.entry.source) for each in programs if each.folder}
    for program in programs:
        if program.folder and program.is_loose:
            source = Path(program.entry.source)
            taken = (source.parent / path for path in list_files(program.folder))
            places = {place for path in taken for place in (path, *path.parents)}
            if others := sources & places - {source, *source.parents}:
                raise InputError(
                    one_line(f"{source.name} imports {min(others).name}, which is another bot."),
                    hint=f"If both are yours, add {flag('sandbox', False)}. For a folder of "
                    f"different authors' bots, use {flag('entries')}.",
                )


def files_to_upload(bot: Entry, scratch: Path) -> dict[str, Path]:
    """Return the bot's files, by the path that each has in the upload. Raises InputError.

    An upload holds only files. So a bot.toml, written in `scratch`, carries the parameters and
    the name of the main script, and an empty folder gets a placeholder.
    """
    if bot.kind == "house":
        kind = house_bot(bot.source)
        (scratch / "bot.py").write_text(f"from {kind.__module__} import {kind.__name__}\n")
        files, script = {"bot.py": scratch / "bot.py"}, ""
    else:
        files = _own_files(bot, scratch)
        script = Path(bot.source).name if bot.kind == "file" else ""
    if script.lower().startswith("test") and "bot.py" in files:
        raise InputError(
            f"{script} imports bot.py. If that is the bot, submit it or its folder. "
            f"Otherwise rename {script}, and submit again."
        )
    if settings_of(bot) or (script and (len(files) > 1 or not script.lower().endswith(".py"))):
        manifest = next((name for name in files if name.lower() == "bot.toml"), "bot.toml")
        parameters = ",".join(settings_of(program_in_place(bot).configured))
        settings = {"script": script, "parameters": parameters}.items()
        text = "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings if v)
        if bot.kind == "folder" and manifest in files:
            own = read_text(files[manifest], limits.SETTINGS_FILE_BYTES)
            text += re.sub(r"(?im)^\s*parameters\s*=.*\n?", "", own)
        files[manifest] = scratch / "bot.toml"
        files[manifest].write_text(text, encoding="utf-8")
    return files


def largest_files(files: Mapping[str, Path]) -> str:
    """Return a sentence that names the five largest files, for an upload that is too large."""
    named = []
    for size, name in nlargest(5, ((path.stat().st_size, name) for name, path in files.items())):
        mib = size / limits.MIB
        named.append(f"{name} ({mib:,.1f} MiB)" if mib >= 0.1 else f"{name} ({size:,} bytes)")
    return one_line(f"Its largest files are {', '.join(named)}.")


def _own_files(bot: Entry, scratch: Path) -> dict[str, Path]:
    own, files = BotFiles.of(Path(bot.source)), {}
    for name in own.paths:
        path = own.root / name
        if name.parts[-3:-1] == ("node_modules", ".bin"):
            continue  # These are links that only npm uses.
        # A link to another of the bot's files is sent as a copy of that file.
        inside = path.is_file() and path.resolve().is_relative_to(own.root.resolve())
        if own.is_folder and not inside:
            raise InputError(f"{path} is a link, which an arena refuses. Put a copy in its place.")
        files[name.as_posix()] = path
    (placeholder := scratch / ".keep").touch()
    return files | {(folder / ".keep").as_posix(): placeholder for folder in own.empty_folders}
