"""Time an EAAI entry's runs against `simple`: with an empty cache, with a full one, and at length.

python -m benchmarks.eaai FOLDER [--games 60]
"""

import argparse
import os
import tempfile

from benchmarks.measure import print_machine, print_table, run_upcard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--games", type=int, default=60)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["UPCARD_CACHE"] = cache
        for name, games in ("First", 1), ("Second", 1), ("Long", options.games):
            run, _ = run_upcard(options.folder, "simple", "--rules", "eaai", "--games", games)
            rows.append((name, games, f"{run.wall:.1f}", f"{run.cpu / run.wall:.1f}"))
    print_machine()
    print_table(["Run", "Games", "Seconds", "Cores busy"], rows)


if __name__ == "__main__":
    main()
