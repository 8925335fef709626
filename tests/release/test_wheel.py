"""Upcard as it is installed from a wheel, outside this checkout."""

import json
import subprocess
import sys
import zipfile

import pytest

from tests.support.commands import ROOT, require
from tests.support.runs import PATIENT


@pytest.mark.long
def test_the_wheel_has_everything_and_plays(tmp_path):
    uv = require("uv", "pip install uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        names = set(archive.namelist())
    for folder in ROOT / "sdk", ROOT / "referee":
        files = [p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
        assert {path.relative_to(folder).as_posix() for path in files} <= names
    assert "upcard/v1/referee.proto" in names

    (tmp_path / "where.py").write_text(
        "import upcard.bots\n"
        f"assert upcard.__file__.startswith({str(tmp_path / 'site')!r})\n"
        "class Where(upcard.bots.Simple): pass"
    )
    command = [sys.executable, "-m", "upcard_referee", "run", "../where.py", "random", "--json"]
    command += ["--games", "2"]
    environment = {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([*command, *PATIENT], cwd=tmp_path / "site", env=environment)
    assert json.loads(printed)["faults"] == []
