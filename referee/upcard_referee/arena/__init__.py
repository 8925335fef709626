"""The arena: a server that takes bots at any time and keeps a round robin among them.

All of its state is in one `folder`, on which the organizer's commands work (`admin`,
`invitations`). `server` starts the rest. Entrants call the gRPC `service`, or use the `site`, which
calls `accounts`. Both hand an `upload` to `submissions`, which checks it and gives it to the
`ladder`.
"""
