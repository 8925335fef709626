"""Describe a set of rules in plain words."""

import json
from dataclasses import asdict
from pathlib import Path

from rich.table import Table

from upcard import Rules
from upcard.rules.game import MOST_SCORELESS_HANDS
from upcard.rules.hand import MOST_TURNS
from upcard.rules.settings import PRESETS, SETTINGS
from upcard_referee import console
from upcard_referee.errors import InputError
from upcard_referee.settings.conditions import choose_rules
from upcard_referee.store.reader import open_store, tournament_file

_NEXT_DEALER = {
    "winner": "Whoever scored in a hand deals the next.",
    "alternate": "After a hand that scores, the deal passes to the left.",
    "loser": "Of those who did not score, the one with the most deadwood deals next.",
}


def rules_asked_for(file: Path | None, name: str | None, assignments: list[str] | None) -> Rules:
    """Return the rules of a tournament FILE, or else those of a preset or rules file."""
    if file is None:
        return choose_rules(name, assignments)
    file = tournament_file(file)
    if name is None and (str(file).lower() in PRESETS or file.suffix.lower() == ".toml"):
        return choose_rules(str(file), assignments)
    if name is not None or assignments:
        raise InputError("A tournament's rules are fixed. Give FILE alone, or --rules and --set.")
    with open_store(file) as store:
        return store.conditions.rules


def print_rules(rules: Rules, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(rules)), flush=True)
        return
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", no_wrap=True)
    table.add_column()
    for name, sentence in sentences(rules).items():
        table.add_row(_assignment(rules, name), sentence)
    out = console.results()
    out.print(f"Rules: {rules_name(rules)}\n", style="bold")
    for line in console.table_lines(out, table):
        out.print(line)
    out.print(
        "\nIn every form of the game the ace is low, and a card taken from the pile cannot be"
        f" discarded in the same turn. A hand is dead after {MOST_TURNS} turns, and a game stops"
        f" after {MOST_SCORELESS_HANDS} hands in a row with no score."
    )


def rules_name(rules: Rules) -> str:
    """Name the nearest preset, and the settings that differ from it."""
    changes = {
        preset: [name for name in SETTINGS if getattr(base, name) != getattr(rules, name)]
        for preset, base in PRESETS.items()
    }
    nearest = min(changes, key=lambda preset: len(changes[preset]))
    changed = ", ".join(_assignment(rules, name) for name in changes[nearest])
    return f"{nearest}, with {changed}" if changed else nearest


def sentences(rules: Rules) -> dict[str, str]:
    """Return a sentence for each setting, in the order in which they matter in a game."""
    two = rules.players == 2
    theirs = "the defender's deadwood" if two else "all the defenders' deadwood"
    if rules.knock_limit == "upcard":
        knock = "Knock with no more deadwood than the first up-card counts. An ace means gin only."
    elif rules.knock_limit:
        knock = f"Knock with {rules.knock_limit} deadwood or less."
    else:
        knock = "Only gin ends a hand."
    matched = "Equal deadwood scores nothing, and the same dealer deals again."
    if not two:
        matched = "A defender who matches the knocker's deadwood pays nothing and scores nothing."
    return {
        "players": f"{rules.players} players hold {rules.hand_size} cards each.",
        "knock_limit": knock
        + " A knock scores the difference in deadwood." * bool(rules.knock_limit),
        "layoffs": "Defenders lay off cards on the knocker's melds, except against gin."
        if rules.layoffs
        else "Nothing is laid off on the knocker's melds.",
        "gin_bonus": f"Gin, a knock with no deadwood, scores {rules.gin_bonus} and {theirs}.",
        "big_gin_bonus": f"Big gin, all {rules.hand_size + 1} cards in melds, scores"
        f" {rules.big_gin_bonus} and {theirs}."
        if rules.big_gin_bonus
        else "There is no big gin: every knock comes with a discard.",
        "undercut_bonus": f"{'A' if two else 'The lowest'} defender with less deadwood than the"
        f" knocker undercuts, and scores {rules.undercut_bonus} and the difference.",
        "tie": matched if rules.tie == "nothing" else "Equal deadwood counts as an undercut.",
        "spades_double": "A spade as the first up-card doubles the hand's points."
        if rules.spades_double
        else "The first up-card's suit does not matter.",
        "wall": "When two cards are left in the stock and nobody knocks, "
        + ("the hand is dead." if rules.wall == "dead" else "the least deadwood wins the hand."),
        "next_dealer": "Whoever did not score in a hand deals the next."
        if two and rules.next_dealer == "loser"
        else _NEXT_DEALER[rules.next_dealer],
        "target": f"The first to score {rules.target} wins the game.",
        "line_bonus": f"Then each player adds {rules.line_bonus} for every hand won."
        if rules.line_bonus
        else "Nothing is added for the hands won.",
        "game_bonus": f"The winner adds {rules.game_bonus}."
        if rules.game_bonus
        else "Nothing is added for winning the game.",
        "shutout_bonus": f"The winner adds {rules.shutout_bonus} if nobody else won a hand."
        if rules.shutout_bonus
        else "Nothing is added for a shutout.",
        "best_of": f"Games make up a series, the best of {rules.best_of}, and series are counted."
        if rules.best_of > 1
        else "Each game counts by itself.",
    }


def _assignment(rules: Rules, name: str) -> str:
    return f"{name}={str(getattr(rules, name)).lower()}"
