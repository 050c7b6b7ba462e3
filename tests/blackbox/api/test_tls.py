"""TLS on the one port, and certificates that are replaced while the server runs."""

import json
import shutil
import ssl

import grpc
import pytest
from harness import Client, Server, matchwright, wait_until
from harness.calls import Code, refusal
from harness.certificates import certify, certify_authorities
from harness.stalled_callers import connect
from harness.store_support import refusal_of
from harness.web_calls import PROTOCOLS, Caller, web

FILES = {"certificatePath": "tls/cert.pem", "privateKeyPath": "tls/key.pem"}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Folders with an authority, two certificates that it signed, and an authority that signed none."""
    made = tmp_path_factory.mktemp("certificates")
    options = certify_authorities(made)
    certify(made / "first", "first", *options)
    certify(made / "second", "second", *options, key=["rsa:2048"])
    return made


@pytest.fixture
def ca(made):
    return made / "authority/cert.pem"


@pytest.fixture
def node(serve, made, tmp_path):
    shutil.copytree(made / "first", tmp_path / "mounted")
    (tmp_path / "tls").symlink_to("mounted")
    return serve(FILES, folder=tmp_path)


def presented(node, ca):
    """The name on the certificate that a new connection gets."""
    with ssl.create_default_context(cafile=ca).wrap_socket(connect(node), server_hostname="localhost") as secured:
        return secured.getpeercert()["subject"][0][0][1]


def test_every_protocol_and_page_is_served_over_tls_and_none_without(node, ca, made, stack):
    caller = Caller(f"https://{node.address}", options=("--cacert", ca))
    assert {caller.call("GetStats", protocol=protocol).code for protocol in PROTOCOLS} == {"OK"}
    assert {caller.fetch(path, http=2).status for path in ("/", "/metrics", "/healthz")} == {200}
    trusting = Client(node.address, ca=ca.read_bytes())
    doubting = Client(node.address, ca=(made / "stranger/cert.pem").read_bytes())
    for client in (trusting, doubting):
        stack.callback(client.close)
    assert trusting.call("TicketSubmit")["status"] == "OK"
    with pytest.raises(grpc.RpcError):
        doubting.call("GetStats")
    assert refusal(node, "GetStats", {})[0] == Code.UNAVAILABLE
    with pytest.raises(AssertionError, match="curl: "):
        web(node).fetch("/livez")


def test_a_caller_who_never_finishes_a_handshake_holds_up_nobody(node, ca):
    with connect(node), connect(node) as partial:
        partial.sendall(b"\x16\x03\x01")
        assert presented(node, ca) == "first"


def test_the_commands_trust_the_authority_that_they_are_given(node, ca, made):
    submit = ("ticket", "submit", "{}", "--server")
    assert "waiting" in matchwright(*submit, node.address, "--ca", ca).stdout
    assert "waiting" in matchwright(*submit, f"https://{node.address}", "--ca", ca).stdout
    assert "certificate" in matchwright(*submit, node.address, "--ca", made / "stranger/cert.pem", status=1).stderr
    assert "certificate" in matchwright(*submit, f"https://{node.address}", status=1).stderr
    assert "missing.pem" in matchwright(*submit, node.address, "--ca", made / "missing.pem", status=1).stderr


def test_a_command_that_speaks_plainly_to_a_tls_port_suggests_tls(node):
    assert "https://" in matchwright("pool", "list", "--server", node.address, status=1).stderr


def test_a_command_with_an_authority_never_sends_its_token_in_the_clear(serve, ca):
    node = serve({"tokens": {"admin": ["admin-secret"]}})
    matchwright("pool", "list", "--server", f"http://{node.address}", "--ca", ca, "--token", "admin-secret", status=1)


def overwrite(folder, source):
    for name in ("cert.pem", "key.pem"):
        (folder / "tls" / name).write_bytes((source / name).read_bytes())


def rename_over(folder, source):
    for name in ("key.pem", "cert.pem"):
        shutil.copy2(source / name, folder / "tls/new")
        (folder / "tls/new").replace(folder / "tls" / name)


def swap_the_link(folder, source):
    (folder / "new").symlink_to(source)
    (folder / "new").replace(folder / "tls")


@pytest.mark.parametrize("replace", [overwrite, rename_over, swap_the_link])
def test_a_new_certificate_serves_new_connections_and_open_ones_go_on(node, ca, made, stack, replace):
    client = Client(node.address, ca=ca.read_bytes())
    stack.callback(client.close)
    client.call("SubmitTicket", {"id": "a"})
    watch = client.stream("WatchTicket", {"id": "a"})
    watch.next()
    for name in ("second", "first"):
        replace(node.folder, made / name)
        wait_until(lambda name=name: presented(node, ca) == name, f"the {name} certificate")
    client.call("CancelTicket", {"id": "a"})
    assert watch.next()["state"] == "TICKET_STATE_CANCELLED"


SPOILED = {
    "another key": (lambda tls, made: shutil.copy(made / "stranger/key.pem", tls), "does not go with the certificate"),
    "half a certificate": (
        lambda tls, made: (tls / "cert.pem").write_bytes((made / "second/cert.pem").read_bytes()[:400]),
        "holds no PEM certificate",
    ),
    "an empty key": (lambda tls, _: (tls / "key.pem").write_text(""), "holds no unencrypted PEM private key"),
    "no certificate": (lambda tls, _: (tls / "cert.pem").unlink(), "cannot be read"),
}


@pytest.mark.parametrize("fault", SPOILED)
def test_a_bad_pair_leaves_the_old_one_until_a_good_one_comes(node, ca, made, fault):
    spoil, words = SPOILED[fault]
    spoil(node.folder / "tls", made)
    wait_until(lambda: words in node.log(), "the log to say why")
    assert presented(node, ca) == "first"
    overwrite(node.folder, made / "second")
    wait_until(lambda: presented(node, ca) == "second", "the good pair")


@pytest.mark.parametrize("fault", SPOILED)
def test_a_bad_pair_stops_the_start_and_names_its_file(made, tmp_path, fault):
    spoil, words = SPOILED[fault]
    spoil(shutil.copytree(made / "first", tmp_path / "tls"), made)
    (tmp_path / "config.json").write_text(json.dumps(FILES | {"listenEndpoint": "127.0.0.1:0", "dataDir": None}))
    assert f".pem: {words}" in matchwright("serve", status=1, cwd=tmp_path).stderr


def test_an_https_endpoint_with_no_certificate_does_not_start(tmp_path):
    assert "certificatePath" in refusal_of(Server(tmp_path, {"listenEndpoint": "https://127.0.0.1:0"}))
