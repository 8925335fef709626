"""Time `upcard grade` on a whole class, and measure whom `plays_like` flags.

    python -m benchmarks.grading time [--students N] [--games N] [--baseline PYTHON]
    python -m benchmarks.grading copies [--students N]

`time` grades a Canvas download in which every bot is different, and again after one late entry.
With --baseline, the Upcard of that other Python grades the same download, and the ratio is shown.
For a very large class, give few games: `time --students 1000 --games 2`.

`copies` grades bots that each make their own random choices of design, as students do who work
alone, and beside each one a renamed copy and a copy that is changed in one discard in a hundred.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

BOT = """\
import upcard


class Student{number}(upcard.Bot):
    def draw(self, view):
        top, hand = view.top_discard, view.hand
        wanted = {draw}
        return upcard.Pile.DISCARD if wanted else upcard.Pile.STOCK

    def discard(self, view):
        def cost(card):
            rest = view.hand - card
            pairs = sum(other.rank == card.rank for other in rest)
            near = sum(o.suit == card.suit and abs(o.rank - card.rank) <= {reach} for o in rest)
            return upcard.deadwood(rest) + {pairs} * pairs + {near} * near, {tie}

        card = min(view.legal_discards, key=cost)
        if not view.legal_knocks and self.rng.random() < {changed}:
            card = sorted(view.legal_discards, key=cost)[1]
        knocks = card in view.legal_knocks and upcard.deadwood(view.hand - card) <= {limit}
        return upcard.Knock(card) if knocks else card
"""
MELDS = "top in upcard.meldable(hand | top)"
GAIN = "upcard.deadwood(hand) - min(upcard.deadwood((hand | top) - card) for card in hand)"
DESIGNS = {
    "draw": [MELDS, MELDS, f"{MELDS} or top.rank <= 2", *(f"{GAIN} > {n}" for n in (0, 3, 6))],
    "pairs": [0, 0, 1, 2, 3, 5],
    "near": [0, 0, 1, 2, 3, 5],
    "reach": [1, 2],
    "tie": ["0", "-card.rank", "str(card)"],
    "limit": [10, 10, 10, 7, 5, 3, 0],
}
"""The obvious choice is listed more than once, since more students make it."""


def design(number: int) -> dict[str, object]:
    rng = random.Random(number)
    return {name: rng.choice(choices) for name, choices in DESIGNS.items()}


def bot(number: int, chosen: dict[str, object], changed: float = 0) -> str:
    return BOT.format(number=number, changed=changed, **chosen)


def grade(folder: Path, bots: list[str], flags: list[str], python: str = sys.executable):
    """Return the rows, the seconds on the clock, and the CPU seconds of all processes."""
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / "submissions.zip", "w") as download:
        for number, code in enumerate(bots):
            download.writestr(f"s{number:04}_{10000 + number}_{50000 + number}_bot.py", code)
    command = [python, "-m", "upcard_referee", "grade", "submissions.zip", "--against", "simple"]
    command += ["--out", "grades", "--json", "--seed", "benchmark", *flags]
    environment = {**os.environ, "UPCARD_CACHE": str(folder / "cache")}
    before, began = os.times(), time.perf_counter()
    printed = subprocess.check_output(command, cwd=folder, env=environment)
    seconds, after = time.perf_counter() - began, os.times()
    rows = json.loads(printed)["students"]
    assert len(rows) == len(bots) == len(list(folder.glob("grades/feedback/*.html")))
    assert all(row["status"] == "ok" and not row["duplicate_of"] for row in rows)
    if forfeits := sum(row["results"]["simple"]["forfeits"] for row in rows):
        print(f"{forfeits} games were forfeited, so the figures are not typical.")
    return rows, seconds, sum(after[2:4]) - sum(before[2:4])


def time_class(scratch: Path, students: int, flags: list[str], baseline: str | None) -> None:
    bots = [bot(number, design(number)) for number in range(students + 1)]
    _, whole, cpu = grade(scratch / "new", bots[:-1], flags)
    print(f"{students} students: {whole:.1f} s ({cpu:.0f} CPU s)")
    if baseline:
        _, other, cpu = grade(scratch / "old", bots[:-1], flags, baseline)
        print(f"The baseline: {other:.1f} s ({cpu:.0f} CPU s), so the ratio is {whole / other:.2f}")
    _, late, cpu = grade(scratch / "new", bots, flags)
    print(f"One more student: {late:.1f} s ({cpu:.0f} CPU s), {late / whole:.0%} of the first")


def find_copies(scratch: Path, students: int, flags: list[str]) -> None:
    designs, copied = [design(number) for number in range(students)], range(0, students, 3)
    bots = [bot(number, each) for number, each in enumerate(designs)]
    bots += [bot(students + number, designs[number]) for number in copied]
    bots += [bot(2 * students + number, designs[number], 0.01) for number in copied]
    likes = [row["plays_like"] for row in grade(scratch, bots, flags)[0]]
    flagged = [(number, like) for number, like in enumerate(likes[:students]) if like]
    print(f"Independent bots: {len(flagged)} of {students} flagged")
    for number, like in flagged:
        other = designs[int(like[1:])] if like[1:].isdigit() else {}
        differences = [key for key, value in other.items() if designs[number][key] != value]
        how = f" (choices that differ: {', '.join(differences) or 'none'})" if other else ""
        print(f"  s{number:04} plays like {like}{how}")
    renamed, changed = likes[students : -len(copied)], likes[-len(copied) :]
    print(f"Renamed copies: {sum(map(bool, renamed))} of {len(copied)} flagged")
    print(f"Copies with 1% of discards changed: {sum(map(bool, changed))} of {len(copied)} flagged")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["time", "copies"])
    parser.add_argument("--students", type=int, default=120)
    parser.add_argument("--games", type=int, help="200, or 20 for `copies`, which needs no more")
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--unsafe-no-sandbox", action="store_true")
    given = parser.parse_args()
    games = given.games or (200 if given.what == "time" else 20)
    flags = ["--games", str(games), *["--unsafe-no-sandbox"] * given.unsafe_no_sandbox]
    with tempfile.TemporaryDirectory() as scratch:
        if given.what == "time":
            time_class(Path(scratch), given.students, flags, given.baseline)
        else:
            find_copies(Path(scratch), given.students, flags)


if __name__ == "__main__":
    main()
