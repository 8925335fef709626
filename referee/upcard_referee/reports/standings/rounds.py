"""The rounds of a Swiss or knock-out tournament, as JSON.

The rounds of a Swiss or knock-out tournament, as text for the terminal.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from upcard_referee.records.game import Entry
from upcard_referee.schedule.pairing import Match
from upcard_referee.schedule.rounds import Rounds
from upcard_referee.text import one_line

Json = dict[str, Any]


def rounds_json(rounds: Rounds, bots: Mapping[int, Entry]) -> list[Json]:
    """`bots` are by id, in the order of their seeds."""
    seeds = {bot: seed for seed, bot in enumerate(bots, 1)}

    def match_json(match: Match) -> Json:
        return {
            "bots": [bots[bot].name for bot in match.bots],
            "seeds": [seeds[bot] for bot in match.bots],
            "scores": list(match.scores),
            "points": list(match.points),
            "finished": match.finished,
            "winner": None if match.winner is None else bots[match.winner].name,
            "decided_by": match.decided_by,
            "pairings": [pairing.id for pairing in match.pairings],
        }

    return [
        {
            "round": number,
            "name": name,
            "finished": all(match.finished for match in matches),
            "matches": [match_json(match) for match in matches],
        }
        for number, (name, matches) in enumerate(zip(rounds.names, rounds.begun, strict=False), 1)
    ]


_REMARKS = {"points": " on points", "play-off": " after a play-off", "seed": " as the higher seed"}


def rounds_text(rounds: Sequence[Json], most_matches: int) -> Text | None:
    """List the matches of as many of the latest rounds as fit, and at least of the last one."""
    if not rounds:
        return None
    shown = list(rounds)
    while len(shown) > 1 and sum(len(each["matches"]) for each in shown) > most_matches:
        del shown[0]
    lines = []
    if len(shown) < len(rounds):
        lines.append(Text("For the earlier rounds, add --json or see `upcard report`.", "dim"))
    for each in shown:
        lines.append(Text(one_line(each["name"]), "bold"))
        lines += [Text(f"  {one_line(_match_line(match))}") for match in each["matches"]]
    return Text("\n").join(lines)


def _match_line(match: Json) -> str:
    if len(match["bots"]) == 1:
        return f"{match['bots'][0]} has a bye"
    step = -1 if match["winner"] == match["bots"][1] else 1
    first, second = match["bots"][::step]
    figures = match["points" if match["decided_by"] == "points" else "scores"][::step]
    score = "-".join(map(with_half, figures))
    if not match["finished"]:
        return f"{first} plays {second}, {score} so far"
    verb = "drew with" if match["winner"] is None else "beat"
    if match["decided_by"] == "seed":
        verb = "went through against"
    return f"{first} {verb} {second} {score}{_REMARKS.get(match['decided_by'], '')}"


def with_half(number: float) -> str:
    """Write a whole or half number as 3 or 3.5."""
    return f"{number:.1f}".removesuffix(".0")
