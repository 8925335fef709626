from upcard.bots import Simple
