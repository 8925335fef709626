"""A worker process: one runner, with pickled orders on stdin and reports on stdout."""

import asyncio
import os

from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.pipes import ParentPipe
from upcard_referee.referee import Runner
from upcard_referee.workers.jobs import Assign, Cancel, Order, Setup


async def _work() -> None:
    parent = ParentPipe()
    orders: asyncio.Queue[Order | None] = parent.queue()
    setup = await orders.get()
    if not isinstance(setup, Setup):
        return
    runner = Runner(
        setup.conditions, setup.launcher, parent.send, cores=setup.cores, processes=setup.processes
    )
    for program in setup.programs:
        runner.enter(program)
    async with runner.open():
        while (order := await orders.get()) is not None:
            if isinstance(order, Assign):
                runner.assign(*order)
            elif isinstance(order, Cancel):
                runner.cancel(order.pairing)
            else:
                await runner.finish("The tournament is over.")
                return


if __name__ == "__main__":
    try:
        run_referee(_work)
    except KeyboardInterrupt:
        os._exit(130)
    os._exit(0)  # The thread that reads orders is still blocked.
