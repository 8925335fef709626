"""Stored games as flat records: a row for each game, each hand or each decision."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from upcard import Bot, Card, Knock, Pile, Rules, View
from upcard.rules.cards import CARD_OR_NONE, CARDS
from upcard.rules.hand import Hand
from upcard.rules.masks import spell
from upcard.rules.moves import DISCARD, KNOCK, TAKE, VERBS
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat
from upcard_referee.records.game import GameRecord
from upcard_referee.records.replay import replay, running_scores, turns
from upcard_referee.reports.log import phrases
from upcard_referee.reports.log.listing import Selection, pages
from upcard_referee.store.game_list import bot_ids
from upcard_referee.store.luck import luck_by_seat, with_luck
from upcard_referee.store.reader import open_store

Row = dict[str, Any]

_HAND_COLUMNS = "game", "hand", "pair", "dealer", "upcard", "moves", "result", "knocker", "winner"
_HAND_SEAT_COLUMNS = "bot", "dealt", "deadwood", "points", "score"


class Decision(NamedTuple):
    """One choice that a bot made, with everything that it could see at the time."""

    game: int
    hand: int
    move: int
    """Hands and moves count from 1, as in `upcard log` and `upcard debug`."""
    seat: int
    bot: str
    action: str
    """pass, take, draw, discard or knock."""
    view: View
    choice: Pile | Card | Knock
    note: str
    points: int
    """What the seat went on to score in this hand, less what the others scored."""
    outcome: str
    """How the game ended for the seat."""


class _Game(NamedTuple):
    record: GameRecord
    rules: Rules
    names: list[str]


def game_rows(path: Path, selection: Selection) -> Iterator[Row]:
    for game, rules, names in _games(path, selection, luck=True):
        faults = {fault.seat: fault.kind.value for fault in game.faults}
        yield {
            "game": game.id,
            "pair": game.pair,
            "leg": game.leg,
            "series": game.contest if rules.best_of > 1 else None,
            "hands": game.hand_count,
            "decisions": game.decisions,
            "winner": None if game.winner is None else names[game.winner],
            **_by_seat(
                bot=names,
                outcome=[seat.outcome.value for seat in game.seats],
                score=[seat.score for seat in game.seats],
                total=[seat.total for seat in game.seats],
                fault=[faults.get(seat) for seat in range(rules.players)],
                luck=luck_by_seat(game) if rules.players == 2 else [],
            ),
        }


def hand_columns(players: int) -> list[str]:
    seats = [f"{name}_{seat}" for name in _HAND_SEAT_COLUMNS for seat in range(players)]
    return [*_HAND_COLUMNS, *seats]


def hand_rows(path: Path, selection: Selection, game_id: int | None = None) -> Iterator[Row]:
    for game, rules, names in _games(path, selection, game_id):
        columns = hand_columns(rules.players)
        for number, (hand, scores) in enumerate(running_scores(replay(game, rules)), 1):
            verdict = hand.verdict
            assert verdict is not None
            dealt = Hand(rules, hand.dealer, hand.deck).cards
            values = [
                *(game.id, number, game.pair, hand.dealer, str(CARDS[hand.upcard])),
                *(len(hand.moves), verdict.result.value, verdict.knocker),
                None if verdict.scorer is None else names[verdict.scorer],
                *names,
                *(spell(cards) for cards in dealt),
                *(spread.deadwood for spread in verdict.spreads),
                *verdict.points,
                *scores,
            ]
            yield dict(zip(columns, values, strict=True))


def decisions(path: Path, bot: str | None) -> Iterator[Decision]:
    """Yield the decisions of the named bot, or of every bot. A forced draw is no decision."""
    with open_store(path) as store:
        wanted = set(store.bots() if bot is None else bot_ids(store, bot))
    for game in _games(path, Selection(bot)):
        found = _decisions_in(game)
        yield from (each for each in found if game.record.seats[each.seat].bot in wanted)


def _decisions_in(game: _Game) -> Iterator[Decision]:
    """The views come from a table, as they did in the game, so they hold no hidden card."""
    record, rules, names = game
    hands, seats = replay(record, rules).hands, [Seat(index) for index in range(rules.players)]
    notes = {(note.hand, note.move): note.text for note in record.notes}
    drivers = [BotDriver(Bot, rules) for _ in seats]
    for table, seat, hand, move, played in turns(record, rules, seats):
        at, verdict = seat.number, hands[hand].verdict
        if played and verdict:
            for notice in seat.take_notices():
                drivers[at].read(notice)
            view = drivers[at].view(table.request(seat))
            yield Decision(
                record.id, hand + 1, move + 1, at, names[at], VERBS[played[0]],
                view, _choice(*played), notes.get((hand, move), ""),
                2 * verdict.points[at] - sum(verdict.points), record.seats[at].outcome.value,
            )  # fmt: skip


def _choice(action: int, card: int) -> Pile | Card | Knock:
    if action == DISCARD:
        return CARDS[card]
    if action == KNOCK:
        return Knock(CARD_OR_NONE[card])
    return Pile.DISCARD if action == TAKE else Pile.STOCK


def _games(
    path: Path, selection: Selection, game_id: int | None = None, *, luck: bool = False
) -> Iterator[_Game]:
    for games in pages(path, selection, game_id):
        with open_store(path) as store:
            rules, labels = store.conditions.rules, phrases.bot_labels(store.bots())
            if luck and rules.players == 2:
                games = with_luck(store, games)
        for game in games:
            yield _Game(game, rules, [labels[seat.bot] for seat in game.seats])


def _by_seat(**columns: Sequence[object]) -> Row:
    return {
        f"{name}_{seat}": value
        for name, values in columns.items()
        for seat, value in enumerate(values)
    }
