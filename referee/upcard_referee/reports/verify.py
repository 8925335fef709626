"""`upcard verify`: check all that a file's standings come from.

Each stored contest is dealt and played again, and compared with what comes out. The seeds must
match their hashes, and the bots and the schedule must be those that were entered.
"""

import hashlib
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from upcard import Rules
from upcard.rules.deals import Deal
from upcard.rules.game import Game
from upcard_referee import console
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.records.game import GameRecord
from upcard_referee.records.recording import Series
from upcard_referee.records.replay import play_hands
from upcard_referee.reports.game_text import bot_labels
from upcard_referee.schedule.formats import next_pairings
from upcard_referee.schedule.pairing import Contest, NewPairing, Pairing, Results
from upcard_referee.store import audit
from upcard_referee.store.game_list import last_game_id
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.results import read_progress, stored_results
from upcard_referee.store.schema import checksum
from upcard_referee.text import one_line, plural, some_of

_GAME_FACTS = {
    "pairing": "pairing", "contest": "place in the schedule", "pair": "pair", "leg": "leg",
    "redeal": "number of its new deal",
    "hand_count": "number of hands", "decisions": "number of decisions",
}  # fmt: skip
_SEAT_FACTS = {
    "bot": "bot", "score": "score", "outcome": "outcome", "total": "total",
    "contest_outcome": "outcome in the standings", "hands_won": "hands won", "knocks": "knocks",
    "gins": "gins", "undercuts": "undercuts",
}  # fmt: skip
_GAMES_AT_A_TIME = 200
"""The file is closed after this many, because an open reader keeps a run's log from merging."""
_SEEDS_SHOWN = 5


class _BadGameError(Exception):
    """Its arguments are the game's id, and the words that follow it."""


@dataclass
class Findings:
    """What `verify` reports about a file in which nothing is wrong."""

    unplayed: int
    """How many contests are still to be played."""
    about_seeds: list[str]
    about_standings: list[str]
    games: int = 0
    hands: int = 0
    undealt: int = 0
    """How many games come from a seed that the file does not hold."""
    redeals: Counter[int] = field(default_factory=Counter)
    """How many games were dealt after each interruption."""


def print_verification(path: Path) -> None:
    with console.progress_bar("Verifying") as progress:
        found = verify(path, progress)
    print(*found.about_seeds, *_about_games(found), *found.about_standings, sep="\n", flush=True)


