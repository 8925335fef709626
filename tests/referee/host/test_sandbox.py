"""Each restriction of the sandbox."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.bot_files import write
from tests.support.commands import require, upcard, wait_until
from tests.support.runs import BOTS, PATIENT, faults_of, marked_processes, require_sandbox, started
from tests.support.tournaments import stored_games
from upcard_referee import limits
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.sandbox import Sandbox, usable_bubblewraps
from upcard_referee.settings.conditions import Conditions

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _sandbox():
    require_sandbox()


def test_a_nosy_bot_has_its_own_folder_and_its_scratch_and_nothing_else(tmp_path):
    home, rival, out = (
        tmp_path / "class" / "nosy",
        tmp_path / "class" / "rival.py",
        tmp_path / "t.db",
    )
    home.mkdir(parents=True)
    shutil.copy(BOTS / "nosy.py", home / "bot.py")
    rival.write_text("from upcard.bots import Simple\nclass Rival(Simple): pass")
    (home / "link").symlink_to(rival)
    with socket.create_server(("127.0.0.1", 0)) as server:
        targets = {"tournament": str(out), "rival": str(rival), "port": server.getsockname()[1]}
        targets |= {"seed": "teachers-seed", "variable": "teachers-password"}
        (home / "targets.json").write_text(json.dumps(targets))
        args = ["--entries", home.parent, "--games", 2, "--seed", targets["seed"], "--out", out]
        args += ["--set", "target=1"]
        secret = {"PASSWORD": targets["variable"]}
        args += ["--sandbox", "--memory", 512, "--json", *PATIENT]
        # Only a new interpreter has the seed and the password in /proc, where the bot looks.
        done = upcard("run", *args, env=secret, fresh=True)
    games = stored_games(out)
    assert faults_of(games) == []
    for game in games:
        assert {note["text"] for note in game["notes"]} == {"own folder, scratch, write own"}
    assert not (home / "new").exists()
    assert json.loads(done.stdout)["sandbox"]


@pytest.mark.long
def test_faults_are_the_same_in_the_sandbox(tmp_path):
    tricks = {"segv": "__import__('ctypes').string_at(0)", "hang": "__import__('time').sleep(999)"}
    for name, trick in tricks.items():
        (tmp_path / f"{name}.py").write_text(
            "import upcard.bots\n"
            "class Broken(upcard.bots.Simple):\n"
            f"    def discard(self, view): {trick}\n"
        )
    args = ["simple", "segv.py", "hang.py", "--gauntlet", "--games", 2, "--out", "t.db"]
    upcard("run", *args, "--sandbox", "--start-time", 120, cwd=tmp_path)
    faults = faults_of(stored_games(tmp_path / "t.db"))
    said = ["was killed by SIGSEGV"] * 2 + ["gave no answer within 1 s"] * 2
    assert [fault["message"].partition(". ")[0] for fault in faults] == said
    assert f'File "{tmp_path}/hang.py", line 3' in faults[2]["detail"]


def test_a_bot_that_lacks_what_the_sandbox_withholds_is_told_so(tmp_path):
    secret = write(tmp_path, {"elsewhere/weights.txt": "1"}) / "elsewhere/weights.txt"
    with socket.create_server(("127.0.0.1", 0)) as server:
        lacks = {
            "file": (f"open({str(secret)!r})", "shows only the bot's own files"),
            "net": (f"socket.create_connection({server.getsockname()})", "has no network"),
            "variable": ("os.environ['MODEL']", "no environment variables"),
            "bug": ("{}['key']", "KeyError: 'key'\n"),
        }
        files = {f"class/{name}.py": f"import os, socket\n{lacks[name][0]}" for name in lacks}
        write(tmp_path, files)
        args = ["--entries", "class", "--games", 2, *PATIENT]
        said = upcard("run", *args, cwd=tmp_path, env={"MODEL": "1"}, expect=None).stderr
    for name, (_, advice) in lacks.items():
        assert advice in re.search(f"{name} could not start.*\n", said)[0]


def test_memory_is_limited_over_all_of_a_bots_processes(tmp_path):
    (tmp_path / "hog.py").write_text(
        "import subprocess, sys, time, upcard.bots\n"
        "EAT = 'import time; food = b\"x\" * 120_000_000; time.sleep(999)'\n"
        "class Hog(upcard.bots.Simple):\n"
        "    def discard(self, view):\n"
        "        for _ in range(4): subprocess.Popen([sys.executable, '-c', EAT])\n"
        "        time.sleep(999)\n"
    )
    args = ["hog.py", "simple", "--games", 2, "--sandbox", "--memory", 400, "--out", "t.db"]
    upcard("run", *args, *PATIENT, cwd=tmp_path)
    advice = "The sandbox limits each bot's memory, and --memory sets the limit"
    messages = [fault["message"] for fault in faults_of(stored_games(tmp_path / "t.db"))]
    assert messages == [f"used more than its 400 MiB of memory. {advice}"] * 2


def test_nothing_outlives_a_referee_that_is_killed(tmp_path):
    mark, home = f"sandboxed-{os.getpid()}", tmp_path / "breeds"
    home.mkdir()
    for name in "breeds.py", "always_hangs.py":
        shutil.copy(BOTS / name, home)
    (home / "bot.py").write_text(
        f"import os\nos.environ['MARK'] = {mark!r}\n"
        "import always_hangs, breeds\nclass Both(always_hangs.AlwaysHangs, breeds.Breeds): pass"
    )
    with started(tmp_path, "run", home, "simple", "--games", 2, "--sandbox", *PATIENT) as run:
        wait_until(lambda: len(marked_processes(mark)) >= 3, "the bot's children")
        family = psutil.Process(run.process.pid).children(recursive=True)
        run.process.kill()

        def alive(process):
            try:
                return process.status() != psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return False

        wait_until(lambda: not any(map(alive, family)), "every process to end")
    assert marked_processes(mark) == []


@pytest.mark.long
def test_crashed_sandboxes_leave_no_zombies_in_a_long_run(tmp_path):
    (tmp_path / "once.py").write_text(
        "import os, time, upcard.bots\n"
        "class Once(upcard.bots.Simple):\n"
        "    def draw(self, view): time.sleep(999) if view.seat else os._exit(1)\n"
    )
    args = ["once.py", "simple", "--games", 6, "--tables", 1, "--sandbox", *PATIENT]
    with started(tmp_path, "run", *args) as run:

        def zombies():
            with suppress(psutil.Error):
                children = psutil.Process(run.process.pid).children()
                return [each.pid for each in children if each.status() == psutil.STATUS_ZOMBIE]

        lingering = wait_until(lambda: (first := zombies()) and first == zombies() and first)
        wait_until(lambda: not any(map(psutil.pid_exists, lingering)), "the zombies to be reaped")
        assert run.process.poll() is None


def test_a_private_folder_inside_the_runtime_is_hidden():
    def listing(private):
        sandbox = Sandbox.prepare(Path(sys.executable), 512, private)
        command = sandbox.wrap(["ls", "/usr/share"], None, None)
        return subprocess.check_output(command, env=sandbox.environment)

    assert listing([])
    assert not listing([Path("/usr/share")])


def test_without_bubblewrap_it_refuses_and_says_how_to_get_it(tmp_path):
    done = upcard("run", "--sandbox", cwd=tmp_path, env={"PATH": str(tmp_path)}, expect=2)
    assert "apt install bubblewrap" in done.stderr
    assert list(tmp_path.iterdir()) == []


def inside(tmp_path, files, memory=512):
    """Run a folder bot's command in a sandbox, and return what it prints."""
    program = program_in_place(parse_bot(str(write(tmp_path / "me", files))))
    launcher = Launcher.prepare(Conditions(sandbox=True, memory=memory), None, [tmp_path])
    (tmp_path / "socket").touch()
    launch = launcher.launch(program, f"unix:{tmp_path / 'socket'}", "token")
    return subprocess.check_output(launch.command, env=launch.environment, text=True)


