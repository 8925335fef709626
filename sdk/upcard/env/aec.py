"""The PettingZoo environment, in which the caller plays every seat."""

import operator
import secrets
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space
from pettingzoo import AECEnv

from upcard.bot import Knock, Pile
from upcard.env.arrays import as_arrays, highest_observation, illegal
from upcard.env.encoder import ACTION_COUNT, OBSERVATION_SIZE, Encoder, play_action
from upcard.env.tables import is_whole_game, reward_of, seed_text
from upcard.rules.deals import Deal, seed_from_text
from upcard.rules.game import Game
from upcard.rules.masks import NAMES, spell
from upcard.rules.moves import DRAW, FORCED_DRAW
from upcard.rules.settings import Rules, rules_of


class GinRummyEnv(AECEnv):  # type: ignore[misc]
    """Gin Rummy with an agent for each seat: `player_0`, `player_1` and so on."""

    metadata = {  # noqa: RUF012 (PettingZoo defines it so)
        "name": "upcard_v1",
        "render_modes": ["ansi", "human"],
        "is_parallelizable": False,
    }

    def __init__(self, rules: Rules | str | None, episode: str, render_mode: str | None) -> None:
        super().__init__()
        if render_mode not in (None, "ansi", "human"):
            raise ValueError(f'render_mode must be "ansi", "human" or None, not {render_mode!r}')
        self.rules = rules_of(rules)
        self.render_mode = render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.observation_spaces = {
            agent: Dict(
                observation=Box(0, highest_observation(), dtype=np.uint8),
                action_mask=Box(0, 1, (ACTION_COUNT,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.action_spaces: dict[str, Space[Any]] = {
            agent: Discrete(ACTION_COUNT) for agent in self.possible_agents
        }
        self.agents: list[str] = []
        self._episode = episode
        self._whole_game = is_whole_game(episode)
        self._secret = secrets.token_bytes(32)
        self._episodes_dealt = 0
        seats = self.rules.players
        self._rows = bytearray(seats * OBSERVATION_SIZE), bytearray(seats * ACTION_COUNT)
        self._encoders = [Encoder(*self._rows, seat) for seat in range(seats)]
        self._game: Game | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # As with PettingZoo's own environments, a copy has the same options and needs a reset.
        return GinRummyEnv, (self.rules, self._episode, self.render_mode)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | str | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal the game that `upcard.play` deals with this seed, or without one the next game."""
        if seed is not None:
            self._secret, self._episodes_dealt = seed_from_text(seed_text(seed)), 0
        deal = Deal(self._secret, 1, self._episodes_dealt)
        self._episodes_dealt += 1
        self._game = game = Game(self.rules, deal.first_dealer(self.rules.players), deal.deck)
        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._deal(game)
        self._pass_turn(game)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._started()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> Any:
        self._started()
        return super().last(observe)

    def observe(self, agent: str) -> dict[str, Any]:
        """Return what an agent knows. Its mask is all zeros unless it must choose."""
        if agent not in self.possible_agents:
            raise ValueError(f"the agents are {', '.join(self.possible_agents)}, not {agent!r:.60}")
        seat = self.possible_agents.index(agent)
        self._encoders[seat].write_hand(self._started().hands[-1])
        observations, masks = as_arrays(*self._rows)
        return {"observation": observations[seat].copy(), "action_mask": masks[seat].copy()}

    def step(self, action: Any) -> None:
        """Play the selected agent's action. An illegal one raises `IllegalMoveError`."""
        game = self._started()
        if not self.agents:
            raise RuntimeError("the episode has ended: call reset()")
        agent, hand = self.agent_selection, game.hands[-1]
        if self.terminations[agent]:
            self._was_dead_step(action)
            return
        if action is None or isinstance(action, Pile | Knock):
            raise TypeError(
                f"{agent} must give an action's number, not {action!r}: "
                "`to_action` converts a choice, and None is only for an agent that is terminated"
            )
        number, encoder = operator.index(action), self._encoders[hand.turn]
        encoder.write_hand(hand)
        if not encoder.allows(number):
            raise illegal(number, f"for {agent}", 'observation["action_mask"]')
        play_action(hand, number)
        self._cumulative_rewards[agent] = 0
        if hand.ask == FORCED_DRAW:
            hand.play(DRAW)
        elif hand.result is not None:
            self._finish_hand(game)
        self._pass_turn(game)

    def render(self) -> str | None:
        """Show the table with every seat's cards: return it for "ansi", print it for "human"."""
        game = self._started()
        hand = game.hands[-1]
        ending = "" if hand.result is None else f", {hand.result.name.lower().replace('_', ' ')}"
        lines = [f"Hand {len(game.hands)}: top {NAMES[hand.top]}, stock {len(hand.stock)}{ending}"]
        for seat, agent in enumerate(self.possible_agents):
            mark = ">" if hand.result is None and seat == hand.turn else " "
            lines.append(f"{mark} {agent} {game.scores[seat]:>4}  {spell(hand.held_by(seat))}")
        if self.render_mode != "human":
            return "\n".join(lines)
        print(*lines, sep="\n")
        return None

    def close(self) -> None:
        """Do nothing, since the environment holds no resources."""

    def _started(self) -> Game:
        if self._game is None:
            raise RuntimeError(
                "call reset() first, also on a copy: use upcard.State to copy a game"
            )
        return self._game

    def _deal(self, game: Game) -> None:
        hand = game.deal()
        for seat, encoder in enumerate(self._encoders):
            encoder.start_hand(hand, seat, game.scores)

    def _finish_hand(self, game: Game) -> None:
        game.add_score()
        if self._whole_game and not game.over:
            self._deal(game)
            return
        for seat, agent in enumerate(self.agents):
            self.terminations[agent] = True
            self.rewards[agent] = reward_of(game, seat, self._whole_game)
        self._accumulate_rewards()

    def _pass_turn(self, game: Game) -> None:
        self.agent_selection = self.possible_agents[game.hands[-1].turn]
        if self.render_mode == "human":
            self.render()
