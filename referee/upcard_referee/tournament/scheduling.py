"""Connect a file's schedule, and its format's later rounds, to the coordinator."""

from collections.abc import Callable

from upcard_referee.schedule.formats import chosen_format
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.store.results import stored_results
from upcard_referee.store.writer import Writer
from upcard_referee.tournament.coordinator import Coordinator, Executor


def add_unfinished(
    writer: Writer, coordinator: Coordinator, executor_of: Callable[[Pairing], Executor]
) -> None:
    """Have the coordinator play the unfinished pairings, and then any rounds that follow."""
    done = writer.contests_done()
    for pairing in writer.pairings():
        if done.get(pairing.id, 0) < pairing.contests:
            coordinator.add(pairing, executor_of(pairing), done.get(pairing.id, 0))

    def next_round() -> list[tuple[Pairing, Executor]]:
        # One seed deals all rounds, so the hash that is printed at the start commits to them all.
        results = stored_results(writer)
        new = chosen_format(writer.conditions)(results)
        pairings = writer.schedule(new, results.pairings[-1].seed_id)
        return [(pairing, executor_of(pairing)) for pairing in pairings]

    if writer.conditions.has_rounds:
        coordinator.next_round = next_round
