from cursed import Cursed


class ReadsStdin(Cursed):
    def misbehave(self, view):
        return input("Your move? ")
