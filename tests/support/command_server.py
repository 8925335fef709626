"""Import the referee once, then fork a process for each command that a test asks for.

A request is one message on stdin, which is a socket. It holds the command's module, arguments,
folder and environment as JSON, with three open files: its stdout, its stderr, and a socket for the
reply. The reply is two messages: the command's process id, and later its exit code.
The arguments of this script are further modules to import.
"""

import atexit
import gc
import importlib
import io
import json
import os
import runpy
import signal
import socket
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

import upcard_referee

_LIBRARIES = "psutil", "platformdirs", "rich.progress", "rich.table", "uvloop", "numpy.ma"
_NOT_IMPORTED = {"__main__", "cluster", "api", "tune"}
_exit_codes = []


def import_the_referee():
    top = Path(upcard_referee.__file__).parent
    modules = [path.relative_to(top.parent).with_suffix("").parts for path in top.rglob("*.py")]
    names = [".".join(parts) for parts in modules if _NOT_IMPORTED.isdisjoint(parts)]
    for name in *sorted(names), *_LIBRARIES, *sys.argv[1:]:
        with suppress(ImportError):  # A command that needs the module will fail by itself.
            importlib.import_module(name.removesuffix(".__init__"))


def run_one_command():
    """Typer and Rich import much of what they need only when a command is first run."""
    from upcard_referee.cli.app import make_app

    with redirect_stdout(io.StringIO()):
        make_app()(["rules"], standalone_mode=False)


def serve():
    """Return only in a forked process, with its request. Exit when the tests close the socket."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            message, files, _, _ = socket.recv_fds(requests, 2**20, 3)
            if not message:
                os._exit(0)
            if os.fork() == 0:
                break
            for file in files:
                os.close(file)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for target, file in enumerate([os.open(os.devnull, os.O_RDONLY), *files[:2]]):
        os.dup2(file, target)
        os.close(file)
    # Only a parent can learn an exit code, so this process stays to wait for the command.
    with socket.socket(fileno=files[2]) as reply:
        if pid := os.fork():
            with suppress(OSError, KeyboardInterrupt):
                reply.send(b"%d" % pid)
                reply.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
    return json.loads(message)


def run_command(module, arguments, folder, environment):
    """Do what `python -m MODULE` would."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # It remembers the server's TMPDIR.
    sys.path.insert(0, folder)
    sys.argv[1:] = arguments
    sys.orig_argv[1:] = "-m", module, *arguments
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        _exit_codes.append(ending.code)
        raise


def exit_without_freeing():
    """Freeing all the modules would take as long as a short command. This handler runs last."""
    if _exit_codes and isinstance(code := _exit_codes[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


if __name__ == "__main__":
    atexit.register(exit_without_freeing)
    gc.disable()
    import_the_referee()
    run_one_command()
    gc.freeze()
    gc.enable()
    run_command(*serve())
