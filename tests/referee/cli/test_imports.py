"""Commands start quickly because they leave slow modules alone."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

LIST_MODULES = """
import atexit, sys, typer
by_typer = set(sys.modules)  # Older versions of Typer import Rich themselves.
from upcard_referee.cli import main
atexit.register(lambda: print("modules:", *sys.modules.keys() - by_typer, file=sys.stderr))
main()
"""
HEAVY = {"cryptography", "numpy", "rich", "rustworkx"}
HEAVY |= {"starlette", "uvicorn"}


def modules_of(*words, cwd):
    command = [sys.executable, "-c", LIST_MODULES, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=cwd)
    return set(done.stderr.partition("modules:")[2].split())


def test_the_help_imports_neither_grpc_nor_numpy(tmp_path):
    modules = modules_of("--help", cwd=tmp_path)
    assert "upcard_referee.cli.arena" in modules
    assert not modules & (HEAVY | {"asyncio", "grpc"})
