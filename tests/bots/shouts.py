import os
import sys

from cursed import Cursed


class Shouts(Cursed):
    def misbehave(self, view):
        for _ in range(100):
            sys.stdout.write("x" * 1_000_000)
        print("\nlast words")
        os._exit(1)
