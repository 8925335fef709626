import upcard

from cursed import Cursed


class FalseMelds(Cursed):
    def misbehave(self, view):
        card = view.legal_discards[0]
        return upcard.Knock(card, melds=[view.hand - card])
