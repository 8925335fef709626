"""Start Python bots by forking a process that has already imported the SDK. Linux only.

Importing gRPC and protobuf takes most of a bot's start. This process does that once. It never
opens a channel, loads a bot or reads a token, so a child has nothing to inherit from it.

Standard input is a socket. The referee sends one byte with two file descriptors for each bot:
a file with its arguments, folder and environment as JSON, and the pipe for its output. The
server answers with a `MESSAGE` for each start and each exit.
"""

import ctypes
import gc
import json
import os
import select
import signal
import socket
import struct
import sys
from contextlib import suppress
from importlib import import_module

from upcard.client.__main__ import main

MESSAGE = struct.Struct("Bii")
"""One of the kinds below, a process id and a code."""

READY = 0
"""The server has finished its imports. This is its first message."""
FORKED = 1
"""A child has started. A failed fork has the id 0, and its errno as the code."""
ENDED = 2
"""A child has ended with that exit code."""
_PR_SET_PDEATHSIG = 1

if sys.platform == "linux":
    _prctl = ctypes.CDLL(None).prctl

    def serve() -> list[int]:
        """Serve until the referee goes. Returns only in a child, with its two descriptors."""
        control = socket.socket(fileno=0)
        child_ended, wake = os.pipe2(os.O_NONBLOCK)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        with suppress(ImportError):  # gRPC would import this in each child, for its first channel.
            import_module("grpc._channel")
        gc.freeze()  # A collection would write to the pages that the children share.
        with suppress(ConnectionError):  # The loop below finds out that the referee has gone.
            control.send(MESSAGE.pack(READY, 0, 0))
        while True:
            ready, _, _ = select.select([0, child_ended], [], [])
            if child_ended in ready:
                os.read(child_ended, 4096)
                _report_exits(control)
            if 0 in ready:
                request, descriptors, _, _ = socket.recv_fds(control, 1, 2)
                if not request:
                    os._exit(0)
                try:
                    pid, error = os.fork(), 0
                except OSError as refusal:
                    pid, error = 0, refusal.errno or 1
                if not (pid or error):
                    signal.set_wakeup_fd(-1)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    os.close(child_ended)
                    os.close(wake)
                    control.detach()
                    return descriptors
                control.send(MESSAGE.pack(FORKED, pid, error))
                for descriptor in descriptors:
                    os.close(descriptor)

    def _report_exits(control: socket.socket) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                control.send(MESSAGE.pack(ENDED, ended[0], os.waitstatus_to_exitcode(ended[1])))

    def become_bot(server: int, request: int, output: int) -> list[str]:
        """Give this child what a new process would have, and return its arguments."""
        os.setsid()
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != server:
            os._exit(1)  # The server went before the line above could take effect.
        nothing = os.open(os.devnull, os.O_RDONLY)
        for source, target in (nothing, 0), (output, 1), (output, 2):
            os.dup2(source, target)
        os.close(nothing)
        os.close(output)
        with os.fdopen(request, "rb") as file:
            arguments, folder, environment = json.load(file)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        return list(arguments)

    if __name__ == "__main__":
        sys.argv[1:] = become_bot(os.getpid(), *serve())
        main(*sys.argv[1:])
