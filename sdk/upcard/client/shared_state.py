"""Find the variables that a bot's games share, so that it can be given one game at a time.

A process plays many games at once, each with an instance of its own. A global, a class attribute
or a mutable default is common to them all, so a bot that keeps a game's cards there would mix its
games up. The referee therefore gives a Python bot its first game alone. After every decision in
it, `StateWatch` compares all that the bot's own modules and classes hold with what they held
after `setup`. Later it goes on comparing now and then.
"""

import dis
import math
import os
import pickle
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from operator import is_
from pathlib import Path
from time import perf_counter
from types import CellType, CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from upcard.bot import Bot
from upcard.rules.cards import Card, Cards
from upcard.rules.moves import ASK_NOTHING

LEAST_REQUESTS = 30
"""A first game that is shorter than this shows too little, so the next is played alone too."""
LARGEST_CONTAINER = 1000
"""A larger one is a table or a model rather than a game's state. Only its length is watched."""
MOST_VALUES = 20_000
"""This keeps a comparison to about a millisecond."""
TIME_SHARE = 0.01
"""The share of its time that a bot spends on comparisons after its first game."""

_PLAIN = {type(None), bool, int, float, str, bytes, Card, Cards}
_CONTAINERS = list, tuple, set, frozenset, deque, bytearray
_STANDARD_RECORDS = "argparse", "collections", "queue", "types"
"""The standard library's other objects, such as loggers and files, hold nothing of a game."""
_LIBRARY_FOLDERS = f"{Path(os.__file__).parent}{os.sep}", f"{Path(__file__).parents[1]}{os.sep}"

Contents = tuple[object, list[Any]]
"""A summary that is compared by value, and parts that are compared by identity."""


