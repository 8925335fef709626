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
from upcard_referee.records.game import GameRecord, HandRecord
from upcard_referee.records.recording import Series
from upcard_referee.records.replay import play_hands
from upcard_referee.reports.log.game_text import bot_labels
from upcard_referee.schedule.formats import chosen_format
from upcard_referee.schedule.pairing import Contest, NewPairing, Pairing, Results
from upcard_referee.store import audit
from upcard_referee.store.reader import Seed, Store, open_store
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


class BadGameError(Exception):
    def __init__(self, game_id: int, problem: str) -> None:
        super().__init__(f"Game {game_id} {problem}.")
        self.game_id = game_id


class _AlteredError(Exception):
    pass


def recount(
    contest: Contest, rules: Rules, stored: Sequence[GameRecord], checksums: Mapping[int, bytes]
) -> None:
    """Check the games that the file has under this contest's ids, or raise BadGameError."""
    if stored and stored[0].redeal:
        if not isinstance(stored[0].redeal, int) or not contest.pairing.can_be_dealt_again:
            raise BadGameError(stored[0].id, "was altered: its deal cannot have been replaced")
        contest = replace(contest.pairing, redeal=stored[0].redeal).contest(contest.place)
    series, by_id = Series(contest, []), {game.id: game for game in stored}
    while not series.over:
        game_id = contest.game_id(len(series.games), rules.best_of)
        record = by_id.pop(game_id, None)
        if record is None:
            raise BadGameError(game_id, "is missing")
        deal = contest.deal(len(series.games)) if contest.pairing.seed else None
        try:
            series.record(_replay(record, rules, deal), record.faults)
            _compare(record, series.games[-1], dealt=deal is not None)
            if checksum(record) != checksums[game_id]:
                raise _AlteredError("its moves or faults do not match its checksum")
        except _AlteredError as error:
            raise BadGameError(game_id, f"was altered: {error}") from None
    if by_id:
        raise BadGameError(min(by_id), "was added: its series was already decided")


def _replay(record: GameRecord, rules: Rules, deal: Deal | None) -> Game:
    """Play a stored game again. With no `deal`, its decks and first dealer are not checked."""
    try:
        kept = record.hands
    except (struct.error, TypeError):
        raise _AlteredError("its hands cannot be read") from None
    if deal:
        _check_deal(kept, deal, rules)
    try:
        game = play_hands(kept, rules)
    except ValueError as error:
        raise _AlteredError(error) from None
    at_fault = [fault.seat for fault in record.faults]
    if game.over and at_fault:
        raise _AlteredError("it has a fault, but was played to its end")
    if not game.over and not at_fault:
        raise _AlteredError("it stops before its end, with no fault")
    if not set(at_fault) <= set(range(rules.players)):
        raise _AlteredError("it has a fault for a seat that is not at the table")
    if at_fault:
        game.forfeit(at_fault)
    return game


def _check_deal(kept: Sequence[HandRecord], deal: Deal, rules: Rules) -> None:
    for index, hand in enumerate(kept):
        if hand.deck != deal.deck(index):
            raise _AlteredError(f"hand {index + 1} does not have the cards that the seed deals")
    if kept and kept[0].dealer != (dealer := deal.first_dealer(rules.players)):
        raise _AlteredError(f"seat {kept[0].dealer} dealt hand 1, not seat {dealer}")


def _compare(stored: GameRecord, true: GameRecord, *, dealt: bool) -> None:
    if len(stored.seats) != len(true.seats):
        raise _AlteredError(f"it has {len(stored.seats)} seats, not {len(true.seats)}")
    for seat, (have, want) in enumerate(zip(stored.seats, true.seats, strict=True)):
        _same_facts(have, want, _SEAT_FACTS, f"seat {seat}'s")
        # The true value is not shown: it comes from a seed that may still be secret.
        if dealt and have.rng_seed != want.rng_seed:
            raise _AlteredError(f"seat {seat}'s rng seed does not come from the seed")
    _same_facts(stored, true, _GAME_FACTS, "its")
    if stored.packed_hands != true.packed_hands:
        raise _AlteredError("its hands are not as the referee writes them")


