import subprocess
import sys

import pytest

from upcard_referee.errors import InputError
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.workers.cluster.agent import runner_setup
from upcard_referee.workers.cluster.polls import AgentSetup

IMPATIENT_AGENT = """
import runpy
from upcard_referee.workers.cluster import polls

polls.SILENCE_SECONDS = 0.1
runpy.run_module("upcard_referee.workers.cluster.agent", run_name="__main__")
"""


@pytest.mark.slow
def test_an_agent_whose_run_falls_silent_deletes_the_bots_and_ends(tmp_path):
    (folder := tmp_path / "bots").mkdir()
    command = [sys.executable, "-c", IMPATIENT_AGENT, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as agent:
        assert agent.wait(90) == 0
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
