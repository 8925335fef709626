"""The luck of a game, and the chance to win at each of its moves.

The luck of a draw is the chance to win after the card that came, less its mean over every card
that could have come. Whatever the model says, that averages exactly zero, as long as no value
depends on which card really came or on anything later.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from upcard import Rules
from upcard.rules.moves import DRAW, PASS, TAKE
from upcard_referee.records.game import GameRecord, unpack_hands
from upcard_referee.records.replay import damage_named
from upcard_referee.stats.luck import STYLE_GAMES, EarlierGame, cards
from upcard_referee.stats.luck.cards import Array
from upcard_referee.stats.luck.network import shipped_model
from upcard_referee.stats.luck.style import NO_HABITS, count_habits
from upcard_referee.stats.luck.turns import Played, Positions, all_of, joined, replay
from upcard_referee.stats.luck.value import Valuation
from upcard_referee.stats.skill import RESULTS

GAMES_A_BATCH = 16
"""With more, the arrays outgrow the CPU's cache."""
_FADING = 0.865 ** (np.arange(1, STYLE_GAMES + 2) // 2)[:, None, None]
"""The weights of the earlier games, so that a style follows its bot. A pair's legs weigh alike."""

_counted: dict[tuple[bytes, Rules], Array] = {}
"""The habits in the games that were seen last, since each is needed for many games after it."""
_MOST_COUNTED = 10_000

History = tuple[GameRecord, Sequence[EarlierGame]]
"""A game, and the last games of its pairing on other deals, the latest first."""


class Events(NamedTuple):
    """Deals or draws: the hand, seat 0's chance to win afterwards, and its luck."""

    hand: Array
    chance: Array
    luck: Array


def lucks(games: Iterable[History], rules: Rules) -> Iterator[float]:
    """Yield seat 0's luck in each game. A forfeited game has its luck up to the forfeit."""
    remaining = iter(games)
    while batch := list(islice(remaining, GAMES_A_BATCH)):
        found: Iterator[float] = iter(())
        if dealt := [each for each in batch if each[0].packed_hands]:
            with one_thread():
                valuation = valuation_of(dealt, rules)
                found = iter(luck_by_game(valuation.played, *measure(valuation)))
        yield from [next(found) if game.packed_hands else 0.0 for game, _ in batch]


def luck_by_game(played: Played, *events: Events) -> list[float]:
    by_hand = sum(np.bincount(each.hand, each.luck, len(played.endings)) for each in events)
    sums = np.add.reduceat(by_hand, played.first_hands[:-1])
    return [round(luck, 6) + 0.0 for luck in sums.tolist()]


def measure(valuation: Valuation) -> tuple[Events, Events]:
    """Return the deals, and the draws from the stock."""
    played = valuation.played
    index = np.flatnonzero(played.moves.action == DRAW)
    turns, picked = played.turns.select(index), played.moves.picked[index]
    draw, card, stands_for = _cards_to_value(turns)
    deals = played.deals
    swapped = deals._replace(own=deals.other, other=deals.own)
    values = valuation.of_positions(
        turns.select(draw).drawing(card), dealt=all_of([deals, swapped]), groups=draw
    )
    drawn, (dealt, other_way) = values[: len(draw)], values[len(draw) :].reshape(2, -1)
    came = drawn[stands_for & picked[draw] != 0]
    total = np.bincount(draw, cards.count(stands_for) * drawn, len(index))
    # A deal is exactly as likely as the same deal with the two hands swapped. So its distance
    # from the mean of those two averages zero, with no need for the mean over all deals.
    return (
        Events(deals.row >> 1, dealt, (dealt - other_way) / 2),
        Events(turns.row >> 1, came, came - total / cards.count(turns.stock)),
    )


def _cards_to_value(turns: Positions) -> tuple[Array, Array, Array]:
    """Split each stock into sets of like cards. List each set's draw, one card of it, and the set.

    Cards of one rank are alike if they go with nothing in the hand, and meld for nobody.
    """
    special = cards.outs(turns.own) | cards.outs(turns.other)
    quiet = turns.stock & ~(special | cards.neighbours(cards.unmelded(turns.own)))
    repeats = quiet & (
        quiet << 1 & 14 * cards.FIRST_SUIT
        | quiet << 2 & 12 * cards.FIRST_SUIT
        | quiet << 3 & 8 * cards.FIRST_SUIT
    )  # These have a card of their rank in an earlier suit.
    draw, card = cards.each_card(turns.stock & ~repeats)
    alike = quiet.take(draw)
    return draw, card, np.where(card & alike, alike & cards.ranks_with(1, card), card)


def valuation_of(games: Sequence[History], rules: Rules) -> Valuation:
    """The games must have at least one hand each."""
    _keep_freed_memory()
    played, by_game = _replay_and_count([game for game, _ in games], rules)
    known = [
        habits_before(own, _habits_in(earlier, rules))
        for (_, earlier), own in zip(games, by_game, strict=True)
    ]
    return Valuation(played, np.concatenate(known), shipped_model())


def habits_before(by_hand: Array, earlier: Sequence[Array]) -> Array:
    """Return the habits known before each hand of a game, given those of its earlier games."""
    faded = np.array([NO_HABITS, *earlier]) * _FADING[: len(earlier) + 1]
    known: Array = np.cumsum(np.concatenate([[faded.sum(axis=0)], by_hand[:-1]]), axis=0)
    return known


def _replay_and_count(
    games: Sequence[GameRecord | EarlierGame], rules: Rules
) -> tuple[Played, list[Array]]:
    """Return the games as arrays, and each one's habits by hand."""
    parts = []
    for game in games:
        with damage_named(game.id):
            parts.append(replay(list(unpack_hands(game.packed_hands)), rules))
    played = joined(parts)
    by_game = np.split(count_habits(played, shipped_model()), played.first_hands[1:-1])
    if len(_counted) > _MOST_COUNTED:
        _counted.clear()
    for game, by_hand in zip(games, by_game, strict=True):
        _counted[game.packed_hands, rules] = by_hand.sum(axis=0)
    return played, by_game


def _habits_in(games: Sequence[EarlierGame], rules: Rules) -> list[Array]:
    """Return each game's habits, by the seats of the game that comes after them."""
    found = {game: _counted.get((game.packed_hands, rules), NO_HABITS) for game in games}
    if missing := [game for game in games if found[game] is NO_HABITS and game.packed_hands]:
        _, by_game = _replay_and_count(missing, rules)
        found.update(zip(missing, (each.sum(axis=0) for each in by_game), strict=True))
    return [found[game][:: -1 if game.swapped else 1] for game in games]


def chances(game: GameRecord, rules: Rules, earlier: Sequence[EarlierGame] = ()) -> dict[str, Any]:
    """Return each seat's luck, and for each hand seat 0's `chance` and `luck` move by move.

    Item 0 of a hand's lists is for the deal, and item n for its nth move. The luck is None for
    any move but a draw from the stock.
    """
    if not game.packed_hands:
        return {"luck": [0.0, 0.0], "hands": []}
    with one_thread():
        valuation = valuation_of([(game, earlier)], rules)
        played, moves = valuation.played, valuation.played.moves
        deals, draws = measure(valuation)
        holding, took = played.holding(), moves.action == TAKE
        threw = (moves.discarded != 0) & (moves.knocked == 0)
        values = valuation.of_positions(
            holding.select(np.flatnonzero(took)),
            holding.discarding(moves.discarded).select(np.flatnonzero(threw)),
        )
    lengths, hand = [len(each.moves) for each in game.hands], played.turns.row >> 1
    drew, passed = moves.action == DRAW, moves.action == PASS
    by_move = np.zeros((len(lengths), max(lengths) + 1))
    for turns, step, chance in (
        (drew, 1, draws.chance),
        (passed, 1, deals.chance[hand[passed]]),
        (took, 1, values[: took.sum()]),
        (threw, 2, values[took.sum() :]),
    ):
        by_move[hand[turns], moves.number[turns] + step] = chance
    luck = np.full(by_move.shape, np.nan)
    by_move[:, 0], luck[:, 0] = deals.chance, deals.luck
    luck[hand[drew], moves.number[drew] + 1] = draws.luck
    after = [*valuation.between_hands(0)[:-1], RESULTS[game.seats[0].outcome]]
    for index, ending in enumerate(played.endings):
        if ending:
            by_move[index, lengths[index]] = after[index]
    (total,) = luck_by_game(played, deals, draws)
    return {
        "luck": [total, 0.0 - total],
        "hands": [
            {"chance": _listed(chance[: length + 1].clip(0, 1)), "luck": _listed(own[: length + 1])}
            for length, chance, own in zip(lengths, by_move, luck, strict=True)
        ],
    }


def _listed(values: Array) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 4) + 0.0 for value in values.tolist()]


def one_thread() -> Any:
    """Keep NumPy on one core. These matrices are too small for more, which bots may be using."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning a batch's arrays to the system, only to fault them in again.

    It keeps free memory up to twice the size of the largest block that has been freed.
    """
    np.empty(30 << 20, np.uint8)
