"""Put results into words, and write one game as text for the terminal, hand by hand.

Every `names` argument is in seat order, and safe to print.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from operator import sub

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from upcard import Outcome, Result, Rules
from upcard.rules.game import MOST_SCORELESS_HANDS, Game
from upcard.rules.hand import MOST_TURNS, Hand
from upcard.rules.masks import NAMES, NO_CARD, SUIT_SYMBOLS, SUITS, cards_in
from upcard.rules.moves import DRAW, KNOCK, PASS, VERBS
from upcard.rules.showdown import Spread, Verdict, spread
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.records.privacy import Reader, position_visible_to
from upcard_referee.records.replay import Position, positions, running_scores
from upcard_referee.text import lines, one_line, plural

_BONUSES = {Result.GIN: "gin", Result.BIG_GIN: "big gin", Result.UNDERCUT: "the undercut"}


def bot_labels(bots: Mapping[int, Entry]) -> dict[int, str]:
    """Return the bots' names by id. A name gets its version if the file holds several."""
    versions = Counter(bot.name for bot in bots.values())
    return {
        id_: one_line(bot.name) + (f" v{bot.version}" if versions[bot.name] > 1 else "")
        for id_, bot in bots.items()
    }


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def who_beat_whom(
    names: Sequence[str], outcomes: Sequence[str], scores: Sequence[int]
) -> tuple[str, list[int]]:
    """Return the words, and the seats in their order: the winners first, and then by score."""
    order = sorted(range(len(scores)), key=lambda at: (outcomes[at] == Outcome.LOSS, -scores[at]))
    ahead = [names[seat] for seat in order if outcomes[seat] != Outcome.LOSS]
    behind = [names[seat] for seat in order if outcomes[seat] == Outcome.LOSS]
    if not ahead:
        return f"{listed(behind)} {'both' if len(behind) == 2 else 'all'} lost", order
    if len(ahead) == 1:
        return f"{ahead[0]} beat {listed(behind)}", order
    return f"{listed(ahead)} drew" + (f" ahead of {listed(behind)}" if behind else ""), order


def dashed(numbers: Sequence[int], order: Sequence[int]) -> str:
    return "-".join(str(numbers[seat]) for seat in order)


def headline(game: Game, names: Sequence[str]) -> str:
    result, order = who_beat_whom(names, game.outcomes, game.scores)
    if game.at_fault:
        return result + (" by forfeit" if Outcome.DRAW not in game.outcomes else " after a forfeit")
    return f"{result} {dashed(game.scores, order)} in {plural(len(game.hands), 'hand')}"


def fault_line(name: str, kind: str, message: str | None) -> str:
    return one_line(f"{name} {message or 'forfeited'} ({kind})")


def how_it_ended(ending: Verdict, names: Sequence[str]) -> str:
    """Say what ended a hand, and how its points add up."""
    if ending.result is Result.FORFEIT:
        return "A fault ends the game here."
    if ending.result is Result.STALLED:
        return f"The hand is dead after {MOST_TURNS} turns. Nobody scores."
    if ending.knocker is None:
        event = "The stock is down to two cards"
        event += ", so all show their hands." if ending.shown else ", so the hand is dead."
    else:
        knocker = names[ending.knocker]
        knocks = f"{knocker} knocks with {ending.spreads[ending.knocker].deadwood}"
        event = {
            Result.GIN: f"{knocker} goes gin.",
            Result.BIG_GIN: f"{knocker} goes big gin.",
            Result.UNDERCUT: f"{knocks} and is undercut.",
            Result.TIE: f"{knocks} and is matched.",
        }.get(ending.result, f"{knocks}.")
    if ending.scorer is None:
        return f"{event} Nobody scores."
    if ending.scorer == ending.knocker:
        return f"{event[:-1]} and scores {_sum(ending, ending.scorer)}."
    return f"{event} {names[ending.scorer]} scores {_sum(ending, ending.scorer)}."


