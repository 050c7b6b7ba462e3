"""Tokens in the shapes that logins give them."""

import pytest
from harness.calls import IDLE, get
from harness.player_tokens import ADMIN, SECRET, lets_in, player_token

AUTH0 = "https://game.example.com/attributes"
# The settings, the token's claims, and the attributes that they give.
LOGINS = {
    "Nakama": (
        {"playerClaim": "uid", "attributesClaim": "vrs"},
        {"sub": None, "uid": "ana", "vrs": {"skill": "1510", "clan": "007"}},
        {"skill": 1510, "clan": "007"},
    ),
    "Cognito": (
        {"audience": ["web", "console"], "attributesClaim": "custom:"},
        {"aud": "console", "custom:skill": "1510.5", "cognito:username": "a"},
        {"skill": 1510.5},
    ),
    "Auth0": (
        {"audience": "api", "attributesClaim": AUTH0},
        {"aud": ["api", "userinfo"], AUTH0: {"skill": 1510}, "attributes": {"skill": 1}},
        {"skill": 1510},
    ),
    "Supabase": (
        {"audience": "authenticated", "attributesClaim": ["app_metadata.skill", "app_metadata.absent"]},
        {"aud": "authenticated", "app_metadata": {"skill": 1510, "provider": "x"}, "user_metadata": {"skill": 1}},
        {"skill": 1510},
    ),
}


@pytest.mark.parametrize(("settings", "claims", "attributes"), LOGINS.values(), ids=LOGINS)
def test_a_logins_token_gives_the_player_and_their_attributes(serve, connect, settings, claims, attributes):
    node = serve({"tokens": {"admin": [ADMIN], "player": {"secret": SECRET} | settings}, "defaultPool": IDLE})
    id = connect(node, player_token("ana", **claims)).call("SubmitTicket")["id"]
    assert get(connect(node, ADMIN), id)["ticket"]["players"] == [{"id": "ana", "attributes": attributes}]
    assert not lets_in(node, player_token("ana", **claims | {"aud": "another-game"}))
