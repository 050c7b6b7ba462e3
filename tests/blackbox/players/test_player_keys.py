"""Public keys, from a file and from an https URL."""

import base64
import hmac
import http.server
import json
import ssl
import threading

import pytest
from cryptography.hazmat.primitives import serialization
from harness import Server, wait_until
from harness.calls import IDLE, Code, rest, state_of, stream_refusal
from harness.certificates import certify, certify_authorities
from harness.player_tokens import PRIVATE_KEYS, SECRET, SigningKey, ask, key_set, lets_in, player_token
from harness.store_support import dead_address, refusal_of

KEYS = {algorithm: SigningKey(algorithm, f"key-{algorithm}") for algorithm in PRIVATE_KEYS}
OLD, NEW = SigningKey("ES256", "old"), SigningKey("ES256", "new")
IN_FILE = {"tokens": {"player": {"jwks": "keys.json"}}, "defaultPool": IDLE}
HIDDEN = "a-tenants-access-key"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    (folder / "keys.json").write_text(key_set(*KEYS.values()))
    with Server(folder, IN_FILE) as node:
        yield node


@pytest.fixture
def serve_keys(serve, tmp_path):
    def serve_keys(text, encoding="utf-8", config=IN_FILE):
        (tmp_path / "keys.json").write_text(text, encoding)
        return serve(config, folder=tmp_path)

    return serve_keys


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    certify(folder / "login", "login", *certify_authorities(folder))
    return folder


