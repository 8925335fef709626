"""Run `upcard` on a pseudo-terminal, or with its output captured in this process."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
from contextlib import chdir, contextmanager, suppress

from typer.testing import CliRunner

from tests.support.commands import UPCARD, upcard, wait_until
from upcard_referee.cli.app import make_app


def in_process(*args, expect=0):
    """The result, with its `stdout` and `stderr`, of a command that starts no bot."""
    done = CliRunner().invoke(make_app(), list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == expect, done.output
    return done


def example(words, folder, expect=0):
    """What an example of the manual prints. Only one that plays games gets a process."""
    if words[0] == "run":
        return upcard(*words, cwd=folder, expect=expect).stdout
    with chdir(folder):
        return in_process(*words, expect=expect).stdout


class Terminal:
    def __init__(self, process, master):
        self.process = process
        self.master = master
        self._written = b""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def wait_for(self, text):
        """All that has been written, once it includes that text."""
        wait_until(lambda: text in self._read(), repr(text))
        return self._read()

    def exit_code(self):
        wait_until(lambda: self._read() and self.process.poll() is not None, "the exit")
        return self.process.returncode

    def _read(self):
        with suppress(OSError):  # the other end has closed
            while select.select([self.master], [], [], 0)[0]:
                if not (more := os.read(self.master, 65536)):
                    break
                self._written += more
        return self._written.decode(errors="replace")


@contextmanager
def in_terminal(*args, env=None):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
    own = {"TERM": "xterm", "PYTHONUTF8": "1", "COLUMNS": "100", "LINES": "30"}
    process = subprocess.Popen(
        [*UPCARD, *map(str, args)],
        stdin=slave,
        stdout=slave,
        stderr=slave,
        env={**os.environ, **own, **(env or {})},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(slave)
    try:
        yield Terminal(process, master)
    finally:
        process.kill()
        process.wait()
        os.close(master)
