"""No bot pays when the fork server fails."""

import sys

import pytest

from tests.support.commands import upcard, upcard_json
from tests.support.runs import faults_of
from tests.support.tournaments import stored_games

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Linux only")]

TWO_HANDS = ["--games", 2, "--set", "target=1", "--start-time", 120, "--out", "t.db"]


def test_the_run_stops_and_charges_nobody_when_the_fork_server_is_killed(tmp_path):
    (tmp_path / "ends.py").write_text(
        "import os, time, upcard\n"
        "class EndsItsParent(upcard.bots.Simple):\n"
        "    def discard(self, view):\n"
        "        os.kill(os.getppid(), 9)\n"
        "        time.sleep(60)\n"
    )
    run = upcard("run", "ends.py", "simple", *TWO_HANDS, "--move-time", 60, cwd=tmp_path, expect=1)
    assert "The process that starts the bots was killed" in run.stderr
    assert not faults_of(stored_games(tmp_path / "t.db"))


@pytest.mark.long
def test_the_fork_servers_imports_do_not_count_against_the_start_time(tmp_path):
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\n[ "$3" = upcard.client.fork_server ] && sleep 3\n'
        f'exec "{sys.executable}" "$@"\n'
    )
    python.chmod(0o755)
    options = ["--python", python, "--deals", "fresh", *TWO_HANDS, "--start-time", 2.5]
    assert upcard_json("run", "a=simple", "b=simple", *options, cwd=tmp_path)["faults"] == []
