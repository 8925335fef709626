"""Read the packages that a bot requires, and compare them with those of the bots' Python."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.bots.runtime import Installed
from upcard_referee.bots.source import read_source
from upcard_referee.bots.spec import find_file
from upcard_referee.errors import InputError
from upcard_referee.settings.toml_file import parse_toml
from upcard_referee.text import read_text

_PIP_INSTALL = re.compile(
    r"(?m)^[ \t]*[!%]pip3? install((?:\\\n|[^\n#|&;])*?)(?: \d?>.*|[#|&;].*)?$"
)
_INCLUDED = re.compile(r"(?m)^[ \t]*(?:-r|--requirement)[ =]*([^/\s]\S*)")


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

    def applying_to(self, installed: Installed) -> list[Requirement]:
        """Return the packages whose markers, such as `sys_platform == "win32"`, hold here."""
        return [each for each in self.packages if _applies(each, installed)]


def requirements_of(program: Program) -> Requirements:
    """Read the script's PEP 723 header, or else requirements.txt, or a notebook's `pip install`."""
    found = Requirements()
    if program.folder is None:
        return found
    if program.script and (header := script_header(program.folder / program.script)) is not None:
        _read_header(header, found)
        return found
    for folder in program.folder / program.working_folder, program.folder:
        if files := requirement_files(folder):
            for line in (line for path in files for line in _lines(path, found)):
                found.add(line)
            return found
    for words in _PIP_INSTALL.findall(read_source(program.folder / program.script)):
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


def unmet(packages: list[Requirement], installed: Installed) -> list[str]:
    """Describe each requirement that the installed packages do not satisfy."""
    versions = {canonicalize_name(name): version for name, version in installed.packages}
    problems = []
    for package in packages:
        wanted = f"{package.name}{package.specifier}"
        if (version := versions.get(canonicalize_name(package.name))) is None:
            problems.append(f"{wanted} (not installed)")
        elif not satisfies(version, package.specifier):
            problems.append(f"{wanted} ({version} is installed)")
    return problems


def satisfies(version: str, specifier: SpecifierSet) -> bool:
    try:
        return specifier.contains(version, prereleases=True)
    except InvalidVersion:
        return not specifier


def _applies(package: Requirement, installed: Installed) -> bool:
    here = {"python_full_version": installed.python, "extra": ""}
    here["python_version"] = installed.python.rpartition(".")[0]
    try:
        return package.marker is None or package.marker.evaluate(here)
    except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion, KeyError):
        return True


def _read_header(header: str, found: Requirements) -> None:
    try:
        table = parse_toml(header)
        found.python = SpecifierSet(str(table.get("requires-python", "")))
    except ValueError as error:
        found.ignored.append(f"the `# /// script` header ({error!s:.100})")
        return
    listed = table.get("dependencies", [])
    for line in listed if isinstance(listed, list) else [listed]:
        found.add(str(line).strip())


def _lines(path: Path, found: Requirements) -> Iterator[str]:
    try:
        text = read_text(path, limits.MIB).replace("\u00a0", " ").replace("\\\n", " ")
    except InputError:
        found.ignored.append(path.name)
        return
    for line in text.splitlines():
        line = re.split(r"(?:^|\s)#|\s--hash\b", line)[0].strip()
        if line and not re.match(r"-r|--requirement\b", line):  # Those files are in the list too.
            yield line
