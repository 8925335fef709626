"""Estimates one seat's hand from its moves. Cards are numbers, and sets of them are bit masks."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from upcard.rules.masks import ONE_RANK, POINTS, count
from upcard.rules.moves import DISCARD, TAKE

# A discard multiplies the odds that the seat holds an unseen card of a rank by these factors.
SAME_RANK: Final = 0.12
HIGHER_RANK: Final = 0.4  # The seat would have discarded a higher unmelded card first.

# Progress toward a knock is counted in draws from the stock. These say what other signs are worth.
CARD_TAKEN: Final = 10.4
POINT_UNDER_TEN: Final = 4.1  # This counts for each point by which its lowest discard is under ten.


def _partners(card: int) -> bytes:
    rank = card % 13
    a, b, c = [other for other in range(rank, 52, 13) if other != card]
    pairs = [a, b, a, c, b, c]
    for low, high in (-2, -1), (-1, 1), (1, 2):
        if -low <= rank < 13 - high:
            pairs += [card + low, card + high]
    return bytes(pairs)


# For each card, this lists the pairs of cards that it melds with, one pair after another.
_PARTNERS: Final = [_partners(card) for card in range(52)]


@mypyc_attr(serializable=True)
class Reading:
    """Follows one seat through one hand."""

    def __init__(self, seat: i64) -> None:
        self.seat = seat
        self.shown: i64 = 0
        """The cards that any seat has discarded."""
        self.known: i64 = 0
        """The cards that this seat took and still holds."""
        self._lowest_discard: i64 = 10
        self._odds = [1.0] * 13

    def observe(self, seat: i64, action: i64, card: i64) -> None:
        """Take in a move by any seat."""
        if action == TAKE and seat == self.seat:
            self.known |= 1 << card
        elif action == DISCARD:
            self.shown |= 1 << card
            if seat == self.seat:
                self._observe_discard(card)

    def progress(self, draws: i64) -> float:
        """Return how far the seat has come after so many draws by all, counted in draws."""
        taken, under_ten = float(count(self.known)), float(10 - self._lowest_discard)
        return float(draws) + CARD_TAKEN * taken + POINT_UNDER_TEN * under_ten

    def chances_held(self, unseen: i64, hand_size: i64) -> list[float]:
        """Return, for each rank, the chance that the seat holds a given unseen card of it."""
        hidden, cards = hand_size - count(self.known), count(unseen)
        total = 0.0
        for rank in range(13):
            total += self._odds[rank] * float(count(unseen >> rank & ONE_RANK))
        scale = float(hidden * cards) / (total * float(cards - hidden))
        return [odds * scale / (1 + odds * scale) for odds in self._odds]

    def danger(self, card: i64, unseen: i64, held: list[float]) -> float:
        """Return the chance that the card would meld in the seat's hand."""
        known = self.known
        possible = unseen | known
        partners = _PARTNERS[card]
        safe = 1.0
        for place in range(0, len(partners), 2):
            a: i64 = partners[place]
            b: i64 = partners[place + 1]
            if possible >> a & possible >> b & 1:
                has_a = 1.0 if known >> a & 1 else held[a % 13]
                has_b = 1.0 if known >> b & 1 else held[b % 13]
                safe *= 1 - has_a * has_b
        return 1 - safe

    def _observe_discard(self, card: i64) -> None:
        rank, odds = card % 13, self._odds
        self.known &= ~(1 << card)
        if POINTS[card] < self._lowest_discard:
            self._lowest_discard = POINTS[card]
        odds[rank] *= SAME_RANK
        for higher in range(rank + 1, 13):
            odds[higher] *= HIGHER_RANK
