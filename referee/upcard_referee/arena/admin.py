"""The organizer's commands. They work on the folder, whether or not the arena is running."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from upcard_referee import console
from upcard_referee.arena.deadline import EXAMPLE, Deadline, iso_time, plain_time
from upcard_referee.arena.folder import UPLOADED, CurrentBot, Folder, Layout, changing, open_folder
from upcard_referee.arena.invitations import Invitation
from upcard_referee.errors import InputError
from upcard_referee.records.game import checked_name
from upcard_referee.store import arenas
from upcard_referee.store.arenas import Entrant, open_entrants
from upcard_referee.store.files import replacing
from upcard_referee.store.lock import has_writer
from upcard_referee.store.reader import open_store
from upcard_referee.text import one_line, plural

NONE = "none"
"""What the organizer types to clear a deadline, an extension, an alias or the house bots."""


def revoke(path: Path, names: Iterable[str]) -> list[str]:
    """Return the lines to show the organizer, as the functions below do."""
    with changing(path) as folder:
        for entrant in (entrants := folder.named(names)):
            folder.entrants.change(entrant.id, token_hash=None)
    news = "is revoked. Any bot of theirs stays in play until withdrawn."
    return [f"The token of {entrant.name} {news}" for entrant in entrants]


def withdraw(path: Path, names: Iterable[str]) -> list[str]:
    with changing(path) as folder:
        bots = {entrant.id: bot for entrant, bot, _ in folder.roster()}
        for entrant in (entrants := folder.named(names)):
            if not (bot := bots[entrant.id]):
                raise InputError(f"{entrant.name} has no bot in play, so nothing was withdrawn.")
            folder.entrants.change(entrant.id, withdrawn=bot.version)
    news = "is withdrawn. They can enter another while their token works."
    return [f"The bot of {entrant.name} {news}" for entrant in entrants]


def remove(path: Path, names: Iterable[str]) -> list[str]:
    """Their games stay, since they are their opponents' games too."""
    cleared = {"token_hash": None, "alias": None, "email": "", "members": (), "removed": True}
    with changing(path) as folder:
        for entrant in (entrants := folder.named(names)):
            folder.entrants.change(entrant.id, name=f"(removed {entrant.id})", **cleared)
    news = "is removed. Their old games stay on record, without their name."
    return [f"{entrant.name} {news}" for entrant in entrants]


def rename(path: Path, name: str, given: str) -> list[str]:
    entrant = _change_name(path, name, "name", new_name := checked_name(given))
    public = f" The public pages still show {entrant.alias}." if entrant.alias else ""
    return [f"{entrant.name} is now {new_name}.{public}"]


def set_alias(path: Path, name: str, given: str) -> list[str]:
    alias = None if _is_none(given) else checked_name(given)
    entrant = _change_name(path, name, "alias", alias)
    return [f"The public pages show {entrant.name} as {alias or entrant.name}."]


def set_closed(path: Path, closed: bool) -> list[str]:
    with changing(path) as folder:
        folder.entrants.remember(closed=closed)
        if closed:
            return ["Entries are closed. The bots in play finish their games."]
        if (deadline := folder.deadline()) and not deadline.allows(time.time()):
            clear = folder.command("deadline", NONE)
            return [f"The deadline of {deadline} still keeps entries closed. To lift it: {clear}"]
        return ["Entries are open."]


def set_deadline(path: Path, text: str) -> list[str]:
    deadline = None if _is_none(text) else Deadline.parse(text)
    with changing(path) as folder:
        folder.entrants.remember(deadline=deadline)
        if deadline is None:
            return ["There is no deadline now.", *_closed_anyway(folder)]
        return [f"The deadline is {deadline}, {_time_left(deadline)}.", *_closed_anyway(folder)]


def extend(path: Path, name: str, text: str) -> list[str]:
    with changing(path) as folder:
        (entrant,) = folder.named([name])
        if _is_none(text):
            folder.entrants.change(entrant.id, extension=None)
            return [f"{entrant.name} has no extension now."]
        if not (deadline := folder.deadline()):
            start = folder.command("deadline")
            raise InputError(f"There is no deadline to extend. Set one first: {start} {EXAMPLE}")
        extension = Deadline.parse(text, deadline.zone)
        if extension.at <= deadline.at:
            raise InputError(f"An extension must be later than the deadline, {deadline}.")
        folder.entrants.change(entrant.id, extension=extension)
        news = f"{entrant.name} has until {extension}, {_time_left(extension)}."
        return [news, *_closed_anyway(folder)]


def overview(path: Path) -> dict[str, Any]:
    with open_folder(path) as folder:
        deadline = folder.deadline()
        zone = deadline.zone if deadline else None
        return {
            "running": has_writer(folder.layout.games),
            "closed": folder.why_closed(None, time.time()) is not None,
            "deadline": deadline and iso_time(*deadline),
            "time_zone": zone,
            "house": list(folder.entrants.remembered().house),
            "entrants": [_describe(folder.layout, each, zone) for each in folder.roster()],
        }


