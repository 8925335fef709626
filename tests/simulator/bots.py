"""Bots that live in memory, and think, fail and cheat as their style and the seed say."""

from dataclasses import dataclass
from functools import partial
from zlib import crc32

from upcard.v1 import referee_pb2 as pb
from upcard_referee import limits
from upcard_referee.match import messages as commands
from upcard_referee.match import messages as events
from upcard_referee.match.clock import HANDOVER_SECONDS

FOREVER = 1e9


@dataclass(frozen=True)
class Style:
    remote: bool = False
    think: float = 1e-5
    """The CPU time of a decision, as a share of the move time."""
    sudden: float = 0.0
    """The chance that a decision takes 95% of the move time."""
    tables: int = 0
    turns: int = 3
    """It knocks after up to this many turns."""
    fault: str = ""
    """crash, hang, illegal, error, garble, disconnect, die idle, crash at end, no start, vanish."""
    chance: float = 0.3
    """The share of its games in which the fault strikes."""
    repeats: bool = True
    """Whether the fault strikes again whenever the same decision is asked."""
    cuts: int = 0
    """How many times a remote bot's link drops for a moment, through no fault of its own."""
    lost_welcomes: int = 0
    """How many of a remote bot's first links drop before its Welcome arrives."""
    trick: str = ""
    """nap, hog, stall at end, stall in replay, drop link, come and go."""
    pranks: int = 0
    """How many times it does something odd at a random moment, whether or not it is on turn."""
    shared: tuple[str, ...] | None = None
    """The variables that it reports after its first game. With None it does not watch."""
    memory: int = 20 * limits.MIB
    """What a process holds from its first decision on."""
    load: float = 0.0
    """The CPU time that it takes to start, beyond a moment."""


class Game:
    def __init__(self, seed):
        self.seed = seed
        self.decisions = self.turns = 0
        self.is_cancelled = False

    def roll(self, purpose):
        """Return a number below 1 that is the same whenever this game is played."""
        return crc32(f"{purpose}{self.seed}".encode()) / 2**32