class Publisher(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetches.append(self.path)
        status, text = self.server.answer
        self.send_response(status)
        self.send_header("content-length", str(len(text)))
        self.send_header("location", "/moved")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def login(certificates):
    """An https server that gives its `answer`, and lists its `fetches`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "login/cert.pem", certificates / "login/key.pem")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as login:
        login.socket = context.wrap_socket(login.socket, server_side=True)
        login.answer, login.fetches = (200, key_set(OLD)), []
        login.url = f"https://127.0.0.1:{login.server_port}/keys?key={HIDDEN}"
        threading.Thread(target=login.serve_forever, args=[0.01], daemon=True).start()
        yield login
        login.shutdown()


@pytest.fixture
def serve_url(serve, certificates):
    def serve_url(url, authority="authority"):
        config = {"tokens": {"player": {"jwks": url, "secret": SECRET}}, "defaultPool": IDLE}
        return serve(config, env={"SSL_CERT_FILE": str(certificates / authority / "cert.pem")})

    return serve_url


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def code(node, token):
    return ask(node, token, "GetPreference").code


@pytest.mark.parametrize("algorithm", KEYS)
def test_each_kind_of_key_checks_its_own_signatures(node, algorithm):
    key = KEYS[algorithm]
    assert lets_in(node, key.token("ana"))
    assert lets_in(node, key.token("ana", kid=None))
    answer = ask(node, SigningKey(algorithm, key.kid).token("ana"), "GetPreference")
    assert answer.code == "UNAUTHENTICATED" and "wrong signature" in answer.words


@pytest.mark.parametrize("algorithm", KEYS)
def test_a_public_key_is_never_taken_for_a_secret(node, algorithm):
    key = KEYS[algorithm]
    public, info = key.private.public_key(), serialization.PublicFormat.SubjectPublicKeyInfo
    forms = [public.public_bytes(form, info) for form in (serialization.Encoding.PEM, serialization.Encoding.DER)]
    raw = base64.urlsafe_b64decode(key.jwk.get("n", key.jwk.get("x")) + "==")
    # PyJWT will not sign with a public key.
    header = encoded(json.dumps({"alg": "HS256", "kid": key.kid}).encode())
    signed = f"{header}.{key.token('ana').split('.')[1]}"
    for secret in [*forms, raw, json.dumps(key.jwk).encode(), b""]:
        assert code(node, f"{signed}.{encoded(hmac.digest(secret, signed.encode(), 'sha256'))}") == "UNAUTHENTICATED"


@pytest.mark.parametrize("name", ["none", "None", "NONE", ""])
def test_an_unsigned_token_is_refused(node, name):
    header = encoded(json.dumps({"alg": name, "kid": KEYS["RS256"].kid}).encode())
    assert code(node, f"{header}.{player_token('ana').split('.')[1]}.") == "UNAUTHENTICATED"


def test_a_key_is_good_for_its_own_algorithm_alone(node):
    answer = ask(node, KEYS["RS256"].token("ana", algorithm="PS256"), "GetPreference")
    assert answer.code == "UNAUTHENTICATED" and "PS256" in answer.words


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_file_is_read_as_people_save_it(serve_keys, encoding):
    bare = {name: value for name, value in KEYS["RS256"].jwk.items() if name in ("kty", "n", "e")}
    for_encryption = OLD.jwk | {"use": "enc"}
    symmetric = {"kty": "oct", "k": encoded(SECRET.encode()), "alg": "HS256"}
    listed = [{"kty": "unheard-of"}, for_encryption, symmetric, bare, NEW.jwk | {"x5c": [], "issuer": "login"}]
    node = serve_keys(json.dumps({"keys": listed}, indent=2).replace("\n", "\r\n"), encoding)
    tokens = [KEYS["RS256"].token("ana"), NEW.token("ana"), OLD.token("ana"), player_token("ana")]
    assert [lets_in(node, token) for token in tokens] == [True, True, False, False]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "keys.json"),
        ("", "not JSON"),
        ("-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n", "not JSON"),
        (json.dumps(OLD.jwk), '{"keys": [...]}'),
        (json.dumps({"keys": [{"kty": "oct", "k": HIDDEN}]}), "no public signing key"),
    ],
    ids=["missing", "empty", "pem", "lone key", "secret key"],
)
def test_a_key_file_that_cannot_be_used_stops_the_start(tmp_path, text, words):
    if text is not None:
        (tmp_path / "keys.json").write_text(text)
    said = refusal_of(Server(tmp_path, IN_FILE))
    assert "keys.json" in said and words in said and HIDDEN not in said


def test_keys_rotate_with_their_file_and_a_withdrawn_keys_streams_end(serve_keys, connect):
    node = serve_keys(key_set(OLD))
    old, new = connect(node, OLD.token("ana")), connect(node, NEW.token("ana"))
    old.call("SubmitTicket", {"id": "mine"})
    (node.folder / "keys.json").write_text(key_set(OLD, NEW))
    assert lets_in(node, NEW.token("ana"))
    ending, lasting = (client.stream("WatchTicket", {"id": "mine"}) for client in (old, new))
    assert ending.next() and lasting.next()

    (node.folder / "next.json").write_text(key_set(NEW))
    (node.folder / "next.json").rename(node.folder / "keys.json")
    assert stream_refusal(ending)[0] == Code.UNAUTHENTICATED
    assert code(node, OLD.token("ana")) == "UNAUTHENTICATED"
    new.call("CancelTicket", {"id": "mine"})
    assert state_of(rest(lasting)[-1]) == "CANCELLED"


def test_a_broken_key_file_leaves_the_old_keys_and_an_empty_set_withdraws_them(serve_keys):
    node = serve_keys(key_set(OLD))
    (node.folder / "keys.json").write_text(key_set(NEW)[:40])
    wait_until(lambda: "the old keys stay" in node.log(), "the log to say why")
    assert lets_in(node, OLD.token("ana"))
    (node.folder / "keys.json").write_text(key_set())
    wait_until(lambda: code(node, OLD.token("ana")) == "UNAUTHENTICATED", "the key to go")


def test_a_reload_follows_jwks_to_another_file(serve_keys):
    node = serve_keys(key_set(OLD))
    (node.folder / "other.json").write_text(key_set(NEW))
    node.write_config({"tokens": {"player": {"jwks": "other.json"}}})
    wait_until(lambda: lets_in(node, NEW.token("ana")), "the other file's key")
    assert not lets_in(node, OLD.token("ana"))


def test_a_token_of_a_new_key_has_the_url_fetched_again(serve_url, login, connect):
    node = serve_url(login.url)
    wait_until(lambda: lets_in(node, OLD.token("ana")), "the first fetch")
    old = connect(node, OLD.token("ana"))
    old.call("SubmitTicket", {"id": "mine"})
    watch = old.stream("WatchTicket", {"id": "mine"})
    assert watch.next()
    login.answer = (200, key_set(NEW))
    assert lets_in(node, NEW.token("ana"))
    assert stream_refusal(watch)[0] == Code.UNAUTHENTICATED
    assert set(login.fetches) == {f"/keys?key={HIDDEN}"}


def test_a_flood_of_unknown_keys_shares_its_fetches(serve_url, login, connect):
    node = serve_url(login.url)
    clients = [connect(node, OLD.token("ana", kid=f"unknown-{number}")) for number in range(40)]
    watches = [client.stream("WatchTicket", {"id": "mine"}) for client in clients]
    assert {stream_refusal(watch)[0] for watch in watches} == {Code.UNAUTHENTICATED}
    assert 1 <= len(login.fetches) < 20


def test_a_login_that_is_down_at_first_is_a_reason_to_retry_and_later_leaves_the_old_keys(serve_url, login):
    login.answer = (302, "")
    node = serve_url(login.url)
    assert code(node, OLD.token("ana")) == "UNAVAILABLE"
    login.answer = (200, key_set(OLD))
    assert lets_in(node, OLD.token("ana"))
    login.answer = (200, "<html>Down for maintenance</html>")
    assert [code(node, key.token("ana")) for key in (NEW, OLD)] == ["UNAVAILABLE", "OK"]
    wait_until(lambda: "answered 302" in node.log() and "not JSON" in node.log(), "the log to say why")
    assert "/moved" not in login.fetches and HIDDEN not in node.log()


def test_an_unreachable_url_stops_neither_the_start_nor_the_secrets_tokens(serve_url):
    with dead_address() as address:
        node = serve_url(f"https://{address}/keys?key={HIDDEN}")
        assert lets_in(node, player_token("ana"))
        answer = ask(node, OLD.token("ana"), "GetPreference")
    assert (answer.code, answer.response.status) == ("UNAVAILABLE", 503)
    wait_until(lambda: "cannot be reached" in node.log(), "the log to say why")
    assert HIDDEN not in node.log() + answer.words


def test_keys_are_not_taken_from_a_server_of_an_unknown_authority(serve_url, login):
    node = serve_url(login.url, authority="stranger")
    assert code(node, OLD.token("ana")) == "UNAVAILABLE"
    wait_until(lambda: "certificate" in node.log(), "the log to say why")
    assert login.fetches == []


def test_a_modulus_may_have_a_leading_zero_and_the_log_names_a_key_that_is_passed_over(serve_keys):
    key = KEYS["RS256"]
    padded = key.jwk | {"n": encoded(b"\0" + base64.urlsafe_b64decode(key.jwk["n"] + "=="))}
    node = serve_keys(json.dumps({"keys": [padded, OLD.jwk | {"kid": "odd-curve", "crv": "P-521"}]}))
    assert lets_in(node, key.token("ana"))
    assert "odd-curve" in node.log()
