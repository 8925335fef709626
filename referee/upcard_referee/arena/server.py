"""`upcard serve`: work out the conditions, start each part of the arena, and play."""

import asyncio
import shutil
import sys
import tempfile
import time
from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from upcard.bots import HOUSE_BOTS
from upcard.client.dialing import is_loopback
from upcard_referee import limits
from upcard_referee.arena.accounts import Accounts
from upcard_referee.arena.admin import NONE
from upcard_referee.arena.folder import Folder, open_folder
from upcard_referee.arena.ladder import Ladder
from upcard_referee.arena.query_process import QueryProcess
from upcard_referee.arena.service import Auth, Service
from upcard_referee.arena.site.server import SiteConfig
from upcard_referee.arena.submissions import Submissions, UploadChecker
from upcard_referee.bots.runtime import find_python
from upcard_referee.errors import InputError, suggestion
from upcard_referee.host.dependencies import find_uv
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.net.address import Address
from upcard_referee.net.identity import Identity
from upcard_referee.net.listener import Listener, listening
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions, Settings
from upcard_referee.store.lock import has_writer
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import Writer, create_store, open_writer
from upcard_referee.text import command_line, one_line, plural
from upcard_referee.tournament.plan import listen_settings

UNSAFE_FLAG = "--unsafe-no-sandbox"


def serve(path: Path, chosen: Settings, flags: Mapping[str, Any]) -> None:
    """Serve until Ctrl-C or SIGTERM. A condition whose flag is None keeps its last value."""
    given = {name: value for name, value in flags.items() if value is not None}
    execution = chosen.execution
    if "install" in chosen.given:
        given["install"] = execution.install
    listen_settings(execution)
    settings, site = _settings(given), SiteConfig.given(path, given)
    with open_folder(path, create=True) as folder:
        layout = folder.layout
        if has_writer(layout.games):
            raise InputError(f"The arena in {path} is running already. Stop it first.")
        conditions, all_sandboxed = _conditions(folder, chosen)
        _check_house_names(folder, settings.get("house", ()))
        launcher = prepare_launcher(folder, conditions, execution.python, given.get("install"))
        if not layout.games.exists():
            create_store(layout.games, conditions)
        with open_writer(layout.games) as writer, suppress(KeyboardInterrupt):
            shutil.rmtree(layout.scratch, ignore_errors=True)
            for each in layout.scratch, layout.versions:
                each.mkdir(0o700, exist_ok=True)
            writer.set_meta("arena", True)
            writer.set_meta("conditions", replace(conditions, sandbox=all_sandboxed).to_json())
            if execution.python:
                settings["python"] = str(launcher.python)
            for key, value in settings.items():
                folder.entrants.change_setting(key, value)
            run_referee(lambda: _play(folder, writer, conditions, launcher, execution, site))
    _say("Stopped. Start it again to play on.")


