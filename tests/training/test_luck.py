import numpy as np
import pytest

from tools.training.luck.__main__ import train
from upcard_referee.stats.luck.network import Network, shipped_network


@pytest.mark.slow
def test_the_script_trains_weights_of_the_shipped_shapes_from_nothing(tmp_path):
    train(games=8, epochs=2, out=tmp_path / "weights.npz")
    with np.load(tmp_path / "weights.npz") as stored:
        trained = Network(**stored)
    assert [layer.shape for layer in trained] == [layer.shape for layer in shipped_network()]
    assert all(np.isfinite(layer).all() and layer.any() for layer in trained)