class StateWatch:
    def __init__(self, bot_class: type[Bot]) -> None:
        caches = bot_class.shared_caches
        self._caches = {caches} if isinstance(caches, str) else set(caches)
        self._modules: set[str] = set()
        self._namespaces: list[tuple[str, Mapping[str, Any], dict[str, Any]]] = []
        """Each module's or class's prefix for names, its variables, and a copy of them."""
        self._objects: list[tuple[str, object, Contents]] = []
        """Each object that they lead to, with its variable's name and its first contents."""
        self._functions: dict[str, list[FunctionType]] = {}
        self._seen: dict[int, object] = {}
        self._pending: deque[tuple[str, object]] = deque(("", each) for each in bot_class.__mro__)
        self._room = MOST_VALUES
        self._requests = 0
        self._next_comparison = 0.0
        self._take_in()
        self._shared = self._assigned_globals(bot_class)
        self.verdict: list[str] | None = None
        """The names of the shared variables, or None until the first game is over."""

    def after_batch(self, asks: Sequence[int]) -> None:
        began = perf_counter()
        if self.verdict or began < self._next_comparison:
            return
        self._requests += len(asks)
        self._shared.update(self._changed())
        self._take_in()
        if self.verdict is None and not (
            ASK_NOTHING in asks and (self._shared or self._requests >= LEAST_REQUESTS)
        ):
            return
        self.verdict = sorted(self._shared)
        self._next_comparison = began + (perf_counter() - began) / TIME_SHARE

    def _changed(self) -> Iterator[str]:
        for prefix, variables, before in self._namespaces:
            for name, value in list(variables.items()):
                if before.get(name, self) is not value and self._counts(prefix, name, value):
                    yield prefix + name
        for name, holder, (summary, parts) in self._objects:
            with suppress(Exception):
                now = _contents(holder)
                if now[0] != summary or not all(map(is_, now[1], parts)):
                    yield name

    def _counts(self, prefix: str, name: str, value: object) -> bool:
        is_cache = name in self._caches or prefix + name in self._caches
        return not (is_cache or name.startswith("__") or type(value) is ModuleType)

    def _take_in(self) -> None:
        """Start to watch what is pending, and the modules that were imported since last time."""
        if len(sys.modules) != len(self._modules):
            modules = dict(sys.modules)
            for name in modules.keys() - self._modules:
                if type(module := modules[name]) is ModuleType and _is_own_module(module):
                    self._add_namespace("", vars(module), vars(module))
            self._modules = set(modules)
        while self._pending:
            name, value = self._pending.popleft()
            if type(value) not in _PLAIN and id(value) not in self._seen:
                with suppress(Exception):  # Any attribute of a bot's object may raise anything.
                    self._add(name, value)

    def _add_namespace(self, prefix: str, variables: Mapping[str, Any], owner: object) -> None:
        if id(owner) not in self._seen:
            self._seen[id(owner)] = owner
            self._namespaces.append((prefix, variables, before := dict(variables)))
            for name, value in before.items():
                if self._counts(prefix, name, value) or type(value) is FunctionType:
                    self._pending.append((prefix + name, value))

    def _add(self, name: str, value: Any) -> None:
        if isinstance(value, type):
            if _is_own_class(value) and not issubclass(value, Enum):
                self._add_namespace(f"{value.__name__}.", vars(value), value)
            return
        self._seen[id(value)] = value
        if isinstance(value, FunctionType) and _is_own_file(value.__code__.co_filename):
            self._functions.setdefault(value.__name__, []).append(value)
            self._add_namespace("", value.__globals__, value.__globals__)
        elif (callable(value) or isinstance(value, classmethod)) and hasattr(value, "__wrapped__"):
            # What a decorator keeps, as `functools.cache` does, is its own affair.
            self._pending.append((name, value.__wrapped__))
            return
        if self._room > 0 and self._caches.isdisjoint([name, name.rpartition(".")[2]]):
            summary, parts = contents = _contents(value)
            self._pending += ((name, part) for part in parts)
            if summary is not None and not isinstance(value, tuple | frozenset):
                self._room -= 50 + (len(summary) // 8 if isinstance(summary, bytes) else len(parts))
                self._objects.append((name, value, contents))

    def _assigned_globals(self, bot_class: type[Bot]) -> set[str]:
        """Return the plain globals that a game's code assigns, which a rare event may not show.

        That code is every method but `setup`, and every function that such code names.
        """
        pending = [name for name in dir(bot_class) if name != "setup"]
        reached, assigned = set(pending), set()
        for function in (f for name in pending for f in self._functions.get(name, ())):
            for step in _instructions(function.__code__):
                if step.opname == "STORE_GLOBAL":
                    value = function.__globals__.get(step.argval)
                    if type(value) in _PLAIN and self._counts("", step.argval, value):
                        assigned.add(step.argval)
                elif step.opcode in dis.hasname and step.argval not in reached:
                    reached.add(step.argval)
                    pending.append(step.argval)
        return assigned


def _contents(value: Any) -> Contents:
    """Return what an object holds. The summary is None if it cannot be looked into."""
    kind, parts = type(value), []
    if isinstance(value, dict):
        parts = [*value, *value.values()] if len(value) <= LARGEST_CONTAINER else []
        return len(value), parts
    if isinstance(value, _CONTAINERS):
        return len(value), list(value) if len(value) <= LARGEST_CONTAINER else []
    if hasattr(kind, "tolist"):  # an array or a tensor
        size = math.prod(value.shape) if hasattr(value, "shape") else len(value)
        return pickle.dumps(value.tolist()) if size <= LARGEST_CONTAINER else None, []
    if kind is CellType:
        return 1, [value.cell_contents]
    if kind is FunctionType:
        if _is_own_file(value.__code__.co_filename):
            parts = [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
        return None, parts
    package = kind.__module__.partition(".")[0]
    if package in sys.stdlib_module_names and package not in _STANDARD_RECORDS:
        return None, []
    for base in kind.__mro__:
        slots = (name for name, each in vars(base).items() if type(each) is MemberDescriptorType)
        parts += [getattr(value, name, None) for name in slots]
    return len(parts) or None, [*parts, getattr(value, "__dict__", None)]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _is_own_file(file: str) -> bool:
    installed = "site-packages" in file or "dist-packages" in file or file.startswith("<frozen")
    return not (installed or file.startswith(_LIBRARY_FOLDERS))


def _is_own_module(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    is_ours = module.__name__.partition(".")[0] in ("upcard", "upcard_referee")
    return isinstance(file, str) and _is_own_file(file) and not is_ours


def _is_own_class(value: type) -> bool:
    """A class that came in a pickle, as a notebook's does, has no module here."""
    module = sys.modules.get(value.__module__)
    return module is None or value.__module__ == "__main__" or _is_own_module(module)
