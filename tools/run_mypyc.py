"""Compile the modules named as arguments into ./compiled. The build hook runs this."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

QUIET = ["--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
PUBLIC = ["upcard/analysis.py", "upcard/rules/cards.py", "upcard/state.py", "upcard/view.py"]
"""The compiled modules whose docstrings users read with `help`."""


def docstrings(path: str) -> Iterator[tuple[str, str, str]]:
    """Yield the class, the function and the docstring of each definition. Either name may be ""."""
    for node in ast.parse(Path(path).read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef):
            yield "", node.name, ast.get_docstring(node) or ""
        elif isinstance(node, ast.ClassDef):
            yield node.name, "", ast.get_docstring(node) or ""
            for member in node.body:
                if isinstance(member, ast.FunctionDef):
                    yield node.name, member.name, ast.get_docstring(member) or ""


def restore_docstrings(code: str) -> str:
    """Put the public docstrings, which mypyc leaves out, into the C code that it wrote."""
    for path in PUBLIC:
        module = Path(path).stem
        for owner, name, text in docstrings(path):
            if not text or name.startswith("_"):
                continue
            literal = '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'
            if name:
                symbol = "___".join(filter(None, [module, owner, name]))
                # A function's docstring follows its signature. A property has NULL in its place.
                code = re.sub(
                    rf'(\(PyCFunction\)CPyPy_\w*?{symbol},[^"]*"[^\n]*?--\\n\\n")',
                    lambda found, literal=literal: f"{found[1]} {literal}",
                    code,
                )
                code = re.sub(
                    rf"(\(getter\)\w*?{module}___{owner}_get_{name},\s*NULL,) NULL",
                    lambda found, literal=literal: f"{found[1]} {literal}",
                    code,
                )
            else:
                code = re.sub(
                    rf'(\.tp_doc = PyDoc_STR\("{owner}\([^\n]*?--\\n\\n")',
                    lambda found, literal=literal: f"{found[1]} {literal}",
                    code,
                )
    return code


extensions = mypycify(
    [*QUIET, *sys.argv[1:]], opt_level="2", debug_level="0", group_name="upcard._core"
)
for extension in extensions:
    if sys.platform != "win32":
        # A fused multiply-add rounds differently from Python, which could change expert's moves.
        extension.extra_compile_args = [*extension.extra_compile_args, "-ffp-contract=off"]
    for source in map(Path, extension.sources):
        if source.name.startswith("__native"):
            source.write_text(restore_docstrings(source.read_text("utf-8")), "utf-8")
setup(ext_modules=extensions, packages=[], script_args=["build_ext", "--build-lib", "compiled"])
