"""grpcio with no game: two processes, one stream, so many empty decisions to a message.

As in Upcard, an asyncio server asks over a Unix socket and a synchronous client answers. A
decision is a message with only an id. Start-up is left out of the times that it prints.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

import grpc

from upcard.v1.referee_pb2 import Answers as Decisions  # its `details` serve as the decisions

SECONDS = 3.0


def fill(ids: Any) -> bytes:
    message = Decisions()
    add = message.details.add
    for number in ids:
        add(id=number)
    return message.SerializeToString()


def read(data: bytes) -> list[int]:
    return [decision.id for decision in Decisions.FromString(data).details]


def answer(address: str) -> None:
    replies: SimpleQueue[bytes | None] = SimpleQueue()
    outgoing: Iterator[bytes] = iter(replies.get, None)
    began = None
    with grpc.insecure_channel(address) as channel:
        for data in channel.stream_stream("/bare/Play")(outgoing):
            began = began or time.process_time()
            replies.put(fill(read(data)))
    replies.put(None)
    print(time.process_time() - (began or 0))


async def ask(per_message: int) -> dict[str, float]:
    result: asyncio.Future[dict[str, float]] = asyncio.get_running_loop().create_future()

    async def play(_: object, context: Any) -> None:
        decisions, began, cpu = 0, time.perf_counter(), time.process_time()
        while time.perf_counter() - began < SECONDS:
            await context.write(fill(range(decisions + 1, decisions + 1 + per_message)))
            decisions += len(read(await context.read()))
        wall, cpu = time.perf_counter() - began, time.process_time() - cpu
        result.set_result({"decisions": decisions, "wall": wall, "cpu": cpu})

    methods = {"Play": grpc.stream_stream_rpc_method_handler(play)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("bare", methods)])
    with tempfile.TemporaryDirectory() as folder:
        server.add_insecure_port(address := f"unix:{folder}/socket")
        await server.start()
        command = [sys.executable, "-m", "benchmarks.bare_grpc", address]
        client_cpu = float(await asyncio.to_thread(subprocess.check_output, command))
        await server.stop(None)
    times = await result
    return times | {"cpu": times["cpu"] + client_cpu}


if __name__ == "__main__":
    if sys.argv[1].startswith("unix:"):
        answer(sys.argv[1])
    else:
        print(json.dumps(asyncio.run(ask(int(sys.argv[1])))))
