"""Games and hands in the JSON that `log --json` prints and `judge` reads."""

from collections.abc import Mapping
from typing import Any

from upcard import Rules
from upcard.rules.hand import Hand
from upcard.rules.masks import NAMES, NO_CARD, spell
from upcard.rules.moves import VERBS, unpack
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.replay import replay

_FAULT_KEYS = "seat", "kind", "message", "detail", "position", "legal_moves"


def game_json(game: GameRecord, rules: Rules, bots: Mapping[int, Entry]) -> dict[str, Any]:
    """Return a game's JSON. It holds no times, so a repeated run gives the same text."""
    return {
        **result_json(game, rules, bots),
        **({"redeal": game.redeal} if game.redeal else {}),
        "faults": [{key: getattr(fault, key) for key in _FAULT_KEYS} for fault in game.faults],
        "notes": [note._asdict() for note in game.notes],
        "hands": [hand_json(hand) for hand in replay(game, rules).hands],
    }


def result_json(game: GameRecord, rules: Rules, bots: Mapping[int, Entry]) -> dict[str, Any]:
    return {
        "id": game.id,
        "pair": game.pair,
        "leg": game.leg,
        "series": game.contest if rules.best_of > 1 else None,
        "bots": [bots[seat.bot].name for seat in game.seats],
        "winner": game.winner,
        "outcomes": game.outcomes,
        "scores": [seat.score for seat in game.seats],
        "totals": [seat.total for seat in game.seats],
    }


def hand_json(hand: Hand) -> dict[str, Any]:
    """Return the JSON of a hand that is over."""
    verdict = hand.verdict
    assert verdict is not None
    dealt = Hand(hand.rules, hand.dealer, hand.deck)
    moves = [
        [seat, VERBS[action], None if card == NO_CARD else NAMES[card]]
        for seat, (action, card) in zip(hand.log[::3], map(unpack, hand.moves), strict=True)
    ]
    melds = () if verdict.knocker is None else verdict.spreads[verdict.knocker].melds
    return {
        "dealer": hand.dealer,
        "hands": [spell(cards) for cards in dealt.cards],
        "upcard": NAMES[hand.upcard],
        "stock": " ".join(NAMES[card] for card in dealt.stock),
        "moves": moves,
        "result": verdict.result,
        "knocker": verdict.knocker,
        "knocker_melds": [spell(meld) for meld in melds],
        "deadwood": [spread.deadwood for spread in verdict.spreads],
        "points": verdict.points,
    }