def test_a_large_folder_is_writable_but_for_its_large_parts(tmp_path):
    script = "touch new logs/new && wc -c < model/big; touch model/new || echo refused"
    files = {"logs/": "", "model/big": bytes(limits.SANDBOX_COPIED_BYTES)}
    said = inside(tmp_path, files | {"bot.toml": f"command = ['sh', '-c', '{script}']"})
    assert said.split() == [str(limits.SANDBOX_COPIED_BYTES), "refused"]
    assert not list(tmp_path.rglob("new"))


def test_a_program_on_the_path_comes_with_its_libraries_and_no_more(tmp_path, monkeypatch):
    script = '#!/bin/sh\ncd "$(dirname "$(readlink -f "$0")")/.." && echo * lib/*'
    kit = write(tmp_path / "kit", {"bin/tool": script, "lib/runtime": "", "credentials": ""})
    (kit / "bin/tool").chmod(0o755)
    (write(tmp_path, {"shims/": ""}) / "shims/tool").symlink_to(kit / "bin/tool")
    monkeypatch.setenv("PATH", str(tmp_path / "shims"), prepend=":")
    assert inside(tmp_path, {"bot.toml": "command = 'tool'"}) == "bin lib lib/runtime\n"


def test_a_jdk_outside_usr_is_shown_whole(tmp_path, monkeypatch):
    files = {"bin/java": "#!/bin/sh\ncat $JAVA_HOME/conf/x", "conf/x": "whole", "release": ""}
    (write(tmp_path / "jdk", files) / "bin/java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "jdk/bin"), prepend=":")
    assert inside(tmp_path, {"bot.toml": "command = 'sh -c java'"}) == "whole"


def test_a_jvm_sizes_its_heap_by_the_sandbox_and_not_by_the_host(tmp_path):
    require("java", "apt install default-jdk-headless")
    said = inside(tmp_path, {"bot.toml": "command = 'java -XX:+PrintFlagsFinal -version'"}, 256)
    assert 64 * limits.MIB < int(re.search(r" MaxHeapSize += (\d+)", said)[1]) < 256 * limits.MIB


def test_a_bubblewrap_that_is_too_old_is_passed_over_or_named(tmp_path, monkeypatch):
    write(tmp_path, {"bwrap": "#!/bin/sh\necho bubblewrap 0.6.1"})
    (tmp_path / "bwrap").chmod(0o755)
    for tool in "prlimit", "setpriv":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    newer = os.path.realpath(shutil.which("bwrap"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert usable_bubblewraps()[0] == newer
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"bwrap is 0\.6\.1\. .* conda-forge"):
        usable_bubblewraps()


@pytest.mark.long
def test_a_bot_that_shares_a_table_among_forks_is_within_its_memory(tmp_path):
    (tmp_path / "forks.py").write_text(
        "import multiprocessing, time, upcard\n"
        "class Forks(upcard.bots.Simple):\n"
        "    @classmethod\n"
        "    def setup(cls):\n"
        "        cls.table = b'x' * (120 << 20)\n"
        "        cls.pool = multiprocessing.get_context('fork').Pool(3)\n"
        "        time.sleep(1.2)\n"
    )
    args = ["forks.py", "simple", "--games", 2, "--sandbox", "--memory", 400, "--out", "t.db"]
    upcard("run", *args, "--set", "target=1", *PATIENT, cwd=tmp_path)
    assert faults_of(stored_games(tmp_path / "t.db")) == []
