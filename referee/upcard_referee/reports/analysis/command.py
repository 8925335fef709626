"""Load the reference bot, analyze a bot's games, and print the result on one screen."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from itertools import chain
from pathlib import Path

from rich.console import Console
from rich.text import Text

from upcard import Bot, Cards
from upcard.client.loading import LoadError
from upcard.rules.showdown import spread
from upcard_referee import console
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError, suggestion
from upcard_referee.host.preparation import load_here
from upcard_referee.records.game import Entry
from upcard_referee.reports.analysis.summary import Json, analyze
from upcard_referee.reports.game_text import CardText
from upcard_referee.stats.skill import require_two_players
from upcard_referee.store.game_list import bot_ids
from upcard_referee.store.reader import Store, open_store
from upcard_referee.text import command_line, lines, one_line, plural, skill_percent

MOST_GAMES = 10_000
_POSITIONS = 2
_CLEAR_COST = 0.01


def analysis_text(found: Json, out: Console) -> Text:
    lines = [*_scores(found), Text(), *_points(found), Text(), *_leaks(found)]
    if positions := found["positions"][:_POSITIONS]:
        lines += [Text(), Text("Positions to learn from", "bold")]
        for each in positions:
            lines += _position(each, one_line(found["reference"]), CardText(out))
    elif any(leak["differed"] for leak in found["leaks"]):
        lines += [Text(), Text("No single position had a cost that held up in play-outs.", "dim")]
    return Text("\n").join(lines)


def _scores(found: Json) -> Iterator[Text]:
    games = plural(found["games"], "series" if found["best_of"] > 1 else "game")
    yield Text(f"{one_line(found['bot'])} scored {found['score']:.1%} in {games}.", "bold")
    skill, luck = skill_percent(found["skill_score"]), found["luck"]
    cards = f"Luck {'gave' if luck > 0 else 'cost'} it {abs(luck):.1%}."
    even = f"With even cards it would score {skill} ± {100 * found['skill_error']:.1f}."
    yield Text(f"{cards if abs(luck) >= 0.0005 else 'Its luck was even.'} {even}")
    if found["forfeits"]:
        lost = f"It forfeited {found['forfeits']:,} of {plural(found['analyzed_games'], 'game')}."
        yield Text(f"{lost} Fix that first: upcard log --faults lists them.", "red")


def _points(found: Json) -> Iterator[Text]:
    yield Text(f"{'Points a game':<14}{'Won':>7}{'Lost':>7}{'Net':>7}   Hands won-lost", "bold")
    for row in found["points"]:
        net = row["won"] - row["lost"]
        yield Text.assemble(
            f"  {row['ending'] + 's':<12}{row['won']:>7.1f}{row['lost']:>7.1f}",
            (f"{net:>+z7.1f}", "red" if net <= -1 else "green" if net >= 1 else ""),
            f"   {row['hands_won']:,}-{row['hands_lost']:,}",
        )


def _leaks(found: Json) -> Iterator[Text]:
    yield Text(f"{'Decisions':<14}{'Cost':>7}{'± 95%':>7}{'Differ':>7}   Mostly, it", "bold")
    for leak in found["leaks"]:
        cost, error = leak["cost"], leak["error"]
        clear = error is not None and abs(cost) > max(error, _CLEAR_COST)
        yield Text.assemble(
            f"  {leak['decision'] + 's':<12}",
            (f"{cost:>z7.1%}", ("red" if cost > 0 else "green") if clear else ""),
            f"{'-' if error is None else f'{100 * error:.1f}':>7}",
            f"{leak['differed'] / max(leak['decisions'], 1):>7.0%}   {leak['mostly'] or '-'}",
        )
    reference, games = one_line(found["reference"]), plural(found["analyzed_games"], "game")
    yield Text(f"Cost is the score lost by not choosing as {reference} would, in {games}.", "dim")


def _position(position: Json, reference: str, cards: CardText) -> Iterator[Text]:
    def choice(spelled: str) -> Text:
        verb, _, card = spelled.partition(" ")
        card = position["top_discard"] if verb == "take" else card
        return Text.assemble(verb, " ", cards.card(card)) if card else Text(verb)

    own, other = position["scores"]
    names = chain(*position["melds"], position["loose"])
    held = cards.holding(spread(Cards(names).mask))
    yield Text.assemble("  ", held, f", stock {position['stock_size']}, score {own}-{other}")
    played, better = choice(position["played"]), choice(position["better"])
    gain = f" (+{position['cost']:.0%} ± {100 * position['error']:.0f} chance to win)"
    yield Text.assemble("    played ", played, f"; {reference} would ", better, gain)
    yield Text(f"    {one_line(position['debug'])}", "dim")


def print_analysis(
    path: Path, name: str | None, reference: str, games: int, *, as_json: bool, shown: str
) -> None:
    """`shown` is how the `debug` commands name the file. It is empty for an arena's games."""
    if not 2 <= games <= MOST_GAMES:
        raise InputError(f"--games must be from 2 to {MOST_GAMES:,}, not {games:,}.")
    entry = parse_bot(reference)
    # A bot may change the working folder, and what it prints must stay out of the JSON.
    with open_store(path) as store, chdir(Path.cwd()), redirect_stdout(sys.stderr):
        require_two_players(store.conditions.rules)
        bot = chosen_bot(store, name)
        bot_class = _loaded(entry)
        with console.progress_bar("Analyzing") as progress:
            found = analyze(
                store, bot, bot_class, games, reference_name=entry.name, progress=progress
            )
    if not found["games"]:
        raise InputError(f"{bot.name} has not finished a game yet, so there is nothing to analyze.")
    for each in found["positions"]:
        words = [*filter(None, [shown]), each["game"], _as_argument(bot)]
        place = "--seat", each["seat"], "--at", f"{each['hand']}:{each['move']}"
        each["debug"] = command_line("upcard", "debug", *words, *place)
    if as_json:
        print(json.dumps(found, allow_nan=False))
    else:
        out = console.results()
        out.print(analysis_text(found, out), soft_wrap=True)


