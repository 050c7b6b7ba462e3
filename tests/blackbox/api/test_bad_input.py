"""Input that cannot work is refused at the door, with the field's path, and disturbs nothing else."""

import json

import pytest
from harness import Server, matchwright
from harness.calls import EAGER, Code, match_of, members, refusal, stream_refusal, submit, ticket, waiting

NAN = float("nan")


def requirement(**fields):
    return {"requirements": [{"attribute": "map", "oneOf": ["dust"]}, {"attribute": "skill"} | fields]}


def affinity(**fields):
    return {"affinities": [{"attribute": "skill", "margin": 100} | fields]}


def players(*ids, **fields):
    return {"players": [{"id": id} | fields for id in ids]}


BAD_TICKETS = [
    ({"priority": "NaN"}, "priority"),
    ({"agePriority": "Infinity"}, "agePriority"),
    ({"maxAgeSeconds": "NaN"}, "maxAgeSeconds"),
    ({"maxAgeSeconds": -1}, "maxAgeSeconds"),
    ({"attributes": {"skill": NAN}}, "attributes.skill"),
    ({"attributes": {"maps": [1, float("inf")]}}, "attributes.maps"),
    ({"attributes": {"maps": [["dust"]]}}, "attributes.maps[0]"),
    ({"attributes": {"ranked": True}}, "attributes.ranked"),
    ({"attributes": {"loadout": {"gun": "rifle"}}}, "attributes.loadout"),
    ({"attributes": {"loadout": {"gun": {"ammo": 1}}}}, "attributes.loadout"),
    ({"attributes": {"loadout": {"gun": NAN}}}, "attributes.loadout.gun"),
    ({"attributes": {"loadout": {"gun": 1}, "loadout.gun": 2}}, "attributes.loadout.gun"),
    ({"attributes": {"skill": None}}, "attributes.skill"),
    ({"attributes": {"skill": "1500"}}, "attributes.skill"),
    (requirement(min=2, max=1), "requirements[1].min"),
    (requirement(min="NaN"), "requirements[1].min"),
    (requirement(max="NaN"), "requirements[1].max"),
    (requirement(within=-1), "requirements[1].within"),
    (requirement(within="NaN"), "requirements[1].within"),
    (requirement(oneOf=[NAN]), "requirements[1].oneOf"),
    (requirement(noneOf=[True]), "requirements[1].noneOf[0]"),
    (requirement(), "requirements[1]"),
    (requirement(attribute="", within=1), "requirements[1].attribute"),
    (requirement(within=1, shared=True), "requirements[1].shared"),
    (requirement(any=[{"attribute": "skill", "min": 2, "max": 1}]), "requirements[1].any[0].min"),
    (requirement(within=1, relax=[{"afterSeconds": 5, "within": -2}]), "requirements[1].relax[0].within"),
    (requirement(within=1, relax=[{"afterSeconds": 5, "drop": True}] * 2), "requirements[1].relax[1].afterSeconds"),
    (affinity(margin=-1), "affinities[0].margin"),
    (affinity(margin="NaN"), "affinities[0].margin"),
    (affinity(weight="NaN"), "affinities[0].weight"),
    (affinity(attribute=""), "affinities[0].attribute"),
    (affinity(attribute="$latencyMs", margin=0), "affinities[0].margin"),
    (affinity(attribute="language") | {"attributes": {"language": "de"}}, "attributes.language"),
    (players(""), "players[0].id"),
    (players("twin", "twin"), "players[1].id"),
    (players("p", attributes={"skill": NAN}), "players[0].attributes.skill"),
    (players("p", latencyMs={"eu": -1}), "players[0].latencyMs.eu"),
    (players("p", avoid=[""]), "players[0].avoid[0]"),
    (players(*"abc"), "players"),
    (players(*"abcd") | {"pool": "teams"}, "players"),
]

BAD_SETTINGS = [
    ({"matchSize": 1}, "matchSize"),
    ({"matchSize": 0}, "matchSize"),
    ({"matchSize": 4, "minMatchSize": 5}, "minMatchSize"),
    ({"matchSize": 6, "teams": [{"count": 2, "size": 4}]}, "matchSize"),
    ({"teams": [{"count": 0, "size": 4}]}, "teams[0].count"),
    ({"teams": [{"size": 4}, {"size": 0}]}, "teams[1].size"),
    ({"teams": [{"count": 2, "size": 2, "minSize": 3}]}, "teams[0].minSize"),
    ({"teams": [{"count": 2, "size": 2, "roles": {"tank": 3}}]}, "teams[0].roles"),
    ({"strategy": "lookBehind"}, "strategy"),
    ({"teamFormation": "random"}, "teamFormation"),
    ({"skipNudgeRate": -0.2}, "skipNudgeRate"),
    ({"skipNudgeRate": "NaN"}, "skipNudgeRate"),
    ({"lookAheadWaitSeconds": -1}, "lookAheadWaitSeconds"),
    ({"strictMatchmakingMaxDisparity": -3}, "strictMatchmakingMaxDisparity"),
    ({"strictPatienceSeconds": -1}, "strictPatienceSeconds"),
    ({"gatherSeconds": -1}, "gatherSeconds"),
    ({"maxWaitingTickets": 0}, "maxWaitingTickets"),
    ({"maxTeamSkillGap": 1}, "maxTeamSkillGap"),
    ({"partyAttributes": {"skill": "median"}}, "partyAttributes.skill"),
    ({"attributeDefaults": {"ranked": True}}, "attributeDefaults.ranked"),
    ({"attributeDefaults": {"skill": "1500"}}, "attributeDefaults.skill"),
    ({"reserveAfterSeconds": -1}, "reserveAfterSeconds"),
    ({"shortMatchTeams": "filled"}, "shortMatchTeams"),
    ({"teams": [{"count": 2, "size": 2}], "shortMatchTeams": "packed"}, "shortMatchTeams"),
    ({"matchSize": 4, "relax": [{"afterSeconds": 5, "minMatchSize": 5}]}, "relax[0].minMatchSize"),
    ({"teams": [{"size": 2, "relax": [{"afterSeconds": 5, "minSize": 3}]}]}, "teams[0].relax[0].minSize"),
    ({"constraints": [{"measure": "average", "max": 1}]}, "constraints[0].measure"),
    ({"constraints": [{"measure": "count", "min": 3}]}, "constraints[0]"),
    (requirement(min=2, max=1), "requirements[1].min"),
    (affinity(margin=-1), "affinities[0].margin"),
]

