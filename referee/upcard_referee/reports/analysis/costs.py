"""What a decision cost: the chance to win after the reference's choice, less that after the bot's.

The luck model values every decision in which the two bots differ, with the cards as they lay. Both
chances assume that the bot plays on in the reference's style, so that the costs of a game's
decisions add up, on average, to the difference between the two bots' scores.

The highest of thousands of such estimates are mostly the model's errors. So a single decision is
judged by playing its hand out many times, from what the bot could see.
"""

from collections.abc import Iterator, Sequence
from random import Random
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import numpy as np

from upcard import Bot, IllegalMoveError, Rules, View, rollouts
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import DISCARD, DRAW, KNOCK, PASS, TAKE, VERBS
from upcard.wire.bot_driver import BotDriver, decide_all, to_answer
from upcard.wire.table import Seat
from upcard_referee.errors import InputError
from upcard_referee.records.game import GameRecord
from upcard_referee.records.replay import as_choice, turns
from upcard_referee.stats.luck import cards
from upcard_referee.stats.luck.cards import BIT_OF_CARD, Array
from upcard_referee.stats.luck.network import shipped_model
from upcard_referee.stats.luck.style import count_habits, evenly_matched
from upcard_referee.stats.luck.turns import Moves, Played, Positions, all_of, joined
from upcard_referee.stats.luck.value import Valuation

Kind = Literal["draw", "discard", "knock"]
KINDS: tuple[Kind, ...] = "draw", "discard", "knock"

_ROUNDS = 20

Choice = tuple[int, int]
"""An action, and the card if it is a discard or a knock."""


class Decision(NamedTuple):
    hand: int
    move: int
    """Both count from 0."""
    view: View
    played: Choice
    reference: Choice

    @property
    def kind(self) -> Kind:
        """Where a knock is legal and neither bot makes it, the decision is about the discard."""
        if self.played[0] < DISCARD:
            return "draw"
        return "knock" if KNOCK in (self.played[0], self.reference[0]) else "discard"


def decisions(game: GameRecord, rules: Rules, seat: int, bot: type[Bot]) -> Iterator[Decision]:
    """Ask the reference `bot` at each decision. The stored moves stand whatever it answers."""
    driver = BotDriver(bot, rules)
    for turn in turns(game, rules, [Seat(0), Seat(1)]):
        if turn.played and turn.seat.number == seat:
            try:
                view = turn.view(driver)
                (choice,) = decide_all(bot, [(driver.bot, view)])
                action, card, _ = to_answer(choice, turn.table.hand.ask)
                if action >= DISCARD and (action, card) not in turn.table.hand.legal_moves():
                    raise IllegalMoveError(f"chose an illegal {VERBS[action]}")
            except (Exception, SystemExit) as error:
                cause = error if isinstance(error, IllegalMoveError) else f"raised {error!r}"
                where = f"game {game.id}, hand {turn.hand + 1}, move {turn.move + 1}"
                raise InputError(
                    f"The reference bot {cause} in {where}. "
                    "Find the fault with `upcard debug`, or choose another --reference."
                ) from None
            played = turn.played if turn.played[0] >= DISCARD else (turn.played[0], NO_CARD)
            yield Decision(turn.hand, turn.move, view, played, (action, card))


class ComparedGame(NamedTuple):
    record: GameRecord
    seat: int
    played: Played
    differences: list[Decision]

    @property
    def opponent(self) -> int:
        return self.record.seats[1 - self.seat].bot


def habits_as_reference(games: Sequence[ComparedGame]) -> Array:
    """Count the bot's habits and its opponent's, as if the reference's choices had been made."""
    played, index, differences = _together(games)
    moves = Moves(*(column.copy() for column in played.moves))
    for turn, decision in zip(index, differences, strict=True):
        action, card = decision.reference
        if action < DISCARD:
            moves.action[turn] = action
        else:
            moves.discarded[turn], moves.knocked[turn] = BIT_OF_CARD[card], action == KNOCK
    by_hand = count_habits(played._replace(moves=moves), shipped_model())
    return evenly_matched(_by_seat(by_hand, games).sum(axis=0))


