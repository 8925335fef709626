"""The gRPC ArenaService, and the tokens of bots that play from their authors' machines."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from upcard.v1 import arena_pb2 as pb
from upcard_referee.arena import queries, submissions, upload
from upcard_referee.arena.deadline import iso_time
from upcard_referee.arena.errors import BadRequestError, for_entrant
from upcard_referee.arena.ladder import Ladder
from upcard_referee.arena.queries import QueryProcess
from upcard_referee.arena.submissions import Submissions
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.net.play_service import RefusedError
from upcard_referee.records.game import Entry
from upcard_referee.store.arenas import Entrant, token_hash
from upcard_referee.web.pages import bot_url

Context = grpc.aio.ServicerContext[Any, Any]
M = TypeVar("M", bound=Message)
_SERVICE = pb.DESCRIPTOR.services_by_name["ArenaService"]
_DIGEST_LENGTH = 64
_DOWNLOADS_AT_ONCE = 2
_POLL_SECONDS = 0.25
_CONDITIONS = {"rules", "games", "deals", "rank_by", "strikes", "tables", "sandbox", "memory"}
_CONDITIONS |= {"move_time", "game_time", "start_time", "grace"}
"""The conditions that apply to an arena. The others choose a tournament's format."""


def describe(ladder: Ladder, entrant: Entrant) -> dict[str, Any]:
    """Return what an entrant's bot must meet."""
    folder, deadline = ladder.folder, ladder.folder.deadline(entrant)
    return {
        "name": entrant.name,
        "alias": entrant.alias,
        "closed": folder.why_closed(entrant, time.time()) is not None,
        "deadline": deadline and iso_time(*deadline),
        "time_zone": deadline and deadline.zone,
        "house": list(folder.entrants.remembered().house),
        "install": ladder.launcher.install,
        **{key: value for key, value in asdict(ladder.conditions).items() if key in _CONDITIONS},
        "limits": {
            "upload_bytes": folder.upload_limits.sent,
            "unpacked_bytes": folder.upload_limits.unpacked,
            "files": upload.FILES,
            "submissions": submissions.ATTEMPTS,
            "submissions_minutes": submissions.ATTEMPTS_MINUTES,
        },
    }


