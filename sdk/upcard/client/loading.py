"""Load a bot: run its file, choose its class, set its parameters and call its `setup`."""

import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from upcard.bot import Bot, overrides
from upcard.bots import house_bot
from upcard.client.parameters import set_parameters, suggestion
from upcard.client.script import SAVED, restore_notebook, run_script

# Tracebacks leave out the frames of these files. Those of the compiled core have relative paths.
_SDK_FILES = str(Path(__file__).parent.parent), "upcard/", "upcard\\", "<frozen"


class LoadError(Exception):
    """The file gives no usable bot. The text ends with a line that says why."""


class SettingError(LoadError):
    """The user named a class or a parameter that the bot lacks, or gave a bad value."""


def load_from_arguments(*arguments: str) -> type[Bot]:
    """Return the bot that this process is to play, set up. See `upcard.client.__main__`."""
    return set_up(find_bot(*arguments)[0])


def set_up(bot_class: type[Bot]) -> type[Bot]:
    with _AsLoadError():
        bot_class.setup()
    return bot_class


def find_bot(
    kind: str, source: str, original: str = "", *settings: str
) -> tuple[type[Bot], list[str]]:
    """Return the bot with its parameters set, and the names of the file's other bot classes."""
    class_name = next((each for each in settings if "=" not in each), "")
    with _AsLoadError():
        if kind == "house":
            bot_class, others = house_bot(source), []
            if settings:  # A subclass keeps the parameters from other uses of the house bot.
                bot_class = type(bot_class.__name__, (bot_class,), {})
        else:
            path = Path(source)
            if path.suffix == SAVED:
                module = restore_notebook(path)
            else:
                module = run_script(path, Path(original or source))
            bot_class = _choose_class(module, path.name.removesuffix(SAVED), class_name)
            others = sorted(each.__name__ for each in _own_bots(module) - {bot_class})
        _set_parameters(bot_class, [each for each in settings if "=" in each])
    return bot_class, others


def bot_traceback(error: BaseException) -> str:
    """Return the traceback from the first line of the bot's own code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_SDK_FILES):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def advice_for(error: BaseException) -> str:
    """Say how to give a bot the module or the data that it misses, if that is its error."""
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return (
            f"Add {error.name}.py to the bot's files, or if that is a package, have it installed."
        )
    if isinstance(error, FileNotFoundError):
        return "A bot with data must be a folder: put the bot and its data in one, and give that."
    return ""


class _AsLoadError:
    """Turns what the bot raises into a LoadError. `contextmanager` would add a frame to it."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, frames: object) -> None:
        if isinstance(error, Exception | SystemExit) and not isinstance(error, LoadError):
            text, advice = bot_traceback(error).rstrip(), advice_for(error)
            raise LoadError(f"{text.rstrip('.')}. {advice}" if advice else text) from error


def _set_parameters(bot_class: type[Bot], assignments: Sequence[str]) -> None:
    try:
        set_parameters(bot_class, dict(each.split("=", 1) for each in assignments))
    except ValueError as error:
        raise SettingError(str(error)) from None


def _bots(module: ModuleType) -> dict[str, type[Bot]]:
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Bot) and value is not Bot
    }


def _own_bots(module: ModuleType) -> set[type[Bot]]:
    return {each for each in _bots(module).values() if each.__module__ == module.__name__}


def _choose_class(module: ModuleType, file_name: str, class_name: str) -> type[Bot]:
    bots = _bots(module)
    if not bots:
        raise LoadError(f"{file_name} has no subclass of upcard.Bot: add `class MyBot(upcard.Bot)`")
    if class_name and class_name not in bots:
        advice = suggestion(class_name, sorted(bots))
        raise SettingError(f"{file_name} has no bot class {class_name!r}. {advice}")
    candidates = _own_bots(module) or set(bots.values())
    chosen = bots[class_name] if class_name else _most_derived(candidates, file_name)
    for method in "draw", "discard":
        if not overrides(chosen, method) and not overrides(chosen, "decide_batch"):
            raise LoadError(f"{chosen.__name__} has no {method}: add `def {method}(self, view)`")
    return chosen


def _most_derived(classes: set[type[Bot]], file_name: str) -> type[Bot]:
    """Return the one class that no other class extends."""
    leaves = [each for each in classes if not any(each in other.__mro__[1:] for other in classes)]
    if len(leaves) > 1:
        names = sorted(each.__name__ for each in leaves)
        raise LoadError(
            f"{file_name} has several bots ({', '.join(names)}): "
            f"name one, as in {file_name}:{names[0]}, or keep one in each file"
        )
    return leaves[0]
