"""One table as a `gymnasium.Env`, which `gymnasium.make("upcard.env:GinRummy-v0")` returns."""

import operator
from typing import Any, Literal

import gymnasium
import numpy as np
from numpy.typing import NDArray

from upcard.bot import Bot
from upcard.env.arrays import describe
from upcard.env.encoder import ACTION_COUNT
from upcard.env.vector import Info, Observations, VectorEnv
from upcard.rules.moves import IllegalMoveError
from upcard.rules.settings import Rules


class SingleEnv(gymnasium.Env[Any, np.int64]):
    """One learner against `opponent`. The options, seeds and rewards are those of `VectorEnv`."""

    def __init__(
        self,
        opponent: type[Bot] | str = "simple",
        rules: Rules | str | None = None,
        episode: Literal["hand", "game"] = "hand",
        render_mode: None = None,
    ) -> None:
        self._table = VectorEnv(1, opponent, rules=rules, episode=episode)
        self.observation_space = self._table.single_observation_space
        self.action_space = self._table.single_action_space
        self._mask = np.zeros(ACTION_COUNT, np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        observations, info = self._table.reset(seed=seed)
        return observations[0], self._info(info, ended=False)

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, Info]:
        """Play an action. An illegal one raises `IllegalMoveError` and changes nothing."""
        number = operator.index(action)
        if not self._mask.any():
            raise RuntimeError("call reset() before step(), and again after each episode")
        if not 0 <= number < ACTION_COUNT or not self._mask[number]:
            raise IllegalMoveError(
                f"{describe(number)} is illegal: choose among those that action_masks() allows"
            )
        observations, [reward], [ended], _, info = self._table.step([number])
        return observations[0], float(reward), bool(ended), False, self._info(info, ended)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions are legal now, as sb3-contrib's `MaskablePPO` asks."""
        return self._mask.copy()

    def __getstate__(self) -> dict[str, Any]:
        # As with `VectorEnv`, a copy keeps the options and needs a reset.
        return {**vars(self), "_mask": np.zeros_like(self._mask)}

    def _info(self, info: Info, ended: bool) -> Info:
        self._mask = (info["action_mask"][0] == 1) & (not ended)
        return {"action_mask": self._mask.astype(np.int8), "points": info["points"][0]}