class Client:
    """What launched and remote bots share: answering batches as the SDK does."""

    def __init__(self, world, session, bot, style):
        self.world, self.session, self.bot, self.style = world, session, bot, style
        self.move_time = world.conditions.move_time
        self.latency = world.scenario.latency
        self.games = {}
        self.deals = {}
        self.stalls = []
        """For each stall at a game's end that has not been used yet, the games that were open."""
        self.link = None
        """Stands for the present stream. A message on any other stream is lost."""
        self.work = None
        self.has_reported = False
        self.replies = []
        self.sent = 0
        if style.pranks:
            world.after(world.rng.expovariate(5), self._prank)

    def _prank(self):
        world = self.world
        if world.pranks[self.bot] < self.style.pranks and world.clients.get(self.session) is self:
            world.pranks[self.bot] += 1
            world.after(world.rng.expovariate(world.rng.choice([1, 10, 1000])), self._prank)
            world.rng.choice(self.pranks())()

    def pranks(self):
        """Return the odd things that it could do now."""
        some = [self.world.rng.randrange(1, 30) for _ in range(self.world.rng.randrange(1, 4))]
        messages = [
            pb.PlayRequest(),
            pb.PlayRequest(leave=pb.Leave()),
            pb.PlayRequest(hello=pb.Hello(version=1)),
            pb.PlayRequest(answers=pb.Answers(ids=some)),
            pb.PlayRequest(answers=pb.Answers(ids=some, actions=[1] * len(some), cards=some)),
        ]
        sent = [events.Received(self.session, each) for each in messages]
        return [*(partial(self.send, each) for each in sent), partial(setattr, self, "work", None)]

    def connect(self, key=""):
        self.link = object()
        hello = pb.Hello(version=1, tables=self.style.tables, session=key)
        hello.watches_state, self.has_reported = self.style.shared is not None, False
        self.world.handle(events.Connected(self.session, hello, f"key{self.world.now}"))

    def send(self, event):
        self.world.after(self.latency, self._deliver, self.link, event)

    def _deliver(self, link, event):
        if link is not None and link is self.link:
            self.arrives(event)

    def arrives(self, event):
        self.world.handle(event)

    def flush(self):
        if rows := self.replies[self.sent :]:
            self.sent = len(self.replies)
            ids, actions, cards = zip(*rows, strict=True)
            answers = pb.Answers(ids=ids, actions=actions, cards=cards)
            for id_, action, _ in rows:
                if not action:
                    answers.details.add(id=id_).failure.kind = pb.FAULT_KIND_ERROR
            self.send(events.Received(self.session, pb.PlayRequest(answers=answers)))

    def begin(self, batch):
        self.replies, self.sent = [], 0
        for notice in batch.notices:
            if notice.HasField("game_start"):
                self.games[notice.table] = Game(notice.game_start.rng_seed)
                self.world.deal_seen(self, notice.game_start.rng_seed)
            elif notice.HasField("game_end") and notice.table in self.games:
                self.games[notice.table].is_cancelled = not notice.game_end.outcomes
        self.work = self._answer(batch)
        self.world.after(self.latency, self._step, self.work)

    def _step(self, work):
        if work is self.work and (seconds := next(work, None)) is not None:
            self.world.after(seconds, self._step, work)

    def _answer(self, batch):
        """Yield the wall time of each piece of work."""
        owed, flushed = 0.0, self.world.now
        columns = batch.ids, batch.tables, batch.asks, batch.legal_discards, batch.legal_knocks
        for id_, table, ask, discards, knocks in zip(*columns, strict=True):
            if self.world.now + owed - flushed > 0.04 * self.move_time:
                yield from self.compute(owed)
                self.flush()
                owed, flushed = 0.0, self.world.now
            if ask == pb.ASK_NOTHING:
                yield from self.game_ends(self.games.pop(table, None))
                if self.style.shared is not None and not self.has_reported:
                    self.has_reported, found = True, pb.SharedState(variables=self.style.shared)
                    self.send(events.Received(self.session, pb.PlayRequest(shared_state=found)))
                self.replies.append((id_, pb.ACTION_PASS, 0))
                continue
            most = 1 if self.style.shared else self.style.tables
            if (
                most
                and not self.style.pranks  # it may have ignored the end of a game
                and len(self.games) - list(batch.asks).count(pb.ASK_NOTHING) > most
            ):
                self.world.violations.append(f"bot {self.bot} has more tables than it asked for")
            game = self.games[table]
            game.decisions += 1
            self._use_stalls(game)
            sudden = self.style.sudden and game.roll(game.decisions) < self.style.sudden
            owed += self.move_time * (0.95 if sudden else self.style.think)
            move = self._choose(game, ask, discards, knocks)
            if self._fault_strikes(game):
                yield from self.compute(owed)
                owed = 0.0
                move = (yield from self.misbehave()) or move
            elif self.style.trick:
                yield from self.cheat(game, len(batch.ids))
            self.replies.append((id_, *move))
        yield from self.compute(owed)
        self.flush()
        self.batch_done()

    def _use_stalls(self, game):
        """A stall is time gained once the bot decides in a game that was open during it."""
        used = sum(game in games for games in self.stalls)
        self.world.time_used[self.bot] += 0.9 * self.move_time * used
        self.stalls = [games for games in self.stalls if game not in games]

    def _choose(self, game, ask, discards, knocks):
        if ask != pb.ASK_DISCARD:
            return pb.ACTION_DRAW if ask == pb.ASK_DRAW else pb.ACTION_PASS, 0
        game.turns += 1
        if knocks and game.turns > game.roll("turns") * self.style.turns:
            return pb.ACTION_KNOCK, (knocks & -knocks).bit_length() - 1
        return pb.ACTION_DISCARD, discards.bit_length() - 1

    def _fault_strikes(self, game):
        style, world = self.style, self.world
        if style.fault in ("", "die idle", "crash at end", "no start"):
            return False
        if style.repeats:
            strikes = game.roll("fault") < style.chance and game.decisions == 1 + game.seed % 3
            # A launched bot is asked again to find the game at fault, which is no new fault.
            if strikes and (style.remote or game.seed not in world.flawed_games[self.bot]):
                world.flawed_games[self.bot].add(game.seed)
                world.faults[self.bot] += 1
            return strikes
        strikes = world.rng.random() < style.chance / 8
        world.faults[self.bot] += strikes
        return strikes

    def misbehave(self):
        """Commit the fault, and return any move that is to be sent in place of the legal one."""
        fault = self.style.fault
        if fault in ("illegal", "error"):
            return pb.ACTION_DISCARD if fault == "illegal" else pb.ACTION_UNSPECIFIED, 52
        if fault == "garble":
            self.send(events.Garbled(self.session, "sent bytes that are not a PlayRequest"))
        elif fault == "disconnect":
            self.send(events.Disconnected(self.session))
        yield from self.fail(fault)
        return None

    def game_ends(self, game):
        if self.style.trick == "stall at end":
            self.stalls.append(set(self.games.values()))
            yield 0.9 * self.move_time

    def compute(self, seconds):
        if seconds:
            yield seconds

    def cheat(self, game, batch_size):
        return ()

    def batch_done(self):
        pass


