"""The manual's commands, with the organizer and the entrants on different machines."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, closing

import pytest

from tests.support.commands import ROOT, UPCARD, upcard, wait_until
from tests.support.launching import Machine
from tests.support.namespaces import SERVER, running, two_machines
from tests.support.runs import PATIENT, require_sandbox
from tests.support.sample_files import output_of

pytestmark = [pytest.mark.slow, pytest.mark.long]

SIGN_IN = f"""
import http.client, json
site = http.client.HTTPConnection("{SERVER}:8000")
site.request("GET", "/api/summary")
print((answer := site.getresponse()).status, answer.read() and "")
site.request("GET", "/account/api/state")
print((answer := site.getresponse()).status, json.load(answer)["https_port"])
"""


class Manual:
    def __init__(self):
        text = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("arena", "submitting"))
        self.lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
        self.unused = set(self.lines)

    def __getitem__(self, start):
        line = min((line for line in self.lines if line.startswith(f"upcard {start}")), key=len)
        self.unused.discard(line)
        return shlex.split(line)[1:]


class Person:
    def __init__(self, machine, home, **environment):
        home.mkdir()
        self.home = home
        self.environment = environment
        self._machine = machine

    def __call__(self, *words, expect=0, fresh=False):
        options = {"machine": self._machine, "cwd": self.home, "env": self.environment}
        done = upcard(*words, expect=expect, fresh=fresh, **options)
        return done.stdout.removeprefix("\ufeff") + (done.stderr if expect else "")

    def starts(self, *words):
        command, env = [*self._machine.enter, *UPCARD, *words], {**os.environ, **self.environment}
        return running(command, self.home / "log", cwd=self.home, env=env)

    def sees(self, text):
        return wait_until(lambda: text in (log := (self.home / "log").read_text()) and log, text)


def at_the_desk(manual, start):
    """Run a command that needs no network in this process, which is much quicker."""
    return output_of(*manual[start])


def test_a_class_runs_an_arena_as_the_manual_says(tmp_path, monkeypatch):
    require_sandbox()
    manual = Manual()
    with two_machines() as (server, client), closing(Machine(client)) as laptop:
        teacher = Person(Machine(server), tmp_path / "teacher")
        monkeypatch.chdir(teacher.home)
        tokens = dict(map(str.split, at_the_desk(manual, "invite arena alice").splitlines()))
        alice, bob = (
            Person(laptop, tmp_path / name, UPCARD_SERVER=f"{SERVER}:7700", UPCARD_TOKEN=token)
            for name, token in tokens.items()
        )
        for entrant in alice, bob:
            shutil.copy(ROOT / "examples/thrifty.py", entrant.home / "mybot.py")
        at_the_desk(manual, "arena deadline")
        with teacher.starts(*manual["serve"], *PATIENT, "--games=2", "--set=target=1") as arena:
            announced = teacher.sees("Submit:")
            assert f"{SERVER}:7700 (TLS)" in announced
            assert f"https://{SERVER}:8443/account/" in announced
            plain_site = subprocess.check_output([*client, sys.executable, "-c", SIGN_IN])
            assert plain_site.split() == [b"200", b"403", b"8443"]
            entrants_play(manual, alice, bob)
            with chdir(alice.home):
                assert "Verified 4 games" in at_the_desk(manual, "verify")
            teacher_ends_the_term(manual, teacher, bob)
            arena.send_signal(signal.SIGINT)
            assert arena.wait(90) == 0
    kept = b"".join(path.read_bytes() for path in teacher.home.rglob("*") if path.is_file())
    assert not [token for token in tokens.values() if token[:32].encode() in kept]
    assert manual.unused == set()


def entrants_play(manual, alice, bob):
    info = alice(*manual["arena info"])
    assert re.search(r"(?s)Deadline: 2099-01-15 23:59 Europe/Berlin.*Packages: .*grpcio\s+\d", info)
    accepted = alice(*manual["submit"])
    assert "accepted as version 1" in accepted
    assert f"http://{SERVER}:8000/#/bots/alice" in accepted

    with bob.starts(*manual["connect"]) as connection:
        bob.sees("Playing as bob")
        assert "bob" in alice(*manual["watch"])  # In a pipe, it ends when all the games have.
        standings = json.loads(alice(*manual["standings"], "--json"))
        assert standings["complete"] and standings["sandbox"] and standings["house"] == ["simple"]
        rows = {row["bot"]: (row["version"], row["games"]) for row in standings["standings"]}
        assert rows == {"alice": (1, 4), "bob": (1, 4), "simple": (1, 4)}

        at_the_desk(manual, "arena revoke")
        assert connection.wait(90) == 1
        bob.sees("the token was revoked")

    listed = alice(*manual["log"]).splitlines()
    assert len(listed) == 1 + 4
    assert "Game 1:" in alice(*manual["log 1"])
    (alice.home / "games.db.new").write_text("mine")
    alice(*manual["arena download"])
    assert (alice.home / "games.db.new").read_text() == "mine"
    alice(*manual["debug"])


def teacher_ends_the_term(manual, teacher, bob):
    (teacher.home / "class.csv").write_text("First name;Last name\nZoë;Adams\nBob;\n")
    assert "Zoë Adams," in at_the_desk(manual, "invite arena class")
    (teacher.home / "teams.csv").write_text("Name,Group\nCy,Knockers\nDi,Knockers\n")
    assert at_the_desk(manual, "invite arena teams").count("Knockers") == 2
    at_the_desk(manual, "arena extend")
    row = r"bob +- +revoked +1 +20\S+ \S+ +2099-01-17 12:00 +on their own"
    assert re.search(row, at_the_desk(manual, "arena list"))
    assert at_the_desk(manual, "log arena") == ""

    bob.environment["UPCARD_TOKEN"] = at_the_desk(manual, "arena reissue").split()[1]
    at_the_desk(manual, "arena withdraw")
    teacher.sees("bob: version 1 is withdrawn")
    assert "accepted as version 2" in bob("submit", "random")
    at_the_desk(manual, "arena alias")
    at_the_desk(manual, "arena rename")

    at_the_desk(manual, "arena close")
    assert "Entries are closed" in bob("submit", "simple", expect=1)
    final = json.loads(teacher(*manual["arena final"], "--json", fresh=True))
    assert {(row["bot"], row["version"]) for row in final["standings"]} == {
        ("Red Fox", 1),
        ("bob", 2),
    }
    assert "Verified 2 games" in output_of("verify", "final.db")
    at_the_desk(manual, "arena open")
    at_the_desk(manual, "arena remove")
    assert "Red Fox" not in at_the_desk(manual, "standings arena")
    at_the_desk(manual, "arena backup")
    assert (teacher.home / "copy/versions/2/mybot.py").exists()
