"""Upcard beside its peers and beside bare gRPC. It needs the dependency group `benchmark`.

Each row is measured once in every round, and its median round is shown.
"""

import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

import psutil

from benchmarks.measure import UPCARD, measure, print_machine, print_stolen, print_table, run_upcard

ROUNDS = 3


class Sample(NamedTuple):
    decisions: int
    hands: int
    wall: float
    cpu: float
    file_bytes: int = 0

    @property
    def rate(self) -> float:
        return self.decisions / self.wall

    @property
    def cost(self) -> float:
        return self.cpu / self.decisions


def self_timed(*words: object) -> Sample:
    said = measure([sys.executable, "-m", *words]).output
    return Sample(said["decisions"], said.get("hands", 0), said["wall"], said["cpu"])


def ours(*options: object) -> Sample:
    run, size = run_upcard("a=simple", "b=simple", *options)
    assert run.output["complete"] and not run.output["faults"]
    return Sample(run.output["decisions"], run.output["hands"], run.wall, run.cpu, size)


ROWS: dict[str, Callable[[], Sample]] = {
    "Upcard, 3,000 games": lambda: ours("--games", 3000),
    "Upcard, `--tables 1`, 100 games": lambda: ours("--games", 100, "--tables", 1),
    "OpenSpiel, in one process": lambda: self_timed("benchmarks.peers", "open_spiel"),
    "RLCard, in one process": lambda: self_timed("benchmarks.peers", "rlcard"),
    "Bare gRPC, 1 a message": lambda: self_timed("benchmarks.bare_grpc", 1),
    "Bare gRPC, 256 a message": lambda: self_timed("benchmarks.bare_grpc", 256),
}


def main() -> None:
    print_machine()
    began = psutil.cpu_times()
    ours("--games", 2)  # so that no row pays for compiling
    rounds = [[row() for row in ROWS.values()] for _ in range(ROUNDS)]
    medians = [
        sorted(row, key=lambda each: each.rate)[ROUNDS // 2] for row in zip(*rounds, strict=True)
    ]
    print_table(
        ["", "Decisions/s", "Hands/s", "Wall s", "CPU s", "CPU µs/decision"],
        (
            [
                name,
                f"{row.rate:,.0f}",
                f"{row.hands / row.wall:,.0f}" if row.hands else "",
                f"{row.wall:.1f}",
                f"{row.cpu:.1f}",
                f"{1e6 * row.cost:,.1f}",
            ]
            for name, row in zip(ROWS, medians, strict=True)
        ),
    )
    ratios = [
        (run.rate / spiel.rate, run.rate / one.rate, run.cost / many.cost, strict.rate / one.rate)
        for run, strict, spiel, _, one, many in rounds
    ]
    names = [
        "Decisions/s against OpenSpiel",
        "Decisions/s against bare gRPC at 1",
        "CPU/decision against bare gRPC at 256",
        "`--tables 1` against bare gRPC at 1",
    ]
    print_table(
        ["Ratio within a round", "Median", "Range"],
        (
            [name, f"{statistics.median(each):.2f}", f"{min(each):.2f} to {max(each):.2f}"]
            for name, each in zip(names, zip(*ratios, strict=True), strict=True)
        ),
    )
    helping = statistics.median(measure([*UPCARD, "--help"]).wall for _ in range(15))
    house, _ = run_upcard("random", "simple", "gin-only")
    big, _ = run_upcard("a=simple", "b=simple", "--games", 3000, watch_memory=True)
    print_table(
        ["", "Measured"],
        [
            ["`upcard --help`", f"{helping:.3f} s"],
            ["Stored for a game", f"{medians[0].file_bytes / 3000:,.0f} bytes"],
            ["Three house bots, 100 games a pairing", f"{house.wall:.1f} s"],
            ["The referee's memory, 3,000 games", f"{big.own_peak / 1e6:.0f} MB"],
        ],
    )
    print_stolen(began)


if __name__ == "__main__":
    main()
