"""Put an arena's bots into play, under its conditions: `upcard serve`, and `upcard arena final`."""

import asyncio
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from pathlib import Path

from upcard.client.dialing import is_loopback
from upcard_referee.arena.accounts import Accounts
from upcard_referee.arena.admin import NONE
from upcard_referee.arena.errors import log
from upcard_referee.arena.folder import Folder, check_options, open_folder
from upcard_referee.arena.ladder import Ladder
from upcard_referee.arena.queries import QueryProcess
from upcard_referee.arena.service import Service
from upcard_referee.arena.site import SiteConfig
from upcard_referee.arena.submissions import Submissions, UploadChecker
from upcard_referee.bots.requirements import find_python
from upcard_referee.bots.spec import numbered
from upcard_referee.errors import InputError
from upcard_referee.host.dependencies import find_uv
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.net.identity import Identity
from upcard_referee.net.listener import Listener, listening
from upcard_referee.records.game import Entry
from upcard_referee.reports.standings.compute import standings
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions, Settings
from upcard_referee.store.arenas import RESTORE
from upcard_referee.store.audit import damage
from upcard_referee.store.lock import has_writer
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import Writer, create_store, open_writer
from upcard_referee.text import command_line, plural
from upcard_referee.tournament.plan import Plan, listen_settings


def serve(
    site: SiteConfig, chosen: Settings, house: Sequence[str] = (), upload_limit: int | None = None
) -> None:
    """Serve until Ctrl-C or SIGTERM. What the user did not choose keeps its last value."""
    listen_settings(chosen.execution)  # Bad flags are refused before any folder is made.
    typed = dict.fromkeys(name.strip().lower() for each in house for name in each.split(","))
    names = [name for name in typed if name not in (NONE, "")]
    check_options(names, upload_limit)
    with open_folder(site.folder, create=True) as folder:
        layout = folder.layout
        if _is_served(layout.games):
            raise InputError(f"The arena in {site.folder} is running already. Stop it first.")
        conditions, all_sandboxed = _conditions(folder, chosen)
        folder.current_bots()  # Damaged code is refused before anything is written.
        for entrant in folder.active_entrants():
            if entrant.public_name.casefold() in names:
                raise InputError(
                    f"An entrant plays as {entrant.public_name}, so that house bot cannot. Give "
                    f"them another public name: {folder.command('alias', entrant.name, 'NEW')}"
                )
        launcher = _launcher(folder, conditions, chosen)
        given = {
            "house": names if house else None,
            "upload_limit": upload_limit,
            "python": str(launcher.python) if chosen.execution.python else None,
            "install": launcher.install,
        }
        if not layout.games.exists():
            create_store(layout.games, conditions)
        with open_writer(layout.games) as writer, suppress(KeyboardInterrupt):
            shutil.rmtree(layout.scratch, ignore_errors=True)
            for each in layout.scratch, layout.versions:
                each.mkdir(0o700, exist_ok=True)
            writer.set_meta("arena", True)
            writer.set_meta("conditions", replace(conditions, sandbox=all_sandboxed).to_json())
            with folder.entrants.revising():
                folder.entrants.remember(**{k: v for k, v in given.items() if v is not None})
            run_referee(lambda: _play(folder, writer, conditions, launcher, chosen.execution, site))
    log("Stopped. Start it again to play on.")


def _is_served(games: Path) -> bool:
    """A command such as `invite` writes the file too, but only for a moment."""
    give_up = time.monotonic() + 1
    while (is_written := has_writer(games)) and time.monotonic() < give_up:
        time.sleep(0.05)
    return is_written


def _launcher(folder: Folder, conditions: Conditions, chosen: Settings) -> Launcher:
    """Unless they are chosen, the Python and `--install` are what the arena was last given."""
    last = folder.entrants.remembered()
    stored = ExecutionOptions(
        python=Path(last.python) if last.python else None, install=last.install
    )
    execution = chosen.execution_over(stored)
    # An error from these two must not get the advice about the sandbox.
    find_python(execution.python)
    if execution.install:
        find_uv()
    private = [folder.layout.path, Path(tempfile.gettempdir())]
    try:
        return Launcher.prepare(conditions, execution.python, private, install=execution.install)
    except InputError as error:
        hint = "Only if you trust every entrant with this machine, add --unsafe-no-sandbox."
        raise InputError(str(error), hint=hint) from None


def _conditions(folder: Folder, chosen: Settings) -> tuple[Conditions, bool]:
    """Return the conditions in force, and whether all games, past and future, are sandboxed."""
    stored, has_games = chosen.conditions, False
    if folder.layout.games.exists():
        with open_store(folder.layout.games) as store:
            if finding := damage(store):
                raise InputError(f"{store.path} is damaged ({finding}).", hint=RESTORE)
            stored, has_games = store.conditions, bool(store.pairings())
    conditions = chosen.over(stored)
    if has_games and conditions.rules != stored.rules:
        raise InputError(
            f"The games in {folder.layout.path} are played under other rules, which "
            f"`{command_line('upcard', 'rules', folder.layout.games)}` shows.",
            hint="Choose no rules, in the flags or the --config file, or start a new folder.",
        )
    return conditions, conditions.sandbox and (stored.sandbox or not has_games)


