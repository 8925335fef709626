"""What `resume` can add to a tournament: more games, late entries and replacements.

Find a bot again after its folder has moved together with the tournament file.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from upcard_referee import limits
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError, suggestion
from upcard_referee.records.game import Entry
from upcard_referee.schedule.formats import chosen_format
from upcard_referee.schedule.pairing import NewPairing, Pairing, whole_rotations
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.results import stored_results
from upcard_referee.store.writer import Writer


@dataclass(frozen=True)
class Additions:
    games: int | None = None
    """More contests for each table."""
    add: Sequence[str] = ()
    """Late entries, each as `[NAME=]BOT`."""
    replace: Sequence[str] = ()
    """Replacements, each as `NAME=BOT`."""

    def check(self, conditions: Conditions) -> None:
        if self.games is not None:
            replace(conditions, games=self.games)  # This checks the number's range.
        flags = {"--games": self.games, "--add": self.add, "--replace": self.replace}
        given = [flag for flag, value in flags.items() if value]
        if given and conditions.has_rounds:
            raise InputError(
                f"{given[0]} cannot change a {conditions.format} tournament, as each round follows "
                "from the ones before. Resume it as it is, or start a new one."
            )

    def new_bots(self, stored: Sequence[Entry]) -> list[Entry]:
        """Return the late entries and the replacements, with their ids and versions."""
        current = {bot.name.casefold(): bot for bot in stored if bot.current}
        bots = [*map(parse_bot, self.add), *(_replacement(each, current) for each in self.replace)]
        names = [bot.name.casefold() for bot in bots]
        for bot in bots:
            if names.count(bot.name.casefold()) > 1:
                raise InputError(f"Two new bots are called {bot.name}. Name one, as in NAME=BOT.")
        if (size := len(current.keys() | names)) > limits.BOTS:
            raise InputError(f"That makes {size} bots, and the limit is {limits.BOTS}.")
        last_id = max((bot.id for bot in stored), default=0)
        return [replace(bot, id=id_) for id_, bot in enumerate(bots, last_id + 1)]


def not_yet_entered(bot: Entry, stored: Sequence[Entry], say: Callable[[str], object]) -> bool:
    """Check a new bot, whose digest is known, against the bot that has its name.

    The very same bot is not entered again, so the command can be repeated after an interruption.
    """
    twin = next((b for b in stored if b.current and b.name.casefold() == bot.name.casefold()), None)
    if twin is None:
        return True
    if _code_of(twin) == _code_of(bot):
        say(f"{twin.name} is in the tournament already, with this very code.")
        return False
    if bot.version == 1:
        raise InputError(
            f"The tournament has a bot called {twin.name} already. Give the new one another name, "
            f"as in --add NAME=BOT, or replace the old one with --replace {twin.name}=BOT."
        )
    return True


def store_additions(writer: Writer, bots: Sequence[Entry], games: int | None, seed: bytes) -> None:
    """Store the new bots, retire those that they replace, and schedule the new games.

    The games are dealt from a new seed, since the old ones may have been published.
    """
    with writer.transaction():
        before, names = stored_results(writer), {bot.name for bot in bots}
        replaced = {bot.id for bot in writer.bots().values() if bot.name in names}
        for bot in replaced:
            writer.retire_bot(bot)
        _end_pairings_of(writer, replaced, before.pairings)
        writer.add_bots(bots)
        after = stored_results(writer)
        more = whole_rotations(games or 0, after.players)
        new = []
        if more:
            current = set(after.bots)
            tables = dict.fromkeys(each.bots for each in before.pairings)
            new += [NewPairing(table, more) for table in tables if current.issuperset(table)]
        if bots:
            # The old schedule, before any of it was cut short, says how much a table plays.
            late = chosen_format(before.conditions)(replace(after, pairings=before.pairings))
            new += [each._replace(contests=each.contests + more) for each in late]
        writer.schedule(new, writer.add_seed(seed))


def _replacement(given: str, current: dict[str, Entry]) -> Entry:
    """A name may itself contain =, so the longest name that fits is the one that is meant."""
    for at in reversed([at for at, letter in enumerate(given[:1000]) if letter == "="]):
        if old := current.get(unicodedata.normalize("NFC", given[:at].strip()).casefold()):
            return replace(
                parse_bot(f"new={given[at + 1 :]}"), name=old.name, version=old.version + 1
            )
    name, equals, _ = given.partition("=")
    if not equals:
        raise InputError(f"--replace takes NAME=BOT, as in ann=fixed.py, not {given[:70]!r}.")
    known = suggestion(name, [bot.name for bot in current.values()])
    raise InputError(f"There is no bot called {name[:70]!r} to replace. {known}")


def _code_of(bot: Entry) -> tuple[object, ...]:
    return bot.kind, bot.digest or bot.source, bot.class_name, bot.params


def _end_pairings_of(writer: Writer, bots: set[int], pairings: Sequence[Pairing]) -> None:
    """End the unfinished pairings of these bots, and publish the seeds that deal nothing more."""
    done = writer.contests_done()
    unfinished = [each for each in pairings if done.get(each.id, 0) < each.contests]
    for pairing in unfinished:
        if not bots.isdisjoint(pairing.bots):
            writer.end_pairing(pairing.id, done.get(pairing.id, 0))
    in_use = {each.seed_id for each in unfinished if bots.isdisjoint(each.bots)}
    for seed_id in {each.seed_id for each in unfinished} - in_use:
        writer.publish_seed(seed_id)


_FOLDERS_UP = 3
"""The tournament file may be this many folders below the one that was moved."""


def possible_sources(bot: Entry, tournament_file: Path) -> Iterator[Path]:
    """Yield the existing paths that end as the bot's old path did and start near the file.

    The old path may be from another system. The caller must check the code's digest.
    """
    parts = re.split(r"[/\\]", bot.source)[1:]
    for base in tournament_file.resolve().parents[: _FOLDERS_UP + 1]:
        for start in range(len(parts) + 1):
            path = base.joinpath(*parts[start:])
            if str(path) != bot.source and _could_be(bot, path):
                yield path


def _could_be(bot: Entry, path: Path) -> bool:
    try:
        if bot.kind == "file":
            return path.is_file()
        return any(each.name.lower() in ("bot.py", "bot.toml") for each in path.iterdir())
    except OSError:
        return False
