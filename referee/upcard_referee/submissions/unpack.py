"""Find the bot among one person's files and archives, and arrange them so that it can be launched.

The bot.toml, bot.py or bot.ipynb that is nearest the top plays, or else the one file that defines
a bot. If two have an equal claim, both are named and neither plays.
"""

import json
import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from upcard_referee.bots.archives import (
    UNSUPPORTED_SUFFIXES,
    ArchiveLimits,
    Budget,
    archive_stem,
    extract,
    holds_code,
    is_archive,
)
from upcard_referee.bots.files import list_files
from upcard_referee.bots.source import bot_classes, code_cells, imported_names, is_code
from upcard_referee.bots.spec import is_eaai_entry, split_parameters
from upcard_referee.errors import InputError
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import one_line, some_of

STANDARD_NAMES = "bot.toml", "bot.py", "bot.ipynb"
_TEST = re.compile(r"(?i)(.*/)?(tests?/.*|(setup|conftest|noxfile|tests?|test_.*|.*_tests?)\.py)")
_SPARE = re.compile(r"(?i)(.*/)?(old\d*|backups?|examples?|starter|docs|opponents)/.*")
"""The folders that are searched last."""
_DOCUMENT = re.compile(
    r"(?i).*\.(pdf|docx?|odt|rtf|pages|pptx?|md)|(readme|license)(\.txt)?|\.git(ignore|attributes)"
)


@dataclass(frozen=True)
class FoundBot:
    path: Path
    """A script, a notebook, or a folder with one of the standard names in it."""
    main: str
    """The file that plays, as its author knows it."""
    left_out: tuple[str, ...] = ()
    """What was handed in and is no part of the bot."""
    passed_over: tuple[str, ...] = ()
    """The other files that its author may have meant to play."""

    @property
    def remark(self) -> str:
        others = some_of(self.passed_over)
        return one_line(f"{self.main} plays, and not {others}.") if others else ""


def needs_unpacking(name: str) -> bool:
    return is_archive(name) or name.lower().endswith(UNSUPPORTED_SUFFIXES)


def is_document(path: Path) -> bool:
    """Return True for a report or the like, which is handed in with a bot but is no part of it."""
    return bool(_DOCUMENT.fullmatch(path.name))


def unpack_bot(source: Path, into: Path, limits: ArchiveLimits | None = None) -> FoundBot:
    """Find the bot in a script, a notebook, an archive or a folder. Raises InputError.

    `source` is never changed. A bot that cannot play where it lies is written to `into`, which
    must be a new or empty folder.
    """
    budget = Budget(limits or ArchiveLimits())
    if source.is_dir():
        return bot_in_folder(source, into, budget)
    if is_code(source):
        return FoundBot(source, source.name)
    return assemble_bot({Path(source.name): source}, into, budget)


@contextmanager
def unpacked_argument(given: str, say: Callable[[str], object]) -> Iterator[str]:
    """Yield a BOT argument as it is, or if it is an archive, the bot inside it."""
    path, parameters = split_parameters(given)
    if not (needs_unpacking(path) and os.path.isfile(path)):  # noqa: PTH113 - any length of name
        yield given
        return
    with temporary_folder() as scratch:
        found = unpack_bot(Path(path), scratch / "bot")
        say(found.remark or one_line(f"The bot is {found.main}."))
        if found.left_out:
            say(one_line(f"Left out: {', '.join(found.left_out)}."))
        yield f"{found.path}:{parameters}" if parameters else str(found.path)


