"""Follow a tournament's status in a file, a viewer's site or an arena. All give the same JSON."""

import json
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit

from upcard import Rules
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.limits import MIB
from upcard_referee.records.progress import Progress, speed_and_time_left
from upcard_referee.reports.game_text import dashed, fault_line, who_beat_whom
from upcard_referee.reports.log.records import Selection, games_json
from upcard_referee.reports.source import command_to_go_on
from upcard_referee.reports.standings.model import Standings
from upcard_referee.store.reader import open_store
from upcard_referee.text import one_line, plural
from upcard_referee.web.listings import summarize

_ANSWER_BYTES = 64 * MIB
_ANSWER_SECONDS = 20
POLL_SECONDS = 1.0
_IDLE_RATIO = 9
"""After a poll, `watch` waits this many times its CPU time, to leave the CPU to the games."""
_MOST_FAILED_POLLS = 5


class Feed(NamedTuple):
    """Either function may raise UpcardError."""

    summary: Callable[[], Any]
    game: Callable[[int], Any]
    """Returns a game as `log --json` prints it."""
    path: Path | None = None


def file_feed(path: Path) -> Feed:
    return Feed(
        lambda: summarize(path, private=True, crosstable=False),
        lambda game_id: next(games_json(path, Selection(game=game_id))),
        path,
    )


def site_feed(url: str) -> Feed:
    """Read from a viewer. `url` may be the address of any of its pages."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError(f"{url} is not a URL: {error}. Copy it from the browser.") from None
    base = f"{parts.scheme}://{parts.netloc}{parts.path.removesuffix('index.html').rstrip('/')}"
    # A proxy that the environment names cannot reach this machine's own loopback.
    local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))

    def get(route: str) -> Any:
        try:
            with opener.open(f"{base}/api/{route}", timeout=_ANSWER_SECONDS) as answer:
                return json.loads(answer.read(_ANSWER_BYTES))
        except HTTPError as error:
            problem = f"it answers {error.code} {error.reason}"
        except OSError as error:
            cause = getattr(error, "reason", error)
            problem = getattr(cause, "strerror", None) or str(cause)
        except (ValueError, HTTPException, RecursionError):
            problem = "it does not answer as an Upcard viewer does"
        raise UpcardError(
            f"Cannot watch {base}: {problem}. "
            "Give the URL of `upcard watch --web`, or of an arena's site."
        )

    return Feed(lambda: get("summary"), lambda game_id: get(f"games/{game_id}/log"))


@dataclass(frozen=True)
class Status:
    title: str
    rules: Rules
    standings: Standings
    running: bool
    progress: str
    results: dict[int, str]
    """A line for each of the latest games, by id. These and the faults are listed newest first."""
    faults: list[str]


def read_status(feed: Feed) -> Status:
    summary = feed.summary()
    with understood():
        standings, with_faults = Standings.from_json(summary), summary["latest_faults"]
        return Status(
            one_line(summary["title"]),
            Rules(**summary["rules"]),
            standings,
            bool(summary["running"]),
            _progress(standings, summary, feed),
            {int(row["id"]): _result(row) for row in summary["latest"]},
            [f"Game {row['id']:d}: {line}" for row in with_faults for line in faults_in(row)],
        )


@contextmanager
def understood() -> Iterator[None]:
    """Turn any error in reading a feed's JSON, which another machine may send, into a message."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise UpcardError(
            "The answer is not one that this Upcard understands. Check the address, or upgrade."
        ) from None


def _progress(standings: Standings, summary: Any, feed: Feed) -> str:
    if standings.complete:
        played = plural(standings.games, standings.noun)
        return f"Up to date: {played}" if summary["running"] else f"Finished: {played}"
    given = summary["progress"]
    progress = Progress(given["done"], given["planned"], given["games_per_second"])
    count = f"{progress.done:,} of {plural(progress.planned, standings.noun)}"
    if standings.waiting_games:
        count += f" ({standings.waiting_games:,} not yet shown)"
    if not summary["running"]:
        go_on = None
        if feed.path:
            with open_store(feed.path) as store:
                go_on = command_to_go_on(store)
        return one_line(f"Stopped at {count}" + (f". To go on: {go_on}" if go_on else ""))
    return ", ".join([count, *speed_and_time_left(progress)])


def _result(row: Any) -> str:
    result, order = who_beat_whom(row["bots"], row["outcomes"], row["scores"])
    how = "by forfeit" if row["faults"] else dashed(row["scores"], order)
    return one_line(f"Game {row['id']}: {result} {how}")


def faults_in(row: Any) -> Iterator[str]:
    for fault in row["faults"]:
        yield fault_line(row["bots"][fault["seat"]], fault["kind"], fault["message"])


class Watcher:
    """Polls a feed and keeps the last good status. Only the first poll raises its error."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.failures: list[UpcardError] = []
        self.status = self._take()

    def poll(self) -> None:
        try:
            self.status = self._take()
            self.failures = []
        except UpcardError as error:
            self.failures = [*self.failures[-_MOST_FAILED_POLLS:], error]

    def _take(self) -> Status:
        started = time.process_time()
        try:
            return read_status(self.feed)
        finally:
            rest = max(POLL_SECONDS, _IDLE_RATIO * (time.process_time() - started))
            self.next_poll = time.monotonic() + rest


def print_updates(watcher: Watcher) -> None:
    """Print new results and progress until the tournament is complete or has stopped."""
    printed: list[str] = []
    was_stopped = False
    while True:
        status = watcher.status
        news = [*reversed(status.results.values()), *reversed(status.faults), status.progress]
        print("".join(f"{line}\n" for line in news if line not in printed), end="", flush=True)
        # A run unlocks its file for a moment as it starts, so it takes two polls to prove a stop.
        if status.standings.complete or (was_stopped and not status.running):
            return
        printed, was_stopped = news, not status.running
        time.sleep(max(0, watcher.next_poll - time.monotonic()))
        watcher.poll()
        if len(watcher.failures) >= _MOST_FAILED_POLLS:
            raise watcher.failures[-1]
