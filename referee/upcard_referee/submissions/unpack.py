"""Turn one person's files, archives and notebooks into a bot that can be launched."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from upcard_referee.bots.spec import split_parameters
from upcard_referee.errors import InputError
from upcard_referee.submissions.archives import (
    UNSUPPORTED_SUFFIXES,
    ArchiveLimits,
    Budget,
    archive_stem,
    extract,
    is_archive,
)
from upcard_referee.submissions.main_file import (
    STANDARD_NAMES,
    choose_main,
    is_document,
    list_files,
    listed,
    package_launcher,
    scripts_among,
)
from upcard_referee.submissions.notebook import convert_notebook
from upcard_referee.text import one_line


@dataclass(frozen=True)
class FoundBot:
    path: Path
    """A .py file, or a folder with bot.py or bot.toml."""
    main: str
    """The file that plays, as its author knows it."""
    script: Path | None
    """The Python file that plays, or None if the author's bot.toml says what does."""
    left_out: tuple[str, ...] = ()
    """What was handed in and is no part of the bot."""


def needs_unpacking(name: str) -> bool:
    return is_archive(name) or name.lower().endswith((".ipynb", *UNSUPPORTED_SUFFIXES))


def unpack_bot(source: Path, into: Path, limits: ArchiveLimits | None = None) -> FoundBot:
    """Find the bot in a script, a notebook, an archive or a folder. Raises InputError.

    `source` is never changed. A bot that cannot play where it lies is written to `into`, which
    must be a new or empty folder.
    """
    return find_bot(source, into, Budget(limits or ArchiveLimits()))


@contextmanager
def unpacked_argument(given: str, say: Callable[[str], object]) -> Iterator[str]:
    """Yield a BOT argument as it is, or if it is an archive or a notebook, the bot inside it."""
    path, parameters = split_parameters(given)
    source = Path(path)
    if not (needs_unpacking(path) and os.path.isfile(path)):  # noqa: PTH113 - any length of name
        yield given
        return
    with tempfile.TemporaryDirectory(prefix="upcard-") as scratch:
        found = unpack_bot(source, Path(scratch, "bot"))
        say(one_line(f"{source.name}: the bot is {found.main}."))
        if found.left_out:
            say(one_line(f"Left out: {', '.join(found.left_out)}."))
        yield f"{found.path}:{parameters}" if parameters else str(found.path)


def find_bot(source: Path, into: Path, budget: Budget) -> FoundBot:
    if not source.is_dir():
        if source.suffix.lower() == ".py":
            return FoundBot(source, source.name, source)
        return assemble_bot({Path(source.name): source}, into, budget)
    if not os.access(source, os.R_OK | os.X_OK):
        return FoundBot(source, "bot.py", None)  # It is entered, and forfeits with the reason.
    files = list_files(source)
    main = choose_main(source, files)
    if main is None and not any(needs_unpacking(path.name) for path in files):
        main = _only_script(files)
    found = _playable_as_it_is(source, files, main) if main else None
    if main and found and not package_launcher(source, main):
        return found
    return assemble_bot({path: source / path for path in files}, into, budget)


def assemble_bot(files: Mapping[Path, Path], into: Path, budget: Budget) -> FoundBot:
    """Copy the files into `into`, each under the relative path that is its key, and find the bot.

    Archives and notebooks are opened only until a bot is found, so one that holds a bot's data
    stays as it is.
    """
    _copy(files, into, budget)
    left_out: list[str] = []
    notebooks: dict[Path, str] = {}
    archive_names: dict[Path, str] = {}
    for depth in count(1):
        main = choose_main(into, present := list_files(into))
        if main is None and (converted := _convert_notebooks(into, present, left_out)):
            notebooks |= converted
            main = choose_main(into, present := list_files(into))
        archives = [path for path in present if is_archive(path.name)]
        if main or not archives:
            break
        if depth > budget.limits.depth:
            raise InputError(
                f"Archives lie more than {budget.limits.depth} deep inside each other. "
                "Pack the bot's folder just once."
            )
        for path in archives:
            folder = _unused(into / path.with_name(archive_stem(path.name).strip(". ") or "bot"))
            left_out += [f"{link} (a link)" for link in extract(into / path, folder, budget)]
            (into / path).unlink()
            archive_names[folder.relative_to(into)] = path.name
    main = main or _only_script(present)
    if launcher := package_launcher(into, main):
        script, text = launcher
        (into / script).write_text(text, encoding="utf-8")
        found = _with_manifest(into, [*present, script], script)
    else:
        found = _playable_as_it_is(into, present, main) or _with_manifest(into, present, main)
    name = _as_handed_in(notebooks.get(main, main.as_posix()), archive_names)
    left_out += [_as_handed_in(each, archive_names) for each in found.left_out]
    return replace(found, main=name, left_out=tuple(left_out))


