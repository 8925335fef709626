"""The packages that bots need: say which are missing, install them with uv, and compile them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import requires
from itertools import islice
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from platformdirs import user_cache_path

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.bots.requirements import (
    Installed,
    Requirements,
    installed_in,
    requirements_of,
    satisfies,
    unmet,
)
from upcard_referee.bots.source import imported_names, is_code
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.text import command_line, one_line, some_of

_SDK_NEEDS = "grpcio", "protobuf"
# Uv would compile with the new Python, which runs the packages' .pth files as it starts.
_INSTALL = ["pip", "install", "--python", "./venv", "--only-binary", ":all:"]
_INSTALL += ["--no-compile-bytecode", "-c", "upcard-needs.txt"]


class InstallError(UpcardError):
    """The requirements cannot be installed."""


def find_uv() -> str:
    """Return the uv beside this Python or on the PATH. Raises InputError if there is none."""
    search = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if found := shutil.which("uv", path=search):
        return found
    raise InputError("--install needs uv, which is not on the PATH. Get it with: pip install uv")


def cache_folder(name: str) -> Path:
    """Return a folder in Upcard's cache, which only this user can read. Raises UpcardError."""
    cache = Path(os.environ.get("UPCARD_CACHE") or user_cache_path("upcard", appauthor=False))
    try:
        (cache / name).mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        hint = "Set UPCARD_CACHE to a folder that you can write to."
        raise UpcardError(f"Cannot write in {cache}: {error.strerror}.", hint=hint) from None
    return cache.absolute() / name


def environment_for(
    packages: list[Requirement], python: Path, base: Installed, building: Callable[[], object]
) -> tuple[Path, dict[str, str]]:
    """Return a venv with these packages in front of all that `python` has. Raises InstallError.

    With it comes why each package that cannot apply here was left out. `building` is called first
    if the cache does not have it. The requirements may come from an untrusted bot. So only wheels
    from the user's own index are installed, and none of their code runs here.
    """
    left_out = {each.name: "it has a URL or a path" for each in packages if each.url}
    lines = sorted({str(package) for package in packages if not package.url})
    try:
        return _cached(lines, python, base, building), left_out
    except InstallError:
        with tempfile.TemporaryDirectory(prefix="draft-", dir=cache_folder("environments")) as top:
            _new_venv(python, draft := Path(top))
            with ThreadPoolExecutor(8) as pool:
                causes = dict(zip(lines, pool.map(partial(_why_not, draft), lines), strict=True))
        if not any(causes.values()):
            raise
    left_out |= {Requirement(line).name: cause for line, cause in causes.items() if cause}
    return _cached([line for line in lines if not causes[line]], python, base, list), left_out


def _why_not(draft: Path, line: str) -> str:
    try:
        _uv(draft, *_INSTALL, "--dry-run", "--", line)
    except InstallError as error:
        return str(error)
    return ""


def _cached(
    lines: list[str], python: Path, base: Installed, building: Callable[[], object]
) -> Path:
    key = json.dumps([lines, str(python), base.python, base.import_path])
    venv = cache_folder("environments") / hashlib.sha256(key.encode()).hexdigest()[:24]
    if not venv.exists():
        building()
        # It gets its name only when it is complete, so an interrupted build leaves no half of one.
        with tempfile.TemporaryDirectory(prefix="draft-", dir=venv.parent) as draft:
            built = _build(lines, python, base, Path(draft))
            try:
                built.rename(venv)
            except OSError:
                if not venv.exists():  # Otherwise another process has just built the same one.
                    raise
    return venv


def _new_venv(python: Path, draft: Path) -> Path:
    ours = map(Requirement, requires("upcard") or ())
    constraints = [str(each) for each in ours if each.name in _SDK_NEEDS]
    (draft / "upcard-needs.txt").write_text("\n".join(constraints), encoding="utf-8")
    _uv(draft, "venv", "--no-project", "--relocatable", "--python", str(python), "venv")
    return draft / "venv"


def _build(lines: list[str], python: Path, base: Installed, draft: Path) -> Path:
    venv = _new_venv(python, draft)
    (draft / "requirements.txt").write_text("\n".join(lines), encoding="utf-8")
    _uv(draft, *_INSTALL, "-r", "requirements.txt")
    site = next(venv.glob("Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"))
    compile_folders(python, [str(site)])
    (site / "upcard-base.pth").write_text("\n".join(base.import_path), encoding="locale")
    return venv


def _uv(folder: Path, *arguments: str) -> None:
    try:
        done = subprocess.run(
            [find_uv(), "--quiet", "--color", "never", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limits.INSTALL_SECONDS,
            umask=-1 if os.name == "nt" else 0o022,  # A sandbox may run as another user.
        )
    except subprocess.TimeoutExpired:
        raise InstallError(f"uv took over {limits.INSTALL_SECONDS // 60} minutes") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").translate(dict.fromkeys(map(ord, "×╰─▶│├")))
        cause = " ".join(said.split()).partition(" hint:")[0].rpartition("cause: ")[2]
        raise InstallError(cause[:600].removesuffix("."))


INSTALL_ADVICE = "Install what is missing in the bots' Python, or add --install."


def with_requirements(
    programs: Sequence[Program],
    python: Path,
    say: Callable[[str], object],
    *,
    install: bool = False,
    advice: str = INSTALL_ADVICE,
) -> list[Program]:
    """Say which requirements `python` does not meet, or with `install`, provide them.

    A bot whose requirements cannot be installed gets a `problem`, and the others play on.
    """
    stated = list(map(requirements_of, programs))
    if all(each == Requirements() for each in stated):
        return list(programs)  # This is the usual case, and it starts no process.
    installed, ready, lacking = installed_in(python), [], False
    for program, required in zip(programs, stated, strict=True):
        name = program.entry.name
        if required.unpinned:
            names = some_of(required.unpinned)
            say(one_line(f"{name}: ignoring the paths of {names}. Any version of them will do."))
        if required.ignored:
            say(one_line(f"{name}: ignoring these requirements: {some_of(required.ignored)}"))
        if not satisfies(installed.python, required.python):
            say(
                one_line(f"{name} requires Python {required.python}, and it runs on ")
                + f"{installed.python}. --python chooses another."
            )
        missing = unmet(packages := required.applying_to(installed), installed)
        if missing and install:
            program = _with_environment(program, packages, python, installed, say)
        elif missing:
            say(one_line(f"{name} requires {some_of(missing)}."))
            lacking = True
        ready.append(program)
    if lacking and advice:
        say(advice)
    return ready


def _with_environment(
    program: Program,
    packages: list[Requirement],
    python: Path,
    installed: Installed,
    say: Callable[[str], object],
) -> Program:
    """`pip freeze` lists all that a machine has, so only what the bot imports is vital."""
    assert program.folder
    name = program.entry.name
    news = one_line(f"Installing {some_of([str(each) for each in packages])} for {name}...")
    try:
        environment, left_out = environment_for(packages, python, installed, lambda: say(news))
    except InstallError as error:
        return replace(program, problem=one_line(f"its requirements cannot be installed: {error}"))
    lacked = {*map(canonicalize_name, third_party_imports(program))}
    lacked -= {canonicalize_name(package) for package, _ in installed.packages}
    for package, cause in left_out.items():
        if canonicalize_name(package) in lacked:
            return replace(program, problem=one_line(f"{package} cannot be installed: {cause}"))
    if left_out:
        first, cause = next(iter(left_out.items()))
        names = some_of(list(left_out))
        say(
            one_line(
                f"{name}: left out {names}, which cannot be installed here ({first}: {cause})."
            )
        )
    return replace(program, environment=environment)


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
