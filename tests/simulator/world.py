"""Runs the real core on virtual time. It does the driver's job for bots that live in memory."""

import heapq
import random
from collections import Counter, defaultdict
from itertools import count

from tests.simulator.bots import LocalBot, RemoteBot
from upcard.v1 import referee_pb2 as pb
from upcard_referee.match import messages as commands
from upcard_referee.match import messages as events
from upcard_referee.match import messages as reports
from upcard_referee.match.match_core import MatchCore
from upcard_referee.records.game import Entry

LONGEST_WAIT = 1000.0
"""A run in which no contest ends for this many virtual seconds is stuck."""


class World:
    def __init__(self, scenario):
        self.scenario = scenario
        self.conditions = scenario.conditions
        self.rng = random.Random(scenario.seed)
        self.core = MatchCore(
            scenario.conditions,
            cores=scenario.cores,
            processes=scenario.processes,
            absent_forfeit=scenario.absent_forfeit,
        )
        self.now = 0.0
        self.clients = {}
        """The live process, or the remote bot, of each session."""
        self.finished = []
        """Each finished contest, with the time at which it ended."""
        self.news = []
        self.cancelled = set()
        self.withdrawn = set()
        self.pranks = Counter()
        self.launches = Counter()
        self.most_processes = self.most_memory = 0
        self.messages = self.requests = 0
        self.faults = Counter()
        """How many faults each bot has committed."""
        self.flawed_games = defaultdict(set)
        """For each bot, the `rng_seed` of each game in which its repeatable fault has struck."""
        self.waits = []
        """For each try to gain time: the bot, the game's `rng_seed`, the time got and allowed."""
        self.time_used = Counter()
        self.violations = []
        self._games = {}
        """The deal and the place of each game, by bot and `rng_seed`."""
        self._unfinished = set()
        self._assigned = 0
        self._heap = []
        self._order = count()

    def after(self, seconds, action, *arguments):
        heapq.heappush(self._heap, (self.now + seconds, next(self._order), action, arguments))

    def handle(self, event):
        pending = [event]
        while pending:
            for command in self.core.handle(pending.pop(0), self.now):
                pending += self._perform(command)

    def run(self):
        scenario = self.scenario
        for bot, style in scenario.bots.items():
            self.handle(
                events.Entered(Entry(bot, f"bot{bot}", "remote" if style.remote else "house"))
            )
            if style.remote:
                session = self.core.session_of(bot).id
                self.clients[session] = RemoteBot(self, session, bot, style)
        if scenario.memory:
            self._sample_memory()
        for at, seconds in scenario.holds:
            self.after(at, self.handle, events.Held(True))
            self.after(at + seconds, self.handle, events.Held(False))
        for assignment in scenario.assignments:
            self.after(assignment.at, self._assign, assignment)
        for at, pairing in scenario.cancellations:
            self.after(at, self._cancel, pairing)
        for at, bot in scenario.withdrawals:
            self.after(at, self._withdraw, bot)
        self._run_while(lambda: self._unfinished or self._assigned < len(scenario.assignments))
        if scenario.falls_idle:
            self._run_while(lambda: self.core.next_deadline() is not None)
            assert not any(isinstance(each, LocalBot) for each in self.clients.values())
        self.handle(events.Finishing("The end."))
        self._run_while(lambda: not self.core.is_finished)
        return self

    def deal_seen(self, process, rng_seed):
        """Note a game that a process is told of, and whether a live one knows another leg."""
        deal, place = self._games[process.bot, rng_seed]
        for other in self.clients.values():
            if other.bot == process.bot and other.deals.get(deal, place) != place:
                who = "the same process" if other is process else "a live process"
                self.violations.append(f"bot {process.bot} got deal {deal}, seen by {who}")
        process.deals[deal] = place

    def _run_while(self, condition):
        while condition():
            deadline = self.core.next_deadline()
            if self._heap and (deadline is None or self._heap[0][0] <= deadline):
                at, _, action, arguments = heapq.heappop(self._heap)
                self.now = max(self.now, at)
                action(*arguments)
            else:
                assert deadline is not None, "games are left, and nothing is going to happen"
                self.now = max(self.now + 1e-4, deadline)
                self.handle(events.TimerFired(self.now))
            waited = self.now - (self.finished[-1][1] if self.finished else 0)
            assert waited < LONGEST_WAIT, f"the run is stuck with {sorted(self._unfinished)[:9]}"

    def _sample_memory(self):
        clients = self.clients.items()
        held = {session: each.memory for session, each in clients if isinstance(each, LocalBot)}
        self.most_memory = max(self.most_memory, sum(held.values()))
        self.handle(events.MemorySample(self.scenario.memory - sum(held.values()), held))
        self.after(0.1, self._sample_memory)

    def _assign(self, assignment):
        self._assigned += 1
        pairing = assignment.pairing
        if pairing.id in self.cancelled:
            return
        for place in assignment.places:
            self._unfinished.add((pairing.id, place))
            contest = pairing.contest(place)
            for game in range(self.conditions.rules.best_of):
                deal = pairing.id, place // pairing.legs, game
                for seat, bot in enumerate(contest.bots):
                    self._games[bot, contest.deal(game).rng_seed(seat)] = deal, place
        self.handle(events.Assigned(pairing, assignment.places, assignment.first))

    def _cancel(self, pairing):
        self.cancelled.add(pairing)
        self._unfinished = {each for each in self._unfinished if each[0] != pairing}
        self.handle(events.Cancelled(pairing))

    def _withdraw(self, bot):
        for each in self.scenario.assignments:
            if bot in each.pairing.bots:
                self._cancel(each.pairing.id)
        self.withdrawn.add(bot)
        self.handle(events.Withdrawn(bot, "Withdrawn."))

    def _perform(self, command):
        """Return the events that follow at once."""
        if isinstance(command, reports.Finished):
            self.finished.append((command, self.now))
            self._unfinished.discard((command.pairing, command.place))
        elif isinstance(command, reports.CannotStart | reports.LinkNews):
            self.news.append(command)
        elif isinstance(command, commands.Launch):
            assert command.session not in self.clients, "a session has two processes"
            self.launches[command.bot] += 1
            style = self.scenario.bots[command.bot]
            self.clients[command.session] = LocalBot(self, command.session, command.bot, style)
            alive = sum(isinstance(each, LocalBot) for each in self.clients.values())
            self.most_processes = max(self.most_processes, alive)
        elif client := self.clients.get(command.session):
            if isinstance(command, commands.Send):
                message = pb.PlayResponse.FromString(command.data)
                self.messages += bool(message.batch.ids)
                self.requests += len(message.batch.ids)
                client.receive(message)
            else:
                return client.perform(command) or ()
        return ()
