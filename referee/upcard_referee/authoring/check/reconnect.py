"""The check of a dropped link. The bot is launched, and then treated as a remote one."""

import secrets
from dataclasses import replace

from grpc import StatusCode

from upcard.v1 import referee_pb2 as pb
from upcard_referee.authoring.check import scenarios
from upcard_referee.authoring.check import scenarios as opponent
from upcard_referee.authoring.check.harness import AdviceError, FaultError, Harness
from upcard_referee.bots.program import Program
from upcard_referee.host.bot_process import BotProcess
from upcard_referee.host.launcher import Launch
from upcard_referee.match.remote_session import RemoteSession
from upcard_referee.net.listener import local_server

_DROP_AT, _NEW_SESSION_AT = 3, 6
"""The link drops just after each of these batches. The second time, the session is lost too."""

# What `upcard connect` does, given the arguments of `-m upcard.client`.
_PLAY_REMOTELY = """
import os, sys, upcard.client.link, upcard.client.loading
bot = upcard.client.loading.load_from_arguments(*sys.argv[1:])
address, token = os.environ["UPCARD_ADDRESS"], os.environ["UPCARD_TOKEN"]
upcard.client.link.Link(bot, address, token).play_remotely()
"""


async def reconnect(launched: Harness) -> str:
    referee, program, conditions = launched.referee, launched.program, launched.conditions
    entry = replace(program.entry, id=program.entry.id + 1, kind="remote")
    harness = Harness(referee, conditions, Program(entry), launched.times)
    session, token = harness.session, secrets.token_urlsafe(24)
    assert isinstance(session, RemoteSession)
    batches: set[int] = set()

    def drop_link(batch: pb.Batch) -> None:
        if batch.ids[0] not in batches:
            batches.add(batch.ids[0])
            if len(batches) in (_DROP_AT, _NEW_SESSION_AT) and (
                stream := referee.stream_of(entry.id)
            ):
                stream.close(StatusCode.UNAVAILABLE, "`upcard check` dropped the link")
            if len(batches) == _NEW_SESSION_AT:
                session.key = ""

    handler = referee.remote_handler(lambda given: entry.id if given == token else None)
    async with local_server(handler) as address:
        launch = referee.launcher.launch(program, address, token)
        process = await BotProcess.start(launch if program.command else _playing_remotely(launch))
        exited, referee.after_batch = process.exited.done, drop_link
        try:
            late = referee.clock.now() + conditions.start_time
            await harness.until(
                lambda: session.takes_games or exited() or referee.clock.now() > late
            )
            if not session.takes_games:
                raise AdviceError("did not start as a remote bot", process.output)
            while len(batches) < _NEW_SESSION_AT and not exited():
                harness.deal(scenarios.short(0, opponent.knocks_after(6)))
                await harness.until(lambda: session.is_unused or exited())
            if exited():
                ending = process.describe_exit(sandboxed=conditions.sandbox)
                raise AdviceError(f"{ending} when its link dropped", process.output)
        except FaultError as error:
            fault = error.fault
            raise FaultError(fault._replace(detail=fault.detail or process.output)) from None
        finally:
            referee.after_batch = None
            await process.end()
    return "came back with its session, and took a new one"


def _playing_remotely(launch: Launch) -> Launch:
    words = launch.command
    at = words.index("upcard.client")
    return launch._replace(command=[*words[: at - 1], "-c", _PLAY_REMOTELY, *words[at + 1 :]])
