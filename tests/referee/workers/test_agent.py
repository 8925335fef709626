import asyncio

import pytest

from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.workers.cluster import agent
from upcard_referee.workers.cluster.agent import AgentSetup, pack, prepare_runner, unpack


class Silent:
    async def __aiter__(self):
        await asyncio.Event().wait()
        yield


def test_an_agent_whose_run_falls_silent_deletes_the_bots_and_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(agent, "SILENCE_SECONDS", 0.01)
    monkeypatch.setattr(agent, "run_referee", lambda work: asyncio.run(work()))
    (folder := tmp_path / "bots").mkdir()
    agent.main(Silent(), folder)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("sandbox", "commands", "words"),
    [(True, {}, "bwrap is not installed"), (False, {"sh": "shell"}, "shell needs sh")],
)
def test_a_machine_that_lacks_a_program_says_which(sandbox, commands, words, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    setup = AgentSetup(Conditions(sandbox=sandbox), [], ExecutionOptions(), commands, 1)
    with pytest.raises(InputError, match=words):
        prepare_runner(setup, tmp_path, print)


def test_a_bots_folder_arrives_with_its_links_its_modes_and_its_empty_folders(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    for folder in here, here / "logs", there:
        folder.mkdir(0o700)
    (here / "run").write_text("code")
    (here / "run").chmod(0o755)
    (here / "link").symlink_to("run")
    house, own = Program(Entry(1, "simple", "house")), Program(Entry(7, "own", "folder"), here)
    pack([house, own], there / "bots.tar")
    unpack(there / "bots.tar")
    (copy,) = there.iterdir()
    assert (copy.name, str((copy / "link").readlink())) == ("7", "run")
    assert (copy / "link").read_text() == "code"
    assert {(copy / name).stat().st_mode & 0o777 for name in (".", "logs", "run")} == {0o755}
