"""Train the luck model from nothing, on one core, and write the weights that Upcard ships.

After a change to the weights or the features, raise VERSION in model/luck/__init__.py.
"""

import argparse
import pickle
import time
from pathlib import Path

import numpy as np

from tools.training.luck.examples import (
    GAMES_A_PAIRING,
    Examples,
    Pairing,
    examples_of,
    play_pairing,
)
from tools.training.luck.fit import Trainer
from upcard_referee.stats import luck
from upcard_referee.stats.luck.game import one_thread
from upcard_referee.stats.luck.network import WEIGHTS_FILE
from upcard_referee.stats.luck.style import NO_HABITS, styles_from


def pairing(number: int, folder: Path | None) -> Pairing:
    if folder is None:
        return play_pairing(number)
    path = folder / f"{number}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(play_pairing(number)))
    kept: Pairing = pickle.loads(path.read_bytes())
    return kept


def train(games: int, epochs: int, out: Path, folder: Path | None = None) -> None:
    numbers = range(-(-games // GAMES_A_PAIRING))
    parts = [part for number in numbers for part in examples_of(pairing(number, folder))]
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    print(f"{len(parts):,} games, {len(examples.seat):,} positions, {time.process_time():.0f} s")
    del parts
    trainer = Trainer(examples, np.random.default_rng(0))
    for epoch in range(epochs):
        error = trainer.train_epoch(epoch / epochs, (epoch + 1) / epochs)
        print(f"epoch {epoch + 1}: error {error:.4f}, {time.process_time():.0f} s", flush=True)
    network = trainer.network(style_inputs=styles_from(NO_HABITS).inputs.shape[1])
    with out.open("wb") as file:
        np.savez_compressed(file, **network._asdict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=8000)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--out", type=Path, default=Path(luck.__file__).with_name(WEIGHTS_FILE))
    parser.add_argument("--keep-games", type=Path, help="a folder in which to reuse the games")
    options = parser.parse_args()
    with one_thread():
        train(options.games, options.epochs, options.out, options.keep_games)


if __name__ == "__main__":
    main()
