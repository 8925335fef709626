"""Reinforcement learning: views as NumPy arrays, choices as numbers, and three environments.

Importing this package registers `GinRummy-v0` with Gymnasium, if that is installed.
docs/learning.md describes the encoding.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from upcard.env.arrays import action_mask, encode, encode_batch, split, to_action, to_choice
from upcard.env.encoder import (
    ACTION_COUNT,
    BIG_GIN,
    FIRST_KNOCK,
    NUMBERS,
    OBSERVATION_SIZE,
    PLANES,
    STOCK,
    TAKE_TOP,
)
from upcard.env.vector import VectorEnv
from upcard.rules.settings import Rules

if TYPE_CHECKING:
    from upcard.env.aec import GinRummyEnv

__all__ = [
    "ACTION_COUNT",
    "BIG_GIN",
    "FIRST_KNOCK",
    "NUMBERS",
    "OBSERVATION_SIZE",
    "PLANES",
    "STOCK",
    "TAKE_TOP",
    "VectorEnv",
    "action_mask",
    "aec_env",
    "encode",
    "encode_batch",
    "split",
    "to_action",
    "to_choice",
]


def aec_env(
    rules: Rules | str | None = None,
    *,
    episode: Literal["hand", "game"] = "hand",
    render_mode: Literal["ansi", "human"] | None = None,
) -> GinRummyEnv:
    """Return a PettingZoo environment in which you play every seat. It needs `upcard[rl]`."""
    try:
        from upcard.env.aec import GinRummyEnv
    except ModuleNotFoundError as error:
        if not str(error.name).startswith(("gymnasium", "pettingzoo")):
            raise
        raise ModuleNotFoundError(
            "aec_env needs PettingZoo: install Upcard with its extra, as upcard[rl]",
            name=error.name,
        ) from None
    return GinRummyEnv(rules, episode, render_mode)