def prepare_launcher(
    folder: Folder, conditions: Conditions, python: Path | None, install: bool | None = None
) -> Launcher:
    """If `python` or `install` is None, use what the arena was last given."""
    if install := bool(folder.entrants.setting("install") if install is None else install):
        find_uv()
    remembered = folder.entrants.setting("python")
    python = python or (remembered and Path(remembered))
    if python:
        find_python(python)  # An error from this must not get the advice about the sandbox.
    try:
        return Launcher.prepare(
            conditions,
            python,
            [folder.layout.path, Path(tempfile.gettempdir())],
            install=bool(install),
        )
    except InputError as error:
        raise InputError(
            f"{error}\nOnly if you trust every entrant with this machine, add {UNSAFE_FLAG}."
        ) from None


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the flags that entrants.db remembers, and return those that were given."""
    settings: dict[str, Any] = {"install": given["install"]} if "install" in given else {}
    if given.get("house"):
        names = [name.strip().lower() for each in given["house"] for name in each.split(",")]
        settings["house"] = [name for name in dict.fromkeys(names) if name not in (NONE, "")]
        for name in settings["house"]:
            if name not in HOUSE_BOTS:
                raise InputError(f"There is no house bot {name}. {suggestion(name, HOUSE_BOTS)}")
    if "upload_limit" in given:
        most = limits.BOT_FOLDER_BYTES // limits.MIB
        if not 1 <= given["upload_limit"] <= most:
            raise InputError(f"--upload-limit must be from 1 to {most:,} MiB.")
        settings["upload_limit"] = given["upload_limit"]
    return settings


def _check_house_names(folder: Folder, names: Collection[str]) -> None:
    for entrant in folder.active_entrants():
        if entrant.public_name.casefold() in names:
            alias = command_line(
                "upcard", "arena", "alias", folder.layout.path, entrant.name, "NEW"
            )
            raise InputError(
                f"An entrant plays as {entrant.public_name}, so that house bot cannot. "
                f"Give them another public name: {alias}"
            )


def _conditions(folder: Folder, chosen: Settings) -> tuple[Conditions, bool]:
    """Return the conditions in force, and whether all games, past and future, are sandboxed."""
    stored, has_games = chosen.conditions, False
    if folder.layout.games.exists():
        with open_store(folder.layout.games) as store:
            stored, has_games = store.conditions, bool(store.pairings())
    conditions = chosen.over(stored)
    if has_games and conditions.rules != stored.rules:
        raise InputError(
            f"The games in {folder.layout.path} are played under other rules, which "
            f"`{command_line('upcard', 'rules', folder.layout.games)}` shows. "
            "Leave out --rules and --set to keep them, or start a new folder."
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
    ladder = Ladder(folder, writer, conditions, launcher, execution.processes, _say)
    checker = UploadChecker(conditions, launcher, ladder.report, ladder.executor.set_paused)
    submissions = Submissions(folder, ladder, checker, _say)
    auth = Auth(folder, ladder, submissions)
    identity = folder.identity()
    organizers = (
        listen.tls_cert and listen.tls_key and Identity.read(listen.tls_cert, listen.tls_key)
    )
    query_process = QueryProcess(replace(site, identity=organizers or identity), _say)
    accounts = Accounts(folder, ladder, submissions, checker, query_process, _say)
    service = Service(folder, ladder, submissions, query_process, _say)
    folder.layout.certificate.write_text(identity.certificate)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(ladder.referee)
        for part in checker, accounts:
            await stack.enter_async_context(part.open())
        ladder.resume(folder.house_bots)
        await stack.enter_async_context(query_process.open(accounts))
        handlers = [ladder.referee.remote_handler(auth.find_bot), service.handler]
        listener = await stack.enter_async_context(listening(listen, handlers, identity))
        _announce(folder, ladder, listener, query_process.site)
        jobs = [
            ladder.coordinator.run(for_ever=True),
            auth.watch_admin_changes(),
        ]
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
    http = Address.parse(site.http or "", "--web")
    print(f"Site:   http://{http.dialable()}/")
    secure = site.proxy or (site.https and f"https://{Address.parse(site.https, '').dialable()}/")
    if sign_in := secure or (is_loopback(http.host) and f"http://{http}/"):
        print(f"Upload: {sign_in}account/")
    print(f"Submit: {command_line(*submit)}", flush=True)
    entrants = folder.active_entrants()
    _say(f"{plural(len(entrants), 'entrant')}, and {plural(len(ladder.in_play), 'bot')} in play.")
    if deadline := folder.deadline():
        _say(f"The deadline is {deadline}.")
    if not entrants:
        _say(f"Issue tokens with: {command_line('upcard', 'invite', folder.layout.path, 'NAME')}")
    if not sign_in:
        _say("Entrants cannot submit from a browser without TLS. Add --web-tls or --web-proxy.")
    elif site.https and site.identity == folder.identity():
        _say(
            "Browsers will warn about the site's certificate, unless you give --tls-cert. "
            "Its SHA-256 fingerprint begins with the part of each token after the dot."
        )
    if not ladder.conditions.sandbox:
        _say("The sandbox is off: entrants' code can do all that you can on this machine.")


def _say(news: str) -> None:
    with suppress(OSError):  # A closed terminal must not stop the games.
        print(time.strftime("%Y-%m-%d %H:%M:%S"), one_line(news), file=sys.stderr, flush=True)
