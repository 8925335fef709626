"""Play training games, and turn each deal and draw into an example."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from tools.training.luck.players import any_bot, play
from upcard import Result, Rules
from upcard.rules.deals import Deal
from upcard.rules.moves import DRAW
from upcard.rules.showdown import Verdict
from upcard_referee.records.game import HandRecord
from upcard_referee.stats.luck import network as endings
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.features import describe
from upcard_referee.stats.luck.positions import after_deal, after_pickup, joined
from upcard_referee.stats.luck.style import NO_HABITS, count_habits, styles_by_hand
from upcard_referee.stats.luck.turns import replay

GAMES_A_PAIRING = 8
Pairing = tuple[Rules, list[list[HandRecord]]]

_KINDS = {Result.GIN: endings.GIN, Result.BIG_GIN: endings.GIN, Result.UNDERCUT: endings.UNDERCUT}
_RANGE_OF = np.zeros((3, 128), np.int64)
"""By kind of ending and difference in deadwood."""
for _index, (_kind, _differences) in enumerate(endings.RANGES):
    _RANGE_OF[_kind, _differences.start :] = _index


class Examples(NamedTuple):
    """The arrays have a row for each position, in the order of play."""

    inputs: Array
    """The features, then the mover's style, then the other seat's."""
    can_knock: Array
    knock_class: Array
    """For each of the two knocks that the position may allow, the class of its score."""
    seat: Array
    steps_left: Array
    """How many more positions the hand has."""
    ending: Array
    """The class in which the hand ended. It is used for the hand's last position."""


def play_pairing(number: int) -> Pairing:
    """Play a few games between two bots. The number decides the bots, the rules and the cards."""
    rng = Random(number)
    rules = Rules.preset(rng.choices(["basic", "eaai", "oklahoma"], [5, 3, 2])[0])
    if rng.random() < 0.06:
        rules = replace(rules, wall="showdown", knock_limit=rng.choice([0, 5, 10, 15, 25]))
    bots = any_bot(rng), any_bot(rng)
    games = (play(bots, rules, Deal(b"training", number, n)) for n in range(GAMES_A_PAIRING))
    return rules, [[HandRecord.of(hand) for hand in game.hands] for game in games]


def examples_of(pairing: Pairing) -> Iterator[Examples]:
    rules, games = pairing
    habits = NO_HABITS
    for hands in games:
        played = replay(hands, rules)
        styles, turns = styles_by_hand(played, habits), played.turns
        habits = habits + count_habits(played).sum(axis=0)
        draws = np.flatnonzero(turns.action == DRAW)
        positions = joined(
            after_deal(played.deals, styles, np.arange(len(hands))),
            after_pickup(played, styles, draws, turns.picked[draws]),
        )
        order = np.argsort(positions.mover // 2, kind="stable")
        move = np.concatenate([np.full(len(hands), -2), turns.move[draws]])[order]
        positions = positions.select(order)
        inputs, can_knock, knocker, defender = describe(positions, styles, rules)
        hand, seat = np.divmod(positions.mover, 2)

        last = np.searchsorted(hand, np.arange(len(hands)), side="right") - 1
        ending = np.zeros(len(hand), np.int64)
        for row, record, verdict in zip(last, hands, played.endings, strict=True):
            assert verdict
            # A turn is two moves, so this is 0 if the hand ended on the position's own turn.
            turns_later = (len(record.moves) - move[row]) // 2 - 1
            foreseen = turns_later in (0, 1) and verdict.knocker == seat[row] ^ turns_later
            if foreseen and can_knock[turns_later, row]:
                ending[row] = turns_later
            else:
                ending[row] = _class_of(verdict, seat[row])
        both_styles = styles.inputs[positions.mover], styles.inputs[positions.mover ^ 1]
        yield Examples(
            np.hstack([inputs.T, *both_styles], dtype=np.float16),
            can_knock.T,
            _knock_classes(knocker, defender, rules).T,
            seat,
            last[hand] - np.arange(len(hand)),
            ending,
        )


def _class_of(verdict: Verdict, mover: int) -> int:
    if verdict.scorer is None:
        return endings.NO_SCORE
    side = endings.MOVER_SCORES if verdict.scorer == mover else endings.OTHER_SCORES
    kind = _KINDS.get(verdict.result, endings.KNOCK)
    return int(side.start + _RANGE_OF[kind, verdict.difference])


def _knock_classes(knocker: Array, defender: Array, rules: Rules) -> Array:
    points = endings.knock_points(knocker, defender, rules)
    kind = np.select([knocker == 0, points < 0], [endings.GIN, endings.UNDERCUT], endings.KNOCK)
    for_mover = (points > 0) == [[True], [False]]
    start = np.where(for_mover, endings.MOVER_SCORES.start, endings.OTHER_SCORES.start)
    return np.where(points == 0, endings.NO_SCORE, start + _RANGE_OF[kind, abs(defender - knocker)])
