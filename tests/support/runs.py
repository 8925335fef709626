"""Tournaments in the background, misbehaving bots, and what they leave behind."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import psutil

from tests.support.commands import ROOT, require, skip_for_lack_of, wait_until
from tests.support.launching import HERE, UPCARD
from upcard_referee.errors import InputError
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import read_progress

BOTS = ROOT / "tests" / "bots"
PATIENT = ["--move-time", "60", "--start-time", "120"]
"""Clocks that no machine is too busy for."""


def flags_for_example(words, shown):
    """Return flags for a command in the manual that leave its output as it is shown."""
    if words[0] == "duel":
        # With no limit, a duel starts many more games than its verdict needs.
        return [*PATIENT, "--games", int(re.search(r" in (\d+) games", shown)[1]) + 2]
    return PATIENT if words[0] in ("run", "check") else []


class Running:
    def __init__(self, process, folder):
        self.process = process
        self._folder = folder

    @property
    def stdout(self):
        return (self._folder / "stdout").read_text()

    @property
    def stderr(self):
        return (self._folder / "stderr").read_text()

    def wait(self, expect=0):
        assert self.process.wait(200) == expect, self.stderr

    def said(self, pattern):
        return wait_until(lambda: re.search(pattern, self.stderr), pattern)

    def invitation(self):
        """The server and the token of the first `upcard connect` line."""
        return self.said(r"--server (\S+) --token (\S+).*\n").groups()


@contextmanager
def started(folder, *args, machine=HERE, **options):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as errors:
        process = machine.launch([*UPCARD, *args], out, errors, cwd=folder, **options)
    try:
        yield Running(process, folder)
    finally:
        process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()


def games_stored(path):
    try:
        with open_store(path) as store:
            return store.db.execute("SELECT count(*) FROM games").fetchone()[0]
    except InputError:
        return 0


def counted(path):
    """Return the count that the terminal and the page show."""
    if not path.exists():
        return 0
    with open_store(path) as store:
        return read_progress(store).done


def faults_of(games):
    return [fault for game in games for fault in game["faults"]]


def raw_bot(folder, trick):
    """A folder bot that plays a trick from tests/bots/raw.py, once in the whole run."""
    home = folder / trick
    home.mkdir()
    shutil.copy(BOTS / "raw.py", home)
    once = folder / f"{trick}.once"
    once.touch()
    (home / "bot.toml").write_text(f"command = \"env ONCE='{once}' python raw.py {trick}\"")
    return home


def marked_processes(mark):
    """The living processes that have this word in their command line."""
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if mark in (each.info["cmdline"] or ())]


def require_sandbox():
    bwrap = require("bwrap", "apt install bubblewrap")
    if subprocess.run([bwrap, "--unshare-all", "--ro-bind", "/", "/", "true"]).returncode:
        skip_for_lack_of("permission to create user namespaces, for bubblewrap")
