import asyncio

import pytest

from upcard_referee.errors import InputError
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.workers.cluster import agent
from upcard_referee.workers.cluster.agent import AgentSetup, runner_setup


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
        runner_setup(setup, tmp_path)
