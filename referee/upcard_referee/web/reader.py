"""Read one snapshot of a tournament file for the pages, as one reader may see it.

A hand is sent as its moves, with a seat's melds only where they change, so that the page needs no
rules and a report stays small. `frames.js` makes the table's frames from it, for stored games and
for `upcard play` alike. Cards are numbers there, and sets of cards are masks.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from upcard.rules.game import Game, winner_of
from upcard.rules.hand import Hand
from upcard.rules.masks import BIT, DECK, NO_CARD
from upcard.rules.melds import best_melds, meldable
from upcard_referee.errors import InputError
from upcard_referee.records.as_json import game_json, result_json
from upcard_referee.records.game import Entry, GameRecord, Note
from upcard_referee.records.privacy import PUBLIC, Reader, bot_visible_to, visible_to
from upcard_referee.records.replay import replay, running_scores
from upcard_referee.store.game_list import (
    GameFilter,
    bot_ids,
    list_games,
    related_games,
    same_cards,
    seed_of,
    whole_game,
)
from upcard_referee.store.luck import chances_of
from upcard_referee.store.reader import Store, open_store
from upcard_referee.text import lines, one_line

Json = dict[str, Any]
_FAULT_TEXTS = "message", "detail", "position", "legal_moves"
FACE_DOWN = NO_CARD + 1
"""The card of a move that the reader did not see."""


class NotFoundError(InputError):
    """The file has no such game or bot."""


class PageReader:
    def __init__(self, store: Store, reader: Reader) -> None:
        self.store = store
        self.rules = store.conditions.rules
        self.bots = {id_: bot_visible_to(reader, bot) for id_, bot in store.bots().items()}
        self._reader = reader

    def versions(self, name: str) -> list[Entry]:
        """Return every version of the named bot, newest first."""
        found = [bot for bot in self.bots.values() if bot.name == name]
        try:
            found = found or [self.bots[id_] for id_ in bot_ids(self.store, name)]
        except InputError as error:
            raise NotFoundError(str(error)) from None
        return sorted(found, key=lambda bot: -bot.version)

    def bot(self, name: str, version: int | None = None) -> Entry:
        """Return a version of a bot: by default the one in play, or a withdrawn bot's last."""
        versions = self.versions(name)
        if version is None:
            return max(versions, key=lambda bot: bot.current)
        for bot in versions:
            if bot.version == version:
                return bot
        raise NotFoundError(f"{versions[0].name} has no version {version}.")

    def record(self, game_id: int) -> GameRecord:
        if game := whole_game(self.store, game_id):
            return visible_to(self._reader, game)
        raise NotFoundError(f"There is no game {game_id}, or it is not over yet.")

    def rows(
        self, wanted: GameFilter, limit: int, offset: int = 0, *, newest_first: bool = False
    ) -> list[Json]:
        games = list_games(
            self.store, wanted, newest_first=newest_first, limit=limit, offset=offset
        )
        return [self.row(game) for game in games]

    def row(self, game: GameRecord) -> Json:
        """Return a game as `log --json` prints it, without its hands and notes."""
        return {
            **result_json(game, self.rules, self.bots),
            "versions": [self.bots[seat.bot].version for seat in game.seats],
            "faults": [
                {"seat": fault.seat, "kind": fault.kind, "message": one_line(fault.message)}
                for fault in visible_to(self._reader, game).faults
            ],
        }

    def logged_game(self, game: int) -> Json:
        """Return a game as `log --json` prints it."""
        return game_json(self.record(game), self.rules, self.bots)

    def replay(self, game: int) -> Json:
        """Return all that the page of a game shows, but for its chart."""
        record, best_of = self.record(game), self.rules.best_of
        played, related = replay(record, self.rules), related_games(self.store, record)
        series = [each for each in related if best_of > 1 and each.contest == record.contest]
        seed = seed_of(self.store, record.pairing)
        published = seed.published if self._reader.graded_code is None else None
        return {
            **self.row(record),
            "faults": [
                {
                    **{key: lines(getattr(fault, key)) for key in _FAULT_TEXTS},
                    "seat": fault.seat,
                    "kind": fault.kind,
                    "withheld": not self._reader.is_owner(record.seats[fault.seat].bot),
                }
                for fault in record.faults
            ],
            "legs": same_cards(self.store, record),
            "series_games": [each.id for each in series],
            "series_result": _series_result(series) if series else None,
            "seed": {"hash": seed.hash, "seed": published},
            "tallies": [tally._asdict() for tally in played.tallies],
            "hands": hands_for_page(played, record.notes),
        }

    def chances(self, game: int) -> Json:
        """Return the first seat's chance to win after each move, and the luck of each card."""
        record = self.record(game)
        if self.rules.players != 2:
            raise NotFoundError("The chance to win is known only for games of two players.")
        return chances_of(self.store, record)


def _series_result(games: Sequence[GameRecord]) -> Json:
    """Return each game's winner, each seat's wins and the winner, for a series that has ended."""
    winners, seats = [game.winner for game in games], games[-1].seats
    return {
        "winners": winners,
        "wins": [winners.count(seat) for seat in range(len(seats))],
        "winner": winner_of([seat.contest_outcome for seat in seats if seat.contest_outcome]),
    }


@contextmanager
def read(path: Path, reader: Reader = PUBLIC) -> Iterator[PageReader]:
    with open_store(path) as store:
        yield PageReader(store, reader)


def hand_for_page(
    dealt: Sequence[int], seats: bytes, moves: bytes, notes: Mapping[int, str], **facts: Any
) -> dict[str, Any]:
    """`dealt` has 0 for a seat whose cards are hidden. `seats` and `moves` have a byte a move.

    The `facts` are the dealer, upcard, knock_limit, multiplier, ending and scores.
    """
    cards, new_melds = list(dealt), {}
    can_meld = list(map(meldable, cards))
    for index, (seat, move) in enumerate(zip(seats, moves, strict=True)):
        if dealt[seat]:
            cards[seat] ^= BIT[move & 63] & DECK
            # The best melds depend only on the cards that can meld, which most moves leave alone.
            if (now := meldable(cards[seat])) != can_meld[seat]:
                can_meld[seat], new_melds[index] = now, best_melds(now)
    return {
        **facts,
        "dealt": [(each, best_melds(each)) for each in dealt],
        "seats": "".join(map(str, seats)),
        "moves": moves.hex(),
        "new_melds": new_melds,
        "notes": notes,
    }


def hands_for_page(game: Game, notes: Sequence[Note]) -> list[dict[str, Any]]:
    """Return the hands of a game that `replay` has played."""
    hands = []
    for index, (hand, scores) in enumerate(running_scores(game)):
        assert hand.verdict
        hands.append(
            hand_for_page(
                Hand(hand.rules, hand.dealer, hand.deck).cards,
                hand.log[::3],
                hand.moves,
                {note.move: one_line(note.text) for note in notes if note.hand == index},
                dealer=hand.dealer,
                upcard=hand.upcard,
                knock_limit=hand.knock_limit,
                multiplier=hand.multiplier,
                ending={**hand.verdict._asdict(), "points": hand.verdict.points},
                scores=scores,
            )
        )
    return hands
