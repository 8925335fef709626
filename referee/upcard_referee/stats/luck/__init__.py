"""How much of a two-player result was due to the cards. docs/statistics.md explains the method.

The modules of this package import NumPy, so import them only when luck must be worked out.
"""

from typing import NamedTuple

VERSION = 2
"""A file records which models measured its luck. Raise this when the weights or features change."""

STYLE_GAMES = 24
"""The bots' styles are read from this many of their last games against each other."""


class EarlierGame(NamedTuple):
    """A game that the same two bots played before, on another deal."""

    id: int
    packed_hands: bytes
    swapped: bool
    """Whether they sat the other way round."""
