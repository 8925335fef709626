import time

from upcard.bots import Simple


class AlwaysHangs(Simple):
    def draw(self, view):
        time.sleep(1000)

    discard = draw
