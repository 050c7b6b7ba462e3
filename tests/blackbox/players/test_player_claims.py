"""Which JWTs pass for a player's, and what is said of the others."""

import base64
import json
import time

import jwt
import pytest
from harness.calls import IDLE
from harness.player_tokens import SECRET, TOKENS, ask, new_name, player_token

ISSUER, AUDIENCE = "https://login.example.com", "matchmaking"
PLAYER = {"secret": SECRET, "issuer": ISSUER, "audience": AUDIENCE}
CONFIG = {"tokens": TOKENS["tokens"] | {"player": PLAYER}, "defaultPool": IDLE}
LONG_AGO, FAR_AHEAD = 1_000_000_000, 4_000_000_000


def token(player="ana", **claims):
    return player_token(player, **{"iss": ISSUER, "aud": AUDIENCE} | claims)


def refusal(node, sent):
    answer = ask(node, sent, "SubmitTicket")
    assert (answer.code, answer.response.status) == ("UNAUTHENTICATED", 401), answer.reply
    assert sent not in answer.words and sent not in node.log()
    return answer.words


@pytest.mark.parametrize(
    "claims",
    [
        {},
        {"aud": ["shop", AUDIENCE]},
        {"exp": FAR_AHEAD + 0.5},
        {"attributes": '{"skill": 1}'},
        {"nbf": LONG_AGO, "iat": LONG_AGO, "jti": 7, "name": {"of": ["another", "system"]}},
        {"kid": "the-login's-own-name-for-it"},
        {"party": [], "attributes": {}},
    ],
    ids=str,
)
def test_a_good_token_is_its_subjects(node, claims):
    assert ask(node, token(**claims), "GetPreference").reply == {"playerId": "ana"}


@pytest.mark.parametrize("player", [76561198012345679, "auth0|5f7c", "Åsa 王 🎮", "a/b\\c"])
def test_a_subject_is_kept_exactly(node, player):
    assert ask(node, token(player), "GetPreference").reply == {"playerId": str(player)}


def test_a_login_whose_clock_is_a_little_ahead_is_trusted(node):
    assert ask(node, token(nbf=int(time.time()) + 3), "GetPreference").code == "OK"


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"exp": LONG_AGO}, "expired"),
        ({"seconds": -1}, "expired"),
        ({"exp": None}, "exp claim"),
        ({"exp": str(FAR_AHEAD)}, "exp claim"),
        ({"exp": -1}, "exp"),
        ({"exp": [FAR_AHEAD]}, "malformed"),
        ({"nbf": FAR_AHEAD}, "nbf"),
        ({"nbf": str(FAR_AHEAD)}, "nbf"),
        ({"iss": None}, "iss claim"),
        ({"iss": ISSUER + "/"}, "another issuer"),
        ({"iss": 7}, "iss"),
        ({"aud": None}, "aud claim"),
        ({"aud": "shop"}, "another audience"),
        ({"aud": []}, "another audience"),
        ({"aud": 7}, "aud"),
        ({"sub": None}, "sub"),
        ({"sub": ""}, "sub"),
        ({"sub": 1.5}, "sub"),
        ({"sub": ["ana"]}, "malformed"),
        ({"sub": "a" * 1000}, "sub"),
        ({"attributes": [1]}, "attributes: must be an object"),
        ({"attributes": "skill=1"}, "attributes: must be an object"),
        ({"exp": FAR_AHEAD * 1000}, "milliseconds"),
        ({"exp": LONG_AGO * 1000}, "milliseconds"),
        ({"avoid": {"bo": True}}, "avoid"),
        ({"attributes": {"clan": 2**53 + 1}}, "attributes.clan"),
        ({"party": {"id": "bo"}}, "party: must be a list"),
        ({"party": ["bo", True]}, "party[1]"),
        ({"party": [{"attributes": {}}]}, "party[0].id"),
        ({"party": [{"id": "bo", "attributes": 7}]}, "party[0].attributes"),
        ({"pools": {"duel": True}}, "pools: must be a list"),
        ({"pools": [None]}, "pools"),
        ({"padding": "x" * 13_000}, "16384"),
        ({"key": SECRET[::-1]}, "wrong signature"),
        ({"algorithm": "HS512"}, "HS512"),
        ({"algorithm": "none", "key": None}, "signed JWT"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_token_is_refused_with_the_reason(node, claims, words):
    assert words in refusal(node, token(**claims))


def test_a_token_with_changed_claims_or_no_signature_is_refused(node):
    header, _, signature = token().split(".")
    claims = jwt.decode(token("bo"), options={"verify_signature": False})
    forged = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    assert "wrong signature" in refusal(node, f"{header}.{forged}.{signature}")
    assert "wrong signature" in refusal(node, f"{header}.{forged}.")


@pytest.mark.parametrize("text", ["not-a-token", "x.y.z", "e30.e30.e30", "x.y.z.v.w"])
def test_a_text_that_is_no_jwt_is_refused(node, text):
    assert "JWT" in refusal(node, text)


@pytest.mark.parametrize("payload", [b"", b"not JSON", b"null", b'["ana", 4000000000]'])
def test_a_signed_payload_that_is_no_object_is_refused(node, payload):
    assert "the player token" in refusal(node, jwt.PyJWS().encode(payload, SECRET, "HS256"))


def test_an_attribute_that_no_ticket_can_hold_is_named_and_queues_nothing(node, backend):
    player = new_name()
    answer = ask(node, token(player, attributes={"stats": {"deep": {"er": 1}}}), "SubmitTicket")
    assert answer.code == "INVALID_ARGUMENT" and "stats" in answer.words
    assert backend.call("ListTickets", {"playerId": player}) == {}
