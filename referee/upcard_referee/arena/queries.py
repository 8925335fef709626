"""The work for entrants that reads many games or files. It runs in the query process."""

import json
import subprocess
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from upcard_referee.arena import upload
from upcard_referee.arena.errors import BadRequestError, NotFoundError, fault_detail
from upcard_referee.bots.archives import ArchiveLimits
from upcard_referee.errors import InputError
from upcard_referee.records.as_json import game_json
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.privacy import Reader, visible_to
from upcard_referee.store import arenas
from upcard_referee.store.reader import Store, open_store
from upcard_referee.submissions.unpack import unpack_bot
from upcard_referee.text import one_line, some_of
from upcard_referee.web.listings import summarize

DOWNLOAD_GAMES = 20_000
_SHOWN_GAMES = 10
_LIST_PACKAGES = """
import importlib.metadata as m, json, platform
found = {each.name: each.version for each in m.distributions() if each.name}
packages = dict(sorted(found.items(), key=lambda item: item[0].lower()))
print(json.dumps({"python": platform.python_version(), "packages": packages}))
"""


def summary(path: Path, rank_by: str) -> str:
    return json.dumps(summarize(path, private=False, rank_by=rank_by or None))


def game(path: Path, own_bots: list[int], game_id: int) -> str:
    with open_store(path) as store:
        record = visible_to(Reader(own_bots), _stored(store, game_id))
        return json.dumps(game_json(record, store.conditions.rules, store.bots()))


def download(path: Path, own_bots: list[int], game_id: int | None, out: Path) -> tuple[int, int]:
    """Write an entrant's games to a file. Return how many were written and left out."""
    with open_store(path) as store:
        if game_id is not None:
            pairing = _stored(store, game_id).pairing
            return arenas.copy_for_entrant(store, out, own_bots, [pairing]), 0
        games = arenas.games_by_pairing(store, own_bots)
        before = accumulate(games.values(), initial=0)
        chosen = [p for p, n in zip(games, before, strict=False) if n < DOWNLOAD_GAMES]
        left_out = sum(games.values()) - sum(games[pairing] for pairing in chosen)
        return arenas.copy_for_entrant(store, out, own_bots, chosen), left_out


def own_output(path: Path, bot: int) -> dict[str, Any]:
    """Return one bot's latest faults and notes, which only its owner may see."""
    with open_store(path) as store:
        bots, pairings = store.bots(), list(arenas.games_by_pairing(store, [bot]))

        def latest(table: Literal["faults", "notes"]) -> Iterator[tuple[GameRecord, Any]]:
            for id_ in arenas.latest_games_with(store, table, bot, pairings, _SHOWN_GAMES):
                record = visible_to(Reader([bot]), _stored(store, id_))
                opponents = [bots[seat.bot].name for seat in record.seats if seat.bot != bot]
                yield record, {"game": id_, "opponents": opponents}

        faults = [
            {**game, "kind": f.kind, "message": one_line(f.message), "detail": fault_detail(f)}
            for record, game in latest("faults")
            for f in record.faults
            if record.seats[f.seat].bot == bot
        ]
        notes = [
            {**game, "notes": [note._asdict() for note in record.notes]}
            for record, game in latest("notes")
        ]
    return {"faults": faults, "notes": notes, "limit": _SHOWN_GAMES}


@cache
def environment(python: Path) -> dict[str, Any]:
    """Return the version of the bots' Python, and its packages."""
    asked = subprocess.run(
        [python, "-P", "-c", _LIST_PACKAGES], stdin=subprocess.DEVNULL, capture_output=True
    )
    return dict(json.loads(asked.stdout))


def find_bot(
    dropped: Path, scratch: Path, limits: upload.UploadLimits
) -> tuple[dict[str, Path], list[str]]:
    """Find the bot among files from a browser, as `upcard submit` would. Also return remarks."""
    first, *others = dropped.iterdir()
    source = dropped if others else first
    try:
        found = unpack_bot(source, scratch / "bot", ArchiveLimits(limits.unpacked, upload.FILES))
        bot = Entry(0, "", "folder" if found.path.is_dir() else "file", str(found.path))
        files = upload.checked_files(bot, scratch, limits)
    except InputError as error:  # The message must not show where the arena keeps its files.
        text = str(error).replace(f"{dropped}/", "").replace(f"{scratch}/", "")
        raise BadRequestError(text.replace(str(dropped), "The upload")) from None
    roots = dropped.resolve(), scratch.resolve()
    if not all(any(map(path.resolve().is_relative_to, roots)) for path in files.values()):
        raise BadRequestError("The bot names a file that is not in the upload. Send it as a zip.")
    is_obvious = found.path == source and not source.is_dir()
    remarks = [] if is_obvious else [found.remark or f"The bot is {found.main}."]
    if found.left_out:
        remarks.append(f"Left out: {some_of(found.left_out, 20)}.")
    return files, remarks


def _stored(store: Store, game_id: int) -> GameRecord:
    if game_id < 2**63 and (record := store.game(game_id)):  # SQLite has no larger numbers.
        return record
    raise NotFoundError(f"There is no game {game_id}, or its deal is not over yet.")
