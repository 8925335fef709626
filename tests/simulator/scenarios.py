"""What a simulated run consists of, and how a seed makes one up."""

import random
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

from tests.simulator.bots import Style
from upcard import Rules
from upcard_referee.limits import MIB
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions

SHORT_GAMES = Rules(target=1, knock_limit=100)
"""Any hand may knock, so the bots' style decides how long a game is."""
LOCAL_FAULTS = [
    "crash", "hang", "illegal", "error", "garble", "disconnect", "die idle", "crash at end",
    "no start",
]  # fmt: skip
REMOTE_FAULTS = ["crash", "hang", "illegal", "error", "garble", "vanish"]


class Assignment(NamedTuple):
    at: float
    pairing: Pairing
    places: list[int]
    first: bool = False


@dataclass
class Scenario:
    bots: dict[int, Style]
    conditions: Conditions
    assignments: list[Assignment] = field(default_factory=list)
    cancellations: list[tuple[float, int]] = field(default_factory=list)
    withdrawals: list[tuple[float, int]] = field(default_factory=list)
    """When a bot leaves for good, as in an arena."""
    holds: list[tuple[float, float]] = field(default_factory=list)
    """When the referee is held, and for how long."""
    falls_idle: bool = False
    """Whether it is left alone after its games, as an arena is, until it needs no more ticks."""
    memory: int = 0
    """The bytes that are free at the start. With 0, the core is told nothing of memory."""
    absent_forfeit: bool = True
    cores: int = 2
    processes: int = 64
    slowdown: float = 1.0
    """How many times longer CPU work takes, because other programs keep the machine busy."""
    latency: float = 2e-4
    """The time for a message to reach a launched bot, or to come back from it."""
    seed: int = 0

    def assign(self, bots, games, *, at=0.0, first=False, paired=True):
        """Add a pairing, and return its id."""
        number = self.assignments[-1].pairing.id + 1 if self.assignments else 1
        paired = paired and not any(self.bots[bot].remote for bot in bots)
        seed = self.seed.to_bytes(32)
        pairing = Pairing(number, tuple(bots), paired, games, 1, 1, 1, seed)
        self.assignments.append(Assignment(at, pairing, list(range(games)), first))
        return pairing.id


def field_of(*styles, processes=64, **conditions):
    """Return a scenario with these bots, numbered from 1, and no pairings yet."""
    settings = Conditions(**{"rules": SHORT_GAMES, **conditions})
    return Scenario(dict(enumerate(styles, 1)), settings, processes=processes)


def round_robin(*styles, games, **options):
    scenario = field_of(*styles, **options)
    for bots in combinations(scenario.bots, scenario.conditions.rules.players):
        scenario.assign(bots, games)
    return scenario


def from_seed(seed):
    rng = random.Random(f"scenario {seed}")
    players = rng.choice([2] * 6 + [3, 4])
    rules = replace(SHORT_GAMES, players=players, best_of=rng.choice([1] * 7 + [3]))
    styles = [_style(rng) for _ in range(players + rng.randrange(3 if players == 2 else 2))]
    tricks = {style.trick for style in styles}
    scenario = field_of(
        *styles,
        rules=rules,
        processes=rng.choice([players, 4, 6, 64]),
        move_time=10 if "stall in replay" in tricks else rng.choice([0.2, 0.5]),
        game_time=0.1 if "stall at end" in tricks else None,
        start_time=2.0,
        grace=8.0,
        tables=rng.choice([1, 3, 512, 512]),
        strikes=rng.choice([0, 5]),
        sandbox="hog" in tricks or rng.random() < 0.3,
    )
    if scenario.conditions.game_time:  # so that the others fit in so short a game clock
        scenario.bots = {
            bot: Style() if style.remote else replace(style, think=1e-5, sudden=0)
            for bot, style in scenario.bots.items()
        }
    if scenario.conditions.move_time > 1:  # so that the run stays short
        scenario.bots = {
            bot: replace(style, think=1e-5, sudden=0) for bot, style in scenario.bots.items()
        }
    scenario.seed, scenario.cores = seed, rng.choice([1, 2, 8])
    scenario.slowdown = rng.choice([1, 1, 4])
    if scenario.slowdown > 1:  # the first moments of a sudden slow decision are not refunded
        scenario.bots = {bot: replace(style, sudden=0) for bot, style in scenario.bots.items()}
    for bots in combinations(sorted(scenario.bots), players):
        at = rng.choice([0, 0, rng.random()])
        games = players * rng.choice([1, 1, 2, 4] if players == 2 else [1])
        number = scenario.assign(
            bots, games, at=at, first=rng.random() < 0.1, paired=rng.random() < 0.9
        )
        if rng.random() < 0.2:  # in two parts, which may split the legs of a deal
            whole, cut = scenario.assignments.pop(), rng.randrange(1, games)
            scenario.assignments.append(whole._replace(places=whole.places[:cut]))
            later = Assignment(at + rng.random(), whole.pairing, whole.places[cut:])
            scenario.assignments.append(later)
        if rng.random() < 0.08:
            scenario.cancellations.append((at + rng.random(), number))
    _add_disorder(scenario, random.Random(f"disorder {seed}"))
    _add_limits(scenario, random.Random(f"limits {seed}"))
    return scenario


