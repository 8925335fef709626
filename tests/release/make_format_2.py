"""Write the files in format-2. Once they are released, they must never be written again.

python -m tests.release.make_format_2
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.support.arenas import SIMPLE, TRUSTING, Arena
from tests.support.in_process import play_on, start
from tests.support.results import read_standings
from tests.support.sample_files import Chatty, output_of
from tests.support.tournaments import stored_games
from upcard_referee.records.game import Entry
from upcard_referee.store.writer import open_writer
from upcard_referee.tournament.resume import store_additions

FOLDER = Path(__file__).parent / "format-2"
FIELD = ["a=simple", "b=simple", "random", "gin-only", "c=random"]
OPTIONS = {"games": 2, "set": ["target=20"], "seed": "format 2"}


def summary(path):
    """Return the facts that every later release must find in a file."""
    standings = read_standings(path)
    return {
        "games": [[g["id"], g["bots"], g["totals"], len(g["hands"])] for g in stored_games(path)],
        "rows": [[row.bot, row.version, row.wins] for row in standings.rows],
        "matches": [
            [[match["bots"], match["winner"]] for match in each["matches"]]
            for each in standings.rounds
        ],
    }


def write_tournaments(scratch):
    play_on(start(FOLDER / "swiss.db", FIELD, format="swiss", deals="fresh", **OPTIONS))

    # This one has a class and a parameter, notes, a replaced bot and a late entry.
    chatty = Entry(0, "chatty", "file", "/class/chatty.py", "0" * 64)
    chatty = replace(chatty, class_name="Chatty", params=(("hope", "0.2"),))
    changed = start(FOLDER / "changed.db", [chatty, "simple"], **OPTIONS)
    play_on(changed, chatty=Chatty)
    with open_writer(changed) as writer:
        late = [
            Entry(3, "simple", "house", "gin-only", version=2),
            Entry(4, "di", "house", "random"),
        ]
        store_additions(writer, late, None, b"another seed")
    play_on(changed, chatty=Chatty)

    # This one stops in its second round, with legs that wait for the rest of their pairs.
    unfinished = start(FOLDER / "unfinished.db", FIELD, format="knockout", **OPTIONS | {"games": 6})
    play_on(unfinished, 11)
    assert read_standings(unfinished).waiting_games
    play_on(finished := Path(shutil.copy(unfinished, scratch)))
    paths = FOLDER / "swiss.db", changed, finished
    return {path.name: summary(path) for path in paths}


def write_arena(scratch):
    arena = Arena(scratch, "ann", "ben")
    output_of("arena", "alias", arena.folder, "ben", "Knocker")
    output_of("arena", "deadline", arena.folder, "2099-01-15 23:59 Europe/Berlin")
    with arena.serving(TRUSTING, "--games=2", "--set=target=20", "--house=random"):
        arena.accept("ann")
        arena.accept("ben")
        arena.accept("ann", f"{SIMPLE}# Version 2.\n")
        arena.wait_until_complete()
    ignored = shutil.ignore_patterns("scratch", "__pycache__")
    shutil.copytree(arena.folder, FOLDER / "arena", ignore=ignored)
    return {"arena/arena.db": summary(arena.file), "tokens": arena.tokens}


if __name__ == "__main__":
    FOLDER.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        expected = write_tournaments(Path(temporary)) | write_arena(Path(temporary))
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (FOLDER / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