def chosen_bot(store: Store, name: str | None) -> Entry:
    """Return the named bot's version in play, or else its last; or the only bot of the user's."""
    entries = store.bots()
    if name is not None:
        versions = (entries[id_] for id_ in bot_ids(store, name))
        return max(versions, key=lambda bot: (bot.current, bot.version))
    bots = [bot for bot in entries.values() if bot.current]
    own = [bot for bot in bots if bot.kind != "house"]
    if len(own) == 1:
        return own[0]
    names = suggestion("", [bot.name for bot in bots]) if bots else "None plays yet."
    raise InputError(f"Which bot? Add --bot NAME. {names}")


def _loaded(entry: Entry) -> type[Bot]:
    program = None if entry.kind == "remote" else program_in_place(entry)
    if program is None or program.command:
        raise InputError(
            f"The reference runs in this process, so it must be a Python bot, and {entry.name} is "
            "remote or has a command. Give a .py file or a house bot."
        )
    try:
        return load_here(program, lambda note: print(note, file=sys.stderr))
    except LoadError as error:
        raise InputError(f"The reference {entry.name} cannot start:\n{lines(str(error))}") from None


def _as_argument(bot: Entry) -> str:
    """Name the bot's code as `debug` takes it, or leave a blank if the code is not here."""
    if bot.kind == "house":
        return bot.source
    if not os.path.exists(bot.source):  # noqa: PTH110 - Path.exists raises on an overlong name
        return "BOT"
    source = Path(bot.source)
    if source.is_relative_to(Path.cwd()):
        source = source.relative_to(Path.cwd())
    # A bare word could be taken for a house bot's name.
    return str(source) if source.suffix or len(source.parts) != 1 else f".{os.sep}{source}"
