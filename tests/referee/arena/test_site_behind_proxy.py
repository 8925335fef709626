"""An arena of release 2 behind a real nginx, which does the TLS and serves it under a path."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.arenas import SIMPLE, TRUSTING, choose, sign_in, stored_arena
from tests.support.commands import skip_for_lack_of, wait_until
from upcard_referee.net.identity import Identity

pytestmark = pytest.mark.slow

CONFIG = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    {temporary}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate site.pem;
        ssl_certificate_key site.pem;
        location /gin/ {{
            proxy_pass http://{site}/;
            client_max_body_size 100k;
        }}
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def nginx(home, port, site):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not program:
        skip_for_lack_of("nginx: apt install nginx")
    identity, kinds = Identity.make(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (home / "site.pem").write_text(identity.certificate + identity.key)
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (home / "nginx.conf").write_text(CONFIG.format(port=port, site=site, temporary=temporary))
    with subprocess.Popen([program, "-p", home, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: (home / "nginx.pid").exists() or process.poll() is not None)
            yield
        finally:
            process.kill()


@pytest.mark.long
def test_an_entrant_submits_through_nginx_and_hears_of_an_upload_that_a_kill_lost(tmp_path, page):
    arena, port = stored_arena(2, tmp_path), free_port()
    arena.web, url = f"127.0.0.1:{free_port()}", f"https://localhost:{port}/gin/"
    flags, result = (TRUSTING, f"--web-proxy={url}"), page.locator("#submission")
    with nginx(tmp_path, port, arena.web):
        with arena.serving(*flags) as run:
            assert arena.account == f"{url}account/"
            sign_in(page, arena.account, arena.tokens["ann"], from_the_standings=True)
            expect(page.locator("td.version")).to_contain_text(["mybot.py", "mybot.py"])
            cookies = {(each["path"], each["secure"]) for each in page.context.cookies()}
            assert cookies == {("/gin/account/", True)}
            choose(page, "#submit-file", "heavy.py", bytes(200_000))
            expect(result).to_contain_text("The server in front of the arena refuses")
            choose(page, "#submit-file", "third.py", SIMPLE)
            expect(result).to_contain_text("Accepted as version 3")
            choose(page, "#submit-file", "fourth.py", "import time; time.sleep(1000)")
            expect(result).to_contain_text("The arena is trying your bot")
            run.process.kill()
            expect(page.locator("#status")).to_have_text("No connection")
        with arena.serving(*flags):
            page.clock.fast_forward(5000)
            page.get_by_label("Paste the token").fill(arena.tokens["ann"])
            page.get_by_role("button", name="Sign in").click()
            expect(result).to_contain_text("fourth.py")
            expect(result).to_contain_text("Send it again")
            expect(page.locator(".heading").first).to_contain_text("Version 3")
