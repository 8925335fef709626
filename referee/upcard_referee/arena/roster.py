"""Which bots belong to which entrant, and what the organizer has asked to be done to them.

The organizer's commands write only entrants.db, since a running arena is the sole writer of
arena.db. Whoever can write arena.db then brings it into line, so a kill in between loses nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from upcard_referee.records.game import Entry
from upcard_referee.store import versions
from upcard_referee.store.entrants import Entrant
from upcard_referee.store.reader import Store
from upcard_referee.store.writer import Writer


def bots_by_entrant(store: Store, entrants: Sequence[Entrant]) -> dict[int, list[Entry]]:
    """Return every entrant's versions, oldest first, by the entrant's id."""
    owners = versions.owners(store, entrants)
    found: dict[int | None, list[Entry]] = defaultdict(list)
    for bot in store.bots().values():
        if bot.kind != "house":
            found[owners.get(bot.id)].append(bot)
    return {each.id: found[each.id] for each in entrants}


def in_play(entrant: Entrant, bots: Sequence[Entry]) -> Entry | None:
    """Return the entrant's current bot, unless the organizer has withdrawn it."""
    latest = bots[-1] if bots and not entrant.removed else None
    return latest if latest and latest.current and latest.version > entrant.withdrawn else None


class Changes(NamedTuple):
    """The organizer's changes that have not been applied to arena.db yet."""

    withdrawn: list[Entry]
    renamed: list[tuple[Entry, Entrant]]

    def __bool__(self) -> bool:
        return bool(self.withdrawn or self.renamed)


def pending_changes(store: Store, entrants: Sequence[Entrant]) -> Changes:
    changes, owned = Changes([], []), bots_by_entrant(store, entrants)
    for entrant in entrants:
        bots = owned[entrant.id]
        if bots and bots[-1].current and not in_play(entrant, bots):
            changes.withdrawn.append(bots[-1])
        changes.renamed.extend((bot, entrant) for bot in bots if bot.name != entrant.public_name)
    return changes


def write_changes(writer: Writer, changes: Changes) -> None:
    with writer.transaction():
        for bot in changes.withdrawn:
            writer.retire_bot(bot.id)
        for bot, entrant in changes.renamed:
            versions.set_owner(writer, bot.id, entrant.id)
            versions.rename(writer, bot.id, entrant.public_name)
