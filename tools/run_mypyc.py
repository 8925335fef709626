"""Compile the modules named as arguments into ./compiled. The build hook runs this."""

import sys

from mypyc.build import mypycify
from setuptools import setup

QUIET = ["--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]

extensions = mypycify(
    [*QUIET, *sys.argv[1:]], opt_level="2", debug_level="0", group_name="upcard._core"
)
if sys.platform != "win32":
    for extension in extensions:
        # A fused multiply-add rounds differently from Python, which could change expert's moves.
        extension.extra_compile_args = [*extension.extra_compile_args, "-ffp-contract=off"]
setup(ext_modules=extensions, packages=[], script_args=["build_ext", "--build-lib", "compiled"])
