"""What a grading keeps in its tournament file beside the games, and the queries that it needs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from upcard import FaultKind
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.schedule.pairing import Pairing, Tally
from upcard_referee.store.reader import Store, damaged
from upcard_referee.store.results import tallies
from upcard_referee.store.writer import Writer

BOTS_KEY = "grading"
"""Under this key, `meta` has the id of each bot by its fingerprint."""
_STATE_KEY = "class"


@dataclass
class Member:
    """A student, or the author of a submission that matches nobody, with what they handed in."""

    name: str
    """Unique in the class."""
    id: str = ""
    on_roster: bool = False
    origin: str = ""
    """Which submission this is, as its download names it. A team shares one. Empty if none came."""
    late: bool = False
    bot: str = ""
    """The fingerprint of the code. It is empty if `problem` says why there is none."""
    problem: str = ""
    file: str = ""
    renamed: str = ""
    """The name that a lone file was handed in under. It plays as bot.py or bot.ipynb."""
    left_out: list[str] = field(default_factory=list)
    notice: str = ""
    """What the student should know about which file plays."""
    remark: str = ""
    """What the teacher should check. It may name other students."""
    seen: dict[str, str] = field(default_factory=dict)
    """The fingerprint that each origin gave last, to tell a new submission from a repeated one."""
    reported: str = ""
    """The result in words, as the teacher was last told it."""

    def with_own_name(self, text: str) -> str:
        """Call a lone file in a traceback by the name that this student knows."""
        played_as = rf"(?<![\w./-])bot{re.escape(PurePath(self.renamed).suffix.lower())}\b"
        return re.sub(played_as, lambda _: self.renamed, text) if self.renamed else text


@dataclass
class Benchmark:
    name: str
    fingerprint: str
    marks: Sequence[Sequence[float]] = ()
    """Pairs of a skill score and its points, by rising score."""

    @property
    def bot(self) -> str:
        """Its key among the bots, which differs from that of a student with the same code."""
        return f"benchmark {self.name} {self.fingerprint}"


@dataclass
class Grading:
    """All that a later `grade` into the same folder needs, but for the conditions."""

    members: list[Member] = field(default_factory=list)
    benchmarks: list[Benchmark] = field(default_factory=list)
    rosters: list[str] = field(default_factory=list)
    """The paths of their copies, within the folder."""
    column: str | None = None
    mark_column: str | None = None
    starter: str = ""
    """The fingerprint of the teacher's starter code."""
    execution: dict[str, Any] | None = None
    notices: dict[str, str] = field(default_factory=dict)
    """What preparing a bot had to tell its author, such as a cell that raised, by fingerprint."""
    written: dict[str, list[str]] = field(default_factory=dict)
    """For each file that was written, the hashes of what it was made from and of its content."""
    headings: list[str] = field(default_factory=list)
    """Those that grades.csv was given last. Any others in it are the teacher's."""

    def save(self, writer: Writer) -> None:
        writer.set_meta(_STATE_KEY, asdict(self))

    @staticmethod
    def load(store: Store) -> "Grading | None":
        """Return None for a file of format 2, which has only the bots and their games."""
        if (stored := store.meta(_STATE_KEY)) is None:
            return None
        try:
            stored["members"] = [Member(**each) for each in stored["members"]]
            stored["benchmarks"] = [Benchmark(**each) for each in stored["benchmarks"]]
            return Grading(**stored)
        except (TypeError, KeyError) as error:
            raise damaged(store.path, f"its list of students: {error}") from None


class Attempt(NamedTuple):
    """A finished pairing of a student's bot and a benchmark, from the student's side."""

    pairing: Pairing
    tally: Tally
    faults: list[FaultRecord]
    benchmark_faults: list[FaultRecord]

    @property
    def is_void(self) -> bool:
        """Whether it says nothing of the bot's play, because one of the two did not start."""
        own, other = ({each.kind for each in f} for f in (self.faults, self.benchmark_faults))
        return FaultKind.NO_START in other or (own == {FaultKind.NO_START} and self.all_forfeited)

    @property
    def all_forfeited(self) -> bool:
        return len(self.faults) == self.tally.games


def attempts(store: Store) -> list[Attempt]:
    """List the finished pairings on the class's deals, oldest first. No other games count."""
    faults: dict[tuple[int, int], list[FaultRecord]] = {}
    for pairing, bot, seat, kind, message, detail in store.db.execute(
        "SELECT pairing, bot, seat, kind, message, detail"
        " FROM faults JOIN seats USING (game, seat) JOIN games ON id = game ORDER BY game"
    ):
        fault = FaultRecord(seat, FaultKind(kind), message, detail)
        faults.setdefault((pairing, bot), []).append(fault)
    counts, found = tallies(store), []
    for each in store.pairings():
        tally = counts.get((each.id, each.bots[0]), Tally())
        if each.shared_deals is not None and tally.contests == store.conditions.games:
            found.append(Attempt(each, tally, *(faults.get((each.id, b), []) for b in each.bots)))
    return found


def narrow_to(store: Store, pairings: Sequence[Pairing]) -> None:
    """Have an open file show only these pairings, so that reading them costs the same in any class.

    Temporary views hide the tables of their names. The file must be in the current format.
    """
    best_of = store.conditions.rules.best_of
    contests = [each.contest(place) for each in pairings for place in range(each.contests)]
    games = [each.game_id(number, best_of) for each in contests for number in range(best_of)]
    for table, key, ids in (
        ("bots", "id", [bot for each in pairings for bot in each.bots]),
        ("pairings", "id", [each.id for each in pairings]),
        ("games", "id", games),
        ("faults", "game", games),
    ):
        rows = f"SELECT * FROM main.{table} WHERE {key} IN ({','.join(map(str, ids))})"
        store.db.execute(f"CREATE TEMP VIEW {table} AS {rows}")


def games_that_differ(store: Store, pairing: Pairing, other: Pairing) -> int:
    """Count the contests in which two pairings on the same deals did not make the same moves."""
    query = (
        "SELECT contest - first_contest, group_concat(hex(plays.hands)) FROM games"
        " JOIN plays ON game = games.id JOIN pairings ON pairings.id = pairing"
        " WHERE pairing = ? GROUP BY 1"
    )
    first, second = (set(store.db.execute(query, [each.id])) for each in (pairing, other))
    return len(first - second)


def discard_pairings(writer: Writer, pairings: list[int]) -> None:
    """Delete the games of these pairings, and schedule no more of them."""
    ids = ",".join(map(str, pairings))
    games = f"SELECT id FROM games WHERE pairing IN ({ids})"
    with writer.transaction():
        for table in "plays", "seats", "faults", "notes":
            writer.db.execute(f"DELETE FROM {table} WHERE game IN ({games})")
        for table in "games", "pending":
            writer.db.execute(f"DELETE FROM {table} WHERE pairing IN ({ids})")
        writer.db.execute(f"UPDATE pairings SET contests = 0 WHERE id IN ({ids})")
        writer.seal()  # Only once, since it reads the whole schedule.


def replace_bots(writer: Writer, bots: Iterable[Entry], ids: dict[str, int]) -> None:
    """Store every bot that the file has ever had, and their ids by fingerprint."""
    with writer.transaction():
        writer.db.execute("DELETE FROM bots")
        writer.add_bots(bots)
        writer.set_meta(BOTS_KEY, ids)
