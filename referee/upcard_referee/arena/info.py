"""The conditions that an arena's bots must meet, as JSON and in words."""

import json
import textwrap
import time
from dataclasses import asdict, fields
from typing import Any

from upcard import Rules
from upcard_referee import console
from upcard_referee.arena import quotas
from upcard_referee.arena.deadline import iso_time, plain_time
from upcard_referee.arena.folder import Folder
from upcard_referee.limits import MIB
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.entrants import Entrant
from upcard_referee.text import one_line, plural

_CONDITIONS = {"rules", "games", "deals", "rank_by", "strikes", "tables", "sandbox", "memory"}
_CONDITIONS |= {"move_time", "game_time", "start_time", "grace"}
"""The conditions that apply to an arena. The others choose a tournament's format."""


def describe(folder: Folder, entrant: Entrant, conditions: Conditions) -> dict[str, Any]:
    deadline = folder.deadline(entrant)
    return {
        "name": entrant.name,
        "alias": entrant.alias,
        "closed": folder.why_closed(entrant, time.time()) is not None,
        "deadline": deadline and iso_time(*deadline),
        "time_zone": deadline and deadline.zone,
        "house": folder.house_bots,
        "install": bool(folder.entrants.setting("install")),
        **{key: value for key, value in asdict(conditions).items() if key in _CONDITIONS},
        "limits": {
            "upload_bytes": folder.upload_limits.sent,
            "unpacked_bytes": folder.upload_limits.unpacked,
            "files": quotas.FILES,
            "submissions": quotas.ATTEMPTS,
            "submissions_minutes": quotas.ATTEMPTS_MINUTES,
        },
    }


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
        "Alias": info.get("alias"),
        "Entries": "closed" if info["closed"] else "open",
        "Deadline": info.get("deadline") and f"{plain_time(info['deadline'])} {info['time_zone']}",
        "House": ", ".join(info.get("house", ())),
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
        "Python": info["python"]
        + ", and the wheels that your bot requires" * info.get("install", 0),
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
