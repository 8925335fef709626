import sys

from cursed import Cursed


class Exits(Cursed):
    def misbehave(self, view):
        print("goodbye, cruel world")
        sys.exit(3)
