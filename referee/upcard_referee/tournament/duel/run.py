"""Play a duel: a tournament that stops as soon as the sequential test has its answer."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from upcard_referee import console, limits
from upcard_referee.bots.spec import numbered, parse_bot
from upcard_referee.errors import InputError, InterruptedRunError, flag
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.schedule.pairing import NewPairing, whole_rotations
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import Settings
from upcard_referee.stats.sprt import BOUND
from upcard_referee.store.luck import with_luck
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import command_line, plural
from upcard_referee.tournament.duel.state import Duel, Question
from upcard_referee.tournament.plan import make_plan
from upcard_referee.tournament.progress import BotNewsPrinter
from upcard_referee.tournament.resume import play_unfinished, resumed_execution
from upcard_referee.tournament.run import run_tournament


class _DuelObserver(BotNewsPrinter):
    """Counts the games as they are stored. Its bar fills as the test nears either verdict."""

    needs_every_bot = True
    first_block = 64

    def __init__(self, duel: Duel, keeps_file: bool) -> None:
        super().__init__()
        self._duel, self.keeps_file, self.needs_luck = duel, keeps_file, duel.question.by_skill
        self.stored([])

    def stored(self, games: Iterable[GameRecord]) -> None:
        duel = self._duel
        duel.add(games)
        self.has_seen_enough = duel.test.decided
        lean = duel.answers[duel.test.llr > 0].replace("_", " ")
        text = f"So far: {duel.progress}" + f", leaning to {lean}" * bool(duel.test.llr)
        self.bar(round(100 * min(abs(duel.test.llr) / BOUND, 1)), 100, text)


def start_duel(bots: Sequence[str], question: Question, settings: Settings) -> Duel:
    """`bots` are the new bot, the old one, and any pool. With no `out`, the games are not kept."""
    new, old = map(parse_bot, bots[:2])
    if new.name.casefold() == old.name.casefold():
        new, old = replace(new, name="new"), replace(old, name="old")
    new, old, *pool = entries = with_opponents([new, old], bots[2:])
    conditions = settings.conditions
    question = replace(question, by_skill=conditions.rank_by == "skill")
    if conditions.rank_by == "points":
        raise InputError(f"In a duel, {flag('rank_by')} must be skill or wins, not 'points'.")
    if pool and question.normalized:
        raise InputError(
            "Normalized Elo is for two bots that play each other.",
            hint=f"Leave out {flag('normalized', True)}, or {flag('against')}.",
        )
    check_own_bots(entries, conditions)
    conditions = replace(conditions, deals=_deals(settings, has_pool=bool(pool)))
    duel = Duel(new, old, question, pool, conditions.rules.best_of)
    plan = make_plan(replace(settings, conditions=conditions), entries)
    pairings = _pairings(duel, conditions.games)
    plan = replace(plan, kind="duel", details=asdict(question), pairings=pairings)
    with temporary_folder() as scratch, _following(duel, plan.out) as observer:
        run_tournament(replace(plan, out=plan.out or scratch / "duel.db"), observer)
    return duel


def _deals(settings: Settings, *, has_pool: bool) -> str:
    """A duel's deals are shared if it has a pool, and only then. A flag for others is refused.

    A TOML file may be written for other commands too, so its choice gets only a remark.
    """
    deals = settings.conditions.deals
    if (deals == "shared") == has_pool:
        return deals
    if has_pool:
        played, reason = "shared", f"With {flag('against')}, both bots meet the same deals"
    else:
        played, reason = "paired", f"Without {flag('against')}, a duel has only one pairing"
    if "deals" in settings.flags:
        raise InputError(f"{reason}.", hint=f"Leave out {flag('deals', deals)}.")
    if "deals" in settings.given:
        console.say(f"{reason}, so deals are {played}, and not {deals} as in {settings.config}.")
    return played


def resume_duel(path: Path, more_games: int | None, settings: Settings) -> Duel:
    """Count the stored games again, and play on. `more_games` raises an undecided duel's limit."""
    with open_store(path) as store:
        conditions, execution = store.conditions, resumed_execution(store, settings)
        question = Question(**store.meta("details"))
        new, old, *pool = store.bots().values()
        duel = Duel(new, old, question, pool, conditions.rules.best_of)
        games = with_luck(store, store.games()) if question.by_skill else list(store.games())
    more = more_games and _pairings(duel, replace(conditions, games=more_games).games)
    with _following(duel, path) as observer:
        observer.stored(games)
        play_unfinished(path, execution, observer)
        if more and not observer.has_seen_enough:
            with open_writer(path) as writer, writer.transaction():
                writer.schedule(more, writer.add_seed(secrets.token_bytes(32)))
            play_unfinished(path, execution, observer)
    return duel


def check_own_bots(bots: Sequence[Entry], conditions: Conditions) -> None:
    """Refuse what cannot be compared on the same deals, in a duel or a tuning."""
    if any(bot.kind == "remote" for bot in bots):
        raise InputError("A remote bot cannot play a deal twice.", hint="Use `upcard run`.")
    if (players := conditions.rules.players) != 2:
        raise InputError("This is for two players.", hint=f"For {players}, use `upcard run`.")


def with_opponents(tested: Sequence[Entry], opponents: Iterable[str]) -> list[Entry]:
    """Number the bots. An opponent may be one of those under test, and is then named apart."""
    names, bots = {bot.name.casefold() for bot in tested}, list(tested)
    for bot in map(parse_bot, opponents):
        apart = f"{bot.name[: limits.NAME_LENGTH - 11]} (opponent)"
        bots.append(replace(bot, name=apart) if bot.name.casefold() in names else bot)
    return numbered(bots)


def _pairings(duel: Duel, games: int) -> list[NewPairing]:
    """Each opponent of a pool has deals of its own, so that their results are independent."""
    each = whole_rotations(-(-games // len(duel.tables)), 2)
    return [
        NewPairing((bot.id, other.id), each, shared_deals=other.id if duel.pool else None)
        for bot, other in duel.tables
    ]


@contextmanager
def _following(duel: Duel, path: Path | None) -> Iterator[_DuelObserver]:
    """Show the duel's progress, and then say what its verdict leaves out."""
    try:
        with _DuelObserver(duel, keeps_file=bool(path)) as observer:
            yield observer
    except (InterruptedRunError, KeyboardInterrupt) as error:
        hint = error.hint if isinstance(error, InterruptedRunError) else ""
        raise InterruptedRunError(f"Stopped after {duel.progress}.", hint=hint) from None
    if duel.first_fault and path:
        console.say(f"See the first fault: {command_line('upcard', 'log', path, duel.first_fault)}")
    elif duel.first_fault:
        console.say(f"To keep the games and look into a fault, add {flag('out', 'FILE')}.")
    elif duel.test.decided and duel.results.counts[2] == duel.results.pairs:
        console.say(f"All {plural(duel.results.pairs, 'pair')} were tied, as between copies.")
    if not duel.test.decided:
        more = f"`{command_line('upcard', 'resume', path)} --games N`" if path else flag("games")
        console.say(f"For a verdict, play more with {more}, or look for a larger {flag('elo')}.")
