"""Runs bots from Python: one game in this process, or games at a referee."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import replace

from upcard.bot import Bot
from upcard.bots import house_bot
from upcard.events import GameEnd, game_end_of, hand_start_of
from upcard.rules.deals import Deal, seed_from_text
from upcard.rules.game import Game
from upcard.rules.hand import Hand
from upcard.rules.moves import DRAW, FORCED_DRAW, IllegalMoveError
from upcard.rules.settings import Rules, rules_of
from upcard.wire.bot_driver import BotDriver

_set_up: set[type[Bot]] = set()


def play(
    *bots: Bot | type[Bot] | str, rules: Rules | str | None = None, seed: int | str | None = None
) -> GameEnd:
    """Play one game in this process, with no clock, and return how it ended.

    Give one bot for each seat: a class, a fresh instance that you want to look at afterwards,
    or a house bot's name. `rules` may be a preset's name. The same `seed` gives the same cards
    to the same seats. Nothing is caught: a bot's exception reaches you, and so does
    `IllegalMoveError`.
    """
    if not isinstance(rules, Rules):
        rules = replace(rules_of(rules), players=len(bots))  # A preset suits any number of seats.
    if len(bots) != rules.players:
        raise ValueError(f"these rules seat {rules.players} bots, and {len(bots)} were given")
    instances = [id(bot) for bot in bots if isinstance(bot, Bot)]
    if len(set(instances)) < len(instances):
        raise ValueError("one instance cannot take two seats: give its class, or make another")
    players = list(map(as_bot, bots))
    for bot in players:
        set_up(type(bot) if isinstance(bot, Bot) else bot)
    deal = Deal(secrets.token_bytes(32) if seed is None else seed_from_text(str(seed)), 1, 0)
    return game_end_of(run_game(players, rules, deal))


def connect(
    bot: type[Bot],
    server: str | None = None,
    token: str | None = None,
    *,
    tables: int = 0,
    plaintext: bool = False,
) -> None:
    """Play for a referee until it says goodbye, returning by itself if the link drops.

    `server` and `token` default to UPCARD_ADDRESS and UPCARD_TOKEN. `tables` caps the games
    played at once. `plaintext` allows a link without TLS to another machine. Raises
    `ConnectionError` with the reason if the referee refuses the bot or cannot be reached.
    """
    # These are imported here, so that `import upcard` does not load gRPC.
    from upcard.client.dialing import clean_token
    from upcard.client.link import Link

    server = server or os.environ.get("UPCARD_ADDRESS")
    token = clean_token(token or os.environ.get("UPCARD_TOKEN", ""))
    if not server or not token:
        raise ValueError("give a server and a token, or set UPCARD_ADDRESS and UPCARD_TOKEN")
    bot.setup()
    Link(bot, server, token, tables=tables, plaintext=plaintext).play_remotely()


def as_bot(given: object) -> Bot | type[Bot]:
    if isinstance(given, str):
        return house_bot(given)
    if isinstance(given, Bot) or (isinstance(given, type) and issubclass(given, Bot)):
        return given
    raise TypeError(f"expected an upcard.Bot, its class or a house bot's name, not {given!r:.60}")


def set_up(bot_class: type[Bot]) -> None:
    """Call the class's `setup`, unless this module has done so already."""
    if bot_class not in _set_up:
        bot_class.setup()
        _set_up.add(bot_class)


def run_game(bots: Sequence[Bot | type[Bot]], rules: Rules, deal: Deal) -> Game:
    game = Game(rules, deal.first_dealer(rules.players), deal.deck)
    drivers = [BotDriver(bot, rules) for bot in bots]
    for seat, driver in enumerate(drivers):
        driver.start_game(seat, deal.rng_seed(seat))
    while not game.over:
        hand, scores = game.deal(), tuple(game.scores)
        for seat, driver in enumerate(drivers):
            driver.start_hand(hand_start_of(hand, seat, len(game.hands), scores))
        play_hand(hand, drivers, scores)
        game.add_score()
    end = game_end_of(game)
    for driver in drivers:
        driver.bot.on_game_end(end)
    return game


def play_hand(hand: Hand, drivers: list[BotDriver], scores: tuple[int, ...]) -> None:
    """Play a hand to its end. `scores` are those before it."""
    while hand.result is None:
        if hand.ask == FORCED_DRAW:
            hand.play(DRAW)
        seat, driver = hand.turn, drivers[hand.turn]
        try:
            action, card, melds = driver.decide(driver.request_in(hand))
            hand.play(action, card, melds)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"{driver.bot_class.__name__} (seat {seat}) {error}") from None
    for driver in drivers:
        driver.end_hand(hand, scores)
