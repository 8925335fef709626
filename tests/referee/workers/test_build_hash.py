"""The cluster refuses a worker whose build differs, so the hash must cover all that plays."""

import subprocess
import sys
from pathlib import Path

import pytest

from upcard_referee.workers.cluster import scheduler

LOADED_FILES = """
import sys
import upcard.client.link, upcard_referee.workers.cluster.agent
import upcard_referee.workers.jobs
for name, module in list(sys.modules.items()):
    if name.startswith(("upcard.", "upcard_referee.")) and module.__file__.endswith(".py"):
        print(module.__file__)
"""


@pytest.mark.slow
def test_every_module_that_a_worker_loads_is_hashed():
    printed = subprocess.check_output([sys.executable, "-c", LOADED_FILES], text=True)
    loaded = set(map(Path, printed.splitlines()))
    assert len(loaded) > 30
    assert loaded - set(scheduler.hashed_files()) == set()
