"""What a player sees of their ticket and their match, and the block list in their token."""

import json

from harness.calls import IDLE, get, match_of, members, new_name, pass_a_round, rest, state, submit
from harness.deliveries import new_pool
from harness.player_tokens import TOKENS, ask, player_token

CONFIG = TOKENS | {"serverLimits": {"playerCallsPerSecond": 10_000}}


def test_what_the_backend_sets_is_in_no_answer_unless_the_pool_lists_it(backend, connect, node):
    wishes = [{"attribute": name, "shared": True} for name in ["class", "league"]]
    pool = new_pool(backend, playerMaySee=["league"], partitionBy="class", requirements=wishes, acceptSeconds=600)
    ana, attributes = new_name(), {"class": "smurf", "league": "gold"}

    def queue(player):
        own = {"id": player, "attributes": {"note": "smurf"}, "avoid": ["smurf"]}
        fields = {"priority": 5, "requirements": [{"attribute": "class", "oneOf": ["smurf"]}]}
        return submit(backend, {"pool": pool, "attributes": attributes, "players": [own]} | fields)[0]["id"]

    id, client = queue(ana), connect(node, player_token(ana))
    watch = client.stream("WatchTicket", {"id": id})
    seen = [watch.next(), get(client, id)]
    assert seen[1]["ticket"] == {"id": id, "pool": pool, "attributes": {"league": "gold"}, "players": [{"id": ana}]}
    queue(new_name())
    seen.append(next(status for status in iter(watch.next, None) if "match" in status))
    assert seen[-1]["match"]["shared"] == {"league": ["gold"]}
    seen.append(client.call("ListTickets", {"playerId": ana}))
    seen.append(client.call("RespondToMatch", {"matchId": seen[2]["match"]["id"], "accept": False}))
    assert "smurf" not in json.dumps([*seen, get(client, id)])


def test_a_player_sees_what_they_gave_and_not_what_the_backend_made_of_it(backend, connect, node):
    pool, ana = new_pool(backend, **IDLE, playerMaySet=["mode"]), new_name()
    client = connect(node, player_token(ana, attributes={"class": "new"}))
    id = client.call("SubmitTicket", {"pool": pool, "attributes": {"mode": "ctf"}})["id"]
    players = [{"id": ana, "attributes": {"class": "smurf"}}]
    backend.call("UpdateTicket", {"id": id, "pool": pool, "attributes": {"mode": "smurf"}, "players": players})
    assert "smurf" not in json.dumps(get(client, id))


def test_an_ending_shows_no_value_that_the_backend_set(backend, connect, node):
    pool, ana = new_pool(backend, **IDLE), new_name()
    [status] = submit(backend, {"pool": pool, "players": [{"id": ana, "attributes": {"class": "smurf"}}]})
    watch = connect(node, player_token(ana)).stream("WatchTicket", {"id": status["id"]})
    watch.next()
    barred = {"requirements": [{"attribute": "class", "noneOf": ["smurf"]}]}
    backend.call("PutPool", {"name": pool, "settings": IDLE | barred})
    reason = rest(watch)[-1]["endReason"]
    assert "no longer fits" in reason and "smurf" not in reason


def test_a_token_carries_the_block_lists_of_a_player_and_their_party(backend, node):
    pool = new_pool(backend, matchSize=3)
    ana, bo, cy, dee, eve = (new_name() for _ in range(5))
    token = player_token(ana, avoid=[cy], party=[{"id": bo, "avoid": [dee]}])
    id = ask(node, token, "SubmitTicket", {"pool": pool}).reply["id"]
    submit(backend, {"id": cy, "pool": pool, "players": [{"id": cy, "avoid": [dee]}]}, {"id": dee, "pool": pool})
    pass_a_round(backend, pool, 3)
    assert state(backend, id) == "WAITING"
    submit(backend, {"id": eve, "pool": pool})
    assert members(match_of(backend, id)) == sorted([id, eve])
