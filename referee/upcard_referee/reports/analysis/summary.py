"""The analysis of one bot in a file, as plain data. docs/improving.md describes each field."""

from collections.abc import Sequence
from typing import Any

from upcard import Bot
from upcard.bots import Expert
from upcard_referee.records.game import Entry
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.stats.skill import SkillSums, require_two_players
from upcard_referee.store.game_list import bot_ids
from upcard_referee.store.luck import Progress, skill_sums
from upcard_referee.store.reader import Store

GAMES = 200


def named_bot(store: Store, name: str) -> Entry:
    """Return the version of the bot that is in play, or else its last."""
    bots = store.bots()
    versions = (bots[id_] for id_ in bot_ids(store, name))
    return max(versions, key=lambda bot: (bot.current, bot.version))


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
    bot: Entry | str,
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
    from upcard_referee.stats.analysis.findings import findings

    rules = store.conditions.rules
    require_two_players(rules)
    bot = named_bot(store, bot) if isinstance(bot, str) else bot
    sample, done = sample_of(store, bot, games), store.contests_done()
    pairings = _pairings(store, bot, done)
    counted = {each.id: done[each.id] for each in pairings} if all_luck else None
    counted = counted or {each.id: contests for each, contests in sample.items()}
    records = [
        game
        for pairing, contests in sample.items()
        for game in store.games(
            pairing.contest(0).game_id(0, rules.best_of),
            pairing.contest(contests).game_id(0, rules.best_of) - 1,
        )
    ]
    # Measuring luck and comparing decisions share one count. Each game is compared in two steps.
    before, steps = rules.best_of * sum(counted.values()), 2 * len(records)
    sums = skill_sums(
        store, counted, lambda done, _: progress(done, before + steps), first_contests=counted
    )
    return {
        "bot": bot.name,
        "reference": reference_name,
        "best_of": rules.best_of,
        "stored_games": sum(done[each.id] for each in pairings),
        **_scores(list(sums.values()), bot.id),
        "analyzed_games": len(records),
        "forfeits": sum(game.seats[f.seat].bot == bot.id for game in records for f in game.faults),
        **findings(
            records,
            bot.id,
            rules,
            reference,
            lambda done, _: progress(before + done, before + steps),
        ),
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
    luck = round(score - skill, 6) + 0.0
    return {
        "games": games,
        "score": score,
        "skill_score": skill,
        "skill_error": error,
        "luck": luck,
    }
