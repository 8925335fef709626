"""Plays as `simple`, but slowly while the folder that it runs in has a file called `brake`."""

import os
import time

from upcard.bots import Simple


class Braked(Simple):
    def discard(self, view):
        if os.access("brake", os.F_OK):
            time.sleep(0.01)
        return super().discard(view)
