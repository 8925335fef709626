import time

from cursed import Cursed


class Sleeps(Cursed):
    def misbehave(self, view):
        time.sleep(1000)