def _sum(ending: Verdict, scorer: int) -> str:
    counts = [spread.deadwood for spread in ending.spreads]
    own = counts[scorer]
    paying = [seat for seat in range(len(counts)) if seat != scorer]
    if ending.result is Result.UNDERCUT and ending.knocker is not None:
        paying = [ending.knocker]
    terms = [f"{counts[seat]} - {own}" if own else f"{counts[seat]}" for seat in paying]
    if own and len(terms) + bool(ending.bonus) > 1:
        terms = [f"({term})" for term in terms]
    if ending.bonus:
        terms.append(f"{ending.bonus} for {_BONUSES[ending.result]}")
    working = " + ".join(terms)
    plain = ending.difference + ending.bonus
    text = working if working == str(plain) else f"{working} = {plain}"
    if ending.multiplier > 1:
        text += f", doubled for the spade to {ending.points[scorer]}"
    return text


_COLOURS = {"s": "", "c": "green", "d": "bright_blue", "h": "red"}
_SYMBOLS = dict(zip(SUITS, SUIT_SYMBOLS, strict=True))


def loose_cards(held: Spread) -> list[str]:
    """Name the cards that count as deadwood, the highest first."""
    loose = cards_in(held.cards - held.laid_off - sum(held.melds))
    return [NAMES[card] for card in sorted(loose, key=lambda card: -(card % 13))]


class CardText:
    """Writes cards with coloured suit symbols, if the terminal can show them."""

    def __init__(self, console: Console) -> None:
        self.symbols = console.color_system is not None and console.encoding.startswith("utf")

    def card(self, name: str) -> Text:
        rank, suit = name[0], name[1]
        return Text(rank + (_SYMBOLS[suit] if self.symbols else suit), _COLOURS[suit])

    def mask(self, cards: int) -> Text:
        return Text(" ").join(self.card(NAMES[card]) for card in cards_in(cards))

    def holding(self, held: Spread) -> Text:
        """Write the melds in brackets, then the deadwood. Cards that were laid off are left out."""
        groups = [Text.assemble("[", self.mask(meld), "]") for meld in held.melds]
        return Text(" ").join([*groups, *map(self.card, loose_cards(held))])


_ACTION_WIDTH = len("draws Ts, knocks on Ts")


def action(move: Position, cards: CardText) -> Text:
    """Describe a move, in words that follow the bot's name."""
    if move.card == NO_CARD:
        return Text({PASS: "passes", DRAW: "draws", KNOCK: "knocks"}[move.action])
    verb = "knocks on" if move.action == KNOCK else f"{VERBS[move.action]}s"
    return Text.assemble(f"{verb} ", cards.card(NAMES[move.card]))


