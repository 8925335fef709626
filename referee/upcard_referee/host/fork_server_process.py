"""Launch the process of the fork server. This imports little, so that it can run early."""

import os
import socket
import subprocess
import sys

from upcard_referee.host.hash_seed import FOR_EVERY_BOT, ONE_THREAD

ServerProcess = tuple["subprocess.Popen[bytes]", socket.socket]
"""The server, and our end of the socket that controls it."""

_launched_early: dict[str, ServerProcess] = {}


def launch_early() -> None:
    """Let the server import the SDK on another core, while the referee imports its own modules."""
    if sys.platform == "linux":
        _launched_early[sys.executable] = launch(sys.executable)


def take_early(python: str) -> ServerProcess | None:
    return _launched_early.pop(python, None)


def launch(python: str) -> ServerProcess:
    """Launch a server. It exits when our end of its socket is closed."""
    if sys.platform != "linux":
        raise NotImplementedError("Only Linux can fork safely once gRPC is loaded.")
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("UPCARD_")}
    with theirs:
        process = subprocess.Popen(
            [python, "-P", "-m", "upcard.client.fork_server"],
            env={**ONE_THREAD, **inherited, **FOR_EVERY_BOT},
            stdin=theirs.fileno(),
            # Python sets up its output when it starts, so this is a pipe, as it is for a bot.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    return process, ours
