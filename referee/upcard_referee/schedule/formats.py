"""Tournament formats. A format is a function from the stored results to the next pairings.

A format is asked when the tournament starts, when a bot is added, and, if it is played in rounds,
whenever every stored pairing is complete. It returns nothing once the tournament is over. It has
no state of its own, so a tournament that is resumed goes on exactly as an unbroken one would.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from upcard_referee import limits
from upcard_referee.errors import InputError, flag
from upcard_referee.schedule import knockout, swiss
from upcard_referee.schedule.pairing import NewPairing, Results, Round, played_matches

Seating = tuple[int, ...]
"""The bots that share a table."""


def next_pairings(results: Results) -> list[NewPairing]:
    formats = {"round-robin": round_robin, "swiss": swiss.swiss, "knockout": knockout.knockout}
    return formats[results.conditions.format](results)


def round_robin(results: Results) -> list[NewPairing]:
    """Schedule those tables that have a bot with no pairing yet.

    They play as many contests as the tables before them, which `resume --games` may have raised.
    """
    planned: Counter[frozenset[int]] = Counter()
    for pairing in results.pairings:
        planned[frozenset(pairing.bots)] += pairing.contests
    contests = max(planned.values(), default=0) or results.contests_a_pairing
    scheduled = frozenset[int]().union(*planned)
    return [NewPairing(each, contests) for each in _tables(results) if not scheduled >= set(each)]


def _tables(results: Results) -> list[Seating]:
    """Return every possible table, or those of a gauntlet's first bot, or a balanced sample."""
    bots, count = results.bots, results.conditions.seatings
    if results.conditions.gauntlet:
        return [(bots[0], *others) for others in all_seatings(bots[1:], results.players - 1)]
    if count is None:
        return all_seatings(bots, results.players)
    if results.pairings:
        count = max(count, len(bots))  # Late entries may need more tables to link the field.
    # The sample is of positions in the field, so a replacement gets the tables of the old bot.
    chosen = balanced_sample(range(len(bots)), results.players, count)
    return [tuple(bots[at] for at in table) for table in chosen]


def all_seatings(bots: Sequence[int], players: int) -> list[Seating]:
    _refuse_too_many(math.comb(len(bots), players))
    return list(combinations(bots, players))


def balanced_sample(bots: Sequence[int], players: int, count: int) -> list[Seating]:
    """Choose `count` seatings in which all bots play, and meet each other, about as often."""
    if count >= math.comb(len(bots), players):
        return all_seatings(bots, players)
    _refuse_too_many(count)
    if count < (least := math.ceil((len(bots) - 1) / (players - 1))):
        raise InputError(f"{flag('seatings')} must be at least {least}, to link all the bots.")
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
            f"That makes {pairings:,} seatings, and the limit is {limits.PAIRINGS:,}.",
            hint=f"Ask for a balanced sample of them with {flag('seatings')}.",
        )


class Rounds(NamedTuple):
    """How a Swiss or knock-out tournament stands."""

    names: list[str]
    """The name of every round, including those that have not begun."""
    begun: list[Round]
    merits: dict[int, float]
    """Each bot's match points, or how far it has come in the bracket."""


def rounds_of(results: Results) -> Rounds:
    """A format with no rounds gives empty values."""
    conditions, bots = results.conditions, results.bots
    if conditions.format == "swiss":
        count, begun = swiss.number_of_rounds(conditions, len(bots)), swiss.rounds_so_far(results)
        names = [f"Round {number}" for number in range(1, count + 1)]
        return Rounds(names, begun, swiss.match_points(bots, begun))
    if conditions.format == "knockout":
        count, begun = knockout.number_of_rounds(len(bots)), knockout.rounds_so_far(results)
        names = [knockout.round_name(number, count) for number in range(1, count + 1)]
        return Rounds(names, begun, knockout.rounds_won(results, begun))
    return Rounds([], [], {})


def still_playing(results: Results) -> set[int]:
    """Return the bots that a later round may need, which is all but those knocked out."""
    if results.conditions.format != "knockout":
        return set(results.bots) if results.conditions.has_rounds else set()
    latest = knockout.rounds_so_far(results)[-1]
    return {
        bot for match in latest for bot in match.bots if not match.finished or bot == match.winner
    }


def contests_to_come(results: Results) -> int:
    """Count the contests of the rounds that have not begun. Play-offs cannot be foreseen."""
    conditions, bots = results.conditions, len(results.bots)
    if not conditions.has_rounds:
        return 0
    if conditions.format == "swiss":
        matches = bots // 2 * swiss.number_of_rounds(conditions, bots)
    else:
        played = (match for each in played_matches(results) for match in each)
        matches = bots - 1 - sum(match.is_double_forfeit for match in played)
    begun = {(pairing.round, pairing.bots) for pairing in results.pairings}
    return max(0, matches - len(begun)) * results.contests_a_pairing
