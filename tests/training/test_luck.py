import numpy as np
import pytest

from tools.training.luck.__main__ import train
from upcard_referee.stats.luck.network import shipped_model


@pytest.mark.long
def test_the_script_trains_weights_of_the_shipped_shapes_from_nothing(tmp_path):
    train(games=96, effort=0, out=tmp_path / "weights.npz")
    with np.load(tmp_path / "weights.npz") as stored:
        trained = dict(stored)
    shapes = {name: array.shape for name, array in shipped_model().arrays().items()}
    assert {name: array.shape for name, array in trained.items()} == shapes
    assert all(np.isfinite(array).all() and array.any() for array in trained.values())