BAD_CALLS = [
    ("GetTicket", {}, "id"),
    ("CancelTicket", {}, "id"),
    ("UpdateTicket", {}, "id"),
    ("ListTickets", {}, "pool"),
    ("ListTickets", {"pool": "default", "pageToken": "made up"}, "pageToken"),
    ("ReleaseMatch", {}, "id"),
    ("ReleaseMatch", {"id": "m", "avoidSeconds": "NaN"}, "avoidSeconds"),
    ("GetPreference", {}, "playerId"),
    ("SetPreference", {"strict": True}, "playerId"),
    ("GetPool", {}, "name"),
    ("PutPool", {}, "name"),
    ("DeletePool", {}, "name"),
]

BAD_CONFIGS = [
    ({"mode": "director"}, "mode"),
    ({"mode": "leader"}, "mode"),
    ({"listenEndpoint": "5000"}, "listenEndpoint"),
    ({"dataDir": 1}, "dataDir"),
    ({"certificatePath": "cert.pem"}, "certificatePath"),
    ({"retainSeconds": -1}, "retainSeconds"),
    ({"defaultPool": {"matchSize": -2}}, "defaultPool.matchSize"),
    ({"pools": {"duel": {"matchSize": "two"}}}, "pools.duel.matchSize"),
    ({"pools": {"duel": {"lookAheadWindow": 1.5}}}, "pools.duel.lookAheadWindow"),
    ({"pols": {}}, "pols"),
]


def cases(table):
    return pytest.mark.parametrize(("fields", "path"), table, ids=[path for _, path in table])


def check(refused, path):
    code, message = refused
    assert (code, message.split(": ")[0]) == (Code.INVALID_ARGUMENT, path), message


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    config = {"defaultPool": {}, "pools": {"teams": {"teams": [{"size": 3}, {"size": 2}]}}}
    with Server(tmp_path_factory.mktemp("node"), config) as node:
        yield node


@cases(BAD_TICKETS)
def test_a_bad_ticket_is_refused_with_its_fields_path(node, fields, path):
    check(refusal(node, "SubmitTicket", {"id": "bad"} | fields), path)
    assert refusal(node, "GetTicket", {"id": "bad"})[0] == Code.NOT_FOUND


def test_bad_tickets_in_a_batch_disturb_no_other(deploy):
    node = deploy({"defaultPool": EAGER, "pools": {"teams": {"teams": [{"size": 3}, {"size": 2}]}}})
    submit(node, "anna")
    results = node.call("SubmitTickets", {"tickets": [*(fields for fields, _ in BAD_TICKETS), ticket("ben")]})
    paths = [result["error"]["message"].split(": ")[0] for result in results["results"][:-1]]
    assert paths == [path for _, path in BAD_TICKETS]
    assert members(match_of(node, "anna")) == ["anna", "ben"]
    assert waiting(node) == []


@cases(BAD_SETTINGS)
def test_settings_that_cannot_work_are_refused_by_admin_and_in_a_file(node, tmp_path, fields, path):
    check(refusal(node, "PutPool", {"name": "arena", "settings": fields}), f"settings.{path}")
    assert node.call("GetPool", {"name": "arena"})["source"] == "SOURCE_DEFAULT"

    (tmp_path / "config.json").write_text(json.dumps({"pools": {"arena": fields}}))
    assert f"pools.arena.{path}: " in matchwright("config", "check", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(("name", "fields", "path"), BAD_CALLS, ids=[f"{name}.{path}" for name, _, path in BAD_CALLS])
def test_a_bad_request_is_refused_with_its_fields_path(node, name, fields, path):
    check(refusal(node, name, fields), path)


@pytest.mark.parametrize("ack_seconds", [-1, "NaN"])
def test_a_reader_with_a_bad_deadline_is_refused(node, ack_seconds):
    check(stream_refusal(node.stream("StreamMatches", {"ackSeconds": ack_seconds})), "ackSeconds")


@cases(BAD_CONFIGS)
def test_the_server_does_not_start_on_a_bad_config_and_says_where_it_is_wrong(tmp_path, fields, path):
    file = tmp_path / "config.json"
    file.write_text(json.dumps({"listenEndpoint": "127.0.0.1:0"} | fields, indent=1))
    error = matchwright("serve", "--config", file, status=1).stderr
    assert f"{file}, line " in error
    assert f"{path}: " in error
