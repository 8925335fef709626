"""Find the `Bot` subclass in a file, and say what went wrong in it."""

import sys
import traceback
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

from upcard.bot import Bot, overrides

# Frames of the compiled core have relative paths.
_OURS = str(Path(__file__).parent.parent), "upcard/", "upcard\\", "<frozen"


class LoadError(Exception):
    """The file gives no usable bot. The text ends with a line that says why."""


def load_bot(path: Path, original: Path | None = None) -> type[Bot]:
    """Run a bot's file and its `setup`. `original` is where the file was copied from."""
    # Not under the file's own name: random.py must not replace the standard module.
    loader = SourceFileLoader("upcard_bot", str(path))
    spec = spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = module_from_spec(spec)
    module.__file__ = str(original or path)
    sys.path.insert(0, str(path.parent))
    try:
        loader.exec_module(module)
        bot_class = _only_bot(module, path.name)
        bot_class.setup()
    except LoadError:
        raise
    except (Exception, SystemExit) as error:
        raise LoadError(bot_traceback(error).rstrip()) from error
    return bot_class


def bot_traceback(error: BaseException) -> str:
    """The traceback from the first line of the bot's own code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OURS):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _only_bot(module: ModuleType, file_name: str) -> type[Bot]:
    classes = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Bot) and value is not Bot
    }
    own = {each for each in classes if each.__module__ == module.__name__} or classes
    bots = [each for each in own if not any(each in other.__mro__[1:] for other in own)]
    if not bots:
        raise LoadError(f"{file_name} has no subclass of upcard.Bot: add `class MyBot(upcard.Bot)`")
    if len(bots) > 1:
        names = ", ".join(sorted(each.__name__ for each in bots))
        raise LoadError(f"{file_name} has several bots ({names}): keep one in each file")
    for method in "draw", "discard":
        if not overrides(bots[0], method) and not overrides(bots[0], "decide_batch"):
            raise LoadError(f"{bots[0].__name__} has no {method}: add `def {method}(self, view)`")
    return bots[0]
