"""The ordinary viewer, with a link to the entrant's own page in its header."""

from pathlib import Path

from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from upcard_referee.web.app import create_app
from upcard_referee.web.pages import page_html


def viewer_with_link(path: Path, href: str, *, private: bool) -> ASGIApp:
    page = page_html(last_link=f'<a href="{href}">Your bot</a>')

    async def front_page(_: object) -> HTMLResponse:
        return HTMLResponse(page)

    return Router([Route("/", front_page), Mount("", create_app(path, private=private))])
