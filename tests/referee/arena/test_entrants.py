"""One arena, shared by tests that each bring their own entrants and then withdraw them."""

import json
import os
import queue
import re
import signal
import sqlite3
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import combinations
from pathlib import Path

import grpc
import psutil
import pytest

from tests.support.arenas import SIMPLE, Arena
from tests.support.commands import upcard, wait_until
from tests.support.proxy import Proxy
from tests.support.runs import require_sandbox, started
from tests.support.sample_files import output_of
from upcard.bots import Simple
from upcard.client.link import Link
from upcard.v1.arena_pb2 import DESCRIPTOR, Rejected, SubmitRequest
from upcard_referee.arena import admin, entrant_commands, submissions, upload
from upcard_referee.arena.server import plan_final
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.net.arena_client import ArenaClient
from upcard_referee.reports.verify import verify
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.reader import open_store

pytestmark = pytest.mark.slow

SERVICE = DESCRIPTOR.services_by_name["ArenaService"]
TELLTALE = """import upcard.bots
class Telltale(upcard.bots.Simple):
    def on_game_start(self, start):
        self.turns = 0
    def draw(self, view):
        self.note("{name}-NOTE")
        self.turns += 1
        if {doomed} and self.turns == 2:
            raise ValueError("{name}-TRACEBACK")
        return super().draw(view)
"""
HANGS_WHEN_TOLD = """import pathlib, time, upcard.bots
class Waiting(upcard.bots.Simple):
    def draw(self, view):
        pathlib.Path("asked").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.05)
        return super().draw(view)
"""


@pytest.fixture(scope="module")
def running_arena(tmp_path_factory):
    require_sandbox()
    arena = Arena(tmp_path_factory.mktemp("arena"), "watcher")
    config = arena.home / "hw.toml"
    config.write_text('games = 2\ngrace = 0.5\nset = ["target=1"]\n[[benchmarks]]\nbot = "simple"')
    with arena.serving("--config", config, "--games=4", "--processes=6"):
        yield arena


@pytest.fixture
def arena(running_arena):
    yield running_arena
    if in_play := running_arena.rows():
        admin.withdraw(running_arena.folder, in_play)
    assert running_arena.rows() == {}


def playing(arena, name, bot=Simple):
    link = Link(bot, arena.address, arena.tokens[name])
    thread = threading.Thread(target=link.play_remotely, daemon=True)
    thread.start()
    return link, thread


def test_the_defaults_hold_where_the_config_and_the_flags_are_silent(arena):
    info = arena.client("watcher").info()
    assert (info["deals"], info["rank_by"], info["sandbox"]) == ("fresh", "skill", True)
    assert (info["games"], info["grace"], info["rules"]["target"]) == (4, 0.5, 1)


def test_another_ranking_comes_from_all_games_and_not_only_the_callers(arena):
    arena.invite("una", "vic")
    arena.accept("una")
    arena.accept("vic", "from upcard.bots import Random")
    arena.wait_until_complete()
    for rank_by in "wins", "Points":
        asked = "standings", "--rank-by", rank_by, "--json"
        served = json.loads(output_of(*asked, *arena.flags("watcher")))
        assert (served["rank_by"], served["games"]) == (rank_by.lower(), 4)
        assert served["standings"] == json.loads(output_of(*asked, arena.folder))["standings"]
    with pytest.raises(InputError, match="--rank-by must be"):
        arena.client("watcher").summary("luck")


def test_stored_code_is_never_overwritten_and_a_change_to_it_reaches_no_game(arena):
    arena.invite("wes", "xia")
    arena.accept("wes")
    versions = arena.folder / "versions"
    last = max(int(each.name) for each in versions.iterdir())
    (versions / f"{last}/mybot.py").write_text("raise KeyError")
    (versions / str(last + 1)).mkdir()
    (versions / f"{last + 1}/mybot.py").write_text("left by a kill")
    arena.accept("xia")
    rows = arena.wait_until_complete()
    assert (rows["wes"]["games"], rows["wes"]["forfeits"]) == (4, 0)
    assert [p.read_text() for p in versions.glob("unrecorded-*/*/*")] == ["left by a kill"]


