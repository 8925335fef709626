"""The organizer's commands for a term, on a folder that release 1 wrote and that is not running."""

import csv
import shutil
import time

import pytest

from tests.support.arenas import serve_here
from tests.support.commands import ROOT
from tests.support.sample_files import output_of
from tests.support.submissions import CASES
from upcard_referee.arena import admin, invitations
from upcard_referee.arena.folder import open_folder
from upcard_referee.errors import InputError
from upcard_referee.store.reader import open_store


@pytest.fixture
def folder(tmp_path):
    """Ann has versions 1 and 2, and Ben has version 1."""
    return shutil.copytree(ROOT / "tests/release/format-1/arena", tmp_path / "arena")


def stored_bots(folder):
    with open_store(folder / "arena.db") as store:
        return sorted((bot.name, bot.version, bot.current) for bot in store.bots().values())


def listed(folder, *keys):
    return [tuple(each[key] for key in keys) for each in admin.overview(folder)["entrants"]]


def invited_csv(capsysbinary, folder, *names, column=None, aliases=None):
    said = []
    invited = invitations.invite(
        folder, list(map(str, names)), column, said.append, aliases=aliases
    )
    admin.print_tokens(invited, as_json=False, as_csv=True)
    text = capsysbinary.readouterr().out.decode("utf-8-sig")
    return list(csv.DictReader(text.splitlines())), said


def test_reading_an_old_folder_or_failing_to_write_it_changes_nothing(folder, tmp_path):
    before = [path.read_bytes() for path in sorted(folder.glob("*.db"))]
    assert listed(folder, "name", "version", "submitted_at") == [("ann", 2, None), ("ben", 1, None)]
    admin.back_up(folder, tmp_path / "copy")
    assert "ann" in output_of("standings", folder)
    assert "Hand 1" in output_of("log", folder, 1)
    assert "ann" in output_of("watch", folder)
    with pytest.raises(InputError, match="another entrant's"):
        admin.rename(folder, "ann", "BEN")
    assert [path.read_bytes() for path in sorted(folder.glob("*.db"))] == before


def test_an_alias_hides_the_name_in_every_version_and_survives_a_rename(folder):
    admin.set_alias(folder, "ann", "Red Fox")
    admin.rename(folder, "red fox", "Ann Lee")
    assert stored_bots(folder) == [("Red Fox", 1, False), ("Red Fox", 2, True), ("ben", 1, True)]
    assert listed(folder, "name", "alias", "version")[0] == ("Ann Lee", "Red Fox", 2)
    with pytest.raises(InputError, match="the alias of Ann Lee"):
        invitations.invite(folder, ["RED FOX"], None, print)
    admin.set_alias(folder, "Ann Lee", "none")
    assert stored_bots(folder)[0] == ("Ann Lee", 1, False)


def test_entrants_who_swap_names_keep_their_own_bots_even_if_the_arena_hears_late(
    folder, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr("upcard_referee.arena.folder._pass_on_changes", lambda _: None)
        for old, new in ("ann", "x"), ("ben", "ann"), ("x", "ben"):
            admin.rename(folder, old, new)
    assert listed(folder, "name", "version") == [("ben", 2), ("ann", 1)]
    admin.withdraw(folder, ["ann"])
    assert stored_bots(folder) == [("ann", 1, False), ("ben", 1, False), ("ben", 2, True)]
    assert listed(folder, "name", "version") == [("ben", 2), ("ann", None)]


def test_a_removed_entrants_name_is_free_and_inherits_nothing(folder):
    admin.remove(folder, ["ann"])
    invitations.invite(folder, ["ann"], None, print)
    assert listed(folder, "name", "version") == [("ben", 1), ("ann", None)]
    assert [name for name, _, current in stored_bots(folder) if current] == ["ben"]
    assert "ann" not in output_of("log", folder)
    output_of("verify", folder)


def test_an_extension_lets_one_entrant_past_the_deadline_but_not_past_close(folder):
    def reasons():
        with open_folder(folder) as opened:
            return [opened.why_closed(each, time.time()) for each in opened.entrants.all()]

    with pytest.raises(InputError, match="no deadline to extend"):
        admin.extend(folder, "ann", "2999-01-01 12:00 UTC")
    assert "has passed" in admin.set_deadline(folder, "2020-01-15 23:59 Asia/Tokyo")[0]
    with pytest.raises(InputError, match="must be later"):
        admin.extend(folder, "ann", "2020-01-15 12:00")
    admin.extend(folder, "ann", "2999-01-01 12:00")
    assert listed(folder, "extension") == [("2999-01-01T12:00:00+09:00",), (None,)]
    assert reasons() == [None, "Entries are closed: the deadline was 2020-01-15 23:59 Asia/Tokyo."]
    admin.set_closed(folder, True)
    assert all(reasons())
    assert "still keeps entries closed" in admin.set_closed(folder, False)[0]
    admin.set_deadline(folder, "none")
    assert reasons() == [None, None]


def test_a_class_list_keeps_its_emails_and_is_not_invited_twice(tmp_path, capsysbinary):
    (path := tmp_path / "class.csv").write_text('Name,Email\n"Lee, Ann",ann@example.edu\n')
    (row,), _ = invited_csv(capsysbinary, tmp_path / "a", path)
    assert (row["name"], row["email"]) == ("Lee, Ann", "ann@example.edu")
    assert listed(tmp_path / "a", "alias") == [(row["alias"],)] != [("",)]
    _, said = invited_csv(capsysbinary, tmp_path / "a", "Ann Lee")
    assert "may be one person" in said[0]
    admin.rename(tmp_path / "a", "Lee, Ann", "Annie")
    assert invited_csv(capsysbinary, tmp_path / "a", path) == (
        [],
        ["Skipped Lee, Ann, who is invited already, as Annie."],
    )


def test_a_team_is_one_entrant_and_each_member_is_sent_its_token(tmp_path, capsysbinary):
    teams = CASES / "class-lists/teams.csv"
    rows, _ = invited_csv(capsysbinary, tmp_path, teams, column="group_name")
    assert len({(row["name"], row["token"]) for row in rows}) == 2 < len(rows)
    members = [name for (names,) in listed(tmp_path, "members") for name in names]
    assert members == [row["member"] for row in rows]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"house": ["simpel"]}, "Did you mean simple"),
        ({"house": ["expert"]}, "An entrant plays as Expert"),
        ({"upload_limit": 0}, "--upload-limit must be"),
    ],
)
def test_bad_flags_of_serve_are_refused(folder, flags, words):
    admin.set_alias(folder, "ann", "Expert")
    with pytest.raises(InputError, match=words):
        serve_here(folder, **flags)
