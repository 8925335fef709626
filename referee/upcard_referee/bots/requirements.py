"""Find the Python that runs bots, ask it what it has, and read what a bot requires of it."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.bots.source import read_source
from upcard_referee.bots.spec import find_file
from upcard_referee.errors import InputError, flag
from upcard_referee.settings.toml_file import parse_toml
from upcard_referee.text import read_text

_PIP_INSTALL = re.compile(
    r"(?m)^[ \t]*[!%]pip3? install((?:\\\n|[^\n#|&;])*?)(?: \d?>.*|[#|&;].*)?$"
)
_INCLUDED = re.compile(r"(?m)^[ \t]*(?:-r|--requirement)[ =]*([^/\s]\S*)")

# A sandbox cannot write bytecode, so this also imports the SDK if that has never been done.
_ASK_FOLDERS = """
import importlib.util as util, json, os, site, sys
found = [util.find_spec(name) for name in ("upcard", "grpc", "google.protobuf")]
folders = [spec.submodule_search_locations[0] for spec in found]
if site.ENABLE_USER_SITE:
    folders.append(site.getusersitepackages())
if not os.path.exists(util.cache_from_source(folders[0] + "/client/__main__.py")):
    sys.dont_write_bytecode = False
    import upcard.client.__main__
print(json.dumps([[sys.prefix, sys.base_prefix], folders]))
"""
_ASK_PACKAGES = """
import importlib.metadata as metadata, importlib.util as util, json, os, sys
packages = [[each.name or "", each.version or ""] for each in metadata.distributions()]
sdk = os.path.dirname(util.find_spec("upcard").submodule_search_locations[0])
version = "%d.%d.%d" % sys.version_info[:3]
print(json.dumps([version, packages[::-1], [*filter(os.path.isdir, sys.path), sdk]]))
"""


class Installed(NamedTuple):
    python: str
    """Its version, such as 3.12.1."""
    packages: list[tuple[str, str]]
    """Names and versions. Where a name is there twice, the later one is the one in use."""
    import_path: list[str]

    def applies(self, package: Requirement) -> bool:
        """Return whether its marker, such as `sys_platform == "win32"`, holds here."""
        here = {"python_full_version": self.python, "extra": ""}
        here["python_version"] = self.python.rpartition(".")[0]
        with suppress(UndefinedComparison, UndefinedEnvironmentName, InvalidVersion, KeyError):
            return package.marker is None or package.marker.evaluate(here)
        return True

    def unmet(self, packages: list[Requirement]) -> list[str]:
        """Describe each requirement that the installed packages do not satisfy."""
        versions = {canonicalize_name(name): version for name, version in self.packages}
        problems = []
        for package in packages:
            version = versions.get(canonicalize_name(package.name))
            if version is None or not satisfies(version, package.specifier):
                found = "not installed" if version is None else f"{version} is installed"
                problems.append(f"{package.name}{package.specifier} ({found})")
        return problems


def find_python(given: Path | None) -> Path:
    """Return the interpreter at a path or in a venv, or the referee's own if none is given."""
    if given is None:
        return Path(sys.executable)
    python = given.expanduser().absolute()
    if python.is_dir():
        # A conda environment on Windows has its Python at the top.
        python = python / "python.exe" if (python / "python.exe").exists() else python_in(python)
    describe(python)
    return python


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def describe(python: Path) -> list[list[str]]:
    """Return its prefixes, and the folders of the SDK and its needs, which may lie elsewhere."""
    return _ask(python, _ASK_FOLDERS)


def installed_in(python: Path) -> Installed:
    return Installed(*_ask(python, _ASK_PACKAGES))


def _ask(python: Path, code: str) -> list[Any]:
    try:
        asked = subprocess.run([python, "-P", "-c", code], capture_output=True, timeout=60)
        return list(json.loads(asked.stdout))
    except OSError as error:
        hint = f"Check {flag('python')}."
        raise InputError(f"Cannot run {python}: {error.strerror}.", hint=hint) from None
    except (ValueError, subprocess.TimeoutExpired):
        problem = f"{python} is not Python 3.11 or later with Upcard in it."
        raise InputError(problem, hint="Install Upcard there.") from None


