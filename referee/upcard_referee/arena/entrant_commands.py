"""An entrant's commands: `submit`, `arena download` and `arena info`."""

import json
import os
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any

from upcard import Rules
from upcard.v1 import arena_pb2 as pb
from upcard_referee import console
from upcard_referee.arena import upload
from upcard_referee.arena.deadline import plain_time
from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.net.arena_client import ArenaClient
from upcard_referee.records.game import Entry
from upcard_referee.store.files import replacing
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import command_line, lines, one_line, plural, some_of


def submit(bot: Entry, label: str, arena: ArenaClient, *, as_json: bool) -> bool:
    """Print the result, and return whether the bot was accepted."""
    if bot.kind == "remote":
        raise InputError("Give a file or a folder. To play from this machine, use upcard connect.")
    allowed = arena.info()["limits"]
    limits = upload.UploadLimits(allowed["upload_bytes"], allowed["unpacked_bytes"])
    with temporary_folder() as scratch, console.progress_bar() as bar:
        files = upload.checked_files(bot, scratch, limits)
        size = sum(path.stat().st_size for path in files.values())
        console.say(f"Sending {plural(len(files), 'file')}, {plural(size, 'byte')}.")
        if len(files) > 1:
            console.say(one_line(f"  {some_of(sorted(files), 10)}"))

        def progress(received: int) -> None:
            bar(received, size, "Sending" if received < size else "The arena is trying it")

        result = arena.submit(upload.pieces(files, label), progress)
    for remark in result.remarks:
        console.say(one_line(remark))
    if isinstance(result, pb.Accepted):
        _print_accepted(result, arena, as_json)
        return True
    _print_rejected(result, as_json)
    return False


def download(arena: ArenaClient, out: Path, game_id: int | None, *, force: bool) -> None:
    with replacing(out, tournament=True, force=force) as draft:
        games = arena.download(draft, game_id)
    print(one_line(f"Saved {plural(games, 'game')} in {out}"))
    print(one_line(f"  List them:    {command_line('upcard', 'log', out)}"))
    print(one_line(f"  Replay them:  {command_line('upcard', 'watch', out, '--web')}"))


def _print_accepted(result: pb.Accepted, arena: ArenaClient, as_json: bool) -> None:
    link = arena.reachable(result.link)
    if as_json:
        print(json.dumps({"accepted": True, "version": result.version, "link": link}))
        return
    left = plural(result.games_left, "game")
    outlook = f"has {left} to play" if result.games_left else "waits for opponents"
    print(one_line(f"{result.name}: accepted as version {result.version}. It {outlook}."))
    standings = ["upcard", "standings"]
    if os.environ.get("UPCARD_SERVER", "").strip() != str(arena.address):
        standings += ["--server", str(arena.address)]
    if os.environ.get("UPCARD_TOKEN", "").strip() != arena.token:
        standings += ["--token", "TOKEN"]
    if arena.plaintext:
        standings.append("--plaintext")
    print(one_line(f"  Standings: {command_line(*standings)}"))
    print(one_line(f"  Its page:  {link}"))


def _print_rejected(result: pb.Rejected, as_json: bool) -> None:
    version = result.current_version or None
    if as_json:
        why = {"reason": result.reason, "detail": result.detail}
        print(json.dumps({"accepted": False, "version": version, **why}))
        return
    print(one_line(f"The bot is rejected: it {result.reason}"))
    if result.detail:
        print(f"\n{lines(result.detail)}\n")
    print("`upcard arena info` lists this arena's clocks and packages.")
    print(f"Version {version} stays in play." if version else "You have no bot in play yet.")


def print_info(info: dict[str, Any], *, as_json: bool) -> None:
    from upcard_referee.reports.rulebook import print_rules

    if as_json:
        print(json.dumps(info))
        return
    rules = Rules(**{each.name: info["rules"][each.name] for each in fields(Rules)})
    limits, version = info["limits"], info["version"]
    games = plural(info["games"], "series" if rules.best_of > 1 else "game")
    game_time = f", {info['game_time']:g} s a game" if info["game_time"] else ""
    facts = {
        "You": f"{info['name']}, with {f'version {version}' if version else 'no bot'} in play",
        "Alias": info["alias"],
        "Entries": "closed" if info["closed"] else "open",
        "Deadline": info["deadline"] and f"{plain_time(info['deadline'])} {info['time_zone']}",
        "House": ", ".join(info["house"]),
        "Site": info["site"],
        "Games": f"{games} in each pairing, ranked by {info['rank_by']}",
        "Clocks": f"{info['move_time']:g} s a move{game_time}, {info['start_time']:g} s to start, "
        f"{info['grace']:g} s to return",
        "Sandbox": f"no network, no lasting files, {info['memory']:,} MiB of memory"
        if info["sandbox"]
        else "off",
        "Uploads": f"{limits['upload_bytes'] // MIB} MiB compressed, "
        f"{limits['unpacked_bytes'] // MIB} MiB unpacked, {limits['files']:,} files; "
        f"{limits['submissions']} in {limits['submissions_minutes']} minutes",
        "Python": info["python"] + ", and the wheels that your bot requires" * info["install"],
        "Packages": ", ".join(f"{name} {number}" for name, number in info["packages"].items()),
    }
    wrapper = textwrap.TextWrapper(
        console.results().width,
        subsequent_indent=" " * 10,
        break_long_words=False,
        break_on_hyphens=False,
    )
    for topic, fact in facts.items():
        if fact:
            print(wrapper.fill(one_line(f"{topic + ':':<10}{fact}")))
    print()
    print_rules(rules, as_json=False)
