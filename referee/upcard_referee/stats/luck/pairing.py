"""The luck of a pairing's games, with the styles that its first games showed."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from upcard import Rules
from upcard_referee.records.game import GameRecord
from upcard_referee.records.replay import damage_named
from upcard_referee.stats.luck.batch import GAMES_A_BATCH
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.game import measure, one_thread
from upcard_referee.stats.luck.style import NO_HABITS, count_habits
from upcard_referee.stats.luck.turns import Played, replay

STYLE_GAMES = 24
"""Styles are counted over this many of a pairing's first games."""


class PairingLuck:
    """A game's luck depends on that game and on earlier deals of its own pairing, and no more.

    So it never changes as play goes on, whatever other bots enter, and it can be cached.
    """

    def __init__(self, rules: Rules, first_games: Iterable[GameRecord] = ()) -> None:
        self._rules = rules
        self._first_games = list(islice(first_games, STYLE_GAMES))
        self._habits: list[Array] = []
        """The habits in as many of the first games as have been needed so far."""

    def learn_from(self, game: GameRecord) -> None:
        """Give the pairing's games in the order of their ids. Later ones are ignored."""
        if len(self._first_games) < STYLE_GAMES:
            self._first_games.append(game)

    def habits_before(self, game: GameRecord) -> Array:
        """Add up, by this game's seats, the habits seen on earlier deals."""
        deal, first_bot, total = _deal_of(game), game.seats[0].bot, NO_HABITS
        for place, each in enumerate(self._first_games):
            if _deal_of(each) < deal:
                while len(self._habits) <= place:
                    self._habits.append(
                        _habits_in(self._first_games[len(self._habits)], self._rules)
                    )
                habits = self._habits[place]
                total = total + (habits if each.seats[0].bot == first_bot else habits[::-1])
        return total

    def lucks(self, games: Iterable[GameRecord]) -> Iterator[float]:
        """Yield seat 0's luck in each game. A forfeited game has its luck up to the forfeit.

        It reads a few games ahead, because they are quicker to measure together.
        """
        remaining = iter(games)
        while batch := list(islice(remaining, GAMES_A_BATCH)):
            given = [
                (_replayed(game, self._rules), self.habits_before(game))
                for game in batch
                if game.packed_hands
            ]
            measured = iter(measure(given, self._rules) if given else ())
            for game in batch:
                yield next(measured).luck if game.packed_hands else 0.0


@lru_cache(maxsize=2 * GAMES_A_BATCH)
def _replayed(game: GameRecord, rules: Rules) -> Played:
    """The latest are kept, because a pairing's first games are also needed for their habits."""
    with damage_named(game):
        return replay(game.hands, rules)


@lru_cache(maxsize=4 * STYLE_GAMES)
def _habits_in(game: GameRecord, rules: Rules) -> Array:
    """These are kept, because every replay of a pairing's games needs the same ones."""
    if not game.packed_hands:
        return NO_HABITS
    with one_thread():
        habits: Array = count_habits(_replayed(game, rules)).sum(axis=0)
    return habits


def _deal_of(game: GameRecord) -> int:
    return game.contest if game.pair is None else game.pair
