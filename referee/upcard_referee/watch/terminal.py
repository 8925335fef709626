"""`upcard watch`: the standings, a replay and the latest news, fitted to a terminal of any size."""

import os
import select
import signal
import sys
import time
from collections.abc import Iterator, Sequence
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
from upcard_referee.records.replay import DEAL, play_hands, positions, running_scores
from upcard_referee.reports.game_text import CardText, action, headline, how_it_ended
from upcard_referee.reports.judge import play_hand
from upcard_referee.reports.source import Login
from upcard_referee.reports.standings.model import Standings
from upcard_referee.reports.standings.terminal import standings_table
from upcard_referee.store.reader import tournament_file
from upcard_referee.text import one_line
from upcard_referee.watch import feeds
from upcard_referee.watch.feeds import POLL_SECONDS, Feed, Status, Watcher

_PAGE_SECONDS = 8
_MOVE_SECONDS = 0.7
_RESULT_SECONDS = 4.0
_NAME_WIDTH = 16
_FEWEST_STANDINGS_LINES = 4
_NEWS_LINES = 4
"""The lines that are kept for each list of news: a gap, a heading and two games."""


class Frame(NamedTuple):
    lines: list[Text]
    """There are always three more lines than seats, so the layout does not jump."""
    seconds: float


def start_watching(
    source: str | None, login: Login, *, web: bool, listen: str | None, private: bool | None
) -> None:
    if not web and (listen or private is not None):
        raise InputError("--listen and --private are for the viewer. Add --web, or leave them out.")
    if source is None:
        if web:
            raise InputError("--web serves a FILE. For an arena, open its own site in a browser.")
        arena = login.arena()
        watch(Feed(arena.summary, arena.game))
    elif source.lower().startswith(("http://", "https://")):
        if web:
            raise InputError(f"--web serves a FILE. To watch {source} in a browser, just open it.")
        watch(feeds.site_feed(source))
    elif not web:
        watch(feeds.file_feed(tournament_file(Path(source))))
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
        _full_screen(out, watcher)
        print(watcher.status.progress)
    else:
        feeds.print_updates(watcher)
    if watcher.status.standings.rows:
        out.print(standings_table(watcher.status.standings, out.width))


def _full_screen(out: Console, watcher: Watcher) -> None:
    """Keep the screen up to date until the user quits."""
    started, paused, playback = time.monotonic(), False, _Playback(watcher, CardText(out))
    with _keyboard() as has_keys, Live(console=out, screen=True, auto_refresh=False) as live:
        while True:
            if time.monotonic() >= watcher.next_poll:
                watcher.poll()
            if time.monotonic() >= playback.next_frame and not paused:
                playback.step()
            keys = f"q quit   space {'play' if paused else 'pause'}   . step   n next game"
            footer = Text(keys if has_keys else "Ctrl-C quit", "dim")
            if watcher.failures:
                footer = Text(f"Trying again. {one_line(str(watcher.failures[-1]))}", "red")
            page = int(time.monotonic() - started) // _PAGE_SECONDS
            live.update(screen(out, watcher.status, playback.lines, footer, page), refresh=True)
            due = watcher.next_poll if paused else min(watcher.next_poll, playback.next_frame)
            for key in _typed(min(max(0, due - time.monotonic()), POLL_SECONDS), has_keys):
                if key == "q":
                    return
                if key in " .":
                    paused = key == "." or not paused
                if key in "n.":
                    playback.step(next_game=key == "n")


class _Playback:
    """Replays the newest game that has not been shown. When all have been, it starts over."""

    def __init__(self, watcher: Watcher, cards: CardText) -> None:
        self._watcher, self._cards = watcher, cards
        self._frames: Iterator[Frame] = iter(())
        self._shown: set[int] = set()
        self.lines: list[Text] = []
        self.next_frame = 0.0

    def step(self, *, next_game: bool = False) -> None:
        frame, status = None if next_game else next(self._frames, None), self._watcher.status
        if frame is None and status.results:
            self._shown &= status.results.keys()
            if len(self._shown) == len(status.results):
                self._shown.clear()
            game = next(game for game in status.results if game not in self._shown)
            self._shown.add(game)
            self._frames = frames(self._watcher.feed, game, status.rules, self._cards)
            with suppress(UpcardError):  # The footer reports a feed that fails.
                frame = next(self._frames)
        self.lines, seconds = frame or (self.lines, POLL_SECONDS)
        self.next_frame = time.monotonic() + seconds


@contextmanager
def _keyboard() -> Iterator[bool]:
    """Yield False on Windows, and in a background job, which reading would suspend."""
    try:
        in_front = sys.platform != "win32" and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        in_front = False
    if sys.platform == "win32" or not in_front:
        yield False
        return
    import termios
    import tty

    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield True
    finally:
        with suppress(termios.error):  # The terminal may be gone.
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _typed(seconds: float, has_keys: bool) -> str:
    """Wait at most that long, and return what was typed."""
    if not has_keys:
        time.sleep(seconds)
    elif select.select([0], [], [], seconds)[0]:
        return os.read(0, 64).decode(errors="replace").lower() or "q"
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
    results = _news("Latest games", list(status.results.values()), room - len(faults), "")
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
        more += [Text(f"{start + 1} to {start + len(rows)} of {len(standings.rows)} bots", "dim")]
    table = standings_table(replace(standings, rows=rows), out.width)
    return [*console.table_lines(out, table), *more]


def _news(heading: str, news: Sequence[str], room: int, style: str) -> list[Text]:
    if not news or room < 3:
        return []
    return [Text(), Text(heading, "bold"), *(Text(f"  {each}", style) for each in news[: room - 2])]


def frames(feed: Feed, game_id: int, rules: Rules, cards: CardText) -> Iterator[Frame]:
    """Show a finished game a move at a time."""
    logged = feed.game(game_id)
    with feeds.understood():
        hands = [HandRecord.of(play_hand(hand, rules)) for hand in logged["hands"]]
        game = play_hands(hands, rules)
        game.forfeit([fault["seat"] for fault in logged["faults"]])
        names = [one_line(logged["bots"][seat]) for seat in range(rules.players)]
        notes = {(n["hand"], n["move"] + 1): one_line(n["text"]) for n in logged["notes"]}
        result = "; ".join([headline(game, names), *feeds.faults_in(logged)])
    lines = [Text(f"Game {game_id}", "bold"), *[Text()] * (len(names) + 1)]
    before = [0] * len(names)
    for index, (hand, after) in enumerate(running_scores(game)):
        title = Text(f"Game {game_id}, hand {index + 1}", "bold")
        for move, position in enumerate(positions(hand)):
            seats = _seats(names, before, list(map(spread, position.cards)), position.seat, cards)
            top = "empty" if position.top == NO_CARD else cards.card(NAMES[position.top])
            piles = Text.assemble(("  Pile ", "dim"), top, (f"  Stock {position.stock}", "dim"))
            lines = [title, *seats, piles]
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
