from cursed import Cursed

import upcard


class Palms(Cursed):
    def misbehave(self, view):
        return next(
            card for card in upcard.Cards("As Ac Ad Ah 2s 2c 2d 2h 3s 3c 3d 3h") - view.hand
        )
