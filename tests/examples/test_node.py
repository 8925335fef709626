import json
import shutil
import subprocess

import pytest

from tests.support.commands import ROOT, require, skip_for_lack_of, upcard, upcard_json
from tests.support.runs import PATIENT, require_sandbox

EXAMPLE = ROOT / "examples" / "node"
HOW_TO_GET = "install Node 18 or later, with npm (Debian and Ubuntu: sudo apt install nodejs npm)"


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    require("node", HOW_TO_GET)
    npm = require("npm", HOW_TO_GET)
    folder = tmp_path_factory.mktemp("node") / "nodebot"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("node_modules"))
    command = [npm, "install", "--prefix", folder, "--prefer-offline", "--no-audit", "--no-fund"]
    installed = subprocess.run(command, capture_output=True, text=True)
    if installed.returncode:
        skip_for_lack_of(f"a working `npm install`: {installed.stderr[-300:]}")
    return folder


def test_its_copy_of_the_protocol_is_current():
    original = ROOT / "proto" / "upcard" / "v1" / "referee.proto"
    assert (EXAMPLE / "referee.proto").read_bytes() == original.read_bytes(), (
        f"cp {original} {EXAMPLE}"
    )


@pytest.mark.parametrize("sandbox", ["--no-sandbox", "--sandbox"])
@pytest.mark.long
def test_it_beats_random_in_a_tournament(bot, tmp_path, sandbox):
    if sandbox == "--sandbox":
        require_sandbox()
    args = bot, "random", "--games", 4, "--set", "target=30", "--seed", "node", sandbox, *PATIENT
    first = upcard_json("run", *args, cwd=tmp_path)["standings"][0]
    assert (first["bot"], first["wins"], first["forfeits"]) == ("nodebot", 4, 0)


@pytest.mark.long
def test_it_passes_every_check(bot):
    checks = upcard_json("check", bot, *PATIENT)["checks"]
    assert {check["name"] for check in checks if check["status"] != "ok"} <= {"long batch"}


@pytest.mark.long
def test_an_exception_is_reported_with_its_stack(bot, tmp_path):
    broken = tmp_path / "broken"
    shutil.copytree(bot, broken, ignore=shutil.ignore_patterns("node_modules"))
    (broken / "node_modules").symlink_to(bot / "node_modules")
    strategy = broken / "strategy.js"
    strategy.write_text(strategy.read_text().replace("wantsTop(request)", "wantsTpo(request)"))
    failed = json.loads(upcard("check", broken, "--json", *PATIENT, expect=1).stdout)["checks"][1]
    assert failed["fault"] == "error"
    assert failed["message"] == "threw ReferenceError: wantsTpo is not defined"
    assert str(strategy) in failed["output"]
