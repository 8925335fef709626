import pickle
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from gymnasium.wrappers.vector import DtypeObservation, RecordEpisodeStatistics

import upcard
from tests.support.watching import Witness
from upcard import GameEnd, GameStart, HandEnd, HandStart, IllegalMoveError, Move, Rules, View, env


def greedy(observations, masks):
    """Take a card that melds, discard to the least deadwood, and knock at once."""
    planes, _ = env.split(observations)
    left = planes["deadwood_after"].astype(int)
    melds = (planes["outs"] & planes["top_discard"]).any(1)
    scores = np.column_stack([-left, 200 - left, np.full(len(left), 300), ~melds, melds])
    return np.where(masks, scores, -1000).argmax(1)


def play(games, steps, seed=1):
    """Return what each step returned."""
    observations, info = games.reset(seed=seed)
    results = []
    for _ in range(steps):
        results.append(games.step(greedy(observations, info["action_mask"])))
        observations, *_, info = results[-1]
    return results


def history(games, steps=30, seed=1):
    return np.array([np.column_stack(result[:3]) for result in play(games, steps, seed)])


@pytest.mark.parametrize("episode", ["hand", "game"])
@pytest.mark.parametrize("players", [2, 4])
def test_observations_and_rewards_are_those_of_the_game_that_an_opponent_saw(players, episode):
    seats = []

    class Opponent(Witness):
        def __init__(self):
            super().__init__()
            seats.append(self)

    rules = replace(Rules.preset("standard"), players=players, target=40)
    games = env.VectorEnv(1, Opponent, rules=rules, episode=episode)
    observations, info = games.reset(seed=3)
    for _ in range(3):
        table, witness = games._tables._tables[0], seats[-1]
        points, ended = 0, False
        while not ended:
            hand, start = table._hand, witness.all(HandStart)[-1]
            view = View((0, rules, start), hand.request(), hand.log)
            assert observations[0].tobytes() == env.encode(view).tobytes()
            assert info["action_mask"][0].tobytes() == env.action_mask(view).tobytes()
            actions = greedy(observations, info["action_mask"])
            observations, [reward], [ended], [truncated], info = games.step(actions)
            points += info["points"][0]
            assert not truncated
            assert ended or not reward
        assert isinstance(witness.told[0], GameStart)
        assert len(witness.all(Move)) == sum(each.move_count for each in table._game.hands)
        assert points == sum(2 * end.points[0] - sum(end.points) for end in witness.all(HandEnd))
        if episode == "hand":
            assert (reward, len(witness.all(HandEnd))) == (points, 1)
        else:
            assert reward == (1 if witness.all(GameEnd)[0].winner == 0 else -1)
        # The next step ignores its action, and begins a new episode.
        assert np.flatnonzero(info["action_mask"]).tolist() == [env.STOCK]
        observations, [reward], [ended], _, info = games.step([0])
        assert (reward, ended, env.split(observations[0])[1]["score"]) == (0, False, 0)


@pytest.mark.parametrize("name", ["simple", "gin-only", "expert"])
def test_a_native_opponent_plays_as_its_class_does(name):
    subclass = type("Copy", (upcard.bots.HOUSE_BOTS[name],), {})
    assert np.array_equal(history(env.VectorEnv(2, name)), history(env.VectorEnv(2, subclass)))


def test_a_seed_repeats_a_table_whatever_the_others_do_and_no_two_seeds_share_one():
    games = env.VectorEnv(3, "random")
    first, later = history(games), history(games, seed=None)
    assert np.array_equal(history(games), first)
    assert np.array_equal(history(games, seed=None), later)
    assert np.array_equal(history(env.VectorEnv(2, "random")), first[:, :2])
    assert np.array_equal(history(games, seed=[5, 1, 6])[:, 1], first[:, 0])
    runs = first, later, history(games, seed=2)
    assert len({run[:, table].tobytes() for run in runs for table in range(3)}) == 9


def test_it_works_in_gymnasiums_wrappers_and_stays_in_its_spaces():
    games = RecordEpisodeStatistics(env.VectorEnv(4))
    results = play(games, 40)
    assert sum(ended.sum() for _, _, ended, _, _ in results) >= 4
    for observations, rewards, ended, _, info in results:
        assert observations in games.observation_space
        if ended.any():
            assert np.array_equal(info["episode"]["r"][ended], rewards[ended])
    games = DtypeObservation(games, np.float32)
    observations, info = games.reset()
    assert observations.dtype == np.float32
    games.step(games.action_space.sample(tuple(info["action_mask"])))
    games.close()


def test_an_episode_that_ends_before_the_learners_first_decision_is_skipped():
    games = env.VectorEnv(20, rules=Rules(knock_limit=100, target=1), episode="game")
    observations, _ = games.reset(seed=1)
    assert env.split(observations)[1]["offer"].all()


