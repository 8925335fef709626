"""Choose the seatings: the groups of bots that share a table."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from upcard_referee import limits
from upcard_referee.errors import InputError

Seating = tuple[int, ...]


def round_robin(bots: Sequence[int], players: int) -> list[Seating]:
    _refuse_too_many(math.comb(len(bots), players))
    return list(combinations(bots, players))


def gauntlet(first: int, others: Sequence[int], players: int) -> list[Seating]:
    return [(first, *rest) for rest in round_robin(others, players - 1)]


def balanced_sample(bots: Sequence[int], players: int, count: int) -> list[Seating]:
    """Choose `count` seatings in which all bots play, and meet each other, about as often."""
    if count >= math.comb(len(bots), players):
        return round_robin(bots, players)
    _refuse_too_many(count)
    if count < (least := math.ceil((len(bots) - 1) / (players - 1))):
        raise InputError(f"--seatings must be at least {least}, to link all {len(bots)} bots.")
    # The sample must always be the same. Only `random()` gives the same numbers in every Python.
    rng = random.Random(0)
    played: Counter[int] = Counter()
    met = {bot: Counter[int]() for bot in bots}
    chosen: set[Seating] = set()

    def fill(table: list[int]) -> Seating | None:
        if len(table) == players:
            return None if (seating := tuple(sorted(table))) in chosen else seating

        def need(bot: int) -> tuple[int, int, float]:
            return played[bot], sum(met[seated][bot] for seated in table), rng.random()

        candidates = sorted((bot for bot in bots if bot not in table), key=need)
        if not table and 0 < len(played) < len(bots):
            # Each new table starts with a bot that has played, so that results link all bots.
            candidates.sort(key=lambda bot: bot not in played)
        return next(filter(None, (fill([*table, bot]) for bot in candidates)), None)

    while len(chosen) < count and (seating := fill([])):
        chosen.add(seating)
        played.update(seating)
        for bot in seating:
            met[bot].update(seating)
    return sorted(chosen)


def _refuse_too_many(pairings: int) -> None:
    if pairings > limits.PAIRINGS:
        raise InputError(
            f"That makes {pairings:,} seatings, and the limit is {limits.PAIRINGS:,}. "
            "Ask for a balanced sample of them with --seatings N."
        )