@dataclass
class Requirements:
    packages: list[Requirement] = field(default_factory=list)
    python: SpecifierSet = field(default_factory=SpecifierSet)
    ignored: list[str] = field(default_factory=list)
    """The lines that could not be read, or that are options for pip."""
    unpinned: list[str] = field(default_factory=list)
    """The packages that were given with a path on their author's machine."""

    def add(self, line: str) -> None:
        # Upcard is always there, and must not be fetched by name.
        if re.search(r"(?i)^upcard\b(?![-_.])|#egg=upcard\b", line):
            return
        if local := re.fullmatch(r"([\w.-]+) @ file:.*", line):
            # In conda, pip freeze gives the folder that a package was built in, and no version.
            self.unpinned.append(line := local[1])
        line = re.sub(r"^([\w.-]+)=(\d[\w.]*)(=\w+)?$", r"\1==\2", line)  # conda list --export
        try:
            if len(self.packages) >= limits.REQUIREMENTS:
                raise InvalidRequirement
            self.packages.append(Requirement(line))
        except (InvalidRequirement, RecursionError):
            self.ignored.append(line[:80])

    def add_header(self, header: str) -> None:
        try:
            table = parse_toml(header)
            self.python = SpecifierSet(str(table.get("requires-python", "")))
        except ValueError as error:
            self.ignored.append(f"the `# /// script` header ({error!s:.100})")
            return
        listed = table.get("dependencies", [])
        for line in listed if isinstance(listed, list) else [listed]:
            self.add(str(line).strip())

    def add_file(self, path: Path) -> None:
        try:
            text = read_text(path, limits.MIB).replace("\u00a0", " ").replace("\\\n", " ")
        except InputError:
            self.ignored.append(path.name)
            return
        for line in text.splitlines():
            line = re.split(r"(?:^|\s)#|\s--hash\b", line)[0].strip()
            if line and not re.match(r"-r|--requirement\b", line):  # Those files are added too.
                self.add(line)


def requirements_of(program: Program) -> Requirements:
    """Read the script's PEP 723 header, or else requirements.txt, or a notebook's `pip install`."""
    found, folder = Requirements(), program.folder
    if folder is None:
        return found
    if program.script and (header := script_header(folder / program.script)) is not None:
        found.add_header(header)
    elif files := requirement_files(folder / program.working_folder) or requirement_files(folder):
        for path in files:
            found.add_file(path)
    else:
        for words in _PIP_INSTALL.findall(read_source(folder / program.script)):
            for word in re.sub(r"(-r|-i|-f|-e|--\S*(url|links)) +\S+", "", words).split():
                if word[0] not in "-\\{$":
                    found.add(word.strip("'\""))
    return found


def script_header(script: Path) -> str | None:
    """Return the TOML in a script's `# /// script` header (PEP 723), if it has one."""
    lines = [line.rstrip() for line in read_source(script).replace("\u00a0", " ").splitlines()]
    if "# /// script" not in lines:
        return None
    rest = lines[lines.index("# /// script") + 1 :]
    header = takewhile(lambda line: line.startswith("#") and line != "# ///", rest)
    return "\n".join(line[1:] for line in header)


def requirement_files(folder: Path) -> list[Path]:
    """Return a folder's requirements.txt, and the files inside the folder that it includes."""
    files: list[Path] = []
    with suppress(OSError, InputError, ValueError):
        pending = [find_file(folder, "requirements.txt")]
        while pending and len(files) < 20:
            path = pending.pop()
            inside = path and path.is_file() and path.resolve().is_relative_to(folder.resolve())
            if path and inside and path not in files:
                files.append(path)
                names = _INCLUDED.findall(read_text(path, limits.MIB))
                pending += [path.parent / name for name in names if ".." not in name]
    return files


def satisfies(version: str, specifier: SpecifierSet) -> bool:
    try:
        return specifier.contains(version, prereleases=True)
    except InvalidVersion:
        return not specifier
