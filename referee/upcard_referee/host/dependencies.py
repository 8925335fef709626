"""Say which packages bots lack, or with `--install`, build and cache an environment with uv."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from platformdirs import user_cache_path

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.bots.requirements import Requirements, requirements_of, satisfies, unmet
from upcard_referee.bots.runtime import Installed, installed_in
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.sandbox_tools import compile_folders, third_party_imports
from upcard_referee.text import one_line, some_of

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
