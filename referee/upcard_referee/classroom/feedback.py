"""Write a student's offline page, which holds nothing of any other student or of a benchmark."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from upcard_referee.classroom.grades import Grade
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.privacy import Reader
from upcard_referee.reports.analysis.summary import analyze
from upcard_referee.store.game_list import GameFilter, list_games
from upcard_referee.store.reader import Store
from upcard_referee.text import lines, one_line
from upcard_referee.web.pages import encode, offline_page
from upcard_referee.web.reader import Json, PageReader

FOLDER = "feedback"
_ANALYZED_GAMES = 40
_MOST_FAULTS = 5
_STAMP = "<!-- upcard feedback {} -->\n"
_ANY_STAMP = re.compile(_STAMP.format("([0-9a-f]+)").encode() + rb"\Z")


class Author(NamedTuple):
    """A student, and the stored bot whose games are theirs."""

    name: str
    bot: Entry
    """The stored bot may have come from another student's identical submission."""
    script: str
    """The name of the student's own main file."""

    sources: Sequence[str]
    """Every path that the bot has played from, in this grading or an earlier one."""

    def own_words(self, text: str) -> str:
        """Remove from a bot's output the paths that could name another student."""
        for source in sorted(map(Path, self.sources), key=lambda path: -len(str(path))):
            if source.suffix.lower() == ".py":
                text = re.sub(rf"(?<![\w.-]){re.escape(source.name)}", lambda _: self.script, text)
                source = source.parent
            text = text.replace(one_line(f"{source}{os.sep}"), "")
            text = text.replace(one_line(str(source)), ".")
        return text


class _StudentReader(PageReader):
    """Shows the student's own notes and tracebacks, and none of the benchmark's."""

    def __init__(self, store: Store, author: Author) -> None:
        super().__init__(store, Reader(owns=[author.bot.id], names={author.bot.id: author.name}))
        self._author = author
        self.bots = {id_: replace(bot, version=1) for id_, bot in self.bots.items()}

    def record(self, game_id: int) -> GameRecord:
        game, own = super().record(game_id), self._author.own_words
        faults = [f._replace(message=own(f.message), detail=own(f.detail)) for f in game.faults]
        notes = [each._replace(text=own(each.text)) for each in game.notes]
        return replace(game, faults=tuple(faults), notes=tuple(notes))

    def row(self, game: GameRecord) -> Json:
        return super().row(self.record(game.id))


def is_feedback(path: Path) -> bool:
    """Return True for a page that grading wrote, and so may remove."""
    return _stamp_of(path) is not None


def write_feedback(
    out: Path, store: Store, grade: Grade, author: Author | None, benchmarks: Sequence[int]
) -> None:
    """Write the page, unless the one that is there already shows the same games."""
    assert grade.feedback
    path, facts = out / grade.feedback, grade.to_json()
    data = {key: facts[key] for key in ("name", "id", "late", "status", "reason", "results")}
    data |= {"file": facts["file"], "left_out": facts["left_out"]}
    basis = data, author and author.bot.id, benchmarks, store.seeds()[0].hash, version("upcard")
    stamp = hashlib.sha256(ascii(basis).encode()).hexdigest()
    if _stamp_of(path) == stamp:
        return
    data |= {"summary": {"rules": asdict(store.conditions.rules)}, "faults": [], "rows": []}
    replays: dict[int, str] = {}
    if author:
        reader = _StudentReader(store, author)
        data["faults"] = _faults(reader, author.bot, benchmarks)
        if grade.status == "ok":
            data["rows"] = _examples(reader, author.bot, benchmarks)
            analysis = analyze(store, author.bot, games=_ANALYZED_GAMES)
            data["analysis"] = analysis | {"bot": author.name}
            shown = {row["id"] for row in data["rows"]}
            shown |= {each["game"] for each in [*data["faults"], *analysis["positions"]]}
            replays = {game: encode(_replay(reader, game)) for game in sorted(shown)}
    draft = path.with_suffix(".draft")
    draft.write_bytes((offline_page(data, replays, "feedback.js") + _STAMP.format(stamp)).encode())
    draft.replace(path)


def _faults(reader: PageReader, bot: Entry, benchmarks: Sequence[int]) -> list[Json]:
    """Return the first game of each different fault, with the number of games that it cost."""
    found: dict[object, Json] = {}
    wanted = GameFilter(bot=[bot.id], opponent=benchmarks, result="forfeit")
    for listed in list_games(reader.store, wanted):
        game = reader.record(listed.id)
        fault = next(each for each in game.faults if game.seats[each.seat].bot == bot.id)
        # Messages differ in the cards that they name, so a traceback's lines tell faults apart.
        cause = fault.kind, tuple(re.findall(r'File ".*", line \d+', fault.detail))
        texts = {key: lines(value) for key, value in fault._asdict().items() if key != "seat"}
        found.setdefault(cause, {**texts, "game": game.id, "games": 0})["games"] += 1
    return sorted(found.values(), key=lambda each: -each["games"])[:_MOST_FAULTS]


def _examples(reader: PageReader, bot: Entry, benchmarks: Sequence[int]) -> list[Json]:
    """Return the first win and the first two losses against each benchmark.

    The earliest games are chosen, so that all the pages together reveal few of the deals.
    """
    rows = []
    for benchmark in benchmarks:
        for result, count in ("win", 1), ("loss", 2):
            wanted = GameFilter(bot=[bot.id], opponent=[benchmark], result=result)
            rows += reader.rows(wanted, "id", count)
    return sorted(rows, key=lambda row: row["id"])


def _replay(reader: PageReader, game: int) -> Json:
    """The seed is left out, as it would tell a student who hands in later all of their cards."""
    replay = reader.replay(game)
    return replay | {"seed": replay["seed"] | {"seed": None}, "chances": reader.chances(game)}


def _stamp_of(path: Path) -> str | None:
    try:
        match = _ANY_STAMP.search(path.read_bytes()[-200:])
    except OSError:
        return None
    return match[1].decode() if match else None
