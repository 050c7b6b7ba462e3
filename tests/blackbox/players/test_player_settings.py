"""`tokens.player` in config.json: its variables, its faults and its reloading."""

import json

import pytest
from harness import Server, matchwright, wait_until
from harness.calls import IDLE, Code, acknowledge, get, match_of, stream_refusal, submit
from harness.player_tokens import ADMIN, SECRET, TOKENS, SigningKey, ask, key_set, lets_in, player_token
from harness.store_support import refusal_of
from harness.web_calls import bearer, web

OTHER_SECRET = SECRET[::-1]
HIDDEN = "hunter2"


def players(**settings):
    return {"tokens": {"player": settings}, "defaultPool": IDLE}


def test_player_tokens_alone_turn_authentication_on(serve):
    node = serve(players(secret=SECRET))
    assert {web(node).call(name).code for name in ("SubmitTicket", "ListTickets", "GetStats")} == {"UNAUTHENTICATED"}
    assert [web(node).fetch(path).status for path in ("/metrics", "/healthz")] == [401, 200]
    assert web(node).fetch("/metrics", headers=bearer(player_token("ana"))).status == 403
    assert not lets_in(node, SECRET)
    assert lets_in(node, player_token("ana", iss="any issuer"))
    for audience in ["another-game", ["upid:another-game", "envName:production"]]:
        assert not lets_in(node, player_token("ana", aud=audience))


def test_the_secret_and_jwks_may_come_from_variables(serve, tmp_path):
    key = SigningKey("EdDSA", "only")
    (tmp_path / "keys.json").write_text(key_set(key))
    env = {"LOGIN_SECRET": SECRET + "\n", "LOGIN_KEYS": "keys.json"}
    node = serve(players(secret="${LOGIN_SECRET}", jwks="${LOGIN_KEYS}"), folder=tmp_path, env=env)
    assert lets_in(node, player_token("ana")) and lets_in(node, key.token("ana"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "needs a secret or jwks"),
        ({"issuer": "login"}, "needs a secret or jwks"),
        ({"secret": HIDDEN}, "16 bytes or more"),
        ({"secret": "${SHORT}"}, '"SHORT" must be 16 bytes or more'),
        ({"secret": "${A_VARIABLE_THAT_IS_NOT_SET}"}, '"A_VARIABLE_THAT_IS_NOT_SET" is not set'),
        ({"secret": [HIDDEN]}, "tokens.player.secret"),
        ({"secret": {"value": HIDDEN}}, "tokens.player.secret"),
        ({"secrets": HIDDEN}, "secrets"),
        ({"jwks": f"http://127.0.0.1:1/keys?key={HIDDEN}"}, "https URL"),
        ({"jwks": {"keys": [{"d": HIDDEN}]}}, "tokens.player.jwks"),
        ({"jwks": json.dumps({"keys": [{"d": HIDDEN}]})}, "jwks"),
        (HIDDEN, "tokens.player"),
        ([HIDDEN], "tokens.player"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_setting_stops_the_start_and_is_not_quoted(tmp_path_factory, settings, words):
    said = refusal_of(Server(tmp_path_factory.mktemp("node"), {"tokens": {"player": settings}}, env={"SHORT": HIDDEN}))
    assert HIDDEN not in said
    assert words in said and "tokens.player" in said


def test_config_check_finds_a_key_file_that_would_stop_the_start(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(players(jwks="keys.json")))
    (tmp_path / "keys.json").write_text("{}")
    assert "keys.json" in matchwright("config", "check", tmp_path / "config.json", status=1).stderr


def test_a_reload_replaces_the_secret_and_ends_the_old_ones_streams(serve, connect):
    node = serve(players(secret=SECRET))
    old, new = connect(node, player_token("ana")), connect(node, player_token("ana", OTHER_SECRET))
    id = old.call("SubmitTicket")["id"]
    watch = old.stream("WatchTicket", {"id": id})
    assert watch.next()
    node.write_config(players(secret=OTHER_SECRET))
    assert stream_refusal(watch)[0] == Code.UNAUTHENTICATED
    assert not lets_in(node, player_token("ana"))
    assert get(new, id)["state"] == "TICKET_STATE_WAITING"
    assert SECRET not in node.log() and OTHER_SECRET not in node.log()


@pytest.mark.parametrize(
    ("config", "words"),
    [(players(secret=HIDDEN), "16 bytes"), (players(secret="${NOT_SET}"), "NOT_SET"), ({}, "restart")],
    ids=["short", "no variable", "none left"],
)
def test_a_bad_reload_leaves_the_old_secret(serve, config, words):
    node = serve(players(secret=SECRET))
    node.write_config(config)
    wait_until(lambda: words in node.log(), "the log to say why")
    assert lets_in(node, player_token("ana"))
    assert web(node).call("SubmitTicket").code == "UNAUTHENTICATED"
    assert HIDDEN not in node.log()


def test_a_reload_can_take_player_tokens_away(serve):
    node = serve(TOKENS)
    node.write_config({"tokens": {"admin": [ADMIN]}})
    wait_until(lambda: not lets_in(node, player_token("ana")), "the reload")
    assert ask(node, ADMIN, "GetStats").code == "OK"


def test_a_stream_from_before_there_were_tokens_does_not_go_on_with_a_strangers(serve, connect):
    node = serve()
    submit(node, "bo")
    watch = connect(node, player_token("ana")).stream("WatchTicket", {"id": "bo"})
    assert watch.next()
    node.write_config(TOKENS)
    wait_until(lambda: web(node).call("GetStats").code == "UNAUTHENTICATED", "the reload")
    backend = connect(node, ADMIN)
    submit(backend, "cy")
    acknowledge(backend, match_of(backend, "bo"))
    assert stream_refusal(watch)[0] in (Code.UNAUTHENTICATED, Code.PERMISSION_DENIED)
