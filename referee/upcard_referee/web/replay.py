"""Turn a game into the frames that the card table draws, so that the page needs no rules.

A replay in the short form that a report embeds, and that `expand-replay.js` turns into frames.

Building and compressing the frames of 1,000 games would take most of a report's time. This form
holds the moves, and the melds only where they change, so the page still needs no rules.
"""

from collections.abc import Sequence

from upcard import Outcome
from upcard.rules.game import Game, Tally
from upcard.rules.hand import Hand
from upcard.rules.melds import best_melds, meldable
from upcard.rules.moves import DISCARD, unpack
from upcard.rules.replay import play_kept
from upcard_referee.records.as_json import game_json
from upcard_referee.records.game import GameRecord, HandRecord
from upcard_referee.records.replay import (
    Ending,
    HandReplay,
    Holding,
    Position,
    as_seen_by,
    damage_named,
    replay_game,
)
from upcard_referee.store.game_list import ListedGame
from upcard_referee.store.luck import chances_of
from upcard_referee.store.viewing import seed_of
from upcard_referee.text import lines, one_line
from upcard_referee.web.reader import Json, NotFoundError, PageReader

_SPECTATOR = -1
"""A seat number that nobody has. Its view holds only what the whole table has seen."""


def logged_game(reader: PageReader, game_id: int) -> Json:
    """Return a game as `log --json` prints it."""
    record = reader.record(game_id)
    with damage_named(record):
        return game_json(record, reader.rules, reader.bots)


def replay(reader: PageReader, game_id: int) -> Json:
    record = reader.record(game_id)
    story = replay_game(record, reader.rules)
    builder = _FrameBuilder()
    hands = list(map(builder.hand, story.hands, as_seen_by(story, _SPECTATOR).hands))
    return {
        **game_facts(reader, record, story.tallies, reader.related_games(game_id)),
        "hands": hands,
        "holdings": [_fields(holding) for holding in builder.holdings],
    }


def chances(reader: PageReader, game_id: int) -> Json:
    """Return the first seat's chance to win after each move, and the luck of each card."""
    record = reader.record(game_id)
    if reader.rules.players != 2:
        raise NotFoundError("The chance to win is known only for games of two players.")
    with damage_named(record):
        return chances_of(reader.store, record)


def game_facts(
    reader: PageReader, record: GameRecord, tallies: Sequence[Tally], related: Sequence[ListedGame]
) -> Json:
    """Return all of a replay but its hands. `related` comes from `PageReader.related_games`."""
    own = next(game for game in related if game.id == record.id)
    best_of = reader.rules.best_of
    series = [game for game in related if best_of > 1 and game.contest == own.contest]
    seed = seed_of(reader.store, record.pairing)
    return {
        **reader.row(own),
        "faults": [
            {key: lines(value) if key != "seat" else value for key, value in each._asdict().items()}
            for each in record.faults
        ],
        # In a series, game N of every leg is dealt the same cards.
        "legs": [game.id for game in related if (game.id - record.id) % best_of == 0],
        "series_games": [game.id for game in series],
        "series_result": _series_result(series) if series else None,
        "seed": {"hash": seed.hash, "seed": seed.published},
        "tallies": [tally._asdict() for tally in tallies],
    }


def _series_result(games: Sequence[ListedGame]) -> Json:
    """Return each game's winner, each seat's wins and the winner, for a series that has ended."""
    winners = [game.winner for game in games]
    outcomes = [seat.contest_outcome for seat in games[-1].seats]
    return {
        "winners": winners,
        "wins": [winners.count(seat) for seat in range(len(outcomes))],
        "winner": outcomes.index(Outcome.WIN) if Outcome.WIN in outcomes else None,
    }