def _add_limits(scenario, rng):
    """Add bots that share state or are large, a small machine, and an arena's pauses."""
    for bot, style in scenario.bots.items():
        if not (style.trick or style.remote) and rng.random() < 0.4:
            style = replace(style, shared=rng.choice([(), (), ("seen",)]))
        scenario.bots[bot] = replace(style, memory=rng.choice([20, 1500]) * MIB)
    if rng.random() < 0.3:
        scenario.memory = (scenario.conditions.rules.players + rng.choice([0, 2, 20])) * 2048 * MIB
    if rng.random() < 0.1:
        scenario.holds.append((rng.random(), rng.choice([0.1, 3])))
    scenario.falls_idle = rng.random() < 0.1


def _add_disorder(scenario, rng):
    """Add what an arena or a cluster may do, and bots whose behaviour follows no plan."""
    for bot, style in scenario.bots.items():
        if not (style.fault or style.trick) and rng.random() < 0.25:
            scenario.bots[bot] = replace(style, pranks=rng.choice([3, 12]))
        if rng.random() < 0.05:
            scenario.withdrawals.append((rng.random(), bot))
    # Without forfeits for absence, the games of a bot that does not come back never end.
    stays_away = any(
        each.fault == "vanish" or each.trick == "come and go" for each in scenario.bots.values()
    )
    scenario.absent_forfeit = stays_away or rng.random() < 0.7
    # A cluster hands a lost worker's contests to another, so they may come in any order.
    for whole in list(scenario.assignments):
        if len(whole.places) > 3 and rng.random() < 0.3:
            late = rng.sample(whole.places, 2)
            whole.places[:] = [place for place in whole.places if place not in late]
            scenario.assignments.append(
                Assignment(whole.at + rng.random() / 5, whole.pairing, late)
            )


def _style(rng):
    remote = rng.random() < 0.2
    style = Style(remote=remote, tables=rng.choice([0, 0, 0, 1, 2]))
    kind = rng.random()
    if kind < 0.4:
        think, sudden = rng.choice([(1e-5, 0), (1e-5, 0), (1e-5, 0.1), (0.02, 0), (0.7, 0)])
        return replace(style, think=think, sudden=sudden * (not remote), cuts=rng.randrange(3))
    if kind < 0.85:
        fault = rng.choice(REMOTE_FAULTS if remote else LOCAL_FAULTS)
        return replace(style, fault=fault, repeats=rng.random() < 0.6, chance=rng.choice([0.2, 1]))
    if remote:
        trick = rng.choice(["stall in replay", "drop link", "come and go"])
        return replace(
            style,
            trick=trick,
            tables=1 + (trick == "stall in replay"),
            turns=20 if trick == "stall in replay" else 3,
        )
    return replace(
        style, trick=rng.choice(["nap", "hog", "stall at end"]), repeats=rng.random() < 0.5
    )
