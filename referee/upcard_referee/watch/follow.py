"""Follow a tournament, on the full screen of a terminal or as lines of text in a pipe.

Read key presses as they happen, without waiting for Enter.

Choose what to watch, and whether in this terminal or in a browser.
"""

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

from upcard_referee import console
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.reports.log.game_text import CardText
from upcard_referee.reports.source import Login
from upcard_referee.reports.standings.terminal import standings_table
from upcard_referee.store.reader import tournament_file
from upcard_referee.text import one_line
from upcard_referee.watch.feeds import Feed, News, Status, file_feed, is_url, read_status, site_feed
from upcard_referee.watch.screen import Frame, frames, screen

WaitForKeys = Callable[[float], str]
"""Waits at most that many seconds, and returns what was typed."""


def has_keyboard() -> bool:
    """Return False on Windows, and in a background job, which reading would suspend."""
    try:
        return sys.platform != "win32" and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


@contextmanager
def keyboard() -> Iterator[WaitForKeys]:
    if sys.platform == "win32" or not has_keyboard():
        yield _sleep
        return
    import termios
    import tty

    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield _read
    finally:
        with suppress(termios.error):  # The terminal may be gone.
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _read(seconds: float) -> str:
    if not select.select([0], [], [], seconds)[0]:
        return ""
    return os.read(0, 64).decode(errors="replace").lower() or "q"


def _sleep(seconds: float) -> str:
    time.sleep(seconds)
    return ""


_POLL_SECONDS = 1.0
_IDLE_RATIO = 9
"""After a poll, `watch` waits this many times its CPU time, to leave the CPU to the games."""
_PAGE_SECONDS = 8
_MOST_FAILED_POLLS = 5


def watch(feed: Feed) -> None:
    out = console.results()
    watcher = _Watcher(feed)
    if sys.stdout.isatty() and not out.is_dumb_terminal:
        # SIGTERM is treated as Ctrl-C, so that the terminal's settings are restored.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        _FullScreen(out, watcher).run()
        print(watcher.status.progress)
    else:
        _print_updates(watcher)
    if watcher.status.standings.rows:
        out.print(standings_table(watcher.status.standings, out.width))


class _Watcher:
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
            rest = max(_POLL_SECONDS, _IDLE_RATIO * (time.process_time() - started))
            self.next_poll = time.monotonic() + rest


def _print_updates(watcher: _Watcher) -> None:
    """Print new results and progress until the tournament is complete or has stopped."""
    printed: list[News] = []
    progress, was_stopped = "", False
    while True:
        status = watcher.status
        news = [*reversed(status.results), *reversed(status.faults)]
        fresh = [str(each) for each in news if each not in printed]
        if status.progress != progress:
            fresh.append(status.progress)
        if fresh:
            print("\n".join(fresh), flush=True)
        printed, progress = news, status.progress
        # A run unlocks its file for a moment as it starts, so it takes two polls to prove a stop.
        if status.standings.complete or (was_stopped and not status.running):
            return
        was_stopped = not status.running
        time.sleep(max(0, watcher.next_poll - time.monotonic()))
        watcher.poll()
        if len(watcher.failures) >= _MOST_FAILED_POLLS:
            raise watcher.failures[-1]


class _FullScreen:
    def __init__(self, out: Console, watcher: _Watcher) -> None:
        self._out = out
        self._watcher = watcher
        self._frames: Iterator[Frame] = iter(())
        self._frame = Frame([], 0)
        self._next_frame = 0.0
        self._shown: list[int] = []
        self._paused = False

    def run(self) -> None:
        """Keep the screen up to date until the user quits."""
        started, watcher = time.monotonic(), self._watcher
        with keyboard() as wait, Live(console=self._out, screen=True, auto_refresh=False) as live:
            while True:
                if time.monotonic() >= watcher.next_poll:
                    watcher.poll()
                if time.monotonic() >= self._next_frame and not self._paused:
                    self._advance()
                page = int(time.monotonic() - started) // _PAGE_SECONDS
                whole = screen(self._out, watcher.status, self._frame.lines, self._footer(), page)
                live.update(whole, refresh=True)
                due = min(watcher.next_poll, float("inf") if self._paused else self._next_frame)
                for key in wait(min(max(0, due - time.monotonic()), _POLL_SECONDS)):
                    if key == "q":
                        return
                    self._press(key)

    def _press(self, key: str) -> None:
        if key == " ":
            self._paused = not self._paused
        elif key == ".":
            self._paused = True
            self._advance()
        elif key == "n":
            self._frames = iter(())
            self._advance()

    def _advance(self) -> None:
        frame = next(self._frames, None)
        if frame is None:
            with suppress(UpcardError):  # The footer reports a feed that fails.
                self._start_game()
            frame = next(self._frames, self._frame._replace(seconds=_POLL_SECONDS))
        self._frame, self._next_frame = frame, time.monotonic() + frame.seconds

    def _start_game(self) -> None:
        """Replay the newest game that has not been shown. When all have been, start over."""
        status = self._watcher.status
        latest = [news.game for news in status.results]
        self._shown = [game for game in self._shown if game in latest]
        if len(self._shown) == len(latest):
            self._shown = []
        if game := next((game for game in latest if game not in self._shown), None):
            self._shown.append(game)
            self._frames = frames(self._watcher.feed, game, status.rules, CardText(self._out))

    def _footer(self) -> Text:
        if self._watcher.failures:
            return Text(f"Trying again. {one_line(str(self._watcher.failures[-1]))}", "red")
        if not has_keyboard():
            return Text("Ctrl-C quit", "dim")
        return Text(
            f"q quit   space {'play' if self._paused else 'pause'}   . step   n next game", "dim"
        )


def start_watching(
    source: str | None, login: Login, *, web: bool, listen: str | None, private: bool | None
) -> None:
    if not web and (listen or private is not None):
        raise InputError("--listen and --private are for the viewer. Add --web, or leave them out.")
    if source is None and web:
        raise InputError("--web serves a FILE. For an arena, open its own site in a browser.")
    if source is None:
        arena = login.arena()
        watch(Feed(arena.summary, arena.game))
    elif not web:
        watch(site_feed(source) if is_url(source) else file_feed(tournament_file(Path(source))))
    elif is_url(source):
        raise InputError(f"--web serves a FILE. To watch {source} in a browser, just open it.")
    else:
        from upcard.client.dialing import is_loopback
        from upcard_referee.net.address import Address
        from upcard_referee.web.server import serve

        if private is None:
            private = listen is None or is_loopback(Address.parse(listen, "--listen").host)
        serve(tournament_file(Path(source)), listen, private)
