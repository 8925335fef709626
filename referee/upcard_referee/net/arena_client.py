"""An entrant's calls to an arena. Each opens a new connection, and its errors give advice."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import grpc

from upcard.client.dialing import clean_token, explain, open_channel
from upcard.v1 import arena_pb2 as pb
from upcard.v1.arena_pb2_grpc import ArenaServiceStub
from upcard_referee import console
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.net.address import Address
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import plural

_ANSWER_SECONDS = 300


class NotAnArenaError(UpcardError):
    """The server is the referee of a single tournament."""


class UnreachableError(UpcardError):
    """The call may not have arrived."""


def failure(advice: object) -> UnreachableError:
    """Turn the SDK's explanation of a failed connection into an error with a full sentence."""
    text = str(advice).removesuffix(".")
    return UnreachableError(f"{text[:1].upper()}{text[1:]}.")


class ArenaClient:
    def __init__(self, server: str | None, token: str | None, plaintext: bool = False) -> None:
        """Check the values of --server and --token. Raises InputError."""
        if not server:
            raise InputError("Which server? Give --server HOST:PORT, or set UPCARD_SERVER.")
        # In cmd, `set UPCARD_SERVER="..."` keeps the quotes.
        address = Address.parse(server.strip().strip('"'), "--server")
        self.address = address._replace(host="127.0.0.1") if address.is_wildcard else address
        self.token, self.plaintext = clean_token(token or ""), plaintext
        if not self.token:
            raise InputError("Give the organizer's token with --token, or set UPCARD_TOKEN.")
        if not re.fullmatch(r"[!-~]{1,200}", self.token):
            raise InputError("That is not a token. Copy it again, whole, from the organizer.")
        self._metadata = (("authorization", f"Bearer {self.token}"),)

    def open_channel(self, *, patient: bool = False) -> grpc.Channel:
        return open_channel(
            str(self.address), self.token, plaintext=self.plaintext, patient=patient
        )

    def info(self) -> Any:
        info = json.loads(self._ask("GetInfo", pb.GetInfoRequest()).json)
        return {**info, "site": self.reachable(info["site"])}

    def summary(self, rank_by: str | None = None) -> Any:
        """Return the standings, in the form of the site's summary."""
        request = pb.GetSummaryRequest(rank_by=rank_by or "")
        summary = json.loads(self._ask("GetSummary", request).json)
        if rank_by and summary["rank_by"] != rank_by.lower():
            raise UpcardError(
                f"This arena's Upcard is too old to rank by anything but {summary['rank_by']}.",
                hint="Leave out --rank-by, or ask the organizer to upgrade.",
            )
        return summary

    def game(self, game_id: int) -> Any:
        """Return a game, in the form that `log --json` prints."""
        return json.loads(self._ask("GetGame", pb.GetGameRequest(game=_number(game_id))).json)

    def enter(self, digest: str, patience: float = 0) -> Any:
        """Announce a remote bot. Keep trying for `patience` seconds if the arena is down."""
        give_up = time.monotonic() + patience
        while True:
            try:
                return self._ask("Enter", pb.EnterRequest(digest=digest))
            except UnreachableError:
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.2)

    def submit(
        self, pieces: Iterable[pb.SubmitRequest], progress: Callable[[int], object]
    ) -> pb.Accepted | pb.Rejected:
        heard = False
        try:
            with self._dial() as arena:
                for response in arena.Submit(iter(pieces), metadata=self._metadata):
                    if response.HasField("accepted"):
                        return response.accepted
                    if response.HasField("rejected"):
                        return response.rejected
                    heard = True
                    progress(response.received)
        except UnreachableError:
            if not heard:
                raise
        raise UnreachableError(
            f"The link to {self.address} dropped before it answered. "
            "Submit again; `upcard arena info` tells which version is in play."
        )

    def download(self, path: Path, game_id: int | None = None) -> int:
        """Write the caller's games, or the pairing with that game. Return how many."""
        request = pb.DownloadRequest(game=None if game_id is None else _number(game_id))
        piece = pb.DownloadResponse()
        with self._dial() as arena, path.open("wb") as file:
            for piece in arena.Download(request, metadata=self._metadata):
                file.write(piece.data)
        if piece.games_left_out:
            console.say(
                f"These are your latest games. The {plural(piece.games_left_out, 'older one')} "
                "can be had by their numbers."
            )
        return piece.games

    @contextmanager
    def games(self, game_id: int | None = None) -> Iterator[Path]:
        """Download games to a temporary file."""
        with temporary_folder() as folder:
            path = folder / "arena.db"
            self.download(path, game_id)
            yield path

    def reachable(self, link: str) -> str:
        """Replace the wildcard host in a link with the host that we connect to."""
        parts = urlsplit(link)
        if parts.hostname != "0.0.0.0":
            return link
        address = Address(self.address.host, parts.port or 80)
        return parts._replace(netloc=str(address)).geturl()

    def _ask(self, method: str, request: object) -> Any:
        with self._dial() as arena:
            return getattr(arena, method)(request, metadata=self._metadata, timeout=_ANSWER_SECONDS)

    @contextmanager
    def _dial(self) -> Iterator[ArenaServiceStub]:
        try:
            with self.open_channel(patient=True) as channel:
                yield ArenaServiceStub(channel)
        except ConnectionError as error:
            raise failure(error) from None
        except grpc.RpcError as error:
            code, server = error.code(), str(self.address)
            if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise failure(explain(error, server)) from None
            if code is grpc.StatusCode.UNIMPLEMENTED:
                text = f"{server} is not an arena. Play there with `upcard connect`."
                raise NotAnArenaError(text) from None
            is_bad_input = code in (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT)
            raise (InputError if is_bad_input else UpcardError)(str(error.details())) from None


def _number(game_id: int) -> int:
    if not 0 <= game_id < 2**62:
        raise InputError(f"There is no game {game_id}. `upcard log` lists the games.")
    return game_id
