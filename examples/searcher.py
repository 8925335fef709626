"""A bot that searches: it plays as `expert` does, unless rollouts find a better chance to win.

Try it with `upcard duel examples/searcher.py expert --rules eaai`.
"""

import upcard
from upcard import Card, Choice, Knock, Pile, View


class Searcher(upcard.bots.Expert):
    opponent = "expert"  # Play `searcher.py:opponent=simple` to expect another kind of player.
    layouts = 200
    most_deadwood = 25  # With more, a search costs much and seldom finds a better discard.
    seconds = 0.4  # This keeps a slow machine, or the plain core, within the default clock.

    def draw(self, view: View) -> Pile:
        usual = super().draw(view)
        hand = view.hand | view.top_discard
        kept = hand - upcard.best_discard(hand, among=view.hand)
        helps = upcard.deadwood(kept) < upcard.deadwood(view.hand)
        return self.best(view, usual, list(Pile) if helps else [])

    def discard(self, view: View) -> Card | Knock:
        usual = super().discard(view)
        if view.can_big_gin:
            return usual
        left = {card: upcard.deadwood(view.hand - card) for card in view.legal_discards}
        cards = sorted(left, key=left.get)
        least = left[cards[0]]
        if least == 0:
            return Knock(cards[0])
        others = [Knock(cards[0])] if view.legal_knocks else []
        if least <= self.most_deadwood:
            others += [card for card in cards[:4] if left[card] < least + 10]
        return self.best(view, usual, others)

    def best(self, view: View, usual: Choice, others: list[Choice]) -> Choice:
        """Return the choice with the best chance to win. In doubt, that is the usual one."""
        choices = list(dict.fromkeys([usual, *others]))
        if len(choices) == 1:
            return usual
        chances = upcard.rollouts(
            view,
            choices,
            self.layouts,
            self.rng,
            opponent=self.opponent,
            player="expert",
            value="win",
            confidence=0.8,
            seconds=self.seconds,
        )
        best = chances.index(max(chances))
        self.note(f"{chances[0]:.0%} as usual, {chances[best]:.0%} at best")
        return choices[best] if chances[best] - chances[0] > chances.gap_errors[0] / 3 else usual
