"""The house bots, for other bots to be measured against. `strategy` has the expert's reasoning."""

from upcard.analysis import best_discard, deadwood, meldable
from upcard.bot import Bot, Knock, Pile
from upcard.bots.strategy import Strategy
from upcard.events import triples
from upcard.rules.cards import CARD_OR_NONE, CARDS, Card
from upcard.rules.moves import KNOCK
from upcard.view import Setting, View


class Random(Bot):
    """Makes any legal move, and knocks when it can."""

    def draw(self, view: View) -> Pile:
        return self.rng.choice((Pile.STOCK, Pile.DISCARD))

    def discard(self, view: View) -> Card | Knock:
        if view.can_big_gin:
            return Knock(None)
        if view.legal_knocks:
            return Knock(self.rng.choice(view.legal_knocks))
        return self.rng.choice(view.legal_discards)


class Simple(Bot):
    """Takes a card that would be in a meld, discards to the least deadwood, knocks at once."""

    def draw(self, view: View) -> Pile:
        top = view.top_discard
        return Pile.DISCARD if top in meldable(view.hand | top) else Pile.STOCK

    def discard(self, view: View) -> Card | Knock:
        if view.can_big_gin:
            return Knock(None)
        card = best_discard(view.hand, among=view.legal_discards)
        return Knock(card) if card in view.legal_knocks else card


class GinOnly(Simple):
    """Plays as `Simple` does, but knocks only with gin."""

    def discard(self, view: View) -> Card | Knock:
        choice = super().discard(view)
        if isinstance(choice, Knock) and choice.card and deadwood(view.hand - choice.card):
            return choice.card
        return choice


class Expert(Bot):
    """Counts cards, reads the discards, and weighs each knock against gin and an undercut."""

    # There is no __init__, so that a subclass need not call it.
    _upcard_cache: tuple[Setting, bytes, Strategy] | None = None

    def draw(self, view: View) -> Pile:
        _, hand, top, _, stock_size, _, _, _ = view._request
        return Pile.DISCARD if _strategy(self, view).takes(hand, top, stock_size) else Pile.STOCK

    def discard(self, view: View) -> Card | Knock:
        _, hand, _, _, stock_size, allowed, knocks, _ = view._request
        action, card = _strategy(self, view).discard(hand, allowed, knocks, stock_size)
        return Knock(CARD_OR_NONE[card]) if action == KNOCK else CARDS[card]


def _strategy(bot: Expert, view: View) -> Strategy:
    """Return the strategy at this view. It depends on the view alone, and is cached for speed."""
    cache, log = bot._upcard_cache, view._log
    if cache and cache[0] is view._setting and log.startswith(cache[1]):
        _, read, strategy = cache
    else:
        read, seat = b"", view.seat
        score = view.scores[seat]
        strategy = Strategy(view.rules, seat, view.upcard.index, view.knock_limit, score)
    for move in triples(log[len(read) :]):
        strategy.observe(*move)
    bot._upcard_cache = view._setting, log, strategy
    return strategy
