"""Tokens and secrets that come from variables, and those that only look as if they did."""

import pytest
from harness import Redis, Server, free_port
from harness.calls import pass_a_round
from harness.player_tokens import SECRET, ask, lets_in, player_token
from harness.store_support import refusal_of

PLACES = {
    "admin": lambda text: {"tokens": {"admin": [text]}},
    "frontend": lambda text: {"tokens": {"frontend": ["a-sound-token", text]}},
    "player": lambda text: {"tokens": {"player": {"secret": text}}},
    "webhook": lambda text: {
        "allocators": {"main": {"webhook": {"url": f"http://127.0.0.1:{free_port()}", "secret": text}}}
    },
    "redis": lambda text: {"redis": f"redis://:{text}@127.0.0.1:{free_port()}"},
}
NAME = "THE_STUDIOS_OWN_SECRET"


def test_a_variables_value_is_the_token_and_its_name_is_not(serve):
    tokens = {"admin": ["${ADMIN}"], "frontend": ["shop-${SHOP}"], "player": {"secret": "${LOGIN}"}}
    node = serve({"tokens": tokens}, env={"ADMIN": "an-admin-token\n", "SHOP": "of-the-studio", "LOGIN": SECRET})
    assert ask(node, "an-admin-token", "GetStats").code == "OK"
    assert ask(node, "shop-of-the-studio", "SubmitTicket").code == "OK"
    assert lets_in(node, player_token("ana"))
    assert {ask(node, text, "SubmitTicket").code for text in ["${ADMIN}", "shop-${SHOP}"]} == {"UNAUTHENTICATED"}


def test_a_password_for_redis_may_hold_any_character(serve, stack, tmp_path):
    password = "p@ss/w:o#r?d%41"
    redis = stack.enter_context(Redis(tmp_path, ["--requirepass", password]))
    config = {"redis": "redis://:${PASSWORD}@127.0.0.1:${PORT}"}
    node = serve(config, env={"PASSWORD": password, "PORT": str(redis.port)})
    pass_a_round(node)
    assert password not in node.log()


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_that_was_not_filled_in_stops_the_start(tmp_path, place):
    def said(text, **env):
        return refusal_of(Server(tmp_path, PLACES[place](text), env=env))

    assert "is not set" in said(f"${{{NAME}}}")
    assert "is empty" in said(f"${{{NAME}}}", **{NAME: ""})
    for text in [f"${NAME}", f"%{NAME}%", f"$({NAME})", "{{ .Values.studioSecret }}", f"${{{NAME}:-x}}"]:
        assert "not expanded" in said(text), text


def test_an_unexpanded_token_in_the_environment_stops_the_start(tmp_path):
    assert "not expanded" in refusal_of(
        Server(tmp_path, {}, env={"MATCHWRIGHT_ADMIN_TOKENS": "a-sound-token,${ADMIN}"})
    )
