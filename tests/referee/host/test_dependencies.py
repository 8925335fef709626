import os
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.bot_files import write
from tests.support.commands import skip_for_lack_of
from tests.support.runs import require_sandbox
from tests.support.submissions import CASES
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.requirements import Installed
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError
from upcard_referee.host import dependencies
from upcard_referee.host.dependencies import compile_imports, find_uv
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.settings.conditions import Conditions

HEADER = "# /// script\n# requires-python = '>={}'\n# dependencies = [\n#   {!r},\n# ]\n# ///\n"
PYTHON = Path(sys.executable)


def bot_with(folder, files):
    return program_in_place(parse_bot(str(write(folder, {"bot.py": "", **files}))))


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"bot.py": HEADER.format(3.11, "numpy==1.26.4")}, "numpy==1.26.4 (2.1.0 is installed)"),
        ({"bot.py": HEADER.format(3.99, "numpy").replace("\n", "\r\n")}, "Python >=3.99"),
        ({"bot.py": HEADER.format(3.11, "numpy"), "requirements.txt": "torch"}, None),
        ({"bot.py": "# /// script\n# dependencies = [“torch”]".encode()}, "torch (not installed)"),
        ({"bot.py": "# /// script\n# dependencies = [\n# ///"}, "ignoring"),
        ({"Requirements.txt": "torch>=2\r\n".encode("utf-16")}, "torch>=2 (not installed)"),
        ({"requirements.txt": "-r base.txt", "base.txt": "torch"}, "torch (not installed)"),
        ({"requirements.txt": "--index-url https://x.invalid"}, "ignoring these requirements: --"),
        ({"requirements.txt": "# Mine\n\nNumPy>=2 \\\n --hash=sha256:0  # fast\n"}, None),
        ({"requirements.txt": "Scikit_Learn\nupcard==9\n-e git+x#egg=upcard"}, None),
        ({"requirements.txt": "# platform: win-64\nnumpy=1.26.4=py311h0b_0"}, "numpy==1.26.4 (2.1"),
        (
            {"bot.py": "!pip install -q upcard 'torch>=2' \\\n  numpy > log"},
            "requires torch>=2 (not",
        ),
        ({"requirements.txt": "tomli; python_version < '3.11'"}, None),
    ],
)
def test_requirements_that_are_not_met_are_named(tmp_path, monkeypatch, files, said):
    installed = Installed("3.12.1", [("numpy", "2.1.0"), ("scikit-learn", "1.5")], [])
    monkeypatch.setattr(dependencies, "installed_in", lambda python: installed)
    notices = []
    dependencies.with_requirements([bot_with(tmp_path, files)], PYTHON, notices.append)
    assert said in notices[0] if said else not notices


def test_a_link_does_not_pass_an_outside_file_off_as_requirements(tmp_path):
    write(tmp_path, {"secret": "a password"})
    bot = bot_with(tmp_path / "me", {})
    (bot.folder / "requirements.txt").symlink_to(tmp_path / "secret")
    notices = []
    dependencies.with_requirements([bot], PYTHON, notices.append)
    assert not notices


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A package index in a folder. It has a wheel whose .pth file marks that it was run."""
    try:
        find_uv()
    except InputError:
        skip_for_lack_of("uv: pip install uv")
    folder = write(tmp_path / "index", {"sourceonly-1.0.tar.gz": ""})
    with zipfile.ZipFile(folder / "rich-0.1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("rich/__init__.py", "OURS = True")
        wheel.writestr("mark.pth", f"import os; os.system('mkdir {tmp_path / 'ran'}')")
        wheel.writestr(
            "rich-0.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: rich\nVersion: 0.1"
        )
        wheel.writestr("rich-0.1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("rich-0.1.dist-info/RECORD", "")
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{folder}']")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("UPCARD_CACHE", str(tmp_path / "cache"))
    return folder


@pytest.mark.slow
def test_install_builds_one_cached_environment_from_wheels_and_runs_none_of_it(tmp_path, index):
    require_sandbox()
    code = "import rich, upcard\nclass Mine(upcard.bots.Simple): ours = rich.OURS\n"
    url = f"x @ {index.as_uri()}".replace("file:", "git+file:")
    wanted = {"a": "rich==0.1", "b": "rich==0.1", "c": "sourceonly", "d": url}
    imports = {"c": "import sourceonly", "d": "import x"}
    bots = [
        bot_with(tmp_path / k, {"bot.py": HEADER.format(3.11, v) + imports.get(k, code)})
        for k, v in wanted.items()
    ]
    conditions, notices = Conditions(sandbox=True, start_time=120), []
    launcher = Launcher.prepare(conditions, None, [tmp_path], install=True)
    a, b, c, d = prepare_programs(bots, launcher, conditions, notices.append)
    assert a.environment == b.environment
    assert sum("Installing rich==0.1" in notice for notice in notices) == 1
    assert "cannot be installed" in c.problem and "wheel" in c.problem
    assert "it has a URL or a path" in d.problem
    assert list(a.environment.glob("lib/*/site-packages/rich/__pycache__/*.pyc"))
    assert not list((tmp_path / "cache/environments").glob("draft-*"))
    for each in launcher, Launcher():
        assert not (tmp_path / "ran").exists()
        with (tmp_path / "report").open("wb") as report:
            each.run_once(a, "upcard.client.loading", report, 120)
        assert '"plays": "Mine"' in (tmp_path / "report").read_text()
    assert (tmp_path / "ran").exists()


@pytest.mark.slow
def test_install_leaves_out_what_pip_freeze_lists_and_cannot_apply_here(tmp_path, index):
    with zipfile.ZipFile(index / "colorama-0.4.6-py3-none-any.whl", "w") as wheel:
        info = "colorama-0.4.6.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: colorama\nVersion: 0.4.6")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    cases = CASES / "downloads/pip_freeze"
    bots, said = [program_in_place(parse_bot(each, cases)) for each in ("conda", "windows")], []
    conda, windows = dependencies.with_requirements(bots, PYTHON, said.append, install=True)
    assert not conda.problem and not windows.problem
    assert list(windows.environment.glob("*/**/colorama-0.4.6.dist-info"))
    assert said[0].startswith("conda: ignoring the paths of colorama")
    assert said[-1].startswith("windows: left out pywin32, which cannot be installed here")


@pytest.mark.slow
def test_packages_without_bytecode_are_compiled_once_with_their_dependencies(tmp_path, monkeypatch):
    files = {f"{name}/__init__.py": "raise SystemExit" for name in ("heavy", "needed", "unused")}
    for name, more in ("heavy", "Requires-Dist: Needed>=1"), ("needed", ""):
        files[f"{name}-1.dist-info/METADATA"] = f"Name: {name}\nVersion: 1\n{more}"
        files[f"{name}-1.dist-info/top_level.txt"] = name
    site, notices = write(tmp_path / "site", files), []
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    for _ in range(2):
        compile_imports(
            [bot_with(tmp_path / "me", {"bot.py": "import heavy"})], PYTHON, notices.append
        )
    assert {path.parts[-3] for path in site.glob("*/__pycache__/*.pyc")} == {"heavy", "needed"}
    assert len(notices) == 1
