"""A running viewer, and tournament files with the awkward things that it must show."""

import json
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager

from tests.support.tournaments import play_contest
from upcard import FaultKind
from upcard.bots import house_bot
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.records.recording import Series, walk_over
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.web.server import listen, site_url, web_server

MARKUP = "</script><img src=x onerror=alert(1)>"
ODD_NAME = "a/b?c#d&e=100% \"é'"
PHONE = {"width": 360, "height": 740}
SECRET = "SECRET"
"""This word is in everything that only a bot's owner and the organizer may see."""


class Talker(house_bot("simple")):
    def discard(self, view):
        self.note(f"{SECRET} note {MARKUP}")
        return super().discard(view)


class Raiser(house_bot("simple")):
    def discard(self, view):
        if view.stock_size < 28:
            raise ValueError(f"raised {SECRET} {MARKUP}")
        return super().discard(view)


def write_arena(path):
    """Alice's second version is in play, against Bob and a remote bot that could not start."""
    source = f"/home/{SECRET}/bot.py"
    entries = [
        Entry(1, "alice", "file", source, version=1, current=False),
        Entry(2, "bob", "file", source),
        Entry(3, "alice", "file", source, version=2),
        Entry(4, "carol", "remote"),
    ]
    classes = {1: house_bot("random"), 2: house_bot("simple"), 3: house_bot("gin-only")}
    conditions = Conditions(games=2, deals="paired")
    create_store(path, conditions, entries, [(1, 2), (2, 3), (3, 4), (2, 4)], b"\xab" * 32)
    fault = FaultRecord(0, FaultKind.NO_START, *[f"{SECRET} {n}" for n in range(4)])
    with open_writer(path) as writer:
        *played, forfeited, _ = writer.pairings()
        for place in range(2):
            for pairing in played:
                writer.add_games(play_contest(pairing.contest(place), classes, conditions.rules))
            series = Series(forfeited.contest(place), [])
            walk_over(series, conditions.rules, {4: fault})
            writer.add_games(series.games)
    return path


@contextmanager
def serving(path, *, private=False):
    """Serve a file's pages in a thread, and yield their URL."""
    with listen("127.0.0.1:0") as listener:
        server = web_server(path, listener, private=private)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield site_url(listener)
        finally:
            server.should_exit = True
            thread.join()


def fetch(url, **headers):
    """Return the response, whatever its status."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return direct.open(urllib.request.Request(url, headers=headers), timeout=90)
    except urllib.error.HTTPError as refusal:
        return refusal


def api(site, route, status=200):
    with fetch(f"{site}api/{route}") as response:
        assert response.status == status
        return json.load(response)


def game_url(site, game):
    return f"{site}#/games/{game}"
