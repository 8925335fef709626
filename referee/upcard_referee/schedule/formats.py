"""Tournament formats. A format is a function from the stored results to the next pairings.

A format is asked when the tournament starts, when a bot is added, and, if it is played in rounds,
whenever every stored pairing is complete. It returns nothing once the tournament is over. It has
no state of its own, so a tournament that is resumed goes on exactly as an unbroken one would.
"""

from collections import Counter
from collections.abc import Sequence

from upcard_referee.schedule import seatings
from upcard_referee.schedule.knockout import knockout
from upcard_referee.schedule.pairing import Format, NewPairing, Results
from upcard_referee.schedule.swiss import swiss
from upcard_referee.settings.conditions import Conditions


def chosen_format(conditions: Conditions) -> Format:
    if conditions.has_rounds:
        return swiss if conditions.format == "swiss" else knockout
    if conditions.gauntlet:
        return gauntlet
    return round_robin if conditions.seatings is None else sample


def round_robin(results: Results) -> list[NewPairing]:
    """Every possible table plays. A duel is a round robin of two bots that may stop early."""
    return _for_new_bots(results, seatings.round_robin(results.bots, results.players))


def gauntlet(results: Results) -> list[NewPairing]:
    """The first bot plays at every possible table with the others."""
    first, *others = results.bots
    return _for_new_bots(results, seatings.gauntlet(first, others, results.players))


def sample(results: Results) -> list[NewPairing]:
    """A balanced sample of the possible tables plays."""
    bots, count = results.bots, results.conditions.seatings or 0
    if results.pairings:
        count = max(count, len(bots))  # Late entries may need more tables to link the field.
    # The sample is of positions in the field, so a replacement gets the tables of the old bot.
    chosen = seatings.balanced_sample(range(len(bots)), results.players, count)
    return _for_new_bots(results, [tuple(bots[at] for at in table) for table in chosen])


def _for_new_bots(results: Results, tables: Sequence[seatings.Seating]) -> list[NewPairing]:
    """Schedule those tables that have a bot with no pairing yet.

    They play as many contests as the tables before them, which `resume --games` may have raised.
    """
    planned: Counter[frozenset[int]] = Counter()
    for pairing in results.pairings:
        planned[frozenset(pairing.bots)] += pairing.contests
    contests = max(planned.values(), default=0) or results.contests_a_pairing
    scheduled = frozenset[int]().union(*planned)
    return [NewPairing(table, contests) for table in tables if not scheduled.issuperset(table)]
