"""Looks ahead from a view: guesses the hidden cards, and plays the hand out on those guesses."""

import operator
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from math import inf, log, sqrt
from random import Random
from statistics import NormalDist, fmean
from typing import Any, Literal

from upcard.bot import Bot, Choice, overrides
from upcard.bots import HOUSE_BOTS, HOUSE_NAMES, Simple, bot_class_of
from upcard.bots.policies import house_policy
from upcard.events import HandEnd, hand_end_of, hand_start_of
from upcard.inference.model import LayoutDealer, house_rollouts
from upcard.inference.weights import weights_for
from upcard.layout import Layout, hand_at, layout_of
from upcard.playing import as_bot, play_hand
from upcard.rules.cards import Card
from upcard.rules.deals import FastRandom
from upcard.view import View
from upcard.wire.bot_driver import BotDriver, to_answer

_CALLBACKS = "on_game_start", "on_hand_start", "on_move"
_FIRST_LOOK = 24
"""A search that may stop early looks for a clear lead after this many layouts, and at doublings."""

Ending = tuple[int, int]
"""The seat that scored in a hand, and its points. If nobody scored, the points are 0."""


class Values(list[float]):
    """What `rollouts` returns: a list of each choice's value, which also says how sure they are.

    An error is half the width of a 95% interval. It covers the luck of the layouts, and not a
    wrong guess at how the others play.
    """

    def __init__(self, samples: Sequence[Sequence[float]]) -> None:
        super().__init__(map(fmean, samples))
        self._samples = samples

    @property
    def layouts(self) -> int:
        """The number of layouts that were played."""
        return len(self._samples[0]) if self else 0

    @property
    def errors(self) -> list[float]:
        """Each value's error."""
        return list(map(_error, self._samples))

    @property
    def gap_errors(self) -> list[float]:
        """The error of each value's gap to the highest. Shared layouts make it the smaller one."""
        best = self._samples[self.index(max(self))] if self else []
        return [_error(list(map(operator.sub, best, each))) for each in self._samples]


def sample_layout(
    view: View,
    rng: Random,
    weight: Callable[[Card], float] | None = None,
    *,
    opponent: type[Bot] | str | None = None,
) -> Layout:
    """Deal `view.unseen` at random, in a way that fits all that the seat has seen.

    The other seats get hands that a typical player would hold after the moves that they made.
    `opponent` names the player to expect instead: a house bot's name, or a `Bot` class. With
    "uniform", all layouts are equally likely.

    `weight` is for a guess of your own. It makes a card more or less likely to be in another
    seat's hand than in the stock: hands are filled card by card, with chances in proportion to it.
    """
    _check_view_and_rng(view, rng)
    if weight is not None and not callable(weight):
        raise TypeError(f"weight must be a function. Did you mean opponent={weight!r:.40}?")
    if weight is not None and opponent not in (None, "uniform"):
        raise ValueError("give `weight` or `opponent`, not both")
    if weight is None and opponent != "uniform":
        dealer = _dealer(view, _kinds_of(opponent), _fast_random(rng))
        dealer.deal()
        return layout_of(dealer.hands, dealer.stock)
    unseen = list(view.unseen)
    in_hands = len(unseen) - view.stock_size
    rng.shuffle(unseen)
    if weight is not None:
        unseen.sort(key=lambda card: _priority(card, weight(card), rng), reverse=True)
    held, stock = unseen[:in_hands], unseen[in_hands:]
    if weight is not None:  # It decides which cards are held, but not their order.
        rng.shuffle(held)
        rng.shuffle(stock)
    hands = []
    for known in view.known:
        missing = view.rules.hand_size - len(known)
        hands.append(known | [held.pop() for _ in range(missing)])
    return Layout(tuple(hands), tuple(stock))