def back_up(path: Path, target: Path) -> None:
    """Copy the games first. Code and entrants are added before the games that refer to them."""
    if os.path.lexists(target):
        raise InputError(f"{target} exists already. Give the name of a new folder.")
    with suppress(OSError):  # `replacing` says what is wrong.
        target.parent.mkdir(parents=True, exist_ok=True)
    with open_folder(path) as folder, replacing(target) as draft:
        folder.current_bots()  # Damaged code must not be taken for a good backup.
        source, copy, bots = folder.layout, Layout(draft), {}
        draft.mkdir(0o700)
        if source.games.exists():
            with open_store(source.games) as store:
                bots = store.bots()
                arenas.copy_file(store.db, copy.games)
        for bot in bots.values():
            if bot.kind in UPLOADED and source.code_of(bot).exists():
                shutil.copytree(source.code_of(bot), copy.code_of(bot), symlinks=True)
        arenas.copy_file(folder.entrants.db, copy.entrants)
        with open_entrants(copy.entrants) as entrants:
            entrants.remember(newest_bot=max(bots, default=0))


def _describe(layout: Layout, current: CurrentBot, zone: str | None) -> dict[str, Any]:
    entrant, bot, late = current
    return {
        "name": entrant.name,
        "alias": entrant.alias,
        "email": entrant.email or None,
        "members": [name for name, _ in entrant.members],
        "revoked": entrant.token_hash is None,
        "version": bot and bot.version,
        "code": str(layout.code_of(bot)) if bot and bot.kind in UPLOADED else None,
        "submitted_at": bot and iso_time(bot.entered_at, zone),
        "late": late,
        "extension": entrant.extension and iso_time(entrant.extension[0], zone),
    }


def _change_name(path: Path, name: str, field: str, value: str | None) -> Entrant:
    with changing(path) as folder:
        (entrant,) = folder.named([name])
        shown = value or entrant.name
        if use := folder.names_in_use(but=entrant).get(shown.casefold()):
            raise InputError(f"The name {shown} is {use}. Choose another.")
        folder.entrants.change(entrant.id, **{field: value})
    return entrant


def _is_none(text: str) -> bool:
    return text.strip().lower() in (NONE, "")


def _time_left(deadline: Deadline) -> str:
    hours = (deadline.at + 60 - time.time()) / 3600
    if hours <= 0:
        return "which has passed"
    return f"in {hours:.1f} hours" if hours < 48 else f"in {hours / 24:.0f} days"


def _closed_anyway(folder: Folder) -> list[str]:
    news = f"Entries are closed to everyone until you run: {folder.command('open')}"
    return [news] if folder.entrants.remembered().closed else []


def print_tokens(invitations: Sequence[Invitation], *, as_json: bool, as_csv: bool) -> None:
    if as_json:
        print(json.dumps({entrant.name: token for entrant, token in invitations}))
    elif as_csv:
        sys.stdout.buffer.write(_tokens_csv(invitations))
    elif invitations:
        _print_columns(
            [(entrant.name, token, entrant.alias or "") for entrant, token in invitations]
        )
    sys.stdout.flush()
    if invitations:
        console.say("Hand these out now: only their hashes are kept.")


def print_overview(overview: Mapping[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(overview))
        return
    rows = [_overview_row(entrant) for entrant in overview["entrants"]]
    headings = [key for key in (rows[0] if rows else ()) if any(row[key] for row in rows)]
    if rows:
        _print_columns([headings, *([row[each] or "-" for each in headings] for row in rows)])
        print()
    entries = "closed" if overview["closed"] else "open"
    state = "running" if overview["running"] else "not running"
    print(f"{plural(len(rows), 'entrant')}. Entries are {entries}, and the arena is {state}.")
    if overview["deadline"]:
        print(f"The deadline is {plain_time(overview['deadline'])}.", end=" ")
    if overview["deadline"] or "Submitted" in headings:
        print(f"Times are in {overview['time_zone'] or 'UTC'}.")
    if overview["house"]:
        print(f"House bots: {', '.join(overview['house'])}.")


def _overview_row(entrant: Mapping[str, Any]) -> dict[str, str]:
    """A column is left out if nobody has anything in it."""
    return {
        "Entrant": entrant["name"],
        "Alias": entrant["alias"] or "",
        "Token": "revoked" if entrant["revoked"] else "valid",
        "Version": str(entrant["version"] or "-"),
        "Submitted": plain_time(entrant["submitted_at"] or "") + " (late)" * entrant["late"],
        "Extension": plain_time(entrant["extension"] or ""),
        "Code": entrant["code"] or ("on their own machine" if entrant["version"] else "-"),
        "Members": "; ".join(entrant["members"]),
    }


def _tokens_csv(invitations: Sequence[Invitation]) -> bytes:
    """Each member of a team gets a row with the team's token, so that a mail merge reaches all."""
    from upcard_referee.reports.spreadsheet import csv_bytes

    rows = [
        (entrant.name, token, email, member, entrant.alias or "")
        for entrant, token in invitations
        for member, email in entrant.members or [("", entrant.email)]
    ]
    headings = "name", "token", "email", "member", "alias"
    used = [at for at in range(len(headings)) if at < 2 or any(row[at] for row in rows)]
    return csv_bytes([headings[at] for at in used], [[row[at] for at in used] for row in rows])


def _print_columns(rows: Sequence[Sequence[str]]) -> None:
    """Print a table without wrapping or cutting, so that a token or a path can be copied."""
    cells = [list(map(one_line, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True)]
        print("  ".join(padded).rstrip())
