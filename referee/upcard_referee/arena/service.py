"""The gRPC ArenaService: check each call's token, answer it, and turn errors into statuses."""

from __future__ import annotations

import asyncio
import json
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from upcard.v1 import arena_pb2 as pb
from upcard_referee.arena import queries, quotas
from upcard_referee.arena.errors import (
    FAILED,
    ArenaError,
    BadRequestError,
    StalledError,
    fault_detail,
)
from upcard_referee.arena.folder import Folder
from upcard_referee.arena.ladder import Ladder, describe
from upcard_referee.arena.query_process import QueryProcess
from upcard_referee.arena.submissions import Submissions
from upcard_referee.arena.upload import Unpacker
from upcard_referee.errors import UpcardError
from upcard_referee.net.address import Address
from upcard_referee.net.play_service import RefusedError
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.store.entrants import Entrant, token_hash
from upcard_referee.web.pages import bot_url

Context = grpc.aio.ServicerContext[Any, Any]
M = TypeVar("M", bound=Message)
_SERVICE = pb.DESCRIPTOR.services_by_name["ArenaService"]
_DIGEST_LENGTH = 64
_DOWNLOADS_AT_ONCE = 2


class Service:
    def __init__(
        self,
        folder: Folder,
        ladder: Ladder,
        submissions: Submissions,
        query_process: QueryProcess,
        say: Callable[[str], object],
    ) -> None:
        self._folder = folder
        self._games = folder.layout.games
        self._ladder = ladder
        self._submissions = submissions
        self._query_process = query_process
        self._say = say
        self._environment: dict[str, object] = {}
        self._summary = ""
        self._summary_valid = (-1, 0.0)
        """The ladder's change count when the summary was made, and when it expires."""
        self._summarizing = asyncio.Lock()
        self._downloading: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._copying = asyncio.Semaphore(_DOWNLOADS_AT_ONCE)

    @property
    def handler(self) -> grpc.GenericRpcHandler:
        """Every method is registered as if it took a stream of raw bytes.

        That is the same on the wire. But gRPC would otherwise read and parse a request before we
        could check the caller's token, and would answer malformed bytes with its own status.
        """
        one, many = grpc.stream_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
        methods: dict[str, Any] = {
            "GetInfo": (one, self._get_info),
            "Submit": (many, self._submit),
            "Enter": (one, self._enter),
            "GetSummary": (one, self._get_summary),
            "GetGame": (one, self._get_game),
            "Download": (many, self._download),
        }
        handlers = {
            name: kind(
                self._guarded(method), None, getattr(pb, f"{name}Response").SerializeToString
            )
            for name, (kind, method) in methods.items()
        }
        return grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)

    def _guarded(self, method: Callable[[Entrant, Context], Awaitable[Any]]) -> Any:
        async def handle(_: object, context: Context) -> Any:
            try:
                return await method(self._folder.owner_of(token_hash(_token(context))), context)
            except ArenaError as error:
                status, text = error.status, str(error)
            except (grpc.aio.BaseError, asyncio.InvalidStateError):
                return None  # The caller has disconnected.
            except Exception as error:
                self._say(f"A call failed: {error}")  # Only the organizer may see its paths.
                status, text = grpc.StatusCode.INTERNAL, FAILED
            return await context.abort(status, text)

        return handle

    async def _get_info(self, entrant: Entrant, context: Context) -> pb.GetInfoResponse:
        await _read(context, pb.GetInfoRequest)
        if not self._environment:
            python = self._ladder.launcher.python
            self._environment = await self._query_process.ask(queries.environment, python)
        bot = self._ladder.current(entrant)
        info = {
            "version": bot and bot.version,
            "site": self._site(),
            **describe(self._folder, entrant, self._ladder.conditions),
            **self._environment,
        }
        return pb.GetInfoResponse(json=json.dumps(info))

    async def _submit(self, entrant: Entrant, context: Context) -> None:
        async def receive(upload: Unpacker) -> float:
            while True:
                piece = await _read(context, pb.SubmitRequest)
                await asyncio.to_thread(upload.add, piece)
                await _unless_stalled(context.write(pb.SubmitResponse(received=upload.unpacked)))
                if piece.last:
                    return time.time()

        remarks: list[str] = []
        result = await self._submissions.submit(
            entrant, receive, began_at=time.time(), remarks=remarks
        )
        if isinstance(result, Entry):
            response = pb.SubmitResponse(accepted=self._accepted(result))
            response.accepted.remarks.extend(remarks)
        else:
            response = pb.SubmitResponse(rejected=_rejected(result, self._ladder.current(entrant)))
            response.rejected.remarks.extend(remarks)
        await context.write(response)

    async def _enter(self, entrant: Entrant, context: Context) -> pb.EnterResponse:
        request = await _read(context, pb.EnterRequest)
        if len(request.digest) > _DIGEST_LENGTH:
            raise BadRequestError(f"A digest has {_DIGEST_LENGTH} characters at most.")
        bot, is_new = self._submissions.enter_remote(entrant, request.digest)
        return pb.EnterResponse(accepted=self._accepted(bot), is_new=is_new)

    async def _get_summary(self, _: Entrant, context: Context) -> pb.GetSummaryResponse:
        """Answer from a shared cache, unless the bots have changed since it was filled."""
        await _read(context, pb.GetSummaryRequest)
        asked_at, changes = time.monotonic(), self._ladder.changes
        async with self._summarizing:
            if self._summary_valid[0] < changes or self._summary_valid[1] < asked_at:
                began, changes = time.monotonic(), self._ladder.changes
                self._summary = await self._query_process.ask(queries.summary, self._games)
                now = time.monotonic()
                self._summary_valid = changes, now + (now - began)  # Use half a core at most.
        return pb.GetSummaryResponse(json=self._summary)

    async def _get_game(self, entrant: Entrant, context: Context) -> pb.GetGameResponse:
        request = await _read(context, pb.GetGameRequest)
        answer = await self._query_process.ask(
            queries.game, self._games, self._bots_of(entrant), request.game
        )
        return pb.GetGameResponse(json=answer)

    async def _download(self, entrant: Entrant, context: Context) -> None:
        request = await _read(context, pb.DownloadRequest)
        # Shielded, so that callers who hang up can neither pile up work nor leave files behind.
        job = asyncio.create_task(self._send_file(entrant, request, context))
        job.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(job)

    async def _send_file(
        self, entrant: Entrant, request: pb.DownloadRequest, context: Context
    ) -> None:
        game = request.game if request.HasField("game") else None
        path = self._folder.layout.scratch / f"{secrets.token_hex(8)}.db"
        async with self._downloading[entrant.id]:
            try:
                async with self._copying:
                    if context.done():
                        return
                    bots = self._bots_of(entrant)
                    counts = await self._query_process.ask(
                        queries.download, self._games, bots, game, path
                    )
                await _send(path, *counts, context)
            finally:
                with suppress(OSError):
                    path.unlink()

    def _bots_of(self, entrant: Entrant) -> list[int]:
        return [bot.id for bot in self._ladder.versions_of(entrant)]

    def _accepted(self, bot: Entry) -> pb.Accepted:
        link, left = bot_url(self._site(), bot.name), self._ladder.games_left(bot)
        return pb.Accepted(name=bot.name, version=bot.version, link=link, games_left=left)

    def _site(self) -> str:
        site = self._query_process.site
        address = Address.parse(site.http or "", "--web")
        host = "0.0.0.0" if address.is_wildcard else address.host
        return site.proxy or f"http://{address._replace(host=host)}/"


