"""The strongest house bot. Its reasoning is in `expert_strategy`."""

from upcard.bot import Bot, Knock, Pile
from upcard.bots.expert_strategy import Strategy
from upcard.events import triples
from upcard.rules.cards import CARD_OR_NONE, CARDS, Card
from upcard.rules.moves import KNOCK
from upcard.view import Setting, View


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
