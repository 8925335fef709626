"""Sum up a bot's games: where its points went, and which of its decisions cost it most."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from upcard import Bot, Result, Rules
from upcard.rules.masks import NAMES, NO_CARD, cards_in
from upcard.rules.moves import DISCARD, DRAW, KNOCK, PASS, TAKE, VERBS
from upcard.rules.showdown import spread
from upcard_referee.records.game import GameRecord
from upcard_referee.records.replay import damage_named
from upcard_referee.stats.analysis.costs import (
    KINDS,
    Choice,
    Costs,
    Decision,
    Kind,
    decisions,
    habits_as_reference,
)
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.game import one_thread
from upcard_referee.stats.luck.style import NO_HABITS
from upcard_referee.stats.luck.turns import Played, replay
from upcard_referee.stats.ratings import Z95

Json = dict[str, Any]

POSITIONS = 5
_CANDIDATES = 6
"""For each kind of decision, this many of the costliest are valued again without hindsight."""
_LEAST_COST = 0.005
_ENDINGS = {
    Result.KNOCK: "knock",
    Result.GIN: "gin",
    Result.BIG_GIN: "gin",
    Result.UNDERCUT: "undercut",
    Result.WALL: "wall",
}


class _Game(NamedTuple):
    record: GameRecord
    seat: int
    played: Played
    differences: list[Decision]

    @property
    def opponent(self) -> int:
        return self.record.seats[1 - self.seat].bot


class _Mistake(NamedTuple):
    cost: float
    game: _Game
    decision: Decision


def findings(
    records: Sequence[GameRecord],
    bot: int,
    rules: Rules,
    reference: type[Bot],
    progress: Callable[[int, int], None],
) -> Json:
    """Return the `points`, `leaks` and `positions` of an analysis. docs/improving.md lists them."""
    games, decided = [], Counter[Kind]()
    habits: dict[int, Array] = defaultdict(lambda: NO_HABITS)
    by_game = np.zeros((len(KINDS), len(records)))
    mistakes: dict[Kind, list[_Mistake]] = {kind: [] for kind in KINDS}

    def costs_in(game: _Game) -> Costs:
        return Costs(game.played, game.seat, habits[game.opponent][:: 1 - 2 * game.seat], rules)

    with one_thread():
        for done, record in enumerate(records):
            progress(done, 2 * len(records))
            if record.packed_hands:
                seat = [each.bot for each in record.seats].index(bot)
                with damage_named(record):
                    played, made = (
                        replay(record.hands, rules),
                        decisions(record, rules, seat, reference),
                    )
                game = _Game(record, seat, played, [d for d in made if d.played != d.reference])
                seen = habits_as_reference(played, game.differences)[:: 1 - 2 * seat]
                habits[game.opponent] = habits[game.opponent] + seen
                decided.update(each.kind for each in made)
                games.append(game)
        for index, game in enumerate(games):
            progress(len(records) + index, 2 * len(records))
            if game.differences:
                real, shuffled = np.array(costs_in(game).in_hindsight(game.differences)).tolist()
                for decision, cost, again in zip(game.differences, real, shuffled, strict=True):
                    by_game[KINDS.index(decision.kind), index] += cost
                    # A choice that was bad only with the real cards was unlucky. But a random
                    # hand is too weak to say whether a knock was wise.
                    suspected = cost if decision.kind == "knock" else min(cost, again)
                    mistakes[decision.kind].append(_Mistake(suspected, game, decision))
        leaks = [
            _leak(kind, row, decided[kind], mistakes[kind])
            for kind, row in zip(KINDS, by_game, strict=True)
        ]
        leaks.sort(key=lambda leak: -leak["cost"])
        candidates = [
            _costliest([
                each._replace(cost=costs_in(each.game).as_seen(each.decision))
                for each in _costliest(mistakes[leak["decision"]])[:_CANDIDATES]
            ])
            for leak in leaks
        ]  # fmt: skip
    # The costliest kind gives the first example, and the rest go by their own cost.
    chosen = candidates[0][:1] + _costliest([*candidates[0][1:], *candidates[1], *candidates[2]])
    return {
        "points": _points(games, len(records), rules),
        "leaks": leaks,
        "positions": [_position(each) for each in chosen[:POSITIONS]],
    }


def _costliest(mistakes: list[_Mistake]) -> list[_Mistake]:
    """Sort them, and keep one for each hand, since a bot often repeats a mistake turn by turn."""
    by_hand: dict[tuple[int, int], _Mistake] = {}
    for each in sorted(mistakes, key=lambda each: -each.cost):
        if each.cost >= _LEAST_COST:
            by_hand.setdefault((each.game.record.id, each.decision.hand), each)
    return list(by_hand.values())


def _leak(kind: Kind, by_game: Array, decided: int, mistakes: list[_Mistake]) -> Json:
    games = len(by_game)
    error = Z95 * by_game.std(ddof=1) / math.sqrt(games) if games > 1 else None
    ways = Counter(_way_of_differing(each.decision) for each in mistakes)
    return {
        "decision": kind,
        "cost": round(float(by_game.sum()) / max(games, 1), 4) + 0.0,
        "error": None if error is None else round(float(error), 4),
        "decisions": decided,
        "differed": len(mistakes),
        "mostly": ways.most_common(1)[0][0] if ways else None,
    }


def _way_of_differing(decision: Decision) -> str:
    (action, card), (better, better_card) = decision.played, decision.reference
    if action < DISCARD:
        return "takes the discard" if action == TAKE else "leaves the discard"
    if action != better:
        return "knocks sooner" if action == KNOCK else "puts off a knock"
    if action == KNOCK:
        return "knocks with another card"
    hand = decision.view.hand.mask
    extra = spread(hand ^ 1 << card).deadwood - spread(hand ^ 1 << better_card).deadwood
    if not extra:
        return "throws an equal card"
    return "keeps more deadwood" if extra > 0 else "keeps less deadwood"


def _points(games: Sequence[_Game], count: int, rules: Rules) -> list[Json]:
    """Add up the hands that each kind of ending won for the bot, and for its opponents."""
    hands, points = Counter[tuple[str, bool]](), Counter[tuple[str, bool]]()
    for game in games:
        for ending in game.played.endings:
            if ending and ending.scorer is not None:
                key = _ENDINGS[ending.result], ending.scorer == game.seat
                hands[key] += 1
                points[key] += ending.points[ending.scorer]
    return [
        {
            "ending": ending,
            "hands_won": hands[ending, True],
            "hands_lost": hands[ending, False],
            "won": round(points[ending, True] / max(count, 1), 2),
            "lost": round(points[ending, False] / max(count, 1), 2),
        }
        for ending in dict.fromkeys(_ENDINGS.values())
        if ending != "wall" or rules.wall == "showdown"
    ]


def _position(mistake: _Mistake) -> Json:
    decision, view = mistake.decision, mistake.decision.view
    held = spread(view.hand.mask)
    loose = sorted(cards_in(held.cards - sum(held.melds)), key=lambda card: -(card % 13))

    def spelled(choice: Choice) -> str:
        action, card = choice
        if action in (PASS, TAKE, DRAW):
            return VERBS[action]
        return "big-gin" if card == NO_CARD else f"{VERBS[action]} {NAMES[card]}"

    return {
        "game": mistake.game.record.id,
        "seat": mistake.game.seat,
        "hand": decision.hand + 1,
        "move": decision.move + 1,
        "decision": decision.kind,
        "melds": [[NAMES[card] for card in cards_in(meld)] for meld in held.melds],
        "loose": [NAMES[card] for card in loose],
        "top_discard": str(view.top_discard),
        "stock_size": view.stock_size,
        "played": spelled(decision.played),
        "better": spelled(decision.reference),
        "cost": round(mistake.cost, 4),
    }
