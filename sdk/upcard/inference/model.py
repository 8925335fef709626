"""A model of the hand that a player holds, given its moves, and the layouts dealt from it.

The model gives each possible hand a score, which is a sum of weights. Some weights are for a
card, by its role in the hand and by how it relates to the cards that the seat threw, took and
passed over. The others are for the whole hand, such as its deadwood at this turn. Sampling starts
from random cards, and tries a fixed number of swaps with the Metropolis rule on that score.

Training runs this same sampler, and moves each weight until its feature is as common in sampled
hands as in real ones. So samples have the right deadwood even though the chain is short.

A last block of weights says how like this kind of player each of a seat's turns is. It serves to
tell the kinds apart when the caller names none.
"""

import math
from collections.abc import Iterator
from typing import Final

from mypy_extensions import i64

from upcard.bots.policies import Policy, play_to_end
from upcard.layout import unchecked_hand_at
from upcard.rules.deals import FastRandom
from upcard.rules.hand import Hand
from upcard.rules.masks import DECK, NO_CARD, ONE_RANK, POINTS, cards_in, count, lowest_card, points
from upcard.rules.melds import melded, outs
from upcard.rules.moves import DISCARD, DRAW, PASS, TAKE
from upcard.view import View
from upcard.wire.bot_driver import Answer

SWAPS: Final = 200
LARGEST_WEIGHT: Final = 7.9

# A card in a hand is in a meld, or one card short of a meld, or alone.
_MELDED: Final = 0
_PAIRED: Final = 1
_ALONE: Final = 2
_ROLES: Final = 3

# These tables put a number in a bucket.
_MOST_TURNS: Final = 12
_STAGE: Final = bytes([0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4])
_DEADWOOD_STEPS: Final = (1, 3, 5, 8, 11, 15, 20, 26, 33, 41, 50, 60)
_DEADWOOD: Final = bytes([sum([left >= step for step in _DEADWOOD_STEPS]) for left in range(101)])
_STAGES: Final = 5
_DEADWOODS: Final = 13

# The other seats' progress toward a knock counts each draw as one. A card that they take counts
# for more, and so does each point by which their lowest discard is under ten.
_PROGRESS_A_TAKE: Final = 10
_PROGRESS_A_POINT: Final = 4
_URGENT: Final = 20

# Each feature has a block of weights, with one weight for each of its values.
_CARD_FEATURES: Final = 7
_CARD_BLOCK: Final = 13 * _STAGES * _ROLES
_HAND_FEATURES: Final = 8
_HAND_BLOCK: Final = _DEADWOODS * (_MOST_TURNS + 1)
_HAND_START: Final = _CARD_FEATURES * _CARD_BLOCK
_STYLE_START: Final = _HAND_START + _HAND_FEATURES * _HAND_BLOCK
_STYLE_FEATURES: Final = 5
_STYLE_BLOCK: Final = 11 * 11
WEIGHT_COUNT: Final = _STYLE_START + _STYLE_FEATURES * _STYLE_BLOCK + 1

CardFeatures = tuple[i64, i64, i64, i64, i64, i64, i64]
HandFeatures = tuple[i64, i64, i64, i64, i64, i64, i64, i64]

_NOT_ACES: Final = DECK ^ ONE_RANK
_NOT_KINGS: Final = DECK ^ ONE_RANK << 12


