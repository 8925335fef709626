"""Exit 0 if the arena at HOST:PORT, with that certificate, passes gRPC's health check."""

import sys
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from upcard.client.dialing import PINNED_NAME


def is_serving(address: str, certificate: str) -> bool:
    options = [("grpc.ssl_target_name_override", PINNED_NAME), ("grpc.enable_http_proxy", 0)]
    try:
        credentials = grpc.ssl_channel_credentials(Path(certificate).read_bytes())
        with grpc.secure_channel(address, credentials, options) as channel:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), 8)
    except (OSError, grpc.RpcError) as error:
        print(error)
        return False
    return answer.status == health_pb2.HealthCheckResponse.SERVING


if __name__ == "__main__":
    sys.exit(0 if is_serving(*sys.argv[1:]) else 1)
