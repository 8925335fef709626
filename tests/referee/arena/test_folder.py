"""A damaged folder is refused as it is, with the cause and the way to restore it."""

import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.support.arenas import TRUSTING, Arena, serve_here, stored_arena
from upcard_referee.arena import admin, invitations
from upcard_referee.arena.folder import current_bots, open_folder
from upcard_referee.arena.server import plan_final
from upcard_referee.errors import InputError
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.files import WriteError
from upcard_referee.store.lock import sole_writer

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


def check_refused(folder, cause):
    before = contents(folder)
    for use in *uses(folder), lambda: invitations.invite(folder, ["cy"], None, print):
        with pytest.raises(InputError, match=f"{cause}.*upcard arena backup"):
            use()
    assert contents(folder) == before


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
    check_refused(folder, cause)


def setting(key, value):
    return f"REPLACE INTO settings VALUES ('{key}', '{value}')"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (setting("deadline", "2027-01-15 23:59"), "wrong value for `deadline`"),
        (setting("deadline", '"tomorrow"'), "wrong value for `deadline`"),
        (setting("deadline", "[1800000000]"), "wrong value for `deadline`"),
        (setting("deadline", '[1800000000, "Mars/Base"]'), "Mars/Base.* no time with its zone"),
        (setting("deadline", '[1e300, "UTC"]'), "no time with its zone"),
        (setting("closed", '"no"'), "wrong value for `closed`"),
        (setting("house", '"simple"'), "wrong value for `house`"),
        (setting("house", '["simpel"]'), "no house bot simpel"),
        (setting("upload_limit", "-1"), "upload-limit must be"),
        (setting("python", "3.12"), "wrong value for `python`"),
        (setting("newest_bot", '"4"'), "wrong value for `newest_bot`"),
        (setting("identity", '{"key": 1}'), "not a PEM certificate"),
        ("UPDATE settings SET value = replace(value, 'PRIVATE', 'X')", "not a PEM private key"),
        ("UPDATE entrants SET members = 'Ann; Al'", "wrong value for `members` of ann"),
        ("UPDATE entrants SET members = '[\"Al\"]'", "wrong value for `members` of ann"),
        ("UPDATE entrants SET extension = '[0, \"+2\"]'", "no time with its zone"),
        ("UPDATE entrants SET withdrawn = 'yes'", "wrong value for `withdrawn` of ann"),
        ("UPDATE entrants SET alias = x'00'", "wrong value for `alias` of ann"),
        ("UPDATE entrants SET email = CAST(x'ff' AS TEXT)", "Could not decode"),
        ("UPDATE entrants SET id = 1", "two entrants one id"),
        ("DROP TABLE settings", "no such table"),
    ],
)
def test_a_wrong_value_in_the_file_of_entrants_stops_every_command(folder, query, cause):
    execute(folder / "entrants.db", query)
    check_refused(folder, f"entrants.db .*{cause}")


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: admin.set_deadline(folder, "2099-02-01 12:00 UTC"),
        lambda folder: admin.extend(folder, "ann", "2099-02-01 12:00"),
        lambda folder: admin.set_closed(folder, True),
        lambda folder: admin.revoke(folder, ["ann"]),
        lambda folder: invitations.reissue(folder, ["ann"]),
        lambda folder: invitations.invite(folder, ["di"], None, print),
    ],
)
def test_a_file_of_entrants_from_before_the_last_change_is_refused(folder, change):
    older = (folder / "entrants.db").read_bytes()
    change(folder)
    admin.back_up(folder, folder.with_name("whole"))
    assert current_bots(folder.with_name("whole"))
    (folder / "entrants.db").write_bytes(older)
    check_refused(folder, "entrants.db lacks the latest changes")


@pytest.mark.slow
def test_a_copy_that_took_the_file_of_entrants_just_before_an_upload_is_whole(tmp_path):
    arena = Arena(tmp_path, "ann")
    with arena.serving(TRUSTING):
        older = (arena.folder / "entrants.db").read_bytes()
        arena.accept("ann")
    (arena.folder / "entrants.db").write_bytes(older)
    assert [each.bot.version for each in current_bots(arena.folder)] == [1]


def test_new_tokens_are_shown_even_if_the_file_of_games_cannot_be_written(folder, monkeypatch):
    def disk_is_full(path):
        raise WriteError(f"Cannot write {path}.")

    monkeypatch.setattr("upcard_referee.arena.folder.open_writer", disk_is_full)
    assert invitations.invite(folder, ["cy"], None, print)
    with pytest.raises(WriteError):
        admin.withdraw(folder, ["ann"])


def test_a_file_of_games_that_lacks_only_the_last_upload_is_noticed(folder):
    with open_folder(folder) as opened:
        opened.entrants.remember(newest_bot=5)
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
        opened.entrants.remember(house=["expert"])
    with pytest.raises(InputError, match="Expert is a house bot's"):
        admin.set_alias(folder, "Red Fox", "none")


def test_a_command_that_writes_for_a_moment_is_not_taken_for_a_running_arena(folder, monkeypatch):
    with ExitStack() as command:
        command.enter_context(sole_writer(folder / "arena.db"))
        monkeypatch.setattr("time.sleep", lambda _: command.close())
        with pytest.raises(InputError, match="under other rules"):  # That is checked next.
            serve_here(folder, rules="oklahoma", **UNSAFE)


def test_the_rules_of_an_arena_with_games_cannot_change(folder):
    with pytest.raises(InputError, match="under other rules"):
        serve_here(folder, rules="oklahoma", **UNSAFE)
