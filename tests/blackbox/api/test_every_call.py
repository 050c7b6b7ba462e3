"""A method of the protos that lacks its row in the server's table of calls cannot be called."""

import re

import grpc
import pytest
from harness import ROOT
from harness.calls import Code
from harness.client import METHODS, PATIENCE_SECONDS


def code_for_a_broken_request(node, path):
    """Such a request ends at once even on a stream, and changes nothing."""
    with pytest.raises(grpc.RpcError) as failure:
        list(node.client.channel.unary_stream(path)(b"\xff", timeout=PATIENCE_SECONDS))
    return failure.value.code()


def test_every_method_of_the_protos_can_be_called(serve):
    own = [ROOT / "proto/matchwright", ROOT / "proto/crymatch"]
    texts = [path.read_text() for folder in own for path in folder.rglob("*.proto")]
    assert sorted(name for text in texts for name in re.findall(r"^\s*rpc (\w+)", text, re.M)) == sorted(METHODS)
    node = serve()
    assert code_for_a_broken_request(node, "/matchwright.v1.Admin/Unheard") == Code.UNIMPLEMENTED
    codes = {
        name: code_for_a_broken_request(node, f"/{method.containing_service.full_name}/{name}")
        for name, method in METHODS.items()
    }
    assert {name: code for name, code in codes.items() if code not in (Code.INTERNAL, Code.INVALID_ARGUMENT)} == {}
