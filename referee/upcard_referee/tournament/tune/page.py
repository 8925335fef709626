"""The offline page of a tuning, with a chart of each parameter's effect."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from upcard_referee.tournament.tune.search import Choice, Found, Parameter, Range

_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 335, 12, 170
"""The edges of the plot, in a picture of 360 by 220."""
_STYLE = """
main > p { margin: 0.6rem 0; max-width: 50rem; overflow-wrap: anywhere; }
.effects { display: grid; grid-template-columns: repeat(auto-fill, minmax(20rem, 1fr)); gap: 1rem; }
figure { margin: 0; padding: 1rem; background: var(--panel); border-radius: 0.5rem; }
svg text { fill: var(--soft); font-size: 12px; }
.grid { stroke: var(--rule); }
.tried { stroke: var(--soft); }
.curve { fill: none; stroke: var(--accent); stroke-width: 2; }
.band { fill: var(--accent); opacity: 0.15; }
circle { fill: var(--accent); }
"""
_KEY = (
    "Each chart changes one parameter, and keeps the others at their best values. It shows the "
    "estimated change in the skill score, with its 95% interval. The large dot is the "
    "best value, and the ticks on the axis are the values that were tried."
)


def tuning_page(name: str, summary: str, parameters: Sequence[Parameter], found: Found) -> str:
    style = files("upcard_referee.web").joinpath("static/base.css").read_text("utf-8") + _STYLE
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in [*summary.splitlines(), _KEY])
    charts = "".join(_chart(parameter, at, found) for at, parameter in enumerate(parameters))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>Tuning {escape(name)}</title><style>{style}</style>"
        f"<main><h1>Tuning {escape(name)}</h1>{paragraphs}"
        f'<div class="effects">{charts}</div></main>'
    )


def _chart(parameter: Parameter, at: int, found: Found) -> str:
    best, model, steps = found.best, found.model, parameter.steps
    candidates = [(*best[:at], step, *best[at + 1 :]) for step in steps]
    effects = 100 * (model.scores(candidates) - model.scores([best]))
    errors = 100 * model.errors(candidates, best)
    lowest, highest = min(*effects - errors, -1), max(*effects + errors, 1)

    def x(value: str) -> float:
        if isinstance(parameter, Choice):
            return _LEFT + (_RIGHT - _LEFT) * (steps.index(value) + 0.5) / len(steps)
        return _LEFT + (_RIGHT - _LEFT) * parameter.coordinates(value)[0]

    def y(effect: float) -> float:
        return float(_BOTTOM - (_BOTTOM - _TOP) * (effect - lowest) / (highest - lowest))

    def points(heights: Iterable[float]) -> list[str]:
        return [f"{x(step):.1f},{y(each):.1f}" for step, each in zip(steps, heights, strict=True)]

    parts = []
    gap = next((each for each in (1, 2, 5, 10, 20) if highest - lowest < 7 * each), 50)
    for level in range(gap * int(lowest / gap), int(highest) + 1, gap):
        parts.append(f'<path class="grid" d="M{_LEFT},{y(level):.1f}H{_RIGHT}"/>')
        parts.append(_label(_LEFT - 6, y(level) + 4, f"{level:+}%" if level else "0", "end"))
    middle, tops, bottoms = points(effects), points(effects + errors), points(effects - errors)
    if isinstance(parameter, Range):
        parts.append(f'<polygon class="band" points="{" ".join(tops + bottoms[::-1])}"/>')
        parts.append(f'<polyline class="curve" points="{" ".join(middle)}"/>')
        labelled = [steps[round(part * (len(steps) - 1) / 4)] for part in range(5)]
    else:
        for step, effect, top, bottom in zip(steps, effects, tops, bottoms, strict=True):
            parts.append(f'<path class="curve" d="M{top}L{bottom}"/>')
            parts.append(f'<circle cx="{x(step):.1f}" cy="{y(effect):.1f}" r="3"/>')
        labelled = steps
    for number, step in enumerate(dict.fromkeys(labelled)):
        lower = 16 * (number % 2) if len("".join(labelled)) > 30 else 0  # Long labels alternate.
        parts.append(_label(x(step), _BOTTOM + 26 + lower, step, "middle"))
    parts += (
        f'<path class="tried" d="M{x(each[at]):.1f},{_BOTTOM + 4}v8"/>' for each in model.tried
    )
    parts.append(f'<circle cx="{x(best[at]):.1f}" cy="{y(0):.1f}" r="6"/>')
    name = escape(parameter.name)
    matters = any(abs(effects) > errors + 1e-6)
    caption = f"is best at {escape(best[at])}" if matters else "has no clear effect"
    return (
        f"<figure><figcaption><b>{name}</b> {caption}</figcaption>"
        f'<svg viewBox="0 0 360 220" role="img" aria-label="The effect of {name}">'
        f"{''.join(parts)}</svg></figure>"
    )


def _label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