def test_a_new_version_plays_everyone_and_alone_counts(arena):
    arena.invite("ann", "ben")
    arena.accept("ann")
    assert arena.accept("ben").games_left == 4
    arena.wait_until_complete()
    before = arena.games()

    for code, reason in [
        ("def (:", "SyntaxError"),
        ("import os; print('loading'); os._exit(3)", "exited with code 3"),
        (f"{SIMPLE}class Cheat(Simple):\n def discard(self, view): return 7", "discard"),
        (f"open({str(arena.file)!r})", "FileNotFoundError"),
    ]:
        result = arena.submit("ben", code)
        assert isinstance(result, Rejected)
        assert reason in result.reason
        assert result.current_version == 1
    assert arena.games() == before

    assert arena.accept("ben", "from upcard.bots import Random").version == 2
    rows = arena.wait_until_complete()
    assert [(row["version"], row["games"]) for row in (rows["ann"], rows["ben"])] == [
        (1, 4),
        (2, 4),
    ]
    assert arena.games()[: len(before)] == before
    assert len(arena.games()) == len(before) + 4


def test_folders_data_commands_and_imported_modules_arrive_whole(arena, tmp_path, capsys):
    arena.invite("cy")
    (tmp_path / "bot/deep/er").mkdir(parents=True)
    (tmp_path / "bot/deep/er/wéights.bin").write_bytes(bytes(range(256)) * 3000)
    (tmp_path / "bot/empty").touch()
    (tmp_path / "bot/bot.toml").write_text('command = "./start"')
    (tmp_path / "bot/start").write_text("#!/bin/sh\nexec python -m upcard.client file main.py")
    (tmp_path / "bot/start").chmod(0o755)
    check = 'assert open("deep/er/wéights.bin", "rb").read() == bytes(range(256)) * 3000'
    (tmp_path / "bot/main.py").write_text(f"{SIMPLE}{check}\nopen('empty')")
    assert entrant_commands.submit(
        parse_bot(str(tmp_path / "bot")), "bot", arena.client("cy"), as_json=True
    )
    assert json.loads(capsys.readouterr().out)["version"] == 1

    (tmp_path / "part.py").write_text("WORD = 'from the module'")
    (tmp_path / "my bot.py").write_text("import part\nraise KeyError(part.WORD)")
    bot = parse_bot(str(tmp_path / "my bot.py"))
    assert not entrant_commands.submit(bot, "bot", arena.client("cy"), as_json=False)
    said = capsys.readouterr().out
    assert 'File "my bot.py", line 2' in said
    assert "KeyError: 'from the module'" in said

    (tmp_path / "bot/link").symlink_to(tmp_path / "part.py")
    with pytest.raises(InputError, match="is a link"):
        entrant_commands.submit(
            parse_bot(str(tmp_path / "bot")), "bot", arena.client("cy"), as_json=False
        )


def test_bad_uploads_are_refused_and_count_towards_the_rate(arena):
    arena.invite("di")
    client, code = arena.client("di"), zlib.compress(SIMPLE.encode())
    with pytest.raises(UpcardError, match="ended before its last piece"):
        client.submit([SubmitRequest(path="bot.py", data=code)], print)
    assert "no bot.py" in client.submit([SubmitRequest(path="a", last=True)], print).reason
    for _ in range(submissions.ATTEMPTS - 2):
        with pytest.raises(UpcardError, match="does not stay inside"):
            client.submit([SubmitRequest(path="../bot.py", data=code, last=True)], print)
    with pytest.raises(UpcardError, match="20 submissions in 10 minutes"):
        arena.submit("di")
    wait_until(lambda: not any((arena.folder / "scratch").glob("tmp*")))


def test_an_upload_that_hangs_holds_up_nobody_and_gives_way_to_the_next(arena):
    arena.invite("ed", "flo")
    with ThreadPoolExecutor() as threads:
        stuck = threads.submit(arena.submit, "ed", "import time; time.sleep(1000)")
        wait_until(lambda: any((arena.folder / "scratch").glob("tmp*/mybot.py")))
        arena.accept("flo")
        assert not stuck.done()
        assert arena.accept("ed").version == 1
        with pytest.raises(UpcardError, match="newer upload"):
            stuck.result()


