"""Which moment of an upload the deadline applies to."""

import asyncio
from types import SimpleNamespace

import pytest

from upcard_referee.arena import admin, invitations
from upcard_referee.arena.errors import ArenaError, ClosedError
from upcard_referee.arena.folder import open_folder
from upcard_referee.arena.submissions import Submissions


@pytest.fixture
def submit(tmp_path):
    """Begin an upload just before a deadline that is long past by the time of its check."""
    ((entrant, _),) = invitations.invite(tmp_path, ["ann"], None, print)
    admin.set_deadline(tmp_path, "2020-01-15 12:00 UTC")
    (tmp_path / "scratch").mkdir()
    steps = []

    async def passes(*_):
        while steps:
            await steps.pop()()

    async def prepare(*_):
        return None

    async def submit(*, arrives_after, during_the_check=None):
        async def receive(code):
            (code / "bot.py").touch()
            return began_at + arrives_after

        steps.extend(filter(None, [during_the_check]))
        job = submissions.begin(entrant, "bot.py", began_at)
        return (await submissions.submit(entrant, job, receive)).entered_at - began_at

    with open_folder(tmp_path) as folder:
        ladder = SimpleNamespace(
            folder=folder,
            versions_of=lambda _: [],
            current=lambda _: None,
            check_room=lambda _: None,
            add=lambda _, draft, *rest: draft,
        )
        submissions = Submissions(ladder, SimpleNamespace(prepare=prepare, fault_of=passes))
        began_at = folder.deadline().at
        yield submit


def test_an_upload_that_arrives_in_time_counts_however_late_it_is_checked(submit):
    assert asyncio.run(submit(arrives_after=59)) == 59


def test_an_upload_that_is_held_open_past_the_deadline_is_late_and_cancels_no_other(submit):
    async def send_another():
        with pytest.raises(ClosedError, match="the deadline was"):
            await asyncio.create_task(submit(arrives_after=60))

    assert asyncio.run(submit(arrives_after=30, during_the_check=send_another)) == 30


def test_an_upload_is_refused_if_its_token_is_revoked_during_the_check(submit, tmp_path):
    async def revoke():
        admin.revoke(tmp_path, ["ann"])

    with pytest.raises(ArenaError, match="was revoked"):
        asyncio.run(submit(arrives_after=0, during_the_check=revoke))
