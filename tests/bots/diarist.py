"""Writes what it is told into the folder $DIARY, and hangs or dies when a file there says so."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from upcard.bots import Simple

DIARY = Path(os.environ["DIARY"])


def write(**facts):
    with (DIARY / f"{os.getpid()}.jsonl").open("a") as file:
        file.write(json.dumps(facts) + "\n")


def ordered(name):
    """True for the first process that finds the order."""
    with suppress(FileNotFoundError):
        (DIARY / name).unlink()
        return True
    return False


class Diarist(Simple):
    def on_hand_start(self, start):
        if start.number == 1:
            self.deal = f"{start.upcard} {start.hand}"
            write(deal=self.deal)
        if start.number == 3 and ordered("die"):
            os._exit(1)

    def discard(self, view):
        if view.scores != (0, 0) and ordered("dawdle"):
            time.sleep(self.move_time * 1.1)
        return super().discard(view)

    def on_game_start(self, start):
        self.seat, self.move_time = start.seat, start.move_time

    def on_game_end(self, end):
        faults = [[fault.seat == self.seat, fault.kind, fault.message] for fault in end.faults]
        write(outcome=end.outcomes[self.seat], faults=faults)
