"""Find the games that a user asks for, as JSON or as rows of games, hands or decisions."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from upcard import Bot, Card, Knock, Pile, Rules, View
from upcard.rules.cards import CARD_OR_NONE, CARDS
from upcard.rules.hand import Hand
from upcard.rules.masks import spell
from upcard.rules.moves import DISCARD, KNOCK, TAKE, VERBS
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat
from upcard_referee.errors import InputError, suggestion
from upcard_referee.records.as_json import game_json
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.replay import replay, running_scores, turns
from upcard_referee.reports.log.game_text import bot_labels
from upcard_referee.store.game_list import RESULTS, GameFilter, bot_ids, list_games, whole_game
from upcard_referee.store.luck import luck_by_seat, with_luck
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.writer import pending_contests

_PAGE = 500


@dataclass(frozen=True)
class Selection:
    """The filters as the user typed them."""

    bot: str | None = None
    opponent: str | None = None
    result: str | None = None
    faults: bool = False

    def in_store(self, store: Store) -> GameFilter:
        result = self.result and self.result.strip().lower()
        if result is not None and result not in RESULTS:
            raise InputError(f"There is no result {result[:40]!r}. {suggestion(result, RESULTS)}")
        if result in ("win", "loss") and self.bot is None and self.opponent is None:
            raise InputError(f"Whose {result}? Add --bot NAME.")
        return GameFilter(
            bot=() if self.bot is None else bot_ids(store, self.bot),
            opponent=() if self.opponent is None else bot_ids(store, self.opponent),
            result=result,
            faults=self.faults,
        )


class Page(NamedTuple):
    games: list[GameRecord]
    rules: Rules
    bots: dict[int, Entry]


def pages(
    path: Path, selection: Selection, game_id: int | None = None, *, luck: bool = False
) -> Iterator[Page]:
    """Yield the games in pages. The file is closed in between, so a slow pipe cannot hold it."""
    after = 0
    while True:
        with open_store(path) as store:
            if game_id is None:
                games = list(list_games(store, selection.in_store(store), limit=_PAGE, after=after))
            else:
                games = [] if after else [stored_game(store, game_id)]
            games = with_luck(store, games) if luck else games
            page = Page(games, store.conditions.rules, store.bots())
        if not games:
            return
        yield page
        after = games[-1].id


def json_lines(
    path: Path, selection: Selection, game_id: int | None, *, luck: bool = False
) -> Iterator[str]:
    for games, rules, bots in pages(path, selection, game_id, luck=luck):
        for game in games:
            extra = {"luck": luck_by_seat(game)} if luck else {}
            yield json.dumps(game_json(game, rules, bots) | extra)


def stored_game(store: Store, game_id: int) -> GameRecord:
    if game := whole_game(store, game_id):
        return game
    hidden = ", or it is hidden until earlier games, and any on the same cards, have ended"
    raise InputError(
        f"There is no game {game_id}{hidden if pending_contests(store) else ''}.",
        hint="Leave out its number to list the games.",
    )


def seat_index(given: str, names: Sequence[str]) -> int:
    """Find a seat by its bot's name or by its number."""
    wanted = given.strip()
    numbers = [str(seat) for seat in range(len(names))]
    for choices, word in (
        (names, wanted),
        ([name.casefold() for name in names], wanted.casefold()),
        (numbers, wanted),
    ):
        if word in choices:
            return choices.index(word)
    seats = ", ".join(f"{seat} ({name})" for seat, name in enumerate(names))
    raise InputError(f"This game has no seat {given[:70]!r}. Give a name or a number: {seats}.")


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
    with open_store(path) as store:
        has_luck = store.conditions.rules.players == 2
    for game, rules, names in _games(path, selection, luck=has_luck):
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
                luck=luck_by_seat(game) if has_luck else [],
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
    for games, rules, bots in pages(path, selection, game_id, luck=luck):
        labels = bot_labels(bots)
        for game in games:
            yield _Game(game, rules, [labels[seat.bot] for seat in game.seats])


def _by_seat(**columns: Sequence[object]) -> Row:
    return {
        f"{name}_{seat}": value
        for name, values in columns.items()
        for seat, value in enumerate(values)
    }
