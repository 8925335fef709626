"""The stream between a bot and its referee."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from queue import Empty, SimpleQueue
from typing import Any

import grpc

from upcard.bot import Bot, overrides
from upcard.client.dialing import explain, open_channel
from upcard.client.session import Session
from upcard.client.shared_state import StateWatch
from upcard.v1 import referee_pb2 as pb
from upcard.v1.referee_pb2_grpc import RefereeServiceStub
from upcard.wire.codes import VERSION

FIRST_DIAL_SECONDS = 3.0
EXTRA_REDIAL_SECONDS = 30.0  # its open games are lost by then, but an arena has more
_DROPPED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.INTERNAL)

SEND_SECONDS = 0.5  # the longest wait for answers to go out, as the link may be down

Work = tuple[Session, pb.Batch]
Wake = bool | threading.Event
"""Tells the sending thread to send what is new (and then set the event), or with False to end."""


@dataclass(eq=False, repr=False)
class Link:
    """The bot's code runs on the calling thread, so that debuggers and signals work."""

    bot_class: type[Bot]
    server: str
    token: str
    _: KW_ONLY
    tables: int = 0
    plaintext: bool = False
    say: Callable[[str], object] = lambda news: None

    def __post_init__(self) -> None:
        self._session: Session | None = None
        is_house_bot = self.bot_class.__module__.startswith("upcard.")
        self._watch = None if is_house_bot else StateWatch(self.bot_class)
        self._welcomes = 0
        self._leaving = False
        self._wake: SimpleQueue[Wake] = SimpleQueue()

    def play_launched(self) -> None:
        """Play on one stream: a launched bot that loses it is restarted."""
        try:
            # Its referee is on this machine, so a late reply to a ping only means heavy load.
            for work in self._stream(patient=True):
                self._answer(*work)
        except grpc.RpcError as error:
            raise ConnectionError(explain(error, self.server)) from None

    def play_remotely(self) -> None:
        """Play, and dial again whenever the link drops, even while the bot is thinking."""
        inbox: SimpleQueue[Work | Exception | None] = SimpleQueue()

        def receive() -> None:
            try:
                for work in self._streams():
                    inbox.put(work)
            except Exception as error:
                inbox.put(error)
            inbox.put(None)

        threading.Thread(target=receive, name="upcard-link", daemon=True).start()
        while True:
            try:
                work = inbox.get(timeout=0.2)  # On Windows, Ctrl-C cannot interrupt the wait.
            except Empty:
                continue
            if work is None:
                return
            if isinstance(work, Exception):
                raise work
            self._answer(*work)

    def leave(self) -> None:
        """Finish the open games and take no more. Safe in a signal handler."""
        self._leaving = True
        self._wake.put(True)

    def _answer(self, session: Session, batch: pb.Batch) -> None:
        if session is self._session:
            session.answer(batch, self._send_now)
            if self._watch:
                self._watch.after_batch(batch.asks)
            self._wake.put(True)

    def _send_now(self) -> None:
        """Send the finished answers, and wait until they have gone.

        The bot's next call may hold the GIL throughout, and no thread could send them then.
        """
        sent = threading.Event()
        self._wake.put(sent)
        sent.wait(SEND_SECONDS)

    def _streams(self) -> Iterator[Work]:
        give_up = time.monotonic() + FIRST_DIAL_SECONDS
        while True:
            welcomes = self._welcomes
            try:
                yield from self._stream()
                return
            except grpc.RpcError as error:
                problem = ConnectionError(explain(error, self.server))
                if error.code() not in _DROPPED:
                    raise problem from None
            except ConnectionError as error:
                problem = error
            if self._session and self._welcomes > welcomes:
                self.say("The link dropped. Dialling again...")
                patience = self._session.welcome.grace_seconds + EXTRA_REDIAL_SECONDS
                give_up = time.monotonic() + patience
            elif time.monotonic() > give_up:
                raise problem
            else:
                time.sleep(0.1)

    def _stream(self, *, patient: bool = False) -> Iterator[Work]:
        wake: SimpleQueue[Wake] = SimpleQueue()
        self._wake = wake
        welcomed = threading.Event()
        channel = open_channel(self.server, self.token, plaintext=self.plaintext, patient=patient)
        with channel:
            try:
                for message in RefereeServiceStub(channel).Play(self._outgoing(wake, welcomed)):
                    body = message.WhichOneof("body")
                    if body == "batch" and self._session:
                        yield self._session, message.batch
                    elif body == "welcome":
                        self._greet(message.welcome)
                        welcomed.set()
                    elif body == "goodbye":
                        self.say(message.goodbye.reason)
                        return
            finally:
                wake.put(False)
                welcomed.set()
        raise ConnectionError(f"the referee at {self.server} hung up")

    def _greet(self, welcome: pb.Welcome) -> None:
        self._welcomes += 1
        if self._session and self._session.welcome.session == welcome.session:
            self.say("Back in play.")
        else:
            self._session = Session(self.bot_class, welcome)
            self.say(f"Playing as {welcome.name} at {self.server}.")

    def _outgoing(
        self, wake: SimpleQueue[Wake], welcomed: threading.Event
    ) -> Iterator[pb.PlayRequest]:
        """Yield the messages to send. A thread of gRPC's asks for each after sending the last."""
        hello = pb.Hello(
            version=VERSION,
            token=self.token,
            tables=self.tables,
            prefers_batches=overrides(self.bot_class, "decide_batch"),
            session=self._session.welcome.session if self._session else "",
            watches_state=self._watch is not None,
        )
        yield pb.PlayRequest(hello=hello)
        welcomed.wait()
        session = self._session
        if session is None:
            return
        replies: list[Any] = []
        sent, left, verdict = 0, False, None
        reason: Wake = True
        while reason:
            if self._watch and self._watch.verdict != verdict:
                verdict = self._watch.verdict
                yield pb.PlayRequest(shared_state=pb.SharedState(variables=verdict))
            if replies is not session.replies:
                replies, sent = session.replies, 0
            if fresh := replies[sent:]:
                sent += len(fresh)
                yield _answers(fresh)
            if isinstance(reason, threading.Event):
                reason.set()
            if self._leaving and not left:
                left = True
                yield pb.PlayRequest(leave=pb.Leave())
            reason = wake.get()


def _answers(replies: list[Any]) -> pb.PlayRequest:
    message = pb.PlayRequest()
    answers = message.answers
    answers.ids.extend(replies[0::4])
    answers.actions.extend(replies[1::4])
    answers.cards.extend(replies[2::4])
    answers.details.extend(filter(None, replies[3::4]))
    return message
