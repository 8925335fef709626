"""`serve`, `invite`, `submit`, `connect`, and the rarer commands under `arena`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from upcard_referee import console
from upcard_referee.cli import options as o
from upcard_referee.cli import tournaments
from upcard_referee.errors import InputError
from upcard_referee.settings.run_options import read_settings
from upcard_referee.text import one_line

Bot = Annotated[
    str,
    Argument(metavar="BOT", help="A .py file, a folder with bot.py or bot.toml, or a house bot."),
]
Folder = Annotated[Path, Argument(metavar="DIR", help="The arena's folder.")]
Names = Annotated[list[str], Argument(metavar="NAME...", help="Entrants.")]
Name = Annotated[str, Argument(metavar="NAME", help="An entrant.")]
When = Annotated[
    list[str],
    Argument(metavar="WHEN", help='A time such as "2027-01-15 23:59 Europe/Berlin", or none.'),
]
Csv = Annotated[bool, Option("--csv", help="Print CSV, for a mail merge.")]

_OFFSETS_ARE_NOT_FLAGS = {"ignore_unknown_options": True}
"""Lets a time zone such as -05:00 be typed without quotes."""

GROUP = Typer(name="arena", help="Manage an arena, or download from one.", no_args_is_help=True)
_command = partial(GROUP.command, cls=o.CommandWithSections)


@o.with_options("serve")
def serve(
    folder: Folder,
    web: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Where the site is served.  [default: 127.0.0.1:8000]"),
    ] = None,
    web_tls: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Serve the site over HTTPS too, for uploads from afar."),
    ] = None,
    web_proxy: Annotated[
        str | None,
        Option(metavar="URL", help="The site's https:// address at your reverse proxy."),
    ] = None,
    house: Annotated[
        list[str] | None,
        Option(metavar="BOT", help="A house bot to play as a benchmark. Repeat it, or give none."),
    ] = None,
    upload_limit: Annotated[
        int | None, Option(metavar="MIB", help="The largest upload, compressed.  [default: 32]")
    ] = None,
    **options: Any,
) -> None:
    """Run an arena: a round robin that takes bots at any time.

    The folder remembers the rules, clocks, limits, house bots and Python that it was last given.
    """
    from upcard_referee.arena import server
    from upcard_referee.arena.site import SiteConfig

    site = SiteConfig.given(folder, web, web_tls, web_proxy)
    server.serve(site, read_settings("serve", options), house or (), upload_limit)


def invite(
    folder: Folder,
    names: Annotated[
        list[str], Argument(metavar="NAME... | LIST.csv", help="Entrants, or a class list.")
    ],
    column: Annotated[
        str | None, Option(metavar="HEADING|N", help="The list's column of names, or of teams.")
    ] = None,
    aliases: Annotated[
        bool | None,
        Option(
            "--aliases/--real-names",
            help="What the public pages show.  [default: aliases for a class list]",
            show_default=False,
        ),
    ] = None,
    json: o.Json = False,
    csv: Csv = False,
) -> None:
    """Issue tokens to an arena's entrants."""
    from upcard_referee.arena import admin, invitations

    _one_format(json, csv)
    invited = invitations.invite(folder, names, column, _say, aliases=aliases)
    admin.print_tokens(invited, as_json=json, as_csv=csv)


def submit(
    bot: Bot,
    server: o.Server = None,
    token: o.Token = None,
    plaintext: o.Plaintext = False,
    json: o.Json = False,
) -> None:
    """Upload a bot to an arena. BOT may also be a zip or a notebook.

    Exits 1 if it is rejected, and then your previous version stays in play.
    """
    from upcard_referee.arena import entrant_commands
    from upcard_referee.bots.spec import parse_bot
    from upcard_referee.net.arena_client import ArenaClient
    from upcard_referee.submissions.unpack import unpacked_argument

    with unpacked_argument(bot, _say) as unpacked:
        entry, label = parse_bot(unpacked), Path(bot).resolve().name
        arena = ArenaClient(server, token, plaintext)
        if not entrant_commands.submit(entry, label, arena, as_json=json):
            raise Exit(1)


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
    from upcard_referee.bots.spec import parse_bot
    from upcard_referee.net.arena_client import ArenaClient
    from upcard_referee.net.connect import connect

    connect(parse_bot(bot), ArenaClient(server, token, plaintext), tables)


@_command()
def info(
    server: o.Server = None,
    token: o.Token = None,
    plaintext: o.Plaintext = False,
    json: o.Json = False,
) -> None:
    """Ask an arena for its rules, limits and packages."""
    from upcard_referee.arena.entrant_commands import print_info
    from upcard_referee.net.arena_client import ArenaClient

    print_info(ArenaClient(server, token, plaintext).info(), as_json=json)


