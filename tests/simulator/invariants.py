"""What must hold after any simulated run."""

from collections import Counter, defaultdict

from tests.simulator.scenarios import from_seed
from tests.simulator.world import World
from upcard_referee.match.cpu_slots import CpuSlots


def check_seed(seed):
    try:
        simulate(from_seed(seed))
    except Exception as error:
        error.add_note(f"Repeat it with tests.simulator.invariants.check_seed({seed})")
        raise


def simulate(scenario):
    """Run the scenario, check every invariant, and return the world for further checks."""
    world = World(scenario).run()
    assert not world.violations, world.violations[0]
    assert world.most_processes <= scenario.processes, "the process limit was passed"
    assert world.most_memory <= scenario.memory, "the machine ran out of memory"
    _every_contest_ends_once(world)
    forfeits = forfeits_of(world)
    for bot, style in scenario.bots.items():
        _faults_cost_what_they_should(world, bot, style, forfeits[bot])
    _no_bot_gains_time(world, forfeits)
    _nothing_is_kept(world)
    return world


def games_of(world):
    return [game for report, _ in world.finished for game in report.games]


def forfeits_of(world):
    """Return each bot's faults, by the `rng_seed` of the game."""
    forfeits = defaultdict(dict)
    for game in games_of(world):
        for fault in game.faults:
            seat = game.seats[fault.seat]
            forfeits[seat.bot][seat.rng_seed] = fault
    return forfeits


def _every_contest_ends_once(world):
    ended = Counter((report.pairing, report.place) for report, _ in world.finished)
    assigned = {
        (each.pairing.id, place) for each in world.scenario.assignments for place in each.places
    }
    assert set(ended.values()) <= {1}, "a contest ended twice"
    assert ended.keys() <= assigned, "a contest was played that was not assigned"
    assert {pairing for pairing, _ in assigned - ended.keys()} <= world.cancelled


def _faults_cost_what_they_should(world, bot, style, forfeits):
    if style.trick or style.pranks or style.fault in ("no start", "vanish"):
        return
    said = [fault.message for fault in forfeits.values()]
    assert len(forfeits) <= world.faults[bot], f"bot {bot} had {world.faults[bot]} faults: {said}"
    # A remote bot cannot be restarted and asked again, so its fault cannot always be traced.
    if style.repeats and style.fault != "die idle" and not style.remote:
        flawed = world.flawed_games[bot]
        assert forfeits.keys() <= flawed, f"bot {bot} lost a game that had no fault: {said}"
        for game in games_of(world):
            if any(seat.bot == bot and seat.rng_seed in flawed for seat in game.seats):
                assert game.faults, f"bot {bot} got away with a fault"


def _no_bot_gains_time(world, forfeits):
    """Check the manual's rule on thinking time against what the cheating bots got."""
    played = {(seat.bot, seat.rng_seed) for game in games_of(world) for seat in game.seats}
    whole = [game for game in games_of(world) if not game.faults]
    played_out = {(seat.bot, seat.rng_seed) for game in whole for seat in game.seats}
    for bot, game, seconds, allowed in world.waits:
        # The time does not count as gained if the game was cancelled, or ended by any forfeit.
        excused = game is not None and (bot, game) not in played_out
        if world.scenario.bots[bot].trick == "stall in replay":
            # Each further game that it forfeits brings the allowance again.
            allowed *= max(1, len(forfeits[bot]))
        assert seconds <= allowed or excused, f"bot {bot} got {seconds:.1f} s, not {allowed:.1f}"
    conditions = world.conditions
    if conditions.game_time and not world.cancelled:
        for bot, seconds in world.time_used.items():
            games = sum(owner == bot for owner, _ in played)
            lost = sum(len(each) for each in forfeits.values())
            allowed = games * conditions.game_time + lost * conditions.move_time
            assert seconds <= allowed, f"bot {bot} got {seconds:.1f} s for {games} games"


def _nothing_is_kept(world):
    """Check for leaks, which would add up over the weeks that an arena runs."""
    core, scenario = world.core, world.scenario
    for each in scenario.assignments:
        core.dispatcher.cancel(each.pairing.id)  # as the coordinator does when a pairing is over
    assert not core.dispatcher._deals, "a deal is kept that no process knows"
    assert core._slots._free == CpuSlots(scenario.cores)._free, "a CPU slot is kept"
    for routes in core.dispatcher._routes.values():
        assert not any(route.parked or route.bot.ready_pairings for route in routes)
