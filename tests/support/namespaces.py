"""Machines of the tests' own: network namespaces, with a cable between two of them."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

from tests.support.commands import require, skip_for_lack_of

SERVER, CLIENT = "10.77.0.1", "10.77.0.2"


@contextmanager
def two_machines():
    """For each, the words that run a command on it. They reach nothing but each other."""
    for program in "unshare", "nsenter":
        require(program, "apt install util-linux")
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    ip = ip or skip_for_lack_of("ip: apt install iproute2")
    with ExitStack() as stack:
        _, server = stack.enter_context(_machine(["unshare", "--map-root-user", "--net"]))
        pid, client = stack.enter_context(_machine([*server, "unshare", "--net"]))
        cable = f"link add name eth0 type veth peer name eth0 netns {pid}".split()
        if subprocess.run([*server, ip, *cable]).returncode:
            skip_for_lack_of("a kernel with veth")
        for machine, host in (server, SERVER), (client, CLIENT):
            setup = f"address add {host}/24 dev eth0\nlink set eth0 up\nlink set lo up\n"
            subprocess.run([*machine, ip, "-batch", "-"], input=setup.encode(), check=True)
        yield server, client


@contextmanager
def _machine(unshare):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*unshare, "sh", "-c", "echo; exec cat"], **pipes) as holder:
        if not holder.stdout.readline():
            skip_for_lack_of("leave to make user and network namespaces")
        target = f"--target={holder.pid}"
        yield holder.pid, ["nsenter", target, "--user", "--net", "--preserve-credentials"]


@contextmanager
def running(command, log, **popen):
    """A process in the background, with all its output in the file `log`."""
    with log.open("w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, **popen)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
