"""The analysis of one bot, as plain data: its luck, its points and its costliest decisions."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from statistics import stdev
from typing import Any, NamedTuple

from upcard import Bot, Result, Rules
from upcard.bots import HOUSE_NAMES, Expert
from upcard.rules.masks import NAMES, NO_CARD, cards_in
from upcard.rules.moves import DISCARD, KNOCK, TAKE, VERBS
from upcard.rules.showdown import spread
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.replay import damage_named
from upcard_referee.reports.analysis import costs
from upcard_referee.reports.analysis.costs import KINDS, Choice, ComparedGame, Decision, Kind
from upcard_referee.reports.game_text import loose_cards
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.stats.luck.game import GAMES_A_BATCH, one_thread
from upcard_referee.stats.luck.turns import replay
from upcard_referee.stats.ratings import Z95
from upcard_referee.stats.skill import SkillSums, require_two_players
from upcard_referee.store.luck import Progress, skill_sums
from upcard_referee.store.reader import Store

Json = dict[str, Any]

GAMES = 200
POSITIONS = 5
_LEAST_COST = 0.01
_SURE = 3
"""A position is shown only if its cost is this many standard errors."""
_ENDINGS = {
    Result.KNOCK: "knock",
    Result.GIN: "gin",
    Result.BIG_GIN: "gin",
    Result.UNDERCUT: "undercut",
    Result.WALL: "wall",
}


class _Mistake(NamedTuple):
    cost: float
    game: ComparedGame
    decision: Decision
    error: float = 0.0


def sample_of(store: Store, bot: Entry, games: int = GAMES) -> dict[Pairing, int]:
    """Choose a sample of the games: the first ones of each pairing, in whole pairs.

    Returns the number of contests to take from each pairing.
    """
    best_of, done = store.conditions.rules.best_of, store.contests_done()
    pairings = _pairings(store, bot, done)
    pairs = max(1, games // (2 * best_of))
    if len(pairings) > pairs:
        pairings = [pairings[place * len(pairings) // pairs] for place in range(pairs)]
    sample = {}
    for place, pairing in enumerate(sorted(pairings, key=lambda each: done[each.id])):
        sample[pairing] = min(done[pairing.id], 2 * (pairs // (len(pairings) - place)))
        pairs -= sample[pairing] // 2
    return {pairing: sample[pairing] for pairing in pairings}


def analyze(
    store: Store,
    bot: Entry,
    reference: type[Bot] = Expert,
    games: int = GAMES,
    *,
    reference_name: str = "expert",
    all_luck: bool = True,
    progress: Progress = lambda done, total: None,
) -> dict[str, Any]:
    """Compare decisions in about `games` games.

    The scores are over all the bot's games, or without `all_luck` over only those.
    """
    rules = store.conditions.rules
    require_two_players(rules)
    sample, done = sample_of(store, bot, games), store.contests_done()
    pairings = _pairings(store, bot, done)
    scored = {each: done[each.id] for each in pairings} if all_luck else sample
    counted = {each.id: contests for each, contests in scored.items()}
    records: list[GameRecord] = []
    for pairing, contests in sample.items():
        first = pairing.contest(0).game_id(0, rules.best_of)
        records += store.games(first, first + contests * rules.best_of - 1)
    sums = skill_sums(store, counted, progress, first_contests=counted)
    house_bots = {id_: each.source for id_, each in store.bots().items() if each.kind == "house"}
    return {
        "bot": bot.name,
        "reference": reference_name,
        "best_of": rules.best_of,
        "stored_games": sum(done[each.id] for each in pairings),
        **_scores(list(sums.values()), bot.id),
        "analyzed_games": len(records),
        "forfeits": sum(game.seats[f.seat].bot == bot.id for game in records for f in game.faults),
        **findings(records, bot.id, rules, reference, house_bots, progress),
    }


def _pairings(store: Store, bot: Entry, done: dict[int, int]) -> list[Pairing]:
    """For a bot that is in play, take the games that the standings count, if there are any."""
    bots = store.bots()
    own = [each for each in store.pairings() if bot.id in each.bots and done.get(each.id)]
    return [each for each in own if all(bots[id_].current for id_ in each.bots)] or own


def _scores(pairings: Sequence[SkillSums], bot: int) -> dict[str, Any]:
    games = sum(each.contests for each in pairings)
    if not games:
        return {"games": 0, **dict.fromkeys(["score", "skill_score", "skill_error", "luck"])}
    score = sum(each.real[each.bots.index(bot)] for each in pairings) / games
    skill, error = SkillSums.combined(pairings, bot)
    scores = {"score": score, "skill_score": skill, "skill_error": error}
    return {"games": games, **scores, "luck": round(score - skill, 6) + 0.0}


def findings(
    records: Sequence[GameRecord],
    bot: int,
    rules: Rules,
    reference: type[Bot],
    house_bots: Mapping[int, str],
    progress: Progress,
) -> Json:
    """Return the `points`, `leaks` and `positions`. `progress` counts two steps a game."""
    by_opponent, decided = defaultdict[int, list[ComparedGame]](list), Counter[Kind]()
    for done, record in enumerate(records):
        progress(done, 2 * len(records))
        if record.packed_hands:
            seat = [each.bot for each in record.seats].index(bot)
            with damage_named(record):
                played = replay(record.hands, rules)
                made = list(costs.decisions(record, rules, seat, reference))
            game = ComparedGame(record, seat, played, [d for d in made if d.played != d.reference])
            by_opponent[game.opponent].append(game)
            decided.update(each.kind for each in made)

    ids, done = [record.id for record in records], len(records)
    by_game = {kind: dict.fromkeys(ids, 0.0) for kind in KINDS}
    mistakes: dict[Kind, list[_Mistake]] = {kind: [] for kind in KINDS}
    with one_thread():
        for games in by_opponent.values():
            habits = costs.habits_as_reference(games[:GAMES_A_BATCH])
            for start in range(0, len(games), GAMES_A_BATCH):
                batch = games[start : start + GAMES_A_BATCH]
                listed = [(game, each) for game in batch for each in game.differences]
                both = costs.costs_in_hindsight(batch, habits) if listed else ((), ())
                for (game, decision), cost, again in zip(listed, *both, strict=True):
                    by_game[decision.kind][game.record.id] += float(cost)
                    # A choice that was bad only with the real cards was unlucky. But a random
                    # hand is too weak to say whether a knock was wise.
                    suspected = cost if decision.kind == "knock" else min(cost, again)
                    mistakes[decision.kind].append(_Mistake(float(suspected), game, decision))
                progress(done := done + len(batch), 2 * len(records))
    leaks = [_leak(kind, by_game[kind], decided[kind], mistakes[kind]) for kind in KINDS]
    leaks.sort(key=lambda leak: -leak["cost"])
    # A house bot plays on quickly, and any other reference is stood in for by the strongest.
    player = HOUSE_NAMES.get(reference, "expert")
    suspects = [mistakes[each["decision"]] for each in leaks]
    shown = _confirmed(suspects, len(records), player, house_bots)
    compared = [game for games in by_opponent.values() for game in games]
    return {
        "points": _points(compared, len(records), rules),
        "leaks": leaks,
        "positions": [_position(each) for each in shown],
    }


def _confirmed(
    by_kind: Sequence[list[_Mistake]], games: int, player: str, house_bots: Mapping[int, str]
) -> list[_Mistake]:
    """Choose positions by a few play-outs, and keep those whose cost holds up on many new ones.

    The costs that are returned come from the new play-outs alone, so being chosen does not inflate
    them. An analysis of few games, as in a class's feedback, spends fewer play-outs.
    """
    suspects, tries, layouts = (8, 8, 300) if games > 40 else (3, 3, 160)
    rng = Random(0)

    def played_out(mistake: _Mistake, layouts: int) -> _Mistake:
        opponent = house_bots.get(mistake.game.opponent)
        cost, error = costs.cost_by_play_outs(mistake.decision, layouts, rng, player, opponent)
        return mistake._replace(cost=cost, error=error)

    first, *others = (
        _costliest([played_out(each, 40) for each in _costliest(mistakes)[:suspects]])
        for mistakes in by_kind
    )
    held: list[_Mistake] = []
    # The costliest kind gives the first example, and the rest go by their own cost.
    for chosen in (first[:1] + _costliest([*first[1:], *others[0], *others[1]]))[:tries]:
        if len(held) < POSITIONS:
            again = played_out(chosen, layouts)
            held += [again] * (again.cost > max(_LEAST_COST, _SURE * again.error))
    return held[:1] + _costliest(held[1:])


def _costliest(mistakes: list[_Mistake]) -> list[_Mistake]:
    """Sort them, and keep one for each hand, since a bot often repeats a mistake turn by turn."""
    by_hand: dict[tuple[int, int], _Mistake] = {}
    for each in sorted(mistakes, key=lambda each: -each.cost):
        if each.cost >= _LEAST_COST:
            by_hand.setdefault((each.game.record.id, each.decision.hand), each)
    return list(by_hand.values())


def _leak(kind: Kind, by_game: dict[int, float], decided: int, mistakes: list[_Mistake]) -> Json:
    games = len(by_game)
    error = Z95 * stdev(by_game.values()) / games**0.5 if games > 1 else None
    ways = Counter(_way_of_differing(each.decision) for each in mistakes)
    return {
        "decision": kind,
        "cost": round(sum(by_game.values()) / max(games, 1), 4) + 0.0,
        "error": None if error is None else round(error, 4),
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


def _points(games: Sequence[ComparedGame], count: int, rules: Rules) -> list[Json]:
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

    def spelled(choice: Choice) -> str:
        action, card = choice
        if action < DISCARD:
            return VERBS[action]
        return "big-gin" if card == NO_CARD else f"{VERBS[action]} {NAMES[card]}"

    return {
        "game": mistake.game.record.id,
        "seat": mistake.game.seat,
        "hand": decision.hand + 1,
        "move": decision.move + 1,
        "decision": decision.kind,
        "melds": [[NAMES[card] for card in cards_in(meld)] for meld in held.melds],
        "loose": loose_cards(held),
        "top_discard": str(view.top_discard),
        "stock_size": view.stock_size,
        "scores": [view.scores[view.seat], view.scores[1 - view.seat]],
        "played": spelled(decision.played),
        "better": spelled(decision.reference),
        "cost": round(mistake.cost, 4),
        "error": round(Z95 * mistake.error, 4),
    }
