"""Fit the standings, a game and the latest news to a terminal of any size.

Turn a finished game into frames that show it a move at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from upcard import FaultKind, Rules
from upcard_referee.records.game import FaultRecord, HandRecord, Note
from upcard_referee.records.replay import GameReplay, HandReplay, Holding, Position, replay_hands
from upcard_referee.reports.judge import play_hand
from upcard_referee.reports.log import phrases
from upcard_referee.reports.log.game_text import CardText, action, headline
from upcard_referee.reports.standings.model import Standings
from upcard_referee.reports.standings.terminal import standings_table
from upcard_referee.text import one_line
from upcard_referee.watch.feeds import Feed, News, Status, understood

_FEWEST_STANDINGS_LINES = 4
_NEWS_LINES = 4
"""The lines that are kept for each list of news: a gap, a heading and two games."""


def screen(console: Console, status: Status, game: Sequence[Text], footer: Text, page: int) -> Text:
    """Return the whole screen. Standings that do not fit are shown a `page` at a time."""
    top = [Text.assemble((status.title, "bold"), "  ", status.progress)]
    if not status.standings.complete:
        top.append(_bar(console, status.standings))
    room = console.height - len(top) - 2  # The gap below the top and the footer each take a line.
    table = [Text(), *game] if game and room - len(game) > _FEWEST_STANDINGS_LINES else []
    room -= len(table)
    kept_for_news = _NEWS_LINES * (bool(status.results) + bool(status.faults))
    fewest = max(_FEWEST_STANDINGS_LINES, room // 2)
    places = _standings(
        console, status.standings, min(room, max(fewest, room - kept_for_news)), page
    )
    room -= len(places)
    faults = _news("Latest faults", status.faults, max(room // 2, min(room, 3)), "red")
    results = _news("Latest games", status.results, room - len(faults), "")
    lines = [*top, Text(), *places, *table, *results, *faults][: max(1, console.height - 1)]
    lines += [Text()] * (console.height - 1 - len(lines))
    cut = [line.copy() for line in [*lines, footer][: console.height]]
    for line in cut:
        line.truncate(console.width, overflow="ellipsis")
    return Text("\n").join(cut)


def _bar(console: Console, standings: Standings) -> Text:
    mark = "━" if console.encoding.startswith("utf") else "="
    stored = standings.games + standings.waiting_games
    done = console.width * stored // max(1, standings.planned_games)
    return Text.assemble((mark * done, "green"), ("-" * (console.width - done), "dim"))


def _standings(console: Console, standings: Standings, room: int, page: int) -> list[Text]:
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
    table = standings_table(replace(standings, rows=rows), console.width)
    return [
        Text.assemble(*((segment.text, segment.style or "") for segment in line))
        for line in console.render_lines(table, pad=False)
    ] + more


def _news(heading: str, news: Sequence[News], room: int, style: str) -> list[Text]:
    if not news or room < 3:
        return []
    return [Text(), Text(heading, "bold"), *(Text(f"  {each}", style) for each in news[: room - 2])]


_MOVE_SECONDS = 0.7
_RESULT_SECONDS = 4.0
_NAME_WIDTH = 16


class Frame(NamedTuple):
    lines: list[Text]
    """There are always three more lines than seats, so the layout does not jump."""
    seconds: float


def frames(feed: Feed, game_id: int, rules: Rules, cards: CardText) -> Iterator[Frame]:
    game = feed.game(game_id)
    with understood():
        replay = replay_hands(
            rules,
            [HandRecord.of(play_hand(hand, rules)) for hand in game["hands"]],
            [Note(*(note[key] for key in Note._fields)) for note in game.get("notes", ())],
            [FaultRecord(f["seat"], FaultKind(f["kind"]), f["message"]) for f in game["faults"]],
        )
        names = [one_line(game["bots"][seat]) for seat in range(rules.players)]
    return _FrameMaker(game_id, names, cards).frames(replay)


class _FrameMaker:
    def __init__(self, game_id: int, names: Sequence[str], cards: CardText) -> None:
        self._game_id = game_id
        self._names = names
        self._cards = cards
        self._name_width = min(max(map(cell_len, names)), _NAME_WIDTH)
        self._scores: Sequence[int] = [0] * len(names)

    def frames(self, replay: GameReplay) -> Iterator[Frame]:
        table = [Text(f"Game {self._game_id}", "bold"), *[Text()] * (len(self._names) + 1)]
        for hand in replay.hands:
            for frame in self._hand(hand):
                table = frame.lines[:-1]
                yield frame
        faults = [
            phrases.fault_line(self._names[fault.seat], fault.kind, fault.message)
            for fault in replay.faults
        ]
        result = "; ".join([headline(replay, self._names), *faults])
        yield Frame([*table, Text(result, "bold")], _RESULT_SECONDS)

    def _hand(self, hand: HandReplay) -> Iterator[Frame]:
        position = hand.dealt
        table = self._table(hand, position, position.holdings, hand.dealer)
        yield Frame([*table, Text(f"{self._names[hand.dealer]} deals")], 2 * _MOVE_SECONDS)
        for move in hand.moves:
            position = move.after
            caption = Text.assemble(f"{self._names[move.seat]} ", action(move, self._cards))
            if move.note:
                caption.append(f"  # {one_line(move.note)}", "italic yellow")
            table = self._table(hand, position, position.holdings, move.seat)
            yield Frame([*table, caption], _MOVE_SECONDS * (3 if move.note else 1))
        self._scores = hand.scores
        table = self._table(hand, position, hand.ending.holdings, hand.ending.scorer)
        yield Frame([*table, Text(phrases.how_it_ended(hand.ending, self._names))], _RESULT_SECONDS)

    def _table(
        self, hand: HandReplay, position: Position, holdings: Sequence[Holding], marked: int | None
    ) -> list[Text]:
        lines = [Text(f"Game {self._game_id}, hand {hand.number}", "bold")]
        for seat, holding in enumerate(holdings):
            name = Text(self._names[seat], "bold" if seat == marked else "")
            name.truncate(self._name_width, overflow="ellipsis", pad=True)
            line = Text.assemble(
                "> " if seat == marked else "  ",
                name,
                f" {self._scores[seat]:4}  ",
                self._cards.holding(holding),
                (f"  deadwood {holding.deadwood}", "dim"),
            )
            if holding.laid_off:
                line += Text.assemble((", laid off ", "dim"), self._cards.cards(holding.laid_off))
            lines.append(line)
        top = self._cards.card(position.top) if position.top else "empty"
        lines.append(
            Text.assemble(("  Pile ", "dim"), top, (f"  Stock {position.stock_size}", "dim"))
        )
        return lines