class GameText:
    def __init__(
        self, console: Console, rules: Rules, names: Sequence[str], reader: Reader
    ) -> None:
        self._reader = reader
        self._rules = rules
        self._names = names
        self._cards = CardText(console)
        self._width = console.width
        self._name_width = max(map(cell_len, names))
        # The widest hand has eleven cards in three melds.
        self._hand_width = 3 * rules.hand_size + 2 + 2 * (rules.hand_size // 3)
        self._row_width = 2 + self._name_width + 2 + _ACTION_WIDTH + 2 + self._hand_width + 4

    def write(self, game: Game, record: GameRecord) -> Iterator[Text]:
        for index, (hand, scores) in enumerate(running_scores(game)):
            yield from self._heading(f"Hand {index + 1}")
            notes = {note.move: note.text for note in record.notes if note.hand == index}
            yield from self._hand(hand, notes)
            named = zip(self._names, scores, strict=True)
            yield Text("Score: " + ", ".join(f"{name} {score}" for name, score in named))
        for fault in record.faults:
            yield from self._fault(fault, dealt=bool(game.hands))
        yield from self._final_count(game)

    def _hand(self, hand: Hand, notes: Mapping[int, str]) -> Iterator[Text]:
        dealt, *moves = (position_visible_to(self._reader, each) for each in positions(hand))
        upcard = self._cards.card(NAMES[hand.upcard])
        opening = Text.assemble(f"{self._names[hand.dealer]} deals and turns up ", upcard, ".")
        if self._rules.knock_limit == "upcard":
            limit = hand.knock_limit
            opening.append(f" A knock needs {f'{limit} or less' if limit else 'gin'}.")
        if hand.multiplier > 1:
            opening.append(" The spade doubles the points.")
        yield opening
        players = len(self._names)
        in_turn = [(hand.dealer + step) % players for step in range(1, players + 1)]
        for seat in in_turn:
            yield self._row(seat, Text("is dealt"), self._held(dealt, seat))
        if moves:
            yield Text()
        at = 0
        while at < len(moves):  # A turn is a pass, or a draw with the discard that follows it.
            length = 1 if moves[at].action == PASS else 2
            yield from self._turn(moves[at : at + length], [notes.get(at), notes.get(at + 1)])
            at += length
        yield Text()
        verdict = hand.verdict
        assert verdict
        for seat in sorted(in_turn, key=lambda seat: seat != verdict.knocker) * verdict.shown:
            held = verdict.spreads[seat]
            laid_off = Text.assemble("lays off ", self._cards.mask(held.laid_off))
            yield self._row(seat, laid_off if held.laid_off else Text("shows"), self._shown(held))
        yield Text(how_it_ended(verdict, self._names), "bold")

    def _turn(self, moves: Sequence[Position], notes: Sequence[str | None]) -> Iterator[Text]:
        last = moves[-1]
        did = Text(", ").join(action(move, self._cards) for move in moves)
        row = self._row(
            last.seat, did, None if last.action == PASS else self._held(last, last.seat)
        )
        below: list[Text] = []
        for move, text in zip(moves, notes, strict=False):
            if text:
                about = f"{VERBS[move.action]}: " if len(moves) > 1 else ""
                note = Text(f"# {about}{one_line(text)}", "italic yellow")
                if not below and row.cell_len + 2 + note.cell_len <= self._width:
                    row = Text.assemble(row, "  ", note)
                else:
                    below.append(Text.assemble(" " * (self._name_width + 4), note))
        yield row
        yield from below

    def _row(self, seat: int, did: Text, held: Text | None) -> Text:
        row = Text.assemble("  ", _padded(Text(self._names[seat]), self._name_width), "  ")
        return row + did if held is None else row + _padded(did, _ACTION_WIDTH) + "  " + held

    def _held(self, position: Position, seat: int) -> Text:
        cards = position.cards[seat]
        if self._reader.seat in (None, seat):
            return self._shown(spread(cards))
        backs = [Text("??", "dim")] * position.hidden[seat]
        return Text(" ").join([self._cards.mask(cards), *backs] if cards else backs)

    def _shown(self, held: Spread) -> Text:
        cards = _padded(self._cards.holding(held), self._hand_width)
        return cards.append(f"{held.deadwood:4}", "bold")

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

    def _final_count(self, game: Game) -> Iterator[Text]:
        yield from self._heading("Final count")
        if not game.at_fault and max(game.scores) < self._rules.target:
            yield Text(f"The game stops: nobody has scored for {MOST_SCORELESS_HANDS} hands.")
        rows: dict[str, Sequence[object]] = {"": self._names}
        rows |= {"Hands won": game.hands_won, "Score": game.scores}
        kept, *bonuses = zip(*game.tallies, strict=True)
        line_bonus = f"Line bonus, {self._rules.line_bonus} a hand"
        labels = line_bonus, "Game bonus", "Shutout bonus", "Forfeit bonus"
        for label, points in zip(labels, bonuses, strict=True):
            if any(points):
                rows[label] = [f"+{one}" if one else "" for one in points]
        if any(lost := list(map(sub, game.scores, kept))):
            rows["Forfeited"] = [f"-{one}" if one else "" for one in lost]
        rows["Total"] = game.totals
        label_width = max(map(len, rows))
        widths = [2 + max(cell_len(name), 6) for name in self._names]
        for label, cells in rows.items():
            line = f"  {label:{label_width}}" + "".join(map(flush_right, map(str, cells), widths))
            yield Text(line.rstrip(), "bold" if label in ("", "Total") else "")

    def _heading(self, title: str) -> Iterator[Text]:
        length = min(self._row_width, self._width) - len(title) - 1
        yield Text()
        yield Text.assemble(
            (title, "bold"), " ", (("─" if self._cards.symbols else "-") * length, "dim")
        )


def flush_right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _padded(text: Text, width: int) -> Text:
    return text + " " * (width - text.cell_len)
