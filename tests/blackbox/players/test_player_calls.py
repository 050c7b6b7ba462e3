"""What a player token opens, for every call of the services, and what it shows."""

import json
from types import SimpleNamespace

import pytest
from harness.calls import EAGER, Code, get, reaches, refusal, rest, state, state_of, stream_refusal, submit
from harness.client import METHODS
from harness.event_streams import EventStream
from harness.player_tokens import TOKENS, ask, new_name, player_token

TRIOS = {"matchSize": 3, "acceptSeconds": 600} | EAGER
CONFIG = TOKENS | {"defaultPool": TRIOS, "serverLimits": {"playerCallsPerSecond": 10_000}}
PROTOCOLS = ["grpc", "grpc-web", "json"]
# The calls that are open to players, each with a request about a given player. Any other call must be closed.
REQUESTS = {
    "SubmitTicket": lambda about: {"pool": new_name("pool"), "players": [{"id": about.player}]},
    "GetTicket": lambda about: {"id": about.ticket},
    "CancelTicket": lambda about: {"id": about.ticket},
    "ListTickets": lambda about: {"playerId": about.player},
    "WatchTicket": lambda about: {"id": about.ticket},
    "RespondToMatch": lambda about: {"matchId": about.match, "playerId": about.player, "accept": False},
    "GetPreference": lambda about: {"playerId": about.player},
    "SetPreference": lambda about: {"playerId": about.player, "strict": True},
    "GetRating": lambda about: {"ladder": "main", "playerId": about.player},
}
OPEN = [name for name in METHODS if name in REQUESTS]
CLOSED = [name for name in METHODS if name not in REQUESTS]


def propose(backend):
    """Three players in a ready check, each with a ticket from the backend."""
    pool = new_name("pool")
    trio = [SimpleNamespace(player=new_name(), ticket=new_name("ticket"), pool=pool) for _ in range(3)]
    submit(backend, *({"id": each.ticket, "pool": pool, "players": [{"id": each.player}]} for each in trio))
    match = reaches(backend, trio[0].ticket, "PROPOSED")["match"]
    for each in trio:
        each.match, each.token = match["id"], player_token(each.player)
    return trio


def all_about(backend, player):
    return [backend.call(name, {"playerId": player}) for name in ("ListTickets", "GetPreference")]


@pytest.mark.parametrize("name", CLOSED)
def test_a_call_is_closed_to_players_unless_it_is_listed(node, name):
    for protocol in PROTOCOLS:
        answer = ask(node, player_token(new_name(), role="admin", admin=True), name, {}, protocol)
        assert answer.code == "PERMISSION_DENIED" and "this call needs" in answer.words, protocol


@pytest.mark.parametrize("name", OPEN)
def test_an_open_call_reaches_no_other_player_even_of_the_same_match(node, backend, name):
    ana, bo, _ = propose(backend)
    before = all_about(backend, bo.player)
    for protocol in PROTOCOLS:
        for token in (ana.token, player_token(new_name())):
            assert ask(node, token, name, REQUESTS[name](bo), protocol).code == "PERMISSION_DENIED", protocol
    assert all_about(backend, bo.player) == before


@pytest.mark.parametrize("name", [name for name in OPEN if name != "SubmitTicket"])
def test_a_party_claim_opens_nothing_of_the_members_own(node, backend, name):
    ana, bo, _ = propose(backend)
    assert ask(node, player_token(ana.player, party=[bo.player]), name, REQUESTS[name](bo)).code == "PERMISSION_DENIED"


@pytest.mark.parametrize("protocol", [*PROTOCOLS, "grpc-web-text"])
def test_a_player_makes_the_open_calls_about_themselves(node, backend, protocol):
    ana, *_ = propose(backend)

    def own(name):
        answer = ask(node, ana.token, name, REQUESTS[name](ana), protocol)
        assert answer.code == "OK", answer.words
        return answer.reply

    assert state_of(own("GetTicket")) == "PROPOSED"
    assert [status["id"] for status in own("ListTickets")["tickets"]] == [ana.ticket]
    assert own("SetPreference") == own("GetPreference") == {"playerId": ana.player, "strict": True}
    assert state_of(own("RespondToMatch")) == state_of(own("CancelTicket")) == "DECLINED"
    assert state_of(own("SubmitTicket")) == "WAITING"
    if protocol != "json":
        assert state_of(own("WatchTicket")) == "DECLINED"


