import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.runs import require_sandbox
from upcard_referee.host import metering as memory
from upcard_referee.host.metering import Meter
from upcard_referee.host.sandbox import Sandbox
from upcard_referee.limits import MIB

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")]

START = """
import ctypes, mmap, os, threading, time
DATA = 48 << 20
def fork_three():
    for _ in range(3):
        if not os.fork():
            time.sleep(999)
def memfd():
    os.posix_fallocate(descriptor := ctypes.CDLL(None).memfd_create(b"data", 0), 0, DATA)
    return descriptor
def touch(mapping):
    mapping[::4096] = bytes(DATA // 4096)
    return mapping
"""
HOLDING_48_MIB = {
    "private": "table = b'x' * DATA",
    "shared by forks": "table = b'x' * DATA; fork_three()",
    "memfd": "memfd()",
    "memfd, mapped and shared": "table = touch(mmap.mmap(memfd(), DATA)); fork_three()",
    "anonymous shared": "table = touch(mmap.mmap(-1, DATA)); fork_three()",
    "beside a sparse mapping": "table = b'x' * DATA; sparse = mmap.mmap(-1, 1 << 30)",
}


@contextmanager
def running(code, wrap=list, **options):
    command = [sys.executable, "-IS", "-c", f"{START}{code}\nprint(flush=True); time.sleep(999)"]
    with subprocess.Popen(
        wrap(command), stdout=subprocess.PIPE, start_new_session=True, **options
    ) as process:
        try:
            assert process.stdout.readline()
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("code", HOLDING_48_MIB.values(), ids=HOLDING_48_MIB)
def test_each_page_counts_once_however_it_is_held(code, monkeypatch):
    add_file = memory._add_file

    def as_a_plain_user(link, files):
        if "map_files" in link:
            raise PermissionError
        add_file(link, files)

    with running(code) as pid:
        for adder in add_file, as_a_plain_user:
            monkeypatch.setattr(memory, "_add_file", adder)
            assert 48 * MIB < Meter(pid).memory_bytes() < 72 * MIB
            assert Meter(pid).memory_bytes(limit=1 << 40) > 48 * MIB


def test_a_sandboxs_scratch_files_count_and_memory_that_cannot_be_seen_is_refused():
    require_sandbox()
    sandbox = Sandbox.prepare(Path(sys.executable), 512, [])
    code = (
        "for folder in '/tmp', '/dev/shm': open(folder + '/data', 'wb').write(bytes(DATA // 2))\n"
        "assert ctypes.CDLL(None).shmget(0, 4096, 0o1600) == -1"
    )
    with running(code, lambda words: sandbox.wrap(words, None, None)) as pid:
        assert 48 * MIB < Meter(pid).memory_bytes() < 72 * MIB


def test_a_process_that_has_ended_holds_nothing():
    with running("") as pid:
        pass
    assert Meter(pid).memory_bytes() == 0
