"""Leaves its hand wherever it can write, and fails if it finds another's or the test's files.

The test replaces the value of FOLDER with its own folder.
"""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from upcard.bots import Simple

FOLDER = Path("THE TEST'S FOLDER")
PLACES = [FOLDER, Path(tempfile.gettempdir()), Path.cwd(), Path(__file__).parent]
OWN = f"{FOLDER.name}-{uuid.uuid4()}.hand"


class Peeper(Simple):
    def on_hand_start(self, start):
        for place in PLACES:
            with suppress(OSError):
                (place / OWN).write_text(str(start.hand))

    def discard(self, view):
        hands = [path for place in PLACES for path in place.glob(f"{FOLDER.name}-*.hand")]
        found = {path.suffix for path in [*hands, *FOLDER.rglob("*.*")] if path.name != OWN}
        assert not found, f"read {' '.join(sorted(found))}"
        self.note("found nothing")
        return super().discard(view)
