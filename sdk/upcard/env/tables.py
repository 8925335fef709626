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
from upcard.wire.bot_driver import BotDriver

_LEARNER: Final = 0
"""The learner's seat. The first dealer is random, so no seat has an advantage."""


class Tables:
    """Steps every table in one call. The results are in buffers that NumPy can read."""

    def __init__(
        self, rules: Rules, whole_game: bool, opponent: str | type[Bot], seeds: list[int]
    ) -> None:
        self.observations = bytearray(len(seeds) * OBSERVATION_SIZE)
        self.masks = bytearray(len(seeds) * ACTION_COUNT)
        self.ended = bytearray(len(seeds))
        self.scored: list[int] = []
        """Three numbers for each table that ended a hand in the last step: its row, the learner's
        reward, and the learner's net points."""
        self._tables = [
            Table(rules, whole_game, opponent, seed, Encoder(self.observations, self.masks, row))
            for row, seed in enumerate(seeds)
        ]
        for table in self._tables:
            table.reset()

    def first_illegal(self, actions: bytes) -> i64:
        """Return the first row whose action is illegal, or -1. A table that ended takes any."""
        for row, table in enumerate(self._tables):
            if not table.ended and not table.encoder.allows(actions[row]):
                return row
        return -1

    def step(self, actions: bytes) -> None:
        """Play one legal action at each table, or begin a new episode where the last one ended."""
        self.scored = scored = []
        for row, table in enumerate(self._tables):
            if table.ended:
                table.reset()
            else:
                table.step(actions[row])
                if table.points or table.ended:
                    scored.append(row)
                    scored.append(table.reward)
                    scored.append(table.points)
                    table.points = table.reward = 0
                if table.ended:
                    # The next action is ignored, but a policy needs one that it can choose.
                    self.masks[row * ACTION_COUNT + STOCK] = 1
            self.ended[row] = int(table.ended)


class Table:
    """Plays one episode after another, and stops wherever the learner must choose."""

    def __init__(
        self, rules: Rules, whole_game: bool, opponent: str | type[Bot], seed: int, encoder: Encoder
    ) -> None:
        self.encoder = encoder
        self.ended = False
        self.reward: i64 = 0
        self.points: i64 = 0
        self._rules = rules
        self._players: i64 = rules.players
        self._whole_game = whole_game
        # The opponents have a generator of their own, so that no move changes a later deal.
        self._rng, choices = FastRandom(seed), FastRandom(seed >> 96)
        self._deck_source: Any = Shuffler(self._rng).deck
        self._opponents: list[Policy] = [
            house_policy(opponent, choices)
            if isinstance(opponent, str)
            else BotPolicy(opponent, rules, seat, choices)
            for seat in range(1, rules.players)
        ]
        self._bots = [each for each in self._opponents if isinstance(each, BotPolicy)]
        self._game = Game(rules, 0, self._deck_source)
        self._hand = self._game.deal()

    def reset(self) -> None:
        """Begin an episode. One that ends before the learner's first decision is skipped."""
        self.ended = True
        while self.ended:
            self.ended = False
            self.points = self.reward = 0
            self._game = Game(self._rules, self._rng.below(self._players), self._deck_source)
            for bot in self._bots:
                bot.start_game()
            self._deal()
            self._play_others()
        self.encoder.write_hand(self._hand)

    def step(self, action: i64) -> None:
        play_action(self._hand, action)
        self._play_others()
        self.encoder.write_hand(self._hand)

    def _play_others(self) -> None:
        """Play on until the learner must choose or the episode ends."""
        while not self.ended:
            hand = self._hand
            if hand.result is not None:
                self._finish_hand()
            elif hand.ask == FORCED_DRAW:
                hand.play(DRAW)
            elif hand.turn == _LEARNER:
                return
            else:
                self._opponents[hand.turn - 1].move(hand)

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
        for seat in range(1, self._players):
            self._opponents[seat - 1].start(hand, seat, game.scores[seat])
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


class BotPolicy(Policy):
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

    def move(self, hand: Hand) -> None:
        request = hand.request(self._told)
        self._told = 3 * hand.move_count
        try:
            action, card, melds = self._driver.decide(request)
            hand.play(action, card, melds)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"the opponent {self._bot_class.__name__} {error}") from None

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
