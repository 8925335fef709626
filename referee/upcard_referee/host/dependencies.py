"""See that bots have the packages that they require, or say what they lack.

Build and cache a virtual environment for a bot's requirements, with uv.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from platformdirs import user_cache_path

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.bots.requirements import requirement_files, script_header
from upcard_referee.bots.runtime import Installed, installed_in
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.sandbox_tools import compile_folders
from upcard_referee.text import one_line, some_of

_SDK_NEEDS = "grpcio", "protobuf"


class InstallError(UpcardError):
    """The requirements cannot be installed."""


def find_uv() -> str:
    """Return the uv beside this Python or on the PATH. Raises InputError if there is none."""
    search = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if found := shutil.which("uv", path=search):
        return found
    raise InputError("--install needs uv, which is not on the PATH. Get it with: pip install uv")


def environment_for(
    packages: list[Requirement], python: Path, base: Installed, building: Callable[[], object]
) -> Path:
    """Return a venv with these packages, in front of all that `python` has. Raises InstallError.

    `building` is called first if the cache does not have it. The requirements may come from an
    untrusted bot. So only wheels from the user's own index are installed, and none of their code
    runs here.
    """
    for package in packages:
        if package.url:
            raise InstallError(f"{package.name} has a URL or a path. Give a name and a version")
    lines = sorted({str(package) for package in packages})
    key = json.dumps([lines, str(python), base.python, base.import_path])
    cache = Path(os.environ.get("UPCARD_CACHE") or user_cache_path("upcard", appauthor=False))
    venv = cache.absolute() / "environments" / hashlib.sha256(key.encode()).hexdigest()[:24]
    if not venv.exists():
        building()
        venv.parent.mkdir(parents=True, exist_ok=True)
        # It gets its name only when it is complete, so an interrupted build leaves no half of one.
        with tempfile.TemporaryDirectory(prefix="draft-", dir=venv.parent) as draft:
            built = _build(lines, python, base, Path(draft))
            try:
                built.rename(venv)
            except OSError:
                if not venv.exists():  # Otherwise another process has just built the same one.
                    raise
    return venv


def _build(lines: list[str], python: Path, base: Installed, draft: Path) -> Path:
    venv = draft / "venv"
    ours = map(Requirement, requires("upcard") or ())
    constraints = [str(each) for each in ours if each.name in _SDK_NEEDS]
    (draft / "requirements.txt").write_text("\n".join(lines), encoding="utf-8")
    (draft / "upcard-needs.txt").write_text("\n".join(constraints), encoding="utf-8")
    _uv(draft, "venv", "--no-project", "--relocatable", "--python", str(python), str(venv))
    install = ["pip", "install", "--python", str(venv), "--only-binary", ":all:"]
    # Uv would compile with the new Python, which runs the packages' .pth files as it starts.
    install += ["--no-compile-bytecode", "-r", "requirements.txt", "-c", "upcard-needs.txt"]
    _uv(draft, *install)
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
    if not any(map(_states_requirements, programs)):
        return list(programs)  # This is the usual case, and it imports and starts nothing.
    from upcard_referee.bots.requirements import requirements_of, satisfies, unmet

    installed, ready, lacking = installed_in(python), [], False
    for program in programs:
        name, required = program.entry.name, requirements_of(program)
        if required.ignored:
            say(one_line(f"{name}: ignoring these requirements: {some_of(required.ignored)}"))
        if not satisfies(installed.python, required.python):
            say(
                one_line(f"{name} requires Python {required.python}, and it runs on ")
                + f"{installed.python}. --python chooses another."
            )
        missing = unmet(required.applying_to(installed), installed)
        if missing and install:
            program = _with_environment(program, python, installed, say)
        elif missing:
            say(one_line(f"{name} requires {some_of(missing)}."))
            lacking = True
        ready.append(program)
    if lacking and advice:
        say(advice)
    return ready


def _states_requirements(program: Program) -> bool:
    if program.folder is None:
        return False
    if program.script and script_header(program.folder / program.script) is not None:
        return True
    return any(map(requirement_files, {program.folder, program.folder / program.working_folder}))


def _with_environment(
    program: Program, python: Path, installed: Installed, say: Callable[[str], object]
) -> Program:
    from upcard_referee.bots.requirements import requirements_of

    name, packages = program.entry.name, requirements_of(program).applying_to(installed)
    news = one_line(f"Installing {some_of([str(each) for each in packages])} for {name}...")
    try:
        environment = environment_for(packages, python, installed, lambda: say(news))
    except InstallError as error:
        return replace(program, problem=one_line(f"its requirements cannot be installed: {error}"))
    return replace(program, environment=environment)
