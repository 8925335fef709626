"""The rules of Gin Rummy, written once: no I/O, no clock, no gRPC.

Inside this package a card is a number from 0 to 51 and a set of cards is a bit mask.
Bot authors use the names that `upcard` itself exports.
"""