async def _play(
    folder: Folder,
    writer: Writer,
    conditions: Conditions,
    launcher: Launcher,
    execution: ExecutionOptions,
    site: SiteConfig,
) -> None:
    listen = listen_settings(execution)
    ladder = Ladder(folder, writer, conditions, launcher, execution.processes)
    submissions, identity = Submissions(ladder, UploadChecker(ladder)), folder.identity()
    organizers = (
        listen.tls_cert and listen.tls_key and Identity.read(listen.tls_cert, listen.tls_key)
    )
    query_process = QueryProcess(replace(site, identity=organizers or identity))
    accounts, service = Accounts(submissions, query_process), Service(submissions, query_process)
    folder.layout.certificate.write_text(identity.certificate)
    async with AsyncExitStack() as stack:
        for part in ladder.referee, submissions.checker.referee, aclosing(accounts):
            await stack.enter_async_context(part)
        ladder.resume()
        await stack.enter_async_context(query_process.open(accounts))
        handlers = [ladder.referee.remote_handler(service.find_bot), service.handler]
        listener = await stack.enter_async_context(listening(listen, handlers, identity))
        _announce(folder, ladder, listener, query_process.site)
        jobs = ladder.coordinator.run(for_ever=True), service.follow_organizer()
        tasks = list(map(asyncio.create_task, jobs))
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


def _announce(folder: Folder, ladder: Ladder, listener: Listener, site: SiteConfig) -> None:
    plain = ["--plaintext"] * listener.needs_plaintext_flag
    submit = ["upcard", "submit", "BOT", "--server", listener.address, "--token", "TOKEN", *plain]
    print(f"Arena:  {listener.address} ({'TLS' if listener.identity else 'plain text'})")
    assert site.http
    print(f"Site:   http://{site.http.dialable()}/")
    secure = site.proxy or (site.https and f"https://{site.https.dialable()}/")
    if sign_in := secure or (is_loopback(site.http.host) and f"http://{site.http}/"):
        print(f"Upload: {sign_in}account/")
    print(f"Submit: {command_line(*submit)}", flush=True)
    entrants = folder.active_entrants()
    log(f"{plural(len(entrants), 'entrant')}, and {plural(len(ladder.in_play), 'bot')} in play.")
    if deadline := folder.deadline():
        log(f"The deadline is {deadline}.")
    if not entrants:
        log(f"Issue tokens with: {command_line('upcard', 'invite', folder.layout.path, 'NAME')}")
    if not sign_in:
        log("Entrants cannot submit from a browser without TLS. Add --web-tls or --web-proxy.")
    elif site.https and site.identity == folder.identity():
        log(
            "Browsers will warn about the site's certificate, unless you give --tls-cert. "
            "Its SHA-256 fingerprint begins with the part of each token after the dot."
        )
    if not ladder.conditions.sandbox:
        log("The sandbox is off: entrants' code can do all that you can on this machine.")


def plan_final(path: Path, chosen: Settings, top: int | None, say: Callable[[str], object]) -> Plan:
    """Plan a final under the arena's conditions, and those that the user chose."""
    execution = chosen.execution
    with open_folder(path) as folder:
        if not folder.layout.games.exists():
            raise InputError(f"The arena in {path} has never run, so it has no bots.")
        with open_store(folder.layout.games) as store:
            conditions = chosen.over(store.conditions)
        bots, roster = [], sorted(folder.current_bots(), key=lambda each: each.entrant.public_name)
        if absent := [entrant.name for entrant, bot, _ in roster if not bot]:
            say(f"Left out, with no bot in play: {'; '.join(absent)}.")
        for entrant, bot, _ in roster:
            name = entrant.public_name
            if bot and (bot.kind != "remote" or execution.listen):
                bots.append(replace(bot, name=name, digest=""))
            elif bot:
                say(f"{name} plays from their own machine, and is left out. --listen lets them in.")
        if top is not None or conditions.has_rounds:
            bots = _best_first(bots, folder.layout.games, top, say)
        if len(bots) < (players := conditions.rules.players):
            raise InputError(f"A final needs {players} bots, and has {plural(len(bots), 'bot')}.")
        launcher = _launcher(folder, conditions, chosen)
        execution = replace(execution, python=launcher.python, install=launcher.install)
    return Plan(numbered(bots), conditions, execution, out=chosen.out, force=chosen.force)


def _best_first(
    bots: list[Entry], games: Path, top: int | None, say: Callable[[str], object]
) -> list[Entry]:
    """Order the bots by the arena's standings, which seeds them, and keep the best `top`."""
    with open_store(games) as store:
        table = standings(store)
        ids = {bot.name: bot.id for bot in store.bots().values() if bot.current}
    if top is not None and top < table.players:
        raise InputError(f"--top must be {table.players} or more, not {top}.")
    by_id = {bot.id: bot for bot in bots}
    rows = [row for row in table.rows if ids[row.bot] in by_id]
    if not table.complete:
        say("The arena still has games to play, so the seeds come from provisional standings.")
    if top is not None and top < len(rows) and rows[top - 1].rank == rows[top].rank:
        say(f"{rows[top - 1].bot} and {rows[top].bot} are level. The first by name goes through.")
    return [by_id[ids[row.bot]] for row in rows[:top]]
