"""A plan: the bots, the conditions and the first pairings of a run that is about to start."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from upcard.bots import HOUSE_BOTS
from upcard_referee.bots.spec import numbered, parse_bot
from upcard_referee.errors import InputError, flag
from upcard_referee.net.address import Listen
from upcard_referee.records.game import Entry
from upcard_referee.schedule.formats import next_pairings
from upcard_referee.schedule.pairing import NewPairing, Results
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions, Settings
from upcard_referee.submissions.download import entries_in
from upcard_referee.text import plural


@dataclass(frozen=True)
class Plan:
    bots: list[Entry]
    """They have the ids that `bots.spec.numbered` gives."""
    conditions: Conditions
    execution: ExecutionOptions = field(default_factory=ExecutionOptions)
    seed: str | None = None
    out: Path | None = None
    force: bool = False
    kind: str = "tournament"
    """What `resume` continues the file as; see `Store.kind`."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON that a run of this kind needs in order to go on. It is stored as `meta("details")`."""
    pairings: Sequence[NewPairing] | None = None
    """A schedule that takes the place of the format's."""
    is_contest: bool = False
    """Whether its bots may have different authors, so that the user must hear of the sandbox."""
    sandbox_is_optional: bool = False
    """Whether to play without the sandbox where it cannot work."""
    rules_were_chosen: bool = True

    @cached_property
    def first_pairings(self) -> list[NewPairing]:
        """The whole schedule, or the first round if the format has rounds."""
        if self.pairings is not None:
            return list(self.pairings)
        players = self.conditions.rules.players
        if len(self.bots) < players:
            raise InputError(
                f"A table needs {players} bots, and you gave {plural(len(self.bots), 'bot')}.",
                hint=f"Add a file, a folder or a house bot: {', '.join(HOUSE_BOTS)}.",
            )
        return next_pairings(Results(self.conditions, [bot.id for bot in self.bots]))

    @property
    def folder(self) -> Path:
        """Where the tournament file will be."""
        return (self.out or Path("new")).resolve().parent


def make_plan(
    settings: Settings,
    bots: Sequence[Entry] = (),
    say: Callable[[str], object] = lambda _: None,
    own_code: Collection[str] = (),
) -> Plan:
    """Enter `bots` and those that the settings name, or else the house bots.

    `own_code` has the paths of the classes that were given to the Python API.
    """
    entered = [*bots, *(parse_bot(*each) for each in settings.bots)]
    if settings.entries:
        entered += entries_in(settings.entries, say, (settings.out or Path("new")).parent)
    listen_settings(settings.execution)
    check_deals(settings.conditions, entered)
    own = {Path(each).resolve() for each in own_code}
    others = [bot for bot in entered if Path(bot.source).resolve() not in own]
    is_contest = settings.command == "run" and bool(settings.entries or has_rivals(others))
    by_default = is_contest and "sandbox" not in settings.given
    conditions = replace(settings.conditions, sandbox=settings.conditions.sandbox or by_default)
    return Plan(
        numbered(entered or map(parse_bot, HOUSE_BOTS)),
        conditions,
        settings.execution,
        settings.seed,
        settings.out,
        settings.force,
        is_contest=is_contest,
        sandbox_is_optional=by_default and not settings.entries,
        rules_were_chosen=settings.names_rules,
    )


def has_rivals(bots: Sequence[Entry]) -> bool:
    """Return True if a program that is launched here plays in one field with another program.

    One file under several names or parameters is one program, and a house bot is none.
    """
    local = {Path(bot.source).resolve() for bot in bots if bot.kind in ("file", "folder")}
    return len(local) > 1 or (bool(local) and any(bot.kind == "remote" for bot in bots))


def check_deals(conditions: Conditions, bots: Sequence[Entry]) -> None:
    if conditions.deals == "shared" and any(bot.kind == "remote" for bot in bots):
        raise InputError(
            f"A remote bot could remember the cards of {flag('deals', 'shared')}.",
            hint="Leave that option out.",
        )


def listen_settings(execution: ExecutionOptions) -> Listen:
    """Return where and how remote bots connect, or raise InputError if the options conflict."""
    if execution.listen is None:
        return Listen("127.0.0.1:0")
    return Listen(execution.listen, execution.plaintext, execution.tls_cert, execution.tls_key)
