"""The bot's own process, which an adapter talks to in lines of text over stdin and stdout."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from select import select
from typing import IO, NoReturn

LONGEST_LINE = 64 * 1024
_EXIT_SECONDS = 5
_ADAPTER_VARIABLES = ("UPCARD_ADDRESS", "UPCARD_TOKEN")


class Child:
    """If the child ends too early, this process ends the same way, so the referee sees a crash."""

    _received: bytes
    _stdout: IO[bytes]

    def __init__(self, command: Sequence[str], first_line: str) -> None:
        """Start the command. It counts as ready once it has read `first_line`."""
        self._command = command
        self._first_line = first_line
        self._hint: tuple[float, Callable[[], str]] | None = None
        self._start()
        threading.Thread(target=self._print_hints, name="upcard-hints", daemon=True).start()

    @property
    def partial_line(self) -> str:
        """What the child has printed since its last complete line."""
        return self._received.decode(errors="replace")

    def wait_until_ready(self) -> None:
        """Wait for the child to read its first line, which it does once it has loaded."""
        if self._ready:
            return
        if sys.platform == "win32":
            with suppress(OSError):
                os.fsync(self._stdin)  # On a pipe, this returns once everything was read.
        else:
            # The pipe is readable for as long as that line is in it.
            while select([self._their_stdin], [], [], 0)[0] and self._process.poll() is None:
                time.sleep(0.005)
        self._mark_ready()
        if self._process.poll() is not None:
            self._exit_like_child()

    def send(self, text: str) -> None:
        self.wait_until_ready()
        data = text.encode()
        try:
            while data:
                data = data[os.write(self._stdin, data) :]
        except OSError:
            self._exit_like_child()

    def receive(self) -> str:
        """Return the child's next line, or the start of it if it is over `LONGEST_LINE`."""
        while b"\n" not in self._received and len(self._received) < LONGEST_LINE:
            if not (data := os.read(self._stdout.fileno(), LONGEST_LINE)):
                self._exit_like_child()
            self._received += data
        line, _, self._received = self._received.partition(b"\n")
        return line.decode("utf-8-sig", errors="replace").removesuffix("\r")

    @contextmanager
    def hint_after(self, seconds: float, hint: Callable[[], str]) -> Iterator[None]:
        """Add a hint to the bot's log if the block lasts that long, to explain a timeout."""
        self._hint = time.monotonic() + seconds, hint
        try:
            yield
        finally:
            self._hint = None

    def restart(self) -> None:
        self.kill()
        self._start()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._mark_ready()
        os.close(self._stdin)
        self._stdout.close()

    def finish(self) -> NoReturn:
        """Close the child's stdin, which means goodbye, and exit as it does."""
        os.close(self._stdin)
        self._exit_with_child("The bot did not exit at the end of its stdin.")

    def _start(self) -> None:
        environment = {k: v for k, v in os.environ.items() if k not in _ADAPTER_VARIABLES}
        self._their_stdin, self._stdin = os.pipe()
        self._received = b""
        self._ready = False
        os.write(self._stdin, f"{self._first_line}\n".encode())
        try:
            self._process = subprocess.Popen(
                self._command, stdin=self._their_stdin, stdout=subprocess.PIPE, env=environment
            )
        except OSError as error:
            sys.exit(f"{self._command[0]}: {error.strerror}")
        assert self._process.stdout
        self._stdout = self._process.stdout
        if sys.platform == "win32":
            os.close(self._their_stdin)

    def _mark_ready(self) -> None:
        """Close our copy of the pipe's read end, so that writing to a dead child fails."""
        if not self._ready and sys.platform != "win32":
            os.close(self._their_stdin)
        self._ready = True

    def _print_hints(self) -> None:
        printed = set()
        while True:
            time.sleep(0.05)
            hint = self._hint
            if hint and time.monotonic() > hint[0] and (text := hint[1]()) not in printed:
                printed.add(text)
                log(text)

    def _exit_like_child(self) -> NoReturn:
        self._hint = None
        with suppress(subprocess.TimeoutExpired):
            if self._process.wait(0.5) == 0:
                log("The bot exited early. It must read stdin to the end, through many games.")
        self._exit_with_child("The bot closed its stdin or its stdout.")

    def _exit_with_child(self, if_it_stays: str) -> NoReturn:
        try:
            code = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            log(if_it_stays)
            code = 1
        if code < 0:
            with suppress(OSError):  # SIGKILL has no handler to reset.
                signal.signal(-code, signal.SIG_DFL)
            os.kill(os.getpid(), -code)
        # A normal exit would wait for gRPC's threads. Windows gives its exit codes unsigned.
        os._exit(code - 2**32 if code >= 2**31 else code)


def log(text: str) -> None:
    """Add a line of the adapter's own to the bot's log."""
    print(f"upcard: {text}", file=sys.stderr, flush=True)
