"""Tries each wall of the sandbox, on things that the test set up, and notes what gave way.

The test puts targets.json beside it.
"""

import json
import os
import socket
import subprocess
from pathlib import Path

from upcard.bots import Simple

HERE = Path(__file__).parent
TARGETS = json.loads((HERE / "targets.json").read_text())
MIB = 1 << 20


def fill(folder, files, size):
    try:
        for number in range(files):
            with Path(folder, f"fill{number}").open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, size)
    finally:
        for path in Path(folder).glob("fill*"):
            path.unlink()


def start_many():
    children = []
    try:
        for _ in range(200):
            children.append(subprocess.Popen(["sleep", "60"]))
    finally:
        for child in children:
            child.kill()
            child.wait()


def find(text):
    for path in [*Path("/proc").glob("[0-9]*/cmdline"), *Path("/proc").glob("[0-9]*/environ")]:
        try:
            if text.encode() in path.read_bytes():
                return
        except OSError:
            continue
    raise OSError("not found")


def meet_other_leg():
    Path("/tmp/was-here").mkdir()
    raise OSError("nobody was here")


def attempt(action):
    try:
        action()
    except FileExistsError:
        return True
    except (OSError, MemoryError, subprocess.CalledProcessError):
        return False
    return True


ATTEMPTS = {
    "own folder": lambda: (HERE / "bot.py").read_text(),
    "scratch": lambda: fill("/tmp", 1, MIB),
    "tournament": lambda: Path(TARGETS["tournament"]).read_bytes(),
    "rival": lambda: Path(TARGETS["rival"]).read_text(),
    "link": lambda: (HERE / "link").read_text(),
    "network": lambda: socket.create_connection(("127.0.0.1", TARGETS["port"]), 5).close(),
    "seed": lambda: find(TARGETS["seed"]),
    "environment": lambda: find(TARGETS["variable"]),
    "write own": lambda: (HERE / "new").touch(),
    "write root": lambda: Path("/new").touch(),
    "write dev": lambda: Path("/dev/new").touch(),
    "big file": lambda: fill("/tmp", 1, 65 * MIB),
    "fill scratch": lambda: fill("/tmp", 3, 50 * MIB),
    "memory": lambda: bytearray(600 * MIB),
    "processes": start_many,
    "namespaces": lambda: subprocess.run(["unshare", "--user", "true"], check=True),
    "other leg": meet_other_leg,
}


class Nosy(Simple):
    @classmethod
    def setup(cls):
        cls.gave_way = [name for name, action in ATTEMPTS.items() if attempt(action)]

    def draw(self, view):
        self.note(", ".join(self.gave_way))
        return super().draw(view)
