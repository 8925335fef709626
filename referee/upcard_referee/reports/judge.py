"""`upcard judge`: score each hand in a stream of JSON lines, or say why it is illegal.

Anyone may have written the JSON, so `play_hand` checks every field and every move.
"""

import codecs
import io
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from upcard import IllegalMoveError, Result, Rules
from upcard.rules.cards import parse_card, parse_cards
from upcard.rules.hand import Hand, play_kept
from upcard.rules.masks import BIT, DECK, NAMES, NO_CARD, spell
from upcard.rules.moves import DISCARD, PASS, VERBS
from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.records.as_json import hand_json
from upcard_referee.text import command_line

LINE_LENGTH = 4 * MIB
_ACTIONS = {verb: action for action, verb in VERBS.items()}
_Parsed = TypeVar("_Parsed")


def play_hand(given: Any, rules: Rules) -> Hand:
    """Return the hand played to its end, or raise ValueError. Its `hands` give the seats."""
    if not isinstance(given, dict):
        raise ValueError(f"expected a hand as a JSON object, not {_shown(given)}")
    fields = {key.strip().lower(): value for key, value in given.items()}
    if missing := [key for key in ("hands", "upcard", "stock", "moves") if key not in fields]:
        raise ValueError(f"the hand has no {', '.join(missing)}")
    hand = _deal(fields, rules)
    melds = fields.get("knocker_melds")
    if melds is not None:
        melds = _list(melds, "knocker_melds")
        melds = [_mask(_cards(meld, "knocker_melds"), "a meld") for meld in melds]
    for number, move in enumerate(_list(fields["moves"], "moves"), 1):
        try:
            _play(hand, move, melds)
        except ValueError as error:
            raise ValueError(f"move {number}, {_shown(move)}: {error}") from None
    if hand.verdict is None:
        if fields.get("result") != Result.FORFEIT:
            raise ValueError(f"the moves stop before the hand ends: seat {hand.turn} is to play")
        hand.forfeit()
    return hand


def _deal(fields: dict[str, Any], rules: Rules) -> Hand:
    hands = [_cards(cards, "hands") for cards in _list(fields["hands"], "hands")]
    players = len(hands)
    if not 2 <= players <= 4:
        raise ValueError(f"hands must hold the cards of 2 to 4 seats, not {players}")
    if rules.players not in (2, players):
        raise ValueError(
            f"the rules are for {rules.players} players, but there are {players} hands"
        )
    rules = replace(rules, players=players)
    for seat, cards in enumerate(hands):
        if len(cards) != rules.hand_size:
            raise ValueError(f"seat {seat} must be dealt {rules.hand_size} cards, not {len(cards)}")
    upcard = _parsed(parse_card, fields["upcard"], "upcard")
    deck = [*chain(*hands), upcard, *_cards(fields["stock"], "stock")]
    if absent := DECK - _mask(deck, "the deal"):
        raise ValueError(f"the deal lacks {spell(absent)}: the stock must hold all the other cards")
    dealer = fields.get("dealer")
    dealer = players - 1 if dealer is None else _seat(dealer, players, "dealer")
    return Hand(rules, dealer, bytes(deck))


def _play(hand: Hand, move: Any, melds: list[int] | None) -> None:
    if not isinstance(move, list) or len(move) not in (2, 3):
        raise ValueError("a move is [seat, verb, card]")
    seat = _seat(move[0], len(hand.cards), "seat")
    action = _ACTIONS.get(move[1].strip().lower()) if isinstance(move[1], str) else None
    if action is None:
        raise ValueError(f"the verb must be one of {', '.join(_ACTIONS)}")
    card = NO_CARD if move[2:] in ([], [None], [""]) else _parsed(parse_card, move[2], "the card")
    if hand.verdict is None and seat != hand.turn:
        raise ValueError(f"seat {seat} moved on seat {hand.turn}'s turn")
    if action == PASS and card != NO_CARD:
        raise ValueError("a pass has no card")
    if action == DISCARD and card == NO_CARD:
        raise ValueError("a discard needs a card")
    try:
        play_kept(hand, action, card, melds)
    except IllegalMoveError as error:
        raise ValueError(f"seat {seat} {error}") from None


def _seat(value: Any, players: int, what: str) -> int:
    numbers = [str(seat) for seat in range(players)]
    if isinstance(value, str | int | float) and str(value).removesuffix(".0").strip() in numbers:
        return int(float(value))
    raise ValueError(f"the {what} must be a number from 0 to {players - 1}, not {_shown(value)}")


def _list(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{what} must be a list, not {_shown(value)}")
    return value


def _cards(value: Any, what: str) -> list[int]:
    if isinstance(value, list):
        return [_parsed(parse_card, each, what) for each in value]
    return _parsed(parse_cards, value, what)


def _parsed(parse: Callable[[str], _Parsed], value: Any, what: str) -> _Parsed:
    if not isinstance(value, str):
        raise ValueError(f'{what}: cards are written as text, such as "Ts", not {_shown(value)}')
    try:
        return parse(value)
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None


def _mask(cards: list[int], what: str) -> int:
    if twice := [NAMES[card] for card, count in Counter(cards).items() if count > 1]:
        raise ValueError(f"{what} has {' '.join(twice)} more than once")
    return sum(BIT[card] for card in cards)


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 40 else f"{text[:37]}..."


def judge_file(path: Path, rules: Rules) -> int:
    """Print each verdict as soon as its line is read. Returns the number of errors."""
    try:
        source: Any = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    errors = 0
    with source as stream:
        start = stream.peek(16)
        if start.startswith(b"SQLite format 3\0"):
            verify = command_line("upcard", "verify", path)
            raise InputError(f"{path} is not JSON lines. To check a tournament file: {verify}")
        wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = io.TextIOWrapper(stream, "utf-16" if wide else "utf-8", errors="replace")
        for number, line in enumerate(_lines(text), 1):
            for verdict in judge_line(line, rules):
                if "error" in verdict:
                    errors += 1
                    verdict["line"] = number
                print(json.dumps(verdict), flush=True)
    return errors


def judge_line(line: str, rules: Rules) -> list[dict[str, Any]]:
    """Return a verdict for each hand on the line, which may be a game from `log --json`."""
    if len(line) > LINE_LENGTH:
        return [{"error": f"the line is longer than {LINE_LENGTH:,} characters"}]
    line = line.replace("\ufeff", "").replace("\u00a0", " ").strip()
    if not line:
        return []
    try:
        given = json.loads(line)
        is_game = isinstance(given, dict) and "bots" in given and "moves" not in given
        hands = given["hands"] if is_game and isinstance(given.get("hands"), list) else [given]
        return [_verdict(hand, rules) for hand in hands]
    except json.JSONDecodeError as error:
        problem = f"{error.msg} at column {error.colno}"
    except (ValueError, RecursionError):
        problem = "a number is too long, or lists are nested too deep"
    return [{"error": f"not JSON ({problem}): write each hand as one object on one line"}]


def _verdict(given: Any, rules: Rules) -> dict[str, Any]:
    try:
        hand = play_hand(given, rules)
    except ValueError as error:
        return {"error": str(error)}
    size = hand.rules.hand_size
    as_given = [hand.deck[seat * size :][:size] for seat in range(len(hand.cards))]
    return hand_json(hand) | {"hands": [" ".join(NAMES[c] for c in each) for each in as_given]}


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    """Yield the lines. One that is too long is cut just past the limit, to bound the memory."""
    while line := text.readline(LINE_LENGTH + 1):
        yield line.removesuffix("\n")
        while line and not line.endswith("\n"):
            line = text.readline(LINE_LENGTH)
