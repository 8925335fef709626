"""Plays the rest of a hand from guesses at the hidden cards: `rollouts` and `play_out`."""

import operator
from collections.abc import Callable, Iterable
from math import log
from random import Random
from typing import Any

from upcard.answers import to_answer
from upcard.bot import Bot, Choice, overrides
from upcard.bots import HOUSE_NAMES, Simple, bot_class_of
from upcard.bots.policies import house_policy
from upcard.events import HandEnd, hand_end_of, hand_start_of
from upcard.inference.dealer import LayoutDealer, total_net_points
from upcard.inference.weights import weights_for
from upcard.layout import Layout, hand_at, layout_of
from upcard.playing import as_bot, play_hand
from upcard.rules.cards import Card
from upcard.rules.deals import FastRandom
from upcard.view import View
from upcard.wire.bot_driver import BotDriver

_CALLBACKS = "on_game_start", "on_hand_start", "on_move"
_LAYOUTS_A_CALL = 1000


def sample_layout(
    view: View,
    rng: Random,
    weight: Callable[[Card], float] | None = None,
    *,
    opponent: type[Bot] | str | None = None,
) -> Layout:
    """Deal `view.unseen` at random, in a way that fits all that the seat has seen.

    By default all layouts are equally likely, so late in a hand the other seats get far worse
    cards than a real player would hold. With `opponent`, a house bot's name or a `Bot` class,
    they get hands that such a player would hold after the moves that they made.

    `weight` instead makes a card more or less likely to be in another seat's hand than in the
    stock: those hands are filled card by card, with chances in proportion to it.
    """
    check_search_arguments(view, rng)
    if weight is not None and not callable(weight):
        raise TypeError(f"weight must be a function. Did you mean opponent={weight!r:.40}?")
    if opponent is not None:
        if weight is not None:
            raise ValueError("give `weight` or `opponent`, not both")
        return _like_opponent(view, rng, bot_class_of(opponent))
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
) -> list[float]:
    """Return each choice's mean net points in this hand, over the same `n` sampled layouts.

    Net points are what the view's seat scores, less what any other seat scores. `player` plays
    on for that seat. With `opponent`, the other seats hold hands as in `sample_layout`, and that
    bot plays on for them. Without it they hold random cards, and `simple` plays on. Each is a
    house bot's name or a `Bot` class. With house bots alone, all the work is in native code.
    """
    check_search_arguments(view, rng)
    n = operator.index(n)
    if n < 1:
        raise ValueError(f"n is the number of layouts, so it must be 1 or more, not {n}")
    if isinstance(choices, str) or not isinstance(choices, Iterable):
        raise TypeError(f"expected a list of choices, not {choices!r:.60}")
    choices = list(choices)
    answers = [to_answer(choice, view._request[0]) for choice in choices]
    other = Simple if opponent is None else bot_class_of(opponent)
    bots = [other] * view.rules.players
    bots[view.seat] = bot_class_of(player)
    fast = fast_random(rng)
    dealer = LayoutDealer(view, None if opponent is None else weights_for(other, view.rules), fast)
    totals = [0] * len(choices)
    if all(bot in HOUSE_NAMES for bot in bots):
        policies = [house_policy(HOUSE_NAMES[bot], fast) for bot in bots]
        # Native code does not notice Ctrl-C, so a long job returns to Python now and then.
        for done in range(0, n, _LAYOUTS_A_CALL):
            part = total_net_points(view, answers, min(n - done, _LAYOUTS_A_CALL), dealer, policies)
            totals = list(map(operator.add, totals, part))
    else:
        for _ in range(n):
            dealer.deal()
            layout = layout_of(dealer.hands, dealer.stock)
            for index, choice in enumerate(choices):
                points = play_out(view, layout, choice, *bots).points
                totals[index] += 2 * points[view.seat] - sum(points)
    return [total / n for total in totals]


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
    told = [len(hand.log)] * rules.players
    hand.play(*to_answer(choice, hand.ask))
    try:
        play_hand(hand, drivers, scores, told)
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


def _rng_seed(view: View, layout: Layout, seat: int) -> bytes:
    """Return a seed that depends on the layout alone, so that it always plays out the same."""
    dealt = view.rules.hand_size * view.rules.players
    above_stock = bytes(dealt) + bytes([view.upcard.index]).ljust(52 - dealt - view.stock_size)
    return above_stock + bytes(layout.stock) + bytes([seat])


def check_search_arguments(view: object, rng: object) -> None:
    """Explain two usual mistakes, which would otherwise fail deep in the engine."""
    if not hasattr(view, "stock_size"):
        raise TypeError(f"expected a View, such as state.view(), not {view!r:.60}")
    if not hasattr(rng, "shuffle"):
        raise TypeError(f"rng must be a generator, such as random.Random(1), not {rng!r:.60}")


def fast_random(rng: Any) -> FastRandom:
    """Return the engine's own generator, seeded from a `random.Random` or one of NumPy's."""
    if hasattr(rng, "getrandbits"):
        return FastRandom(rng.getrandbits(96))
    return FastRandom(int.from_bytes(rng.bytes(12)))


def _like_opponent(view: View, rng: Random, opponent: type[Bot]) -> Layout:
    dealer = LayoutDealer(view, weights_for(opponent, view.rules), fast_random(rng))
    dealer.deal()
    return layout_of(dealer.hands, dealer.stock)


def _priority(card: Card, weight: float, rng: Random) -> float:
    """Taking the highest priorities is the same as drawing one by one by weight."""
    if not weight >= 0:
        raise ValueError(f"a weight must be 0 or more, and that of {card} is {weight}")
    return log(1 - rng.random()) / weight if weight else float("-inf")
