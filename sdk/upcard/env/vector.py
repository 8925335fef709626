"""A learner against an opponent, in Gymnasium's two forms: many tables in one call, or one."""

import operator
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from upcard.bot import Bot
from upcard.bots import HOUSE_NAMES, bot_class_of
from upcard.env.arrays import as_arrays, highest_observation, illegal
from upcard.env.encoder import ACTION_COUNT
from upcard.env.tables import Tables, is_whole_game, seed_text
from upcard.playing import set_up
from upcard.rules.deals import seed_from_text
from upcard.rules.settings import Rules, rules_of

try:
    from gymnasium import Env, register
    from gymnasium import vector as gymnasium_vector
    from gymnasium.spaces import Box, Discrete
    from gymnasium.vector import AutoresetMode
except ImportError:  # Gymnasium is missing, or older than 1.1.
    gymnasium_vector = None  # type: ignore[assignment]
else:
    # `make` adds no wrapper then, which would hide `action_masks`.
    register(
        "GinRummy-v0",
        entry_point="upcard.env.vector:SingleEnv",
        vector_entry_point="upcard.env.vector:VectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )

# Gymnasium's wrappers accept only its own subclasses. Without Gymnasium, NumPy is enough.
if TYPE_CHECKING:
    _Base = object
    _SingleBase = Env[Any, np.int64]
else:
    _Base = gymnasium_vector.VectorEnv if gymnasium_vector else object
    _SingleBase = Env if gymnasium_vector else object

_SPACES = "single_observation_space", "single_action_space", "observation_space", "action_space"

Observations = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Info = dict[str, NDArray[Any]]


class VectorEnv(_Base):
    """`num_envs` tables at which one learner plays against `opponent`, as in Gymnasium.

    `opponent` is a house bot's name, which plays in native code, or a `Bot` class. An `episode` is
    a "hand", whose reward is the learner's net points, or a "game", whose reward is 1, 0 or -1.
    A table whose episode has ended ignores its next action, and begins a new episode in that step.
    """

    def __init__(
        self,
        num_envs: int,
        opponent: type[Bot] | str = "simple",
        *,
        rules: Rules | str | None = None,
        episode: Literal["hand", "game"] = "hand",
    ) -> None:
        self.num_envs = operator.index(num_envs)
        if self.num_envs < 1:
            raise ValueError(f"num_envs must be 1 or more, not {num_envs}")
        self.rules = rules_of(rules)
        self._whole_game = is_whole_game(episode)
        bot_class = bot_class_of(opponent)
        set_up(bot_class)
        self._opponent = HOUSE_NAMES.get(bot_class, bot_class)
        self._seeds = [secrets.randbits(256) for _ in range(self.num_envs)]
        self._tables: Tables | None = None
        self.metadata: dict[str, Any] = {"render_modes": []}
        if gymnasium_vector is not None:
            self.metadata["autoreset_mode"] = AutoresetMode.NEXT_STEP
            self.single_observation_space = Box(0, highest_observation(), dtype=np.uint8)
            self.single_action_space: Discrete[np.int64] = Discrete(ACTION_COUNT)
            batch = gymnasium_vector.utils.batch_space
            self.observation_space = batch(self.single_observation_space, self.num_envs)
            self.action_space = batch(self.single_action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | str | Sequence[int | str | None] | None = None,
        options: dict[str, Any] | None = None,
        reset_mask: ArrayLike | None = None,
    ) -> tuple[Observations, Info]:
        """Begin a new episode at every table, or at those where `reset_mask` is true.

        `seed` is one for all, or a list of one for each. Gymnasium gives the mask in `options`.
        """
        options = dict(options or {})
        rows = self._rows_of(options.pop("reset_mask", reset_mask))
        if options:
            raise ValueError(f"the only option of reset is reset_mask, not {list(options)}")
        texts = self._seed_texts(seed)
        tables = self._tables or Tables(self.rules, self._whole_game, self._opponent, self.num_envs)
        seeds = {row: int.from_bytes(seed_from_text(texts[row])) for row in rows}
        self._seeds = [seeds.get(row, earlier) for row, earlier in enumerate(self._seeds)]
        self._tables = None
        tables.reset(seeds)
        self._tables = tables
        return self._observe(tables, np.zeros(self.num_envs, np.int64))

    def step(
        self, actions: ArrayLike
    ) -> tuple[Observations, NDArray[np.float64], Flags, Flags, Info]:
        """Play an action at each table. Return observations, rewards, terminated, truncated, info.

        If any action is illegal, this raises `IllegalMoveError` and no table moves.
        """
        tables = self._tables
        if tables is None:
            raise RuntimeError("call reset() before step(), and again after an opponent's error")
        checked = self._check(tables, np.asarray(actions))
        rewards, points = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        self._tables = None  # If an opponent raises an exception, the tables are left half stepped.
        tables.step(checked, rewards, points, terminated)
        self._tables = tables
        observations, info = self._observe(tables, points)
        return observations, rewards, terminated, truncated, info

    def close(self, **options: Any) -> None:
        """Free the tables."""
        self._tables = None
        self.closed = True

    def __getstate__(self) -> dict[str, Any]:
        # Compiled tables cannot be pickled. So a copy keeps the options and needs a reset.
        return {**vars(self), "_tables": None}

    def _rows_of(self, reset_mask: ArrayLike | None) -> list[int]:
        mask = np.ones(self.num_envs, np.bool_) if reset_mask is None else np.asarray(reset_mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, one for each table")
        if self._tables is None and not mask.all():
            raise RuntimeError("call reset() without reset_mask first")
        return list(map(int, np.flatnonzero(mask)))

    def _seed_texts(self, seed: Any) -> list[str]:
        """Return a text for each table. A table with no seed follows from its last one."""
        if seed is not None and np.ndim(seed) == 0:
            return [f"{seed_text(seed)} {row}" for row in range(self.num_envs)]
        seeds = [None] * self.num_envs if seed is None else list(seed)
        if len(seeds) != self.num_envs:
            raise ValueError(f"give one seed, or a list of {self.num_envs}, not of {len(seeds)}")
        return [
            str(earlier) if each is None else f"{seed_text(each)} 0"
            for each, earlier in zip(seeds, self._seeds, strict=True)
        ]

    def _check(self, tables: Tables, actions: NDArray[Any]) -> list[int]:
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be {self.num_envs} integers, one for each table, "
                f"not an array of {actions.dtype} with the shape {actions.shape}"
            )
        checked: list[int] = actions.tolist()
        if (row := tables.first_illegal(checked)) >= 0:
            raise illegal(checked[row], f"at table {row}", 'info["action_mask"]')
        return checked

    def _observe(self, tables: Tables, points: NDArray[np.int64]) -> tuple[Observations, Info]:
        observations, masks = as_arrays(tables.observations, tables.masks)
        info: Info = {"action_mask": masks.copy(), "points": points}
        # In Gymnasium, the key "_name" says which tables have a value for "name".
        info |= {f"_{name}": np.ones(self.num_envs, np.bool_) for name in info}
        return observations.copy(), info

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = ": spaces need Gymnasium, so install upcard[rl]" if name in _SPACES else ""
            raise AttributeError(f"VectorEnv has no attribute {name!r}{hint}")


class SingleEnv(_SingleBase):
    """One table, which `gymnasium.make` returns. Its options and rewards are `VectorEnv`'s."""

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
            raise illegal(number, "now", "action_masks()")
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
