import asyncio
import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from upcard.client import dialing
from upcard.v1 import arena_pb2
from upcard_referee.errors import InputError
from upcard_referee.net.address import Address, Listen
from upcard_referee.net.arena_client import ArenaClient
from upcard_referee.net.identity import Identity, new_token
from upcard_referee.net.listener import Listener, listening

SERVICE = arena_pb2.DESCRIPTOR.services_by_name["ArenaService"].full_name


def with_listener(listen, use):
    async def main():
        async with listening(listen, [grpc.method_handlers_generic_handler(SERVICE, {})]) as port:
            return await asyncio.to_thread(use, port)

    return asyncio.run(main())


def health(listener, token, **options):
    """The status, or else the advice."""
    server = str(listener.address)
    try:
        with dialing.open_channel(server, token, **options) as channel:
            request = health_pb2.HealthCheckRequest(service=SERVICE)
            status = health_pb2_grpc.HealthStub(channel).Check(request).status
    except grpc.RpcError as error:
        return dialing.explain(error, server)
    except ConnectionError as error:
        return str(error)
    return health_pb2.HealthCheckResponse.ServingStatus.Name(status).lower()


def organizers_files(folder, until=2999):
    pem = Identity.make().key
    key = serialization.load_pem_private_key(pem.encode(), None)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    dates = datetime(2001, 1, 1, tzinfo=UTC), datetime(until, 1, 1, tzinfo=UTC)
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).sign(
        key, hashes.SHA256()
    )
    (folder / "cert.pem").write_bytes(made.public_bytes(serialization.Encoding.PEM))
    (folder / "key.pem").write_text(pem)
    return folder / "cert.pem", folder / "key.pem"


@pytest.mark.slow
def test_loopback_is_plain_and_has_health_and_reflection():
    def use(listener):
        assert "." not in listener.new_token()
        assert health(listener, listener.new_token()) == "serving"
        assert health(listener, new_token(Identity.make())) == "serving"
        with dialing.open_channel(str(listener.address), "") as channel:
            reflection = ProtoReflectionDescriptorDatabase(channel)
            assert SERVICE in reflection.get_services()
            assert reflection.FindFileContainingSymbol(SERVICE).name == "upcard/v1/arena.proto"
            for symbol in f"{SERVICE}.Submit", "grpc.health.v1.Health":
                assert reflection.FindFileContainingSymbol(symbol).service
            with pytest.raises(KeyError):
                reflection.FindFileContainingSymbol("no.such.Service")
            stub, unknown = health_pb2_grpc.HealthStub(channel), {"service": "no.such.Service"}
            first = next(stub.Watch(health_pb2.HealthCheckRequest(**unknown)))
            assert first.status == health_pb2.HealthCheckResponse.SERVICE_UNKNOWN
            with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
                stub.Check(health_pb2.HealthCheckRequest(**unknown))

    with_listener(Listen("127.0.0.1:0"), use)


@pytest.mark.slow
def test_the_organizers_certificate_is_shown_and_tokens_pin_the_referees_own(tmp_path):
    certificate, key = organizers_files(tmp_path)

    def use(listener):
        assert ssl.get_server_certificate(listener.address) == certificate.read_text()
        assert health(listener, listener.new_token()) == "serving"
        assert "not the one that your token names" in health(listener, new_token(Identity.make()))
        assert "leave out --plaintext" in health(listener, listener.new_token(), plaintext=True)

    with_listener(Listen("127.0.0.1:0", False, certificate, key), use)


@pytest.mark.slow
def test_beyond_loopback_plain_text_needs_the_flag_at_both_ends(monkeypatch):
    def use(listener):
        monkeypatch.setattr(dialing, "is_loopback", lambda host: False)
        assert "does not speak TLS, so your token was not sent" in health(listener, "a.b")
        assert health(listener, "a.b", plaintext=True) == "serving"

    with_listener(Listen("127.0.0.1:0"), use)
    assert Listener(Address("arena.example", 1), None).connect_line("t").endswith("--plaintext")


def test_flawed_certificates_are_refused_with_the_cause(tmp_path):
    certificate, key = organizers_files(tmp_path, until=2002)
    (tmp_path / "other.pem").write_text(Identity.make().key)
    for files, words in [
        ((key, key), "not a PEM certificate"),
        ((certificate, certificate), "not a PEM private key"),
        ((certificate, tmp_path / "other.pem"), "is not the key of"),
        ((certificate, key), "expired on 2002-01-01"),
        ((certificate, tmp_path / "missing"), "Cannot read"),
        ((certificate, None), "go together"),
    ]:
        with pytest.raises(InputError, match=words):
            with_listener(Listen("127.0.0.1:0", False, *files), print)


@pytest.mark.slow
def test_a_port_in_use_is_bad_input_and_a_closed_one_gets_advice():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        with_listener(Listen(f"localhost:{taken.getsockname()[1]}"), print)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for token in "a", "a.b":
            assert "cannot reach" in health(Listener(Address(*closed.getsockname()), None), token)


@pytest.mark.parametrize(
    "text", ["host", "7700", "host:", "h:65536", "::1:7", "http://h:1/", "h:٣"]
)
def test_what_is_no_address_is_refused(text):
    with pytest.raises(InputError, match="--server takes HOST:PORT"):
        ArenaClient(text, "token", False)


def test_addresses_and_tokens_are_read_as_pasted():
    client = ArenaClient(" [::1]:7700\n", " a.b\r\n")
    assert (client.address, client.token) == (Address("::1", 7700), "a.b")
    for token in "\ufeffa.b\r\n", '"a.b" ', "“a.b”", "\u00a0a.b\u200b":
        assert ArenaClient("x:1", token, False).token == "a.b"
    assert str(Address.parse(":7700", "")) == "127.0.0.1:7700"
    assert not Address.parse("0.0.0.0:7700", "").dialable().is_wildcard


@pytest.mark.slow
def test_a_local_run_imports_nothing_for_tls():
    code = (
        "import sys, upcard.client.link, upcard_referee.tournament.run;"
        "sys.exit('cryptography' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
