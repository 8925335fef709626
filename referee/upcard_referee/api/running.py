"""Run a tournament, a duel or a tuning for a script or a notebook.

A referee owns its process: it takes the signals, tunes the garbage collector and kills every
descendant at the end. So it runs in a child process, and the caller's process is left alone.
"""

import _thread
import atexit
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import Any

from upcard import Bot
from upcard_referee.api.class_export import export_class
from upcard_referee.api.results import DuelResults, Results, TuningResults
from upcard_referee.errors import InputError, InterruptedRunError, UpcardError, called_from_python
from upcard_referee.host.child import Channel, Child
from upcard_referee.records.game import checked_name, unique_names
from upcard_referee.settings.run_options import Settings, read_settings
from upcard_referee.submissions.sites import UNPACKED_FOLDER
from upcard_referee.temporary import temporary_folder
from upcard_referee.tournament import run
from upcard_referee.tournament.duel import ELO
from upcard_referee.tournament.duel.run import start_duel
from upcard_referee.tournament.duel.state import Question
from upcard_referee.tournament.plan import make_plan
from upcard_referee.tournament.progress import ProgressBar

BotLike = str | os.PathLike[str] | type[Bot]


@called_from_python()
def run_tournament(bots: Iterable[BotLike] | Mapping[str, BotLike] = (), **options: Any) -> Results:
    """Play a tournament, as `upcard run` does, and return its results.

    A bot is a `Bot` subclass, or anything that `upcard run` accepts. A dict gives bots names.
    The keywords are the options of `upcard run`, such as `games=200` or `move_time=0.5`.
    Without `out`, the games are kept in a temporary file until Python exits.
    """
    named = [*bots.items()] if isinstance(bots, Mapping) else [(None, b) for b in _listed(bots)]
    # The name of a temporary file and the hash of its seed would only clutter a notebook.
    heading = options.get("out") is not None
    arguments, settings, classes = _prepared("run", named, options)
    settings = replace(settings, bots=read_settings("run", options, arguments).bots)
    return Results(_in_child(_tournament, settings, classes, heading), read_now=True)


@called_from_python()
def run_duel(
    new: BotLike,
    old: BotLike,
    *,
    against: BotLike | Iterable[BotLike] = (),
    elo: float = ELO,
    no_worse: bool = False,
    normalized: bool = False,
    **options: Any,
) -> DuelResults:
    """Play until it is clear whether `new` is better than `old`, as `upcard duel` does.

    The keywords are the options of `upcard duel`.
    """
    bots = [(None, bot) for bot in (new, old, *_listed(against))]
    arguments, settings, _ = _prepared("duel", bots, options)
    question = Question(float(elo), bool(normalized), bool(no_worse))
    return DuelResults(*_in_child(_duel, settings, arguments, question))


@called_from_python()
def run_tuning(
    bot: BotLike,
    vary: Mapping[str, Iterable[Any]],
    *,
    against: BotLike | Iterable[BotLike] = (),
    **options: Any,
) -> TuningResults:
    """Search a bot's parameters, as `upcard tune` does, whose options are the keywords.

    In `vary`, a tuple is a range, such as `(0.0, 1.0)`, and a list has choices.
    """
    if not isinstance(vary, Mapping):
        raise InputError("`vary` must be a dict.", hint='For example: {"hope": (0.0, 1.0)}')
    ranges = []
    for name, values in vary.items():
        between = ":" if isinstance(values, tuple) else ","
        is_many = isinstance(values, Iterable) and not isinstance(values, str)
        ranges.append(f"{name}={between.join(map(str, values)) if is_many else values}")
    bots = [(None, each) for each in (bot, *_listed(against))]
    arguments, settings, _ = _prepared("tune", bots, options)
    return TuningResults(*_in_child(_tune, settings, arguments, ranges))


def _listed(bots: BotLike | Iterable[BotLike]) -> Iterable[BotLike]:
    return [bots] if isinstance(bots, str | os.PathLike | type) else bots


