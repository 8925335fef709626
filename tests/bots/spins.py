from cursed import Cursed


class Spins(Cursed):
    def misbehave(self, view):
        while True:
            pass
