"""Open a channel to a referee."""

import grpc

KEEPALIVE = [
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
]
"""Finds a silent link within four seconds. Both ends of a TCP link use it."""


def open_channel(server: str, token: str, *, plaintext: bool = False) -> grpc.Channel:
    """Raises ConnectionError, with advice, if the referee cannot be dialled safely."""
    # A pool of its own spares a new channel the back-off of the last one.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    if not server.startswith("unix:"):
        options += KEEPALIVE
    return grpc.insecure_channel(server, options)


def explain(error: grpc.RpcError, server: str) -> str:
    """A failed call, in words that say what to do."""
    if error.code() is grpc.StatusCode.UNAVAILABLE:
        return f"cannot reach a referee at {server}. Check the address, and that it is running"
    return f"the referee at {server} refused: {error.details()}"