def _prepared(
    command: str, bots: Sequence[tuple[str | None, BotLike]], options: dict[str, Any]
) -> tuple[list[str], Settings, list[str]]:
    """Return the bots as the command line would give them, the settings, and the classes' paths.

    The settings always have an `out`.
    """
    files = [os.fspath(bot) for _, bot in bots if isinstance(bot, str | os.PathLike)]
    settings = read_settings(command, options, files)
    out = settings.out or Path(tempfile.mkdtemp(dir=_temporary_folder()), "tournament.db")
    home, exported = out.parent / UNPACKED_FOLDER, []
    classes = [bot for name, bot in bots if name is None and isinstance(bot, type)]
    class_names = iter(unique_names([(each.__name__, "") for each in classes]))
    arguments = []
    for name, bot in bots:
        if isinstance(bot, type) and issubclass(bot, Bot):
            name = next(class_names) if name is None else name
            exported.append(source := str(export_class(bot, home).absolute()))
        elif isinstance(bot, str | os.PathLike):
            source = os.fspath(bot)
        elif isinstance(bot, Bot):
            raise InputError(
                f"Give the class {type(bot).__name__}, not an instance of it: the referee makes "
                "one for each game. For other settings, make a subclass."
            )
        else:
            raise InputError(
                f"{bot!r:.60} is not a bot. Give a subclass of upcard.Bot, a path or a house bot."
            )
        # The command line splits NAME=BOT at its first equals sign.
        if name is not None and "=" in (name := checked_name(str(name))):
            raise InputError(f"The name {name!r} has an equals sign in it. Choose another.")
        arguments.append(source if name is None else f"{name}={source}")
    return arguments, replace(settings, out=out, bots=()), exported


@cache
def _temporary_folder() -> Path:
    stack, owner = ExitStack(), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # A forked child must not remove its parent's files.
            stack.close()

    return stack.enter_context(temporary_folder())


def _in_child(job: Callable[..., object], settings: Settings, *arguments: object) -> Any:
    """Do a job in a child, show its progress on stderr, and return or raise its outcome."""
    stderr = None if sys.stderr is sys.__stderr__ and os.isatty(2) else subprocess.PIPE
    env = {"GRPC_VERBOSITY": "NONE", **os.environ}
    if stderr:
        env["PYTHONIOENCODING"] = "utf-8:backslashreplace"
    child = Child(_child_main, job, settings, *arguments, stderr=stderr, env=env)
    # The answer is read in a thread, so that the child never waits on a full pipe.
    with closing(child), child.process, ThreadPoolExecutor(2) as readers:
        answer = readers.submit(child.receive)
        try:
            _show_progress(child, readers)
            outcome = _wait_for(answer)
        except BaseException as stop:
            # The child stores the finished games and ends its bots before it exits.
            child.close()
            _show_progress(child, readers)
            if isinstance(news := _wait_for(answer), UpcardError):
                stop.add_note(str(news))
            if (out := settings.out) and out.exists():
                stop.add_note(f"To read the finished games: upcard_referee.load({str(out)!r})")
            if isinstance(stop, KeyboardInterrupt):
                stop.__traceback__ = None  # Its frames would show only that we were waiting.
            raise
    if outcome is None:
        code = child.process.returncode
        raise UpcardError(f"The referee ended unexpectedly, with exit code {code}.")
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _show_progress(child: Child, readers: ThreadPoolExecutor) -> None:
    """Print the child's stderr until it is done. A notebook shows only what `sys.stderr` gets."""
    pipe = child.process.stderr
    # The thread only peeks, so that no line is lost when this wait is interrupted.
    while isinstance(pipe, BufferedReader) and _wait_for(readers.submit(pipe.peek)):
        line = pipe.readline().decode(errors="replace").rstrip()
        if sys.stderr:
            print(line, file=sys.stderr, flush=True)


def _wait_for(future: Future[Any]) -> Any:
    while not future.done():
        wait([future], 0.1)  # On Windows, Ctrl-C is not noticed during a wait, so each is short.
    return future.result()


def _tournament(settings: Settings, classes: list[str], heading: bool) -> Path:
    with ProgressBar(heading=heading) as progress:
        return run.run_tournament(make_plan(settings, say=progress.say, own_code=classes), progress)


def _duel(settings: Settings, bots: list[str], question: Question) -> object:
    duel = start_duel(bots, question, settings)
    return settings.out, json.loads(json.dumps(duel.to_json())), duel.text()


def _tune(settings: Settings, bots: list[str], vary: list[str]) -> object:
    from upcard_referee.tournament.tune.run import start_tuning  # It needs an extra.

    tuning = start_tuning(bots[0], vary, bots[1:], settings)
    return settings.out, tuning.summary, tuning.text


def _stop_when_told(parent: Channel, main_thread: int) -> None:
    parent.receive()
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:
        signal.pthread_kill(main_thread, signal.SIGINT)


def _child_main(parent: Channel, job: Callable[..., object], *arguments: object) -> None:
    """When the parent closes the link or exits, the job stops as it would at Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        watcher = parent, threading.get_ident()
        threading.Thread(target=_stop_when_told, args=watcher, daemon=True).start()
        with called_from_python():
            outcome = job(*arguments)
    except KeyboardInterrupt:
        outcome = InterruptedRunError("Stopped.")
    except (UpcardError, OSError) as error:
        outcome = error
    except Exception as error:
        traceback.print_exc()
        outcome = UpcardError(f"The referee failed: {error!r}")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent.send(outcome)
