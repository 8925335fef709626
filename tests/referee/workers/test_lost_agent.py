"""When a lost agent's games are handed out again, with a stand-in for Dask."""

import asyncio

import pytest

from upcard_referee.match.messages import Assigned
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.workers.cluster import executor
from upcard_referee.workers.cluster.agent import AgentSetup, Preparation
from upcard_referee.workers.cluster.scheduler import Machine


class FlakyScheduler:
    """It has one worker, whose first agent is lost as soon as it is given games."""

    def __init__(self, confirms_exit):
        self.confirms_exit = confirms_exit
        self.blocks = []
        self.polls_after_the_loss = 0

    async def threads(self):
        return {"worker": 1}

    async def inspect(self, worker):
        return Machine("host", (), 1)

    async def close_agent(self, worker, agent):
        return self.confirms_exit

    async def poll(self, worker, agent, message, first=False):
        await asyncio.sleep(0)
        self.polls_after_the_loss += bool(self.blocks)
        if isinstance(message, AgentSetup):
            return [Preparation([], done=True)]
        for order in () if first else message.orders:
            if isinstance(order, Assigned):
                self.blocks.append(order.places)
                if len(self.blocks) == 1:
                    raise EOFError
        return []


@pytest.mark.parametrize(
    ("sandbox", "confirms_exit", "wait", "blocks"),
    [(True, False, 1000, 1), (True, False, 0, 2), (True, True, 1000, 2), (False, False, 1000, 2)],
)
def test_sandboxed_games_wait_until_the_lost_agents_bots_must_be_gone(
    sandbox, confirms_exit, wait, blocks, monkeypatch, tmp_path
):
    monkeypatch.setattr(executor, "LOST_AGENT_SECONDS", wait)
    monkeypatch.setattr(executor, "REFRESH_SECONDS", 0)
    (code := tmp_path / "bots.tar").touch()
    scheduler = FlakyScheduler(confirms_exit)

    async def run():
        setup = AgentSetup(Conditions(sandbox=sandbox), [], ExecutionOptions(), {}, 0)
        cluster = executor.Cluster(scheduler, setup, code, print)
        await cluster.wait_until_ready()
        cluster.backlog.assign(Pairing(1, (1, 2), True, 2, 1, 1, 1, b""), range(2))
        while scheduler.polls_after_the_loss < 20:
            await asyncio.sleep(0)
        await cluster.close()

    asyncio.run(run())
    assert scheduler.blocks == [[0, 1]] * blocks