class Service:
    """A call is answered by the method that has its name in arena.proto."""

    def __init__(self, submissions: Submissions, query_process: QueryProcess) -> None:
        self._submissions = submissions
        self._ladder = submissions.ladder
        self._folder = self._ladder.folder
        self._games = self._folder.layout.games
        self._query_process = query_process
        self._summaries: dict[str, tuple[float, str]] = {}
        """The latest for each ranking, after the time when work on it began."""
        self._summarizing = asyncio.Lock()
        self._next_summary_at = 0.0
        self._downloading: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._copying = asyncio.Semaphore(_DOWNLOADS_AT_ONCE)
        self._hello_tokens: dict[int, str | None] = {}
        """The hash of the token in each remote bot's latest Hello, by the bot's id."""

    @property
    def handler(self) -> grpc.GenericRpcHandler:
        """Every method is registered as if it took a stream of raw bytes.

        That is the same on the wire. But gRPC would otherwise read and parse a request before we
        could check the caller's token, and would answer malformed bytes with its own status.
        """
        one, many = grpc.stream_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
        handlers = {}
        for method in _SERVICE.methods:
            kind: Any = many if method.server_streaming else one
            serialize = getattr(pb, method.output_type.name).SerializeToString
            handlers[method.name] = kind(self._guarded(method.name), None, serialize)
        return grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)

    def find_bot(self, token: str) -> int:
        """Find the bot for a Hello. Reconnecting must not undo an upload or a withdrawal."""
        try:
            entrant = self._folder.owner_of(token_hash(token))
            if not self._ladder.versions_of(entrant):
                self._submissions.enter_remote(entrant, "")
        except UpcardError as error:
            text = str(for_entrant(error)).removesuffix(".")
            raise RefusedError(text[0].lower() + text[1:]) from None
        bot = self._ladder.current(entrant)
        if bot is None or bot.kind != "remote":
            state = f"upload, version {bot.version}, is in play" if bot else "bot was withdrawn"
            raise RefusedError(f"your {state}. To enter anew, start `upcard connect` again")
        self._hello_tokens[bot.id] = entrant.token_hash
        return bot.id

    async def follow_organizer(self) -> None:
        """Apply each change that the organizer's commands make to the folder, until cancelled."""
        entrants, ladder, seen = self._folder.entrants, self._ladder, None
        names: set[tuple[int, str]] = set()
        while True:
            if (revision := entrants.remembered().revision) != seen:
                seen, everyone = revision, entrants.all()
                ladder.apply_admin_changes()
                valid = {entrant.token_hash for entrant in everyone}
                for bot in ladder.referee.remote_bots:
                    stream = ladder.referee.stream_of(bot)
                    if stream and self._hello_tokens[bot] not in valid:
                        stream.close(grpc.StatusCode.UNAUTHENTICATED, "the token was revoked")
                old_names, names = names, {(each.id, each.public_name) for each in everyone}
                if old_names - names:
                    await self._query_process.forget_names()
            await asyncio.sleep(_POLL_SECONDS)

    def _guarded(self, name: str) -> Callable[[object, Context], Awaitable[Any]]:
        """Check the caller's token first, and turn errors into statuses."""

        async def handle(_: object, context: Context) -> Any:
            header = str(dict(context.invocation_metadata() or ()).get("authorization", ""))
            try:
                entrant = self._folder.owner_of(token_hash(header.rpartition(" ")[2]))
                request = await _read(context, getattr(pb, f"{name}Request"))
                return await getattr(self, name)(entrant, request, context)
            except (grpc.aio.BaseError, asyncio.InvalidStateError):
                return None  # The caller has disconnected.
            except Exception as error:
                shown = for_entrant(error)
            return await context.abort(shown.status, str(shown))

        return handle

    async def GetInfo(self, entrant: Entrant, *_: object) -> Message:
        bot, python = self._ladder.current(entrant), self._ladder.launcher.python
        info = {
            "version": bot and bot.version,
            "site": self._site(),
            **describe(self._ladder, entrant),
            **await self._query_process.ask(queries.environment, python),
        }
        return pb.GetInfoResponse(json=json.dumps(info))

    async def Submit(self, entrant: Entrant, first: pb.SubmitRequest, context: Context) -> None:
        async def receive(code: Path) -> float:
            unpacker, piece = upload.Unpacker(code, self._folder.upload_limits), first
            while True:
                await asyncio.to_thread(unpacker.add, piece)
                await _write(context, pb.SubmitResponse(received=unpacker.unpacked))
                if piece.last:
                    return time.time()
                piece = await _read(context, pb.SubmitRequest)

        job = self._submissions.begin(entrant, first.label, time.time())
        if bot := await self._submissions.submit(entrant, job, receive):
            response = pb.SubmitResponse(accepted=self._accepted(bot, job["remarks"]))
        else:
            stays = current.version if (current := self._ladder.current(entrant)) else 0
            why = {key: job[key] for key in ("reason", "detail", "remarks")}
            response = pb.SubmitResponse(rejected=pb.Rejected(current_version=stays, **why))
        await _write(context, response)

    async def Enter(self, entrant: Entrant, request: pb.EnterRequest, _: Context) -> Message:
        if len(request.digest) > _DIGEST_LENGTH:
            raise BadRequestError(f"A digest has {_DIGEST_LENGTH} characters at most.")
        bot, is_new = self._submissions.enter_remote(entrant, request.digest)
        return pb.EnterResponse(accepted=self._accepted(bot), is_new=is_new)

    async def GetSummary(self, _: Entrant, request: pb.GetSummaryRequest, __: Context) -> Message:
        """One summary is made at a time, and it answers all who asked before it was begun."""
        rank_by, asked_at = request.rank_by.lower(), time.monotonic()
        try:
            replace(self._ladder.conditions, rank_by=rank_by or "wins")  # This checks it.
        except InputError as error:
            raise BadRequestError(str(error)) from None
        async with self._summarizing:
            began_at, text = self._summaries.get(rank_by, (asked_at, ""))
            if began_at <= asked_at:
                await asyncio.sleep(self._next_summary_at - time.monotonic())
                began_at = time.monotonic()
                text = await self._query_process.ask(queries.summary, self._games, rank_by)
                self._summaries[rank_by] = began_at, text
                # A pause as long as the work keeps summaries to half a core.
                self._next_summary_at = 2 * time.monotonic() - began_at
        return pb.GetSummaryResponse(json=text)

    async def GetGame(self, entrant: Entrant, request: pb.GetGameRequest, _: Context) -> Message:
        bots, ask = self._bots_of(entrant), self._query_process.ask
        return pb.GetGameResponse(json=await ask(queries.game, self._games, bots, request.game))

    async def Download(self, entrant: Entrant, asked: pb.DownloadRequest, context: Context) -> None:
        game = asked.game if asked.HasField("game") else None
        # Shielded, so that callers who hang up can neither pile up work nor leave files behind.
        job = asyncio.create_task(self._send_file(entrant, game, context))
        job.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(job)

    async def _send_file(self, entrant: Entrant, game: int | None, context: Context) -> None:
        async with self._downloading[entrant.id], self._folder.layout.scratch_folder() as folder:
            async with self._copying:
                if context.done():
                    return
                path, bots = folder / "games.db", self._bots_of(entrant)
                games, left_out = await self._query_process.ask(
                    queries.download, self._games, bots, game, path
                )
            facts = {"size": path.stat().st_size, "games": games, "games_left_out": left_out}
            with path.open("rb") as file:
                while data := file.read(upload.PIECE_BYTES):
                    await _write(context, pb.DownloadResponse(data=data, **facts))

    def _bots_of(self, entrant: Entrant) -> list[int]:
        return [bot.id for bot in self._ladder.versions_of(entrant)]

    def _accepted(self, bot: Entry, remarks: Sequence[str] = ()) -> pb.Accepted:
        link, left = bot_url(self._site(), bot.name), self._ladder.games_left(bot)
        return pb.Accepted(
            name=bot.name, version=bot.version, link=link, games_left=left, remarks=remarks
        )

    def _site(self) -> str:
        site = self._query_process.site
        assert site.http
        address = site.http._replace(host="0.0.0.0") if site.http.is_wildcard else site.http
        return site.proxy or f"http://{address}/"


async def _read(context: Context, kind: type[M]) -> M:
    """Read and parse the call's next message."""
    data = await upload.unless_stalled(context.read())
    if not isinstance(data, bytes):
        if kind is pb.SubmitRequest:
            raise BadRequestError("The upload ended before its last piece. Send it again.")
        raise BadRequestError(f"The call has no {kind.__name__}. Send one.")
    try:
        return kind.FromString(data)
    except (DecodeError, ValueError):
        raise BadRequestError(f"The bytes are not a {kind.__name__}. See arena.proto.") from None


async def _write(context: Context, message: Message) -> None:
    try:
        await upload.unless_stalled(context.write(message))
    except (grpc.aio.BaseError, asyncio.InvalidStateError):
        raise BadRequestError("The connection was lost. Try again.") from None
