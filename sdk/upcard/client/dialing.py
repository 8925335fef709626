"""Open a channel to a referee: in plain text on this machine, and with TLS beyond it.

A token is SECRET or SECRET.PIN, where the pin is the start of the SHA-256 of the referee's own
certificate.
"""

import hashlib
import ipaddress
import socket
import ssl

import grpc

KEEPALIVE = [
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
]
"""These options detect a dead TCP connection within four seconds. Both of its ends use them."""

ACCEPT_PINGS = [
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.http2.max_ping_strikes", 0),
]
"""Every server needs these options, or it drops a waiting TCP client for "too many pings"."""

NO_BANDWIDTH_PROBE = ("grpc.http2.bdp_probe", 0)
"""gRPC follows data with pings, to size its buffers. Within one machine they only cost time."""

PINNED_NAME = "referee.upcard.invalid"
"""A client that asks for this name gets the referee's own certificate, whatever others it has."""

_PATIENT_KEEPALIVE = [("grpc.keepalive_time_ms", 30_000), ("grpc.http2.max_pings_without_data", 0)]
_PIN_DIGITS = 32
_HANDSHAKE_SECONDS = 15
_LARGEST_MESSAGE = 64 * 2**20
_UNREACHABLE = "cannot reach a referee at {}. Check the address, and that it is running"
_UNKNOWN_HOST = "cannot find the host of {}. Check its spelling"


def open_channel(
    server: str, token: str, *, plaintext: bool = False, patient: bool = False
) -> grpc.Channel:
    """Open a channel. Raises ConnectionError, with advice, if that cannot be done safely.

    A `patient` channel sends few keepalive pings, and waits long for their replies. It suits file
    transfers, where a ping waits behind the data, and launched bots on a busy machine.
    """
    # With a subchannel pool of its own, a new channel does not inherit the last one's back-off.
    options: list[tuple[str, int | str]] = [
        ("grpc.enable_http_proxy", 0),
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.max_receive_message_length", _LARGEST_MESSAGE),
    ]
    if server.startswith("unix:"):
        return grpc.insecure_channel(server, [*options, NO_BANDWIDTH_PROBE])
    options += _PATIENT_KEEPALIVE if patient else KEEPALIVE
    host, _, port = server.rpartition(":")
    host, pin = host.strip("[]"), token.partition(".")[2]
    if plaintext or (is_loopback(host) and not pin):
        return grpc.insecure_channel(server, options)
    certificate = _fetch_certificate(host, int(port), server)
    if certificate is None:
        if is_loopback(host):
            return grpc.insecure_channel(server, options)
        raise ConnectionError(
            f"{server} does not speak TLS, so your token was not sent. Check the port; "
            "or if the organizer runs it with --plaintext, add that flag too"
        )
    if pin == pin_of(certificate):
        trusted = ssl.DER_cert_to_PEM_cert(certificate).encode()
        options.append(("grpc.ssl_target_name_override", PINNED_NAME))
        return grpc.secure_channel(server, grpc.ssl_channel_credentials(trusted), options)
    # The server may be behind a proxy, so accept a certificate that an authority signed for it.
    return grpc.secure_channel(server, grpc.ssl_channel_credentials(), options)


def clean_token(token: str) -> str:
    """Remove the white space, byte order mark and quotes around a token.

    In cmd.exe, `set UPCARD_TOKEN="..."` keeps the quotes.
    """
    return token.strip().strip("\ufeff\u200b\"'“”‘’ \t\r\n")


def explain(error: grpc.RpcError, server: str) -> str:
    """Describe a failed call in words that tell the user what to do."""
    details = error.details() or ""
    if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        return f"the referee at {server} refused: {details}"
    details = details.lower()
    if any(sign in details for sign in ("certificate", "peer name", "hostname verification")):
        return (
            f"the certificate of {server} is not the one that your token names, nor one that an "
            "authority vouches for, so the token was not sent. Copy the token again, whole, "
            "and check the address"
        )
    if "resol" in details or "dns" in details:
        return _UNKNOWN_HOST.format(server)
    if "http/1" in details or "http1" in details:
        return f"{server} is a web server. Give the port of the referee, not that of its site"
    if "failed to connect" in details and any(
        sign in details for sign in ("closed", "reset", "end of")
    ):
        return (
            f"{server} hung up at once. It may be full, or expect TLS: "
            "leave out --plaintext, and copy the token whole"
        )
    return _UNREACHABLE.format(server)


def is_loopback(host: str) -> bool:
    """Decide from the text alone, without DNS, so that the client and the server always agree."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def pin_of(der_certificate: bytes) -> str:
    return hashlib.sha256(der_certificate).hexdigest()[:_PIN_DIGITS]


def _fetch_certificate(host: str, port: int, server: str) -> bytes | None:
    """Return the server's certificate, or None if the server does not speak TLS.

    gRPC cannot check a pin, so we fetch the certificate over a connection of our own.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    try:
        with socket.create_connection((host, port), _HANDSHAKE_SECONDS) as link:
            try:
                with context.wrap_socket(link, server_hostname=PINNED_NAME) as secured:
                    return secured.getpeercert(binary_form=True)
            except (ssl.SSLError, ConnectionError) as error:
                # A TLS alert comes from a proxy that does not serve our name, but speaks TLS.
                return b"" if "ALERT" in str(error) or "UNRECOGNIZED_NAME" in str(error) else None
    except (socket.gaierror, UnicodeError):
        raise ConnectionError(_UNKNOWN_HOST.format(server)) from None
    except OSError:
        raise ConnectionError(_UNREACHABLE.format(server)) from None
