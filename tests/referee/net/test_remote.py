"""Bots that dial in: the handshake, dropped links and the grace time."""

import asyncio
import json
import random
import signal
from contextlib import closing, contextmanager
from queue import SimpleQueue

import grpc
import pytest

from tests.bots.raw import legal_answers
from tests.support.commands import upcard, wait_until
from tests.support.proxy import Proxy
from tests.support.runs import BOTS, PATIENT, faults_of, games_stored, started
from tests.support.tournaments import play_contest, stored_games
from upcard.bots import Random, Simple
from upcard.v1 import referee_pb2 as pb
from upcard_referee import limits
from upcard_referee.host.launcher import Launcher
from upcard_referee.net.address import Listen
from upcard_referee.net.listener import listening
from upcard_referee.referee import Referee
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store

pytestmark = pytest.mark.slow


@contextmanager
def referee(folder, *args):
    common = ["simple", "remote:alice", "--listen", "127.0.0.1:0", "--out", "t.db", "--json"]
    with started(folder, "run", *common, "--start-time", 120, *args) as run:
        yield run, *run.invitation()


def connected(folder, bot, server, token):
    return started(folder / "bot", "connect", bot, "--server", server, "--token", token)


class RawClient:
    def __init__(self, server, **hello):
        self.channel = grpc.insecure_channel(server, [("grpc.use_local_subchannel_pool", 1)])
        self._outbox = SimpleQueue()
        play = self.channel.stream_stream(
            "/upcard.v1.RefereeService/Play", response_deserializer=pb.PlayResponse.FromString
        )
        self.call = play(iter(self._outbox.get, None))
        if hello:
            self.send(hello=pb.Hello(**{"version": 1, **hello}))

    def send(self, data=None, **body):
        self._outbox.put(pb.PlayRequest(**body).SerializeToString() if body else data)

    def next(self):
        return next(self.call)

    def play_on(self):
        for message in self.call:
            if message.batch.ids:
                self.send(answers=legal_answers(message.batch))

    def close(self):
        self.send()
        self.channel.close()


def test_a_remote_bot_plays_unpaired_games_and_strangers_are_refused(tmp_path):
    with referee(tmp_path, "--games", 6, "--set=target=1", *PATIENT) as (run, server, token):
        refused = upcard("connect", "simple", "--server", server, "--token", "nope", expect=None)
        assert refused.returncode and "token" in refused.stderr
        future = RawClient(server, version=2, token=token).call
        assert future.code() is grpc.StatusCode.FAILED_PRECONDITION
        assert "version 2" in future.details() and "version 1" in future.details()
        babbler = RawClient(server)
        babbler.send(b"\xff")
        assert babbler.call.code() is grpc.StatusCode.INVALID_ARGUMENT
        upcard("connect", "random", "--server", server, "--token", token)
        run.wait()
    games = stored_games(tmp_path / "t.db")
    assert [game["pair"] for game in games] == [None] * 6
    assert [game["bots"][0] for game in games] == ["simple", "alice"] * 3
    assert len({game["hands"][0]["stock"] for game in games}) == 6
    assert faults_of(games) == []


def test_a_stream_that_sends_no_hello_is_closed(monkeypatch):
    monkeypatch.setattr(limits, "HANDSHAKE_SECONDS", 0.1)

    async def status():
        async with (
            Referee(Conditions(), Launcher(), print) as playing,
            listening(Listen("127.0.0.1:0"), [playing.remote_handler({}.get)]) as listener,
        ):
            with closing(RawClient(str(listener.address))) as silent:
                return await asyncio.to_thread(silent.call.code)

    assert asyncio.run(status()) is grpc.StatusCode.DEADLINE_EXCEEDED


