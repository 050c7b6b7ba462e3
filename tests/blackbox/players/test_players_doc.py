"""docs/players.md says what the server does."""

import json
import os
import re
import subprocess
import sys

import pytest
from harness import ROOT
from harness.client import METHODS
from harness.manual import blocks, table_rows
from harness.player_tokens import FRONTEND, SECRET, TOKENS, SigningKey, ask, key_set, lets_in, new_name, player_token

PAGE, CONFIG = ROOT / "docs/players.md", TOKENS
COGNITO = "https://cognito-idp.REGION.amazonaws.com/USER_POOL_ID"
# The claims of each login's tokens, for the player "ana" with a skill of 1510 where it can carry one.
LOGINS = {
    "Nakama": {"sub": None, "uid": "ana", "usn": "Ana", "vrs": {"skill": "9999"}},
    "Cognito": {"iss": COGNITO, "aud": "CONSOLE_CLIENT_ID", "custom:skill": "1510", "custom:motto": "hi"},
    "Auth0": {
        "iss": "https://TENANT.auth0.com/",
        "aud": ["API_IDENTIFIER", "https://TENANT.auth0.com/userinfo"],
        "https://game.example.com/attributes": {"skill": 1510},
    },
    "Supabase": {
        "iss": "https://PROJECT.supabase.co/auth/v1",
        "aud": "authenticated",
        "app_metadata": {"provider": "email", "skill": 1510},
        "user_metadata": {"skill": 9999},
    },
    "Firebase": {
        "iss": "https://securetoken.google.com/PROJECT_ID",
        "aud": "PROJECT_ID",
        "attributes": {"skill": 1510},
    },
    "Unity": {"iss": "https://player-auth.services.api.unity.com", "aud": ["envName:production", "upid:PROJECT_ID"]},
}


def test_the_first_example_runs(serve):
    env = {"LOGIN_SECRET": SECRET, "no_proxy": "127.0.0.1"}
    node = serve(json.loads(blocks(PAGE, "json")[0]), env=env)

    def run(*command):
        return subprocess.run(command, env=os.environ | env, check=True, capture_output=True, text=True).stdout

    env["TOKEN"] = run(sys.executable, "-c", *blocks(PAGE, "python")).strip()
    printed = run("bash", "-ec", blocks(PAGE, "sh")[0].replace("127.0.0.1:5000", node.address))
    statuses = [json.loads(line.removeprefix("data:")) for line in printed.splitlines() if "{" in line]
    assert [status["state"] for status in statuses] == ["TICKET_STATE_WAITING", *["TICKET_STATE_CANCELLED"] * 2]


@pytest.mark.parametrize("login", LOGINS)
def test_a_logins_settings_take_its_tokens_and_no_other_games(login, serve, tmp_path):
    config = json.loads(re.search(rf"^\*\*{login}\.\*\*.*?^```json\n(.*?)^```", PAGE.read_text(), re.S | re.M)[1])
    settings, claims, sign = config["tokens"]["player"], LOGINS[login], player_token
    if "jwks" in settings:
        key = SigningKey("RS256", "one")
        (tmp_path / "keys.json").write_text(key_set(key))
        settings["jwks"], sign = str(tmp_path / "keys.json"), key.token
    config["tokens"]["frontend"] = [FRONTEND]
    node = serve(config, env={"NAKAMA_SESSION_KEY": SECRET})

    assert ask(node, sign("ana", **claims), "SubmitTicket", {}).code == "OK"
    [status] = ask(node, FRONTEND, "ListTickets", {"playerId": "ana"}).reply["tickets"]
    [player] = status["ticket"]["players"]
    assert player.get("attributes") == (None if login in ["Nakama", "Unity"] else {"skill": 1510})
    assert not lets_in(node, sign("ana", **claims | {"aud": "another-game"}))


def test_the_page_lists_the_calls_that_are_open_to_players(node):
    listed = {name for name in METHODS for row in table_rows(PAGE) if f"`{name}`" in row[0]}
    answers = {name: ask(node, player_token(new_name()), name) for name in METHODS}
    assert listed == {name for name, answer in answers.items() if "this call needs" not in answer.words}
