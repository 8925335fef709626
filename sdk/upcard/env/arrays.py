"""Converts views to NumPy arrays, and choices to and from action numbers."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from upcard.bot import Choice, Knock, Pile
from upcard.env.encoder import ACTION_COUNT, NUMBERS, OBSERVATION_SIZE, PLANES, encode_views
from upcard.rules.cards import CARD_OR_NONE, CARDS
from upcard.rules.moves import IllegalMoveError
from upcard.view import View

_CHOICES: list[Choice] = [*CARDS, *map(Knock, CARD_OR_NONE), Pile.STOCK, Pile.DISCARD]
_ACTIONS = {choice: action for action, choice in enumerate(_CHOICES)}
_MOST_IN_NUMBER = {
    "stock_size": 31,
    "deadwood": 110,
    "least_deadwood": 100,
    "knock_limit": 100,
    "score": 99,
    "best_other_score": 99,
    "players": 4,
}


def encode(view: View) -> NDArray[np.uint8]:
    """Return the view as `OBSERVATION_SIZE` bytes, exactly as the environments observe it."""
    return np.frombuffer(encode_views([view])[0], np.uint8)


def action_mask(view: View) -> NDArray[np.int8]:
    """Return `ACTION_COUNT` numbers: 1 for each action that is legal at the view, or else 0."""
    return np.frombuffer(encode_views([view])[1], np.int8)


def encode_batch(views: Iterable[View]) -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
    """Return the observations and the action masks of many views, with a row for each."""
    return as_arrays(*encode_views(list(views)))


def as_arrays(
    observations: bytearray, masks: bytearray
) -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
    """Return arrays that share their memory with these rows of an `Encoder`."""
    return (
        np.frombuffer(observations, np.uint8).reshape(-1, OBSERVATION_SIZE),
        np.frombuffer(masks, np.int8).reshape(-1, ACTION_COUNT),
    )


def split(observations: Any) -> tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]:
    """Return the planes and the numbers of one observation or of many, by name, without copying."""
    if not hasattr(observations, "shape"):  # Tensors of other libraries are sliced as they are.
        observations = np.asarray(observations)
    if observations.shape[-1:] != (OBSERVATION_SIZE,):
        raise ValueError(
            f"observations have {OBSERVATION_SIZE} values in their last axis, "
            f"and this array has the shape {observations.shape}"
        )
    planes = {name: observations[..., 52 * at : 52 * at + 52] for at, name in enumerate(PLANES)}
    numbers = {name: observations[..., at] for at, name in enumerate(NUMBERS, 52 * len(PLANES))}
    return planes, numbers


def highest_observation() -> NDArray[np.uint8]:
    """Return the most that each value of an observation can be, for Gymnasium's spaces."""
    high = np.ones(OBSERVATION_SIZE, np.uint8)
    planes, numbers = split(high)
    planes["deadwood_after"][...] = 100
    for name, most in _MOST_IN_NUMBER.items():
        numbers[name][...] = most
    return high


def to_choice(action: SupportsIndex) -> Choice:
    """Return the `Pile`, `Card` or `Knock` that an action stands for."""
    number = operator.index(action)
    if not 0 <= number < ACTION_COUNT:
        raise ValueError(f"an action is a number from 0 to {ACTION_COUNT - 1}, not {number}")
    return _CHOICES[number]


def to_action(choice: Choice) -> int:
    """Return the action that stands for a choice. The melds that a `Knock` names are ignored."""
    plain = Knock(choice.card) if isinstance(choice, Knock) else choice
    if not isinstance(plain, Choice) or plain not in _ACTIONS:
        raise TypeError(f"expected a Pile, a Card or a Knock with a Card, not {choice!r:.60}")
    return _ACTIONS[plain]


def illegal(action: int, where: str, mask: str) -> IllegalMoveError:
    """Return the error for an action that the mask of that name forbids."""
    if not 0 <= action < ACTION_COUNT:
        meaning = f"actions go from 0 to {ACTION_COUNT - 1}"
    elif isinstance(choice := _CHOICES[action], Knock):
        meaning = "big gin" if choice.card is None else f"knock with {choice.card}"
    elif isinstance(choice, Pile):
        meaning = "draw or pass" if choice is Pile.STOCK else "take the top discard"
    else:
        meaning = f"discard {choice}"
    return IllegalMoveError(
        f"action {action} ({meaning}) is illegal {where}: choose among those that {mask} allows"
    )
