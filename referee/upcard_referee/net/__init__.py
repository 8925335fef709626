"""Both ends of the referee's public port: addresses, TLS, tokens, and remote play."""
