import re
import socket
import sqlite3
from contextlib import closing

import pytest

from tests.support.arenas import TRUSTING, serve_here
from tests.support.commands import upcard
from upcard_referee.arena import admin, invitations
from upcard_referee.errors import InputError


def invite(folder, *names):
    return {e.name: token for e, token in invitations.invite(folder, names, None, print)}


def test_tokens_differ_need_no_quotes_and_are_kept_from_others(tmp_path):
    tokens = invite(tmp_path / "arena", "ann", "ben")
    assert len(set(tokens.values())) == 2
    assert all(re.fullmatch(r"[0-9a-f]{32}\.[0-9a-f]{32}", token) for token in tokens.values())
    assert (tmp_path / "arena/entrants.db").stat().st_mode & 0o077 == 0


def test_one_wrong_name_changes_nothing(tmp_path):
    invite(tmp_path, "ann")
    before = admin.overview(tmp_path)
    with pytest.raises(InputError, match=r"invited already.*reissue"):
        invite(tmp_path, "ben", "ANN")
    with pytest.raises(InputError, match="Did you mean ann"):
        admin.revoke(tmp_path, ["ann", "anne"])
    with pytest.raises(InputError, match="no bot in play"):
        admin.withdraw(tmp_path, ["ann"])
    assert admin.overview(tmp_path) == before


def test_a_folder_that_is_no_arena_is_left_alone(tmp_path):
    (tmp_path / "scratch").mkdir()
    with pytest.raises(InputError, match="has a scratch of its own"):
        invite(tmp_path, "ann")
    with pytest.raises(InputError, match="is not an arena"):
        admin.overview(tmp_path)
    with pytest.raises(InputError, match="--games must be"):
        serve_here(tmp_path / "new", games=0)
    assert [path.name for path in tmp_path.iterdir()] == ["scratch"]


def test_a_folder_from_a_newer_version_is_refused_untouched(tmp_path):
    invite(tmp_path, "ann")
    with closing(sqlite3.connect(tmp_path / "entrants.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for job in lambda: invite(tmp_path, "ben"), lambda: serve_here(tmp_path):
        with pytest.raises(InputError, match="newer Upcard"):
            job()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_without_a_sandbox_the_arena_refuses_to_start_and_names_the_risk(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=f"(?s)bwrap is not installed.*trust.*{TRUSTING}"):
        serve_here(tmp_path)


@pytest.mark.slow
def test_a_site_port_in_use_exits_2(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        web = f"--web=127.0.0.1:{taken.getsockname()[1]}"
        done = upcard("serve", tmp_path, "--listen=127.0.0.1:0", web, TRUSTING, expect=2)
    assert "the port is in use" in done.stderr
