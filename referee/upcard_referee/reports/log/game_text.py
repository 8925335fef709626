"""Write one game as text for the terminal, hand by hand.

Format cards for a terminal, with coloured suit symbols if it can show them.
"""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from upcard import Outcome, Rules
from upcard.rules.game import MOST_SCORELESS_HANDS
from upcard.rules.masks import SUIT_SYMBOLS, SUITS
from upcard_referee.records.game import FaultRecord
from upcard_referee.records.replay import GameReplay, HandReplay, Holding, Move
from upcard_referee.reports.log import phrases
from upcard_referee.text import lines, one_line, plural

_COLOURS = {"s": "", "c": "green", "d": "bright_blue", "h": "red"}
_SYMBOLS = dict(zip(SUITS, SUIT_SYMBOLS, strict=True))


class CardText:
    def __init__(self, console: Console) -> None:
        self.symbols = console.color_system is not None and console.encoding.startswith("utf")

    def card(self, name: str) -> Text:
        rank, suit = name[0], name[1]
        return Text(rank + (_SYMBOLS[suit] if self.symbols else suit), _COLOURS[suit])

    def cards(self, names: Iterable[str]) -> Text:
        return Text(" ").join(map(self.card, names))

    def holding(self, holding: Holding) -> Text:
        """Write the melds in brackets, then the deadwood. Cards that were laid off are left out."""
        groups = [Text.assemble("[", self.cards(meld), "]") for meld in holding.melds]
        groups += map(self.card, holding.loose)
        groups += [Text("??", "dim")] * holding.hidden
        return Text(" ").join(groups)


_ACTION_WIDTH = len("draws Ts, knocks on Ts")
_TALLY_ROWS = ("Score", "Line bonus", "Game bonus", "Shutout bonus", "Forfeit bonus")


def action(move: Move, cards: CardText) -> Text:
    """Describe a move, in words that follow the bot's name."""
    if move.verb == "pass":
        return Text("passes")
    if move.card is None:
        return Text("draws" if move.verb == "draw" else "knocks")
    verb = "knocks on" if move.verb == "knock" else f"{move.verb}s"
    return Text.assemble(f"{verb} ", cards.card(move.card))


