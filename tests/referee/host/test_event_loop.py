import subprocess
import sys

import pytest

# The task is being cancelled by a timeout, which it will ignore, just as the signal is handled.
SIGNAL_AS_A_TIMEOUT_EXPIRES = """
import asyncio, contextlib, os, signal
from upcard_referee.host.event_loop import run_referee
async def work():
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(0):
            os.kill(os.getpid(), signal.SIGTERM)
            await asyncio.sleep(5)
    await asyncio.sleep(5)
try:
    run_referee(work)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot catch SIGTERM")
def test_a_signal_is_not_lost_while_a_timeout_expires():
    done = subprocess.run([sys.executable, "-c", SIGNAL_AS_A_TIMEOUT_EXPIRES], capture_output=True)
    assert done.stdout == b"stopped\n"


CALL_OPEN_AT_THE_END = """
import asyncio, grpc
from upcard_referee.host.event_loop import run_referee
from upcard_referee.net.listener import local_server

async def work():
    called, cancelled = asyncio.Event(), asyncio.Event()

    async def slow_to_end(requests, context):
        called.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()
            await asyncio.sleep(0.05)
            print("ended")

    methods = {"Call": grpc.stream_stream_rpc_method_handler(slow_to_end)}
    async with local_server(grpc.method_handlers_generic_handler("Test", methods)) as address:
        async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            call = channel.stream_stream("/Test/Call")()
            await called.wait()
    await cancelled.wait()

run_referee(work)
"""


@pytest.mark.slow
def test_a_call_that_outlives_its_server_ends_without_a_traceback():
    command = [sys.executable, "-c", CALL_OPEN_AT_THE_END]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "ended\n" and "Traceback" not in done.stderr