def _same_facts(stored: object, true: object, facts: Mapping[str, str], whose: str) -> None:
    for name, words in facts.items():
        have, want = getattr(stored, name), getattr(true, name)
        if have != want:
            raise _AlteredError(f"{whose} {words} should be {want}, not {have!s:.40}")


_GAMES_AT_A_TIME = 200
"""The file is closed after this many, because an open reader keeps a run's log from merging."""
_SEEDS_SHOWN = 5


@dataclass
class Findings:
    """What `verify` reports about a file in which nothing is wrong."""

    rules: Rules
    seeds: list[Seed]
    """The seeds whose secret the file holds. Each matches its hash."""
    unplayed: int
    """How many contests are still to be played."""
    cut_short: int
    """How many pairings have fewer games than were asked for, as a duel's may."""
    excerpt: bool
    """Whether the file says that it holds only some games, as a download from an arena does."""
    retired: list[str]
    """The bots that were replaced or withdrawn, whose games the standings leave out."""
    games: int = 0
    hands: int = 0
    undealt: int = 0
    """How many games come from a seed that the file does not hold."""
    redeals: Counter[int] = field(default_factory=Counter)
    """How many games were dealt after each interruption."""


def print_verification(path: Path) -> None:
    with console.progress_bar("Verifying") as progress:
        findings = verify(path, progress)
    print("\n".join(_report(findings)), flush=True)


