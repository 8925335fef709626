from cursed import Cursed

import upcard


class FalseMelds(Cursed):
    def misbehave(self, view):
        card = view.legal_discards[0]
        return upcard.Knock(card, melds=[view.hand - card])
