"""Copy a bot's files before a run, so that an edit during the run changes nothing in it."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from upcard_referee import limits
from upcard_referee.bots.neighbours import Neighbours
from upcard_referee.bots.program import Program, folder_program
from upcard_referee.bots.used_files import UsedFiles, requirement_files, script_header
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.store.schema import is_tournament_file
from upcard_referee.text import decode, some_of

_LEFT_OUT = {".git", ".hg", "__pycache__", "__MACOSX", ".DS_Store", ".hypothesis"}
_LEFT_OUT |= {".mypy_cache", ".pytest_cache", ".ruff_cache"}


@dataclass
class Contents:
    """What belongs in a bot's copy."""

    root: Path
    code: list[Path] = field(default_factory=list)
    """The files that the digest covers."""
    data: list[Path] = field(default_factory=list)
    """The other files, which a bot may rewrite without becoming a new version."""
    empty_folders: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, paths: Iterable[Path], files: list[Path], *, keep_links: bool) -> None:
        """Add to `code` or `data`. Raises InputError past the limits."""
        for path in paths:
            if not (keep_links and path.is_symlink()):
                if path.is_dir():
                    self.empty_folders.append(path)
                    continue
                path.open("rb").close()
                self.size += path.stat().st_size
            files.append(path)
            count = len(self.code) + len(self.data)
            if count > limits.BOT_FOLDER_FILES or self.size > limits.BOT_FOLDER_BYTES:
                raise InputError(
                    f"is over the limit of {limits.BOT_FOLDER_FILES:,} files or "
                    f"{limits.BOT_FOLDER_BYTES // limits.MIB:,} MiB"
                )


def copy_code(entry: Entry, copy: Path, others: Sequence[Entry] = ()) -> Program:
    """Copy the bot into the new folder `copy`. The program's entry has the code's digest.

    `others` are the entries of a sandboxed tournament, whose files this bot must not get.
    """
    if entry.kind in ("house", "remote"):
        return Program(entry)
    source = Path(entry.source)
    try:
        contents = contents_of(source, others)
    except InputError as error:
        return Program(replace(entry, digest=""), problem=str(error))
    copy.mkdir(parents=True)
    for path in contents.empty_folders:
        (copy / path.relative_to(contents.root)).mkdir(parents=True, exist_ok=True)
    hashes = {}
    for path in [*contents.code, *contents.data]:
        name = path.relative_to(contents.root)
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() and entry.kind == "folder":
            hashes[name] = _copy_link(path, contents.root, copy / name)
        else:
            hashes[name] = _copy_file(path, copy / name)
    for folder, _, _ in os.walk(copy):
        Path(folder).chmod(0o755)  # A sandbox may run as another user.
    code = {name: hashes[name] for name in (p.relative_to(contents.root) for p in contents.code)}
    if entry.kind == "folder":
        return folder_program(replace(entry, digest=_digest(code)), copy)
    entry = replace(entry, digest=_file_digest(code, entry, copy))
    return Program(entry, copy, source.name, notices=tuple(contents.notices))


def contents_of(source: Path, others: Sequence[Entry] = ()) -> Contents:
    """List a folder's files, or a single file with what it uses. Raises InputError."""
    contents = Contents(source if source.is_dir() else source.parent)
    try:
        if source.is_dir():
            contents.add(_walk(source), contents.code, keep_links=True)
        else:
            _add_used_files(contents, source, others)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{source} {error}. Keep only what the bot needs.") from None
    contents.code.sort()
    return contents


def bot_files(source: Path) -> list[Path]:
    """Return the files that make up the bot's code."""
    return contents_of(source).code


def _add_used_files(contents: Contents, script: Path, others: Sequence[Entry]) -> None:
    neighbours, withheld = Neighbours(script, others), set()

    def allowed(path: Path, by_wildcard: bool = False) -> bool:
        if path.name in _LEFT_OUT or _is_private(path):
            return False
        if others and (neighbours.own(path) or (by_wildcard and neighbours.may_own(path))):
            withheld.add(path)
            return False
        return True

    used = UsedFiles(script, _walk, allowed)
    contents.add(used.code, contents.code, keep_links=False)
    requirements = requirement_files(script.parent) if script_header(script) is None else []
    for path in [*used.named, *requirements]:
        before = len(contents.data), contents.size
        known = {*contents.code, *contents.data}
        inside = _walk(path) if path.is_dir() else [path]
        # A string may match by chance, so a file that cannot be copied does not stop the bot.
        try:
            wanted = (p for p in inside if p not in known and _is_plain(p) and allowed(p))
            contents.add(wanted, contents.data, keep_links=False)
        except (InputError, OSError):
            del contents.data[before[0] :]
            contents.size = before[1]
            withheld.add(path)
    parents = {parent for path in contents.code + contents.data for parent in path.parents}
    contents.empty_folders += filter(allowed, sorted(used.folders - parents))
    if others:
        copied = {*contents.code, *contents.data} - {*requirements}
        contents.notices += _notices(script, copied, withheld)


