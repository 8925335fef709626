"""What release 2's compiled core pickled still loads, whole."""

import pickle

import pytest

from tests.release.make_pickles_2 import STORED, make, make_bots


def played_on(state):
    while not state.over:
        state.apply(state.legal_choices()[-1])
    return state.hand_ends, state.result


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_of_release_2_loads_and_plays_on(protocol):
    values, state, games = pickle.loads((STORED / f"protocol-{protocol}.pickle").read_bytes())
    new_values, new_state, new_games = make()
    assert values == new_values
    assert (values[0].hand, values[0].moves) == (new_values[1], new_values[0].moves)
    assert played_on(state) == played_on(new_state)
    assert (games.reset(seed=1)[0] == new_games.reset(seed=1)[0]).all()


def test_house_bots_that_release_2_pickled_load_and_decide_as_new_ones():
    classes, expert, view = pickle.loads((STORED / "bots.pickle").read_bytes())
    new_classes, new_expert, new_view = make_bots()
    assert classes == new_classes
    assert expert.draw(view) == new_expert.draw(new_view)
