"""Make the record of a game that has just ended, or that is forfeited before the deal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from upcard import Result, Rules
from upcard.rules.game import Game, series_outcomes
from upcard.rules.moves import PASSED
from upcard_referee.records.game import (
    FaultRecord,
    GameRecord,
    HandRecord,
    Note,
    SeatRecord,
    pack_hands,
)
from upcard_referee.schedule.pairing import Contest

Timing = tuple[int, float, float]
"""A seat's answers, its thinking time, and its longest wait."""


@dataclass
class Series:
    """A contest's games so far."""

    contest: Contest
    games: list[GameRecord]

    @property
    def over(self) -> bool:
        return bool(self.games) and self.games[-1].seats[0].contest_outcome is not None

    def record(
        self,
        game: Game,
        faults: Sequence[FaultRecord] = (),
        notes: Sequence[Note] = (),
        timings: Sequence[Timing] = (),
        *,
        ended_at: float = 0.0,
    ) -> None:
        contest, rules = self.contest, game.rules
        deal = contest.deal(len(self.games))
        outcomes, totals = game.outcomes, game.totals
        final = series_outcomes(rules.best_of, [*(each.outcomes for each in self.games), outcomes])
        verdicts = [hand.verdict for hand in game.hands if hand.verdict]
        hands = [HandRecord.of(hand) for hand in game.hands]
        seats = []
        for seat, bot in enumerate(contest.bots):
            knocks = [each.result for each in verdicts if each.knocker == seat]
            won = [each.result for each in verdicts if each.scorer == seat]
            seats.append(
                SeatRecord(
                    bot,
                    outcomes[seat],
                    final[seat] if final else None,
                    game.scores[seat],
                    totals[seat],
                    len(won),
                    len(knocks),
                    knocks.count(Result.GIN) + knocks.count(Result.BIG_GIN),
                    won.count(Result.UNDERCUT),
                    deal.rng_seed(seat),
                    *(timings[seat] if timings else (0, 0.0, 0.0)),
                )
            )
        self.games.append(
            GameRecord(
                id=contest.game_id(len(self.games), rules.best_of),
                pairing=contest.pairing.id,
                contest=contest.number,
                pair=contest.pair,
                leg=contest.leg,
                ended_at=ended_at,
                hand_count=len(game.hands),
                decisions=sum(len(hand.moves) - hand.moves.count(PASSED) for hand in hands),
                packed_hands=pack_hands(hands),
                seats=tuple(seats),
                faults=tuple(faults),
                notes=tuple(notes),
                redeal=contest.pairing.redeal,
            )
        )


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
