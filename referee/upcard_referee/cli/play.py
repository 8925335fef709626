"""`upcard play`."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from upcard_referee.cli import options as o


@o.with_options("play")
def play(
    bots: Annotated[
        list[str],
        Argument(
            metavar="BOT...",
            help="Your opponent: a .py file, a folder or a house bot. A larger table needs more.",
            show_default=False,
        ),
    ],
    name: Annotated[
        str, Option("--name", metavar="NAME", help="Your name at the table.")
    ] = "Human",
    port: Annotated[
        int | None, Option(metavar="N", help="The page's port.  [default: 8000, or any free one]")
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Only print the page's address.")
    ] = False,
    **options: Any,
) -> None:
    """Play against a bot yourself, in the browser.

    For example: upcard play expert
    """
    from upcard_referee.authoring.play.session import play_in_browser

    play_in_browser(bots, name, port, not no_browser, options)


COMMANDS: list[Callable[..., None]] = [play]
