"""The packages that bots need: say which are missing, install them with uv, and compile them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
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
from upcard_referee.bots.requirements import Installed, installed_in, requirements_of, satisfies
from upcard_referee.bots.source import imported_names, is_code
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.text import command_line, one_line, some_of

INSTALL_ADVICE = "Install what is missing in the bots' Python, or add --install."
_UMASK = -1 if os.name == "nt" else 0o022  # A sandbox may run as another user.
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


def cache_path(kind: str, key: str) -> Path:
    """Return a place in Upcard's cache, which only this user can read. Raises UpcardError."""
    cache = Path(os.environ.get("UPCARD_CACHE") or user_cache_path("upcard", appauthor=False))
    try:
        (cache / kind).mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        hint = "Set UPCARD_CACHE to a folder that you can write to."
        raise UpcardError(f"Cannot write in {cache}: {error.strerror}.", hint=hint) from None
    return cache.absolute() / kind / hashlib.sha256(key.encode()).hexdigest()[:24]


@contextmanager
def draft_of(place: Path, name: str) -> Iterator[Path]:
    """Yield a path in an empty folder. What is built there moves to `place` once it is complete."""
    with tempfile.TemporaryDirectory("", "draft-", place.parent, ignore_cleanup_errors=True) as top:
        draft = Path(top, name).resolve()
        yield draft
        try:
            draft.rename(place)
        except OSError:
            if not place.exists():  # Otherwise another process has just built the same one.
                raise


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

    def tell(text: str) -> None:
        say(one_line(text))

    stated = list(map(requirements_of, programs))
    if not any(each.packages or each.python or each.ignored for each in stated):
        return list(programs)  # This is the usual case, and it starts no process.
    installed, ready, lacking = installed_in(python), [], False
    for program, required in zip(programs, stated, strict=True):
        name = program.entry.name
        if unpinned := some_of(required.unpinned):
            tell(f"{name}: ignoring the paths of {unpinned}. Any version of them will do.")
        if required.ignored:
            tell(f"{name}: ignoring these requirements: {some_of(required.ignored)}")
        if not satisfies(installed.python, required.python):
            tell(
                f"{name} requires Python {required.python}, and it runs on {installed.python}. "
                "--python chooses another."
            )
        packages = list(filter(installed.applies, required.packages))
        if (missing := installed.unmet(packages)) and install:
            program = _with_environment(program, packages, python, installed, tell)
        elif missing:
            tell(f"{name} requires {some_of(missing)}.")
            lacking = True
        ready.append(program)
    if lacking and advice:
        say(advice)
    return ready


def _with_environment(
    program: Program,
    packages: list[Requirement],
    python: Path,
    base: Installed,
    say: Callable[[str], object],
) -> Program:
    """Give the bot a venv with these packages, in front of all that `python` has.

    The requirements may come from an untrusted bot. So only wheels from the user's own index are
    installed, and none of their code runs here. `pip freeze` lists all that a machine has, so a
    package that cannot apply here is left out, and only one that the bot imports is vital.
    """
    name = program.entry.name
    left_out = {each.name: "it has a URL or a path" for each in packages if each.url}
    lines = sorted({str(package) for package in packages if not package.url})
    news = partial(say, f"Installing {some_of([str(each) for each in packages])} for {name}...")
    try:
        try:
            environment = _environment(lines, python, base, news)
        except InstallError:
            if not (causes := _refused_alone(lines, python)):
                raise
            left_out |= {Requirement(line).name: cause for line, cause in causes.items()}
            environment = _environment(sorted({*lines} - {*causes}), python, base, lambda: None)
    except InstallError as error:
        return replace(program, problem=one_line(f"its requirements cannot be installed: {error}"))
    lacked = {*map(canonicalize_name, _third_party_imports(program))}
    lacked -= {canonicalize_name(package) for package, _ in base.packages}
    for package, cause in left_out.items():
        if canonicalize_name(package) in lacked:
            return replace(program, problem=one_line(f"{package} cannot be installed: {cause}"))
    if left_out:
        names, (first, cause) = some_of(list(left_out)), next(iter(left_out.items()))
        say(f"{name}: left out {names}, which cannot be installed here ({first}: {cause}).")
    return replace(program, environment=environment)


def _environment(
    lines: list[str], python: Path, base: Installed, building: Callable[[], object]
) -> Path:
    """`building` is called first if the cache does not have it. Raises InstallError."""
    key = json.dumps([lines, str(python), base.python, base.import_path])
    if not (venv := cache_path("environments", key)).exists():
        building()
        with draft_of(venv, "venv") as draft:
            _new_venv(python, draft.parent)
            draft.with_name("requirements.txt").write_text("\n".join(lines), encoding="utf-8")
            _uv(draft.parent, *_INSTALL, "-r", "requirements.txt")
            site = next(
                draft.glob("Lib/site-packages" if os.name == "nt" else "lib/*/site-packages")
            )
            _compile(python, [str(site)])
            (site / "upcard-base.pth").write_text("\n".join(base.import_path), encoding="locale")
    return venv


def _refused_alone(lines: list[str], python: Path) -> dict[str, str]:
    """Return each requirement that cannot be installed even by itself, with the cause."""
    with tempfile.TemporaryDirectory("", "draft-", cache_path("environments", "").parent) as top:
        _new_venv(python, Path(top))
        with ThreadPoolExecutor(8) as pool:
            dry_run = partial(_uv, Path(top), *_INSTALL, "--dry-run", "--")
            runs = {line: pool.submit(dry_run, line) for line in lines}
    return {line: str(run.exception()) for line, run in runs.items() if run.exception()}


def _new_venv(python: Path, folder: Path) -> None:
    ours = map(Requirement, requires("upcard") or ())
    constraints = [str(each) for each in ours if each.name in _SDK_NEEDS]
    (folder / "upcard-needs.txt").write_text("\n".join(constraints), encoding="utf-8")
    _uv(folder, "venv", "--no-project", "--relocatable", "--python", str(python), "venv")


def _uv(folder: Path, *arguments: str) -> None:
    try:
        done = subprocess.run(
            [find_uv(), "--quiet", "--color", "never", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limits.INSTALL_SECONDS,
            umask=_UMASK,
        )
    except subprocess.TimeoutExpired:
        raise InstallError(f"uv took over {limits.INSTALL_SECONDS // 60} minutes") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").translate(dict.fromkeys(map(ord, "×╰─▶│├")))
        cause = " ".join(said.split()).partition(" hint:")[0].rpartition("cause: ")[2]
        raise InstallError(cause[:600].removesuffix("."))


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
    names = {name for program in programs for name in _third_party_imports(program)}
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
        _compile(python, folders)
    else:
        command_text = command_line(python, "-m", "compileall", "-q", Path(folders[0]).parent)
        say(one_line(f"Bots will start slowly until the owner of {packages} runs: {command_text}"))


def _compile(python: Path, folders: list[str]) -> None:
    """Files that fail to compile, as some test data does, are passed over."""
    command = [str(python), "-I", "-W", "ignore", "-m", "compileall", "-qq", "-j", "0", *folders]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, umask=_UMASK)


def _third_party_imports(program: Program) -> set[str]:
    if program.folder is None:
        return set()
    files = list(islice(filter(is_code, program.folder.rglob("*")), _MOST_FILES_READ))
    names = {name for path in files if not path.is_symlink() for name in imported_names(path)}
    return names - sys.stdlib_module_names - {"upcard", *(path.stem for path in files)}
