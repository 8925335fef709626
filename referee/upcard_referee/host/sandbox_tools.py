"""Find the programs that build a sandbox, and get ready what a bot's toolchain needs in it."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from upcard_referee.bots.program import Program
from upcard_referee.bots.source import imported_names, is_code
from upcard_referee.errors import InputError
from upcard_referee.text import command_line, one_line, some_of

OLDEST_BUBBLEWRAP = 0, 8
"""The first version with --disable-userns."""
_INSTALL = "Debian and Ubuntu: sudo apt install {0}. Fedora: sudo dnf install {0}."


class SandboxError(InputError):
    """The sandbox cannot work on this machine. The hint says how to make it work."""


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


def system_tool(name: str) -> str:
    """Prefer the system's own copy of a tool, since the sandbox shows /usr."""
    return shutil.which(name, path=f"/usr/bin:/bin:{os.environ.get('PATH', '')}") or name


def link_chain(path: Path) -> list[Path]:
    """Return a path, each link on the way to the file that it names, and that file."""
    chain = [path]
    while chain[-1].is_symlink() and len(chain) < 40:
        chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
    return [*chain, path.resolve()]


def java_home(program: Path) -> Path | None:
    """Return the JDK or JRE that a program such as bin/java belongs to, if it belongs to one."""
    home = Path(os.path.realpath(program)).parent.parent
    marks = home / "release", home / "bin/java"
    return home if all(map(os.path.isfile, marks)) else None


def toolchain_files(program: Path) -> list[Path]:
    """Return the real file of a program, with the libraries that were installed along with it.

    The rest of its prefix is left out, because folders such as ~/.cargo also hold passwords.
    """
    real = program.resolve()
    files = [real, *filter(None, [java_home(real)])]
    for each in program, real:
        if each.parent.name == "bin" and str(each.parent.parent) != os.environ.get("HOME"):
            files += [each.parent.parent.resolve() / name for name in ("lib", "lib64", "libexec")]
    return [path for path in files if path.exists()]


def _version(bubblewrap: str) -> tuple[int, ...]:
    with suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run([bubblewrap, "--version"], capture_output=True, timeout=60).stdout
        return tuple(map(int, re.findall(rb"\d+", said)[:3]))
    return ()


_MOST_FILES_READ = 100
# Prints the folders of the named packages and of their dependencies, if they lack bytecode.
# It imports none of them.
_FIND_UNCOMPILED = """
import importlib.util as util, json, os, re, sys
def uncompiled(name):
    spec = util.find_spec(name) if name.isidentifier() and name not in sys.modules else None
    if spec and spec.submodule_search_locations and spec.cached and not os.path.exists(spec.cached):
        return spec.submodule_search_locations[0]
folders = set()
if names := [name for name in sys.argv[1:] if uncompiled(name)]:
    import importlib.metadata as metadata
    plain = lambda text: re.sub(r"[-_.]+", "-", re.match(r"[\\w.-]*", text or "")[0]).lower()
    owners = {k: {*map(plain, v)} for k, v in metadata.packages_distributions().items()}
    needed = [owner for name in names for owner in owners.get(name, ())]
    for owner in needed:
        try:
            more = {plain(each) for each in metadata.requires(owner) or () if "extra" not in each}
        except ImportError:
            continue
        needed += more - {*needed}
    names += [name for name in owners if owners[name] & {*needed}]
    folders = {*filter(None, map(uncompiled, names))}
print(json.dumps(sorted(folders)))
"""


def compile_imports(
    programs: Iterable[Program], python: Path, say: Callable[[str], object]
) -> None:
    """Write the missing bytecode of the installed packages that these bots import.

    Uv installs none, and a sandbox cannot write any. A package as large as PyTorch would then be
    compiled at every start of a bot, and take longer than the start time allows.
    """
    names = {name for program in programs for name in third_party_imports(program)}
    folders: list[str] = []
    if names:
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            command = [str(python), "-P", "-c", _FIND_UNCOMPILED, *sorted(names)[:1000]]
            folders = json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)
    if not folders:
        return
    packages = some_of([Path(folder).name for folder in folders])
    if all(os.access(folder, os.W_OK) for folder in folders):
        say(one_line(f"Compiling {packages} once, so that sandboxed bots start quickly."))
        compile_folders(python, folders)
    else:
        command_text = command_line(python, "-m", "compileall", "-q", Path(folders[0]).parent)
        say(one_line(f"Bots will start slowly until the owner of {packages} runs: {command_text}"))


def compile_folders(python: Path, folders: list[str]) -> None:
    """Files that fail to compile, as some test data does, are passed over."""
    subprocess.run(
        [python, "-I", "-W", "ignore", "-m", "compileall", "-qq", "-j", "0", *folders],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        umask=-1 if os.name == "nt" else 0o022,  # A sandbox may run as another user.
    )


def third_party_imports(program: Program) -> set[str]:
    if program.folder is None:
        return set()
    files = list(islice(filter(is_code, program.folder.rglob("*")), _MOST_FILES_READ))
    names = {name for path in files if not path.is_symlink() for name in imported_names(path)}
    return names - sys.stdlib_module_names - {"upcard", *(path.stem for path in files)}
