"""The bots that the luck model learns from, and a quick way to play them in this process."""

from collections.abc import Sequence
from random import Random
from typing import Any

from upcard import Bot, Card, Knock, Pile, Rules, View
from upcard.bots import Expert, GinOnly, Simple
from upcard.bots import Random as RandomBot
from upcard.rules.cards import CARDS
from upcard.rules.deals import Deal
from upcard.rules.game import Game
from upcard.rules.masks import BIT, DECK, ONE_RANK, POINTS, cards_in
from upcard.rules.melds import best_discard, deadwood, melded, outs, would_meld
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat, Table


class ResignError(Exception):
    """A bot raises this to forfeit its game."""


class Varied(Bot):
    """A quick bot whose settings cover many styles of drawing, discarding and knocking."""

    takes_melds = 1.0
    """How often it takes a card that melds."""
    gain_to_take = 10
    """It also takes any card that is so many points lower than one that it can throw."""
    takes_to_knock = False
    per_out = 0.0
    """The points that it will hold for each unseen card that would meld."""
    share_per_out = 0.0
    """The same, as a share of the card's own points."""
    safety = 0.0
    """The points that it will hold in order to throw a rank that has been seen."""
    patience = 31
    """For how many draws from the stock it goes on keeping combinations."""
    slips = 0.0
    """How often it throws any loose card."""
    knocks_with = (10, 10)
    """The most deadwood that it knocks with, before and after the stock falls to `late`."""
    late = 20
    first_of_equals = False

    def draw(self, view: View) -> Pile:
        hand, top = view.hand.mask, view.top_discard.index
        if would_meld(hand, top):
            takes = self.takes_melds == 1 or self.rng.random() < self.takes_melds
        else:
            gain = max([0, *(POINTS[card] for card in cards_in(hand ^ melded(hand)))]) - POINTS[top]
            takes = gain >= self.gain_to_take or (
                self.takes_to_knock and deadwood(hand) - gain <= view.knock_limit < deadwood(hand)
            )
        return Pile.DISCARD if takes else Pile.STOCK

    def discard(self, view: View) -> Card | Knock:
        hand, allowed = view.hand.mask, view.legal_discards.mask
        card = best_discard(hand, allowed)
        if view.legal_knocks:
            if view.can_big_gin:
                return Knock(None)
            if deadwood(hand ^ BIT[card]) <= self.knocks_with[view.stock_size <= self.late]:
                return Knock(CARDS[card])
        loose = hand ^ melded(hand)
        choices = cards_in(loose & allowed) or [card]
        if self.slips and self.rng.random() < self.slips:
            card = self.rng.choice(choices)
        elif (
            self.per_out + self.share_per_out + self.safety and 31 - view.stock_size < self.patience
        ):
            seen = view.seen.mask
            unseen, outs_now = DECK ^ seen, outs(loose)

            def gain(card: int) -> float:
                lost = (outs_now & ~outs(loose ^ BIT[card]) & unseen).bit_count()
                price = self.per_out + self.share_per_out * POINTS[card]
                safe = (seen & ~hand & ONE_RANK << card % 13).bit_count() ** 0.5
                order = (-card if self.first_of_equals else card % 13) / 1000
                return POINTS[card] - price * lost + self.safety * safe + order

            card = max(choices, key=gain)
        elif self.first_of_equals:
            card = min(choices, key=lambda card: (-POINTS[card], card))
        return CARDS[card]


def any_bot(rng: Random) -> type[Bot]:
    """Choose a house bot, or `Varied` with settings of its own."""
    house = rng.choices([Simple, GinOnly, Expert, RandomBot, None], [14, 6, 12, 2, 66])[0]
    if house:
        return house
    limit = rng.choice([100, 100, 100, 100, 7, 5, 3, 0])
    settings: dict[str, Any] = {
        "takes_melds": rng.choices([1, 0.8, 0], [90, 5, 5])[0],
        "gain_to_take": rng.choice([10] * 8 + [8, 7, 6, 5, 4, 3, 2]),
        "takes_to_knock": rng.random() < 0.3,
        "safety": rng.choice([0, 0, 0, 0, 0, 0.5, 1.5, 3]),
        **rng.choice(
            [{}, {"per_out": rng.uniform(0.5, 2) ** 2}, {"share_per_out": rng.uniform(0.05, 0.6)}]
        ),
        "patience": rng.choice([31, 31, 31, 16, 10]),
        "slips": rng.choices([0, 0.1, 0.4, 1], [86, 8, 4, 2])[0],
        "knocks_with": (limit, rng.choice([limit, limit, limit, 0, 100])),
        "late": rng.randint(14, 24),
        "first_of_equals": rng.random() < 0.5,
    }
    return type("Varied", (Varied,), settings)


def play(bots: Sequence[type[Bot]], rules: Rules, deal: Deal) -> Game:
    """Play as `upcard.play` does, but return the whole game and not only its result."""
    drivers, seats = [BotDriver(bot, rules) for bot in bots], [Seat(0), Seat(1)]
    rng_seeds = [deal.rng_seed(0), deal.rng_seed(1)]
    table = Table(rules, seats, deal.first_dealer(2), deal.deck, rng_seeds)
    while seat := table.on_turn:
        driver = drivers[seat.number]
        for notice in seat.take_notices():
            driver.read(notice)
        try:
            table.play(*driver.decide(table.request(seat)))
        except ResignError:
            table.game.forfeit([seat.number])
    return table.game
