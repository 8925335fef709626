"""How a tournament in rounds stands, for whichever of the two such formats it has."""

from typing import NamedTuple

from upcard_referee.schedule import knockout, swiss
from upcard_referee.schedule.pairing import Results, Round, played_matches


class Rounds(NamedTuple):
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