@pytest.mark.long
def test_a_slow_bot_is_accepted_without_whole_games_and_holds_up_nobody(arena):
    quick = "pam", "quin", "rex"  # too many for the pool of processes
    arena.invite("gus", *quick)
    slow = "class Slow(Simple):\n def draw(self, view): time.sleep(1); return super().draw(view)"
    assert arena.accept("gus", f"import time\n{SIMPLE}{slow}").version == 1
    for name in quick:
        arena.accept(name)
    wait_until(lambda: all(row["games_left"] <= 4 for n, row in arena.rows().items() if n in quick))
    crosstable = arena.client("gus").summary()["crosstable"]
    assert [crosstable[a][b]["games"] for a, b in combinations(quick, 2)] == [4, 4, 4]
    assert arena.rows()["gus"]["games_left"] > 4


class NarrowProxy(Proxy):
    def _deliver(self, in_flight, sink):
        with suppress(OSError):
            for _, data in iter(in_flight.get, None):
                for at in range(0, len(data), 4000):
                    piece = data[at : at + 4000]
                    sink.sendall(piece)
                    time.sleep(len(piece) / 100_000)


@pytest.mark.long
def test_keepalive_does_not_end_an_upload_on_a_narrow_link(arena, tmp_path):
    arena.invite("nat")
    (tmp_path / "data").write_bytes(os.urandom(500_000))
    heard = []
    with NarrowProxy(arena.address) as proxy:
        client = ArenaClient(proxy.address, arena.tokens["nat"])
        result = client.submit(upload.pieces({"data": tmp_path / "data"}), heard.append)
    assert "no bot.py" in result.reason
    assert heard[:2] == [upload.PIECE_BYTES, 500_000]


def test_dead_processes_are_collected_and_the_site_returns_if_its_own_dies(arena):
    arena.invite("oz")
    server = psutil.Process(arena.run.process.pid)
    assert isinstance(arena.submit("oz", "import os; os.fork(); os._exit(1)"), Rejected)
    dead = []
    for child in server.children():
        facts = child.as_dict(["status", "cmdline"])
        if facts["status"] == psutil.STATUS_ZOMBIE:
            dead.append(child)
        elif "answer_queries" in str(facts["cmdline"]):
            child.kill()
            dead.append(child)
    assert dead
    wait_until(lambda: not any(child.is_running() for child in dead))

    def site_answers():
        with suppress(OSError):
            return arena.page("summary")["running"]

    wait_until(site_answers)


@pytest.mark.parametrize("method", [each.name for each in SERVICE.methods])
def test_every_call_checks_the_token_before_it_reads_and_refuses_malformed_bytes(arena, method):
    def status(token, messages):
        with grpc.insecure_channel(arena.address, [("grpc.enable_http_proxy", 0)]) as channel:
            call = channel.stream_stream(f"/{SERVICE.full_name}/{method}")
            with pytest.raises(grpc.RpcError) as error:
                list(call(messages, metadata=[("authorization", f"Bearer {token}")]))
        return error.value.code()

    held_open = queue.Queue()
    assert status("0" * 32, iter(held_open.get, None)) is grpc.StatusCode.UNAUTHENTICATED
    held_open.put(None)
    for messages in [b"\xff" * 20], []:
        assert status(arena.tokens["watcher"], iter(messages)) is grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.long
def test_large_calls_with_no_token_are_refused_before_they_are_buffered(arena):
    server = psutil.Process(arena.run.process.pid)
    before, options = server.memory_info().rss, [("grpc.use_local_subchannel_pool", 1)]
    Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Reset the peak.
    message = bytes(8 * 2**20 - 100)
    with ExitStack() as stack:
        channels = [
            stack.enter_context(
                grpc.insecure_channel(arena.address, [*options, ("grpc.enable_http_proxy", 0)])
            )
            for _ in range(64)
        ]
        method = f"/{SERVICE.full_name}/GetInfo"
        calls = [channel.unary_unary(method).future(message) for channel in channels]
        assert {call.code().name for call in calls} <= {"UNAUTHENTICATED", "RESOURCE_EXHAUSTED"}
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    assert int(peak[1]) * 1024 - before < 80 * 2**20


