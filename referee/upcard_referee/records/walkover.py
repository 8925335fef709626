"""Games that are forfeited without a card being dealt."""

from collections.abc import Mapping

from upcard import Rules
from upcard.rules.game import Game
from upcard_referee.records.game import FaultRecord
from upcard_referee.records.recording import Series


def walk_over(
    series: Series, rules: Rules, faults: Mapping[int, FaultRecord], *, ended_at: float = 0.0
) -> None:
    """Forfeit what is left of a series. `faults` is by entry id."""
    seated = [
        faults[bot]._replace(seat=seat)
        for seat, bot in enumerate(series.contest.bots)
        if bot in faults
    ]
    while not series.over:
        game = Game(rules, 0, series.contest.deal(len(series.games)).deck)
        game.forfeit([fault.seat for fault in seated])
        series.record(game, seated, ended_at=ended_at)
