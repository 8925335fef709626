"""The order of the cards: derived from a secret seed for real games, and quick for simulations.

Both give the same results in every Python version, compiled or not.
"""

import hashlib
import hmac
import re
from typing import Final

from mypy_extensions import i64, mypyc_attr

from upcard.rules.masks import lowest_card

_KEY_BYTES: Final = 8
_WORD: Final = (1 << 32) - 1


def seed_from_text(text: str) -> bytes:
    """The 64 hex digits that a run prints stand for that run's seed. Any other text is hashed."""
    if re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        return bytes.fromhex(text.strip())
    return hashlib.sha256(b"upcard seed " + text.encode("utf-8", "surrogateescape")).digest()


@mypyc_attr(serializable=True)
@mypyc_attr(allow_interpreted_subclasses=True)  # `upcard check` stacks the deck in a subclass.
class Deal:
    """The cards, the cut and the bots' random seeds for one game, the same in all its legs."""

    def __init__(self, seed: bytes, pairing: int, number: int, game_in_series: int = 0) -> None:
        # The HMAC is keyed once and copied for each use, because OpenSSL is slow to set one up.
        self._keyed = hmac.new(seed, digestmod="sha256")
        self._name = f"{pairing} {number} {game_in_series}"
        self._decks: dict[int, bytes] = {}

    def deck(self, hand: int) -> bytes:
        """Return the 52 cards, each given a 64-bit key and sorted by it."""
        if hand not in self._decks:
            keys = hashlib.shake_256(self._derive("deck", hand)).digest(52 * _KEY_BYTES)
            key_of = [keys[at : at + _KEY_BYTES] for at in range(0, len(keys), _KEY_BYTES)]
            self._decks[hand] = bytes(sorted(range(52), key=key_of.__getitem__))
        return self._decks[hand]

    def first_dealer(self, players: int) -> int:
        return int.from_bytes(self._derive("cut", 0)) % players

    def rng_seed(self, seat: int) -> int:
        # The seed has 48 bits, so that every language can hold it exactly.
        return int.from_bytes(self._derive("rng", seat)[:6])

    def _derive(self, purpose: str, index: int) -> bytes:
        mac = self._keyed.copy()
        mac.update(f"{purpose} {self._name} {index}".encode())
        return mac.digest()


@mypyc_attr(serializable=True)
class FastRandom:
    """The generator SFC32, for simulations. It is predictable, so real deals never use it.

    It needs only 32-bit words, so it gives the same numbers compiled and interpreted.
    """

    def __init__(self, seed: int) -> None:
        """Only the lowest 96 bits of the seed count."""
        self._a: i64 = seed & _WORD
        self._b: i64 = seed >> 32 & _WORD
        self._c: i64 = seed >> 64 & _WORD
        self._counter: i64 = 1
        for _ in range(12):
            self.word()

    def word(self) -> i64:
        """Return 32 random bits."""
        b, c = self._b, self._c
        word = self._a + b + self._counter & _WORD
        self._counter = self._counter + 1 & _WORD
        self._a = b ^ b >> 9
        self._b = c + (c << 3) & _WORD
        self._c = (c << 21 | c >> 11) + word & _WORD
        return word

    def below(self, limit: i64) -> i64:
        """Return a number from 0 to `limit - 1`. The limit must be under 2**31."""
        return self.word() * limit >> 32

    def fraction(self) -> float:
        """Return a number between 0 and 1, and never either."""
        return (float(self.word()) + 0.5) / 4294967296.0

    def shuffle_into(self, deck: bytearray, start: i64, cards: i64) -> None:
        """Write the cards of a mask to `deck` in random order, from position `start` on."""
        end = start
        while cards:
            place = start + self.below(end - start + 1)
            deck[end] = deck[place]
            deck[place] = lowest_card(cards)
            cards &= cards - 1
            end += 1
