"""The bots that the luck model learns from, and a quick way to play them in this process."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

from upcard import Bot, Card, Knock, Pile, Rules, View, rollouts
from upcard.bots import Expert, GinOnly, Simple
from upcard.bots import Random as RandomBot
from upcard.bots.expert_strategy import after_discard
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


class Knocker(Expert):
    """It keeps the cards that `expert` keeps, but has its own rules for knocking and taking."""

    knock_below = (11.0, 0.0)
    """It knocks with less deadwood than the first, plus the second for each card drawn so far."""
    per_gin_card = 0.0
    """That bound falls by this much for each unseen card that would give gin."""
    knocks_to_win = False
    """Whether it knocks whenever that is likely to end the game."""
    knocks_as_expert = False
    takes_only_melds = False
    slips = 0.0

    def draw(self, view: View) -> Pile:
        if self.takes_only_melds and not would_meld(view.hand.mask, view.top_discard.index):
            return Pile.STOCK
        return super().draw(view)

    def discard(self, view: View) -> Card | Knock:
        usual = self.choose(view)
        if not view.legal_knocks:
            loose = view.legal_discards.mask & ~melded(view.hand.mask)
            slips = loose and self.slips and self.rng.random() < self.slips
            return CARDS[self.rng.choice(cards_in(loose))] if slips else usual
        if view.can_big_gin:
            return Knock(None)
        if self.knocks_as_expert:
            return usual
        card = best_discard(view.hand.mask, view.legal_discards.mask)
        if not deadwood(view.hand.mask ^ BIT[card]) or self.should_knock(view, card):
            return Knock(CARDS[card])
        return usual if isinstance(usual, Card) else CARDS[card]

    def choose(self, view: View) -> Card | Knock:
        return super().discard(view)

    def should_knock(self, view: View, card: int) -> bool:
        if self.knocks_to_win and view.scores[view.seat] + 12 >= view.rules.target:
            return True
        kept = view.hand.mask ^ BIT[card]
        draws = cards_in(outs(kept) & view.unseen.mask)
        gin_cards = sum(not after_discard(kept | BIT[draw])[0] for draw in draws)
        bound = self.knock_below[0] + self.knock_below[1] * (31 - view.stock_size)
        return deadwood(kept) < bound - self.per_gin_card * gin_cards


class Searching(Knocker):
    """It decides whether to knock by playing the hand out a few times."""

    def should_knock(self, view: View, card: int) -> bool:
        choices = [Knock(CARDS[card]), CARDS[card]]
        now, later = rollouts(view, choices, 8, self.rng, opponent="simple", player="gin-only")
        return now > later


class Planner(Knocker):
    """It looks one draw ahead, with its own prices for loose cards and for feeding the other."""

    per_loose_card = 0.0
    hope = 0.1
    """The share that it counts of what each unseen card would save."""
    fading = 0.0
    """Its hope falls by this share with each card drawn."""
    feeding = 0.0
    """The price of a discard that melds with cards that the other seat took."""
    safety = 0.0

    def draw(self, view: View) -> Pile:
        if not self.takes_only_melds:
            return super().draw(view)
        return Pile.DISCARD if would_meld(view.hand.mask, view.top_discard.index) else Pile.STOCK

    def choose(self, view: View) -> Card | Knock:
        hand, allowed, unseen = view.hand.mask, view.legal_discards.mask, view.unseen.mask
        theirs, thrown = view.known[1 - view.seat].mask, view.discard_pile
        wanted = (theirs << 1 | theirs >> 1) * bool(self.feeding)
        ranks = Counter(card.index % 13 for card in thrown) if self.safety else Counter()
        hope = self.hope * max(0.1, 1 - self.fading * (31 - view.stock_size))

        def cost(card: int) -> float:
            kept = hand ^ BIT[card]
            now = deadwood(kept) + self.per_loose_card * (kept ^ melded(kept)).bit_count()
            saved = 0.0
            for draw in cards_in(outs(kept) & unseen):
                left, loose = after_discard(kept | BIT[draw])
                saved += max(0.0, now - left - self.per_loose_card * loose)
            feeds = bool(wanted & BIT[card] or theirs & ONE_RANK << card % 13)
            return now - hope * saved + self.feeding * feeds - self.safety * ranks[card % 13]

        choices = cards_in(allowed & ~melded(hand)) or [best_discard(hand, allowed)]
        return CARDS[min(choices, key=cost)]


def any_two_bots(rng: Random) -> tuple[type[Bot], type[Bot]]:
    """Bots of like strength meet most often, since their results hold the most luck."""
    strong = rng.choices([(True, True), (True, False), (False, False)], [42, 20, 38])[0]
    first, second = (_strong_bot(rng) if each else _simple_bot(rng) for each in strong)
    return first, second


def _strong_bot(rng: Random) -> type[Bot]:
    kind = rng.choices([Expert, Knocker, Planner, Searching], [32, 36, 29, 3])[0]
    if kind is Expert:
        return Expert
    sloping = rng.uniform(6, 16), -rng.uniform(0.2, 1.2)
    settings: dict[str, Any] = {
        "knock_below": rng.choice([(101, 0), (rng.randint(0, 9), 0), sloping, sloping]),
        "per_gin_card": rng.choice([0, rng.uniform(0.5, 4)]),
        "knocks_to_win": rng.random() < 0.4,
        "knocks_as_expert": kind is Knocker and rng.random() < 0.25,
        "takes_only_melds": rng.random() < (0.8 if kind is Planner else 0.35),
        "slips": rng.choices([0, 0.03, 0.15], [80, 14, 6])[0],
        "per_loose_card": rng.choice([0, 0, rng.uniform(1, 15)]),
        "hope": rng.uniform(0.18, 0.55) ** 2,
        "fading": rng.choice([0, rng.uniform(0.02, 0.06)]),
        "feeding": rng.choice([0, rng.uniform(1, 10)]),
        "safety": rng.choice([0, 0, rng.uniform(0.3, 3)]),
    }
    if kind is Planner and rng.random() < 0.3:
        settings["knock_below"] = 101, 0
    return type(kind.__name__, (kind,), settings)


def _simple_bot(rng: Random) -> type[Bot]:
    house = rng.choices([Simple, GinOnly, RandomBot, None], [22, 8, 2, 68])[0]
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
