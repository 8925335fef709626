"""The house bot to beat."""

from upcard.analysis import deadwood
from upcard.bot import Knock
from upcard.bots.basic import Simple
from upcard.rules.cards import Card
from upcard.view import View


class Expert(Simple):
    """Knocks early in a hand, and later holds on for gin or an undercut."""

    def discard(self, view: View) -> Card | Knock:
        choice = super().discard(view)
        if isinstance(choice, Knock) and choice.card and deadwood(view.hand - choice.card):
            return choice.card if view.rules.players == 2 and 4 < view.stock_size < 25 else choice
        return choice
