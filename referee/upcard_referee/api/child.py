"""The process that plays a tournament, a duel or a tuning for the Python API.

It calls the same functions as the commands do. When its parent closes the link or exits, the job
stops as it would at Ctrl-C.
"""

import _thread
import json
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

from upcard_referee.errors import InterruptedRunError, UpcardError, called_from_python
from upcard_referee.host.child import Channel
from upcard_referee.settings.run_options import Settings
from upcard_referee.tournament.duel.run import start_duel
from upcard_referee.tournament.duel.state import Question
from upcard_referee.tournament.plan import make_plan
from upcard_referee.tournament.progress import ProgressBar
from upcard_referee.tournament.run import run_tournament


def _tournament(settings: Settings, classes: list[str], heading: bool) -> Path:
    with ProgressBar(heading=heading) as progress:
        return run_tournament(make_plan(settings, say=progress.say, own_code=classes), progress)


def _duel(bots: list[str], question: Question, settings: Settings) -> object:
    duel = start_duel(bots, question, settings)
    return json.loads(json.dumps(duel.to_json())), duel.text()


def _tune(bots: list[str], vary: list[str], settings: Settings) -> object:
    from upcard_referee.tournament.tune.run import start_tuning  # It needs an extra.

    tuning = start_tuning(bots[0], vary, bots[1:], settings)
    return tuning.summary, tuning.text


_JOBS: dict[str, Callable[..., object]] = {"tournament": _tournament, "duel": _duel, "tune": _tune}


def _stop_when_told(parent: Channel, main_thread: int) -> None:
    parent.receive()
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:
        signal.pthread_kill(main_thread, signal.SIGINT)


def main(parent: Channel, name: str, *arguments: object) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        watcher = parent, threading.get_ident()
        threading.Thread(target=_stop_when_told, args=watcher, daemon=True).start()
        with called_from_python():
            outcome = _JOBS[name](*arguments)
    except KeyboardInterrupt:
        outcome = InterruptedRunError("Stopped.")
    except (UpcardError, OSError) as error:
        outcome = error
    except Exception as error:
        traceback.print_exc()
        outcome = UpcardError(f"The referee failed: {error!r}")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent.send(outcome)
