"""Choose which values of a bot's parameters play next, and which are best. No game is played here.

The search goes in generations. Optuna proposes eight candidates, which play the same new deals.
The better half of them play more, and then the better half of those. One candidate's games say
little, so all are judged by a Gaussian process, which lets similar values share their results.
The last quarter of the budget compares the best with the bot's defaults, on deals of its own.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean, pvariance
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upcard_referee.errors import InputError, flag
from upcard_referee.stats.ratings import Z95
from upcard_referee.stats.sprt import Comparison

try:
    import optuna
    from optuna import distributions
except ImportError:
    raise InputError(
        "Tuning needs Optuna, which comes with the extra upcard[tune].",
        hint='In Upcard\'s folder, run: pip install ".[tune]"',
    ) from None

Values = tuple[str, ...]
"""A value for each parameter, as it is written in a BOT argument. None at all is the defaults."""
Scores = Mapping[Values, Sequence[float]]
"""Each candidate's skill scores on the deals that they shared."""
Play = Callable[[Sequence[Values], int], Scores]
"""Has each candidate play the same so many new deals against each opponent."""
Array = NDArray[np.float64]

CANDIDATES = 8
SHARES = 0.5, 0.25, 0.25
"""How a generation's games are divided among its stages."""
FINAL_SHARE = 0.25
LEAST_GAMES = 100
"""For each opponent. With fewer, a candidate could not play each from both seats."""
_MOST_GENERATIONS = 12
_FORMS = "Write NAME=0.0:1.0, NAME=1:5 for whole numbers, NAME=0.01:10:log, or NAME=one,other."


@dataclass(frozen=True)
class Range:
    name: str
    low: float
    high: float
    whole: bool = False
    log: bool = False

    @property
    def distribution(self) -> distributions.BaseDistribution:
        if self.whole:
            return distributions.IntDistribution(int(self.low), int(self.high), log=self.log)
        return distributions.FloatDistribution(self.low, self.high, log=self.log)

    def text(self, value: Any) -> str:
        """Round to about a thousandth of the range, so that the BOT is easy to type."""
        if self.whole:
            return str(round(value))
        digits = 2 - math.floor(math.log10(0.999 * (value if self.log else self.high - self.low)))
        return str(min(max(round(value, digits), self.low), self.high) + 0.0)

    def value(self, text: str) -> float:
        return int(text) if self.whole else float(text)

    def coordinates(self, text: str) -> list[float]:
        """Return how far along the range the value lies, from 0 to 1."""
        scale = math.log if self.log else float
        return [(scale(float(text)) - scale(self.low)) / (scale(self.high) - scale(self.low))]

    @property
    def steps(self) -> list[str]:
        values = (np.geomspace if self.log else np.linspace)(self.low, self.high, 41)
        return list(dict.fromkeys(map(self.text, values.tolist())))

    def __str__(self) -> str:
        kind = " in whole numbers" * self.whole
        return f"{self.name}{kind} from {self.text(self.low)} to {self.text(self.high)}"


@dataclass(frozen=True)
class Choice:
    name: str
    steps: list[str]

    @property
    def distribution(self) -> distributions.BaseDistribution:
        return distributions.CategoricalDistribution(self.steps)

    def text(self, value: Any) -> str:
        return str(value)

    value = text

    def coordinates(self, text: str) -> list[float]:
        """Any two choices lie as far apart as the ends of a range."""
        return [(text == each) / math.sqrt(2) for each in self.steps]

    def __str__(self) -> str:
        return f"{self.name} among {', '.join(self.steps)}"


Parameter = Range | Choice


def parse_parameter(given: str) -> Parameter:
    name, _, values = (part.strip() for part in given.partition("="))
    name, problem = name.replace("-", "_"), f"Cannot read {flag('vary', given[:60])}."
    choices = list(dict.fromkeys(filter(None, map(str.strip, values.split(",")))))
    if not name.isidentifier() or "=" in values or ("," in values and ":" in values):
        raise InputError(problem, hint=f"Give each parameter its own {flag('vary')}. {_FORMS}")
    if len(choices) > 1:
        return Choice(name, choices)
    ends = [each.strip() for each in values.split(":")]
    log = ends[-1].lower() == "log"
    try:
        low, high = sorted(map(float, ends[:-1] if log else ends))
    except ValueError:
        raise InputError(problem, hint=_FORMS) from None
    if not -1e15 < low < high < 1e15 or (log and low <= 0):
        raise InputError(problem, hint="Its ends must differ, and be above zero with :log.")
    whole = all(re.fullmatch(r"[+-]?\d+", each) for each in ends[:2])
    if whole and high - low == 1:
        raise InputError(
            f"{name}={values} could mean two values, or every number between them.",
            hint=f"Write {name}={low:.0f},{high:.0f} or {name}={low}:{high}.",
        )
    return Range(name, low, high, whole, log)