def test_a_player_cannot_list_a_pool_poll_anothers_ticket_or_answer_anothers_match(node, backend):
    ana, *_ = propose(backend)
    for name, request in [
        ("ListTickets", {"pool": ana.pool}),
        ("GetTicket", {"id": ana.ticket, "waitSeconds": 60}),
        ("RespondToMatch", {"matchId": ana.match, "accept": False}),
    ]:
        assert ask(node, player_token(new_name()), name, request).code == "PERMISSION_DENIED", name
    assert state(backend, ana.ticket) == "PROPOSED"


def test_a_player_who_is_taken_off_a_ticket_loses_it_and_its_stream(node, backend, connect):
    pool, ana, bo = new_name("pool"), new_name(), new_name()
    client = connect(node, player_token(ana, party=[bo]))
    sent = {"id": "ours", "pool": pool}
    id = client.call("SubmitTicket", sent)["id"]
    watch = client.stream("WatchTicket", {"id": id})
    assert watch.next()
    backend.call("UpdateTicket", {"id": id, "pool": pool, "players": [{"id": bo}]})
    assert stream_refusal(watch)[0] == Code.PERMISSION_DENIED
    for name in ("GetTicket", "CancelTicket"):
        assert {refusal(client, name, {"id": named})[0] for named in (id, "ours")} == {Code.PERMISSION_DENIED}
    assert refusal(client, "SubmitTicket", sent)[0] == Code.ALREADY_EXISTS


def test_no_answer_shows_a_player_what_is_anothers(node, backend, connect, stack):
    pool, ana, bo, cy = new_name("pool"), new_name(), new_name(), new_name()

    def with_secrets(player):
        hidden = f"private-to-{player}"
        return {"id": player, "attributes": {"note": hidden}, "avoid": [hidden], "latencyMs": {hidden: 5, "eu": 9}}

    party = [with_secrets(bo) | {"strict": True}, with_secrets(ana)]
    id = submit(backend, {"pool": pool, "players": party})[0]["id"]
    client = connect(node, player_token(ana))
    watch = client.stream("WatchTicket", {"id": id})
    events = stack.enter_context(EventStream(node, "WatchTicket", {"id": id}, player_token(ana)))
    seen = [watch.next(), events.next()]

    def look():
        for protocol in PROTOCOLS:
            for name, request in [("GetTicket", {"id": id}), ("ListTickets", {"playerId": ana})]:
                seen.append(ask(node, player_token(ana), name, request, protocol).reply)
        seen.append(client.call("GetTicket", {"id": id, "waitSeconds": 0.01}))

    look()
    submit(backend, {"pool": pool, "players": [with_secrets(cy)]})
    match = reaches(backend, id, "PROPOSED")["match"]
    for player in (bo, cy):
        backend.call("RespondToMatch", {"matchId": match["id"], "playerId": player, "accept": True})
    seen.append(client.call("RespondToMatch", {"matchId": match["id"], "accept": True}))
    look()
    keys = {player: {"key": f"private-to-{player}"} for player in (ana, bo, cy)}
    backend.call("AckMatches", {"matches": [{"id": match["id"], "assignment": "game", "playerAssignments": keys}]})
    look()
    watched, heard = rest(watch), rest(events)
    last = [watched[-1], heard[-1], get(client, id)]
    last.append(client.call("RespondToMatch", {"matchId": match["id"], "accept": True}))

    for status in last:
        assert (status["match"]["assignment"], status["match"]["playerAssignments"]) == ("game", {ana: keys[ana]})
    own = {"id": ana, "latencyMs": with_secrets(ana)["latencyMs"]}
    assert get(client, id)["ticket"]["players"] == [{"id": bo}, own]
    assert get(backend, id)["match"]["playerAssignments"] == keys
    shown = json.dumps([seen, watched, heard, last])
    assert None not in seen and f"private-to-{bo}" not in shown and f"private-to-{cy}" not in shown


def test_a_repeated_submit_shows_no_private_assignment_of_anothers(node, backend, connect):
    pool, trio = new_name("pool"), [new_name() for _ in range(3)]
    client, sent = connect(node, player_token(trio[0])), {"id": "mine", "pool": pool}
    id = client.call("SubmitTicket", sent)["id"]
    submit(backend, *({"id": player, "pool": pool} for player in trio[1:]))
    match = reaches(backend, id, "PROPOSED")["match"]
    for player in trio:
        backend.call("RespondToMatch", {"matchId": match["id"], "playerId": player, "accept": True})
    keys = {player: f"key of {player}" for player in trio}
    backend.call("AckMatches", {"matches": [{"id": match["id"], "assignment": "game", "playerAssignments": keys}]})
    assert client.call("SubmitTicket", sent)["match"]["playerAssignments"] == {trio[0]: keys[trio[0]]}
