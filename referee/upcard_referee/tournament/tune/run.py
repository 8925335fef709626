"""Play the stages that the search asks for, all in one tournament file.

Each candidate is a bot in the file, and each stage is a set of pairings that share their deals. To
resume, the search starts again from the top, and reads the stages that are stored already. The
code is copied and prepared once, since the candidates differ only in their parameters.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from upcard import FaultKind
from upcard.rules.deals import seed_from_text
from upcard_referee import console
from upcard_referee.bots.spec import as_json, parse_bot, settings_of, split_parameters
from upcard_referee.errors import InputError, UpcardError, flag
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.records.progress import Progress
from upcard_referee.schedule.pairing import NewPairing, Pairing
from upcard_referee.settings.run_options import Settings
from upcard_referee.stats.skill import RESULTS
from upcard_referee.store.files import check_destination, write_file
from upcard_referee.store.lock import refuse_if_written
from upcard_referee.store.luck import with_luck
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import Writer, open_writer
from upcard_referee.text import command_line, plural, skill_percent
from upcard_referee.tournament import run
from upcard_referee.tournament.duel.run import check_own_bots, with_opponents
from upcard_referee.tournament.duel.state import played_contests
from upcard_referee.tournament.plan import make_plan
from upcard_referee.tournament.progress import BotNewsPrinter
from upcard_referee.tournament.resume import resumed_execution, unchanged_copy
from upcard_referee.tournament.tune.page import tuning_page
from upcard_referee.tournament.tune.search import (
    LEAST_GAMES,
    Scores,
    Values,
    parse_parameter,
    search,
)

POOL = "simple", "expert"
_MOST_PARAMETERS, _MOST_OPPONENTS = 20, 50


@dataclass(frozen=True)
class Tuning:
    text: str
    summary: dict[str, Any]


def start_tuning(bot: str, vary: Sequence[str], pool: Sequence[str], settings: Settings) -> Tuning:
    names = [parse_parameter(each).name for each in vary]
    if not 0 < len(set(names)) == len(names) <= _MOST_PARAMETERS:
        raise InputError(
            f"Name from 1 to {_MOST_PARAMETERS} parameters to search, each once.",
            hint=f"For example: {flag('vary', 'hope=0.0:1.0')}",
        )
    if len(pool := pool or POOL) > _MOST_OPPONENTS:
        raise InputError(f"Give at most {_MOST_OPPONENTS} opponents, not {len(pool)}.")
    if settings.conditions.games < LEAST_GAMES * len(pool):
        raise InputError(
            f"A search needs {LEAST_GAMES} games for each opponent, and does well with thousands.",
            hint=f"Give {flag('games', LEAST_GAMES * len(pool))} or more.",
        )
    entries = with_opponents([parse_bot(bot)], pool)
    check_own_bots(entries, settings.conditions)
    if settings.out:
        check_destination(_page_of(settings.out), force=settings.force)
    details = {"bot": split_parameters(bot)[0], "vary": list(vary), "opponents": len(pool)}
    details["seed"] = secrets.token_hex(32) if settings.seed is None else settings.seed
    plan = replace(make_plan(settings, entries), kind="tune", details=details, pairings=[])
    with run.prepare_run(plan, console.say, lambda: run.reserve_a_name("tune", ".html")) as ready:
        return _tune(_Stages(ready, keeps_file=False))


def resume_tuning(path: Path, settings: Settings) -> Tuning:
    refuse_if_written(path)
    with open_store(path) as store:
        conditions, execution = store.conditions, resumed_execution(store, settings)
        bots = list(store.bots().values())[: 1 + store.meta("details")["opponents"]]
    with run.code_copier() as copy:
        copies = [unchanged_copy(bot, path, copy) for bot in bots]
        # What there is to say about these bots was said when the file was made.
        launcher, programs = run.prepare_launch(
            conditions, copies, execution, path.resolve().parent, lambda _: None
        )
        ready = run.PreparedRun(conditions, programs, 0, launcher, execution, lambda: path)
        return _tune(_Stages(ready, keeps_file=True))


def _tune(stages: "_Stages") -> Tuning:
    path, names = stages.path, ", ".join(bot.name for bot in stages.opponents)
    searched = "; ".join(map(str, stages.parameters))
    console.say(f"Searching {searched}. The games against {names} go into {path}.")
    try:
        with stages:
            found = search(stages.parameters, stages.budget, len(stages.opponents), stages.play)
    except KeyboardInterrupt as interrupt:
        raise run.offering_to_resume(interrupt, path) from None
    except UpcardError:
        if not stages.keeps_file:
            path.unlink()  # It has no game, as after a misspelt name in --vary.
        raise
    final, best = found.final, stages.argument(stages.typed, found.best)
    gain = f"{final.difference:+z.1%} ± {100 * final.error:.1f}"
    lines = [
        f"The best of {plural(len(found.model.tried), 'candidate')} is {best}",
        f"In {2 * final.new.count:,} games that the search did not use, it scored "
        f"{skill_percent(final.new.score)} by skill, and the defaults "
        f"{skill_percent(final.old.score)}: a gain of {gain}.",
    ]
    if final.difference <= final.error:
        lines.append("That does not show it to be better than the defaults.")
    page = tuning_page(stages.defaults.name, "\n".join(lines), stages.parameters, found)
    write_file(_page_of(path), page.encode())
    lines.append(f"  Each parameter's effect: {_page_of(path)}")
    lines.append(f"  Play it: {command_line('upcard', 'run', best, 'expert')}")
    values = zip((each.name for each in stages.parameters), found.best, strict=True)
    summary = {
        "parameters": json.loads(as_json(replace(stages.defaults, params=tuple(values)))),
        "gain": final.difference,
        "gain_error": final.error,
        "bot": best,
        "candidates": len(found.model.tried),
        "games": stages.games,
        "page": str(_page_of(path)),
    }
    return Tuning("\n".join(lines), summary)


def _page_of(path: Path) -> Path:
    return path.with_name(f"{path.name.removesuffix('.db')}.html")


class _Stages(BotNewsPrinter):
    """Plays stages for the search, or reads them if they are in the file."""

    needs_every_bot = True

    def __init__(self, ready: run.PreparedRun, *, keeps_file: bool) -> None:
        """Without `keeps_file`, the file is worth keeping only once it has a game."""
        super().__init__()
        self._ready, self.keeps_file, self.path = ready, keeps_file, ready.make_file()
        with open_store(self.path) as store:
            details = store.meta("details")
        self.defaults, *self.opponents = (program.entry for program in ready.programs)
        self.parameters = [parse_parameter(each) for each in details["vary"]]
        self.typed: str = details["bot"]
        self._seed: str = details["seed"]
        self.budget, self.games, self._stage = ready.conditions.games, 0, 0
        self._kinds_shown: set[FaultKind] = set()

    def argument(self, source: str, values: Values) -> str:
        """Return the BOT argument of a candidate."""
        varied = dict(zip((each.name for each in self.parameters), values, strict=True))
        bot = replace(self.defaults, params=tuple((dict(self.defaults.params) | varied).items()))
        return f"{source}:{','.join(settings_of(bot))}"

    def faulted(self, game: GameRecord, fault: FaultRecord) -> None:
        """The candidates share their code, so one fault of each kind is enough to show."""
        if fault.kind not in self._kinds_shown:
            self._kinds_shown.add(fault.kind)
            super().faulted(game, fault)

    def progressed(self, progress: Progress) -> None:
        self.keeps_file |= progress.done > 0
        self.bar(progress.done, self.budget, f"Tuning: {progress.done:,}/{self.budget:,} games")

    def play(self, candidates: Sequence[Values], games: int) -> Scores:
        # Each stage and opponent has deals of its own, and their numbers tell the stages apart.
        deals = dict(enumerate(self.opponents, self._stage * len(self.opponents)))
        with open_writer(self.path) as writer, writer.transaction():
            pairings = [each for each in writer.pairings() if each.shared_deals in deals]
            pairings = pairings or self._schedule(writer, candidates, games, deals)
            bots, done = writer.bots(), writer.contests_done()
        if left := sum(each.contests - done.get(each.id, 0) for each in pairings):
            self._play_games([bots[id_] for id_ in sorted({p.bots[0] for p in pairings})], left)
        scores: dict[Values, list[float]] = defaultdict(list)
        with open_store(self.path) as store:
            best_of = store.conditions.rules.best_of
            for pairing in pairings:
                bot, stored = pairing.bots[0], pairing.game_span(0, pairing.contests, best_of)
                for contest in played_contests(with_luck(store, store.games(*stored)), best_of):
                    result = RESULTS.get(contest.outcomes[bot], 0.0)
                    scores[self._values_of(bots[bot])].append(result - contest.luck[bot])
        self.games += sum(map(len, scores.values()))
        self._stage += 1
        return scores

    def _play_games(self, candidates: Sequence[Entry], games: int) -> None:
        code, *programs = self._ready.programs
        for bot in candidates:  # The source is new if the code has moved.
            programs.append(replace(code, entry=replace(bot, source=code.entry.source)))
        stage = replace(self._ready, programs=programs, contests=games, make_file=lambda: self.path)
        run.play(stage, self)

    def _values_of(self, bot: Entry) -> Values:
        if bot.id == self.defaults.id:
            return ()
        return tuple(dict(bot.params)[each.name] for each in self.parameters)

    def _schedule(
        self, writer: Writer, candidates: Sequence[Values], games: int, deals: dict[int, Entry]
    ) -> list[Pairing]:
        bots, defaults = writer.bots(), self.defaults
        entered = [defaults, *list(bots.values())[1 + len(self.opponents) :]]
        ids = {self._values_of(bot): bot.id for bot in entered}
        for id_, values in enumerate([c for c in candidates if c not in ids], len(bots) + 1):
            bot = parse_bot(self.argument(defaults.source, values))
            writer.add_bots([replace(defaults, id=id_, name=bot.name, params=bot.params)])
            ids[values] = id_
        pairings = [
            NewPairing((ids[values], opponent.id), games, shared_deals=number)
            for values in candidates
            for number, opponent in deals.items()
        ]
        seed = seed_from_text(f"{self._seed} {self._stage}")
        return writer.schedule(pairings, writer.add_seed(seed))
