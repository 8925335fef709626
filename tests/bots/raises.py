from cursed import Cursed


class Raises(Cursed):
    def misbehave(self, view):
        return {}["missing"]
