"""What can be tested of macOS on Linux, by hiding what only Linux has."""

import os
import subprocess
import sys

import pytest

from tests.support.commands import upcard_json
from tests.support.runs import BOTS, PATIENT

pytestmark = pytest.mark.slow

NOT_LINUX = """
import os, sys
if "upcard_referee" in sys.orig_argv:
    import asyncio, grpc, psutil, urllib.request, zoneinfo  # These must see the real system.
    for name in "sched_getaffinity", "waitid", "pidfd_open":
        vars(os).pop(name, None)
    sys.platform = "darwin"
    from upcard_referee.host import metering as usage
    usage._threads = lambda pid: iter(())  # There is no /proc.
"""


def test_a_tournament_with_faults_runs_without_linux_only_calls(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NOT_LINUX)
    args = [BOTS / "exits.py", "simple", "--games", 4, "--set", "target=20", "--seed", 4, *PATIENT]
    args += ["--deals", "paired"]
    result = upcard_json("run", *args, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert [(each["kind"], each["games"]) for each in result["faults"]] == [("crash", 1)]


AS_GRPC_LOADS = """
import os, sys

class Watcher:
    def find_spec(self, name, *_):
        if name == "grpc":
            print(os.environ["GRPC_ENABLE_FORK_SUPPORT"], os.environ["GRPC_DNS_RESOLVER"])
            sys.exit()

sys.meta_path.insert(0, Watcher())
sys.platform = "darwin"
"""


@pytest.mark.parametrize("imports", ["upcard.client.link", "upcard_referee, grpc"])
def test_grpc_is_configured_before_it_loads(imports):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GRPC_")}
    command = [sys.executable, "-c", f"{AS_GRPC_LOADS}import {imports}"]
    assert subprocess.check_output(command, env=environment, text=True) == "0 native\n"
