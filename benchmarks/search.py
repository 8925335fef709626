"""Time `State` against OpenSpiel, and `rollouts` against sampling and playing out one by one.

    python -m benchmarks.search [--seconds 1] [--rounds 3]

Each round measures every row once, in CPU time, and the table gives the median round.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from random import Random
from statistics import median

import pyspiel

import upcard
from benchmarks.measure import print_machine, print_table
from upcard import State, View

Work = Callable[[], int]
"""Does a little work, and returns how many steps, copies or hands that was."""

rng = Random(1)
choose = rng.choice
INITIAL = pyspiel.load_game("gin_rummy").new_initial_state()


def upcard_steps(with_views: bool) -> int:
    """Play the first hand of a new game, as OpenSpiel's episode is one hand."""
    state, steps = State("eaai", rng.random()), 0
    while not state.hand_ends:
        if with_views:
            state.view()
        state.apply(choose(state.legal_choices()))
        steps += 1
    return steps


def open_spiel_steps() -> int:
    """Every action counts as a step here, even the deal of each card and each draw's outcome."""
    state, steps = INITIAL.clone(), 0
    while not state.is_terminal():
        state.apply_action(choose(state.legal_actions()))
        steps += 1
    return steps


def copies(copy: Callable[[], object]) -> int:
    for _ in range(100):
        copy()
    return 100


def first_discards(count: int) -> list[View]:
    """Return views at the first discard of a hand, so that a rollout is nearly a whole hand."""
    states = [State(seed=seed) for seed in range(count)]
    for state in states:
        while state.view().drawn is None:
            state.apply(upcard.Pile.STOCK)
    return [state.view() for state in states]


def rollouts(views: list[View], n: int, **options: str) -> int:
    view = choose(views)
    upcard.rollouts(view, [upcard.best_discard(view.hand)], n, rng, **options)
    return n


def play_outs(views: list[View]) -> int:
    view = choose(views)
    upcard.play_out(view, upcard.sample_layout(view, rng), upcard.best_discard(view.hand))
    return 1


def rate(work: Work, seconds: float) -> float:
    work()  # The first call may import modules or load weights.
    done, began = 0, time.process_time()
    while (spent := time.process_time() - began) < seconds:
        done += work()
    return done / spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each row in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    views, ours, theirs = first_discards(50), State("eaai", 1), INITIAL.clone()
    for _ in range(20):
        ours.apply(choose(ours.legal_choices()))
    for _ in range(41):  # The deal takes 21 actions.
        theirs.apply_action(choose(theirs.legal_actions()))
    rows: dict[str, Work] = {
        "`State` steps": partial(upcard_steps, False),
        "`State` steps, with a view at each": partial(upcard_steps, True),
        "OpenSpiel steps": open_spiel_steps,
        "`State` copies": partial(copies, ours.copy),
        "OpenSpiel clones": partial(copies, theirs.clone),
        "`rollouts` hands": partial(rollouts, views, 100),
        '`rollouts` hands, `value="win"`': partial(rollouts, views, 100, value="win"),
        '`rollouts` hands, `opponent="uniform"`': partial(rollouts, views, 500, opponent="uniform"),
        '`rollouts` hands, `opponent="simple"`': partial(rollouts, views, 100, opponent="simple"),
        "`rollouts` hands, `expert` in both seats": partial(
            rollouts, views, 100, opponent="expert", player="expert"
        ),
        "`sample_layout` and `play_out` hands": partial(play_outs, views),
    }
    rounds = [
        {name: rate(work, options.seconds) for name, work in rows.items()}
        for _ in range(options.rounds)
    ]
    print_machine()
    rates = {name: median(each[name] for each in rounds) for name in rows}
    print_table(["", "Each second"], [(name, f"{rates[name]:,.0f}") for name in rows])

    def ratio(name: str, other: str) -> str:
        return f"{median(each[name] / each[other] for each in rounds):.1f}"

    print_table(
        ["Ratio to OpenSpiel", "Measured"],
        [
            ("Steps", ratio("`State` steps", "OpenSpiel steps")),
            ("Copies", ratio("`State` copies", "OpenSpiel clones")),
        ],
    )


if __name__ == "__main__":
    main()
