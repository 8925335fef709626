"""`--cluster` against a real scheduler and real workers."""

import asyncio
import re
import signal
import sys
from contextlib import contextmanager

import pytest

from tests.support.cluster import ADDRESS, descendants, is_alive, namespace, outcome, wait_to_hear
from tests.support.commands import ROOT, require, upcard, wait_until
from tests.support.in_process import play_on, start
from tests.support.peeping import assert_nothing_was_read, class_of_peepers
from tests.support.runs import counted
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard_referee.errors import InputError
from upcard_referee.host.machine import usable_cores
from upcard_referee.store.reader import open_store
from upcard_referee.workers.cluster.executor import PIECE_BYTES
from upcard_referee.workers.cluster.scheduler import connect

pytestmark = pytest.mark.slow

QUICK = ["--seed", "cluster-seed", "--set", "target=1", "--start-time", 100]
PATIENT = [*QUICK, "--move-time", 200]
SCHEDULER = "upcard_referee.workers.cluster.scheduler"
SIMPLE = """
import os, pathlib, time, zlib
from upcard.bots import house_bot

class Mine(house_bot("simple")):
    def draw(self, view):
        {}
        return super().draw(view)
"""
HELD = """
import contextlib, os, pathlib, time
from upcard.bots import house_bot

class Held(house_bot("simple")):
    "Stops in its fourth game, for as long as the folder that HOLD names exists."
    games = 0

    def on_game_start(self, start):
        Held.games += 1
        while Held.games > 3 and os.path.exists(hold := os.environ.get("HOLD", "")):
            with contextlib.suppress(OSError):
                pathlib.Path(hold, "reached").touch()
            time.sleep(0.2)
"""


def write_bot(path, line):
    path.parent.mkdir(exist_ok=True)
    path.write_text(SIMPLE.format(line))
    return path


