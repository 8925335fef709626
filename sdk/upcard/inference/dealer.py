"""Deals the cards that a seat cannot see, again and again, and plays rollouts on those deals."""

from collections.abc import Iterator

from mypy_extensions import i64

from upcard.answers import Answer
from upcard.bots.policies import Policy, play_to_end
from upcard.inference.model import Evidence, HandSampler
from upcard.layout import unchecked_hand_at
from upcard.rules.deals import FastRandom
from upcard.rules.hand import Hand
from upcard.rules.history import known_cards
from upcard.rules.masks import count
from upcard.view import View


class _Opponent:
    """Samples another seat's hand, from the model of a kind of player that fits its moves."""

    def __init__(self, models: list[list[float]], evidence: Evidence, hand_size: i64) -> None:
        self.chances = evidence.chances_of(models)
        self.kind: i64 = 0
        self._models = models
        self._evidence = evidence
        self._hand_size = hand_size
        self._samplers: dict[int, HandSampler] = {}

    def sample(self, pool: i64, rng: FastRandom) -> i64:
        kind, last = 0, len(self._models) - 1
        left = rng.fraction() if last else 0.0
        while kind < last and left >= self.chances[kind]:
            left -= self.chances[kind]
            kind += 1
        self.kind = kind
        if kind not in self._samplers:
            self._samplers[kind] = HandSampler(self._models[kind], self._evidence, self._hand_size)
        return self._samplers[kind].sample(pool, rng)


class LayoutDealer:
    """Makes layouts that fit a view.

    `models` has the weights of each kind of player that the other seats may be. With none, every
    layout is equally likely.
    """

    def __init__(self, view: View, models: list[list[float]], rng: FastRandom) -> None:
        rules, log = view.rules, view._log
        self._rng = rng
        self._size: i64 = rules.hand_size
        self._unseen: i64 = view.unseen.mask
        self._stock_start: i64 = 52 - view.stock_size
        self._others = [seat for seat in range(rules.players) if seat != view.seat]
        self._known = [known_cards(log, seat) for seat in range(rules.players)]
        self._opponents: list[_Opponent] = []
        for seat in self._others if models else []:
            evidence = Evidence(log, view.upcard.index, seat, self._unseen, view.knock_limit)
            self._opponents.append(_Opponent(models, evidence, self._size))
        self._deck = bytearray(52)
        self.hands = [view.hand.mask] * rules.players
        """Each seat's cards in the latest layout."""
        self.kinds = [0] * rules.players
        """The index of the model that gave each seat those cards."""

    def chances(self, seat: int) -> list[float]:
        """Return the chance that another seat is each kind of player."""
        return self._opponents[self._others.index(seat)].chances if self._opponents else [1.0]

    @property
    def stock(self) -> bytes:
        return bytes(self._deck[self._stock_start :])

    def deal(self) -> None:
        """Replace `hands` and `stock` with a new layout."""
        pool, deck = self._unseen, self._deck
        if self._opponents:
            for seat, opponent in zip(self._others, self._opponents, strict=True):
                held = opponent.sample(pool, self._rng)
                self.hands[seat], self.kinds[seat] = held, opponent.kind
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


def house_rollouts(
    view: View, answers: list[Answer], dealer: LayoutDealer, policies: list[list[Policy]]
) -> Iterator[list[tuple[int, int]]]:
    """For one layout after another, play each answer out, and yield its scorer and the points.

    `policies` has, for each seat, a policy for each of the dealer's kinds of player.
    """
    scores = view.scores
    dealer.deal()
    position = unchecked_hand_at(view, dealer.hands, dealer.stock)
    hand = position.copy()
    while True:
        seated = [policies[seat][kind] for seat, kind in enumerate(dealer.kinds)]
        endings: list[tuple[int, int]] = []
        for action, card, melds in answers:
            hand.rewind_to(position)
            hand.play(action, card, melds)
            play_to_end(hand, seated, scores)
            endings.append((hand.scorer, hand.points))
        yield endings
        dealer.deal_into(position)
