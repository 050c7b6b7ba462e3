"""What a player may put in a ticket, and what their token adds."""

import json

import pytest
from google.protobuf import json_format, message_factory
from harness.calls import EAGER, IDLE, Code, get, match_of, refusal, seconds, state, state_of, submit, waiting
from harness.client import METHODS
from harness.player_tokens import TOKENS, ask, new_name, player_token

POOL = {
    "teams": [{"count": 2, "roles": {"tank": 50, "healer": 50}}],
    "regions": ["eu"],
    "playerMaySet": ["mode", "rank", "wins", "wins.dust"],
}
CONFIG = TOKENS | {"defaultPool": POOL, "pools": {"plain": IDLE}}
TICKET = METHODS["SubmitTicket"].input_type
PLAYER = TICKET.fields_by_name["players"].message_type
MAY_GIVE = {"Ticket": {"id", "pool", "players"}, "Player": {"id", "roles", "latency_ms"}}
MAY_NOT_GIVE = [field for kind in (TICKET, PLAYER) for field in kind.fields if field.name not in MAY_GIVE[kind.name]]


@pytest.fixture
def pool():
    return new_name("pool")


def with_only(field):
    """The JSON of a message in which this one field is set."""
    message = message_factory.GetMessageClass(field.containing_type)()
    value = getattr(message, field.name)
    if field.message_type is None:
        sample = {field.CPPTYPE_STRING: "text", field.CPPTYPE_BOOL: True}.get(field.cpp_type, 1)
        if hasattr(value, "append"):
            value.append(sample)
        else:
            setattr(message, field.name, sample)
    elif field.message_type.name == "Struct":
        value["skill"] = 3000
    elif hasattr(value, "add"):
        value.add()
    else:
        value.SetInParent()
    return json_format.MessageToDict(message)


def queued(node, backend, token, sent):
    """The ticket as the pool has it."""
    answer = ask(node, token, "SubmitTicket", sent)
    assert answer.code == "OK", answer.words
    return get(backend, answer.reply["id"])["ticket"]


@pytest.mark.parametrize("field", MAY_NOT_GIVE, ids=lambda field: field.full_name)
def test_a_player_can_set_no_field_that_is_not_listed(node, backend, pool, field):
    given = with_only(field) if field.containing_type is TICKET else {"players": [with_only(field)]}
    for protocol in ("grpc", "grpc-web", "json"):
        answer = ask(node, player_token(new_name()), "SubmitTicket", given | {"pool": pool}, protocol)
        assert answer.code == "PERMISSION_DENIED" and field.json_name in answer.words, protocol
    assert waiting(backend, pool) == []


def test_a_ticket_joins_the_tokens_attributes_to_what_the_player_may_give(node, backend, pool):
    ana, own = new_name(), {"roles": ["tank"], "latencyMs": {"eu": 20}}
    sent = {"pool": pool, "attributes": {"mode": "ctf"}, "players": [own | {"attributes": {"rank": 3}}]}
    ticket = queued(node, backend, player_token(ana, attributes={"skill": 1500}), sent)
    assert ticket["attributes"] == {"mode": "ctf"}
    assert ticket["players"] == [own | {"id": ana, "attributes": {"rank": 3, "skill": 1500}}]


def test_an_attribute_outside_player_may_set_is_refused_though_the_token_has_it(node, pool):
    token = player_token(new_name(), attributes={"skill": 1500})
    for name in ("skill", "Mode", "mode.x", "mu"):
        answer = ask(node, token, "SubmitTicket", {"pool": pool, "attributes": {name: 3000}})
        assert answer.code == "PERMISSION_DENIED" and "playerMaySet" in answer.words


@pytest.mark.parametrize("where", ["ticket", "player"])
@pytest.mark.parametrize(
    ("signed", "given"),
    [
        ({"rank": 1}, {"rank": 99}),
        ({"wins": {"dust": 1}}, {"wins": {"dust": 99}}),
        ({"wins": {"dust": 1}}, {"wins.dust": 99}),
        ({"wins.dust": 1}, {"wins": {"dust": 99}}),
    ],
    ids=["number", "map", "key of a signed map", "map over a signed key"],
)
def test_the_tokens_attribute_wins(node, backend, pool, signed, given, where):
    ana = new_name()
    sent = {"attributes": given} if where == "ticket" else {"players": [{"attributes": given}]}
    ticket = queued(node, backend, player_token(ana, attributes=signed), sent | {"pool": pool})
    held = [ticket.get("attributes", {}), ticket["players"][0]["attributes"]]
    assert {name: held[1].get(name) for name in signed} == signed
    assert "99" not in json.dumps(held)


def test_a_chosen_id_takes_nobody_elses(node, backend, connect, pool):
    id, (ana, bo) = new_name("ticket"), (connect(node, player_token(new_name())) for _ in range(2))
    anas = ana.call("SubmitTicket", {"id": id, "pool": pool})["id"]
    submit(backend, {"id": id, "pool": pool})
    bos = bo.call("SubmitTicket", {"id": id, "pool": pool})["id"]
    copy = bo.call("SubmitTicket", {"id": anas, "pool": new_name("pool")})["id"]
    assert len({id, anas, bos, copy}) == 4
    assert [get(client, id)["id"] for client in (ana, bo, backend)] == [anas, bos, id]
    assert [bo.call("CancelTicket", {"id": named})["id"] for named in (id, anas)] == [bos, copy]
    assert [state(backend, each) for each in (id, anas)] == ["WAITING", "WAITING"]
    assert refusal(ana, "GetTicket", {"id": "never made"})[0] == Code.NOT_FOUND


