"""A real arena in the background, and its entrants."""

import json
import shutil
import urllib.request
from contextlib import contextmanager

from tests.support.commands import ROOT, wait_until
from tests.support.runs import PATIENT, started
from upcard.v1.arena_pb2 import Accepted
from upcard_referee.arena import invitations, upload
from upcard_referee.arena.server import serve
from upcard_referee.arena.site import SiteConfig
from upcard_referee.net.arena_client import ArenaClient
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.reader import open_store

SIMPLE = "from upcard.bots import Simple\n"
TRUSTING = "--unsafe-no-sandbox"


def serve_here(folder, house=(), upload_limit=None, **options):
    """Call `serve` in this process, for a test that expects it to refuse."""
    settings = read_settings("serve", {"listen": "127.0.0.1:0", **options})
    serve(SiteConfig.given(folder, "127.0.0.1:0", None, None), settings, house, upload_limit)


def stored_arena(format_, home):
    """Return a copy of the arena that an earlier release wrote, with its tokens."""
    arena, stored = Arena(home), ROOT / "tests" / "release" / f"format-{format_}"
    shutil.copytree(stored / "arena", arena.folder, dirs_exist_ok=True)
    arena.tokens = json.loads((stored / "expected.json").read_text())["tokens"]
    return arena


class Arena:
    """It outlives its processes: `with arena.serving():` starts one."""

    def __init__(self, home, *names):
        self.home = home
        self.folder = home / "the arena é"
        self.file = self.folder / "arena.db"
        self.tokens = {}
        self.address = self.web = "127.0.0.1:0"
        self.invite(*names)

    def invite(self, *names):
        for entrant, token in invitations.invite(self.folder, names, None, print):
            self.tokens[entrant.name] = token

    @contextmanager
    def serving(self, *flags):
        where = "--listen", self.address, "--web", self.web
        with started(self.home / "serve", "serve", self.folder, *where, *PATIENT, *flags) as run:
            wait_until(lambda: "Submit:" in run.stdout or run.process.poll() is not None)
            assert "Submit:" in run.stdout, run.stderr
            words = run.stdout.split()
            self.address = words[1]
            self.web = words[words.index("Site:") + 1].split("/")[2]
            self.account = words[words.index("Upload:") + 1] if "Upload:" in words else None
            self.run = run
            yield run

    def client(self, name):
        return ArenaClient(self.address, self.tokens[name])

    def flags(self, name):
        return "--server", self.address, "--token", self.tokens[name]

    def submit(self, name, code=SIMPLE):
        path = self.home / f"{name}.py"
        path.write_text(code)
        return self.client(name).submit(
            upload.pieces({"mybot.py": path}, "mybot.py"), lambda _: None
        )

    def accept(self, name, code=SIMPLE):
        result = self.submit(name, code)
        assert isinstance(result, Accepted), result
        return result

    def rows(self):
        summary = self.client(next(iter(self.tokens))).summary()
        return {row["bot"]: row for row in summary["standings"]}

    def wait_until_complete(self):
        wait_until(lambda: not any(row["games_left"] for row in self.rows().values()))
        return self.rows()

    def games(self):
        with open_store(self.file) as store:
            return list(store.games())

    def page(self, route):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.web}/api/{route}") as answer:
            return json.load(answer)


def sign_in(page, url, token, *, from_the_standings=False):
    """Sign in on an arena's site, whose certificate no authority has signed."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Security.setIgnoreCertificateErrors", {"ignore": True})
    page.clock.install()
    page.goto(url.removesuffix("account/") if from_the_standings else url)
    if from_the_standings:
        page.get_by_role("link", name="Your bot").click()
    page.get_by_label("Paste the token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def choose(page, field, name, content):
    content = content if isinstance(content, bytes) else content.encode()
    page.set_input_files(field, {"name": name, "mimeType": "", "buffer": content})
