"""Tell which of the files beside a sandboxed script belong to the tournament's other bots."""

import re
from collections.abc import Sequence
from pathlib import Path

from upcard_referee.records.game import Entry


class Neighbours:
    def __init__(self, script: Path, entries: Sequence[Entry]) -> None:
        self._script, self._home = script, script.parent.resolve()
        on_disk = [each for each in entries if each.kind in ("file", "folder")]
        others = [each for each in on_disk if each.source != str(script)]
        sources = [Path(each.source) for each in others]
        self._theirs = {path.resolve() for path in sources}
        self._theirs -= {script.resolve(), self._home, *self._home.parents}
        # A bot may lie deep in a student's folder, all of which is then that student's.
        inside = [each for each in self._theirs if each.is_relative_to(self._home)]
        self._theirs |= {self._home / each.relative_to(self._home).parts[0] for each in inside}
        # A bot that was unpacked from bo.zip lies elsewhere, and only its name leads to the zip.
        names = [each.name for each in others]
        names += [path.stem for path in sources if path.parent == script.parent]
        self._owners = {name.casefold() for name in [*names, script.stem]}
        self._shared = bool(inside)

    def own(self, path: Path) -> bool:
        """Return True for another bot's code, a file named after it, or a link that leads out."""
        real = path.resolve()
        if not real.is_relative_to(self._home):
            return True
        if not self._theirs.isdisjoint([real, *real.parents]):
            return True
        return self._owner(path) not in (None, self._script.stem.casefold())

    def may_own(self, path: Path) -> bool:
        """Return True for a file among other bots that is not named after the script."""
        return self._shared and self._owner(path) != self._script.stem.casefold()

    def _owner(self, path: Path) -> str | None:
        """Return the longest bot's name that the path starts with, as ann_weights.npz does."""
        for part in path.relative_to(self._script.parent).parts:
            name = part.casefold()
            ends = [match.start() for match in re.finditer(r"[\W_]|$", name)]
            if owners := [name[:end] for end in ends if name[:end] in self._owners]:
                return owners[-1]
        return None
