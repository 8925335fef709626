"""Far-away, hanging, hard-thinking and heavy bots. Name the parts to run, or none for all."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import print_machine, print_table, run_upcard
from tests.support.proxy import Proxy
from tests.support.runs import BOTS, started
from upcard_referee.host.machine import usable_cores
from upcard_referee.store.reader import open_store

ROUND_TRIP = 0.05
HANGS = """
import time, upcard
class Hangs(upcard.Bot):
    def draw(self, view):
        while True: {}
    discard = draw
"""
HEAVY = """
import time, upcard
class Heavy(upcard.bots.Simple):
    @classmethod
    def setup(cls):
        cls.table = b"x" * 1_500_000_000
    def discard(self, view):
        until = time.thread_time() + {seconds}
        while time.thread_time() < until:
            pass
        return super().discard(view)
"""


def heavy(target: int = 100, seconds: float = 0.02) -> None:
    """Twenty bots of 1.5 GB with no options, against the time that their thinking alone takes."""
    with tempfile.TemporaryDirectory() as name:
        for number in range(20):
            Path(name, f"heavy{number}.py").write_text(HEAVY.format(seconds=seconds))
        words = "--entries", name, "--games", 2, "--set", f"target={target}"
        run, _ = run_upcard(*words, watch_memory=True)
    assert run.output["complete"] and not run.output["faults"]
    thinking = run.output["decisions"] / 2 * seconds / usable_cores()
    print_table(
        ["Heavy bots", "Thinking s a core", "Wall s", "Ratio", "Peak GB"],
        [
            [
                20,
                *(
                    f"{x:.2f}"
                    for x in (thinking, run.wall, run.wall / thinking, run.total_peak / 1e9)
                ),
            ]
        ],
    )


def far() -> None:
    """From the remote bot's launch to the end of the run, counting its own decisions alone."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = ["run", "simple", "remote:far", "--games", 2000, "--out", "t.db", "--json"]
        with started(folder, *words) as run:
            server, token = run.invitation()
            with Proxy(server, ROUND_TRIP) as proxy:
                began = time.perf_counter()
                dial = ["connect", "simple", "--server", proxy.address, "--token", token]
                with started(folder / "bot", *dial):
                    run.wait()
                wall = time.perf_counter() - began
            faults = len(json.loads(run.stdout)["faults"])
        with open_store(folder / "t.db") as store:
            answers = sum(s.answers for game in store.games() for s in game.seats if s.bot == 2)
    row = [f"{answers / wall:,.0f}", f"{answers / wall * ROUND_TRIP:.0f}", faults]
    print_table(["Its decisions/s at 50 ms", "Times one a round trip", "Faults"], [row])


def hanging() -> None:
    rows = []
    for name, body in ("Sleeps", "time.sleep(1)"), ("Spins", "pass"):
        with tempfile.TemporaryDirectory() as folder:
            bot = Path(folder, "hangs.py")
            bot.write_text(HANGS.format(body))
            run, _ = run_upcard(bot, "simple")
        rows.append([name, f"{run.wall:.1f}"])
    print_table(["A bot that always", "Seconds for a pairing of 100 games"], rows)


def thinking() -> None:
    """Games are cut to a hand or two, or 435 pairings of such bots would take a day."""
    spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 3600: pass"]
    busy = [subprocess.Popen(spin) for _ in range(usable_cores())]
    try:
        field = [f"t{number}={BOTS / 'thinks.py'}" for number in range(30)]
        short = ["--set", "target=1", "--set", "knock_limit=45", "--games", 2]
        run, _ = run_upcard(*field, *short, "--move-time", 0.15)
    finally:
        for process in busy:
            process.kill()
            process.wait()
    result = run.output
    worst = max(times["worst"] for times in result["thinking"].values())
    forfeits = sum(row["forfeits"] for row in result["standings"])
    print_table(
        ["Bots", "Games", "Decisions", "Forfeits", "Longest clock, of 0.15 s", "Wall s"],
        [[30, result["games"], f"{result['decisions']:,}", forfeits, worst, f"{run.wall:.0f}"]],
    )


if __name__ == "__main__":
    print_machine()
    parts = {part.__name__: part for part in (far, hanging, thinking, heavy)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
