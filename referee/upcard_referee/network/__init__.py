"""The referee's public port: addresses, TLS and tokens."""
