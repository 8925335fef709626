"""Decide which agent plays each contest, and hand out again what a lost agent left unfinished.

A runner keeps a bot's legs of one deal apart in time, but it knows nothing of other runners. So the
unplayed legs of a pair always go to one agent together, and no other agent gets them while the
first could still be playing one.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field

from upcard import FaultKind
from upcard_referee.match.messages import Assigned, Cancelled, CannotStart, Finished, Reporter
from upcard_referee.records.game import GameRecord
from upcard_referee.schedule.pairing import Pairing, dealt_again
from upcard_referee.workers.cluster.agent import BOTS_AT_ONCE
from upcard_referee.workers.jobs import z_order

SECONDS_PER_CORE = 32.0
"""The most work that an agent holds for each core. It gets more once half is done, because bots
restart between the legs of each block, and small blocks would mean many restarts."""
MAX_CONTEST_SECONDS = 4.0
"""A cap on a contest's estimated cost, so that an agent holds several even for slow bots."""
MIN_CONTEST_SECONDS = 0.016


@dataclass(eq=False)
class AgentState:
    """What the run knows of one agent."""

    cores: int
    held: dict[int, set[int]] = field(default_factory=dict)
    """The unfinished places of each pairing that the agent has not been told to cancel."""
    to_replay: dict[int, set[int]] = field(default_factory=dict)
    """Places where a bot did not start. They wait here for the other legs of their pair."""
    started: set[int] = field(default_factory=set)
    failed_starts: dict[int, CannotStart] = field(default_factory=dict)
    """The bots that have never started on this agent, but might start on another."""

    def can_play(self, pairing: Pairing) -> bool:
        return self.failed_starts.keys().isdisjoint(pairing.bots)


