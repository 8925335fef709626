"""With no Docker engine: the images' own commands, run under a scratch folder as their root."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import yaml

from tests.support.commands import ROOT, require, wait_until
from tests.support.namespaces import SERVER, running, two_machines
from tests.support.runs import PATIENT, require_sandbox
from upcard_referee.web.listings import summarize

NEED_A_CONTAINER = "apt-get ", "useradd ", "install --directory"
FEW = "--games=4", "--set=target=1"
SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def stages():
    """Each stage's instructions, as (keyword, rest)."""
    found = {}
    for line in (ROOT / "docker/Dockerfile").read_text().replace("\\\n", "").splitlines():
        keyword, _, rest = line.partition(" ")
        if keyword == "FROM":
            stage = found[rest.split()[-1]] = []
        elif keyword.isupper():
            stage.append((keyword, rest))
    return found


def test_neither_image_runs_as_root_and_the_arena_keeps_its_folder_in_a_volume():
    arena, bot = dict(stages()["arena"]), dict(stages()["bot"])
    assert arena["USER"] == bot["USER"] == "upcard"
    assert json.loads(arena["CMD"])[1] == arena["VOLUME"]
    assert SERVICES["arena"]["volumes"] == [f"arena:{arena['VOLUME']}"]


@pytest.mark.long
def test_the_images_commands_install_upcard_and_play_the_compose_files_bots(tmp_path):
    require_sandbox()
    require("uv", "pip install uv")

    def rooted(text):
        return re.sub(r"(?<![\w./])/(opt|srv|bot)\b", lambda found: f"{tmp_path}{found[0]}", text)

    build, base, bot, arena = stages().values()
    python = Path(sys.executable).parent
    environment = {**os.environ, "PATH": f"{python}:{os.environ['PATH']}"}
    environment["UV_PYTHON"] = sys.executable
    allowed = (ROOT / ".dockerignore").read_text().split()
    for keyword, rest in build + base + arena + bot:
        if keyword == "COPY" and not rest.startswith("--from"):
            *sources, target = rest.split()
            for source in sources:
                assert f"!{source}" in allowed
                copy(ROOT / source, rooted(target))
        elif keyword == "RUN" and not rest.startswith(NEED_A_CONTAINER):
            subprocess.run(rooted(with_uv(rest)), shell=True, env=environment, check=True)
        elif keyword == "ENV":
            name, _, value = rooted(rest).partition("=")
            environment[name] = value.replace(f"${name}", environment[name])

    share_bytecode(tmp_path / "opt/upcard")

    def command(machine, words):
        return [*machine, *map(rooted, json.loads(words) if isinstance(words, str) else words)]

    entrypoint, inside = json.loads(dict(base)["ENTRYPOINT"]), {"env": environment, "cwd": tmp_path}
    assert shutil.which(entrypoint[0], path=environment["PATH"]).startswith(str(tmp_path))
    with two_machines() as (server, client), ExitStack() as stack:
        invite = command(server, [*entrypoint, "invite", "/srv/arena", "alice", "bob", "--json"])
        tokens = json.loads(subprocess.check_output(invite, **inside))
        check = command(server, dict(arena)["HEALTHCHECK"].partition("CMD ")[2])
        assert subprocess.run(check, **inside).returncode == 1

        serve = command(server, [*entrypoint, *json.loads(dict(arena)["CMD"]), *PATIENT, *FEW])
        log = tmp_path / "arena.log"
        process = stack.enter_context(running(serve, log, **inside))
        wait_until(lambda: "Submit:" in log.read_text() or process.poll() is not None)
        assert subprocess.run(check, **inside).returncode == 0, log.read_text()

        for name, token in tokens.items():
            service = SERVICES[name]
            for volume in service.get("volumes", ()):
                source, target, _ = volume.split(":")
                copy(ROOT / "docker" / source, rooted(target))
            given = {
                key: value.replace(f"${{{name.upper()}_TOKEN:-}}", token).replace("arena", SERVER)
                for key, value in service["environment"].items()
            }
            words = service.get("command") or json.loads(dict(bot)["CMD"])
            connect = command(client, [*entrypoint, *words])
            stack.enter_context(running(connect, tmp_path / f"{name}.log", env=environment | given))
        games = tmp_path / "srv/arena/arena.db"
        wait_until(lambda: summarize(games, private=False)["games"] == 4)
        assert summarize(games, private=False)["faults"] == []


def with_uv(command):
    """Uv links packages from its cache in a second, where pip takes a minute to unpack them."""
    install = "/opt/upcard/bin/pip install --no-cache-dir"
    command = command.replace(install, "uv pip install -q --python /opt/upcard/bin/python")
    return command.replace("python -m venv", "uv venv -q")


def share_bytecode(venv):
    """Pip would have compiled the packages. Python takes ours where the sources are the same."""
    ours, (theirs,) = Path(sysconfig.get_path("purelib")), venv.glob("lib/*/site-packages")
    for folder in {source.parent for source in theirs.rglob("*.py")}:
        with suppress(OSError):
            shutil.copytree(
                ours / folder.relative_to(theirs) / "__pycache__", folder / "__pycache__"
            )


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
        return
    if target.endswith("/"):
        Path(target).mkdir(exist_ok=True)
    shutil.copy(source, target)
