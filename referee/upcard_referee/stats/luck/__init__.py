"""How much of a two-player result was due to the cards. docs/statistics.md explains the method.

`game` sums luck over a game's deals and draws, `value` gives the chance to win from a position, and
`style` predicts the seats' moves. `turns`, `cards` and `network` are the arrays that they work on.
"""

from typing import NamedTuple

STYLE_GAMES = 24
"""The bots' styles are read from this many of their last games against each other."""


class EarlierGame(NamedTuple):
    """A game that the same two bots played before, on another deal."""

    id: int
    packed_hands: bytes
    swapped: bool
    """Whether they sat the other way round."""