@pytest.mark.long
def test_an_absent_bots_games_wait_and_leaving_in_mid_game_forfeits(arena, tmp_path):
    arena.invite("hal", "ida")
    arena.accept("hal")
    (tmp_path / "waiting.py").write_text(HANGS_WHEN_TOLD)
    connect = "connect", "waiting.py", "--tables=1", *arena.flags("ida")
    with started(tmp_path, *connect) as first:
        wait_until((tmp_path / "asked").exists)
        first.process.send_signal(signal.SIGINT)
        first.said("Finishing the open games")
        first.process.send_signal(signal.SIGINT)
        first.wait(130)
    row = wait_until(lambda: (row := arena.rows()["ida"])["games"] and row)
    assert (row["forfeits"], row["provisional"], row["games_left"]) == (1, True, 3)

    (tmp_path / "go").touch()
    with started(tmp_path, *connect) as second:
        second.said("goes on as version 1, with 3 games to play")
        row = arena.wait_until_complete()["ida"]
        assert (row["games"], row["forfeits"], row["provisional"]) == (4, 1, False)
        with pytest.raises(InputError, match="A final needs 2 bots, and has 1 bot"):
            plan_final(arena.folder, read_settings("final", {}), None, print)
        arena.invite("idle")
        said = []
        plan = plan_final(
            arena.folder, read_settings("final", {"listen": "127.0.0.1:0"}), None, said.append
        )
        assert said[0].startswith("Left out, with no bot in play:") and "idle" in said[0]
        assert [(bot.name, bot.kind) for bot in plan.bots] == [("hal", "file"), ("ida", "remote")]
        final = plan.conditions
        assert (final.deals, final.rank_by, final.sandbox) == ("fresh", "skill", True)
        arena.accept("ida")
        second.wait()
        assert "Version 2 of your bot has taken over" in second.stderr

    with pytest.raises(ConnectionError, match="your upload, version 2, is in play"):
        Link(Simple, arena.address, arena.tokens["ida"]).play_remotely()
    assert arena.client("ida").enter("other code").accepted.version == 3
    admin.withdraw(arena.folder, ["IDA"])
    with pytest.raises(ConnectionError, match="your bot was withdrawn"):
        Link(Simple, arena.address, arena.tokens["ida"]).play_remotely()


def test_a_command_connects_through_the_relay_and_leaves_on_ctrl_c(arena, tmp_path):
    arena.invite("jo", "kit")
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot/bot.toml").write_text('command = "python -m upcard.client house simple"')
    link, thread = playing(arena, "kit")
    with started(tmp_path, "connect", "bot", "--tables=1", *arena.flags("jo")) as command:
        wait_until(lambda: arena.rows().get("jo", {}).get("games") == 4)
        command.process.send_signal(signal.SIGINT)
        command.wait()
    assert arena.rows()["jo"]["forfeits"] == 0
    link.leave()
    thread.join()


def test_others_words_and_live_seeds_are_never_sent(arena, tmp_path):
    arena.invite("lee", "max", "away")
    for name, doomed in ("lee", False), ("max", True):
        scope = {}
        exec(TELLTALE.format(name=name, doomed=doomed), scope)
        playing(arena, name, scope["Telltale"])
    wait_until(lambda: arena.rows().get("max", {}).get("games") == 4)
    arena.client("away").enter("")
    with closing(sqlite3.connect(arena.file)) as db:
        live = [secret for (secret,) in db.execute("SELECT secret FROM seeds WHERE NOT published")]
    assert len(live) == 2
    ids = [game.id for game in arena.games()[-4:]]

    seen = {"site": json.dumps([arena.page(f"games/{id_}") for id_ in ids]).encode()}
    seen["site"] += json.dumps(arena.page("summary")).encode()
    for name in "lee", "max", "watcher":
        client, path = arena.client(name), tmp_path / f"{name}.db"
        assert client.download(path, ids[0] if name == "watcher" else None) == 4
        assert verify(path).games == 4
        seen[f"{name}'s file"] = path.read_bytes()
        seen[f"{name}'s calls"] = json.dumps([client.summary(), *map(client.game, ids)]).encode()
    for who, content in seen.items():
        for words in "lee-NOTE", "max-NOTE", "max-TRACEBACK":
            assert (words.encode() in content) == who.startswith(words[:3]), (who, words)
        assert not [seed for seed in live if seed in content or seed.hex().encode() in content]
    with open_store(tmp_path / "lee.db") as store:
        assert [bool(pairing.seed) for pairing in store.pairings()] == [True, False]
    assert "comes from an arena" in upcard("resume", tmp_path / "lee.db", expect=2).stderr
    with pytest.raises(InputError, match="no game 999999"):
        arena.client("lee").game(999_999)
