"""Nobody pays for the referee's delay or for a busy machine."""

import json
import signal
import subprocess
import sys
import time

import pytest

from tests.support.commands import upcard_json, wait_until
from tests.support.runs import BOTS, counted, started
from upcard_referee.host.machine import usable_cores
from upcard_referee.host.metering import Meter

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how long a bot waited")
@pytest.mark.long
def test_thinking_bots_keep_their_clocks_beside_a_busy_program_on_every_core(tmp_path):
    spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 60: pass"]
    busy = [subprocess.Popen(spin) for _ in range(usable_cores())]
    try:
        bots = [f"t{number}={BOTS / 'thinks.py'}" for number in range(3)]
        short = ["--set", "target=1", "--set", "knock_limit=45", "--games", 2]
        result = upcard_json("run", *bots, *short, "--move-time", 0.24, cwd=tmp_path)
    finally:
        for process in busy:
            process.kill()
            process.wait()
    assert (result["games"], result["faults"]) == (6, [])
    assert all(0 < times["mean"] <= times["worst"] for times in result["thinking"].values())


def test_a_referee_that_is_held_up_charges_nobody(tmp_path):
    (tmp_path / "brake").touch()
    args = [BOTS / "braked.py", "random", "--games", 24, "--out", "t.db", "--json"]
    args += ["--set", "target=1", "--tables", 2]
    with started(tmp_path, "run", *args, "--start-time", 120) as run:
        wait_until(lambda: counted(tmp_path / "t.db"))
        run.process.send_signal(signal.SIGSTOP)
        assert counted(tmp_path / "t.db") < 24
        (tmp_path / "brake").unlink()
        time.sleep(1.5)  # longer than the move time
        run.process.send_signal(signal.SIGCONT)
        run.wait()
    assert json.loads(run.stdout)["faults"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how long a bot ran")
def test_work_in_threads_that_have_ended_is_still_counted():
    work = (
        "import threading, time\n"
        "def spin():\n"
        "    while time.thread_time() < 0.05: pass\n"
        "for _ in range(8):\n"
        "    thread = threading.Thread(target=spin); thread.start(); thread.join()\n"
        "print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", work], **pipes) as process:
        process.stdout.readline()
        use = Meter(process.pid).cpu_use()
        process.communicate(b"\n")
    assert use.used >= 0.35
