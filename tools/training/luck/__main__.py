"""Train the luck model from nothing, on one core, and write the weights that Upcard ships."""

import argparse
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from tools.training.luck.fit import Choices, Examples, ending_trainer, fit_endings, fit_ways
from tools.training.luck.players import any_two_bots, play
from upcard import Result, Rules
from upcard.rules.deals import Deal
from upcard.rules.moves import DRAW
from upcard.rules.showdown import Verdict
from upcard_referee.records.game import HandRecord
from upcard_referee.stats import luck
from upcard_referee.stats.luck import style, value
from upcard_referee.stats.luck.cards import Array
from upcard_referee.stats.luck.game import habits_before, one_thread
from upcard_referee.stats.luck.network import WEIGHTS_FILE, Model, Network
from upcard_referee.stats.luck.turns import Played, joined, replay

GAMES_A_PAIRING = 16
PAIRINGS_FOR_STYLES = 2500
PAIRINGS_A_PART = 500
Part = tuple[Examples, Array]
"""Examples, and the table of styles that they refer to."""
_KINDS = {Result.GIN: value.GIN, Result.BIG_GIN: value.GIN, Result.UNDERCUT: value.UNDERCUT}


def report(text: str) -> None:
    print(f"{time.process_time():5.0f} s  {text}", flush=True)


def play_pairing(number: int) -> Played:
    """Play a few games between two bots. The number decides the bots, the rules and the cards."""
    rng = Random(number)
    presets = {"basic": 40, "standard": 20, "eaai": 22, "oklahoma": 18}
    rules = Rules.preset(rng.choices(list(presets), list(presets.values()))[0])
    if rng.random() < 0.04:
        rules = replace(rules, wall="showdown", knock_limit=rng.choice([0, 5, 10, 15, 25]))
    bots = any_two_bots(rng)
    games = (play(bots, rules, Deal(b"training", number, n)) for n in range(GAMES_A_PAIRING))
    return joined([replay(list(map(HandRecord.of, game.hands)), rules) for game in games])


