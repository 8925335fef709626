"""Play examples/searcher.py against `expert` under `eaai`, within the default clock.

python -m benchmarks.searcher [--games 400] [--seed held-out]
"""

import argparse
import json
from pathlib import Path

from benchmarks.measure import print_machine, run_upcard

SEARCHER = Path(__file__).parents[1] / "examples" / "searcher.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", default="held-out")
    options = parser.parse_args()
    run, _ = run_upcard(
        SEARCHER, "expert", "--rules", "eaai", "--games", options.games, "--seed", options.seed
    )
    print_machine()
    print(json.dumps(run.output))
    print(f"A game took {run.cpu / options.games:.2f} s of CPU time.")


if __name__ == "__main__":
    main()
