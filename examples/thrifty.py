import upcard


class Thrifty(upcard.Bot):
    def draw(self, view: upcard.View) -> upcard.Pile:
        melds = view.top_discard in upcard.meldable(view.hand | view.top_discard)
        return upcard.Pile.DISCARD if melds else upcard.Pile.STOCK

    def discard(self, view: upcard.View) -> upcard.Card | upcard.Knock:
        card = min(view.legal_discards, key=lambda card: upcard.deadwood(view.hand - card))
        return upcard.Knock(card) if card in view.legal_knocks else card
