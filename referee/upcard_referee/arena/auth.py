"""Authenticate entrants' remote bots, and disconnect those whose tokens are revoked."""

import asyncio

from grpc import StatusCode

from upcard_referee.arena.folder import Folder
from upcard_referee.arena.ladder import Ladder
from upcard_referee.arena.submissions import Submissions
from upcard_referee.errors import UpcardError
from upcard_referee.net.play_service import RefusedError
from upcard_referee.store.entrants import token_hash

_POLL_SECONDS = 0.2


class Auth:
    def __init__(self, folder: Folder, ladder: Ladder, submissions: Submissions) -> None:
        self._folder = folder
        self._ladder = ladder
        self._submissions = submissions
        self._hello_tokens: dict[int, str | None] = {}
        """The hash of the token in each remote bot's latest Hello, by the bot's id."""

    def find_bot(self, token: str) -> int:
        """Find the bot for a Hello. Reconnecting must not undo an upload or a withdrawal."""
        try:
            entrant = self._folder.owner_of(token_hash(token))
            if not self._ladder.versions_of(entrant):
                self._submissions.enter_remote(entrant, "")
        except UpcardError as error:
            text = str(error).removesuffix(".")
            raise RefusedError(text[0].lower() + text[1:]) from None
        bot = self._ladder.current(entrant)
        if bot is None or bot.kind != "remote":
            state = f"upload, version {bot.version}, is in play" if bot else "bot was withdrawn"
            raise RefusedError(f"your {state}. To enter anew, start `upcard connect` again")
        self._hello_tokens[bot.id] = entrant.token_hash
        return bot.id

    async def watch_admin_changes(self) -> None:
        """Apply each change that the organizer's commands make to the folder, until cancelled."""
        entrants, seen = self._folder.entrants, None
        while True:
            if (change_count := entrants.change_count()) != seen:
                seen = change_count
                self._ladder.apply_admin_changes()
                valid = {entrant.token_hash for entrant in entrants.all()}
                referee = self._ladder.referee
                for bot in referee.remote_bots:
                    if (stream := referee.stream_of(bot)) and self._hello_tokens[bot] not in valid:
                        stream.close(StatusCode.UNAUTHENTICATED, "the token was revoked")
            await asyncio.sleep(_POLL_SECONDS)
