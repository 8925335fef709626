"""The offline pages: one for each student, and the teacher's overview of the class.

A student's page holds nothing of any other student or of a benchmark. Its replays, notes and
tracebacks come from the practice games, because a later submission meets the graded deals again.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from upcard_referee import console
from upcard_referee.classroom.games import counted_attempts
from upcard_referee.classroom.grades import Grade, full_marks
from upcard_referee.classroom.outputs import Outputs
from upcard_referee.host.child import Pool
from upcard_referee.host.machine import usable_cores
from upcard_referee.records.game import FaultRecord, unique_names
from upcard_referee.records.privacy import Reader
from upcard_referee.reports.analysis.summary import analyze
from upcard_referee.reports.rulebook import rules_name
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.game_list import GameFilter, list_games
from upcard_referee.store.grading import Benchmark, Member, narrow_to
from upcard_referee.store.reader import open_store
from upcard_referee.submissions.download import file_name_for
from upcard_referee.text import lines
from upcard_referee.web.pages import encode, offline_page
from upcard_referee.web.reader import Json, PageReader

FOLDER = "feedback"
OVERVIEW = "class.html"
_FOR_THE_STUDENT = "name id late status reason mark mark_error results digest file left_out"
_MOST_FAULTS = 5
_BOTS_WORTH_A_PROCESS = 4


class _Page(NamedTuple):
    path: str
    data: Json
    member: Member


def name_pages(grades: Sequence[Grade]) -> None:
    stems = []
    for grade in grades:
        id_ = grade.member.id.partition("@")[0]
        parts = filter(None, [grade.member.name.removesuffix(f" ({id_})"), id_])
        stems.append("-".join(dict.fromkeys(map(file_name_for, parts))))
    for grade, name in zip(grades, unique_names([(stem, "") for stem in stems]), strict=True):
        grade.feedback = f"{FOLDER}/{name}.html"


def write_pages(
    outputs: Outputs,
    grades: Sequence[Grade],
    benchmarks: Sequence[Benchmark],
    conditions: Conditions,
    practice: Path,
) -> None:
    """Write the pages that have changed, and remove those of students who are gone."""
    assignment = {
        "version": version("upcard"),
        "conditions": conditions.to_json() | {"rules": rules_name(conditions.rules)},
        "summary": {"rules": asdict(conditions.rules)},
        "marks": {each.name: each.marks for each in benchmarks},
        "full_marks": full_marks(benchmarks),
    }
    rows = [grade.to_json() | {"flags": grade.flags} for grade in grades]
    outputs.write(OVERVIEW, offline_page(assignment | {"students": rows}, {}, "class.js").encode())
    with open_store(practice) as store:
        attempts = counted_attempts(store, benchmarks)
    practised = {bot: [each.pairing for each in own.values()] for bot, own in attempts.items()}
    by_bot: dict[str, list[_Page]] = {}
    bases = {}
    for grade, row in zip(grades, rows, strict=True):
        data = assignment | {key: row[key] for key in _FOR_THE_STUDENT.split()}
        data["graded_faults"] = [_texts(f, grade.member) | {"games": n} for f, n in grade.faults]
        path, bot = str(grade.feedback), grade.member.bot
        bases[path] = ascii([data, [each.id for each in practised.get(bot, ())]]).encode()
        if not outputs.is_current(path, bases[path]):
            by_bot.setdefault(bot, []).append(_Page(path, data, grade.member))
    outputs.keep_only(FOLDER, bases)
    total = sum(map(len, by_bot.values()))
    processes = min(usable_cores(), len(by_bot) // _BOTS_WORTH_A_PROCESS)
    with console.progress_bar("Writing feedback") as progress, Pool(max(processes, 1)) as pool:
        jobs = repeat(practice), [practised.get(bot, []) for bot in by_bot], by_bot.values()
        rendered = (pool.map if processes > 1 else map)(_render, *jobs)
        for done, (path, content) in enumerate(chain.from_iterable(rendered), 1):
            outputs.write(path, content, bases[path])
            progress(done, total)


def _render(path: Path, pairings: list[Pairing], pages: Sequence[_Page]) -> list[tuple[str, bytes]]:
    """Return the pages of the students who share the bot that played these practice games.

    The analysis and the replays' charts are most of a page's cost, so they are made only once.
    """
    bot = pairings[0].bots[0] if pairings else 0  # No bot has the id 0.
    benchmarks = [each.bots[1] for each in pairings]
    rendered, charts = [], dict[int, Json]()
    with open_store(path) as store:
        narrow_to(store, pairings)
        has_played = pairings and pages[0].data["status"] == "ok"
        analysis = analyze(store, store.bots()[bot]) if has_played else None
        for page in pages:
            reader = PageReader(store, Reader(owns=[bot], names={bot: page.member.name}))
            data = page.data | {"faults": _faults(reader, page.member, bot), "rows": []}
            replays = {}
            if analysis:
                data["rows"] = _examples(reader, bot, benchmarks)
                data["analysis"] = analysis | {"bot": page.member.name}
                shown = {row["id"] for row in data["rows"]}
                shown |= {each["game"] for each in [*data["faults"], *analysis["positions"]]}
                for game in sorted(shown):
                    charts[game] = charts.get(game) or reader.chances(game)
                    replays[game] = encode(reader.replay(game) | {"chances": charts[game]})
            rendered.append((page.path, offline_page(data, replays, "feedback.js").encode()))
    return rendered


def _faults(reader: PageReader, member: Member, bot: int) -> list[Json]:
    """Return the first game of each different fault, with the number of games that it cost."""
    found: dict[object, Json] = {}
    for listed in list_games(reader.store, GameFilter(bot=[bot], result="forfeit")):
        game = reader.record(listed.id)
        fault = next(each for each in game.faults if game.seats[each.seat].bot == bot)
        # Messages differ in the cards that they name, so a traceback's lines tell faults apart.
        cause = fault.kind, tuple(re.findall(r'File ".*", line \d+', fault.detail))
        found.setdefault(cause, _texts(fault, member) | {"game": game.id, "games": 0})["games"] += 1
    return sorted(found.values(), key=lambda each: -each["games"])[:_MOST_FAULTS]


def _texts(fault: FaultRecord, member: Member) -> Json:
    keys = "kind", "message", "detail", "position", "legal_moves"
    return {key: lines(member.with_own_name(getattr(fault, key))) for key in keys}


def _examples(reader: PageReader, bot: int, benchmarks: Sequence[int]) -> list[Json]:
    """Return the first win and the first two losses against each benchmark."""
    rows = []
    for benchmark in benchmarks:
        for result, count in ("win", 1), ("loss", 2):
            rows += reader.rows(GameFilter(bot=[bot], opponent=[benchmark], result=result), count)
    return sorted(rows, key=lambda row: row["id"])
