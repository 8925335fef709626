"""Bots for the `lines` and `eaai` protocols, as folders and as in-process bot classes."""

import shutil
import sys
from contextlib import contextmanager

from tests.support.commands import ROOT, require
from upcard.adapters.child import Child
from upcard.adapters.lines import HELLO, LinesBot

FIRST_LEGAL_MOVE = """
import json, os, sys, time
{before}
for line in sys.stdin:
    told = json.loads(line)
    {each_line}
    if "ask" in told:
        print(told["legal"][-1] if told["ask"] == "discard" else told["legal"][0], flush=True)
"""


def lines_script(before="", each_line="pass"):
    """Return a Python bot that never takes a card, and knocks when it can."""
    return FIRST_LEGAL_MOVE.format(before=before, each_line=each_line)


def lines_folder(folder, script, manifest='command = "python play.py"'):
    folder.mkdir()
    (folder / "play.py").write_text(script)
    (folder / "bot.toml").write_text(f'protocol = "lines"\n{manifest}\n')
    return folder


@contextmanager
def lines_bot(script):
    """Give a class for `upcard.play`, which runs the script through the real adapter."""
    child = Child([sys.executable, "-S", "-c", script], HELLO)
    try:
        yield type("Adapted", (LinesBot,), {"child": child})
    finally:
        child.kill()


def eaai_folder(folder):
    """Copy the stand-in for the EAAI framework, with the players `Strict` and `Throws`."""
    require("javac", "install a JDK (Debian and Ubuntu: apt install default-jdk-headless)")
    return shutil.copytree(ROOT / "tests" / "bots" / "eaai", folder)
