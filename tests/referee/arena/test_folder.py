"""A damaged folder is refused as it is, with the cause and the way to restore it."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.arenas import serve_here, stored_arena
from upcard_referee.arena import admin, invitations
from upcard_referee.arena.folder import NEWEST_BOT, current_bots, open_folder
from upcard_referee.arena.server import plan_final
from upcard_referee.errors import InputError
from upcard_referee.settings.run_options import read_settings

UNSAFE = {"unsafe_no_sandbox": True}


@pytest.fixture
def folder(tmp_path):
    """Ann's versions are in versions/2 and versions/4, and Ben's is in versions/3."""
    return stored_arena(2, tmp_path).folder


def execute(path, query):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(query)


def edit(path, query):
    """Change a file that this release has written to."""
    admin.set_alias(path.parent, "ann", "Red Fox")
    execute(path, query)


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def uses(folder):
    yield lambda: serve_here(folder, **UNSAFE)
    yield lambda: plan_final(folder, read_settings("final", UNSAFE), None, print)
    yield lambda: current_bots(folder)
    yield lambda: admin.back_up(folder, folder.with_name("copy"))


@pytest.mark.parametrize(
    ("name", "harm", "cause"),
    [
        ("arena.db", lambda path: path.unlink(), "arena.db is missing or empty"),
        ("arena.db", lambda path: path.write_bytes(b""), "arena.db is missing or empty"),
        ("arena.db", halve, "arena.db is damaged"),
        ("arena.db", lambda path: execute(path, "DELETE FROM bots WHERE id > 2"), "lacks bots"),
        ("arena.db", lambda path: edit(path, "UPDATE bots SET current = 0"), "another program"),
        ("arena.db", lambda path: edit(path, "DELETE FROM bots WHERE id = 3"), "another program"),
        ("entrants.db", lambda path: path.unlink(), "entrants.db is missing or empty"),
        ("entrants.db", lambda path: path.write_bytes(b""), "entrants.db is missing or empty"),
        ("entrants.db", halve, "entrants.db is damaged"),
        ("entrants.db", lambda path: execute(path, "DELETE FROM settings"), "lost its contents"),
        ("entrants.db", lambda path: execute(path, "DELETE FROM entrants"), "lacks entrants"),
    ],
)
def test_a_lost_or_stale_file_stops_every_command(folder, name, harm, cause):
    harm(folder / name)
    before = contents(folder)
    for use in *uses(folder), lambda: invitations.invite(folder, ["cy"], None, print):
        with pytest.raises(InputError, match=f"{cause}.*upcard arena backup"):
            use()
    assert contents(folder) == before


def test_a_file_of_games_that_lacks_only_the_last_upload_is_noticed(folder):
    with open_folder(folder) as opened:
        opened.entrants.change_setting(NEWEST_BOT, 5)
    with pytest.raises(InputError, match="lacks bots that were accepted"):
        serve_here(folder, **UNSAFE)


@pytest.mark.parametrize(
    "harm",
    [
        lambda code: halve(code / "mybot.py"),
        lambda code: (code / "extra.py").touch(),
        shutil.rmtree,
    ],
)
def test_changed_code_never_plays_and_its_bot_can_be_withdrawn(folder, harm):
    harm(folder / "versions/4")
    for use in uses(folder):
        with pytest.raises(InputError, match=r"versions.4 .* ann submitted.*backup.*withdraw"):
            use()
    admin.withdraw(folder, ["ann"])
    assert [bool(each.bot) for each in current_bots(folder)] == [False, True]


def test_what_a_kill_python_or_jupyter_leaves_behind_is_no_damage(folder):
    shutil.copytree(folder / "versions/4", folder / "versions/5")
    (folder / "versions/4/__pycache__").mkdir()
    (folder / "versions/4/__pycache__/mybot.pyc").touch()
    (folder / "versions/3/.ipynb_checkpoints").mkdir()
    (folder / "versions/3/.ipynb_checkpoints/mybot-checkpoint.py").touch()
    admin.back_up(folder, folder.with_name("copy"))
    assert [each.bot.version for each in current_bots(folder.with_name("copy"))] == [2, 1]


def test_an_alias_cannot_be_cleared_if_a_house_bot_has_the_real_name(folder):
    admin.set_alias(folder, "ann", "Red Fox")
    admin.rename(folder, "ann", "Expert")
    with open_folder(folder) as opened:
        opened.entrants.change_setting("house", ["expert"])
    with pytest.raises(InputError, match="Expert is a house bot's"):
        admin.set_alias(folder, "Red Fox", "none")


def test_the_rules_of_an_arena_with_games_cannot_change(folder):
    with pytest.raises(InputError, match="under other rules"):
        serve_here(folder, rules="oklahoma", **UNSAFE)