class Evidence:
    """What the moves of a hand show about one seat, as another seat sees them."""

    def __init__(self, log: bytes, upcard: i64, seat: i64, unseen: i64, knock_limit: i64) -> None:
        self.unseen = unseen
        self.knock_limit = knock_limit
        self.known: i64 = 0
        """The cards that the seat took and still holds."""
        self.discards: list[int] = []
        self.thrown: i64 = 0
        self.declined: i64 = 0
        """The cards that it left on the pile."""
        self.just_refused: i64 = 0
        """The cards that it threw or declined in its latest turn."""
        self.urgent_turns: i64 = 0
        """The turns that it played while the other seats seemed close to a knock."""
        self.style: list[int] = [WEIGHT_COUNT - 1]
        """The indexes of the weights for its style: a constant, and some for each turn."""
        top = upcard
        progress: i64 = 0
        lowest_of_others: i64 = 10
        for place in range(0, len(log), 3):
            action = log[place + 1]
            card: i64 = log[place + 2]
            if log[place] == seat:
                if action == TAKE:
                    self.known |= 1 << card
                    self.just_refused = 0
                elif action in (PASS, DRAW):
                    self.declined |= 1 << top
                    self.just_refused = 1 << top
                elif action == DISCARD:
                    self._note_turn(log[place - 1], card)
                    self.known &= ~(1 << card)
                    self.thrown |= 1 << card
                    self.just_refused |= 1 << card
                    self.discards.append(card)
                    if progress + _PROGRESS_A_POINT * (10 - lowest_of_others) >= _URGENT:
                        self.urgent_turns = min(self.urgent_turns + 1, _MOST_TURNS)
            elif action == TAKE:
                progress += _PROGRESS_A_TAKE
            elif action == DISCARD and POINTS[card] < lowest_of_others:
                lowest_of_others = POINTS[card]
            if action == DISCARD:
                top = card
            elif action == DRAW:
                progress += 1
        self.turns: i64 = min(len(self.discards), _MOST_TURNS)
        self.stage: i64 = _STAGE[self.turns]
        self.last_points: i64 = POINTS[self.discards[-1]] if self.discards else 0
        self.lowest_points: i64 = min([POINTS[card] for card in self.discards] or [0])

    def _note_turn(self, taken: i64, card: i64) -> None:
        """Add the style of a turn that ends with this discard. `taken` is NO_CARD for a draw."""
        stage: i64 = _STAGE[min(len(self.discards), _MOST_TURNS)]
        previous: i64 = POINTS[self.discards[-1]] if self.discards else 0
        others = self.known & ~(1 << card)
        features: list[int] = [
            card % 13 * _STAGES + stage,
            previous * 11 + POINTS[card],
            (_relation(others, card) * 2 + (self.known >> card & 1)) * _STAGES + stage,
        ]
        if taken != NO_CARD:
            refused, kept = self.thrown | self.declined, others & ~(1 << taken)
            features.append(POINTS[taken] * 11 + POINTS[card])
            features.append(_relation(refused, taken) * 6 + _relation(kept, taken))
        for block, feature in enumerate(features):
            self.style.append(_STYLE_START + block * _STYLE_BLOCK + feature)

    def chances_of(self, models: list[list[float]]) -> list[float]:
        """Return the chance that the seat is each of these kinds of player."""
        scores = [sum([weights[index] for index in self.style]) for weights in models]
        best = max(scores)
        odds = [math.exp(score - best) for score in scores]
        total = sum(odds)
        return [each / total for each in odds]

    def card_indexes(self, card: i64) -> CardFeatures:
        """Return where each feature of a card has its weights, one for each role."""
        rank, bit = card % 13, 1 << card
        lower: i64 = 0  # This has a bit for each of the last four discards that ranks lower.
        for back in range(min(len(self.discards), 4)):
            if self.discards[-1 - back] % 13 < rank:
                lower |= 1 << back
        refused = self.thrown | self.declined
        live = self.unseen | self.known
        partners = count(live & ~bit & ONE_RANK << rank) * 3 + count(live & _beside(bit))
        declined = _relation(refused ^ self.thrown, card) * 6 + _relation(self.just_refused, card)
        return (
            _card_index(0, rank * _STAGES + self.stage),
            _card_index(1, lower * 4 + min(self.stage, 3)),
            _card_index(2, _relation(self.thrown, card) * _STAGES + self.stage),
            _card_index(3, declined),
            _card_index(4, _relation(self.known & ~bit, card) * 2 + (self.known >> card & 1)),
            _card_index(5, partners * _STAGES + self.stage),
            _card_index(6, rank * _STAGES + min(self.urgent_turns, 4)),
        )

    def hand_indexes(self, hand: i64, loose: i64) -> HandFeatures:
        """Return where each feature of a hand has its weight."""
        left, wanted = points(loose), outs(hand)
        bucket: i64 = _DEADWOOD[left]
        by_deadwood, by_stage = _HAND_START + bucket, _HAND_START + self.stage
        refused = min(count(wanted & (self.thrown | self.declined)), 3)
        just_refused = min(count(wanted & self.just_refused), 2)
        return (
            by_deadwood + self.turns * _DEADWOODS,
            by_deadwood + _HAND_BLOCK + self.last_points * _DEADWOODS,
            by_deadwood + _HAND_BLOCK * 2 + self.lowest_points * _DEADWOODS,
            by_deadwood + _HAND_BLOCK * 3 + min(count(self.known), 4) * _DEADWOODS,
            by_stage + _HAND_BLOCK * 4 + (count(loose) * 2 + (left <= self.knock_limit)) * _STAGES,
            by_stage + _HAND_BLOCK * 5 + (refused * 3 + just_refused) * _STAGES,
            by_stage + _HAND_BLOCK * 6 + min(count(wanted & self.unseen), 12) * _STAGES,
            by_deadwood + _HAND_BLOCK * 7 + self.urgent_turns * _DEADWOODS,
        )