class GameText:
    def __init__(self, console: Console, rules: Rules, names: Sequence[str]) -> None:
        self._rules = rules
        self._names = names
        self._cards = CardText(console)
        self._width = console.width
        self._name_width = max(map(cell_len, names))
        # The widest hand has eleven cards in three melds.
        self._hand_width = 3 * rules.hand_size + 2 + 2 * (rules.hand_size // 3)
        self._row_width = 2 + self._name_width + 2 + _ACTION_WIDTH + 2 + self._hand_width + 4

    def write(self, replay: GameReplay) -> Iterator[Text]:
        for hand in replay.hands:
            yield from self._hand(hand)
        for fault in replay.faults:
            yield from self._fault(fault, dealt=bool(replay.hands))
        yield from self._final_count(replay)

    def _hand(self, hand: HandReplay) -> Iterator[Text]:
        yield from self._heading(f"Hand {hand.number}")
        opening = Text.assemble(
            f"{self._names[hand.dealer]} deals and turns up ", self._cards.card(hand.upcard), "."
        )
        if self._rules.knock_limit == "upcard":
            limit = hand.knock_limit
            opening.append(f" A knock needs {f'{limit} or less' if limit else 'gin'}.")
        if hand.multiplier > 1:
            opening.append(" The spade doubles the points.")
        yield opening
        players = len(self._names)
        in_turn = [(hand.dealer + step) % players for step in range(1, players + 1)]
        for seat in in_turn:
            yield self._row(seat, Text("is dealt"), hand.dealt.holdings[seat])
        if hand.moves:
            yield Text()
        for turn in _turns(hand.moves):
            yield from self._turn(turn)
        yield Text()
        if hand.ending.shown:
            for seat in sorted(in_turn, key=lambda seat: seat != hand.ending.knocker):
                holding = hand.ending.holdings[seat]
                laid_off = Text.assemble("lays off ", self._cards.cards(holding.laid_off))
                yield self._row(seat, laid_off if holding.laid_off else Text("shows"), holding)
        yield Text(phrases.how_it_ended(hand.ending, self._names), "bold")
        scores = zip(self._names, hand.scores, strict=True)
        yield Text("Score: " + ", ".join(f"{name} {score}" for name, score in scores))

    def _turn(self, moves: Sequence[Move]) -> Iterator[Text]:
        last = moves[-1]
        did = Text(", ").join(action(move, self._cards) for move in moves)
        row = self._row(
            last.seat, did, None if last.verb == "pass" else last.after.holdings[last.seat]
        )
        below: list[Text] = []
        for move in moves:
            if move.note:
                about = f"{move.verb}: " if len(moves) > 1 else ""
                note = Text(f"# {about}{one_line(move.note)}", "italic yellow")
                if not below and row.cell_len + 2 + note.cell_len <= self._width:
                    row = Text.assemble(row, "  ", note)
                else:
                    below.append(Text.assemble(" " * (self._name_width + 4), note))
        yield row
        yield from below

    def _row(self, seat: int, did: Text, holding: Holding | None) -> Text:
        row = Text.assemble("  ", _padded(Text(self._names[seat]), self._name_width), "  ")
        if holding is None:
            return row + did
        row += _padded(did, _ACTION_WIDTH) + "  "
        if holding.deadwood is None:
            return row + self._cards.holding(holding)
        row += _padded(self._cards.holding(holding), self._hand_width)
        return row.append(f"{holding.deadwood:4}", "bold")

    def _fault(self, fault: FaultRecord, *, dealt: bool) -> Iterator[Text]:
        name = self._names[fault.seat]
        yield from self._heading(f"Fault: {fault.kind}")
        if fault.message:
            yield Text(f"{name} {one_line(fault.message)}", "bold red")
        yield Text(f"{name} forfeits the game{'' if dealt else ' before the deal'}.")
        for title, text in (
            ("Position", fault.position),
            ("Legal moves", fault.legal_moves),
            ("Traceback" if fault.detail.startswith("Traceback") else "Output", fault.detail),
        ):
            if text.strip():
                yield Text(f"{title}:", "bold")
                yield from (Text(f"  {line}") for line in lines(text.strip("\n")).split("\n"))

    def _final_count(self, replay: GameReplay) -> Iterator[Text]:
        yield from self._heading("Final count")
        if not replay.faults and max(replay.scores) < self._rules.target:
            yield Text(f"The game stops: nobody has scored for {MOST_SCORELESS_HANDS} hands.")
        rows: list[tuple[str, Sequence[object]]] = [("", self._names)]
        rows.append(("Hands won", replay.hands_won))
        for label, points in zip(_TALLY_ROWS, zip(*replay.tallies, strict=True), strict=True):
            if label == "Score":
                rows.append((label, replay.scores))
            elif any(points):
                each = f", {self._rules.line_bonus} a hand" if label == "Line bonus" else ""
                rows.append((label + each, [f"+{one}" if one else "" for one in points]))
        lost = [
            score - tally.score for score, tally in zip(replay.scores, replay.tallies, strict=True)
        ]
        if any(lost):
            rows.append(("Forfeited", [f"-{one}" if one else "" for one in lost]))
        rows.append(("Total", replay.totals))
        label_width = max(len(label) for label, _ in rows)
        for label, cells in rows:
            line = f"  {label:{label_width}}"
            for name, cell in zip(self._names, map(str, cells), strict=True):
                line += " " * (2 + max(cell_len(name), 6) - cell_len(cell)) + cell
            yield Text(line.rstrip(), "bold" if label in ("", "Total") else "")

    def _heading(self, title: str) -> Iterator[Text]:
        length = min(self._row_width, self._width) - len(title) - 1
        yield Text()
        yield Text.assemble(
            (title, "bold"), " ", (("─" if self._cards.symbols else "-") * length, "dim")
        )


def headline(replay: GameReplay, names: Sequence[str]) -> str:
    order = phrases.best_first(replay.outcomes, replay.scores)
    result = phrases.who_beat_whom(names, replay.outcomes, order)
    if replay.faults:
        return result + (
            " by forfeit" if Outcome.DRAW not in replay.outcomes else " after a forfeit"
        )
    return f"{result} {phrases.dashed(replay.scores, order)} in {plural(len(replay.hands), 'hand')}"


def _turns(moves: Sequence[Move]) -> Iterator[Sequence[Move]]:
    """Group moves into turns. A turn is a pass, or a draw with the discard that follows it."""
    at = 0
    while at < len(moves):
        length = 1 if moves[at].verb == "pass" else 2
        yield moves[at : at + length]
        at += length


def _padded(text: Text, width: int) -> Text:
    return text + " " * (width - text.cell_len)
