"""Put results into words. Every `names` argument is in seat order, and safe to print."""

from collections import Counter
from collections.abc import Mapping, Sequence

from upcard import Outcome, Result
from upcard.rules.hand import MOST_TURNS
from upcard.rules.showdown import Verdict
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.text import one_line

_BONUSES = {Result.GIN: "gin", Result.BIG_GIN: "big gin", Result.UNDERCUT: "the undercut"}


def bot_labels(bots: Mapping[int, Entry]) -> dict[int, str]:
    """Return the bots' names by id. A name gets its version if the file holds several."""
    versions = Counter(bot.name for bot in bots.values())
    return {
        id_: one_line(bot.name) + (f" v{bot.version}" if versions[bot.name] > 1 else "")
        for id_, bot in bots.items()
    }


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def best_first(outcomes: Sequence[str], scores: Sequence[int]) -> list[int]:
    """Return the seats with the winners first, and then by score."""
    return sorted(range(len(scores)), key=lambda at: (outcomes[at] == Outcome.LOSS, -scores[at]))


def dashed(numbers: Sequence[int], order: Sequence[int]) -> str:
    return "-".join(str(numbers[seat]) for seat in order)


def who_beat_whom(names: Sequence[str], outcomes: Sequence[str], order: Sequence[int]) -> str:
    ahead = [names[seat] for seat in order if outcomes[seat] != Outcome.LOSS]
    behind = [names[seat] for seat in order if outcomes[seat] == Outcome.LOSS]
    if not ahead:
        return f"{listed(behind)} {'both' if len(behind) == 2 else 'all'} lost"
    if len(ahead) == 1:
        return f"{ahead[0]} beat {listed(behind)}"
    return f"{listed(ahead)} drew" + (f" ahead of {listed(behind)}" if behind else "")


def series_result(names: Sequence[str], games: Sequence[GameRecord]) -> str:
    """Write a series' result as in tennis: `a beat b 2-1 (104-31, 45-110, 12-88 forfeit)`."""
    outcomes = [seat.contest_outcome or Outcome.DRAW for seat in games[-1].seats]
    wins = [sum(game.winner == seat for game in games) for seat in range(len(names))]
    order = best_first(outcomes, wins)
    each = ", ".join(
        dashed([seat.score for seat in game.seats], order) + (" forfeit" if game.faults else "")
        for game in games
    )
    return f"{who_beat_whom(names, outcomes, order)} {dashed(wins, order)} ({each})"


def fault_line(name: str, kind: str, message: str | None) -> str:
    return one_line(f"{name} {message or 'forfeited'} ({kind})")


def how_it_ended(ending: Verdict, names: Sequence[str]) -> str:
    """Say what ended a hand, and how its points add up."""
    if ending.result is Result.FORFEIT:
        return "A fault ends the game here."
    if ending.result is Result.STALLED:
        return f"The hand is dead after {MOST_TURNS} turns. Nobody scores."
    if ending.knocker is None:
        event = "The stock is down to two cards"
        event += ", so all show their hands." if ending.shown else ", so the hand is dead."
    else:
        knocker = names[ending.knocker]
        knocks = f"{knocker} knocks with {ending.spreads[ending.knocker].deadwood}"
        event = {
            Result.GIN: f"{knocker} goes gin.",
            Result.BIG_GIN: f"{knocker} goes big gin.",
            Result.UNDERCUT: f"{knocks} and is undercut.",
            Result.TIE: f"{knocks} and is matched.",
        }.get(ending.result, f"{knocks}.")
    if ending.scorer is None:
        return f"{event} Nobody scores."
    if ending.scorer == ending.knocker:
        return f"{event[:-1]} and scores {_sum(ending, ending.scorer)}."
    return f"{event} {names[ending.scorer]} scores {_sum(ending, ending.scorer)}."


def _sum(ending: Verdict, scorer: int) -> str:
    counts = [spread.deadwood for spread in ending.spreads]
    own = counts[scorer]
    paying = [seat for seat in range(len(counts)) if seat != scorer]
    if ending.result is Result.UNDERCUT and ending.knocker is not None:
        paying = [ending.knocker]
    terms = [f"{counts[seat]} - {own}" if own else f"{counts[seat]}" for seat in paying]
    if own and len(terms) + bool(ending.bonus) > 1:
        terms = [f"({term})" for term in terms]
    if ending.bonus:
        terms.append(f"{ending.bonus} for {_BONUSES[ending.result]}")
    working = " + ".join(terms)
    plain = ending.difference + ending.bonus
    text = working if working == str(plain) else f"{working} = {plain}"
    if ending.multiplier > 1:
        text += f", doubled for the spade to {ending.points[scorer]}"
    return text
