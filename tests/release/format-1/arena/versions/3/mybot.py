from upcard.bots import GinOnly


class Patient(GinOnly):
    pass
