"""A class of copies of examples/thrifty.py, beside another build of Upcard.

    python -m benchmarks.classroom PATH/TO/upcard [--conditions fair|open] [--games 20]

Give both builds a compiled core. Each is timed as a whole command, standings included.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure, print_machine, print_table

THRIFTY = Path(__file__).parents[1] / "examples" / "thrifty.py"
CONDITIONS = {
    "fair": ["--sandbox", "--deals", "fresh", "--rank-by", "skill"],
    "open": ["--no-sandbox", "--deals", "paired", "--rank-by", "wins"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("baseline", help="the other build's upcard command")
    parser.add_argument("--conditions", choices=CONDITIONS, default="fair")
    parser.add_argument("--bots", type=int, default=30)
    parser.add_argument("--games", type=int, default=20)
    options = parser.parse_args()
    print_machine()
    builds = {"Baseline": options.baseline, "This build": Path(sys.executable).with_name("upcard")}
    runs = {}
    with tempfile.TemporaryDirectory() as name:
        entries = Path(name, "class")
        entries.mkdir()
        for number in range(options.bots):
            shutil.copy(THRIFTY, entries / f"bot{number}.py")
        words = ["run", "--entries", entries, "--games", options.games, "--seed", 1, "--json"]
        words += [*CONDITIONS[options.conditions], "--out", Path(name, "class.db"), "--force"]
        for build, command in builds.items():
            run = runs[build] = measure([command, *words], watch_memory=True)
            assert run.output["complete"] and not run.output["faults"]
    baseline, ours = runs.values()
    assert baseline.output["decisions"] == ours.output["decisions"], "the games differ"
    print_table(
        ["", "Games", "Wall s", "CPU s", "Referee MB"],
        (
            [build, run.output["games"], f"{run.wall:.1f}", f"{run.cpu:.1f}", run.own_peak >> 20]
            for build, run in runs.items()
        ),
    )
    print(f"This build is {baseline.wall / ours.wall:.2f} times as fast.")


if __name__ == "__main__":
    main()
