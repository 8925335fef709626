"""Computes for a third of its move time, by its own CPU clock."""

import time

from upcard.bots import Simple


class Thinks(Simple):
    def on_game_start(self, start):
        self.seconds = start.move_time / 3

    def discard(self, view):
        until = time.thread_time() + self.seconds
        while time.thread_time() < until:
            pass
        return super().discard(view)
