"""Choose the files that `submit` sends to an arena."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from upcard.bots import house_bot
from upcard_referee import limits
from upcard_referee.bots.code_copy import contents_of
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.spec import settings_of
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.text import one_line, read_text

_LARGEST_NAMED = 5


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
    if settings_of(bot) or (script and len(files) > 1):
        manifest = next((name for name in files if name.lower() == "bot.toml"), "bot.toml")
        existing = files.get(manifest) if bot.kind == "folder" else None
        files[manifest] = _write_manifest(bot, script, existing, scratch / "bot.toml")
    return files


def largest_files(files: Mapping[str, Path]) -> str:
    """Return a sentence that names the largest files, for an upload that is too large."""
    sizes = sorted(((path.stat().st_size, name) for name, path in files.items()), reverse=True)
    named = [f"{name} ({_size(size)})" for size, name in sizes[:_LARGEST_NAMED]]
    return one_line(f"Its largest files are {', '.join(named)}.")


def _size(size: int) -> str:
    return f"{size / limits.MIB:,.1f} MiB" if size >= limits.MIB // 10 else f"{size:,} bytes"


def _own_files(bot: Entry, scratch: Path) -> dict[str, Path]:
    contents, files = contents_of(Path(bot.source)), {}
    for path in [*contents.code, *contents.data]:
        if path.parts[-3:-1] == ("node_modules", ".bin"):
            continue  # These are links that only npm uses.
        # A link to another of the bot's files is sent as a copy of that file.
        inside = path.is_file() and path.resolve().is_relative_to(contents.root.resolve())
        if bot.kind == "folder" and not inside:
            raise InputError(f"{path} is a link, which an arena refuses. Put a copy in its place.")
        files[path.relative_to(contents.root).as_posix()] = path
    (placeholder := scratch / ".keep").touch()
    for folder in contents.empty_folders:
        files[(folder / ".keep").relative_to(contents.root).as_posix()] = placeholder
    return files


def _write_manifest(bot: Entry, script: str, existing: Path | None, target: Path) -> Path:
    parameters = ",".join(settings_of(program_in_place(bot).configured))
    settings = {"script": script, "parameters": parameters}
    text = "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items() if v)
    if existing:
        own = read_text(existing, limits.SETTINGS_FILE_BYTES)
        text += re.sub(r"(?im)^\s*parameters\s*=.*\n?", "", own)
    target.write_text(text, encoding="utf-8")
    return target
