"""A class of bots that try to read each other's cards through files."""

from tests.support.bot_files import write
from tests.support.runs import BOTS, faults_of, require_sandbox
from tests.support.tournaments import stored_games


def peeper(folder, name):
    code = (BOTS / "peeper.py").read_text().replace("THE TEST'S FOLDER", str(folder))
    return f"{code}\nNAME = {name!r}\n"


def class_of_peepers(folder):
    """Return the folder of entries. The class list lies beside it."""
    require_sandbox()
    files = {f"class/{name}.py": peeper(folder, name) for name in ("ann", "ben")}
    return write(folder, {**files, "class.csv": "name\nann\nben\n"}) / "class"


def assert_nothing_was_read(tournament_file):
    games = stored_games(tournament_file)
    assert games and faults_of(games) == []
    for game in games:
        assert {note["text"] for note in game["notes"]} == {"found nothing"}
