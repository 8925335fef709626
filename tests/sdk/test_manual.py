import doctest
import re
from dataclasses import fields, is_dataclass
from types import BuiltinFunctionType, GetSetDescriptorType

import upcard
from tests.support.commands import ROOT

PAGE = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("sdk.md", "search.md"))
BLOCKS = re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE)


def test_the_examples_run_and_print_what_the_page_says():
    names, runner = {}, doctest.DocTestRunner()
    for language, code in BLOCKS:
        if language == "python":
            exec(code, names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, "sdk.md", None, 0)
            runner.run(session, clear_globs=False)
            names |= session.globs
    assert runner.tries
    assert not runner.failures


def test_the_first_example_is_the_one_in_the_examples_folder():
    assert BLOCKS[0][1] == (ROOT / "examples" / "thrifty.py").read_text()


def test_every_public_name_is_on_the_page():
    names = {*upcard.__all__, *upcard.bots.__all__, *dir(upcard.View), *dir(upcard.Bot)}
    names |= {*dir(upcard.State), *dir(upcard.Cards)}
    for value in map(vars(upcard).get, upcard.__all__):
        if is_dataclass(value) and value is not upcard.Rules:
            names |= {field.name for field in fields(value)}
    words = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`.*?`", PAGE))))
    assert {name for name in names if not name.startswith("_")} <= words


def test_help_describes_every_public_name():
    documented = [getattr(upcard, name) for name in upcard.__all__ if name != "Choice"]
    for owner in upcard.View, upcard.State:
        documented += [getattr(owner, name) for name in dir(owner) if not name.startswith("_")]
    # mypyc leaves out the docstrings of the functions and properties that it compiles.
    compiled = BuiltinFunctionType, GetSetDescriptorType
    assert [each for each in documented if not each.__doc__ and type(each) not in compiled] == []
