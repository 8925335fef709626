"""Everything random in a game, derived from a secret seed in a way that no Python changes."""

import hashlib
import hmac
import struct

_SORT_KEYS = struct.Struct(">52Q")


def seed_from_text(text: str) -> bytes:
    return hashlib.sha256(b"upcard seed " + text.encode("utf-8", "surrogateescape")).digest()


class Deal:
    """The cards, the cut and the bots' random seeds for one game, the same in all its legs."""

    def __init__(self, seed: bytes, pairing: int, number: int, game_in_series: int = 0) -> None:
        self._seed = seed
        self._name = f"{pairing} {number} {game_in_series}"

    def deck(self, hand: int) -> bytes:
        """The 52 cards, each given a 64-bit key and sorted by it."""
        stream = hashlib.shake_256(self._derive("deck", hand)).digest(_SORT_KEYS.size)
        return bytes(sorted(range(52), key=_SORT_KEYS.unpack(stream).__getitem__))

    def first_dealer(self, players: int) -> int:
        return int.from_bytes(self._derive("cut", 0)) % players

    def rng_seed(self, seat: int) -> int:
        # 48 bits, which every language holds exactly.
        return int.from_bytes(self._derive("rng", seat)[:6])

    def _derive(self, purpose: str, index: int) -> bytes:
        return hmac.digest(self._seed, f"{purpose} {self._name} {index}".encode(), "sha256")