class HandSampler:
    """Samples one seat's hand at one position."""

    def __init__(self, weights: list[float], evidence: Evidence, hand_size: i64) -> None:
        self._weights = weights
        self.evidence = evidence
        self._hidden = hand_size - count(evidence.known)
        # The weights of a card's features are added up once, for each role that it may have.
        self._card_scores = [0.0] * (52 * _ROLES)
        for card in cards_in(evidence.unseen | evidence.known):
            a, b, c, d, e, f, g = evidence.card_indexes(card)
            for role in range(_ROLES):
                total = weights[a + role] + weights[b + role] + weights[c + role]
                total += weights[d + role] + weights[e + role] + weights[f + role]
                self._card_scores[card * _ROLES + role] = total + weights[g + role]

    def sample(self, pool: i64, rng: FastRandom) -> i64:
        """Return a hand of the seat's known cards and enough others from the pool."""
        hidden, size = self._hidden, count(pool)
        cards = bytearray(52)  # The first `hidden` of these are in the hand.
        rng.shuffle_into(cards, 0, pool)
        hand = self.evidence.known
        for place in range(hidden):
            card: i64 = cards[place]
            hand |= 1 << card
        score = self._score(hand)
        for _ in range(SWAPS if hidden else 0):
            inside, outside = rng.below(hidden), hidden + rng.below(size - hidden)
            leaving: i64 = cards[inside]
            joining: i64 = cards[outside]
            changed = hand ^ 1 << leaving ^ 1 << joining
            new_score = self._score(changed)
            if new_score >= score or rng.fraction() < math.exp(new_score - score):
                hand, score = changed, new_score
                cards[inside], cards[outside] = joining, leaving
        return hand

    def reinforce(self, hand: i64, step: float) -> None:
        """Add `step` to the weight of each feature that this hand has."""
        loose = hand ^ melded(hand)
        paired = _paired(loose)
        indexes = list(self.evidence.hand_indexes(hand, loose))
        for card in cards_in(hand):
            role = _role(card, loose, paired)
            indexes += [index + role for index in self.evidence.card_indexes(card)]
        for index in indexes:
            weight = self._weights[index] + step
            self._weights[index] = max(-LARGEST_WEIGHT, min(weight, LARGEST_WEIGHT))

    def _score(self, hand: i64) -> float:
        loose = hand ^ melded(hand)
        paired, weights = _paired(loose), self._weights
        a, b, c, d, e, f, g, h = self.evidence.hand_indexes(hand, loose)
        score = weights[a] + weights[b] + weights[c] + weights[d] + weights[e] + weights[f]
        while hand:
            card = lowest_card(hand)
            hand &= hand - 1
            score += self._card_scores[card * _ROLES + _role(card, loose, paired)]
        return score + weights[g] + weights[h]


def _card_index(feature: i64, value: i64) -> i64:
    """Every value is under 13 * _STAGES."""
    return feature * _CARD_BLOCK + value * _ROLES


def _role(card: i64, loose: i64, paired: i64) -> i64:
    return _MELDED if not loose >> card & 1 else _PAIRED if paired >> card & 1 else _ALONE


def _beside(cards: i64) -> i64:
    """Return the cards that are next to any of these in their suit."""
    return (cards & _NOT_KINGS) << 1 | (cards & _NOT_ACES) >> 1


def _paired(loose: i64) -> i64:
    """Return the loose cards that have another of the same rank, or one beside them."""
    c, d, h = loose >> 13, loose >> 26, loose >> 39
    pairs = (loose & (c | d | h) | c & (d | h) | d & h) & 8191
    return loose & (pairs * ONE_RANK | _beside(loose))


def _relation(cards: i64, card: i64) -> i64:
    """Return a number under 6 for whether the cards share this one's rank or are near it."""
    beside = _beside(1 << card)
    near: i64 = 2 if cards & beside else 1 if cards & _beside(beside) else 0
    return near + 3 if cards & ONE_RANK << card % 13 else near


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
        self._known = [cards.mask for cards in view.known]
        self._models = models
        self._evidence: dict[int, Evidence] = {}
        self._samplers: dict[tuple[int, int], HandSampler] = {}
        self.chances = [[1.0]] * rules.players
        """For each other seat, the chance that it is each kind of player."""
        for seat in self._others if models else []:
            evidence = Evidence(log, view.upcard.index, seat, self._unseen, view.knock_limit)
            self._evidence[seat], self.chances[seat] = evidence, evidence.chances_of(models)
        self._deck = bytearray(52)
        self.hands = [view.hand.mask] * rules.players
        """Each seat's cards in the latest layout."""
        self.kinds = [0] * rules.players
        """The index of the model that gave each seat those cards."""

    @property
    def stock(self) -> bytes:
        return bytes(self._deck[self._stock_start :])

    def deal(self) -> None:
        """Replace `hands` and `stock` with a new layout."""
        pool, deck = self._unseen, self._deck
        if self._models:
            for seat in self._others:
                self.hands[seat] = self._sample(seat, pool)
                pool &= ~self.hands[seat]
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

    def _sample(self, seat: int, pool: i64) -> i64:
        """Choose a kind of player by how well it fits the seat's moves, and sample its hand."""
        kind, last, chances = 0, len(self._models) - 1, self.chances[seat]
        left = self._rng.fraction() if last else 0.0
        while kind < last and left >= chances[kind]:
            left -= chances[kind]
            kind += 1
        self.kinds[seat] = kind
        if (seat, kind) not in self._samplers:
            sampler = HandSampler(self._models[kind], self._evidence[seat], self._size)
            self._samplers[seat, kind] = sampler
        return self._samplers[seat, kind].sample(pool, self._rng)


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
