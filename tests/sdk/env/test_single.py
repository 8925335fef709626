import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from upcard import IllegalMoveError, env

ID = "upcard.env:GinRummy-v0"


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checks_when_illegal_actions_are_replaced():
    table = gymnasium.make(ID, opponent="expert")
    step = table.step
    # The checks choose their actions without the mask.
    table.step = lambda action: step(table.action_masks().argmax())
    check_env(table)


@pytest.mark.parametrize("episode", ["hand", "game"])
def test_an_episode_is_that_of_a_vector_environments_first_table(episode):
    table = gymnasium.make(ID, opponent="simple", rules="eaai", episode=episode)
    games = gymnasium.make_vec(ID, 2, opponent="simple", rules="eaai", episode=episode)
    (observation, info), (observations, infos) = table.reset(seed=1), games.reset(seed=1)
    ended = False
    while not ended:
        assert np.array_equal(observation, observations[0])
        assert np.array_equal(table.action_masks(), info["action_mask"])
        actions = infos["action_mask"].argmax(1)
        observation, reward, ended, _, info = table.step(actions[0])
        observations, rewards, _, _, infos = games.step(actions)
    assert reward == rewards[0] < 0
    with pytest.raises(RuntimeError, match="call reset"):
        table.step(env.STOCK)


def test_an_illegal_action_points_to_the_mask_and_changes_nothing():
    table = gymnasium.make(ID)
    table.reset(seed=1)
    for action in 0, -1, 107:
        with pytest.raises(IllegalMoveError, match=r"action_masks\(\)"):
            table.step(action)
    table.step(env.STOCK)


@pytest.mark.slow
def test_the_id_is_found_when_upcard_was_imported_first():
    code = f"import upcard, gymnasium; gymnasium.make({ID!r}).reset(); upcard.env.encode"
    subprocess.run([sys.executable, "-c", code], check=True)
