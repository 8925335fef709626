"""The native loop of `VectorEnv`: many tables, each with the learner against its opponents."""

import operator
from typing import Any, Final

from mypy_extensions import i64

from upcard.bot import Bot
from upcard.bots.policies import Policy, house_policy
from upcard.env.encoder import ACTION_COUNT, OBSERVATION_SIZE, STOCK, Encoder, play_action
from upcard.events import game_end_of, hand_end_of, hand_start_of
from upcard.rules.deals import FastRandom
from upcard.rules.game import Game, Outcome
from upcard.rules.hand import Hand
from upcard.rules.masks import DECK, NO_CARD
from upcard.rules.moves import DRAW, FORCED_DRAW, IllegalMoveError
from upcard.rules.settings import Rules
from upcard.rules.showdown import NOBODY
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
        self.ended = bytearray(size)
        self.scored: list[int] = []
        """Three numbers for each table that ended a hand in the last step: its row, the learner's
        reward, and the learner's net points."""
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
            self.ended[row] = 0
        self._play_others([self._tables[row] for row in seeds])

    def first_illegal(self, actions: bytes) -> i64:
        """Return the first row whose action is illegal, or -1. A table that ended takes any."""
        for row, table in enumerate(self._tables):
            if not table.ended and not table.encoder.allows(actions[row]):
                return row
        return -1

    def step(self, actions: bytes) -> None:
        """Play one legal action at each table, or begin a new episode where the last one ended."""
        for row, table in enumerate(self._tables):
            if table.ended:
                table.begin_episode()
            else:
                table.play(actions[row])
        self._play_others(self._tables)
        self.scored = scored = []
        for row, table in enumerate(self._tables):
            if table.has_begun and (table.points or table.ended):
                scored.append(row)
                scored.append(table.reward)
                scored.append(table.points)
                table.points = table.reward = 0
            if table.ended:
                # The next action is ignored, but a policy needs one that it can choose.
                self.masks[row * ACTION_COUNT + STOCK] = 1
            self.ended[row] = int(table.ended)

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
        self.points: i64 = 0
        self._rules = rules
        self._whole_game = whole_game
        self._opponent = opponent
        self._policies: list[Policy] = []
        self._bots: list[BotSeat] = []

    def seed(self, seed: int) -> None:
        # The opponents have a generator of their own, so that no move changes a later deal.
        self._rng, choices = FastRandom(seed), FastRandom(seed >> 96)
        self._deck_source: Any = Shuffler(self._rng).deck
        self._deck_source(0)  # A seed's deals start at its second deck, and users rely on seeds.
        opponent, seats = self._opponent, range(1, self._rules.players)
        if isinstance(opponent, str):
            self._policies = [house_policy(opponent, choices) for _ in seats]
        else:
            self._bots = [BotSeat(opponent, self._rules, seat, choices) for seat in seats]

    def begin_episode(self) -> None:
        self.has_begun = self.ended = False
        self.points = self.reward = 0
        self._game = Game(self._rules, self._rng.below(self._rules.players), self._deck_source)
        for bot in self._bots:
            bot.start_game()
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
            elif self._bots:
                return True
            else:
                self._policies[hand.turn - 1].move(hand)
        self.encoder.write_hand(self._hand)
        return False

    def ask(self) -> tuple[Bot, View]:
        return self._bots[self._hand.turn - 1].ask(self._hand)

    def answer(self, choice: object) -> None:
        action, card, melds = to_answer(choice, self._hand.ask)
        self._hand.play(action, card, melds)

    def _finish_hand(self) -> None:
        game = self._game
        self.points += net_points(self._hand, _LEARNER)
        for bot in self._bots:
            bot.end_hand(game)
        game.add_score()
        if game.over:
            for bot in self._bots:
                bot.end_game(game)
        if not self._whole_game:
            self.ended, self.reward = True, self.points
        elif game.over:
            self.ended, self.reward = True, game_reward(game, _LEARNER)
        else:
            self._deal()

    def _deal(self) -> None:
        game = self._game
        self._hand = hand = game.deal()
        self.encoder.start_hand(hand, _LEARNER, game.scores)
        for index, policy in enumerate(self._policies):
            policy.start(hand, index + 1, game.scores[index + 1])
        for bot in self._bots:
            bot.start_hand(game)


class Shuffler:
    """Gives a `Game` its decks, far faster than the hashing that real deals need."""

    def __init__(self, rng: FastRandom) -> None:
        self._rng = rng
        self._deck = bytearray(52)

    def deck(self, number: int) -> bytes:
        self._rng.shuffle_into(self._deck, 0, DECK)
        return bytes(self._deck)


class BotSeat:
    """Plays one seat with a `Bot` class, which gets an instance and callbacks for each game."""

    def __init__(self, bot_class: type[Bot], rules: Rules, seat: int, rng: FastRandom) -> None:
        self._bot_class = bot_class
        self._rules = rules
        self._seat = seat
        self._rng = rng
        self._driver = BotDriver(bot_class, rules)
        self._told: i64 = 0

    def start_game(self) -> None:
        self._driver = BotDriver(self._bot_class, self._rules)
        self._driver.start_game(self._seat, self._rng.word())

    def start_hand(self, game: Game) -> None:
        self._told = 0
        start = hand_start_of(game.hands[-1], self._seat, len(game.hands), tuple(game.scores))
        self._driver.start_hand(start)

    def ask(self, hand: Hand) -> tuple[Bot, View]:
        """Report the new moves, and return the turn for `decide_batch`."""
        request = hand.request(self._told)
        self._told = 3 * hand.move_count
        return self._driver.bot, self._driver.view(request)

    def end_hand(self, game: Game) -> None:
        """Report the end of the game's last hand, whose score has not been added yet."""
        hand, driver = game.hands[-1], self._driver
        driver.report_moves(hand.log_since(self._told), NO_CARD)
        if driver.follows_hands:
            driver.bot.on_hand_end(hand_end_of(hand, tuple(game.scores)))

    def end_game(self, game: Game) -> None:
        self._driver.bot.on_game_end(game_end_of(game))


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
    if hand.scorer == NOBODY:
        return 0
    return hand.points if hand.scorer == seat else -hand.points


def game_reward(game: Game, seat: i64) -> i64:
    """Return 1 if the seat won a game that has ended, -1 if it lost, and 0 for a draw."""
    outcome = game.outcomes[seat]
    return 1 if outcome is Outcome.WIN else -1 if outcome is Outcome.LOSS else 0
