"""The native loop of `VectorEnv`: many tables, each with the learner against its opponents."""

import operator
from typing import Any, Final

from mypy_extensions import i64

from upcard.bot import Bot
from upcard.bots.policies import Policy, house_policy
from upcard.env.encoder import ACTION_COUNT, OBSERVATION_SIZE, STOCK, Encoder, play_action
from upcard.events import game_end_of, hand_start_of
from upcard.rules.deals import FastRandom
from upcard.rules.game import Game, Outcome
from upcard.rules.hand import Hand
from upcard.rules.masks import DECK
from upcard.rules.moves import DRAW, FORCED_DRAW, IllegalMoveError
from upcard.rules.settings import Rules
from upcard.view import View
from upcard.wire.bot_driver import BotDriver, decide_all, to_answer

_LEARNER: Final = 0
"""The learner's seat. The first dealer is random, so no seat has an advantage."""


class Tables:
    """Steps every table in one call. The results are in buffers that NumPy can read.

    A house bot moves at once. Where the opponent is a class, a table stops at its decision, and
    the class then decides for all the tables that wait in one call of its `decide_batch`.
    """

    def __init__(
        self, rules: Rules, whole_game: bool, opponent: str | type[Bot], size: int
    ) -> None:
        """Every table needs a `reset` before the first step."""
        self.observations = bytearray(size * OBSERVATION_SIZE)
        self.masks = bytearray(size * ACTION_COUNT)
        self._opponent = opponent
        self._tables = [
            Table(rules, whole_game, opponent, Encoder(self.observations, self.masks, row))
            for row in range(size)
        ]

    def reset(self, seeds: dict[int, int]) -> None:
        """Begin a new episode at each of these rows, from its seed."""
        for row, seed in seeds.items():
            self._tables[row].seed(seed)
            self._tables[row].begin_episode()
        self._play_others([self._tables[row] for row in seeds])

    def first_illegal(self, actions: list[int]) -> i64:
        """Return the first row whose action is illegal, or -1. A table that ended takes any."""
        for row, table in enumerate(self._tables):
            if not table.ended and not table.encoder.allows(actions[row]):
                return row
        return -1

    def step(self, actions: list[int], rewards: Any, points: Any, ended: Any) -> None:
        """Play one legal action at each table, or begin a new episode where the last one ended.

        The other arguments are arrays of zeros, which get the results of the hands that end.
        """
        for row, table in enumerate(self._tables):
            if table.ended:
                table.begin_episode()
            else:
                table.play(actions[row])
        self._play_others(self._tables)
        for row, table in enumerate(self._tables):
            if table.points and table.has_begun:
                points[row], table.points = table.points, 0
            if table.ended:
                rewards[row], ended[row] = table.reward, True
                # The next action is ignored, but a policy needs one that it can choose.
                self.masks[row * ACTION_COUNT + STOCK] = 1

    def _play_others(self, tables: list["Table"]) -> None:
        """Play on at these tables until the learner must choose or the episode ends."""
        while tables := [table for table in tables if table.play_until_asked()]:
            assert not isinstance(self._opponent, str)
            try:
                choices = decide_all(self._opponent, [table.ask() for table in tables])
                for table, choice in zip(tables, choices, strict=True):
                    table.answer(choice)
            except IllegalMoveError as error:
                raise IllegalMoveError(f"the opponent {self._opponent.__name__} {error}") from None


