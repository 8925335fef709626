"""Find the games that a user asks for, as JSON or as rows of games, hands or decisions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from upcard import Bot, Card, Knock, Pile, Rules, View
from upcard.rules.hand import Hand
from upcard.rules.masks import NAMES, spell
from upcard.rules.moves import VERBS
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat
from upcard_referee.errors import InputError, suggestion
from upcard_referee.records.as_json import game_json
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.replay import as_choice, replay, running_scores, turns
from upcard_referee.reports.game_text import bot_labels
from upcard_referee.store.game_list import RESULTS, GameFilter, bot_ids, list_games, whole_game
from upcard_referee.store.luck import luck_by_seat, with_luck
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.writer import pending_contests

_PAGE = 500


class Selection(NamedTuple):
    """The filters as the user typed them, or else the number of one game."""

    bot: str | None = None
    opponent: str | None = None
    result: str | None = None
    faults: bool = False
    game: int | None = None

    def page(self, store: Store, after: int = 0) -> list[GameRecord]:
        """Return the first of the games that follow the one with this id."""
        if self.game is not None:
            return [] if after else [stored_game(store, self.game)]
        result = self.result and self.result.strip().lower()
        if result is not None and result not in RESULTS:
            raise InputError(f"There is no result {result[:40]!r}. {suggestion(result, RESULTS)}")
        if result in ("win", "loss") and self.bot is None and self.opponent is None:
            raise InputError(f"Whose {result}? Add --bot NAME.")
        bot = () if self.bot is None else bot_ids(store, self.bot)
        opponent = () if self.opponent is None else bot_ids(store, self.opponent)
        wanted = GameFilter(bot=bot, opponent=opponent, result=result, faults=self.faults)
        return list(list_games(store, wanted, limit=_PAGE, after=after))


def selected_games(
    path: Path, selection: Selection, *, luck: bool = False
) -> Iterator[tuple[GameRecord, Rules, list[str], dict[int, Entry]]]:
    """Yield each game with the rules, its seats' labels and the file's bots.

    The file is open only while a page of games is read, so a slow pipe cannot hold it.
    """
    after = 0
    while True:
        with open_store(path) as store:
            games, rules, bots = selection.page(store, after), store.conditions.rules, store.bots()
            games = with_luck(store, games) if luck else games
        if not games:
            return
        labels, after = bot_labels(bots), games[-1].id
        for game in games:
            yield game, rules, [labels[seat.bot] for seat in game.seats], bots


def games_json(path: Path, selection: Selection, *, luck: bool = False) -> Iterator[dict[str, Any]]:
    for game, rules, _, bots in selected_games(path, selection, luck=luck):
        yield game_json(game, rules, bots) | ({"luck": luck_by_seat(game)} if luck else {})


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


def game_rows(path: Path, selection: Selection) -> Iterator[Row]:
    with open_store(path) as store:
        has_luck = store.conditions.rules.players == 2
    for game, rules, names, _ in selected_games(path, selection, luck=has_luck):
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


def hand_rows(path: Path, selection: Selection) -> Iterator[Row]:
    for game, rules, names, _ in selected_games(path, selection):
        columns = hand_columns(rules.players)
        for number, (hand, scores) in enumerate(running_scores(replay(game, rules)), 1):
            verdict = hand.verdict
            assert verdict is not None
            dealt = Hand(rules, hand.dealer, hand.deck).cards
            values = [
                *(game.id, number, game.pair, hand.dealer, NAMES[hand.upcard]),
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
    """Yield the decisions of the named bot, or of every bot. A forced draw is no decision.

    The views come from a table, as they did in the game, so they hold no hidden card.
    """
    with open_store(path) as store:
        wanted = set(store.bots() if bot is None else bot_ids(store, bot))
    for game, rules, names, _ in selected_games(path, Selection(bot)):
        hands, drivers = replay(game, rules).hands, [BotDriver(Bot, rules) for _ in names]
        notes = {(note.hand, note.move): note.text for note in game.notes}
        for turn in turns(game, rules, [Seat(index) for index in range(rules.players)]):
            at, hand, move = turn.seat.number, turn.hand, turn.move
            verdict = hands[hand].verdict
            if turn.played and verdict and game.seats[at].bot in wanted:
                yield Decision(
                    game.id, hand + 1, move + 1, at, names[at], VERBS[turn.played[0]],
                    turn.view(drivers[at]), as_choice(*turn.played), notes.get((hand, move), ""),
                    2 * verdict.points[at] - sum(verdict.points), game.seats[at].outcome.value,
                )  # fmt: skip


def _by_seat(**columns: Sequence[object]) -> Row:
    return {
        f"{name}_{seat}": value
        for name, values in columns.items()
        for seat, value in enumerate(values)
    }
