"""The knock-out format: a seeded bracket, in which the loser of a match is out.

Bots are seeded in the order in which they were entered. If both bots forfeit every game of a
match, neither goes on, and whoever would have met its winner has a bye.
"""

from collections.abc import Sequence

from upcard_referee.errors import InputError
from upcard_referee.schedule.pairing import (
    Match,
    NewPairing,
    Results,
    Round,
    bye,
    leader,
    played_matches,
)

PLAY_OFFS = 3
"""A tied match plays on, a pair at a time, at most this often. Copies of one bot always tie."""


def knockout(results: Results) -> list[NewPairing]:
    """Return the play-offs that the latest round needs, or else the matches of the next round."""
    rounds = rounds_so_far(results)
    if rounds and (tied := [match for match in rounds[-1] if not match.finished]):
        return [NewPairing(match.bots, results.players, len(rounds)) for match in tied]
    return [
        NewPairing(bots, results.contests_a_pairing, len(rounds) + 1)
        for bots in _next_opponents(results.bots, rounds)
        if len(bots) == 2
    ]


def number_of_rounds(bots: int) -> int:
    return (bots - 1).bit_length()


def rounds_so_far(results: Results) -> list[Round]:
    """Return the rounds that have begun, each with its matches and byes in bracket order."""
    rounds: list[Round] = []
    played = played_matches(results)
    while opponents := _next_opponents(results.bots, rounds):
        pairs = {bots for bots in opponents if len(bots) == 2}
        matches = played[0] if pairs and played else []
        if {match.bots for match in matches} != pairs:
            break
        by_bots = {match.bots: _with_tie_broken(match, results.bots) for match in matches}
        rounds.append([by_bots.get(bots) or bye(*bots) for bots in opponents])
        if matches:
            del played[0]
    if played:
        problem = f"round {len(rounds) + 1} does not follow from the results before it"
        hint = "`upcard verify` checks the whole file."
        raise InputError(f"The file is damaged: {problem}.", hint=hint)
    return rounds


def rounds_won(results: Results, rounds: Sequence[Round]) -> dict[int, float]:
    """Count how far each bot has come. One that is still in a round is ahead of its losers.

    A bot that has forfeited every game is behind all others, however many byes it had.
    """
    won = dict.fromkeys(results.bots, 0.0)
    for number, matches in enumerate(rounds):
        for match in matches:
            for bot in match.bots:
                won[bot] = number + (bot == match.winner if match.finished else 0.5)
    scores = results.scores().items() if rounds else ()
    seated = {bot for (_, bot), _ in scores}
    has_played = {bot for (_, bot), score in scores if score.forfeits < score.contests}
    return won | dict.fromkeys(seated - has_played, -1.0)


def round_name(number: int, rounds: int) -> str:
    left = rounds - number
    names = "Final", "Semi-finals", "Quarter-finals"
    return names[left] if left < len(names) else f"Round of {2 ** (left + 1)}"


def _next_opponents(seeded: Sequence[int], rounds: Sequence[Round]) -> list[tuple[int, ...]]:
    """Return who meets whom after these rounds. A bot on its own has a bye.

    A place that no bot has reached stays in the list, so that the bracket keeps its shape.
    """
    if rounds:
        if not all(match.finished for match in rounds[-1]):
            return []
        slots = [match.winner for match in rounds[-1]]
    else:
        slots = [seeded[at] if at < len(seeded) else None for at in _bracket(len(seeded))]
    return [
        tuple(bot for bot in slots[at : at + 2] if bot is not None)
        for at in range(0, len(slots) - 1, 2)
    ]


def _bracket(bots: int) -> list[int]:
    """Order the seeds, from 0, so that the best meet as late as possible and get the byes."""
    order = [0]
    for _ in range(number_of_rounds(bots)):
        last = 2 * len(order) - 1
        order = [seed for each in order for seed in (each, last - each)]
    return order


def _with_tie_broken(match: Match, seeded: Sequence[int]) -> Match:
    """A match that is level after its play-offs goes to the most points, then to the top seed."""
    if not match.finished or match.winner is not None or match.is_double_forfeit:
        return match
    if len(match.pairings) <= PLAY_OFFS:
        return match._replace(finished=False, decided_by=None)
    if (winner := leader(match.bots, match.points)) is not None:
        return match._replace(winner=winner, decided_by="points")
    return match._replace(winner=min(match.bots, key=seeded.index), decided_by="seed")
