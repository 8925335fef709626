import re
import shlex
import signal
import subprocess

import pytest

from tests.support.commands import ROOT, UPCARD, upcard
from tests.support.tournaments import write_tournament
from tests.support.viewer import fetch


@pytest.mark.long
def test_the_manuals_commands_run_and_its_routes_answer(tmp_path):
    manual = (ROOT / "docs" / "viewer.md").read_text("utf-8")
    watch, report = (
        shlex.split(line, comments=True) for line in re.findall("^upcard (.*)", manual, re.M)
    )
    routes = re.findall(r"^\| `/(api/.*?)`", manual, re.M)
    assert len(routes) == 10
    write_tournament(tmp_path / "cup.db", {"simple": "simple", "other": "simple"}, games=2)
    upcard(*report, cwd=tmp_path)
    assert (tmp_path / "cup.html").exists()
    command = [*UPCARD, *watch, "--listen", "127.0.0.1:0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as server:
        try:
            site = server.stdout.readline().strip()
            for route in "", *routes:
                with fetch(site + route) as response:
                    assert response.status == 200, route
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait() == 130
        assert "Traceback" not in server.stderr.read()