def choices_in(pairings: Iterable[Played]) -> tuple[list[Choices], ...]:
    """Return each bot's discards, unless a plain rule explains them, its knocks and its takes."""
    found: tuple[list[Choices], ...] = [], [], []
    for played in pairings:
        discards, source, fits_plain, knocks, takes = style.decisions_in(played)
        among_choices = np.bincount(source, discards.chosen) > 0
        for seat in 0, 1:
            own = discards.row & 1 == seat
            if own.any() and fits_plain[:, own].mean(axis=1).max() < 0.99:
                # A few games say enough about a bot, and so more bots fit in the time.
                early = discards.row < 2 * played.first_hands[GAMES_A_PAIRING // 4]
                rows = (own & early & among_choices)[source]
                decision = np.unique(source[rows], return_inverse=True)[1]
                inputs = discards.inputs.T[rows].astype(np.float16)
                found[0].append(Choices(inputs, discards.chosen[rows], decision))
            for made, bots in (knocks, found[1]), (takes, found[2]):
                if (rows := made.row & 1 == seat).any():
                    bots.append(Choices(made.inputs.T[rows], made.chosen[rows], None))
    return found


def fit_styles(pairings: Sequence[Played], effort: float = 1.0) -> Model:
    """Return a model that has only the networks for the moves."""
    discards, knocks, takes = choices_in(pairings[:PAIRINGS_FOR_STYLES])
    epochs, missing = max(1, round(11 * effort)), Network([], [])
    return Model(
        fit_ways(discards, [64, 32, style.DISCARD_WAYS], epochs, report),
        fit_ways(knocks, [32, 32, style.KNOCK_WAYS], epochs, report),
        fit_ways(takes, [32, 16, style.TAKE_WAYS], epochs // 3 + 1, report),
        missing,
        missing,
    )


def examples_in(played: Played, model: Model) -> tuple[Examples, Array, Array]:
    """Return a pairing's examples, the style inputs of each row, and whether it is plain."""
    habits, earlier, known = style.count_habits(played, model), list[Array](), []
    for first, stop in pairwise(played.first_hands):
        known.append(habits_before(habits[first:stop], earlier))
        earlier.insert(0, habits[first:stop].sum(axis=0))
    styles = style.Styles(np.concatenate(known), played, model)
    at = played.turns.select(np.flatnonzero(played.moves.action == DRAW))
    hand, every = at.row >> 1, np.arange(len(at.row))
    endings = np.array([[_class_of(each, seat) for seat in (0, 1)] for each in played.endings])
    examples = Examples(
        value.describe(at, styles, styles.rankings(at), every).T.astype(np.float16, order="C"),
        at.row,
        (np.searchsorted(hand, hand, side="right") - 1 - every).astype(np.int8),
        endings.take(at.row).astype(np.int8),
    )
    return examples, value.style_inputs(styles).astype(np.float16), value.both_plain(styles)


def _class_of(verdict: Verdict | None, seat: int) -> int:
    if verdict is None or verdict.scorer is None:
        return value.NO_SCORE
    side = value.OWN_SCORES if verdict.scorer == seat else value.OTHER_SCORES
    kind = _KINDS.get(verdict.result, value.KNOCK)
    return int(side.start) + max(
        place
        for place, (each, span) in enumerate(value.RANGES)
        if each == kind and span.start <= verdict.difference
    )


def merged(described: Sequence[tuple[Examples, Array, Array]]) -> tuple[Examples, Array, Array]:
    """Join several results of `examples_in`."""
    parts, styles, plain = zip(*described, strict=True)
    firsts = np.cumsum([0, *map(len, styles[:-1])])
    parts = [part._replace(row=part.row + first) for part, first in zip(parts, firsts, strict=True)]
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    return examples, np.concatenate(styles), np.concatenate(plain)


def fit_ending(hidden: list[int], passes: Sequence[Part]) -> Network:
    """Go through these parts of the examples in turn."""
    trainer = ending_trainer(*passes[0], hidden)
    for done, part in enumerate(passes):
        error = fit_endings(trainer, *part, done / len(passes), (done + 1) / len(passes))
        report(f"pass {done + 1} of {len(passes)}: error {error:.4f}")
    return trainer.network()


def only_plain(parts: Sequence[tuple[Examples, Array, Array]]) -> Part:
    """Return the examples in which both seats discard by a plain rule."""
    examples, styles, _ = merged(
        [
            (Examples(*(c[plain[each.row]] for c in each)), rows, plain)
            for each, rows, plain in parts
        ]
    )
    return examples, styles


def train(games: int, effort: float, out: Path) -> None:
    pairings = [play_pairing(number) for number in range(-(-games // GAMES_A_PAIRING))]
    report(f"played {len(pairings) * GAMES_A_PAIRING:,} games")
    model = fit_styles(pairings, effort)
    described = [
        merged([examples_in(each, model) for each in pairings[start : start + PAIRINGS_A_PART]])
        for start in range(0, len(pairings), PAIRINGS_A_PART)
    ]
    parts, plain = [each[:2] for each in described], only_plain(described)
    # The small network has few examples of its own, so it first learns from all of them.
    model = model._replace(
        plain_ending=fit_ending([64, 32, 32], parts + [plain] * max(1, round(18 * effort))),
        ending=fit_ending([128, 96, 48], parts * max(1, round(5 * effort))),
    )
    with out.open("wb") as file:
        np.savez_compressed(file, **model.arrays())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=96_000)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the numbers of epochs")
    parser.add_argument("--out", type=Path, default=Path(luck.__file__).with_name(WEIGHTS_FILE))
    options = parser.parse_args()
    with one_thread():
        train(options.games, options.effort, options.out)


if __name__ == "__main__":
    main()