class _FrameBuilder:
    """Builds frames that refer to holdings by index, because a move changes only one holding."""

    def __init__(self) -> None:
        self.holdings: dict[Holding, int] = {}

    def hand(self, full: HandReplay, public: HandReplay) -> Json:
        frames = [self._position(full.dealt, public.dealt, None)]
        pile = [full.upcard]
        for move, seen in zip(full.moves, public.moves, strict=True):
            if top := move.after.top:
                pile[move.after.pile_size - 1 :] = [top]
            frames.append(
                {
                    "seat": move.seat,
                    "verb": move.verb,
                    "card": move.card,
                    "public_card": seen.card,
                    "note": one_line(move.note),
                    **self._position(move.after, seen.after, pile[-2] if pile[1:] else None),
                }
            )
        return {
            "dealer": full.dealer,
            "knock_limit": full.knock_limit,
            "multiplier": full.multiplier,
            "frames": frames,
            "ending": {**_fields(full.ending), **self._hands(full.ending, public.ending)},
            "scores": full.scores,
        }

    def _position(self, full: Position, public: Position, under: str | None) -> Json:
        hands = self._hands(full, public)
        return {**hands, "top": full.top, "under": under, "stock": full.stock_size}

    def _hands(self, full: Position | Ending, public: Position | Ending) -> Json:
        """Return each seat's cards as it sees them, and as the others do."""
        return {"holdings": self._numbers(full), "covered": self._numbers(public)}

    def _numbers(self, moment: Position | Ending) -> list[int]:
        return [self.holdings.setdefault(each, len(self.holdings)) for each in moment.holdings]


def _fields(part: Holding | Ending) -> Json:
    return {name: getattr(part, name) for name in part.__dataclass_fields__}


_DIGITS = "0123"
_UNPACKED = [unpack(move) for move in range(256)]


def compact_replay(reader: PageReader, game_id: int, related: Sequence[ListedGame]) -> Json:
    """`related` comes from `PageReader.related_games`. Sets of cards are given as bit masks."""
    record = reader.record(game_id)
    with damage_named(record):
        stored = record.hands
        game = Game(reader.rules, stored[0].dealer if stored else 0, lambda at: stored[at].deck)
        hands = [_play_hand(game, each) for each in stored]
        if record.faults:
            game.forfeit([fault.seat for fault in record.faults])
        for note in record.notes:
            hands[note.hand]["notes"][note.move] = one_line(note.text)
    return {**game_facts(reader, record, game.tallies, related), "compact_hands": hands}


def _play_hand(game: Game, stored: HandRecord) -> Json:
    hand = game.deal()
    dealt = [(cards, best_melds(cards)) for cards in hand.cards]
    stock = len(hand.stock)
    seats, new_melds = _play_moves(hand, stored)
    if hand.verdict is None:
        hand.forfeit()
    else:
        game.score_hand()
    verdict = hand.verdict
    assert verdict is not None
    return {
        "dealer": hand.dealer,
        "knock_limit": hand.knock_limit,
        "multiplier": hand.multiplier,
        "upcard": hand.upcard,
        "stock": stock,
        "dealt": dealt,
        "moves": stored.moves.hex(),
        "seats": "".join(seats),
        "new_melds": new_melds,
        "notes": {},
        "ending": {**verdict._asdict(), "points": verdict.points},
        "scores": list(game.scores),
    }


def _play_moves(hand: Hand, stored: HandRecord) -> tuple[list[str], dict[int, tuple[int, ...]]]:
    """Return the seat that made each move, and its melds after each move that changed them.

    The best melds depend only on the cards that can meld at all, which most moves leave alone.
    """
    seats, new_melds, knock_melds = [], {}, stored.melds
    can_meld = [meldable(cards) for cards in hand.cards]
    for index, move in enumerate(stored.moves):
        seat = hand.turn
        action, card = _UNPACKED[move]
        if action == DISCARD:
            hand.play(action, card)  # Half of all moves need none of the checks of `play_kept`.
        else:
            play_kept(hand, action, card, knock_melds)
        seats.append(_DIGITS[seat])
        cards = meldable(hand.held_by(seat))
        if cards != can_meld[seat]:
            can_meld[seat] = cards
            new_melds[index] = best_melds(cards)
    return seats, new_melds