def rollouts(
    view: View,
    choices: Iterable[Choice],
    n: int,
    rng: Random,
    *,
    opponent: type[Bot] | str | None = None,
    player: type[Bot] | str = "simple",
    value: Literal["points", "win"] = "points",
    confidence: float | None = None,
    seconds: float | None = None,
) -> Values:
    """Play each choice to the end of the hand on the same `n` layouts, and return its mean value.

    The value is "points", which the view's seat scores less what any other seat scores, or "win",
    its chance to win the game. `player` plays on for that seat. The other seats hold hands as in
    `sample_layout`, and the player who would hold such a hand plays on; for "uniform", that is
    `simple`. With house bots alone, the hands are played in native code.

    It stops early once one choice leads all others with that `confidence`, such as 0.95, or once
    it has taken that many `seconds`.
    """
    deadline = inf if seconds is None else time.perf_counter() + seconds
    _check_view_and_rng(view, rng)
    if operator.index(n) < 1:
        raise ValueError(f"n is the number of layouts, so it must be 1 or more, not {n}")
    if isinstance(choices, str) or not isinstance(choices, Iterable):
        raise TypeError(f"expected a list of choices, not {choices!r:.60}")
    if value not in ("points", "win"):
        raise ValueError(f'value must be "points" or "win", not {value!r:.60}')
    if confidence is not None and not 0.5 <= confidence < 1:
        raise ValueError(f"confidence must be from 0.5 to under 1, such as 0.95, not {confidence}")
    choices, own, kinds = list(choices), bot_class_of(player), _kinds_of(opponent)
    fast = _fast_random(rng)
    dealer = _dealer(view, kinds, fast)
    bots = [kinds or [Simple] for _ in view.scores]
    bots[view.seat] = [own]
    worth = _chance_to_win(view, dealer, bots) if value == "win" else _net_points(view.seat)
    played = _endings(view, choices, dealer, bots, fast)

    values: list[float] = []  # This has one for each choice, layout after layout.
    looks = [_FIRST_LOOK << k for k in range(((int(n) - 1) // _FIRST_LOOK).bit_length())]

    def so_far() -> Values:
        return Values([values[index :: len(choices)] for index in range(len(choices))])

    for done in range(1, n + 1):
        values += map(worth, next(played))
        # Each look is another chance of a false lead, so the looks share the risk.
        if confidence and done in looks and _one_leads(so_far(), (1 - confidence) / len(looks)):
            break
        if seconds is not None and time.perf_counter() > deadline:
            break
    return so_far()


def play_out(view: View, layout: Layout, choice: Choice, *bots: Bot | type[Bot] | str) -> HandEnd:
    """Imagine making `choice` with the cards lying as in `layout`, and return how the hand ends.

    The rest of the hand is played by `bots`: one for each seat, or one for all, or by default
    `simple`. A class gets a new instance for each seat, whose callbacks hear the whole hand.
    An instance is only asked to decide. `setup` is not called.
    """
    bots = bots or ("simple",)
    rules, scores = view.rules, view.scores
    if len(bots) not in (1, rules.players):
        raise ValueError(f"give one bot, or one for each of {rules.players} seats, not {len(bots)}")
    hand = hand_at(view, layout)
    players = [as_bot(bots[seat % len(bots)]) for seat in range(rules.players)]
    drivers = [BotDriver(bot, rules) for bot in players]
    for seat, driver in enumerate(drivers):
        start = hand_start_of(hand, seat, view._start().number, scores)
        if isinstance(players[seat], Bot):
            # An instance may be in the middle of a real game, which callbacks would corrupt.
            driver.join_without_callbacks(seat, start)
        else:
            driver.start_game(seat, _rng_seed(view, layout, seat))
            driver.start_hand(start)
        driver.catch_up(hand.log, hand.moves)
    hand.play(*to_answer(choice, hand.ask))
    try:
        play_hand(hand, drivers, scores)
    except AttributeError as error:
        bot = players[hand.turn]
        if error.obj is not bot or not isinstance(bot, Bot):
            raise
        if not any(overrides(type(bot), callback) for callback in _CALLBACKS):
            raise
        name = type(bot).__name__
        raise ValueError(
            f"this {name} has no {error.name!r}, and play_out calls no callbacks on an instance: "
            f"give the class {name}, which gets a new instance and all its callbacks"
        ) from error
    return hand_end_of(hand, scores)


def _kinds_of(opponent: object) -> list[type[Bot]]:
    """Return the bots that another seat may be. A typical player is any of the house bots."""
    if opponent is None:
        return list(HOUSE_BOTS.values())
    return [] if opponent == "uniform" else [bot_class_of(opponent)]


def _dealer(view: View, kinds: Sequence[type], rng: FastRandom) -> LayoutDealer:
    return LayoutDealer(view, [weights_for(kind, view.rules) for kind in kinds], rng)


def _endings(
    view: View,
    choices: list[Choice],
    dealer: LayoutDealer,
    bots: list[list[type[Bot]]],
    rng: FastRandom,
) -> Iterator[list[Ending]]:
    """Yield each choice's ending, layout after layout. `bots` has what each seat may be."""
    answers = [to_answer(choice, view._request[0]) for choice in choices]
    if all(bot in HOUSE_NAMES for kinds in bots for bot in kinds):
        policies = [[house_policy(HOUSE_NAMES[bot], rng) for bot in kinds] for kinds in bots]
        yield from house_rollouts(view, answers, dealer, policies)
    while True:
        dealer.deal()
        layout = layout_of(dealer.hands, dealer.stock)
        seated = [bots[seat][kind] for seat, kind in enumerate(dealer.kinds)]
        by_seat = [play_out(view, layout, choice, *seated).points for choice in choices]
        yield [(points.index(max(points)), max(points)) for points in by_seat]


def _net_points(seat: int) -> Callable[[Ending], float]:
    return lambda ending: ending[1] if ending[0] == seat else -ending[1]


def _chance_to_win(
    view: View, dealer: LayoutDealer, bots: Sequence[Sequence[type]]
) -> Callable[[Ending], float]:
    """Return a function for the view's chance to win the game after its hand has ended so."""
    from upcard.race import house_race  # It needs NumPy, which most bots never load.

    own, target = view.seat, view.rules.target
    races = {
        seat: [house_race(bots[own][0], bot, view.rules) for bot in bots[seat]]
        for seat in range(len(bots))
        if seat != own
    }

    @cache
    def chance(ending: Ending) -> float:
        scores = list(view.scores)
        scores[ending[0]] += ending[1]
        if max(scores) >= target:
            return float(scores[own] >= target)
        odds_against = 0.0  # With three or four seats, the odds of each two-seat race add up.
        for seat, by_kind in races.items():
            chances = [float(race.chance(scores[own], scores[seat])) for race in by_kind]
            ahead = sum(map(operator.mul, chances, dealer.chances[seat]))
            odds_against += max(1 / max(ahead, 1e-9) - 1, 0)
        return 1 / (1 + odds_against)

    return chance


def _one_leads(values: Values, risk: float) -> bool:
    """Return whether the highest value is above all others, with that risk of being wrong."""
    needed, best = NormalDist().inv_cdf(1 - risk) / 1.96, max(values, default=0)
    gaps = zip(values, values.gap_errors, strict=True)
    return sum(best - value <= needed * error for value, error in gaps) <= 1


def _error(samples: Sequence[float]) -> float:
    """Return half the width of a 95% interval for the mean."""
    count, mean = len(samples), fmean(samples)
    squares = sum((each - mean) ** 2 for each in samples)
    return 1.96 * sqrt(squares / (count - 1) / count) if count > 1 else inf


def _rng_seed(view: View, layout: Layout, seat: int) -> bytes:
    """Return a seed that depends on the layout alone, so that it always plays out the same."""
    dealt = view.rules.hand_size * view.rules.players
    above_stock = bytes(dealt) + bytes([view.upcard.index]).ljust(52 - dealt - view.stock_size)
    return above_stock + bytes(layout.stock) + bytes([seat])


def _check_view_and_rng(view: object, rng: object) -> None:
    """Explain two usual mistakes, which would otherwise fail deep in the engine."""
    if not hasattr(view, "stock_size"):
        raise TypeError(f"expected a View, such as state.view(), not {view!r:.60}")
    if not hasattr(rng, "shuffle"):
        raise TypeError(f"rng must be a generator, such as random.Random(1), not {rng!r:.60}")


def _fast_random(rng: Any) -> FastRandom:
    """Return the engine's own generator, seeded from a `random.Random` or one of NumPy's."""
    if hasattr(rng, "getrandbits"):
        return FastRandom(rng.getrandbits(96))
    return FastRandom(int.from_bytes(rng.bytes(12)))


def _priority(card: Card, weight: float, rng: Random) -> float:
    """Taking the highest priorities is the same as drawing one by one by weight."""
    if not weight >= 0:
        raise ValueError(f"a weight must be 0 or more, and that of {card} is {weight}")
    return log(1 - rng.random()) / weight if weight else float("-inf")
