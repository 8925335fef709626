"""Choose where a command reads its games: from a file, or else from an arena."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from upcard_referee.errors import InputError
from upcard_referee.store.lock import has_writer
from upcard_referee.store.reader import Store, tournament_file
from upcard_referee.text import command_line

if TYPE_CHECKING:
    from upcard_referee.net.arena_client import ArenaClient


class Login(NamedTuple):
    """How to reach an arena. It may come from the environment, so a FILE takes precedence."""

    server: str | None = None
    token: str | None = None
    plaintext: bool = False

    def arena(self) -> ArenaClient:
        if not self.server:
            raise InputError("Give a tournament's FILE, or an arena's --server and --token.")
        # This is imported late because gRPC is slow to load.
        from upcard_referee.net.arena_client import ArenaClient

        return ArenaClient(*self)


@contextmanager
def games_asked_for(
    file: Path | None, game_id: int | None, login: Login, *, every_game: bool = False
) -> Iterator[tuple[Path, int | None]]:
    """Yield the file to read and the game in it. With an arena, a lone number means a game."""
    word = str(file)
    if login.server and game_id is None and word.isdecimal() and len(word) < 19:
        file, game_id = (file, None) if Path(word).is_file() else (None, int(word))
    if file is not None:
        yield tournament_file(file), game_id
    else:
        with login.arena().games(None if every_game else game_id) as download:
            yield download, game_id


def command_to_go_on(store: Store) -> str | None:
    """Return the command that plays a file's remaining games, unless they are being played."""
    if has_writer(store.path) or store.kind not in ("tournament", "duel", "grading"):
        return None
    if store.kind == "grading":
        return command_line("upcard", "grade", "--out", store.path.parent)
    return command_line("upcard", "resume", store.path)