class Backlog:
    """An executor with no I/O. A bot forfeits for not starting only if no agent can start it."""

    def __init__(self, report: Reporter) -> None:
        self.agents: list[AgentState] = []
        self.started: set[int] = set()
        """The bots that have started somewhere."""
        self._lost: list[AgentState] = []
        self._report = report
        self._pairings: dict[int, Pairing] = {}
        self._sorted = True
        self._waiting: dict[int, list[int]] = {}
        """A heap of places for each pairing. The earliest is handed out first."""
        self._unfinished = 0
        self._seconds: dict[int, float] = {}
        """A moving average of each bot's thinking time in one contest."""
        self._forfeiting: set[int] = set()
        self._turn = 0

    def assign(self, pairing: Pairing, places: Iterable[int]) -> None:
        if pairing.id not in self._pairings:
            self._pairings[pairing.id], self._waiting[pairing.id] = pairing, []
            self._sorted = False
        for place in places:
            heapq.heappush(self._waiting[pairing.id], place)
            self._unfinished += 1

    def cancel(self, pairing_id: int) -> None:
        if self._pairings.pop(pairing_id, None):
            self._unfinished -= len(self._waiting.pop(pairing_id))
            for state in *self.agents, *self._lost:
                held = state.held.get(pairing_id, set())
                self._unfinished -= len(held) + len(state.to_replay.pop(pairing_id, ()))
                held.clear()

    def leave(self, state: AgentState) -> None:
        """Stop using an agent. Its contests go to nobody else until `release` is called."""
        self.agents.remove(state)
        self._lost.append(state)

    def release(self, state: AgentState) -> None:
        """Hand out a lost agent's unfinished contests again."""
        self._lost.remove(state)
        for pairing in dealt_again(self._pairings[id_] for id_, held in state.held.items() if held):
            self._pairings[pairing.id] = pairing
        for pairing_id, places in *state.held.items(), *state.to_replay.items():
            for place in places:
                heapq.heappush(self._waiting[pairing_id], place)

    def orders(self, state: AgentState) -> list[Assigned | Cancelled]:
        """Return the orders for an agent's next poll."""
        dropped = [Cancelled(id_) for id_ in state.held if id_ not in self._pairings]
        for order in dropped:
            del state.held[order.pairing]
        seconds = SECONDS_PER_CORE * state.cores
        # Near the end, no agent holds more than its share of what is left.
        room = self._unfinished * state.cores / sum(each.cores for each in self.agents)
        held = sum(map(len, state.held.values()))
        held_seconds = sum(len(v) * self._cost(self._pairings[k]) for k, v in state.held.items())
        if held > room / 2 or held_seconds > seconds / 2:
            return [*dropped]
        seconds, room = seconds - held_seconds, room - held
        given: dict[int, list[int]] = {}
        pairings = self._next_pairings(state)
        while pairings and seconds > 0 and room > 0:
            self._turn += 1
            pairing = pairings[self._turn % len(pairings)]
            waiting = self._waiting[pairing.id]
            pair = _pop_pair(waiting, pairing.legs)
            given.setdefault(pairing.id, []).extend(pair)
            state.held.setdefault(pairing.id, set()).update(pair)
            seconds -= len(pair) * self._cost(pairing)
            room -= len(pair)
            if not waiting:
                pairings.remove(pairing)
        return [*dropped, *(Assigned(self._pairings[id_], given[id_]) for id_ in given)]

    def cannot_start(self, state: AgentState, report: CannotStart) -> None:
        if report.bot in state.started:  # It started there before, so the machine is not at fault.
            self._forfeit_bot(report)
        elif report.bot not in self._forfeiting:
            state.failed_starts[report.bot] = report

    def finished(self, state: AgentState, report: Finished) -> None:
        if report.place not in state.held.get(report.pairing, ()):
            return
        state.held[report.pairing].remove(report.place)
        absent = {
            game.seats[fault.seat].bot
            for game in report.games
            for fault in game.faults
            if fault.kind is FaultKind.NO_START
        }
        present = set(self._pairings[report.pairing].bots) - absent
        state.started |= present
        self.started |= present
        if absent <= self._forfeiting:
            self._unfinished -= 1
            self._learn_cost(report.games)
            self._report(report)
        else:
            state.to_replay.setdefault(report.pairing, set()).add(report.place)
        self._replay_pair(state, self._pairings[report.pairing], report.place)

    def resolve_unplayable(self) -> CannotStart | None:
        """Deal with the pairings that no agent can play, because one of their bots cannot start.

        A bot that has started nowhere forfeits. If the bot did start on an agent that has since
        gone, it is not to blame, and its failed start is returned so that the run can stop.
        """
        if not (self.agents and all(state.failed_starts for state in self.agents)):
            return None
        for pairing in self._pairings.values():
            while not any(state.can_play(pairing) for state in self.agents):
                failures = [
                    state.failed_starts[bot]
                    for state in self.agents
                    for bot in pairing.bots
                    if bot in state.failed_starts
                ]
                never_started = [each for each in failures if each.bot not in self.started]
                if not never_started:
                    return failures[0]
                self._forfeit_bot(never_started[0])
        return None

    def _replay_pair(self, state: AgentState, pairing: Pairing, place: int) -> None:
        """Once an agent has reported every leg of a pair, queue those that must be replayed."""
        first = place - place % pairing.legs
        legs = set(range(first, first + pairing.legs))
        if (to_replay := state.to_replay.get(pairing.id)) and not legs & state.held[pairing.id]:
            for leg in legs & to_replay:
                heapq.heappush(self._waiting[pairing.id], leg)
            to_replay -= legs

    def _forfeit_bot(self, report: CannotStart) -> None:
        self._forfeiting.add(report.bot)
        for state in self.agents:
            state.failed_starts.pop(report.bot, None)
        self._report(report)

    def _next_pairings(self, state: AgentState) -> list[Pairing]:
        """Return waiting pairings among only a few bots, so that the runners' batches are full."""
        if not self._sorted:
            in_order = sorted(self._pairings.values(), key=z_order)
            self._pairings, self._sorted = {each.id: each for each in in_order}, True
        chosen: list[Pairing] = []
        bots: set[int] = set()
        for pairing in self._pairings.values():
            if self._waiting[pairing.id] and state.can_play(pairing):
                bots.update(pairing.bots)
                if len(bots) > BOTS_AT_ONCE:
                    break
                chosen.append(pairing)
        return chosen

    def _cost(self, pairing: Pairing) -> float:
        thinking = sum(self._seconds.get(bot, MAX_CONTEST_SECONDS) for bot in pairing.bots)
        return min(MAX_CONTEST_SECONDS, MIN_CONTEST_SECONDS + thinking)

    def _learn_cost(self, games: list[GameRecord]) -> None:
        spent = {seat.bot: 0.0 for seat in games[0].seats}
        for game in games:
            for seat in game.seats:
                spent[seat.bot] += seat.thinking
            for fault in game.faults:
                if fault.kind in (FaultKind.CRASH, FaultKind.TIMEOUT):
                    spent[game.seats[fault.seat].bot] += MAX_CONTEST_SECONDS
        for bot, seconds in spent.items():
            # The estimate starts high, since one short game says little about the next.
            before = self._seconds.get(bot, MAX_CONTEST_SECONDS / 4)
            self._seconds[bot] = 0.7 * before + 0.3 * seconds


def _pop_pair(waiting: list[int], legs: int) -> list[int]:
    """Take the earliest place from a heap, with the other waiting legs of its pair."""
    pair = [heapq.heappop(waiting)]
    while waiting and waiting[0] // legs == pair[0] // legs:
        pair.append(heapq.heappop(waiting))
    return pair