def verify(path: Path, progress: Callable[[int, int], object] = lambda *_: None) -> Findings:
    """Check a file, or raise an UpcardError that names the first game that is wrong."""
    with open_store(path) as store:
        if damage := audit.damage(store):
            raise UpcardError(f"{path} is damaged ({damage}). Restore it from a copy.")
        try:
            results, over = stored_results(store), all(seed.published for seed in store.seeds())
            seeds = _check_seeds(store, results.pairings)
            if results.conditions.has_rounds:
                results.scores()  # This reads and keeps them while the file is open.
            stored, planned, _ = read_progress(store)
            standings = list(_about_standings(store, results, planned - stored))
            due = list(_contests_due(store, results.pairings))
            altered = _altered_field(store, results.pairings)
        except (TypeError, ValueError, AttributeError) as error:
            raise UpcardError(f"The schedule in {path} was altered: {error}.") from None
        problems, best_of = audit.misplaced_games(store), store.conditions.rules.best_of
    findings = Findings(planned - stored, seeds, standings)
    done, total = 0, sum(count for _, count in due)
    contests = (pairing.contest(place) for pairing, count in due for place in range(count))
    try:
        while chunk := list(islice(contests, _GAMES_AT_A_TIME // best_of or 1)):
            _check_contests(path, chunk, findings)
            progress(done := done + len(chunk), total)
    except _BadGameError as error:
        problems.insert(0, error.args)
    if problems:
        game_id, words = min(problems, key=lambda problem: problem[0])
        raise UpcardError(f"Game {game_id} {one_line(words)}. Do not trust the results in {path}.")
    if altered:
        raise UpcardError(f"{one_line(altered)} Do not trust the standings of {path}.")
    if results.conditions.has_rounds:
        _check_rounds(path, results, over=over)
    return findings


def _check_seeds(store: Store, pairings: Sequence[Pairing]) -> list[str]:
    """Check each seed whose secret the file holds, and say so."""
    secrets, said = {pairing.seed_id: pairing.seed for pairing in pairings}, []
    for id_, hash_, published in store.seeds():
        if secret := secrets.get(id_) or bytes.fromhex(published or ""):
            if hashlib.sha256(secret).hexdigest() != hash_:
                raise UpcardError(
                    f"Seed {id_} does not match its hash, so one of them was altered. "
                    "Do not trust the deals."
                )
            remark = "" if published else ", still secret,"
            said.append(f"Seed {id_}{remark} matches its hash {hash_}.")
    return said if len(said) <= _SEEDS_SHOWN else [f"{len(said):,} seeds match their hashes."]


def _contests_due(store: Store, pairings: Sequence[Pairing]) -> Iterator[tuple[Pairing, int]]:
    """Count the contests that must be there: all if the seed is published, else up to the last."""
    rules, last_ids = store.conditions.rules, audit.last_game_ids(store)
    published = {seed.id for seed in store.seeds() if seed.published}
    for pairing in pairings:
        if len(pairing.bots) != rules.players:
            raise ValueError(f"pairing {pairing.id} does not seat {rules.players} bots")
        last_contest = -(-last_ids.get(pairing.id, 0) // rules.best_of)
        reached = max(0, min(last_contest - pairing.first_contest + 1, pairing.contests))
        yield pairing, int(pairing.contests) if pairing.seed_id in published else reached


def _altered_field(store: Store, pairings: Sequence[Pairing]) -> str | None:
    """Say what is wrong with the bots that the standings rank."""
    bots = store.bots()
    if lost := {bot for pairing in pairings for bot in pairing.bots} - bots.keys():
        return f"Bot {min(lost)} is in the schedule, and was removed from the list of bots."
    latest = {bot.name: bot for bot in bots.values()}.values()
    # Only an arena and a grading can take a bot out with no new version in its place.
    if store.kind not in ("arena", "grading") and (gone := [b for b in latest if not b.current]):
        return f"{gone[0].name} was taken out of the standings."
    if not audit.is_sealed(store):
        return "The bots, the schedule or the way of ranking do not match their checksum."
    return None


def _check_rounds(path: Path, results: Results, *, over: bool) -> None:
    """Check that the format, given the results before each round, chooses that round."""
    stored = [NewPairing(p.bots, p.contests, p.round, p.shared_deals) for p in results.pairings]
    checked = 0
    while checked < len(stored) or over:
        due = next_pairings(replace(results, pairings=results.pairings[:checked]))
        if not due and checked == len(stored):
            return
        if not due or due != stored[checked : checked + len(due)]:
            raise UpcardError(
                f"The pairings from number {checked + 1} on do not follow from the results before "
                f"them. Do not trust the results in {path}."
            )
        checked += len(due)


def _check_contests(path: Path, contests: list[Contest], findings: Findings) -> None:
    with open_store(path) as store:
        best_of, excerpt = store.conditions.rules.best_of, store.meta("excerpt")
        for contest in contests:
            first = contest.game_id(0, best_of)
            try:
                stored = list(store.games(first, first + best_of - 1))
            except InputError as error:
                raise UpcardError(str(error)) from None
            if stored or not excerpt:
                _recount(store, contest, stored)
            findings.games += len(stored)
            findings.redeals.update(game.redeal for game in stored if game.redeal)
            findings.hands += sum(game.hand_count for game in stored)
            findings.undealt += 0 if contest.pairing.seed else len(stored)


def _recount(store: Store, contest: Contest, stored: Sequence[GameRecord]) -> None:
    """Check the games that the file has under this contest's ids."""
    if stored and stored[0].redeal:
        if not isinstance(stored[0].redeal, int) or not contest.pairing.can_be_dealt_again:
            raise _BadGameError(stored[0].id, "was altered: its deal cannot have been replaced")
        contest = replace(contest.pairing, redeal=stored[0].redeal).contest(contest.place)
    rules, series = store.conditions.rules, Series(contest, [])
    by_id = {game.id: game for game in stored}
    while not series.over:
        game_id = contest.game_id(len(series.games), rules.best_of)
        if not (record := by_id.pop(game_id, None)):
            raise _BadGameError(game_id, "is missing")
        deal = contest.deal(len(series.games)) if contest.pairing.seed else None
        try:
            series.record(_replay(record, rules, deal), record.faults)
            _compare(record, series.games[-1], dealt=deal is not None)
            if checksum(record) != audit.stored_checksum(store, game_id):
                raise ValueError("its moves or faults do not match its checksum")
        except ValueError as error:
            raise _BadGameError(game_id, f"was altered: {error}") from None
    if by_id:
        raise _BadGameError(min(by_id), "was added: its series was already decided")


def _replay(record: GameRecord, rules: Rules, deal: Deal | None) -> Game:
    """Play a stored game again. With no `deal`, its decks and first dealer are not checked."""
    try:
        kept = record.hands
    except (struct.error, TypeError):
        raise ValueError("its hands cannot be read") from None
    if deal and kept:
        for index, hand in enumerate(kept):
            if hand.deck != deal.deck(index):
                raise ValueError(f"hand {index + 1} does not have the cards that the seed deals")
        if kept[0].dealer != (dealer := deal.first_dealer(rules.players)):
            raise ValueError(f"seat {kept[0].dealer} dealt hand 1, not seat {dealer}")
    game, at_fault = play_hands(kept, rules), [fault.seat for fault in record.faults]
    if game.over and at_fault:
        raise ValueError("it has a fault, but was played to its end")
    if not game.over and not at_fault:
        raise ValueError("it stops before its end, with no fault")
    if not set(at_fault) <= set(range(rules.players)):
        raise ValueError("it has a fault for a seat that is not at the table")
    game.forfeit(at_fault)
    return game


def _compare(stored: GameRecord, true: GameRecord, *, dealt: bool) -> None:
    if len(stored.seats) != len(true.seats):
        raise ValueError(f"it has {len(stored.seats)} seats, not {len(true.seats)}")
    for seat, (have, want) in enumerate(zip(stored.seats, true.seats, strict=True)):
        _same_facts(have, want, _SEAT_FACTS, f"seat {seat}'s")
        # The true value is not shown: it comes from a seed that may still be secret.
        if dealt and have.rng_seed != want.rng_seed:
            raise ValueError(f"seat {seat}'s rng seed does not come from the seed")
    _same_facts(stored, true, _GAME_FACTS, "its")
    if stored.packed_hands != true.packed_hands:
        raise ValueError("its hands are not as the referee writes them")


def _same_facts(stored: object, true: object, facts: Mapping[str, str], whose: str) -> None:
    for name, words in facts.items():
        have, want = getattr(stored, name), getattr(true, name)
        if have != want:
            raise ValueError(f"{whose} {words} should be {want}, not {have!s:.40}")


def _about_games(found: Findings) -> Iterator[str]:
    if found.games:
        deals = "" if found.undealt == found.games else "the deals come from the seed, "
        counts = f"{plural(found.games, 'game')} ({plural(found.hands, 'hand')})"
        yield f"Verified {counts}: {deals}every move is legal, and the scores add up."
    else:
        yield "There are no games to verify."
    if found.redeals:
        games, times = plural(found.redeals.total(), "game"), len(found.redeals)
        yield f"{games} got other cards from the seed, after {plural(times, 'interruption')}."
    if found.undealt:
        games = plural(found.undealt, "game")
        yield f"The deals of {games} could not be checked, as the file does not hold their seed."


def _about_standings(store: Store, results: Results, unplayed: int) -> Iterator[str]:
    """Say which games the standings do not have, or do not count."""
    if store.meta("excerpt"):  # A download from an arena is one.
        yield "The file is an excerpt, so games that are not in it do not count as missing."
        return
    bots = store.bots()
    if retired := [label for id_, label in bot_labels(bots).items() if not bots[id_].current]:
        yield f"The standings leave out the replaced or withdrawn {some_of(retired)}."
    elif last_game_id(store):
        yield "The standings count every bot and every game."
    current, planned = set(results.bots), Counter[frozenset[int]]()
    for pairing in results.pairings:
        planned[frozenset(pairing.bots)] += pairing.contests
    if short := sum(n < store.conditions.games for table, n in planned.items() if table <= current):
        yield f"The schedule of {plural(short, 'pairing')} was ended early."  # A duel's may be.
    if unplayed:
        noun = "series" if store.conditions.rules.best_of > 1 else "game"
        yield f"The tournament is unfinished, with {plural(unplayed, noun)} to play."
