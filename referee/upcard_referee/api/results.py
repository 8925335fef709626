"""What a tournament or a duel gives back to a script or a notebook."""

import os
from collections.abc import Iterator
from functools import cached_property
from html import escape
from io import StringIO
from pathlib import Path
from typing import Any

from rich.console import Console

from upcard import Bot, Rules
from upcard_referee.reports.log import records
from upcard_referee.reports.log.records import Selection, stored_game
from upcard_referee.reports.standings.compute import standings
from upcard_referee.reports.standings.model import Faults, Standings
from upcard_referee.reports.standings.terminal import footnotes, standings_table
from upcard_referee.store.reader import Store, open_store
from upcard_referee.text import lines, plural
from upcard_referee.tournament.progress import describe_fault


def load(path: str | os.PathLike[str]) -> "Results":
    """Open a tournament file, finished or still running. The file is never changed."""
    return Results(Path(path).expanduser())


class Results:
    """A tournament's standings, and its games as records that `pandas.DataFrame` accepts."""

    def __init__(self, path: Path, *, read_now: bool = False) -> None:
        """Standings that are read now stay the same if a later run overwrites the file."""
        with open_store(path) as store:
            self.rules: Rules = store.conditions.rules
        self.path = path.absolute()
        if read_now:
            _ = self._standings, self._faults

    @cached_property
    def _standings(self) -> Standings:
        with open_store(self.path) as store:
            return standings(store)

    @cached_property
    def _faults(self) -> str:
        """Describe each bot's faults, with the traceback of its first of each kind."""
        with open_store(self.path) as store:
            return "\n".join(_describe(store, faults) for faults in self._standings.faults)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Everything that `upcard standings --json` prints."""
        return self._standings.to_json()

    @property
    def standings(self) -> list[dict[str, Any]]:
        """A dict for each bot, best first, as in `upcard standings --json`."""
        return list(self._standings.to_json()["standings"])

    def games(self, bot: str | type[Bot] | None = None) -> Iterator[dict[str, Any]]:
        """Yield a flat dict for each game, or for each game of the named bot."""
        return records.game_rows(self.path, Selection(_name_of(bot)))

    def hands(self, bot: str | type[Bot] | None = None) -> Iterator[dict[str, Any]]:
        """Yield a flat dict for each hand, or for each hand of the named bot."""
        return records.hand_rows(self.path, Selection(_name_of(bot)))

    def decisions(self, bot: str | type[Bot] | None = None) -> Iterator[records.Decision]:
        """Yield every decision, or the named bot's, with the view that it was made on."""
        return records.decisions(self.path, _name_of(bot))

    def __repr__(self) -> str:
        text = StringIO()
        console = Console(file=text, width=100, color_system=None, force_jupyter=False)
        console.print(standings_table(self._standings, console.width))
        table = "\n".join(line.rstrip() for line in text.getvalue().splitlines())
        return f"{table}\n\n{self._faults}" if self._faults else table

    def _repr_html_(self) -> str:
        result = self._standings
        rows: list[dict[str, object]] = [
            {"Rank": f"{row.rank}{'≈' * row.too_close_to_next}", "Bot": row.bot}
            for row in result.rows
        ]
        for column in result.columns():
            for row, cell in zip(rows, column.cells, strict=True):
                row[column.title] = cell
        return _html_table(rows, footnotes(result).plain, self._faults)


class DuelResults(Results):
    """A duel's verdict. Its games can be read as a tournament's can."""

    def __init__(self, path: Path, summary: dict[str, Any], sentence: str) -> None:
        super().__init__(path, read_now=True)
        self.summary = summary
        self.verdict: str = summary["verdict"]
        """It is "better" or "not_better", or "no_worse" or "worse", or else "undecided"."""
        self._sentence = sentence

    def __repr__(self) -> str:
        return self._sentence

    def _repr_html_(self) -> str:
        keys = "new", "old", "verdict", "games", "wins", "losses"
        row = {key.capitalize(): self.summary[key] for key in keys}
        return _html_table([row], self._sentence, self._faults)


class TuningResults(Results):
    """The best values that a search found. Its games can be read as a tournament's can."""

    def __init__(self, path: Path, summary: dict[str, Any], text: str) -> None:
        super().__init__(path)
        self.summary = summary
        self.parameters: dict[str, Any] = summary["parameters"]
        self.gain: float = summary["gain"]
        """Their skill score less the defaults', on deals that the search did not use."""
        self.gain_error: float = summary["gain_error"]
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return _html_table([self.parameters], self._text, "")


def _name_of(bot: str | type[Bot] | None) -> str | None:
    """A class plays under its own name, unless it was given another."""
    return bot.__name__ if isinstance(bot, type) else bot


def _describe(store: Store, faults: Faults) -> str:
    game, bots = stored_game(store, faults.first_game), store.bots()
    text = [f"{faults.bot}: {faults.kind} in {plural(faults.games, 'game')}"]
    for fault in game.faults:
        if bots[game.seats[fault.seat].bot].name == faults.bot:
            text.append(describe_fault(f"In game {game.id}, it", fault))
    return lines("\n  ".join(text))


def _html_table(rows: list[dict[str, Any]], note: str, faults: str) -> str:
    """The class `dataframe` makes Jupyter and Colab style the table as they do pandas' tables."""

    def line(tag: str, cells: Any) -> str:
        return f"<tr>{''.join(f'<{tag}>{_html(cell)}</{tag}>' for cell in cells)}</tr>"

    head = line("th", rows[0] if rows else ())
    body = "".join(line("td", row.values()) for row in rows)
    below = "".join(f"<p>{_html(paragraph)}</p>" for paragraph in note.splitlines() if paragraph)
    if faults:
        below += f"<pre>{escape(faults)}</pre>"
    return (
        '<div class="tex2jax_ignore mathjax_ignore"><table class="dataframe">'
        f"<thead>{head}</thead><tbody>{body}</tbody></table>{below}</div>"
    )


def _html(value: object) -> str:
    return f"<bdi>{escape(str(value))}</bdi>"