class Model:
    """A Gaussian process that estimates the score at any values, from all the stages so far."""

    def __init__(self, parameters: Sequence[Parameter], stages: Sequence[Scores]) -> None:
        self._parameters = parameters
        rows = [(at, *each) for at, stage in enumerate(stages) for each in stage.items()]
        numbers, tried, scores = zip(*rows, strict=True)
        self.tried: list[Values] = list(dict.fromkeys(tried))
        self._points = self._coordinates(tried)
        means = np.array([fmean(each) for each in scores])
        self._level = means.mean()
        games = np.array([len(each) for each in scores])
        # What a stage's deals give to all its candidates is no evidence for any one of them.
        common, own = _variances(stages)
        noise = (np.equal.outer(numbers, numbers) * common + np.eye(len(rows)) * own) / games

        def fit(height: float, width: float) -> tuple[float, float, float, Array]:
            covariance = _kernel(self._points, self._points, height, width) + noise
            inverse, centred = np.linalg.inv(covariance), means - self._level
            misfit = centred @ inverse @ centred + np.linalg.slogdet(covariance).logabsdet
            return misfit, height, width, inverse

        # Take the likeliest size of the parameters' effect, and the likeliest smoothness.
        fits = [fit(*each) for each in product((0.02, 0.05, 0.12, 0.3), (0.15, 0.3, 0.6, 1.2))]
        least, *self._shape, inverse = min(fits, key=lambda each: each[0])
        self._weights = inverse @ (means - self._level)
        self._plausible = [each[1:] for each in fits if each[0] < least + Z95**2]

    def scores(self, candidates: Sequence[Values]) -> Array:
        near = _kernel(self._coordinates(candidates), self._points, *self._shape)
        return np.asarray(self._level + near @ self._weights)

    def ranked(self, candidates: Sequence[Values]) -> list[Values]:
        return [candidates[at] for at in np.argsort(-self.scores(candidates), kind="stable")]

    def errors(self, candidates: Sequence[Values], best: Values) -> Array:
        """Return half the 95% interval of each candidate's difference from `best`.

        Few games cannot show that the effect is small, so every size that they allow counts.
        """
        points, origin = self._coordinates(candidates), self._coordinates([best])
        variances = []
        for height, width, inverse in self._plausible:
            prior = 2 * (height**2 - _kernel(points, origin, height, width)[:, 0])
            near = _kernel(points, self._points, height, width)
            near -= _kernel(origin, self._points, height, width)
            variances.append(prior - (near @ inverse * near).sum(axis=1))
        return np.asarray(Z95 * np.sqrt(np.maximum(np.mean(variances, axis=0), 0)))

    def _coordinates(self, candidates: Sequence[Values]) -> Array:
        pairs = (zip(self._parameters, each, strict=True) for each in candidates)
        return np.array([[x for p, text in each for x in p.coordinates(text)] for each in pairs])


def _kernel(points: Array, others: Array, height: float, width: float) -> Array:
    distances = np.square(points[:, None] - others).sum(axis=2)
    return np.asarray(height**2 * np.exp(-distances / (2 * width**2)))


def _variances(stages: Sequence[Scores]) -> tuple[float, float]:
    """Split the variance of a game's score into the deal's part and the candidate's own part."""
    tables = [np.array(list(stage.values())) for stage in stages]
    total = fmean(pvariance(row) for table in tables for row in table.tolist())
    own = fmean(
        np.var(table - table.mean(axis=1, keepdims=True), axis=0, ddof=1).mean()
        for table in tables
        if len(table) > 1
    )
    # The floor keeps the model solvable when candidates play exactly alike.
    return max(total - own, 0.0), own + 1e-4


@dataclass(frozen=True)
class Found:
    best: Values
    model: Model
    final: Comparison
    """The best values against the defaults."""


def search(parameters: Sequence[Parameter], games: int, opponents: int, play: Play) -> Found:
    """Spend at most `games`. The same scores always lead to the same candidates."""
    searching = (1 - FINAL_SHARE) * games / opponents
    generations = min(2 + 2 * len(parameters), _MOST_GENERATIONS, int(searching // 64))
    stages: list[Scores] = []
    model = None
    for generation in range(generations):
        candidates = _proposals(parameters, model, generation)
        for share in SHARES:
            each = _even(share * searching / generations / len(candidates))
            stages.append(play(candidates, each))
            model = Model(parameters, stages)
            candidates = model.ranked(list(stages[-1]))[: max(len(candidates) // 2, 2)]
    assert model
    best = model.ranked(model.tried)[0]
    left = games - sum(len(each) for stage in stages for each in stage.values())
    final = Comparison()
    played = play([best, ()], _even(left / opponents / 2))
    for scores in zip(*played.values(), strict=True):
        final.add(*scores)
    return Found(next(iter(played)), model, final)


def _even(games: float) -> int:
    return 2 * int(games / 2)


def _proposals(parameters: Sequence[Parameter], model: Model | None, seed: int) -> list[Values]:
    """Return the best candidate so far, and others that Optuna expects to do well."""
    space = {each.name: each.distribution for each in parameters}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    chosen = []
    if model:
        chosen = model.ranked(model.tried)[:1]
        for values, score in zip(model.tried, model.scores(model.tried), strict=True):
            params = {p.name: p.value(text) for p, text in zip(parameters, values, strict=True)}
            study.add_trial(optuna.create_trial(params=params, distributions=space, value=score))
    for _ in range(4 * CANDIDATES):  # A small space has fewer different candidates.
        params = study.ask(space).params
        if (values := tuple(p.text(params[p.name]) for p in parameters)) not in chosen:
            chosen.append(values)
        if len(chosen) == CANDIDATES:
            break
    return chosen
