"""A build hook that compiles the hot path with mypyc, where this machine can.

The wheel has the Python source either way, and plays the same games. With UPCARD_PURE=1 it is a
pure wheel. It is also pure if the compile fails, as it does without a C compiler, unless
UPCARD_REQUIRE_COMPILED=1 makes that an error. docs/architecture.md has the rules for compiled code.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGES = ["sdk/upcard", "referee/upcard_referee"]
MODULES = [
    "upcard/analysis.py",
    "upcard/bots/expert_strategy.py",
    "upcard/bots/policies.py",
    "upcard/bots/reading.py",
    "upcard/client/session.py",
    "upcard/env/encoder.py",
    "upcard/env/tables.py",
    "upcard/inference/model.py",
    "upcard/rules/cards.py",
    "upcard/rules/deals.py",
    "upcard/rules/game.py",
    "upcard/rules/hand.py",
    "upcard/rules/masks.py",
    "upcard/rules/melds.py",
    "upcard/rules/showdown.py",
    "upcard/view.py",
    "upcard/wire/bot_driver.py",
    "upcard/wire/table.py",
    "upcard_referee/stats/luck/turns.py",
    "upcard_referee/records/recording.py",
    "upcard_referee/match/batching.py",
    "upcard_referee/match/cpu_slots.py",
    "upcard_referee/match/table.py",
]


class CompileCore(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable" or os.environ.get("UPCARD_PURE"):
            return
        work = Path(self._folder.name)
        for package in map(Path, PACKAGES):
            shutil.copytree(self.root / package, work / package.name)
        script = Path(self.root, "tools", "run_mypyc.py")
        built = subprocess.run(
            [sys.executable, script, *MODULES],
            cwd=work,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if built.returncode:
            cause = (built.stdout + built.stderr).strip()[-2000:]
            if os.environ.get("UPCARD_REQUIRE_COMPILED"):
                self.app.abort(f"Upcard's core did not compile:\n{cause}")
            self.app.display_warning(f"Upcard's core stays in Python, which is slower:\n{cause}")
            return
        for path in (work / "compiled").rglob("*.*"):
            build_data["force_include"][str(path)] = path.relative_to(work / "compiled").as_posix()
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
