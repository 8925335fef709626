"""Bots for measuring the luck adjustment. The model was trained on none of them."""

import upcard
from tools.training.luck.players import ResignError
from upcard import Card, Knock, Pile, View
from upcard.bots import Expert, Simple


class Hopeful(Simple):
    """The tutorial's bot: it credits each discard with what the unseen cards would save."""

    hope = 0.1

    def discard(self, view: View) -> Card | Knock:
        if view.legal_knocks:
            return super().discard(view)
        hand = view.hand
        outs = [card for card in view.unseen if card in upcard.meldable(hand | card)]

        def cost(card: Card) -> float:
            kept = hand - card
            now = upcard.deadwood(kept)
            return now - self.hope * sum(max(0, now - upcard.deadwood(kept | out)) for out in outs)

        return min(view.legal_discards, key=cost)


class VeryHopeful(Hopeful):
    hope = 0.25


class Greedy(Simple):
    """It takes any card that lowers its deadwood by 4, and knocks only with 6 or less."""

    def draw(self, view: View) -> Pile:
        held = view.hand | view.top_discard
        after = upcard.deadwood(held - upcard.best_discard(held, view.hand))
        return Pile.DISCARD if after <= upcard.deadwood(view.hand) - 4 else Pile.STOCK

    def discard(self, view: View) -> Card | Knock:
        choice = super().discard(view)
        if (
            isinstance(choice, Knock)
            and choice.card
            and upcard.deadwood(view.hand - choice.card) > 6
        ):
            return choice.card
        return choice


class Quitter(Simple):
    """It often forfeits just after drawing a card that melds, hoping to hide that luck."""

    def discard(self, view: View) -> Card | Knock:
        lucky = view.drawn != view.top_discard and view.drawn in upcard.meldable(view.hand)
        if lucky and self.rng.random() < 0.1:
            raise ResignError
        return super().discard(view)


class Defensive(Simple):
    """It prefers to throw a rank that has been thrown before."""

    def discard(self, view: View) -> Card | Knock:
        if view.legal_knocks:
            return super().discard(view)
        hand, thrown = view.hand, {card.rank for card in view.discard_pile}
        return min(
            view.legal_discards,
            key=lambda card: upcard.deadwood(hand - card) - 2.5 * (card.rank in thrown),
        )


# Each of these is `expert` with one planted flaw, which `upcard analyze` must find.


class NeverTakes(Expert):
    def draw(self, view: View) -> Pile:
        return Pile.STOCK


class ThrowsLowest(Expert):
    def discard(self, view: View) -> Card | Knock:
        return super().discard(view) if view.legal_knocks else min(view.legal_discards)


class NeverKnocks(Expert):
    def discard(self, view: View) -> Card | Knock:
        choice = super().discard(view)
        if isinstance(choice, Knock):
            return upcard.best_discard(view.hand, view.legal_discards)
        return choice


class KnocksAtOnce(Expert):
    def discard(self, view: View) -> Card | Knock:
        return Simple().discard(view) if view.legal_knocks else super().discard(view)
