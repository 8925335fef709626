"""The plain house bots, for other bots to be measured against."""

from upcard.analysis import best_discard, deadwood, meldable
from upcard.bot import Bot, Knock, Pile
from upcard.rules.cards import Card
from upcard.view import View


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