@_command()
def download(
    out: Annotated[Path, Option(metavar="FILE", help="Where to write them.")] = Path("games.db"),
    game: Annotated[
        int | None, Option(metavar="N", help="Only the pairing that has this game.")
    ] = None,
    force: o.Force = False,
    server: o.Server = None,
    token: o.Token = None,
    plaintext: o.Plaintext = False,
) -> None:
    """Save your games from an arena as a tournament file."""
    from upcard_referee.arena import entrant_commands
    from upcard_referee.net.arena_client import ArenaClient

    entrant_commands.download(ArenaClient(server, token, plaintext), out, game, force=force)


@_command("list")
def list_(folder: Folder, json: o.Json = False) -> None:
    """List the entrants, their bots and when they submitted them."""
    from upcard_referee.arena import admin

    admin.print_overview(admin.overview(folder), as_json=json)


@_command()
def revoke(folder: Folder, names: Names) -> None:
    """Make entrants' tokens stop working."""
    from upcard_referee.arena import admin

    _say(*admin.revoke(folder, names))


@_command()
def reissue(folder: Folder, names: Names, json: o.Json = False, csv: Csv = False) -> None:
    """Give entrants new tokens in place of their old ones."""
    from upcard_referee.arena import admin, invitations

    _one_format(json, csv)
    admin.print_tokens(invitations.reissue(folder, names), as_json=json, as_csv=csv)


@_command()
def withdraw(folder: Folder, names: Names) -> None:
    """Take entrants' bots out of the standings."""
    from upcard_referee.arena import admin

    _say(*admin.withdraw(folder, names))


@_command()
def rename(
    folder: Folder, name: Name, new_name: Annotated[str, Argument(metavar="NEW", help="A name.")]
) -> None:
    """Change an entrant's name. Their token and games stay."""
    from upcard_referee.arena import admin

    _say(*admin.rename(folder, name, new_name))


@_command()
def alias(
    folder: Folder,
    name: Name,
    public_name: Annotated[str, Argument(metavar="ALIAS", help="A public name, or none.")],
) -> None:
    """Show an entrant under another name on the public pages."""
    from upcard_referee.arena import admin

    _say(*admin.set_alias(folder, name, public_name))


@_command()
def remove(folder: Folder, names: Names) -> None:
    """Remove entrants: their tokens, bots and names."""
    from upcard_referee.arena import admin

    _say(*admin.remove(folder, names))


@_command(context_settings=_OFFSETS_ARE_NOT_FLAGS)
def deadline(folder: Folder, when: When) -> None:
    """Set the time when entries close."""
    from upcard_referee.arena import admin

    _say(*admin.set_deadline(folder, " ".join(when)))


@_command(context_settings=_OFFSETS_ARE_NOT_FLAGS)
def extend(folder: Folder, name: Name, when: When) -> None:
    """Give one entrant a later deadline."""
    from upcard_referee.arena import admin

    _say(*admin.extend(folder, name, " ".join(when)))


@_command()
def close(folder: Folder) -> None:
    """Take no more bots or versions."""
    from upcard_referee.arena import admin

    _say(*admin.set_closed(folder, True))


@_command("open")
def open_(folder: Folder) -> None:
    """Take bots again, after close."""
    from upcard_referee.arena import admin

    _say(*admin.set_closed(folder, False))


@_command()
@o.with_options("final", show_defaults=False)
def final(
    folder: Folder,
    top: Annotated[
        int | None, Option(metavar="N", help="Only the best N in the standings play.")
    ] = None,
    **options: Any,
) -> None:
    """Play the current bots on fresh deals, into a file."""
    from upcard_referee.arena.server import plan_final
    from upcard_referee.tournament.progress import ProgressBar
    from upcard_referee.tournament.run import run_tournament

    settings = read_settings("final", options)
    with ProgressBar() as progress:
        path = run_tournament(plan_final(folder, settings, top, progress.say), progress)
    tournaments.print_results(path, settings.json)
    _say("To reveal the results to a room, add #/present to the address of that page.")


@_command()
def backup(
    folder: Folder, copy: Annotated[Path, Argument(metavar="COPY", help="A new folder.")]
) -> None:
    """Copy an arena, even while it runs."""
    from upcard_referee.arena import admin

    admin.back_up(folder, copy)
    _say(f"Copied to {copy}, which `upcard serve` can run as it is. Keep it private.")


def _one_format(json: bool, csv: bool) -> None:
    if json and csv:
        raise InputError("--json and --csv cannot go together. Choose one.")


def _say(*lines: str) -> None:
    for line in lines:
        console.say(one_line(line))


COMMANDS: list[Callable[..., None]] = [serve, invite, submit, connect]