def _notices(script: Path, copied: set[Path], withheld: set[Path]) -> Iterator[str]:
    def names(paths: Iterable[Path]) -> list[str]:
        return sorted({path.relative_to(script.parent).parts[0] for path in paths} - {script.name})

    if names(copied):
        yield f"{script.name} takes {some_of(names(copied))} into the sandbox."
    if names(withheld):
        yield (
            f"{script.name} names {some_of(names(withheld))}, which stays out of the sandbox: it "
            "may be another bot's, or is too large. If it is needed, give the bot its own folder."
        )


def _walk(folder: Path) -> Iterator[Path]:
    """Yield a folder's files and links, and each folder that has none."""
    empty = True
    for path in folder.iterdir():
        if path.name in _LEFT_OUT or _is_tournament_file(path):
            continue
        if path.is_symlink() or path.is_file():
            empty = False
            yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            empty = False
            yield from _walk(path)
    if empty:
        yield folder


def _is_plain(path: Path) -> bool:
    return path.is_file() or (path.is_dir() and not path.is_symlink())


def _is_private(path: Path) -> bool:
    """Return True for what may hold a seed, a key or grades, and for a virtual environment."""
    arena = path.parent if path.name.startswith(("entrants.db", "versions", "scratch")) else path
    marks = arena / "entrants.db", path / "pyvenv.cfg", path / "grades.csv"
    if path.name == "grades.csv" or any(map(os.path.exists, marks)):
        return True
    if path.suffix.lower() == ".toml" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            text = decode(file.read(limits.SETTINGS_FILE_BYTES))
            return bool(re.search(r"(?im)^\s*(bots|entries)\s*=", text))
    return _is_tournament_file(path)


def _is_tournament_file(path: Path) -> bool:
    """A tournament file holds a seed, so neither it nor its side files are ever copied."""
    name = path.name.removesuffix("-wal").removesuffix("-shm").removesuffix(".lock")
    main = path.with_name(name or path.name)
    return main.is_file() and is_tournament_file(main)


def _digest(hashes: Mapping[Path, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(hashes):
        digest.update(os.fsencode(name.as_posix()) + b"\0" + hashes[name])
    return digest.hexdigest()


def _file_digest(code: Mapping[Path, bytes], entry: Entry, copy: Path) -> str:
    """Return the digest of a single file with its modules.

    Release 1 copied no compiled module, and in the sandbox no module at all. If the entry's
    stored digest is that of such a copy, cut this copy down to match, so that the run resumes.
    """
    script = Path(Path(entry.source).name)
    pure = {k: v for k, v in code.items() if k.parent.parts or k.suffix.lower() == ".py"}
    for kept in pure, {script: code[script]}:
        if _digest(kept) == entry.digest:
            for name in code.keys() - kept.keys():
                (copy / name).unlink()
            return entry.digest
    return _digest(code)


def _copy_file(source: Path, target: Path) -> bytes:
    """Copy a file with its time and its executable bit, and return its hash."""
    digest, status = hashlib.sha256(), source.stat()
    with source.open("rb") as reading, target.open("wb") as writing:
        while chunk := reading.read(limits.MIB):
            digest.update(chunk)
            writing.write(chunk)
    target.chmod(0o755 if status.st_mode & 0o100 else 0o644)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    return digest.digest()


def _copy_link(link: Path, root: Path, target: Path) -> bytes:
    """Copy a link as a link, so that it cannot carry an outside file into a sandbox."""
    goal = Path(os.path.realpath(link))
    if goal.is_relative_to(root.resolve()):
        goal = Path(os.path.relpath(goal, link.parent.resolve()))
    target.symlink_to(goal)
    return hashlib.sha256(b"link " + os.fsencode(goal)).digest()
