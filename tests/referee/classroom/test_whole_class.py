"""A whole class goes from its download, or its arena, to a file that imports."""

import json

import pytest
from typer.testing import CliRunner

from tests.support import classes
from tests.support.arenas import stored_arena
from tests.support.classes import cells_of, own_bot
from tests.support.sample_files import output_of
from tests.support.submissions import write_files
from upcard_referee.arena.folder import current_bots
from upcard_referee.classroom import feedback
from upcard_referee.cli.app import make_app
from upcard_referee.errors import InputError


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("write_class", [classes.canvas_class, classes.moodle_class])
def test_a_class_of_25_is_graded_corrected_and_appealed(tmp_path, monkeypatch, write_class):
    # The pages' analyses would take most of the time, and test_grade.py covers them.
    monkeypatch.setattr(feedback, "usable_cores", lambda: 1)
    monkeypatch.setattr(feedback, "analyze", lambda store, bot: None)
    monkeypatch.chdir(tmp_path)
    words = "submissions.zip", "--config=hw.toml", "--out=grades", *write_class(tmp_path)
    rows = json.loads(output_of("grade", *words, "--seed=class", "--json"))["students"]
    statuses = {at: row["status"] for at, row in enumerate(rows) if row["status"] != "ok"}
    assert len(rows) == 25 and statuses == {
        classes.NO_START: "no_start", classes.FORFEITS: "forfeited", classes.MISSING: "missing",
    }  # fmt: skip
    assert [at for at, row in enumerate(rows) if row["late"]] == [classes.LATE]
    assert [at for at, row in enumerate(rows) if row["duplicate_of"]] == [classes.COPIED]
    ann = rows[0]["name"]
    assert {at: row["plays_like"] for at, row in enumerate(rows) if row["plays_like"]} == {
        classes.COPIED: ann, classes.RENAMED: ann, classes.HOUSE: "expert",
    }  # fmt: skip
    teams = {(classes.team_of(at), rows[at]["digest"], rows[at]["mark"]) for at in range(9, 25)}
    assert len(teams) == len({digest for _, digest, _ in teams}) == len(classes.TEAMS)

    write_files(tmp_path, {"Ed Ames.py": own_bot(40)})
    words = ["grade", "Ed Ames.py", "--out=grades", "--replay", ann, "--json"]
    done = CliRunner().invoke(make_app(), words, catch_exceptions=False)
    now = json.loads(done.stdout)["students"]
    assert [at for at in range(25) if now[at] != rows[at]] == [classes.NO_START]
    assert done.stderr.count("0 of 4 games went differently") == 2

    expected = cells_of(tmp_path / "class.csv")
    first = 2 if write_class is classes.canvas_class else 1
    for cells, row in zip(expected[first:], now, strict=False):
        cells[5] = "" if row["mark"] is None else f"{row['mark']:.2f}"
    assert cells_of(tmp_path / "grades" / "gradebook.csv") == expected
    assert "25 students follow" in output_of("verify", tmp_path / "grades")


def test_an_arena_gives_its_current_bots_and_never_a_damaged_one(tmp_path):
    folder = stored_arena(2, tmp_path).folder
    rows = json.loads(output_of("grade", folder, "--dry-run", "--json"))["students"]
    entrants = current_bots(folder)
    people = [
        (name, bool(bot and bot.kind != "remote"), late)
        for entrant, bot, late in entrants
        for name, _ in entrant.members or [(entrant.name, "")]
    ]
    assert [(row["name"], row["status"] == "ok", row["late"]) for row in rows] == sorted(people)
    next(folder.glob(f"versions/{next(bot.id for _, bot, _ in entrants if bot)}/*")).write_text("")
    with pytest.raises(InputError, match="has changed"):
        output_of("grade", folder, "--dry-run")
