"""Bots that keep all that they are told, and rules of every kind, for tests of the SDK."""

from hypothesis import strategies as st

import upcard
from upcard import Rules
from upcard.rules.deals import Deal, seed_from_text
from upcard.wire.bot_driver import BotDriver, to_answer
from upcard.wire.table import Seat, Table

any_rules = st.builds(
    Rules,
    target=st.sampled_from([1, 40]),
    knock_limit=st.sampled_from([0, 3, 10, 40, 100, "upcard"]),
    gin_bonus=st.sampled_from([0, 25, 1000]),
    undercut_bonus=st.sampled_from([0, 25, 1000]),
    big_gin_bonus=st.sampled_from([0, 31]),
    layoffs=st.booleans(),
    tie=st.sampled_from(["nothing", "undercut"]),
    next_dealer=st.sampled_from(["winner", "alternate", "loser"]),
    spades_double=st.booleans(),
    wall=st.sampled_from(["dead", "showdown"]),
    players=st.integers(2, 4),
)


class Witness(upcard.bots.Simple):
    """Plays as `simple`. `told` has every event and view, in order."""

    def __init__(self):
        self.told = []

    def keep(self, news):
        self.told.append(news)

    on_game_start = on_hand_start = on_move = on_hand_end = on_game_end = keep

    def draw(self, view):
        self.keep(view)
        return super().draw(view)

    def discard(self, view):
        self.keep(view)
        return super().discard(view)

    def all(self, kind):
        return [news for news in self.told if isinstance(news, kind)]


def witnesses(players=2, rules=None, seed=1):
    """The seats of a finished game."""
    seats = [Witness() for _ in range(players)]
    upcard.play(*seats, rules=rules, seed=seed)
    return seats


def turns(bot, rules, seed):
    """Yield (the engine's hand, the seat's view, its choice) just before each move is made."""

    deal = Deal(seed_from_text(str(seed)), 1, 0)
    seats = [Seat(index) for index in range(rules.players)]
    drivers = [BotDriver(bot, rules) for _ in seats]
    table = Table(rules, seats, deal.first_dealer(rules.players), deal.deck, range(rules.players))
    while seat := table.on_turn:
        driver = drivers[seat.number]
        for notice in seat.take_notices():
            driver.read(notice)
        view = driver.view(table.request(seat))
        [choice] = bot.decide_batch([(driver.bot, view)])
        yield table.hand, view, choice
        table.play(*to_answer(choice, table.hand.ask))
