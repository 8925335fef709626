import ctypes

from cursed import Cursed


class Segfaults(Cursed):
    def misbehave(self, view):
        ctypes.string_at(0)
