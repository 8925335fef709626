"""The Swiss format: in each round every bot meets one with a like score that it has not met."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

from upcard_referee.errors import InputError, flag
from upcard_referee.schedule.pairing import NewPairing, Results, Round, bye, played_matches
from upcard_referee.settings.conditions import Conditions

_SCALE = 2**28
"""Each kind of cost is multiplied by this, so that it outweighs the sum of the kinds after it."""


def swiss(results: Results) -> list[NewPairing]:
    """Return the matches of the next round, the leaders' first."""
    rounds, bots = rounds_so_far(results), results.bots
    if len(rounds) >= number_of_rounds(results.conditions, len(bots)):
        return []
    half = len(bots) // 2
    # The top half of the seeds meets the bottom half first, and the last seed gets any bye.
    pairs = _best_pairs(bots, rounds) if rounds else zip(bots[:half], bots[half:], strict=False)
    return [NewPairing(pair, results.contests_a_pairing, len(rounds) + 1) for pair in pairs]


def number_of_rounds(conditions: Conditions, bots: int) -> int:
    """The default is as many rounds as a knock-out has, so that at most one bot wins all."""
    most = bots - 1 + bots % 2
    if conditions.rounds and conditions.rounds > most:
        raise InputError(
            f"{bots} bots have all met after {most} round{'s' * (most > 1)}, so "
            f"{flag('rounds', conditions.rounds)} is too many.",
            hint=f"Lower it, or play a round robin with more {flag('games')}.",
        )
    return conditions.rounds or (bots - 1).bit_length()


def rounds_so_far(results: Results) -> list[Round]:
    """Return the rounds that have begun. A bot with no match in a round has the bye."""
    rounds = played_matches(results)
    for matches in rounds:
        playing = {bot for match in matches for bot in match.bots}
        matches.extend(bye(bot) for bot in results.bots if bot not in playing)
    return rounds


def match_points(bots: Sequence[int], rounds: Sequence[Round]) -> dict[int, float]:
    """A won match or a bye is worth 1, and a drawn match a half."""
    points = dict.fromkeys(bots, 0.0)
    for match in (match for matches in rounds for match in matches if match.finished):
        for bot in match.bots:
            if match.winner is not None:
                points[bot] += bot == match.winner
            elif match.decided_by != "forfeit":
                points[bot] += 0.5
    return points


def _best_pairs(seeded: Sequence[int], rounds: Sequence[Round]) -> list[tuple[int, int]]:
    """Pair the bots for a later round. Any bye goes to the lowest bot that has not had one."""
    points = match_points(seeded, rounds)
    games_won = dict.fromkeys(seeded, 0.0)
    earlier: Counter[frozenset[int]] = Counter()
    for match in (match for matches in rounds for match in matches):
        earlier[frozenset(match.bots)] += 1
        for bot, score in zip(match.bots, match.scores, strict=False):
            games_won[bot] += score
    order = sorted(seeded, key=lambda bot: (-points[bot], -games_won[bot]))

    def cost(upper: int, lower: int) -> int:
        """Weigh a rematch, then the gap in match points, then the distance in the order.

        The arguments are positions in the order. In an odd field, the one after the last is the
        bye. A second bye outweighs any rematches, and a bye for a higher bot any gaps.
        """
        if lower == len(order):
            byes = earlier[frozenset([order[upper]])]
            return byes * len(order) * _SCALE**2 + (lower - upper) * _SCALE**2 // (2 * len(order))
        a, b = order[upper], order[lower]
        gap = round(2 * (points[a] - points[b]))
        return (earlier[frozenset((a, b))] * _SCALE + gap**2) * _SCALE + (lower - upper) ** 2

    pairs = _cheapest_matching(len(order) + len(order) % 2, cost)
    return [(order[upper], order[lower]) for upper, lower in pairs if lower < len(order)]


def _cheapest_matching(nodes: int, cost: Callable[[int, int], int]) -> list[list[int]]:
    """Split the numbers below `nodes` into pairs at the least total cost, and sort them."""
    import rustworkx  # It is slow to import, and no other format needs it.

    # Small arbitrary extra costs make the best matching unique, so that every version of the
    # library finds the same one. Only `random()` gives the same numbers in every Python.
    rng = random.Random(0)
    graph = rustworkx.PyGraph[None, int]()
    graph.add_nodes_from([None] * nodes)
    for a, b in combinations(range(nodes), 2):
        graph.add_edge(a, b, -(cost(a, b) * _SCALE + int(rng.random() * _SCALE / nodes)))
    pairs = rustworkx.max_weight_matching(graph, max_cardinality=True, weight_fn=int)
    return sorted(map(sorted, pairs))