def _as_handed_in(path: str, archive_names: Mapping[Path, str]) -> str:
    """Name each folder that an archive was unpacked into after that archive: hw.zip/hw/bot.py."""
    parts = Path(path).parts
    return "/".join(archive_names.get(Path(*parts[:n]), part) for n, part in enumerate(parts, 1))


def _copy(files: Mapping[Path, Path], into: Path, budget: Budget) -> None:
    try:
        into.mkdir(parents=True, exist_ok=True)
        for name, path in files.items():
            if not is_archive(name.name):  # An archive counts by what it unpacks to.
                budget.spend("The submission", size=path.stat().st_size, files=1)
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, into / name)
            (into / name).chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    except OSError as error:
        raise InputError(
            f"Cannot read {one_line(str(error.filename))}: {error.strerror}."
        ) from None


def _convert_notebooks(folder: Path, files: list[Path], left_out: list[str]) -> dict[Path, str]:
    """Replace each notebook by a script, and return the notebooks' names by their scripts."""
    names: dict[Path, str] = {}
    for path in files:
        if path.suffix.lower() != ".ipynb":
            continue
        converted = convert_notebook(folder / path)
        (folder / path).unlink()
        written = {path.with_name(name): text for name, text in converted.files.items()}
        for name, text in written.items():
            if not (folder / name).exists():
                (folder / name).write_text(text, encoding="utf-8")
        names |= dict.fromkeys(written, path.as_posix())
        script = _unused(folder / path.with_suffix(".py"))
        script.write_text(converted.script, encoding="utf-8")
        names[script.relative_to(folder)] = path.as_posix()
        if cells := ", ".join(map(str, converted.trimmed_cells)):
            left_out.append(f"trials and charts in {path.as_posix()} (code cells: {cells})")
    return names


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not each.exists())


def _only_script(files: list[Path]) -> Path:
    """Return a lone script that has no visible bot class. Running it will show what is wrong."""
    scripts = scripts_among(files)
    if len(scripts) == 1:
        return scripts[0]
    if scripts:
        raise InputError(
            f"None of the .py files defines a subclass of upcard.Bot ({listed(scripts)}). "
            "Name the main one bot.py."
        )
    if packed := [path for path in files if path.name.lower().endswith(UNSUPPORTED_SUFFIXES)]:
        raise InputError(f"Upcard cannot open {listed(packed)}. Pack the bot as a zip.")
    raise InputError(
        f"There is no bot.py, bot.toml or other .py file to play, only {listed(files)}."
        if files
        else "There is no bot.py, bot.toml or other file in it."
    )


def _playable_as_it_is(folder: Path, files: list[Path], main: Path) -> FoundBot | None:
    """Return the bot if it is a lone script, or a standard folder that holds all it may need."""
    needed = [path for path in files if not is_document(path)]
    is_manifest = main.name.lower() == "bot.toml"
    script = None if is_manifest else folder / main
    if main.name.lower() in STANDARD_NAMES:
        outside = [path for path in files if not path.is_relative_to(main.parent)]
        if is_manifest or all(map(is_document, outside)):
            return FoundBot(folder / main.parent, main.as_posix(), script, _names(outside))
    elif needed == [main]:
        others = [path for path in files if path != main]
        return FoundBot(folder / main, main.as_posix(), script, _names(others))
    return None


def _with_manifest(folder: Path, files: list[Path], main: Path) -> FoundBot:
    """Write a bot.toml that names the script, in the smallest folder that holds all it may need."""
    root = Path(os.path.commonpath([path.parent for path in files if not is_document(path)]))
    script = json.dumps(main.relative_to(root).as_posix(), ensure_ascii=False)
    manifest = f"script = {script}\n".encode(errors="replace")
    (folder / root / "bot.toml").write_bytes(manifest)
    outside = [path for path in files if not path.is_relative_to(root)]
    return FoundBot(folder / root, main.as_posix(), folder / main, _names(outside))


def _names(paths: list[Path]) -> tuple[str, ...]:
    return tuple(path.as_posix() for path in paths)
