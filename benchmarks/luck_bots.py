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


# These are about as strong as `expert`.


class Impatient(Expert):
    """After the first few turns, it gives up any combination that costs more than 4 points."""

    def discard(self, view: View) -> Card | Knock:
        choice = super().discard(view)
        if isinstance(choice, Knock) or view.stock_size > 24 or view.legal_knocks:
            return choice
        best = upcard.best_discard(view.hand, view.legal_discards)
        extra = upcard.deadwood(view.hand - choice) - upcard.deadwood(view.hand - best)
        return best if extra > 4 else choice


class Wary(Expert):
    """It never throws a rank that the other took, and knocks at once while it is far behind."""

    def discard(self, view: View) -> Card | Knock:
        choice, other = super().discard(view), 1 - view.seat
        if view.legal_knocks:
            behind = view.scores[other] - view.scores[view.seat] > 30
            return Simple().discard(view) if behind else choice
        ranks = {card.rank for card in view.known[other]}
        loose = view.legal_discards - upcard.meldable(view.hand)
        safe = [card for card in loose if card.rank not in ranks]
        return max(safe, key=lambda card: card.rank) if safe and choice.rank in ranks else choice


class Calculating(Expert):
    """It decides whether to knock by searching for the chance to win the game."""

    def discard(self, view: View) -> Card | Knock:
        usual = super().discard(view)
        if not view.legal_knocks or view.can_big_gin:
            return usual
        best = upcard.best_discard(view.hand, view.legal_knocks)
        if not upcard.deadwood(view.hand - best):
            return Knock(best)
        choices = [Knock(best), usual if isinstance(usual, Card) else best]
        now, later = upcard.rollouts(
            view, choices, 16, self.rng, opponent="expert", player="expert", value="win"
        )
        return choices[later > now]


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
