"""A grpcio client that takes and returns proto3 JSON."""

import queue
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

PATIENCE_SECONDS = 30
SERVICES = {
    "matchwright.v1.Matchmaking": "matchwright/v1/matchmaking.proto",
    "matchwright.v1.Admin": "matchwright/v1/admin.proto",
    "CryMatch.Director": "crymatch/director.proto",
}


def compile_methods():
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "descriptors")
        flags = [f"-I{Path(__file__).parents[3] / 'proto'}", "--include_imports", f"--descriptor_set_out={out}"]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, *SERVICES.values()], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    return {method.name: method for service in SERVICES for method in pool.FindServiceByName(service).methods}


METHODS = compile_methods()


class Client:
    """Calls any method of the three services by its bare name. A refusal raises `grpc.RpcError`."""

    def __init__(self, address, token=None, ca=None):
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.initial_reconnect_backoff_ms", 50),
            ("grpc.max_reconnect_backoff_ms", 200),
            ("grpc.max_receive_message_length", -1),
        ]
        if ca:
            self.channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(ca), options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def call(self, name, request=None, timeout=PATIENCE_SECONDS):
        return json_format.MessageToDict(self._start(self.channel.unary_unary, name, request, timeout))

    def stream(self, name, request=None):
        return Stream(self._start(self.channel.unary_stream, name, request, None))

    def close(self):
        self.channel.close()

    def _start(self, kind, name, request, timeout):
        method = METHODS[name]
        sent, returned = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
        call = kind(f"/{method.containing_service.full_name}/{name}", sent.SerializeToString, returned.FromString)
        return call(json_format.ParseDict(request or {}, sent()), timeout=timeout, metadata=self.metadata)


class Stream:
    """A server stream, read by a thread so that a test can wait for it with a deadline."""

    def __init__(self, call):
        self.call, self.items = call, queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def next(self, timeout=PATIENCE_SECONDS):
        """The next message, or None at the end. Raises the stream's error, or `queue.Empty` after the timeout."""
        item = self.items.get(timeout=timeout)
        if isinstance(item, grpc.RpcError):
            raise item
        return item

    def close(self):
        self.call.cancel()

    def _read(self):
        try:
            for message in self.call:
                self.items.put(json_format.MessageToDict(message))
            self.items.put(None)
        except grpc.RpcError as error:
            self.items.put(error)
