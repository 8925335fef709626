"""Converts between the SDK's values and protocol messages."""

from collections.abc import Sequence
from dataclasses import asdict
from enum import StrEnum
from typing import Any, TypeVar

from upcard.events import Fault, FaultKind, GameEnd, HandEnd, HandStart, Shown
from upcard.rules.cards import CARDS, cards_of
from upcard.rules.game import Game, Outcome
from upcard.rules.settings import SETTINGS, Rules
from upcard.rules.showdown import Result, Verdict
from upcard.v1 import referee_pb2 as pb

VERSION = 1

_Named = TypeVar("_Named", bound=StrEnum)


def _numbers(names: type[_Named], prefix: str) -> dict[_Named, Any]:
    return {member: getattr(pb, prefix + member.name) for member in names}


RESULT_NUMBERS = _numbers(Result, "RESULT_")
OUTCOME_NUMBERS = _numbers(Outcome, "OUTCOME_")
FAULT_NUMBERS = _numbers(FaultKind, "FAULT_KIND_")
_RESULTS = {number: name for name, number in RESULT_NUMBERS.items()}
_OUTCOMES = {number: name for name, number in OUTCOME_NUMBERS.items()}
_FAULTS = {number: name for name, number in FAULT_NUMBERS.items()}


def write_rules(rules: Rules) -> pb.Rules:
    settings = asdict(rules)
    if rules.knock_limit == "upcard":
        settings |= {"knock_limit": 0, "knock_limit_from_upcard": True}
    return pb.Rules(**settings)


def read_rules(message: pb.Rules) -> Rules:
    settings = {name: getattr(message, name) for name in SETTINGS}
    if message.knock_limit_from_upcard:
        settings["knock_limit"] = "upcard"
    return Rules(**settings)


def request_columns(batch: pb.Batch) -> list[Any]:
    """Return the columns of a batch that hold a `Request` in each row, in its order."""
    return [
        batch.asks,
        batch.hands,
        batch.top_discards,
        batch.drawn,
        batch.stock_sizes,
        batch.legal_discards,
        batch.legal_knocks,
        batch.seen,
    ]


def write_hand_start(game: Game, seat: int) -> pb.HandStart:
    hand = game.hands[-1]
    return pb.HandStart(
        number=len(game.hands),
        dealer=hand.dealer,
        hand=hand.held_by(seat),
        upcard=hand.upcard,
        knock_limit=hand.knock_limit,
        scores=game.scores,
    )


def read_hand_start(message: pb.HandStart) -> HandStart:
    return HandStart(
        message.number,
        message.dealer,
        cards_of(message.hand),
        CARDS[message.upcard],
        message.knock_limit,
        tuple(message.scores[:]),
    )


def write_hand_end(verdict: Verdict, scores: list[int]) -> pb.HandEnd:
    message = pb.HandEnd(
        result=RESULT_NUMBERS[verdict.result],
        knocker=verdict.knocker,
        points=verdict.points,
        scores=scores,
    )
    if verdict.shown:
        for cards, melds, laid_off, deadwood in verdict.spreads:
            message.shown.add(cards=cards, melds=melds, laid_off=laid_off, deadwood=deadwood)
    return message


def read_hand_end(message: pb.HandEnd) -> HandEnd:
    return HandEnd(
        _RESULTS[message.result],
        message.knocker if message.HasField("knocker") else None,
        tuple(message.points),
        tuple(message.scores),
        tuple(
            Shown(
                cards_of(shown.cards),
                tuple(map(cards_of, shown.melds)),
                cards_of(shown.laid_off),
                shown.deadwood,
            )
            for shown in message.shown
        ),
    )


def write_game_end(game: Game, seat: int, faults: Sequence[Fault]) -> pb.GameEnd:
    """Only the seat at fault is told a fault's message."""
    outcomes = [OUTCOME_NUMBERS[outcome] for outcome in game.outcomes]
    message = pb.GameEnd(outcomes=outcomes, scores=game.scores, totals=game.totals)
    for fault in faults:
        # Protobuf refuses lone surrogates.
        text = fault.message.encode(errors="replace").decode() if fault.seat == seat else ""
        message.faults.add(seat=fault.seat, kind=FAULT_NUMBERS[fault.kind], message=text)
    return message


def read_game_end(message: pb.GameEnd) -> GameEnd:
    return GameEnd(
        tuple(_OUTCOMES[outcome] for outcome in message.outcomes),
        tuple(message.scores),
        tuple(message.totals),
        tuple(Fault(each.seat, _FAULTS[each.kind], each.message) for each in message.faults),
    )