def _token(context: Context) -> str:
    given = dict(context.invocation_metadata() or ()).get("authorization", "")
    return str(given).rpartition(" ")[2]


async def _read(context: Context, kind: type[M]) -> M:
    """Read and parse the call's next message."""
    data = await _unless_stalled(context.read())
    if not isinstance(data, bytes):
        if kind is pb.SubmitRequest:
            raise BadRequestError("The upload ended before its last piece. Send it again.")
        raise BadRequestError(f"The call has no {kind.__name__}. Send one.")
    try:
        return kind.FromString(data)
    except (DecodeError, ValueError):
        raise BadRequestError(f"The bytes are not a {kind.__name__}. See arena.proto.") from None


async def _send(path: Path, games: int, left_out: int, context: Context) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        while data := file.read(quotas.PIECE_BYTES):
            piece = pb.DownloadResponse(data=data, size=size, games=games, games_left_out=left_out)
            await _unless_stalled(context.write(piece))


async def _unless_stalled(step: Awaitable[Any]) -> Any:
    try:
        return await asyncio.wait_for(step, quotas.STALL_SECONDS)
    except TimeoutError:
        raise StalledError(f"Nothing moved for {quotas.STALL_SECONDS} s. Try again.") from None


def _rejected(fault: FaultRecord, current: Entry | None) -> pb.Rejected:
    return pb.Rejected(
        reason=fault.message,
        detail=fault_detail(fault),
        current_version=current.version if current else 0,
    )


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
