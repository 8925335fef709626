"""Write the files in format-3. Once they are released, they must never be written again.

python -m tests.release.make_format_3
"""

import json
import shutil
import tempfile
import zipfile
from pathlib import Path

from tests.support.arenas import SIMPLE, TRUSTING, Arena
from tests.support.commands import upcard, upcard_json
from tests.support.in_process import play_on, start
from tests.support.results import read_standings
from tests.support.runs import PATIENT
from tests.support.sample_files import output_of
from tests.support.tournaments import stored_games

FOLDER = Path(__file__).parent / "format-3"
QUICK = "--set=target=20", "--seed=format 3", *PATIENT
ASSIGNMENT = """\
set = ["target=20"]
games = 4
move_time = 60
start_time = 120

[[benchmarks]]
bot = "simple"
marks = [[0.0, 0], [1.0, 100]]
"""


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


def skill_scores(path):
    rows = json.loads(output_of("standings", path, "--json"))["standings"]
    return {row["bot"]: row["skill_score"] for row in rows}


def write_tournaments(scratch):
    upcard("run", "simple", "gin-only", "random", "--games=4", *QUICK, "--out", FOLDER / "cup.db")
    duel = "duel", "simple", "random", "--against=gin-only", "--elo=200", "--games=4", *QUICK
    verdict = upcard_json(*duel, "--out", FOLDER / "duel.db", expect=4)

    options = {"deals": "fresh", "rank_by": "skill", "set": ["target=20"], "seed": "format 3"}
    unfinished = start(FOLDER / "unfinished.db", ["simple", "gin-only"], games=8, **options)
    play_on(unfinished, 5)
    play_on(finished := Path(shutil.copy(unfinished, scratch)))
    expected = {
        path.name: summary(path) for path in (FOLDER / "cup.db", FOLDER / "duel.db", finished)
    }
    return expected | {"skill": skill_scores(FOLDER / "cup.db"), "verdict": verdict}


def write_grading(scratch):
    (scratch / "hw.toml").write_text(ASSIGNMENT)
    (scratch / "class.csv").write_text("Name,Mark\nAnn Lee,\nBo Berg,\nDi Wu,\n")
    with zipfile.ZipFile(scratch / "download.zip", "w") as download:
        download.writestr("Ann Lee.py", SIMPLE)
        download.writestr("Bo Berg.py", "import no_such_module\n")
    options = "--config=hw.toml", "--roster=class.csv", "--mark-column=Mark", "--out=grades"
    students = upcard_json("grade", "download.zip", *options, cwd=scratch)["students"]
    shutil.copytree(scratch / "grades", FOLDER / "grades")
    return {"marks": {each["name"]: each["mark"] for each in students}}


def write_arena(scratch):
    arena = Arena(scratch, "ann", "ben")
    output_of("arena", "alias", arena.folder, "ben", "Knocker")
    with arena.serving(TRUSTING, "--games=2", "--set=target=20", "--house=random"):
        arena.accept("ann")
        arena.accept("ben")
        arena.wait_until_complete()
    ignored = shutil.ignore_patterns("scratch", "__pycache__")
    shutil.copytree(arena.folder, FOLDER / "arena", ignore=ignored)
    return {"arena/arena.db": summary(arena.file), "tokens": arena.tokens}


if __name__ == "__main__":
    FOLDER.mkdir()
    expected = {}
    for write in write_tournaments, write_grading, write_arena:
        with tempfile.TemporaryDirectory() as temporary:
            expected |= write(Path(temporary))
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (FOLDER / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
