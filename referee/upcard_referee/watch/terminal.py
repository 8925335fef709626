"""`upcard watch`: the standings, a replay and the latest news, fitted to a terminal of any size."""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.live import Live
from rich.text import Text

from upcard import Rules
from upcard.rules.masks import NAMES, NO_CARD
from upcard.rules.showdown import Spread, spread
from upcard_referee import console
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.records.game import HandRecord
from upcard_referee.records.replay import DEAL, Position, play_hands, positions, running_scores
from upcard_referee.reports.judge import play_hand
from upcard_referee.reports.log.game_text import CardText, action, headline, how_it_ended
from upcard_referee.reports.source import Login
from upcard_referee.reports.standings.model import Standings
from upcard_referee.reports.standings.terminal import standings_table
from upcard_referee.store.reader import tournament_file
from upcard_referee.text import one_line
from upcard_referee.watch.feeds import (
    POLL_SECONDS,
    Feed,
    News,
    Status,
    Watcher,
    faults_in,
    file_feed,
    is_url,
    print_updates,
    site_feed,
    understood,
)

_PAGE_SECONDS = 8
_MOVE_SECONDS = 0.7
_RESULT_SECONDS = 4.0
_NAME_WIDTH = 16
_FEWEST_STANDINGS_LINES = 4
_NEWS_LINES = 4
"""The lines that are kept for each list of news: a gap, a heading and two games."""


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


def watch(feed: Feed) -> None:
    out = console.results()
    watcher = Watcher(feed)
    if sys.stdout.isatty() and not out.is_dumb_terminal:
        # SIGTERM is treated as Ctrl-C, so that the terminal's settings are restored.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        _FullScreen(out, watcher).run()
        print(watcher.status.progress)
    else:
        print_updates(watcher)
    if watcher.status.standings.rows:
        out.print(standings_table(watcher.status.standings, out.width))


class _FullScreen:
    def __init__(self, out: Console, watcher: Watcher) -> None:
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
                for key in wait(min(max(0, due - time.monotonic()), POLL_SECONDS)):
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
            frame = next(self._frames, self._frame._replace(seconds=POLL_SECONDS))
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


def screen(out: Console, status: Status, game: Sequence[Text], footer: Text, page: int) -> Text:
    """Return the whole screen. Standings that do not fit are shown a `page` at a time."""
    top = [Text.assemble((status.title, "bold"), "  ", status.progress)]
    if not status.standings.complete:
        top.append(_bar(out, status.standings))
    room = out.height - len(top) - 2  # The gap below the top and the footer each take a line.
    table = [Text(), *game] if game and room - len(game) > _FEWEST_STANDINGS_LINES else []
    room -= len(table)
    kept_for_news = _NEWS_LINES * (bool(status.results) + bool(status.faults))
    fewest = max(_FEWEST_STANDINGS_LINES, room // 2)
    places = _standings(out, status.standings, min(room, max(fewest, room - kept_for_news)), page)
    room -= len(places)
    faults = _news("Latest faults", status.faults, max(room // 2, min(room, 3)), "red")
    results = _news("Latest games", status.results, room - len(faults), "")
    lines = [*top, Text(), *places, *table, *results, *faults][: max(1, out.height - 1)]
    lines += [Text()] * (out.height - 1 - len(lines))
    cut = [line.copy() for line in [*lines, footer][: out.height]]
    for line in cut:
        line.truncate(out.width, overflow="ellipsis")
    return Text("\n").join(cut)


def _bar(out: Console, standings: Standings) -> Text:
    mark = "━" if out.encoding.startswith("utf") else "="
    stored = standings.games + standings.waiting_games
    done = out.width * stored // max(1, standings.planned_games)
    return Text.assemble((mark * done, "green"), ("-" * (out.width - done), "dim"))


def _standings(out: Console, standings: Standings, room: int, page: int) -> list[Text]:
    rows, more = standings.rows, []
    if not rows:
        return [Text("There are no bots yet.")]
    if len(rows) + 1 > room:
        size = max(1, room - 2)
        start = page % -(-len(rows) // size) * size
        rows = rows[start : start + size]
        more = [Text()] * (size - len(rows))
        more.append(
            Text(f"{start + 1} to {start + len(rows)} of {len(standings.rows)} bots", "dim")
        )
    table = standings_table(replace(standings, rows=rows), out.width)
    return [
        Text.assemble(*((segment.text, segment.style or "") for segment in line))
        for line in out.render_lines(table, pad=False)
    ] + more


def _news(heading: str, news: Sequence[News], room: int, style: str) -> list[Text]:
    if not news or room < 3:
        return []
    return [Text(), Text(heading, "bold"), *(Text(f"  {each}", style) for each in news[: room - 2])]


class Frame(NamedTuple):
    lines: list[Text]
    """There are always three more lines than seats, so the layout does not jump."""
    seconds: float


def frames(feed: Feed, game_id: int, rules: Rules, cards: CardText) -> Iterator[Frame]:
    """Show a finished game a move at a time."""
    logged = feed.game(game_id)
    with understood():
        game = play_hands(
            [HandRecord.of(play_hand(hand, rules)) for hand in logged["hands"]], rules
        )
        if logged["faults"]:
            game.forfeit([fault["seat"] for fault in logged["faults"]])
        names = [one_line(logged["bots"][seat]) for seat in range(rules.players)]
        notes = {(n["hand"], n["move"] + 1): one_line(n["text"]) for n in logged["notes"]}
        result = "; ".join([headline(game, names), *(news.text for news in faults_in(logged))])
    lines = [Text(f"Game {game_id}", "bold"), *[Text()] * (len(names) + 1)]
    before = [0] * len(names)
    for index, (hand, after) in enumerate(running_scores(game)):
        title = Text(f"Game {game_id}, hand {index + 1}", "bold")
        for move, position in enumerate(positions(hand)):
            held = list(map(spread, position.cards))
            lines = [
                title,
                *_seats(names, before, held, position.seat, cards),
                _piles(position, cards),
            ]
            did = Text("deals") if position.action == DEAL else action(position, cards)
            caption = Text.assemble(f"{names[position.seat]} ", did)
            if note := notes.get((index, move)):
                caption.append(f"  # {note}", "italic yellow")
            yield Frame([*lines, caption], _MOVE_SECONDS * (3 if note else 1 if move else 2))
        verdict, before = hand.verdict, after
        assert verdict
        lines[1:-1] = _seats(names, after, verdict.spreads, verdict.scorer, cards)
        yield Frame([*lines, Text(how_it_ended(verdict, names))], _RESULT_SECONDS)
    yield Frame([*lines, Text(result, "bold")], _RESULT_SECONDS)


def _seats(
    names: Sequence[str],
    scores: Sequence[int],
    spreads: Sequence[Spread],
    marked: int | None,
    cards: CardText,
) -> Iterator[Text]:
    for seat, held in enumerate(spreads):
        name = Text(names[seat], "bold" if seat == marked else "")
        name.truncate(min(max(map(cell_len, names)), _NAME_WIDTH), overflow="ellipsis", pad=True)
        line = Text.assemble("> " if seat == marked else "  ", name, f" {scores[seat]:4}  ")
        line += Text.assemble(cards.holding(held), (f"  deadwood {held.deadwood}", "dim"))
        if held.laid_off:
            line += Text.assemble((", laid off ", "dim"), cards.mask(held.laid_off))
        yield line


def _piles(position: Position, cards: CardText) -> Text:
    top = "empty" if position.top == NO_CARD else cards.card(NAMES[position.top])
    return Text.assemble(("  Pile ", "dim"), top, (f"  Stock {position.stock}", "dim"))