class LocalBot(Client):
    """One process. It keeps the CPU figures that Linux would report for it."""

    def __init__(self, world, session, bot, style):
        super().__init__(world, session, bot, style)
        self.threads = {0: [0.0, 0.0]}
        self.rates = {}
        """For each busy thread, the shares of the time for which it runs and waits."""
        self.counted = world.now
        self.sampled = False
        self.asked = 0
        self.work = self._start()
        world.after(0.0, self._step, self.work)

    def _start(self):
        yield from self.compute(self.style.load + 0.01 + 0.1 * self.world.rng.random())
        if self.style.fault == "no start":
            yield from self.fail("crash" if self.style.repeats else "hang")
        self.connect()

    @property
    def memory(self):
        return self.style.memory if self.asked else limits.MIB

    def receive(self, message):
        self.sampled = False
        if message.batch.ids:
            self.asked += len(message.batch.ids)
            self.begin(message.batch)
        elif message.HasField("goodbye"):
            self.world.after(0.05 * self.world.rng.random(), self.exit, "exited with code 0")

    def perform(self, command):
        if isinstance(command, commands.SampleCpu):
            self.sampled |= command.before_answers
            sample = self.sample()
            return [sample._replace(threads={}, is_audit=True) if command.is_audit else sample]
        if isinstance(command, commands.Kill):
            self.world.after(command.after + 0.01, self.exit, None)
        elif isinstance(command, commands.Close):
            self.link = None
        elif not self.style.repeats:  # a hog that repeats its trick has a way round the pause
            self.busy({})
        return ()

    def pranks(self):
        return [
            *super().pranks(),
            partial(self.world.handle, events.OutOfMemory(self.session)),
            partial(self.send, events.Disconnected(self.session)),
            partial(self.exit, "exited with code 0"),
        ]

    def arrives(self, event):
        if self.sampled:
            self.world.handle(self.sample())
        self.world.handle(event)

    def busy(self, rates):
        for thread, shares in self.rates.items():
            totals = self.threads.setdefault(thread, [0.0, 0.0])
            totals[0] += shares[0] * (self.world.now - self.counted)
            totals[1] += shares[1] * (self.world.now - self.counted)
        self.rates, self.counted = rates, self.world.now

    def sample(self):
        self.busy(self.rates)
        threads = {thread: tuple(totals) for thread, totals in self.threads.items()}
        runnable = any(sum(shares) > 0.99 for shares in self.rates.values())
        used = sum(ran for ran, _ in threads.values())
        return events.CpuSample(self.session, used, threads, runnable)

    def compute(self, seconds):
        if seconds:
            slowdown = self.world.scenario.slowdown
            self.busy({0: (1 / slowdown, 1 - 1 / slowdown)})
            yield seconds * slowdown
            self.busy({})

    def fail(self, fault):
        if fault in ("crash", "vanish"):
            self.world.after(self.latency * 2, self.exit, "exited with code 1")
        elif fault == "hang" and self.world.rng.random() < 0.5:
            self.busy({0: (1.0, 0.0)})
        yield FOREVER

    def exit(self, ending):
        if self.world.clients.get(self.session) is self:
            if self.style.trick == "hog":
                # A process may overshoot by the time between two samples, once for each answer.
                allowed = (self.asked + 1) * (self.move_time + 0.3 * 8)
                self.world.waits.append((self.bot, None, self.sample().used, allowed))
            self.work = self.link = None
            del self.world.clients[self.session]
            self.world.handle(events.Exited(self.session, ending))

    def game_ends(self, game):
        # As in the SDK, none of the bot's own code runs for the end of a cancelled game.
        may_crash = self.style.fault == "crash at end" and game and not game.is_cancelled
        if may_crash and game.roll("end") < self.style.chance:
            yield from self.fail("crash")
        yield from super().game_ends(game)

    def cheat(self, game, batch_size):
        if self.style.trick == "nap" and game.decisions == 2 and game.roll("nap") < 0.5:
            seconds = 3 * self.move_time + 1
            self.busy(dict.fromkeys(range(1, 13), (0.003, 0.4)))
            yield seconds
            self.busy({})
            allowed = 1.2 * self.move_time + 2 * HANDOVER_SECONDS
            self.world.waits.append((self.bot, game.seed, seconds, allowed))

    def batch_done(self):
        if self.style.trick == "hog":
            self.busy(dict.fromkeys(range(1, 9), (1.0, 0.0)))
        elif self.style.fault == "die idle" and self.world.rng.random() < self.style.chance / 8:
            self.world.faults[self.bot] += 1
            self.world.after(self.world.rng.random() * 0.002, self.exit, "was killed by SIGKILL")