def test_idle_streams_are_capped_and_cannot_keep_a_bot_out(tmp_path):
    with referee(tmp_path, "--games", 2, "--set=target=1", *PATIENT) as (run, server, token):
        channels = [
            grpc.insecure_channel(server, [("grpc.use_local_subchannel_pool", 1)])
            for _ in range(limits.WAITING_HANDSHAKES // 10 + 4)
        ]
        never = SimpleQueue()
        calls = []

        def overflows():
            """On a busy machine the first streams may time out before the last are open."""
            new = [
                channel.stream_stream("/upcard.v1.RefereeService/Play")(iter(never.get, None))
                for channel in channels
                for _ in range(10)
            ]
            calls.extend(new)
            wait_until(lambda: any(call.done() for call in new))
            ended = {call.code() for call in calls if call.done()}
            return grpc.StatusCode.RESOURCE_EXHAUSTED in ended

        wait_until(overflows, "a stream to be refused")
        RawClient(server, token=token).play_on()
        run.wait()
        for _ in calls:
            never.put(None)


@pytest.mark.parametrize("trouble", ["cut", "silence"])
def test_the_games_go_on_unchanged_when_the_link_drops(trouble, tmp_path):
    args = ["--games", 12, "--tables", 6, "--move-time", 3, "--grace", 120]
    drops = 3 if trouble == "cut" else 1
    with referee(tmp_path, *args) as (run, server, token), Proxy(server) as proxy:
        proxy.troubles = [(6000 * (drop + 1), getattr(proxy, trouble)) for drop in range(drops)]
        upcard("connect", "random", "--server", proxy.address, "--token", token)
        run.wait()
    assert run.stderr.count("alice is back") == drops
    with open_store(tmp_path / "t.db") as store:
        (pairing,), rules = store.pairings(), store.conditions.rules
        for place, game in enumerate(store.games()):
            (unbroken,) = play_contest(pairing.contest(place), {1: Simple, 2: Random}, rules)
            assert (game.faults, game.packed_hands) == ((), unbroken.packed_hands)


def test_a_late_answer_costs_one_game(tmp_path):
    (tmp_path / "dawdle").touch()
    with referee(tmp_path, "--games", 2, "--move-time", 2, "--seed", 1) as (run, server, token):
        dial = ["--server", server, "--token", token]
        upcard("connect", BOTS / "diarist.py", *dial, env={"DIARY": str(tmp_path)})
        run.wait()
    assert [fault["kind"] for fault in faults_of(stored_games(tmp_path / "t.db"))] == ["timeout"]


def test_a_bot_that_shakes_hands_and_says_nothing_loses_every_game(tmp_path):
    with referee(tmp_path, "--move-time", 0.3) as (run, server, token):
        client = RawClient(server, token=token)
        run.wait()
        client.close()
    alice = json.loads(run.stdout)["standings"][1]
    assert (alice["bot"], alice["forfeits"]) == ("alice", 100)


def test_a_bot_that_stays_away_forfeits_after_the_grace_time(tmp_path):
    with referee(tmp_path, "--games", 40, "--grace", 0.5, *PATIENT) as (run, server, token):
        client = RawClient(server, token=token)
        assert client.next().welcome.grace_seconds == 0.5
        client.next()
        client.close()
        run.wait()
    faults = faults_of(stored_games(tmp_path / "t.db"))
    assert [fault["kind"] for fault in faults] == ["disconnect"] * 40


def test_a_new_process_pays_one_game_and_takes_over_the_rest(tmp_path):
    args = ["--games", 16, "--set", "target=1", "--tables", 3, "--grace", 120, *PATIENT]
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot" / "brake").touch()
    with referee(tmp_path, *args) as (run, server, token):
        with connected(tmp_path, BOTS / "braked.py", server, token) as bot:
            wait_until(lambda: games_stored(tmp_path / "t.db"))
            bot.process.send_signal(signal.SIGKILL)
        upcard("connect", "simple", "--server", server, "--token", token)
        run.wait()
    assert [f["kind"] for f in faults_of(stored_games(tmp_path / "t.db"))] == ["disconnect"]


def test_mangled_messages_never_stop_the_referee(tmp_path):
    rng = random.Random(1)
    args = ["--games", 60, "--set", "target=1", "--seed", 1, "--tables", 2, "--strikes", 0]
    args += ["--grace", 120, *PATIENT]
    with referee(tmp_path, *args) as (run, server, token):
        for _ in range(25):
            client = RawClient(server, token=token)
            client.next()
            answers = legal_answers(client.next().batch)
            detail = answers.details.add(id=answers.ids[0], note="\x1b[2J" * rng.randrange(99))
            detail.melds.melds.extend(rng.getrandbits(64) for _ in range(rng.randrange(4)))
            data = bytearray(pb.PlayRequest(answers=answers).SerializeToString())
            for _ in range(rng.randrange(1, 4)):
                data[rng.randrange(min(len(data), 24))] = rng.getrandbits(rng.choice([3, 8]))
            client.send(bytes(data))
            client.send(b"\xff")
            with pytest.raises(grpc.RpcError):
                list(client.call)
            assert client.call.code() is grpc.StatusCode.INVALID_ARGUMENT
            client.close()
        RawClient(server, token=token).play_on()
        run.wait()
    assert json.loads(run.stdout)["complete"]
    upcard("verify", tmp_path / "t.db")