def test_a_submit_is_repeated_safely_with_a_renewed_token(node, backend, pool):
    ana, sent = new_name(), {"id": "mine", "pool": pool, "attributes": {"mode": "ctf"}}
    first = queued(node, backend, player_token(ana, attributes={"skill": 1500}), sent)
    renewed = player_token(ana, seconds=7200, attributes={"skill": 1520})
    assert queued(node, backend, renewed, sent) == first
    for other in (sent | {"attributes": {"mode": "race"}}, sent | {"id": "second"}):
        assert ask(node, renewed, "SubmitTicket", other).code == "ALREADY_EXISTS"
    assert waiting(backend, pool) == [first["id"]]


def test_a_party_claim_queues_its_members_and_each_owns_the_ticket(node, backend, connect, pool):
    ana, bo, cy = new_name(), new_name(), new_name()
    party = [{"id": bo, "attributes": {"skill": 900}}, {"id": ana, "attributes": {"skill": 1, "level": 4}}, cy]
    ticket = queued(node, backend, player_token(ana, attributes={"skill": 1500}, party=party), {"pool": pool})
    assert ticket["players"] == [{"id": ana, "attributes": {"skill": 1500, "level": 4}}, party[0], {"id": cy}]
    [listed] = connect(node, player_token(bo)).call("ListTickets", {"playerId": bo})["tickets"]
    assert listed["ticket"]["players"] == [{"id": ana}, {"id": bo}, {"id": cy}]
    member = connect(node, player_token(bo, attributes={"skill": 900}))
    [listed] = member.call("ListTickets", {"playerId": bo})["tickets"]
    assert listed["ticket"]["players"] == [{"id": ana}, party[0], {"id": cy}]
    assert state_of(member.call("CancelTicket", {"id": listed["id"]})) == "CANCELLED"


def test_a_part_of_the_party_may_queue_with_the_player_but_no_stranger_and_nobody_twice(node, backend, pool):
    ana, bo, cy = new_name(), new_name(), new_name()
    token = player_token(ana, party=[bo, cy])

    def sent(*players):
        return {"pool": pool, "players": [{"id": player} for player in players]}

    codes = [ask(node, token, "SubmitTicket", sent(*ids)).code for ids in ([bo], [ana, "stranger"], [ana, ""])]
    assert codes == ["PERMISSION_DENIED", "PERMISSION_DENIED", "INVALID_ARGUMENT"]
    assert queued(node, backend, token, sent(cy, ana))["players"] == sent(cy, ana)["players"]


@pytest.mark.parametrize(
    ("pools", "allowed"),
    [(None, ["", "duel", "squad"]), (["duel", "default"], ["", "duel"]), ("duel", ["duel"]), ([], [])],
    ids=str,
)
def test_a_pools_claim_limits_where_a_player_queues(node, pools, allowed):
    token = player_token(new_name(), pools=pools)
    codes = {pool: ask(node, token, "SubmitTicket", {"pool": pool}).code for pool in ("", "duel", "squad")}
    assert codes == {pool: "OK" if pool in allowed else "PERMISSION_DENIED" for pool in codes}


@pytest.mark.parametrize(
    ("name", "given", "code"),
    [
        ("any", {"latencyMs": {"our-room": 1}}, "PERMISSION_DENIED"),
        ("any", {"latencyMs": {"eu": 900, "EU": 1}}, "PERMISSION_DENIED"),
        ("plain", {"latencyMs": {"eu": 1}}, "PERMISSION_DENIED"),
        ("any", {"roles": ["tank", "our-room"]}, "INVALID_ARGUMENT"),
        ("plain", {"roles": ["tank"]}, "INVALID_ARGUMENT"),
    ],
    ids=str,
)
def test_a_player_names_no_region_or_role_that_the_pool_lacks_for_themselves_or_their_party(node, name, given, code):
    ana, bo = new_name(), new_name()
    for players in ([given], [{"id": ana}, {"id": bo} | given]):
        assert ask(node, player_token(ana, party=[bo]), "SubmitTicket", {"pool": name, "players": players}).code == code


@pytest.mark.parametrize(
    "settings",
    [
        {"playerMaySet": ["skill"]},
        {"playerMaySet": ["maps", "mu"]},
        {"playerMaySet": ["sigma"], "ratings": {"ladder": "main"}},
        {"playerMaySet": ["elo"], "skillAttribute": "elo"},
        {"playerMaySet": ["stats"], "skillAttribute": "stats.elo"},
    ],
    ids=str,
)
def test_no_pool_lets_a_player_set_their_skill(backend, pool, settings):
    code, words = refusal(backend, "PutPool", {"name": pool, "settings": settings})
    assert code == Code.INVALID_ARGUMENT and "playerMaySet" in words


def test_a_backends_latencies_count_only_for_the_pools_regions(backend, pool):
    backend.call("PutPool", {"name": pool, "settings": EAGER | {"regions": ["eu"]}})
    nowhere = {"pool": pool, "players": [{"id": "p", "latencyMs": {"our-room": 1}}]}
    assert refusal(backend, "SubmitTicket", nowhere)[0] == Code.INVALID_ARGUMENT
    both = [{"pool": pool, "players": [{"id": new_name(), "latencyMs": {"our-room": 1, "eu": 70}}]} for _ in "ab"]
    assert match_of(backend, submit(backend, *both)[0]["id"])["region"] == "eu"


def test_only_a_players_own_ticket_has_a_keep_alive_by_default(node, backend, pool):
    own = ask(node, player_token(new_name()), "SubmitTicket", {"pool": pool}).reply
    assert seconds(own["expireTime"]) - seconds(own["submitTime"]) == pytest.approx(60, abs=1)
    assert "expireTime" not in submit(backend, {"pool": pool})[0]
