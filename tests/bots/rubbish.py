from cursed import Cursed


class Rubbish(Cursed):
    def misbehave(self, view):
        return "fold"