def assert_nothing_is_left(*workers):
    for worker in workers:
        assert not list(filter(is_alive, descendants(worker)))
        assert not list(worker.temporary.glob("upcard*"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with namespace(tmp_path_factory.mktemp("dask")) as made:
        made.scheduler()
        yield made


@contextmanager
def worker_on(cluster, **options):
    worker = cluster.worker(**options)
    try:
        yield worker
    finally:
        worker.terminate()
        worker.wait()


def test_no_bot_reads_anothers_cards_through_files(cluster, tmp_path):
    words = "run", "--entries", class_of_peepers(tmp_path), "--games", 2, "--cluster", ADDRESS
    with worker_on(cluster):
        outcome(
            cluster.upcard(*words, "--set", "target=1", *PATIENT[-4:], "--out", tmp_path / "t.db")
        )
    assert_nothing_was_read(tmp_path / "t.db")


@pytest.mark.long
def test_games_and_faults_are_those_of_a_local_run(cluster, tmp_path):
    folder = tmp_path / "heavy"
    write_bot(
        folder / "bot.py",
        "self.note(zlib.crc32(pathlib.Path('link').read_bytes())); assert self.rng.random() > 0.05",
    )
    (folder / "data").mkdir()
    (folder / "data/weights").write_bytes(b"abc" * (PIECE_BYTES // 2))
    (folder / "link").symlink_to("data/weights")
    (folder / "logs").mkdir()
    with (folder / "bot.py").open("a") as file:
        file.write("pathlib.Path('logs/started').touch()\n")
    crashing = write_bot(tmp_path / "crashing.py", "self.rng.random() > self.odds or os._exit(3)")
    with crashing.open("a") as file:
        file.write("    odds = 0.01\n")
    (tmp_path / "requirements.txt").write_text("no-such-package")
    (tmp_path / "broken.py").write_text("import no_such_module")
    run = ["run", folder, f"{crashing}:odds=0.02", tmp_path / "broken.py", "--games", 8, *PATIENT]
    upcard(*run, "--out", tmp_path / "local.db", cwd=tmp_path)
    with worker_on(cluster) as one, worker_on(cluster) as other:
        output = outcome(cluster.upcard(*run, "--out", tmp_path / "away.db", "--cluster", ADDRESS))
        assert_nothing_is_left(one, other)
    games = stored_games(tmp_path / "away.db")
    assert games == stored_games(tmp_path / "local.db")
    kinds = {fault["kind"] for game in games for fault in game["faults"]}
    assert kinds == {"error", "crash", "no_start"}
    assert f"with {min(2, usable_cores())} core" in output
    assert output.count("broken requires no-such-package") == 1
    assert output.count("It forfeits its games") == 1


@pytest.mark.long
def test_a_run_outlasts_a_killed_worker_and_resumes_after_ctrl_c(cluster, tmp_path):
    (bot := tmp_path / "held.py").write_text(HELD)
    holds, path = [tmp_path / "first", tmp_path / "second"], tmp_path / "away.db"
    for hold in holds:
        hold.mkdir()
    arguments = ["run", bot, "simple", "--games", 16, "--tables", 1, "--deals=paired", *PATIENT]
    run = cluster.upcard(*arguments, "--out", path, "--cluster", ADDRESS)
    wait_to_hear(run, "Waiting for workers")
    assert not path.exists()

    with worker_on(cluster, env={"HOLD": str(holds[0])}) as doomed:
        wait_until((holds[0] / "reached").exists)
        # With three first legs counted, the next worker completes their pairs before it stops.
        wait_until(lambda: counted(path) >= 3)
        family = descendants(doomed)
        with open_store(path) as store:
            seed = store.pairings()[0].seed
        visible = "".join(f"{each.cmdline()}{each.environ()}" for each in family)
        assert "upcard.client" in visible
        assert seed.hex() not in visible and "cluster-seed" not in visible
        doomed.kill()
        wait_until(lambda: not any(map(is_alive, family)), "the runner and its bots to end")
        assert not list(doomed.temporary.glob("upcard*"))
    wait_to_hear(run, "has gone")

    with worker_on(cluster, env={"HOLD": str(holds[1])}) as late:
        wait_until(lambda: (holds[1] / "reached").exists() and stored_games(path))
        run.send_signal(signal.SIGINT)
        assert "upcard resume" in outcome(run, 130)
        wait_until(lambda: not descendants(late), "the runner and its bots to end")
        assert 0 < len(stored_games(path)) < 16
        holds[1].rename(tmp_path / "released")
        outcome(cluster.upcard("resume", path, "--cluster", ADDRESS))
        assert_nothing_is_left(late)

    bots = dict.fromkeys(["held", "simple"], "simple")
    write_tournament(
        tmp_path / "local.db", bots, seed="cluster-seed", games=16, rules=Rules(target=1)
    )
    assert stored_games(path) == stored_games(tmp_path / "local.db")


@pytest.mark.long
def test_a_bot_that_hangs_is_struck_out_in_a_sandbox_on_the_worker(cluster, tmp_path):
    require("bwrap", "install bubblewrap")
    (tmp_path / "secret").touch()
    line = f"print('sees', os.path.exists({str(tmp_path / 'secret')!r})); time.sleep(999)"
    run = ["run", write_bot(tmp_path / "hang.py", line), "simple", "--sandbox", "--strikes", 2]
    with worker_on(cluster) as worker:
        outcome(cluster.upcard(*run, *QUICK, "--out", tmp_path / "t.db", "--cluster", ADDRESS))
        assert_nothing_is_left(worker)
    faults = [fault for game in stored_games(tmp_path / "t.db") for fault in game["faults"]]
    assert all("sees False" in fault["detail"] for fault in faults[:2])
    assert ["unplayed" in fault["message"] for fault in faults] == [False] * 2 + [True] * 98


@pytest.mark.long
def test_an_unfit_worker_is_refused_before_any_game(cluster, tmp_path):
    def refusal(*arguments):
        path = tmp_path / "t.db"
        output = outcome(cluster.upcard("run", *arguments, "--out", path, "--cluster", ADDRESS), 2)
        assert "Cannot use the worker at tcp://127.0.0.1:" in output
        assert not path.exists()
        return output

    site = tmp_path / "site"
    (site / "upcard_referee").mkdir(parents=True)
    (site / "upcard_referee/__init__.py").write_text("raise ModuleNotFoundError")
    with worker_on(cluster, env={"PYTHONPATH": str(site), "PATH": str(site)}):
        assert "does not have Upcard" in refusal()
        (site / "upcard_referee/__init__.py").unlink()
        assert "bwrap is not installed" in refusal("--sandbox")
        (site / "upcard-0.9.dist-info").mkdir()
        (site / "upcard-0.9.dist-info/METADATA").write_text("Name: upcard\nVersion: 0.9\n")
        assert "It has Upcard 0.9" in refusal()


def test_a_scheduler_that_is_not_there_is_refused_with_the_way_out(cluster):
    before = f"import {SCHEDULER} as s; s.CONNECT_SECONDS = 0.2"
    code = f"{before}; import upcard_referee.cli as c; c.main()"
    run = cluster.start(sys.executable, "-c", code, "run", "--cluster", "tcp://127.0.0.1:1")
    output = outcome(run, 2)
    assert "Cannot reach a Dask scheduler at" in output and "Traceback" not in output


def test_without_dask_the_extra_is_named(monkeypatch):
    async def connecting():
        async with connect(""):
            pass

    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"upcard\[cluster\]"):
        asyncio.run(connecting())


@pytest.mark.long
def test_the_manual_sets_up_tls_and_a_lost_scheduler_stops_the_run(tmp_path):
    require("openssl", "install OpenSSL")
    manual = (ROOT / "docs/cluster.md").read_text()
    (certificate,) = re.findall(r"```sh\n(openssl .*?)```", manual, re.S)
    (settings,) = re.findall(r"```yaml\n(.*?)```", manual, re.S)
    (tmp_path / "tls.yaml").write_text(settings.replace("/etc/dask", str(tmp_path)))
    address = "tls://127.0.0.1:8786"
    with namespace(tmp_path, DASK_CONFIG=str(tmp_path / "tls.yaml")) as secure:
        outcome(secure.start("sh", "-c", certificate))
        scheduler = secure.scheduler("--protocol", "tls")
        secure.worker(address)
        slow = write_bot(tmp_path / "slow.py", "time.sleep(0.02)")
        arguments = [slow, "simple", *PATIENT, "--games", 2000, "--tables", 2, "--out", "t.db"]
        run = secure.upcard("run", *arguments, "--cluster", address)
        wait_to_hear(run, " games, into ")
        wait_until(lambda: stored_games(tmp_path / "t.db"))
        scheduler.kill()
        output = outcome(run, 1)
    assert "Lost the Dask scheduler" in output and "upcard resume t.db" in output
    assert "Traceback" not in output


@pytest.mark.long
def test_a_knock_out_has_the_rounds_of_a_local_run(cluster, tmp_path):
    bots, path = ["a=simple", "b=simple", "random"], tmp_path / "away.db"
    flags = [
        "--format=knockout",
        "--games=2",
        "--deals=paired",
        "--out",
        path,
        "--cluster",
        ADDRESS,
        *PATIENT,
    ]
    with worker_on(cluster):
        outcome(cluster.upcard("run", *bots, *flags))
    options = {"format": "knockout", "games": 2, "set": ["target=1"], "seed": "cluster-seed"}
    play_on(local := start(tmp_path / "local.db", bots, **options))
    assert stored_games(path) == stored_games(local)
