"""Deals the cards that a seat cannot see, again and again, and plays rollouts on those deals."""

from mypy_extensions import i64

from upcard.answers import Answer
from upcard.bots.policies import Policy, play_to_end
from upcard.inference.model import Evidence, HandSampler
from upcard.layout import unchecked_hand_at
from upcard.rules.deals import FastRandom
from upcard.rules.hand import Hand
from upcard.rules.history import known_cards
from upcard.rules.masks import count
from upcard.rules.showdown import NOBODY
from upcard.view import View


class LayoutDealer:
    """Makes layouts that fit a view. Without weights, every layout is equally likely."""

    def __init__(self, view: View, weights: list[float] | None, rng: FastRandom) -> None:
        rules, log = view.rules, view._log
        self._rng = rng
        self._size: i64 = rules.hand_size
        self._unseen: i64 = view.unseen.mask
        self._stock_start: i64 = 52 - view.stock_size
        self._others = [seat for seat in range(rules.players) if seat != view.seat]
        self._known = [known_cards(log, seat) for seat in range(rules.players)]
        self._samplers: list[HandSampler] = []
        if weights is not None:
            for seat in self._others:
                evidence = Evidence(log, view.upcard.index, seat, self._unseen, view.knock_limit)
                self._samplers.append(HandSampler(weights, evidence, self._size))
        self._deck = bytearray(52)
        self.hands = [view.hand.mask] * rules.players
        """Each seat's cards in the latest layout."""

    @property
    def stock(self) -> bytes:
        return bytes(self._deck[self._stock_start :])

    def deal(self) -> None:
        """Replace `hands` and `stock` with a new layout."""
        pool, deck = self._unseen, self._deck
        if self._samplers:
            for seat, sampler in zip(self._others, self._samplers, strict=True):
                held = sampler.sample(pool, self._rng)
                self.hands[seat] = held
                pool &= ~held
            self._rng.shuffle_into(deck, self._stock_start, pool)
            return
        # The shuffled cards end with the stock, and those before it fill the hands.
        place = 52 - count(pool)
        self._rng.shuffle_into(deck, place, pool)
        for seat in self._others:
            held = self._known[seat]
            for _ in range(self._size - count(held)):
                card: i64 = deck[place]
                held |= 1 << card
                place += 1
            self.hands[seat] = held

    def deal_into(self, hand: Hand) -> None:
        """Give a hand that stands at the view a new layout. Its deck keeps only its stock true."""
        self.deal()
        hand.deck = bytes(self._deck)
        for seat in self._others:
            hand.set_held(seat, self.hands[seat])


def total_net_points(
    view: View, answers: list[Answer], layouts: i64, dealer: LayoutDealer, policies: list[Policy]
) -> list[int]:
    """Play each answer out on the same layouts, and add up what the view's seat gains by it."""
    seat: i64 = view.seat
    scores = view.scores
    dealer.deal()
    position = unchecked_hand_at(view, dealer.hands, dealer.stock)
    hand = position.copy()
    totals = [0] * len(answers)
    for number in range(layouts):
        if number:
            dealer.deal_into(position)
        for index, (action, card, melds) in enumerate(answers):
            hand.rewind_to(position)
            hand.play(action, card, melds)
            play_to_end(hand, policies, scores)
            if hand.scorer != NOBODY:
                totals[index] += hand.points if hand.scorer == seat else -hand.points
    return totals
