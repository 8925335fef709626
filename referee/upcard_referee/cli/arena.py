"""`connect`."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option, Typer

from upcard_referee.cli import options as o

Bot = Annotated[
    str,
    Argument(metavar="BOT", help="A .py file, a folder with bot.py or bot.toml, or a house bot."),
]


def connect(
    bot: Bot,
    server: o.Server = None,
    token: o.Token = None,
    tables: Annotated[int | None, Option(metavar="N", help="The most games at once.")] = None,
    plaintext: o.Plaintext = False,
) -> None:
    """Play from this machine, in a tournament or an arena.

    Ctrl-C finishes the open games and leaves. A second Ctrl-C quits at once.
    """
    from upcard_referee.entries.naming import parse_bot
    from upcard_referee.network import connecting
    from upcard_referee.network.contact import Contact

    connecting.connect(parse_bot(bot), Contact.given(server, token, plaintext), tables, lambda: 0)


COMMANDS: list[Callable[..., None]] = [connect]
GROUP = Typer(name="arena", help="Look after an arena, or ask one about itself.")
