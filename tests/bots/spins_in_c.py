import re

from cursed import Cursed


class SpinsInC(Cursed):
    def misbehave(self, view):
        re.match("(a+)+b", "a" * 99)  # never lets go of the interpreter lock
