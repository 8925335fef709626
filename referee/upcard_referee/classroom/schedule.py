"""Bring a grading's tournament file up to date with the class, scheduling only what is new.

Bots are stored by the fingerprint of their code. So an unchanged submission keeps its games, and
identical submissions share theirs, even if they use randomness that the referee does not seed.
"""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from upcard.rules.deals import seed_from_text
from upcard_referee.classroom.submissions import Code
from upcard_referee.errors import InputError
from upcard_referee.schedule.pairing import NewPairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.grading import bots_that_failed_to_start, relabel_bot
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import Writer, create_store, open_writer

_META_KEY = "grading"
_SOURCES_KEY = "grading_sources"
_SEED_ID = 1


class Schedule(NamedTuple):
    students: dict[str, int]
    """The students' bots, by fingerprint."""
    benchmarks: dict[str, int]
    """The benchmarks' bots, by name."""
    pairings: dict[tuple[int, int], int]
    """By the student's bot and the benchmark's."""
    to_play: int
    """How many of the students' bots have games left."""
    sources: dict[str, list[str]]
    """Every path that each bot has played from, by its id as text. Its tracebacks name them."""


def check_settings(path: Path, conditions: Conditions, seed: str | None) -> bool:
    """Return True if the file has games to keep. Raises InputError if they cannot be kept."""
    if not path.exists():
        return False
    with open_store(path) as store:
        if store.meta(_META_KEY) is None and store.bots():
            raise InputError(f"{path} was not written by `upcard grade`. Choose another --out.")
        if not store.contests_done():
            return False
        before, now = store.conditions.to_json(), conditions.to_json()
        changed = [_setting(name, before[name]) for name in now if before[name] != now[name]]
        if seed is not None and store.pairings()[0].seed != seed_from_text(seed):
            changed.append("another --seed")
    if changed:
        raise InputError(
            f"{path.parent} was graded with {' and '.join(changed)}, and all students must have "
            "the same settings. Use those again, or choose another --out to grade afresh."
        )
    return True


def update_schedule(
    path: Path,
    conditions: Conditions,
    seed: str | None,
    students: Sequence[Code],
    benchmarks: Sequence[Code],
) -> Schedule:
    """`students` has one item for each different fingerprint."""
    if not check_settings(path, conditions, seed):
        create_store(path, conditions, overwrite=True)
    with open_writer(path) as writer, writer.transaction():
        if not writer.seeds():
            writer.add_seed(secrets.token_bytes(32) if seed is None else seed_from_text(seed))
        wanted = {f"benchmark {each.entry.name} {each.fingerprint}": each for each in benchmarks}
        wanted |= {each.fingerprint: each for each in students}
        ids = _update_bots(writer, wanted)
        opponents = {wanted[key].entry.name: ids[key] for key in list(wanted)[: len(benchmarks)]}
        own = {each.fingerprint: ids[each.fingerprint] for each in students}
        stored = {pairing.bots for pairing in writer.pairings()}
        new = [
            NewPairing((bot, opponent), conditions.games, shared_deals=_deals_number(name))
            for bot in own.values()
            for name, opponent in opponents.items()
            if (bot, opponent) not in stored
        ]
        writer.schedule(new, _SEED_ID)
        sources = writer.meta(_SOURCES_KEY) or {}
        for bot in writer.bots().values():
            sources[str(bot.id)] = sorted({*sources.get(str(bot.id), ()), bot.source})
        writer.set_meta(_SOURCES_KEY, sources)
        pairings, done = writer.pairings(), writer.contests_done()
    to_play = {each.bots[0] for each in pairings if done.get(each.id, 0) < each.contests}
    by_bots = {(each.bots[0], each.bots[1]): each.id for each in pairings}
    return Schedule(own, opponents, by_bots, len(to_play), sources)


def _update_bots(writer: Writer, wanted: dict[str, Code]) -> dict[str, int]:
    """Make the wanted bots the only ones in play, and return their ids by key."""
    bots = writer.bots()
    # A bot that could not start is tried again, since the teacher may have installed a package.
    failed = bots_that_failed_to_start(writer)
    ids = {key: id_ for key, id_ in (writer.meta(_META_KEY) or {}).items() if id_ not in failed}
    kept = {ids[key] for key in wanted if key in ids}
    done = writer.contests_done()
    for pairing in writer.pairings():
        if done.get(pairing.id, 0) < pairing.contests and not kept.issuperset(pairing.bots):
            # An interrupted pairing cannot go on without a bot's code, so that bot is forgotten.
            writer.end_pairing(pairing.id, done.get(pairing.id, 0))
            ids = {key: id_ for key, id_ in ids.items() if id_ in kept or id_ not in pairing.bots}
    for id_ in bots.keys() - kept:
        writer.retire_bot(id_)
    for key, code in wanted.items():
        stored = bots.get(ids.setdefault(key, len(bots) + 1))
        versions = [bot.version for bot in bots.values() if bot.name == code.entry.name]
        same = stored and stored.name == code.entry.name
        version = stored.version if stored and same else max(versions, default=0) + 1
        bots[ids[key]] = bot = replace(code.entry, id=ids[key], version=version)
        if stored:
            relabel_bot(writer, bot)
        else:
            writer.add_bots([bot])
    writer.set_meta(_META_KEY, ids)
    return ids


def _deals_number(benchmark: str) -> int:
    """Each benchmark has deals of its own, so that no student sees a deal twice.

    They follow from its name, so adding or reordering benchmarks changes no score.
    """
    return int.from_bytes(hashlib.sha256(benchmark.casefold().encode()).digest()[:6])


def _setting(name: str, value: object) -> str:
    if name == "rules":
        return "other rules"
    if name == "sandbox":
        return "the sandbox" if value else "--unsafe-no-sandbox"
    flag = f"--{name.replace('_', '-')}"
    return f"no {flag}" if value is None else f"{flag} {value}"
