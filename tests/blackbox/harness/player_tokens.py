"""Makes players' tokens with PyJWT, as a studio's login would."""

import json
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from harness.calls import new_name as new_name
from harness.web_calls import bearer, web

SECRET = "the-secret-that-the-login-shares-with-the-server-and-nobody-else"
FRONTEND, ADMIN = "a-frontend-token", "an-admin-token"
TOKENS = {"tokens": {"frontend": [FRONTEND], "admin": [ADMIN], "player": {"secret": SECRET}}}
PRIVATE_KEYS = {
    "RS256": lambda: rsa.generate_private_key(65537, 2048),
    "PS256": lambda: rsa.generate_private_key(65537, 2048),
    "ES256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "ES384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate,
}


def player_token(player, key=SECRET, algorithm="HS256", kid=None, seconds=3600, **claims):
    """A token that lasts `seconds`. A claim of None is left out, and no claim's form is checked."""
    claims = {"sub": player, "exp": int(time.time() + seconds)} | claims
    payload = json.dumps({name: value for name, value in claims.items() if value is not None}).encode()
    return jwt.PyJWS().encode(payload, key, algorithm, {"kid": kid} if kid else None)


class SigningKey:
    """A new pair of keys."""

    def __init__(self, algorithm, kid):
        self.algorithm, self.kid, self.private = algorithm, kid, PRIVATE_KEYS[algorithm]()
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(self.private.public_key(), as_dict=True)
        self.jwk = public | {"kid": kid, "alg": algorithm, "use": "sig"}

    def token(self, player, **claims):
        return player_token(player, self.private, **{"algorithm": self.algorithm, "kid": self.kid} | claims)


def key_set(*keys):
    """The text of a JSON Web Key Set."""
    return json.dumps({"keys": [key.jwk for key in keys]})


def ask(node, token, name, request=None, protocol="json"):
    """Makes one call with a token. A streaming call must end by itself, or be refused."""
    accept = {"accept": "application/json, text/event-stream"} if protocol.startswith("json") else {}
    return web(node).call(name, request, protocol, bearer(token) | accept)


def lets_in(node, token):
    """Whether a token is taken for a player's."""
    return ask(node, token, "GetPreference").code == "OK"