class Table:
    """Plays one episode after another, and stops wherever the learner or a class must choose."""

    def __init__(
        self, rules: Rules, whole_game: bool, opponent: str | type[Bot], encoder: Encoder
    ) -> None:
        self.encoder = encoder
        self.has_begun = False
        """Whether the learner has made a move in this episode."""
        self.ended = False
        self.reward: i64 = 0
        """The reward of the episode that has ended."""
        self.points: i64 = 0
        """The learner's net points that no step has reported yet."""
        self._rules = rules
        self._whole_game = whole_game
        self._opponent = opponent
        self._policies: list[Policy] = []
        self._drivers: list[BotDriver] = []

    def seed(self, seed: int) -> None:
        # The opponents have a generator of their own, so that no move changes a later deal.
        self._rng, self._choices = FastRandom(seed), FastRandom(seed >> 96)
        self._shuffled(0)  # A seed's deals start at its second deck, and users rely on seeds.
        if isinstance(self._opponent, str):
            seats = range(1, self._rules.players)
            self._policies = [house_policy(self._opponent, self._choices) for _ in seats]

    def begin_episode(self) -> None:
        rules, opponent = self._rules, self._opponent
        self.has_begun = self.ended = False
        self.points = 0
        self._game = Game(rules, self._rng.below(rules.players), self._shuffled)
        if not isinstance(opponent, str):
            self._drivers = [BotDriver(opponent, rules) for _ in range(1, rules.players)]
            for seat, driver in enumerate(self._drivers, 1):
                driver.start_game(seat, self._choices.word())
        self._deal()

    def play(self, action: i64) -> None:
        """Make the learner's move."""
        self.has_begun = True
        play_action(self._hand, action)

    def play_until_asked(self) -> bool:
        """Return True if a class must decide. Otherwise the learner's observation is written."""
        while not self.ended:
            hand = self._hand
            if hand.result is not None:
                self._finish_hand()
                if self.ended and not self.has_begun:
                    self.begin_episode()  # The learner had no decision in that one.
            elif hand.ask == FORCED_DRAW:
                hand.play(DRAW)
            elif hand.turn == _LEARNER:
                break
            elif self._drivers:
                return True
            else:
                self._policies[hand.turn - 1].move(hand)
        self.encoder.write_hand(self._hand)
        return False

    def ask(self) -> tuple[Bot, View]:
        """Report the new moves to the class on turn, and return its turn for `decide_batch`."""
        driver = self._drivers[self._hand.turn - 1]
        return driver.bot, driver.view(driver.request_in(self._hand))

    def answer(self, choice: object) -> None:
        action, card, melds = to_answer(choice, self._hand.ask)
        self._hand.play(action, card, melds)

    def _finish_hand(self) -> None:
        game = self._game
        self.points += net_points(self._hand, _LEARNER)
        for driver in self._drivers:
            driver.end_hand(self._hand, tuple(game.scores))
        game.add_score()
        if game.over:
            for driver in self._drivers:
                driver.bot.on_game_end(game_end_of(game))
        if game.over or not self._whole_game:
            self.ended, self.reward = True, reward_of(game, _LEARNER, self._whole_game)
        else:
            self._deal()

    def _deal(self) -> None:
        game = self._game
        self._hand = hand = game.deal()
        self.encoder.start_hand(hand, _LEARNER, game.scores)
        for index, policy in enumerate(self._policies):
            policy.start(hand, index + 1, game.scores[index + 1])
        for index, driver in enumerate(self._drivers):
            driver.start_hand(hand_start_of(hand, index + 1, len(game.hands), tuple(game.scores)))

    def _shuffled(self, hand_number: int) -> bytes:
        """Return the next deck, far faster than the hashing that real deals need."""
        deck = bytearray(52)
        self._rng.shuffle_into(deck, 0, DECK)
        return bytes(deck)


def is_whole_game(episode: Any) -> bool:
    if episode not in ("hand", "game"):
        raise ValueError(f'episode must be "hand" or "game", not {episode!r:.60}')
    return bool(episode == "game")


def seed_text(seed: Any) -> str:
    """Refuse other objects, such as a generator, whose text would differ from run to run."""
    try:
        return seed if isinstance(seed, str) else str(operator.index(seed))
    except TypeError:
        raise TypeError(f"a seed is a whole number or a text, not {seed!r:.60}") from None


def net_points(hand: Hand, seat: i64) -> i64:
    """Return what the seat scored in a hand that has ended, less what any other seat scored."""
    return hand.points if hand.scorer == seat else -hand.points


def reward_of(game: Game, seat: i64, whole_game: bool) -> i64:
    """Return a hand's net points, or for a whole game 1 for a win, -1 for a loss and 0 if drawn."""
    if not whole_game:
        return net_points(game.hands[-1], seat)
    outcome = game.outcomes[seat]
    return 1 if outcome is Outcome.WIN else -1 if outcome is Outcome.LOSS else 0
