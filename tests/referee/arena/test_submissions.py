"""Which moment of an upload the deadline applies to."""

import asyncio
from types import SimpleNamespace

import pytest

from upcard.v1.arena_pb2 import SubmitRequest
from upcard_referee.arena import admin, invitations
from upcard_referee.arena.errors import ArenaError
from upcard_referee.arena.folder import open_folder
from upcard_referee.arena.submissions import Submissions


def submit(path, *, arrives_after, during_the_check=lambda: None):
    """Begin an upload just before a deadline that is long past by the time of its check."""
    ((entrant, _),) = invitations.invite(path, ["ann"], None, print)
    admin.set_deadline(path, "2020-01-15 12:00 UTC")
    (path / "scratch").mkdir()

    async def passes(*_):
        during_the_check()

    async def prepare(*_):
        return None

    checker = SimpleNamespace(prepare=prepare, fault_of=passes)
    ladder = SimpleNamespace(
        versions_of=lambda _: [],
        current=lambda _: None,
        check_room=lambda _: None,
        add=lambda _, draft, *rest: draft,
    )
    with open_folder(path) as folder:
        began_at = folder.deadline().at

        async def receive(upload):
            upload.add(SubmitRequest(path="bot.py"))
            return began_at + arrives_after

        ladder.folder = folder
        submissions = Submissions(ladder, checker)
        job = submissions.begin(entrant, "bot.py", began_at)
        bot = asyncio.run(submissions.submit(entrant, job, receive))
    return bot.entered_at - began_at


def test_an_upload_that_arrives_in_time_counts_however_late_it_is_checked(tmp_path):
    assert submit(tmp_path, arrives_after=59) == 59


def test_an_upload_that_is_held_open_past_the_deadline_is_late(tmp_path):
    with pytest.raises(ArenaError, match="the deadline was"):
        submit(tmp_path, arrives_after=60)


def test_an_upload_is_refused_if_its_token_is_revoked_during_the_check(tmp_path):
    with pytest.raises(ArenaError, match="was revoked"):
        submit(tmp_path, arrives_after=0, during_the_check=lambda: admin.revoke(tmp_path, ["ann"]))