def verify(path: Path, progress: Callable[[int, int], object] = lambda *_: None) -> Findings:
    """Check a file, or raise an UpcardError that names the first game that is wrong."""
    with open_store(path) as store:
        if damage := audit.damage(store):
            raise UpcardError(f"{path} is damaged ({damage}). Restore it from a copy.")
        try:
            rules, seeds, pairings = store.conditions.rules, store.seeds(), store.pairings()
            held, excerpt = _seeds_held(seeds, pairings), bool(store.meta("excerpt"))
            results = stored_results(store)
            cut_short = _tables_cut_short(results)
            if results.conditions.has_rounds:
                results.scores()  # This reads and keeps them while the file is open.
            stored, planned, _ = read_progress(store)
            due = _contests_due(pairings, seeds, audit.last_game_ids(store), rules)
            altered = _altered_field(store, pairings)
        except (TypeError, ValueError, AttributeError) as error:
            raise UpcardError(f"The schedule in {path} was altered: {error}.") from None
        bots = store.bots()
        retired = [label for id_, label in bot_labels(bots).items() if not bots[id_].current]
        problems = [
            BadGameError(game_id, problem)
            for game_id, problem in (
                (audit.first_partial_game(store), "is missing in part"),
                (audit.first_unscheduled_game(store), "is not in the schedule"),
                (None if excerpt else _first_of_lost_pairing(pairings, rules), "is missing"),
            )
            if game_id is not None
        ]
    findings = Findings(rules, held, planned - stored, cut_short, excerpt, retired)
    done, total = 0, sum(count for _, count in due)
    contests = (pairing.contest(place) for pairing, count in due for place in range(count))
    try:
        while chunk := list(islice(contests, _GAMES_AT_A_TIME // rules.best_of or 1)):
            _check_chunk(path, chunk, findings)
            progress(done := done + len(chunk), total)
    except BadGameError as error:
        problems.insert(0, error)
    if problems:
        first = min(problems, key=lambda error: error.game_id)
        raise UpcardError(f"{one_line(str(first))} Do not trust the results in {path}.")
    if altered:
        raise UpcardError(f"{one_line(altered)} Do not trust the standings of {path}.")
    if results.conditions.has_rounds:
        _check_rounds(path, results, over=all(seed.published for seed in seeds))
    return findings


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


def _tables_cut_short(results: Results) -> int:
    """Count the tables of current bots that have fewer contests, in all, than were asked for."""
    current, planned = set(results.bots), Counter[frozenset[int]]()
    for pairing in results.pairings:
        planned[frozenset(pairing.bots)] += pairing.contests
    return sum(table <= current and n < results.conditions.games for table, n in planned.items())


def _check_rounds(path: Path, results: Results, *, over: bool) -> None:
    """Check that the format, given the results before each round, chooses that round."""
    stored = [NewPairing(p.bots, p.contests, p.round, p.shared_deals) for p in results.pairings]
    next_pairings, checked = chosen_format(results.conditions), 0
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


def _seeds_held(seeds: Sequence[Seed], pairings: Sequence[Pairing]) -> list[Seed]:
    secrets = {pairing.seed_id: pairing.seed for pairing in pairings}
    held = [seed for seed in seeds if secrets.get(seed.id) or seed.published]
    for seed in held:
        secret = secrets.get(seed.id) or bytes.fromhex(seed.published or "")
        if hashlib.sha256(secret).hexdigest() != seed.hash:
            raise UpcardError(
                f"Seed {seed.id} does not match its hash, so one of them was altered. "
                "Do not trust the deals."
            )
    return held


def _first_of_lost_pairing(pairings: Sequence[Pairing], rules: Rules) -> int | None:
    """Return the first game of a pairing that was deleted, which leaves a gap in their ids."""
    next_contest = 1
    for expected_id, pairing in enumerate(pairings, 1):
        if pairing.id != expected_id:
            return (next_contest - 1) * rules.best_of + 1
        next_contest = pairing.first_contest + pairing.contests
    return None


def _contests_due(
    pairings: Sequence[Pairing], seeds: Sequence[Seed], last_ids: dict[int, int], rules: Rules
) -> list[tuple[Pairing, int]]:
    """Count the contests that must be there: all if the seed is published, else up to the last."""
    published = {seed.id for seed in seeds if seed.published}
    due = []
    for pairing in pairings:
        if len(pairing.bots) != rules.players:
            raise ValueError(f"pairing {pairing.id} does not seat {rules.players} bots")
        last_contest = -(-last_ids.get(pairing.id, 0) // rules.best_of)
        reached = max(0, min(last_contest - pairing.first_contest + 1, pairing.contests))
        due.append((pairing, int(pairing.contests) if pairing.seed_id in published else reached))
    return due


def _check_chunk(path: Path, contests: list[Contest], findings: Findings) -> None:
    rules = findings.rules
    with open_store(path) as store:
        for contest in contests:
            first = contest.game_id(0, rules.best_of)
            last = first + rules.best_of - 1
            try:
                stored = list(store.games(first, last))
            except InputError as error:
                raise UpcardError(str(error)) from None
            if stored or not findings.excerpt:
                recount(contest, rules, stored, audit.checksums(store, first, last))
            findings.games += len(stored)
            findings.redeals.update(game.redeal for game in stored if game.redeal)
            findings.hands += sum(game.hand_count for game in stored)
            findings.undealt += 0 if contest.pairing.seed else len(stored)


def _report(findings: Findings) -> Iterator[str]:
    if len(findings.seeds) > _SEEDS_SHOWN:
        yield f"{len(findings.seeds):,} seeds match their hashes."
    else:
        for seed in findings.seeds:
            secret = "" if seed.published else ", still secret,"
            yield f"Seed {seed.id}{secret} matches its hash {seed.hash}."
    if findings.games:
        deals = "" if findings.undealt == findings.games else "the deals come from the seed, "
        yield (
            f"Verified {plural(findings.games, 'game')} ({plural(findings.hands, 'hand')}): "
            f"{deals}every move is legal, and the scores add up."
        )
    else:
        yield "There are no games to verify."
    if redeals := findings.redeals:
        yield (
            f"{plural(redeals.total(), 'game')} got other cards from the seed, "
            f"after {plural(len(redeals), 'interruption')}."
        )
    if findings.undealt:
        yield (
            f"The deals of {plural(findings.undealt, 'game')} could not be checked, "
            "as the file does not hold their seed."
        )
    if findings.excerpt:
        yield "The file is an excerpt, so games that are not in it do not count as missing."
        return
    if findings.retired:
        yield f"The standings leave out the replaced or withdrawn {some_of(findings.retired)}."
    elif findings.games:
        yield "The standings count every bot and every game."
    if findings.cut_short:
        yield f"The schedule of {plural(findings.cut_short, 'pairing')} was ended early."
    if findings.unplayed:
        noun = "series" if findings.rules.best_of > 1 else "game"
        yield f"The tournament is unfinished, with {plural(findings.unplayed, noun)} to play."
