"""What every format works with: pairings, their contests, their results, and matches.

Every id follows from the schedule, and never from the order of play. Matches are worked out from
the pairings, and are not stored.
"""

from __future__ import annotations

import hmac
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import permutations
from typing import Literal, NamedTuple

from upcard.rules.deals import Deal
from upcard_referee.settings.conditions import Conditions

_shared_deal = lru_cache(maxsize=2048)(Deal)
"""A game asks for its deal when it starts and when it is recorded, and so do its other legs."""


class NewPairing(NamedTuple):
    """A pairing that is to be scheduled. The store gives it its id and its numbers."""

    bots: tuple[int, ...]
    contests: int
    round: int | None = None
    shared_deals: int | None = None


def whole_rotations(contests: int, players: int) -> int:
    """Round a number of contests up, so that every bot has every seat equally often."""
    return -(-contests // players) * players


@dataclass(frozen=True)
class Pairing:
    """The bots of one table, and the contests that they play."""

    id: int
    bots: tuple[int, ...]
    paired: bool
    """Whether each deal is played once in every rotation of the seats."""
    contests: int
    first_contest: int
    first_pair: int
    seed_id: int
    seed: bytes = field(repr=False)
    """The secret seed. It is empty in a download from an arena until it is published."""
    round: int | None = None
    """The round of a Swiss or knock-out tournament, counted from 1."""
    shared_deals: int | None = None
    """Pairings with the same seed and the same number here get the same deals, and are unpaired.

    The number takes the place of the pairing's id when the deals are derived.
    """
    chosen_seed: bool = False
    """Whether the user gave the seed, and so wants the same cards every time."""
    redeal: int = 0
    """Any number but 0 gives other cards. It is stored with each game; see `dealt_again`."""

    @property
    def legs(self) -> int:
        return len(self.bots) if self.paired else 1

    @property
    def can_be_dealt_again(self) -> bool:
        """Deals that are meant to be repeated keep their cards after an interruption."""
        return not (self.paired or self.chosen_seed) and self.shared_deals is None

    def contest(self, index: int) -> Contest:
        return Contest(self, index)

    def game_span(self, first: int, stop: int, best_of: int) -> tuple[int, int]:
        """Return the first and the last game id of the contests from `first` to before `stop`."""
        return self.contest(first).game_id(0, best_of), self.contest(stop).game_id(0, best_of) - 1


def dealt_again(pairings: Iterable[Pairing]) -> list[Pairing]:
    """Give interrupted pairings other cards, since a bot may remember the games that were open.

    The number is random, so that it differs from every earlier one, even if none was stored.
    """
    number = 1 + secrets.randbelow(10**9)
    return [replace(each, redeal=number) if each.can_be_dealt_again else each for each in pairings]


class Contest(NamedTuple):
    """The unit that `--games` and the standings count: one game, or a series under `best_of`."""

    pairing: Pairing
    place: int
    """The contest's index in its pairing, counted from 0."""

    @property
    def number(self) -> int:
        return self.pairing.first_contest + self.place

    @property
    def leg(self) -> int:
        return self.place % self.pairing.legs

    @property
    def pair(self) -> int | None:
        pairing = self.pairing
        return pairing.first_pair + self.place // pairing.legs if pairing.paired else None

    @property
    def bots(self) -> tuple[int, ...]:
        """The bots in seat order. After each full rotation they sit in another order."""
        first, *others = self.pairing.bots
        rotation, turn = divmod(self.place, len(self.pairing.bots))
        orders = list(permutations(others))
        order = (first, *orders[rotation % len(orders)])
        return order[turn:] + order[:turn]

    def deal(self, game_in_series: int) -> Deal:
        pairing = self.pairing
        name = pairing.id if pairing.shared_deals is None else pairing.shared_deals
        seed = pairing.seed
        if pairing.redeal:
            seed = hmac.digest(seed, b"redeal %d" % pairing.redeal, "sha256")
        return _shared_deal(seed, name, self.place // pairing.legs, game_in_series)

    def game_id(self, game_in_series: int, best_of: int) -> int:
        """Return a game's id. A series that ends early leaves the rest of its ids unused."""
        return (self.number - 1) * best_of + game_in_series + 1


class Tally(NamedTuple):
    """What one bot did in some games. Its sums are whole numbers, so that ties are exact."""

    contests: int = 0
    """A contest is a game or, under `best_of`, a series. Wins, draws and forfeits count them."""
    wins: int = 0
    draws: int = 0
    points: int = 0
    """The sum of its totals, which include the bonuses."""
    forfeits: int = 0
    lead: int = 0
    """Its total less each opponent's, summed over opponents and games."""
    opponents: int = 0
    """The number of opponents, summed over contests."""
    games: int = 0
    games_won: int = 0
    hands: int = 0
    decisions: int = 0
    """The hands and the decisions are those of the whole table."""
    hands_won: int = 0
    knocks: int = 0
    gins: int = 0
    undercuts: int = 0
    answers: int = 0
    thinking: float = 0.0
    longest_wait: float = 0.0

    @staticmethod
    def of_all(parts: Sequence[Tally]) -> Tally:
        *sums, waits = zip(Tally(), *parts, strict=True)
        return Tally._make([*map(sum, sums), max(waits)])

    @property
    def losses(self) -> int:
        return self.contests - self.wins - self.draws

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / (self.contests or 1)

    @property
    def margin(self) -> float:
        return self.lead / (self.opponents or 1)


Scores = Mapping[tuple[int, int], Tally]
"""By the ids of a pairing and a bot. A pairing with no stored game has none."""


@dataclass(frozen=True)
class Results:
    conditions: Conditions
    bots: Sequence[int]
    """The current bots' ids, in the order of entry. A replacement has the place of the old bot."""
    pairings: Sequence[Pairing] = ()
    """All that have been scheduled, including those of bots that were replaced."""
    scores: Callable[[], Scores] = dict
    """This is a function because it reads every game, and only some formats need it."""

    @property
    def players(self) -> int:
        return self.conditions.rules.players

    @property
    def contests_a_pairing(self) -> int:
        return whole_rotations(self.conditions.games, self.players)


DecidedBy = Literal["games", "points", "play-off", "seed", "bye", "forfeit"]


class Match(NamedTuple):
    """What two bots played against each other in one round, or one bot's bye."""

    bots: tuple[int, ...]
    pairings: Sequence[Pairing] = ()
    """The match itself, then its play-offs."""
    scores: tuple[float, ...] = ()
    """For each bot, the contests that it won. A draw counts half."""
    points: tuple[int, ...] = ()
    finished: bool = False
    winner: int | None = None
    decided_by: DecidedBy | None = None
    """With "forfeit", both bots forfeited every game, and there is no winner."""

    @property
    def is_double_forfeit(self) -> bool:
        """A stored match that went to play-offs all the same is decided as it was then."""
        return self.decided_by == "forfeit" and len(self.pairings) == 1


Round = list[Match]


def bye(bot: int | None = None) -> Match:
    """Without a bot, it is a place in a bracket that double forfeits have left empty."""
    return Match(() if bot is None else (bot,), finished=True, winner=bot, decided_by="bye")


def played_matches(results: Results) -> list[Round]:
    """Return the matches of each round that has begun, without byes. A tie has no winner."""
    rounds: dict[int, dict[tuple[int, ...], list[Pairing]]] = defaultdict(lambda: defaultdict(list))
    for pairing in results.pairings:
        rounds[pairing.round or 0][pairing.bots].append(pairing)
    return [
        [_match(results, each) for each in rounds[number].values()] for number in sorted(rounds)
    ]


def leader(bots: tuple[int, ...], values: Sequence[float]) -> int | None:
    """Return the one of two bots that has the higher value, or None if they are level."""
    return None if values[0] == values[1] else bots[values[1] > values[0]]


def _match(results: Results, pairings: list[Pairing]) -> Match:
    bots, stored = pairings[0].bots, results.scores()
    by_bot = [[stored.get((pairing.id, bot), Tally()) for pairing in pairings] for bot in bots]
    scores = tuple(sum(each.wins + each.draws / 2 for each in own) for own in by_bot)
    points = tuple(sum(each.points for each in own) for own in by_bot)
    finished = sum(each.contests for each in by_bot[0]) == sum(each.contests for each in pairings)
    if finished and not any(scores):
        return Match(bots, pairings, scores, points, True, None, "forfeit")
    by_points = results.conditions.rank_by == "points"
    winner = leader(bots, points if by_points else scores) if finished else None
    how: DecidedBy = "play-off" if len(pairings) > 1 else "points" if by_points else "games"
    return Match(bots, pairings, scores, points, finished, winner, None if winner is None else how)