class RemoteBot(Client):
    """A bot on another machine. It keeps its memory when its link drops."""

    def __init__(self, world, session, bot, style):
        super().__init__(world, session, bot, style)
        self.latency = world.rng.choice([0.001, 0.01]) * self.move_time
        self.key = ""
        self.last_id = 0
        self.cuts_left = style.cuts
        self.welcomes_to_lose = style.lost_welcomes
        self.is_done = False
        self.target = None
        """The decision on which it tries to gain time: the game, its number, and when it came."""
        self.decided = {}
        """How many decisions each game had reached then. Only those before are replayed."""
        world.after(world.rng.random(), self.dial)

    def dial(self):
        if not self.is_done and self.bot not in self.world.withdrawn:
            self.connect(self.key)
            if self.style.trick == "come and go":
                self.send(events.Received(self.session, pb.PlayRequest(leave=pb.Leave())))

    def pranks(self):
        def start_anew():
            self.key = ""
            self.dial()

        away = self.world.rng.choice([0.01, 0.6, 1.2]) * self.world.conditions.grace
        return [*super().pranks(), self.dial, start_anew, partial(self.drop, away)]

    def drop(self, seconds):
        if self.link is not None:
            self.link = None
            self.world.handle(events.Disconnected(self.session))
            self.world.after(seconds, self.dial)

    def perform(self, command):
        assert isinstance(command, commands.Close)
        self.link = None
        self.world.after(0.9 * self.world.conditions.grace if self.style.trick else 0.1, self.dial)

    def receive(self, message):
        if self.welcomes_to_lose:
            if message.batch.ids:
                self.welcomes_to_lose -= 1
                self.world.after(0.0, self.drop, 0.5)
        elif message.HasField("welcome"):
            if message.welcome.session != self.key:
                self.key, self.games, self.work = message.welcome.session, {}, None
        elif message.HasField("goodbye"):
            self.is_done = message.goodbye.reason == "The end."
        elif message.batch.ids[-1] <= self.last_id:
            self.sent = 0
            self.flush()
        elif self.style.trick != "come and go":
            self.last_id = message.batch.ids[-1]
            self.begin(message.batch)
            if self.cuts_left and self.world.rng.random() < 0.2:
                self.cuts_left -= 1
                self.world.after(self.latency * 3 * self.world.rng.random(), self.drop, 1.0)

    def fail(self, fault):
        if fault == "hang":
            yield self.move_time + 7
            return
        self.is_done = fault == "vanish"
        self.key = ""
        if fault != "garble":
            self.world.after(self.latency * 2, self.drop, 0.5)
        yield FOREVER

    def cheat(self, game, batch_size):
        world, allowed = self.world, self.move_time * batch_size + limits.AWAY_SECONDS + 0.5
        if self.style.trick == "drop link" and game.decisions == 2 and game.roll("drop") < 0.5:
            began = world.now
            for _ in range(2):
                self.drop(3.7)
                yield 3.71
            world.waits.append((self.bot, game.seed, world.now - began, allowed))
        elif self.style.trick == "stall in replay":
            # It aims at its newer game, since the older one pays for the crash.
            if (
                self.target is None
                and game.decisions >= 4
                and batch_size > 1
                and game is self.games[max(self.games)]
            ):
                self.target = game.seed, game.decisions, world.now
                self.decided = {each.seed: each.decisions for each in self.games.values()}
                yield from self.fail("crash")
            elif self.target and self.target[:2] == (game.seed, game.decisions):
                world.waits.append((self.bot, game.seed, world.now - self.target[2], allowed + 2))
                self.target = ()
            elif self.target and game.decisions < self.decided.get(game.seed, 0):
                yield 0.9 * self.move_time / batch_size
