"""The HTML around every page, served or packed with its data into one file that opens offline."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

from upcard_referee.web.reader import Json

_SHEETS = "standings crosstable games analysis cards card-table replay rounds play"
VIEWER_SHEETS = tuple(f"static/{name}.css" for name in _SHEETS.split())


@cache
def page_html(
    *,
    title: str = "Upcard",
    root: str = "",
    sheets: tuple[str, ...] = VIEWER_SHEETS,
    script: str = "static/main.js",
    first_link: str = "",
    last_link: str = "",
) -> str:
    """Return the viewer's page, or another that looks like it. No argument is escaped.

    `root` is the viewer's address relative to the page. The links are added to the header's own.
    """
    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"))
    shared = [f"{root}static/base.css", f"{root}static/layout.css"]
    return template.substitute(
        title=title,
        root=root,
        sheets="".join(f'<link rel="stylesheet" href="{each}">\n' for each in [*shared, *sheets]),
        script=script,
        first_link=first_link,
        last_link=last_link,
    )


BASE_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)
"""The part of the content security policy that served and offline pages share."""

MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def static_files() -> dict[str, str]:
    files = sorted(Path(__file__).with_name("static").iterdir())
    return {file.name: file.read_text("utf-8") for file in files if file.suffix in MEDIA_TYPES}


def gzip_json(data: Any) -> bytes:
    """Return the data as gzipped JSON. The same data always gives the same bytes."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return gzip.compress(text.encode(), compresslevel=5, mtime=0)


def bot_url(site: str, name: str) -> str:
    """`site` ends with a slash."""
    return f"{site}#/bots/{quote(name, safe='')}"


_IMPORT = re.compile(r'\b(from|import) "\./')


def encode(data: Json) -> str:
    """Compress JSON into the form that `source.js` unpacks."""
    return _base64(gzip_json(data))


def offline_page(data: Json, replays: Mapping[int, str], main: str = "main.js") -> str:
    """Return the served page with its files inlined. An import map lets scripts stay modules.

    Scripts get `data` as `report` from `source.js`. `replays` holds each game's replay, as
    `encode` gives it, and `main` is the script that starts the page.
    """
    embedded = {"data": encode(data), "replays": replays}
    files = static_files()
    modules = {
        f"upcard/{name}": _data_url("text/javascript", _IMPORT.sub(r'\1 "upcard/', text))
        for name, text in files.items()
        if name.endswith(".js")
    }
    imports, start = json.dumps({"imports": modules}), f'import "upcard/{main}";'
    sheet = re.compile(r'<link rel="stylesheet" href="static/(.+?)">\n')
    style = "".join(files[name] for name in sheet.findall(page_html()))
    policy = (
        f"{BASE_POLICY}; img-src data:; style-src {_digest(style)};"
        f" script-src data: {_digest(imports)} {_digest(start)}"
    )
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<style>{style}</style>\n"
        f'<script type="importmap">{imports}</script>\n'
        # The data holds only base64 and numbers, so nothing in it can end the element.
        f'<script type="application/json" id="embedded">{json.dumps(embedded)}</script>\n'
        f'<script type="module">{start}</script>'
    )
    page = sheet.sub("", page_html())
    page = page.replace("static/icon.svg", _data_url("image/svg+xml", files["icon.svg"]))
    return page.replace('<script type="module" src="static/main.js"></script>', head)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _data_url(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{_base64(text.encode())}"


def _digest(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"
