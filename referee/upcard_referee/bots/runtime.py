"""Find the Python that runs bots, and ask it what it has."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from upcard_referee.errors import InputError, flag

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


class Runtime(NamedTuple):
    prefixes: list[str]
    packages: list[str]
    """The folders of the SDK and what it needs, which may lie outside the prefixes."""


class Installed(NamedTuple):
    python: str
    """Its version, such as 3.12.1."""
    packages: list[tuple[str, str]]
    """Names and versions. Where a name is there twice, the later one is the one in use."""
    import_path: list[str]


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


def describe(python: Path) -> Runtime:
    return Runtime(*_ask(python, _ASK_FOLDERS))


def installed_in(python: Path) -> Installed:
    return Installed(*_ask(python, _ASK_PACKAGES))


def _ask(python: Path, code: str) -> Any:
    try:
        asked = subprocess.run([python, "-P", "-c", code], capture_output=True, timeout=60)
        return json.loads(asked.stdout)
    except OSError as error:
        raise InputError(
            f"Cannot run {python}: {error.strerror}. Check {flag('python')}."
        ) from None
    except (ValueError, subprocess.TimeoutExpired):
        raise InputError(
            f"{python} is not Python 3.11 or later with Upcard in it. Install Upcard there."
        ) from None
