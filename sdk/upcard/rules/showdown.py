"""How a hand ends, and who scores what."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from upcard.rules.masks import points
from upcard.rules.melds import best_layoffs, best_melds
from upcard.rules.settings import Rules


class Result(StrEnum):
    """How a hand ended."""

    KNOCK = "knock"
    GIN = "gin"
    BIG_GIN = "big_gin"
    UNDERCUT = "undercut"
    TIE = "tie"
    WALL = "wall"
    STALLED = "stalled"
    FORFEIT = "forfeit"


class Spread(NamedTuple):
    """One seat's cards, arranged as they are counted."""

    cards: int
    melds: tuple[int, ...]
    laid_off: int
    deadwood: int


class Verdict(NamedTuple):
    result: Result
    knocker: int | None
    spreads: tuple[Spread, ...]
    shown: bool
    """Whether the seats see the spreads. A dead hand is thrown in face down."""
    scorer: int | None = None
    difference: int = 0
    bonus: int = 0
    multiplier: int = 1

    @property
    def points(self) -> list[int]:
        by_seat = [0] * len(self.spreads)
        if self.scorer is not None:
            by_seat[self.scorer] = (self.difference + self.bonus) * self.multiplier
        return by_seat


def clockwise(after: int, players: int) -> list[int]:
    """The other seats, starting on a seat's left."""
    return [(after + step) % players for step in range(1, players)]


def spread(cards: int, laid_off: int = 0) -> Spread:
    melds = best_melds(cards ^ laid_off)
    return Spread(cards, melds, laid_off, points(cards - laid_off - sum(melds)))


def judge_knock(
    rules: Rules, hands: Sequence[int], knocker: int, melds: tuple[int, ...], multiplier: int
) -> Verdict:
    own = points(hands[knocker] - sum(melds))
    may_lay_off = rules.layoffs and own > 0
    spreads = tuple(
        Spread(cards, melds, 0, own)
        if seat == knocker
        else spread(cards, best_layoffs(cards, melds) if may_lay_off else 0)
        for seat, cards in enumerate(hands)
    )
    defenders = clockwise(knocker, len(hands))
    lowest = min(defenders, key=lambda seat: spreads[seat].deadwood)
    lead = spreads[lowest].deadwood - own
    scorer, difference = knocker, sum(spreads[seat].deadwood - own for seat in defenders)
    if hands[knocker].bit_count() > rules.hand_size:
        result, bonus = Result.BIG_GIN, rules.big_gin_bonus
    elif own == 0:
        result, bonus = Result.GIN, rules.gin_bonus
    elif lead < 0 or (lead == 0 and rules.tie == "undercut"):
        result, bonus, scorer, difference = Result.UNDERCUT, rules.undercut_bonus, lowest, -lead
    else:
        result, bonus = Result.KNOCK if difference else Result.TIE, 0
    if difference + bonus == 0:
        return Verdict(result, knocker, spreads, True)
    return Verdict(result, knocker, spreads, True, scorer, difference, bonus, multiplier)


def judge_wall(rules: Rules, hands: Sequence[int], multiplier: int) -> Verdict:
    verdict = thrown_in(Result.WALL, hands)
    if rules.wall == "dead":
        return verdict
    counts = [each.deadwood for each in verdict.spreads]
    least = min(counts)
    if counts.count(least) > 1:
        return verdict._replace(shown=True)
    difference = sum(counts) - least * len(counts)
    return verdict._replace(
        shown=True, scorer=counts.index(least), difference=difference, multiplier=multiplier
    )


def thrown_in(result: Result, hands: Sequence[int]) -> Verdict:
    """A hand that ends with no showdown and no score."""
    return Verdict(result, None, tuple(map(spread, hands)), False)
