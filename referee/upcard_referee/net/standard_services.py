"""gRPC's standard health and reflection services.

The packages grpcio-health-checking and grpcio-reflection offer these too. But each of their
versions works with only one major version of protobuf, which would decide what else users can
install beside Upcard. The messages here are built at run time, so any version will do.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

# A message is a list of fields: "NUMBER TYPE NAME", then "repeated" or the name of a oneof.
_HEALTH = {
    "HealthCheckRequest": ["1 string service"],
    "HealthCheckResponse": ["1 HealthCheckResponse.ServingStatus status"],
}
_STATUSES = "UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN"
_REFLECTION = {
    "ServerReflectionRequest": [
        "1 string host",
        "3 string file_by_filename message_request",
        "4 string file_containing_symbol message_request",
        "5 ExtensionRequest file_containing_extension message_request",
        "6 string all_extension_numbers_of_type message_request",
        "7 string list_services message_request",
    ],
    "ExtensionRequest": ["1 string containing_type", "2 int32 extension_number"],
    "ServerReflectionResponse": [
        "1 string valid_host",
        "2 ServerReflectionRequest original_request",
        "4 FileDescriptorResponse file_descriptor_response message_response",
        "5 ExtensionNumberResponse all_extension_numbers_response message_response",
        "6 ListServiceResponse list_services_response message_response",
        "7 ErrorResponse error_response message_response",
    ],
    "FileDescriptorResponse": ["1 bytes file_descriptor_proto repeated"],
    "ExtensionNumberResponse": ["1 string base_type_name", "2 int32 extension_number repeated"],
    "ListServiceResponse": ["1 ServiceResponse service repeated"],
    "ServiceResponse": ["1 string name"],
    "ErrorResponse": ["1 int32 error_code", "2 string error_message"],
}


def standard_services(served: Sequence[str]) -> list[grpc.GenericRpcHandler]:
    """Return the handlers that report on, and describe, the services with these full names."""
    # The pool is private, since a program may also load the packages' own copies of these files.
    pool, names = descriptor_pool.DescriptorPool(), [*served]
    health = _file("grpc.health.v1", "health", _HEALTH)
    statuses = health.message_type[1].enum_type.add(name="ServingStatus")
    for number, name in enumerate(_STATUSES):
        statuses.value.add(name=name, number=number)
    service = health.service.add(name="Health")
    types: dict[str, Any] = {
        "input_type": "HealthCheckRequest",
        "output_type": "HealthCheckResponse",
    }
    service.method.add(name="Check", **types)
    service.method.add(name="Watch", server_streaming=True, **types)
    pool.Add(health)
    handlers = [_health_handler(pool, {"", *served})]
    names.append("grpc.health.v1.Health")
    for package in "grpc.reflection.v1", "grpc.reflection.v1alpha":
        file = _file(package, "reflection", _REFLECTION)
        file.service.add(name="ServerReflection").method.add(
            name="ServerReflectionInfo",
            input_type="ServerReflectionRequest",
            output_type="ServerReflectionResponse",
            client_streaming=True,
            server_streaming=True,
        )
        pool.Add(file)
        names.append(f"{package}.ServerReflection")
        handlers.append(_reflection_handler(pool, package, names))
    return handlers


def _file(package: str, name: str, messages: dict[str, list[str]]) -> FileDescriptorProto:
    path = f"{package.replace('.', '/')}/{name}.proto"
    file = FileDescriptorProto(name=path, package=package, syntax="proto3")
    for message_name, fields in messages.items():
        message = file.message_type.add(name=message_name)
        for number, kind, field_name, *rest in map(str.split, fields):
            field = message.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if rest == ["repeated"] else field.LABEL_OPTIONAL
            if kind.islower():
                field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
            else:
                field.type = field.TYPE_MESSAGE if kind in messages else field.TYPE_ENUM
                field.type_name = f".{package}.{kind}"
            if rest and rest != ["repeated"]:
                field.oneof_index = 0
                if not message.oneof_decl:
                    message.oneof_decl.add(name=rest[0])
    return file


def _message(pool: Any, name: str) -> Any:
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def _health_handler(pool: Any, serving: set[str]) -> grpc.GenericRpcHandler:
    request_type = _message(pool, "grpc.health.v1.HealthCheckRequest")
    response = _message(pool, "grpc.health.v1.HealthCheckResponse")

    async def check(request: Any, context: Any) -> Any:
        if request.service not in serving:
            await context.abort(grpc.StatusCode.NOT_FOUND, "There is no such service.")
        return response(status="SERVING")

    async def watch(request: Any, context: Any) -> AsyncIterator[Any]:
        yield response(status="SERVING" if request.service in serving else "SERVICE_UNKNOWN")
        await asyncio.Event().wait()  # The status never changes while the server runs.

    codecs = request_type.FromString, response.SerializeToString
    methods = {
        "Check": grpc.unary_unary_rpc_method_handler(check, *codecs),
        "Watch": grpc.unary_stream_rpc_method_handler(watch, *codecs),
    }
    return grpc.method_handlers_generic_handler("grpc.health.v1.Health", methods)


def _reflection_handler(pool: Any, package: str, services: list[str]) -> grpc.GenericRpcHandler:
    request_type = _message(pool, f"{package}.ServerReflectionRequest")
    response_type = _message(pool, f"{package}.ServerReflectionResponse")

    async def reflect(requests: AsyncIterator[Any], context: Any) -> AsyncIterator[Any]:
        async for request in requests:
            try:
                answer = _answer(request, [pool, descriptor_pool.Default()], services)
            except KeyError:
                code = grpc.StatusCode.NOT_FOUND.value[0]
                answer = {"error_response": {"error_code": code, "error_message": "not found"}}
            yield response_type(original_request=request, **answer)

    codecs = request_type.FromString, response_type.SerializeToString
    methods = {"ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(reflect, *codecs)}
    return grpc.method_handlers_generic_handler(f"{package}.ServerReflection", methods)


def _answer(request: Any, pools: list[Any], services: list[str]) -> dict[str, Any]:
    """Return the fields of the response. Raises KeyError for what is not found."""
    match request.WhichOneof("message_request"):
        case "list_services":
            return {"list_services_response": {"service": [{"name": name} for name in services]}}
        case "all_extension_numbers_of_type":  # Our protocol has no extensions.
            name = request.all_extension_numbers_of_type
            return {"all_extension_numbers_response": {"base_type_name": name}}
        case "file_by_filename":
            files = [_first(pools, lambda pool: pool.FindFileByName(request.file_by_filename))]
        case "file_containing_symbol":
            symbol = request.file_containing_symbol
            owner = symbol.rpartition(".")[0]  # A pool knows a method only through its service.
            symbol = owner if owner in services else symbol
            files = [_first(pools, lambda pool: pool.FindFileContainingSymbol(symbol))]
        case _:
            raise KeyError
    for file in files:
        files += [each for each in file.dependencies if each not in files]
    return {"file_descriptor_response": {"file_descriptor_proto": [f.serialized_pb for f in files]}}


def _first(pools: list[Any], find: Callable[[Any], Any]) -> Any:
    try:
        return find(pools[0])
    except KeyError:
        return find(pools[1])
