"""Time `VectorEnv` against OpenSpiel, both with random legal moves.

    python -m benchmarks.learning [--seconds 1] [--rounds 3]

Each round measures every row once, in CPU time, and the table gives the median round. A step of
`VectorEnv` is one decision of the learner. Neither the opponent's moves nor the steps that only
begin a new episode are counted, though their time is. Each side's moves are chosen beforehand and
replayed, so that the time is the environment's alone. An opponent that is a class is part of the
environment, so the time of its NumPy policy counts.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from random import Random
from statistics import median

import numpy as np
import pyspiel
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_machine, print_table
from examples.learner.bot import Learner
from upcard import Bot, env

TABLES, STEPS, HANDS = 1024, 60, 50
INITIAL = pyspiel.load_game("gin_rummy").new_initial_state()

Work = Callable[[], tuple[int, float]]
"""Plays for a moment, and returns the steps that it made and the CPU time that they took."""


class Network(Bot):
    """A network of 64 hidden units with random weights, which encodes a batch in one call."""

    hidden = np.random.default_rng(1).normal(size=(env.OBSERVATION_SIZE, 64)).astype(np.float32)
    output = np.random.default_rng(2).normal(size=(64, env.ACTION_COUNT)).astype(np.float32)
    encode = staticmethod(env.encode_batch)

    @classmethod
    def decide_batch(cls, turns):
        observations, masks = cls.encode([view for _, view in turns])
        scores = np.maximum(observations @ cls.hidden, 0) @ cls.output
        return list(map(env.to_choice, np.where(masks, scores, -np.inf).argmax(1)))


class OneByOne(Network):
    @staticmethod
    def encode(views):
        return np.array(list(map(env.encode, views))), np.array(list(map(env.action_mask, views)))


def vector_env(opponent: str | type[Bot]) -> Work:
    games, rng = env.VectorEnv(TABLES, opponent, rules="eaai"), np.random.default_rng(1)
    _, info = games.reset(seed=1)
    script, decisions, ended = [], 0, np.zeros(TABLES, bool)
    for _ in range(STEPS):
        script.append((rng.random(info["action_mask"].shape) * info["action_mask"]).argmax(1))
        decisions += int((~ended).sum())
        _, _, ended, _, info = games.step(script[-1])

    def replay() -> tuple[int, float]:
        games.reset(seed=1)
        began = time.process_time()
        for actions in script:
            games.step(actions)
        return decisions, time.process_time() - began

    return replay


def open_spiel_hands() -> list[list[int]]:
    rng, hands = Random(1), []
    for _ in range(HANDS):
        state = INITIAL.clone()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        hands.append(state.history())
    return hands


def open_spiel_observed(hands: list[list[int]]) -> tuple[int, float]:
    """Count a step for each decision of either player, with its observation and its mask."""
    steps, began = 0, time.process_time()
    for actions in hands:
        state = INITIAL.clone()
        for action in actions:
            if not state.is_chance_node():
                state.observation_tensor()
                state.legal_actions_mask()
                steps += 1
            state.apply_action(action)
    return steps, time.process_time() - began


def open_spiel_bare(hands: list[list[int]]) -> tuple[int, float]:
    """Count a step for every action, even the deal of each card, and make no observation."""
    began = time.process_time()
    for actions in hands:
        state = INITIAL.clone()
        for action in actions:
            state.legal_actions()
            state.apply_action(action)
    return sum(map(len, hands)), time.process_time() - began


def rate(work: Work, seconds: float) -> float:
    steps, spent = 0, 0.0
    while spent < seconds:
        more, taken = work()
        steps, spent = steps + more, spent + taken
    return steps / spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each row in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    threadpool_limits(1)
    hands = open_spiel_hands()
    ours = "`VectorEnv` against `simple`"
    peers = {
        "OpenSpiel, with observations": partial(open_spiel_observed, hands),
        "OpenSpiel, with none, and each card dealt as a step": partial(open_spiel_bare, hands),
    }
    rows = {ours: vector_env("simple"), "`VectorEnv` against `expert`": vector_env("expert")}
    rows["`VectorEnv` against a NumPy network"] = vector_env(Network)
    rows["The same, with `encode` for each view"] = vector_env(OneByOne)
    rows["`VectorEnv` against examples/learner"] = vector_env(Learner)
    rows |= peers
    rounds = [
        {name: rate(work, options.seconds) for name, work in rows.items()}
        for _ in range(options.rounds)
    ]
    print_machine()
    rates = [(name, f"{median(each[name] for each in rounds):,.0f}") for name in rows]
    print_table(["", "Steps a second"], rates)
    ratios = [(name, f"{median(each[ours] / each[name] for each in rounds):.1f}") for name in peers]
    print_table([f"{ours}, as a multiple of", "Measured"], ratios)


if __name__ == "__main__":
    main()