def test_a_step_that_begins_a_game_leaves_earlier_points_for_the_learners_first_step():
    games = env.VectorEnv(8, rules=Rules(knock_limit=100, target=60), episode="game")
    results = play(games, 12)
    restarts = [info["points"][before[2]] for before, (*_, info) in pairwise(results)]
    assert np.concatenate(restarts).size > 8
    assert not np.concatenate(restarts).any()


def test_an_illegal_action_moves_no_table_and_changing_an_array_changes_no_game():
    games, untouched = env.VectorEnv(2), env.VectorEnv(2)
    observations, info = games.reset(seed=1)
    untouched.reset(seed=1)
    observations[:], info["action_mask"][:] = 1, 1
    for action in 0, env.BIG_GIN, -1, 256 + env.STOCK:
        with pytest.raises(IllegalMoveError, match=rf"action {action} .* illegal at table 1"):
            games.step([env.STOCK, action])
    for actions in [env.STOCK], [105.0, 105.0], env.STOCK:
        with pytest.raises(ValueError, match="actions must be 2 integers"):
            games.step(actions)
    assert np.array_equal(games.step([env.STOCK] * 2)[0], untouched.step([env.STOCK] * 2)[0])


def test_an_opponents_fault_is_named_and_calls_for_a_reset():
    class Cheat(upcard.bots.Simple):
        def discard(self, view):
            return view.unseen[0]

    games = env.VectorEnv(1, Cheat)
    with pytest.raises(IllegalMoveError, match="the opponent Cheat discarded"):
        play(games, 5)
    with pytest.raises(RuntimeError, match="call reset"):
        games.step([env.STOCK])


def test_wrong_options_get_clear_errors():
    for make, message in [
        (lambda: env.VectorEnv(0), "1 or more"),
        (lambda: env.VectorEnv(1, "simpel"), "no house bot 'simpel'"),
        (lambda: env.VectorEnv(1, rules="eai"), "no preset 'eai'"),
        (lambda: env.VectorEnv(2).reset(seed=[1]), "a list of 2"),
        (lambda: env.VectorEnv(2).reset(options={"mask": None}), "only option"),
        (lambda: env.VectorEnv(2).reset(reset_mask=[0, 1]), "2 booleans"),
    ]:
        with pytest.raises(ValueError, match=message):
            make()


def test_a_table_whose_seed_is_none_gets_cards_of_its_own():
    first, second = (env.VectorEnv(3).reset(seed=[1, None, None])[0] for _ in range(2))
    assert np.array_equal(first[0], second[0])
    assert len({row.tobytes() for row in [*first, *second]}) == 5


def test_numpy_integers_are_seeds_and_a_generator_is_refused():
    games = env.VectorEnv(2)
    for given, plain in (np.int32(7), 7), (np.array(7), 7), (np.arange(2), [0, 1]):
        assert np.array_equal(games.reset(seed=given)[0], games.reset(seed=plain)[0])
    for reset in games.reset, env.aec_env().reset:
        with pytest.raises(TypeError, match="whole number or a text, not Generator"):
            reset(seed=np.random.default_rng(1))


def test_a_pickle_keeps_the_options_and_needs_a_reset():
    games = env.VectorEnv(2, "random", rules="oklahoma")
    expected = history(games, 5)
    copy = pickle.loads(pickle.dumps(games))
    with pytest.raises(RuntimeError, match="call reset"):
        copy.step([env.STOCK] * 2)
    assert np.array_equal(history(copy, 5), expected)


def test_a_class_decides_for_all_the_waiting_tables_at_once():
    sizes = []

    class Batched(upcard.Bot):
        @classmethod
        def decide_batch(cls, turns):
            sizes.append(len(turns))
            observations, masks = env.encode_batch(view for _, view in turns)
            assert np.array_equal(observations[-1], env.encode(turns[-1][1]))
            assert np.array_equal(masks[-1], env.action_mask(turns[-1][1]))
            return list(map(env.to_choice, greedy(observations, masks)))

    together = history(env.VectorEnv(24, Batched), 12)
    assert max(sizes) > 12
    assert len(sizes) < 5 * 12
    assert np.array_equal(history(env.VectorEnv(1, Batched), 12), together[:, :1])


@pytest.mark.parametrize("opponent", ["simple", Witness])
def test_a_reset_mask_restarts_those_tables_and_leaves_the_others(opponent):
    games, untouched = env.VectorEnv(3, opponent), env.VectorEnv(3, opponent)
    with pytest.raises(RuntimeError, match="without reset_mask first"):
        games.reset(reset_mask=[True, False, True])
    play(games, 3)
    before, *_, info = play(untouched, 3)[-1]
    options = {"reset_mask": np.array([False, True, False])}
    after, new_info = games.reset(seed=7, options=options)
    assert np.array_equal(after[::2], before[::2])
    assert np.array_equal(after[1], env.VectorEnv(3, opponent).reset(seed=7)[0][1])
    moved = games.step(greedy(after, new_info["action_mask"]))[0]
    assert np.array_equal(moved[::2], untouched.step(greedy(before, info["action_mask"]))[0][::2])