def bot_in_folder(folder: Path, into: Path, budget: Budget) -> FoundBot:
    """A standard folder plays where it lies. Any other is copied to `into`."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return FoundBot(folder, "bot.py")  # It is entered, and forfeits with the reason.
    files = list_files(folder)
    main, others = _choose_main(folder, files)
    if main and all(_as_typed(path) == path for path in files) and not _launcher(folder, main):
        found = _as_it_is(folder, files, main)
        if found and found.path.is_dir():
            return replace(found, passed_over=_names(others))
    return assemble_bot({path: folder / path for path in files}, into, budget)


def assemble_bot(files: Mapping[Path, Path], into: Path, budget: Budget) -> FoundBot:
    """Copy the files into `into`, each under the relative path that is its key, and find the bot.

    Archives are opened only until a bot is found, so one that holds a bot's data stays as it is.
    """
    _copy(files, into, budget)
    links: list[str] = []
    archive_names: dict[Path, str] = {}
    for depth in count(1):
        main, others = _choose_main(into, present := list_files(into))
        archives = [path for path in present if is_archive(path.name)]
        if main or not archives:
            break
        if depth > budget.limits.depth:
            raise InputError(
                f"Archives lie more than {budget.limits.depth} deep inside each other.",
                hint="Pack the bot's folder just once.",
            )
        for path in archives:
            folder = _unused(into / path.with_name(archive_stem(path.name).strip(". ") or "bot"))
            links += [f"{link} (a link)" for link in extract(into / path, folder, budget)]
            (into / path).unlink()
            archive_names[folder.relative_to(into)] = path.name
    if not main and is_eaai_entry(into):
        main = Path(
            os.path.commonpath([p.parent for p in present if not is_document(p)]), "bot.toml"
        )
        (into / main).write_bytes(b'protocol = "eaai"\n')
    main = main or _only_script(present)
    if main.suffix.lower() == ".ipynb":
        code_cells(into / main)  # This refuses a file that is no notebook.
    if launcher := _launcher(into, main):
        script, text = launcher
        (into / script).write_text(text, encoding="utf-8")
        found = _with_manifest(into, [*present, script], script)
    else:
        found = _as_it_is(into, present, main) or _with_manifest(into, present, main)

    def as_handed_in(path: Path | str) -> str:
        """Name a folder that an archive was unpacked into after that archive: hw.zip/hw/bot.py."""
        parts = Path(path).parts
        return "/".join(archive_names.get(Path(*parts[:n]), p) for n, p in enumerate(parts, 1))

    left_out = (*links, *map(as_handed_in, found.left_out))
    return FoundBot(found.path, as_handed_in(main), left_out, tuple(map(as_handed_in, others)))


def _choose_main(folder: Path, files: list[Path]) -> tuple[Path | None, list[Path]]:
    """Return the file that plays, if any is a bot, and the other bots that it does not use."""
    files = [path for path in files if not _TEST.fullmatch(path.as_posix())]
    classes = bot_classes(folder, filter(is_code, files))
    own = [path for path in files if not _SPARE.fullmatch(path.as_posix())]
    if not (main := _only_claim(own, classes) or _only_claim(files, classes)):
        return None, []
    if main.name.lower() == "bot.toml":
        return main, []
    others = [*classes, *(path for path in own if holds_code(folder / path))]
    others = [path for path in others if path != main]
    imported = imported_names(folder / main, relative=True) if others else set()
    return main, [p for p in others if imported.isdisjoint(p.with_suffix("").parts[-2:])]


def _only_claim(files: list[Path], classes: Mapping[Path, set[str]]) -> Path | None:
    if standard := [path for path in files if path.name.lower() in STANDARD_NAMES]:
        depth = min(len(path.parts) for path in standard)
        nearest = [path for path in standard if len(path.parts) == depth]
        if len({path.parent for path in nearest}) > 1:
            raise InputError(f"There are several bots ({_listed(nearest)}). Keep only one.")
        return min(nearest, key=lambda path: STANDARD_NAMES.index(path.name.lower()))
    bots = [path for path in files if path in classes]
    # A script is the same bot as the notebook that wrote it, or that it was exported from.
    scripts = [path for path in bots if path.suffix.lower() == ".py"]
    if len(scripts) == 1 and all(classes[path] == classes[scripts[0]] for path in bots):
        return scripts[0]
    if len(bots) > 1:
        raise InputError(f"Several files define a bot ({_listed(bots)}). Name the main one bot.py.")
    return bots[0] if bots else None


def _only_script(files: list[Path]) -> Path:
    """Return a lone script that has no visible bot class. Running it will show what is wrong."""
    scripts = [path for path in files if is_code(path) and not _TEST.fullmatch(path.as_posix())]
    if len(scripts) == 1:
        return scripts[0]
    if scripts:
        raise InputError(
            f"None of the files defines a subclass of upcard.Bot ({_listed(scripts)}).",
            hint="Name the main one bot.py.",
        )
    if packed := [path for path in files if path.name.lower().endswith(UNSUPPORTED_SUFFIXES)]:
        raise InputError(f"Upcard cannot open {_listed(packed)}. Pack the bot as a zip.")
    found = f"only {_listed(files)}" if files else "or any other file"
    raise InputError(f"There is no bot.py, bot.toml, script or notebook to play, {found}.")


def _launcher(folder: Path, main: Path) -> tuple[Path, str] | None:
    """Return the path and text of a script that imports `main`, if `main` cannot run as a script.

    That is so when it imports the package that it lies in by name, as in `from mybot import odds`.
    Its author runs it with `python -m`, or installs the package.
    """
    parts = main.with_suffix("").parts
    imported = imported_names(folder / main) if parts[1:] and main.suffix == ".py" else set()
    for at in reversed(range(len(parts) - 1)):
        beside = folder / main.with_name(parts[at])
        if parts[at] not in imported or beside.exists() or beside.with_suffix(".py").exists():
            continue
        if all(part.isidentifier() for part in parts[at:]):
            names = ", ".join(sorted(bot_classes(folder, [main]).get(main, "*")))
            module = ".".join(parts[at:]).removesuffix(".__init__")
            return Path(*parts[:at], "upcard_main.py"), f"from {module} import {names}\n"
    return None


def _as_it_is(folder: Path, files: list[Path], main: Path) -> FoundBot | None:
    """Return the bot if it is a lone file, or a standard folder that holds all it may need."""
    if main.name.lower() in STANDARD_NAMES:
        outside = [path for path in files if not path.is_relative_to(main.parent)]
        if main.name.lower() == "bot.toml" or all(map(is_document, outside)):
            return FoundBot(folder / main.parent, main.as_posix(), _names(outside))
    elif all(is_document(path) for path in files if path != main):
        return FoundBot(folder / main, main.as_posix(), _names(p for p in files if p != main))
    return None


def _with_manifest(folder: Path, files: list[Path], main: Path) -> FoundBot:
    """Write a bot.toml that names the script, in the smallest folder that holds all it may need."""
    root = Path(os.path.commonpath([path.parent for path in files if not is_document(path)]))
    script = json.dumps(main.relative_to(root).as_posix(), ensure_ascii=False)
    (folder / root / "bot.toml").write_bytes(f"script = {script}\n".encode(errors="replace"))
    outside = [path for path in files if not path.is_relative_to(root)]
    return FoundBot(folder / root, main.as_posix(), _names(outside))


def _copy(files: Mapping[Path, Path], into: Path, budget: Budget) -> None:
    try:
        into.mkdir(parents=True, exist_ok=True)
        for name, path in files.items():
            if not is_archive(name.name):  # An archive counts by what it unpacks to.
                budget.spend("The submission", size=path.stat().st_size, files=1)
            (target := into / _as_typed(name)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
            target.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    except OSError as error:
        name_in_error = one_line(str(error.filename))
        raise InputError(f"Cannot read {name_in_error}: {error.strerror}.") from None


def _as_typed(name: Path) -> Path:
    """A Mac stores é as e and an accent, while a keyboard types one character."""
    return Path(unicodedata.normalize("NFC", str(name)))


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not each.exists())


def _names(paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(path.as_posix() for path in paths)


def _listed(paths: Iterable[Path]) -> str:
    return one_line(some_of(_names(paths), 5))