def costs_in_hindsight(games: Sequence[ComparedGame], habits: Array) -> tuple[Array, Array]:
    """Return each difference's cost with the real cards, and with the hidden cards dealt again.

    Over many decisions the hindsight in the first averages out. The second is only a quick
    estimate, from one sample.

    Once the bot puts off a knock, the reference would have ended the hand. That decision's real
    cost is then how the hand really ended, and the hand's later ones cost nothing.
    """
    played, index, differences = _together(games)
    known = _by_seat(np.array([habits] * len(played.endings)), games)
    valuation = Valuation(played, known, shipped_model())
    action = np.array([each.played[0] for each in differences])
    real = all_of([played.turns, played.holding()]).select(
        index + len(played.moves.action) * (action >= DISCARD)
    )
    at = all_of([real, _dealt_again(real)] * 2)
    choices = 2 * [each.reference for each in differences]
    choices += 2 * [each.played for each in differences]
    better, actual = _chances_after(valuation, at, *np.array(choices).T).reshape(2, 2, -1)

    after = np.concatenate([valuation.between_hands(game) for game in range(len(games))])
    ended = -1
    for place, (hand, each) in enumerate(zip(real.row >> 1, differences, strict=True)):
        if hand == ended:
            actual[0, place] = better[0, place]
        elif played.endings[hand] and (each.reference[0], each.played[0]) == (KNOCK, DISCARD):
            ended, actual[0, place] = hand, after[hand]
    with_real_cards, with_others = (better - actual) * (1 - 2 * (real.row & 1))
    return with_real_cards, with_others


def _together(games: Sequence[ComparedGame]) -> tuple[Played, Array, list[Decision]]:
    """Join the games, and list their differences with the turn that each belongs to."""
    played = joined([game.played for game in games])
    moves = [
        first + each.hand << 16 | each.move
        for first, game in zip(played.first_hands, games, strict=False)
        for each in game.differences
    ]
    starts = played.turns.row >> 1 << 16 | played.moves.number
    index = np.searchsorted(starts, np.array(moves, np.int64), side="right") - 1
    return played, index, [each for game in games for each in game.differences]


def _by_seat(by_hand: Array, games: Sequence[ComparedGame]) -> Array:
    """Swap the two rows of each hand in which the bot sat in seat 1."""
    seats = np.repeat([game.seat for game in games], [len(game.played.endings) for game in games])
    return np.where(seats[:, None, None], by_hand[:, ::-1], by_hand)


def _dealt_again(at: Positions) -> Positions:
    bits, known, unseen = 1 << np.arange(52, dtype=np.int64), at.other & at.taken, at.unseen
    chance = np.random.default_rng(0).random((len(known), 52))
    shuffled = bits[(chance + (unseen[:, None] & bits == 0)).argsort(axis=1)]
    hidden = (shuffled * (np.arange(52) < cards.count(at.other ^ known)[:, None])).sum(axis=1)
    return at._replace(other=known | hidden, stock=unseen ^ hidden)


def _chances_after(valuation: Valuation, at: Positions, action: Array, card: Array) -> Array:
    """Return seat 0's chance to win after each position's choice."""
    # After a pass, the other seat may take the up-card, or it draws if this seat dealt.
    # Otherwise this seat must draw from the stock.
    dealt = valuation.played.deals.row[at.row >> 1] != at.row
    hands_over = (action == PASS) & (dealt | (valuation.styles.take_chances(at.turned()) > 0.5))
    draws = np.flatnonzero((action == DRAW) | (action == PASS) & ~hands_over)
    takes, discards, passes, knocks = (
        np.flatnonzero(each)
        for each in (action == TAKE, action == DISCARD, hands_over, action == KNOCK)
    )
    draw, drawn = cards.each_card(at.stock[draws])
    thrown = at.discarding(BIT_OF_CARD[card])
    values = valuation.of_positions(
        all_of([at.select(draws[draw]).drawing(drawn), at.select(takes).taking()]),
        all_of([thrown.select(discards), at.select(passes).turned()]),
        groups=draw,
    )
    index = np.concatenate([draws[draw], takes, discards, passes])
    counts = np.bincount(index, minlength=len(action))
    chances: Array = np.bincount(index, values, len(action)) / np.maximum(counts, 1)
    knocker = thrown.select(knocks).turned()
    chances[knocks] = valuation.of_knocks(knocker, cards.unmelded(knocker.own))
    return chances


def cost_by_play_outs(
    decision: Decision, layouts: int, rng: Random, player: str, opponent: str | None
) -> tuple[float, float]:
    """Return the cost and its standard error. These house bots play on, from the same layouts."""
    choices = [as_choice(*decision.reference), as_choice(*decision.played)]
    size, costs = max(1, layouts // _ROUNDS), []
    for _ in range(_ROUNDS):
        better, played = rollouts(
            decision.view, choices, size, rng, opponent=opponent, player=player, value="win"
        )
        costs.append(better - played)
    return fmean(costs), stdev(costs) / _ROUNDS**0.5
