"""Confine a bot with bubblewrap.

A sandbox is built anew for each process. It shows the system's programs, the bots' Python and a
writable copy of the bot, and its only link to the outside is the referee's socket.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.bots.requirements import describe
from upcard_referee.errors import InputError

NOBODY = 65534
HOST_NAME = "sandbox"

_ETC = {
    "/etc/passwd": f"nobody:x:{NOBODY}:{NOBODY}:nobody:/tmp:/bin/sh\n",
    "/etc/group": f"nogroup:x:{NOBODY}:\n",
    "/etc/hosts": f"127.0.0.1 localhost {HOST_NAME}\n",
}
# These system calls hold memory where /proc does not show it: shmget, semget, msgget (and ipc on
# 32-bit x86), io_uring_setup and memfd_secret. The keys are the kernel's AUDIT_ARCH values.
_X86_64 = 29, 64, 68, 425, 447
_REFUSED_CALLS = {
    0xC000003E: (*_X86_64, *(number | 0x40000000 for number in _X86_64)),  # x86-64 and x32
    0x40000003: (117, 393, 395, 399, 425, 447),  # i386
    0xC00000B7: (186, 190, 194, 425, 447),  # AArch64
}
BOT_FOLDER = Path("/bot")
SOCKET = Path("/run/upcard.sock")

_CODE = Path("/run/code")
"""The bot's folder, read-only. A process starts by copying it to BOT_FOLDER."""
_MOST_NAMES = 300
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/crypto-policies"]
_SYSTEM += ["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/ssl/openssl.cnf"]
_SCRATCH = ["--size", str(limits.SANDBOX_SCRATCH_BYTES), "--tmpfs"]
OLDEST_BUBBLEWRAP = 0, 8
"""The first version with --disable-userns."""
_INSTALL = "Debian and Ubuntu: sudo apt install {0}. Fedora: sudo dnf install {0}."


class SandboxError(InputError):
    """The sandbox cannot work on this machine. The hint says how to make it work."""


