import os
import shutil
import subprocess

import pytest

from tests.support.commands import ROOT, require

pytestmark = pytest.mark.long


@pytest.fixture
def project(tmp_path):
    """A copy of the project's build files, with no source and a compiler that always fails."""
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, tmp_path)
    for name in "tools", "proto":
        shutil.copytree(ROOT / name, tmp_path / name)
    for package in "sdk/upcard", "referee/upcard_referee":
        (tmp_path / package).mkdir(parents=True)
        (tmp_path / package / "__init__.py").touch()
    (tmp_path / "tools" / "run_mypyc.py").write_text("raise SystemExit('there is no compiler')")
    return tmp_path


@pytest.mark.parametrize(("required", "wheels"), [("", ["py3-none-any"]), ("1", [])])
def test_a_failed_compile_gives_a_pure_wheel_unless_it_is_required(project, required, wheels):
    built = subprocess.run(
        [require("uv", "pip install uv"), "build", "--wheel"],
        cwd=project,
        env={**os.environ, "UPCARD_PURE": "", "UPCARD_REQUIRE_COMPILED": required},
        capture_output=True,
        text=True,
    )
    assert bool(built.returncode) == bool(required)
    assert "there is no compiler" in built.stdout + built.stderr
    assert [path.stem.split("-", 2)[2] for path in project.glob("dist/*.whl")] == wheels
