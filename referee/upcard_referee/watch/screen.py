"""Fit the standings, a replay and the latest news to a terminal of any size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from upcard import Rules
from upcard.rules.masks import NAMES, NO_CARD
from upcard.rules.showdown import Spread, spread
from upcard_referee.records.game import HandRecord
from upcard_referee.records.replay import DEAL, Position, play_hands, positions, running_scores
from upcard_referee.reports.judge import play_hand
from upcard_referee.reports.log import phrases
from upcard_referee.reports.log.game_text import CardText, action, headline
from upcard_referee.reports.standings.model import Standings
from upcard_referee.reports.standings.terminal import standings_table
from upcard_referee.text import one_line
from upcard_referee.watch.feeds import Feed, News, Status, faults_in, understood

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
        yield Frame([*lines, Text(phrases.how_it_ended(verdict, names))], _RESULT_SECONDS)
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
