"""The match runner's logic, with no I/O: events and the time go in, and commands come out.

`match_core.MatchCore` is the entry point. `referee.py` performs its commands with real
processes and sockets, and the simulator in `tests/simulator` performs them on virtual time.
"""