@dataclass(frozen=True)
class Sandbox:
    """What every bot of a run may read, and its limits."""

    bubblewrap: str
    readable: tuple[Path, ...]
    private: tuple[Path, ...]
    """Folders that are hidden even where they lie inside a readable one."""
    memory_bytes: int
    environment: dict[str, str]

    @staticmethod
    def prepare(python: Path, memory_mib: int, private: Iterable[Path]) -> Sandbox:
        """Raises SandboxError unless a bot can really run in it. No `private` folder is shown."""
        bubblewraps, (prefixes, packages) = usable_bubblewraps(), describe(python)
        paths = [*map(Path, _SYSTEM + packages), *Path("/etc").glob("java*")]
        # Only parts of each prefix are shown, since a venv may also hold the tournament's file.
        for prefix in {*map(Path, prefixes), *(link.parent.parent for link in _link_chain(python))}:
            paths += [prefix / part for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
        environment = {
            "PATH": f"{python.parent}:/usr/local/bin:/usr/bin:/bin",
            "PYTHONPATH": ":".join(_import_roots(packages, prefixes)),
            "HOME": "/tmp",
            "USER": "nobody",
            "LOGNAME": "nobody",
            "LANG": "C.UTF-8",
            # A JVM would size its heap and threads by the host, and exceed the sandbox's limits.
            "JAVA_TOOL_OPTIONS": f"-XX:+IgnoreUnrecognizedVMOptions -XX:MaxRAM={memory_mib}m "
            "-XX:MaxRAMPercentage=60 -XX:ActiveProcessorCount=1",
        }
        # Java is always shown, since bots often start it from a script. It is the one on the PATH,
        # or else JAVA_HOME's. A version manager's shim is passed over.
        for java in shutil.which("java"), f"{os.environ.get('JAVA_HOME', '')}/bin/java":
            if java and (home := _java_home(Path(java))):
                paths += _toolchain_files(Path(java))
                environment["JAVA_HOME"] = str(home)
                environment["PATH"] = environment["PATH"].replace(":", f":{home / 'bin'}:", 1)
                break
        found = {path for path in paths if path.exists()}
        # Container images keep their users' work in /usr/src.
        secret = {path.resolve() for path in (*private, *Path("/usr").glob("src"))}
        # What the bots need stays readable, even inside a hidden folder.
        readable = [p for p in found if found.isdisjoint(p.parents) or secret & {*p.parents}]
        for path in secret & {shown.resolve() for shown in readable}:
            raise InputError(f"Sandboxed bots can read {path}. Keep your files elsewhere.")
        problem = ""
        for bubblewrap in bubblewraps:  # AppArmor may permit one of them and not another.
            memory = memory_mib * limits.MIB
            sandbox = Sandbox(bubblewrap, tuple(readable), tuple(secret), memory, environment)
            if not (problem := sandbox._why_it_fails(python)):
                return sandbox
        raise SandboxError(
            f"The sandbox cannot run here ({problem}).",
            hint="It needs permission to create user namespaces, and Python and Upcard must be "
            "readable by all users. docs/fairness.md has more.",
        )

    def environment_for(self, bot: Program) -> dict[str, str]:
        environment = dict(self.environment)
        folders = environment["PATH"].split(":")
        if (program := self._program_on_host(bot)) and str(program.parent) not in folders:
            folders.insert(1, str(program.parent))
        if bot.environment:
            folders.insert(0, str(bot.environment / "bin"))
            own = [str(path) for path in bot.environment.glob("lib/python*/site-packages")]
            environment["PYTHONPATH"] = ":".join(filter(None, [*own, environment["PYTHONPATH"]]))
        return environment | {"PATH": ":".join(dict.fromkeys(folders))}

    def wrap(self, command: Sequence[str], bot: Program | None, socket: Path | None) -> list[str]:
        """Return the command that runs `command` in a new sandbox, with the bot's files."""
        binds, links = self._toolchain(bot)
        hidden = {
            shown / path.removeprefix(real)
            for shown, real in ((each, f"{os.path.realpath(each)}/") for each in binds)
            for path in map(str, self.private)
            if path.startswith(real)
        }
        if bot and bot.folder:
            binds[_CODE] = bot.folder
        if socket:
            binds[SOCKET] = socket
        # Bubblewrap reads the filter and the files of /etc only from descriptors. A shell opens
        # them, so that whatever starts a bot needs only its command.
        opened = " ".join(f"{n}<{path}" for n, path in enumerate(_unnamed_files(os.getpid()), 6))
        words = ["/bin/sh", "-c", f'exec "$@" {opened}', "sh"]
        if _is_real_root():
            words += self._drop_root(binds)
            binds = {path: path for path in binds}
        words += [self.bubblewrap, "--unshare-all", "--unshare-user", "--disable-userns"]
        words += ["--cap-drop", "ALL", "--uid", str(NOBODY), "--gid", str(NOBODY)]
        words += ["--die-with-parent", "--new-session", "--hostname", HOST_NAME]
        words += ["--proc", "/proc", "--dev", "/dev", *_SCRATCH, "/tmp", *_SCRATCH, "/dev/shm"]
        words += [*_mounts(binds, hidden), "--seccomp", "6"]
        for number, name in enumerate(_ETC, 7):
            words += ["--file", str(number), name]
        for link, target in links.items():
            words += ["--symlink", str(target), str(link)]
        mounts, start = _bot_folder(bot, binds[_CODE]) if bot and bot.folder else ([], [])
        words += mounts
        for path in *hidden, "/dev", "/":
            words += ["--remount-ro", str(path)]
        words += ["--chdir", "/tmp", *start, _system_tool("prlimit"), "--core=0"]
        # The address space has no limit, since runtimes like Node reserve far more than they use.
        words += [f"--data={self.memory_bytes}", f"--nproc={limits.SANDBOX_TASKS}"]
        words += [f"--fsize={limits.SANDBOX_FILE_BYTES}", f"--nofile={limits.SANDBOX_OPEN_FILES}"]
        return [*words, "--", *command]

    def _toolchain(self, bot: Program | None) -> tuple[dict[Path, Path], dict[Path, Path]]:
        """Return the paths to mount and the links to make, so that the bot's program runs."""
        shown, links = list(self.readable), {}

        def is_shown(path: Path) -> bool:
            return any(path.is_relative_to(each) for each in shown)

        if bot:
            shown += filter(None, [bot.environment, bot.jar])
        if bot and (program := self._program_on_host(bot)):
            for path in _toolchain_files(program):
                if not is_shown(path) and path not in self.private:
                    shown.append(path)
            *chain, real = _link_chain(program)
            links = {link: real for link in chain if not is_shown(link)}
        return {path: path for path in shown}, links

    def _program_on_host(self, bot: Program) -> Path | None:
        """Find the program that a bot's command names, such as a Node from a version manager.

        A bot must not get any file by naming its path, so the only path that counts is a JDK's.
        """
        word = bot.command[0] if bot.command else "/"
        if "/" in word:
            return Path(word) if word.startswith("/") and _java_home(Path(word)) else None
        if word == "java" and "JAVA_HOME" in self.environment:
            return None
        search = f"{self.environment['PATH'].partition(':')[0]}:{os.environ.get('PATH', '')}"
        found = shutil.which(word, path=search)
        return Path(found).absolute() if found else None

    def _drop_root(self, binds: Mapping[Path, Path]) -> list[str]:
        """Return a prefix that builds the sandbox as `nobody`, since root ignores --nproc.

        This outer layer shows `nobody` the files, which it could not reach under /root.
        """
        own = _toolchain_files(Path(self.bubblewrap))
        extra = {path: path for path in own if binds.keys().isdisjoint([path, *path.parents])}
        words = [self.bubblewrap, "--die-with-parent", "--dev", "/dev", "--dir", "/tmp"]
        # Ending this PID namespace ends the other user's processes, where a signal could not.
        # Linux lets that user mount /proc only while a /proc with nothing on top of it is visible.
        words += ["--unshare-pid", "--proc", "/proc", "--bind", "/proc", "/uncovered"]
        words += [*_mounts({**binds, **extra}, ()), _system_tool("setpriv"), "--clear-groups"]
        return [*words, f"--reuid={NOBODY}", f"--regid={NOBODY}"]

    def _why_it_fails(self, python: Path) -> str:
        """Try the sandbox. Return the last line of the error, or nothing if it works."""
        command = self.wrap([str(python), "-c", "import upcard.client.link"], None, None)
        tried = subprocess.run(
            command, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True
        )
        said = tried.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return (said or f"exit code {tried.returncode}") if tried.returncode else ""


@cache
def _unnamed_files(pid: int) -> list[str]:
    """Keep the data open in this process, and return the paths by which a child can read it."""
    paths = []
    for content in _call_filter(), *(text.encode() for text in _ETC.values()):
        descriptor, name = tempfile.mkstemp()  # The Pythons of conda and uv lack memfd_create.
        Path(name).unlink()
        os.write(descriptor, content)
        paths.append(f"{Path('/proc/self').resolve()}/fd/{descriptor}")
    return paths


def _call_filter() -> bytes:
    """Return a seccomp program under which the refused calls fail as "not implemented"."""
    load, jump_if_equal, finish = 0x20, 0x15, 0x06
    allow, not_implemented = 0x7FFF0000, 0x00050000 | 38
    steps = []  # Each is an operation, the steps to skip if true and if false, and a value.
    for architecture, numbers in _REFUSED_CALLS.items():
        steps += [(load, 0, 0, 4), (jump_if_equal, 0, 2 * len(numbers) + 1, architecture)]
        steps.append((load, 0, 0, 0))
        for number in numbers:
            steps += [(jump_if_equal, 0, 1, number), (finish, 0, 0, not_implemented)]
    steps.append((finish, 0, 0, allow))
    return b"".join(struct.pack("HBBI", *step) for step in steps)


@lru_cache(4 * limits.BOTS)
def _split_for_copying(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names in a bot's folder to copy into each process, and those to mount instead.

    A copy can be written to, but costs time and memory at each start, so the smallest go first.
    """
    copied: list[str] = []
    mounted: list[str] = []
    total = 0
    for cost, name in sorted((_cost_of_copy(path), path.name) for path in folder.iterdir()):
        total += cost
        # A link is never mounted, since that would show what it points to.
        fits = total <= limits.SANDBOX_COPIED_BYTES or (folder / name).is_symlink()
        (copied if fits else mounted).append(name)
    return copied, mounted


def _cost_of_copy(path: Path) -> int:
    """Return the size, with each file counted as at least 32 KiB for the time that it takes."""
    cost, pending = 0, [path]
    while pending and cost <= limits.SANDBOX_COPIED_BYTES:
        each = pending.pop()
        cost += max(each.lstat().st_size, 32 * limits.KIB)
        if each.is_dir() and not each.is_symlink():
            pending += each.iterdir()
    return cost


def _bot_folder(bot: Program, code: Path) -> tuple[list[str], list[str]]:
    """Return the mounts and the command prefix that give a process a folder it can write in."""
    assert bot.folder
    copied, mounted = _split_for_copying(bot.folder)
    if len(copied) + len(mounted) > _MOST_NAMES:
        copied, words = [], ["--ro-bind", str(code), str(BOT_FOLDER)]
    else:
        words = [*_SCRATCH, str(BOT_FOLDER)]
        for name in mounted:
            words += ["--ro-bind", str(code / name), str(BOT_FOLDER / name)]
    script = shlex.join(["cd", str(BOT_FOLDER / bot.working_folder)])
    if sources := [str(_CODE / name) for name in copied]:
        script = f"cp -RPp {shlex.join(sources)} {BOT_FOLDER} && {script}"
    return words, ["/bin/sh", "-c", f'{script} && exec "$@"', "sh"]


def _mounts(binds: Mapping[Path, Path], hidden: Iterable[Path]) -> list[str]:
    """Mount parents first, so that a hidden folder covers its parent's mount but not a child's."""
    words: list[str] = []
    for path in sorted({*binds, *hidden}):
        # Without --dir, bubblewrap would make the parents readable only by their owner.
        words += ["--dir", str(path.parent)]
        words += ["--ro-bind", str(binds[path])] if path in binds else ["--tmpfs"]
        words.append(str(path))
    return words


def _import_roots(packages: Iterable[str], prefixes: Sequence[str]) -> list[str]:
    """Return the import path of packages outside the prefixes, as in a checkout or user site."""
    roots = []
    for path in map(Path, packages):
        if not any(path.is_relative_to(prefix) for prefix in prefixes):
            depth = {"upcard": 1, "grpc": 1, "protobuf": 2}.get(path.name, 0)
            roots.append(str([path, *path.parents][depth]))
    return list(dict.fromkeys(roots))


def _is_real_root() -> bool:
    """Root in a rootless container has no other user to become, and needs none."""
    if sys.platform != "linux":
        return False
    ranges = [line.split() for line in Path("/proc/self/uid_map").read_text().splitlines()]
    has_nobody = any(int(n) <= NOBODY < int(n) + int(count) for n, _, count in ranges)
    return os.geteuid() == 0 and has_nobody


def usable_bubblewraps() -> list[str]:
    """Return each bwrap that is new enough, in the PATH's order. Raises SandboxError."""
    if sys.platform != "linux":
        raise SandboxError(
            "The sandbox needs Linux.", hint="Run code that you do not trust on a Linux machine."
        )
    for tool in "bwrap", "prlimit", "setpriv":
        if not shutil.which(tool):
            how = _INSTALL.format("bubblewrap" if tool == "bwrap" else "util-linux")
            raise SandboxError(f"The sandbox cannot run: {tool} is not installed.", hint=how)
    found = (shutil.which("bwrap", path=folder) for folder in os.get_exec_path())
    versions = {
        path: _version(path) for path in dict.fromkeys(map(os.path.realpath, filter(None, found)))
    }
    if usable := [path for path, version in versions.items() if version >= OLDEST_BUBBLEWRAP]:
        return usable
    path, version = max(versions.items(), key=lambda item: item[1])
    raise SandboxError(
        f"The sandbox needs bubblewrap 0.8 or later, and {path} is "
        f"{'.'.join(map(str, version)) or 'of an unknown version'}.",
        hint="If your system has no later package, as with Ubuntu 22.04, install one with "
        "`conda install -c conda-forge bubblewrap` or build it from source, and put its folder "
        "on your PATH.",
    )


def _system_tool(name: str) -> str:
    """Prefer the system's own copy of a tool, since the sandbox shows /usr."""
    return shutil.which(name, path=f"/usr/bin:/bin:{os.environ.get('PATH', '')}") or name


def _link_chain(path: Path) -> list[Path]:
    """Return a path, each link on the way to the file that it names, and that file."""
    chain = [path]
    while chain[-1].is_symlink() and len(chain) < 40:
        chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
    return [*chain, path.resolve()]


def _java_home(program: Path) -> Path | None:
    """Return the JDK or JRE that a program such as bin/java belongs to, if it belongs to one."""
    home = Path(os.path.realpath(program)).parent.parent
    marks = home / "release", home / "bin/java"
    return home if all(map(os.path.isfile, marks)) else None


def _toolchain_files(program: Path) -> list[Path]:
    """Return the real file of a program, with the libraries that were installed along with it.

    The rest of its prefix is left out, because folders such as ~/.cargo also hold passwords.
    """
    real = program.resolve()
    files = [real, *filter(None, [_java_home(real)])]
    for each in program, real:
        if each.parent.name == "bin" and str(each.parent.parent) != os.environ.get("HOME"):
            files += [each.parent.parent.resolve() / name for name in ("lib", "lib64", "libexec")]
    return [path for path in files if path.exists()]


def _version(bubblewrap: str) -> tuple[int, ...]:
    with suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run([bubblewrap, "--version"], capture_output=True, timeout=60).stdout
        return tuple(map(int, re.findall(rb"\d+", said)[:3]))
    return ()
