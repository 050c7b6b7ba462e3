"""Each player of a party is held to the rules, and a ticket that could never match is refused with the reason."""

import json

import pytest
from games.cases import RULES, STRATEGIES, backfill, describe, player, prompt, simulate, submit
from harness import calls, matchwright
from harness.simulations import write_config

ADULT = {"attribute": "age", "min": 21}
CURRENT = {"attribute": "patch", "oneOf": ["9"]}
CLEAN = {"attribute": "flags", "noneOf": ["banned"]}
DUEL = {"teams": [{"count": 2, "size": 1}]}
TRIO = {"matchSize": 3}
ALONE = {"matchSize": 4, "minMatchSize": 1, "fillWaitSeconds": 0}


def requiring(*requirements):
    return {"requirements": list(requirements)}


def solo(**fields):
    return submit(0, "ticket", "eve", **fields)


def duo(ada, eve, **attributes):
    event = submit(0, "ticket", player("ada", **ada), player("eve", **eve))
    event["submit"]["attributes"] = attributes
    return event


def play(folder, pool, events, strategy="queueOrder"):
    return [describe(line) for line in simulate(folder, {"game": prompt(strategy) | pool}, events)]


# Each is a pool, a ticket, and words of the reason.
REFUSED = {
    "a member under noneOf": (TRIO | requiring(CLEAN), duo({"flags": ["new"]}, {"flags": ["banned"]}), '"eve"'),
    "a member under oneOf": (TRIO | requiring(CURRENT), duo({"patch": "9"}, {"patch": "8"}), '"eve"'),
    "a member with no value": (TRIO | requiring(CURRENT), duo({"patch": "9"}, {}), '"eve"'),
    "a member behind the ticket's value": (TRIO | requiring(CURRENT), duo({}, {"patch": "8"}, patch="9"), '"eve"'),
    "a member under a range": (TRIO | requiring(ADULT), duo({"age": 60}, {"age": 14}), '"eve"'),
    "a member who meets no alternative": (
        TRIO | requiring({"any": [ADULT, CURRENT]}),
        duo({"age": 60, "patch": "9"}, {"age": 14, "patch": "8"}),
        '"eve"',
    ),
    "members who share nothing": (
        TRIO | requiring({"attribute": "mode", "shared": True}),
        duo({"mode": "ctf"}, {"mode": "koth"}),
        "mode",
    ),
    "members of two partitions": (TRIO | {"partitionBy": "tier"}, duo({"tier": 1}, {"tier": 3}), "tier"),
    "a match of one ticket": (ALONE | requiring(ADULT), solo(age=14), "age"),
    "no value for a within": (requiring({"attribute": "level", "within": 2}), solo(), "level"),
    "no region at the last step": (
        {"maxLatencyMs": 40, "relax": [{"afterSeconds": 9, "maxLatencyMs": 90}]},
        solo(latencyMs={"eu": 91}),
        "90",
    ),
    "no latencies": (TRIO | {"maxLatencyMs": 40}, duo({"latencyMs": {"eu": 9}}, {}), '"eve"'),
    "a misspelt skill under a team gap": (DUEL | {"maxTeamSkillGap": 50}, solo(SKILL=2900), "skill"),
    "no value for a hard affinity": (
        {"affinities": [{"attribute": "level", "margin": 5, "hard": True}]},
        solo(),
        "level",
    ),
    "a skill that is a text": (DUEL, solo(skill="2 400"), "2 400"),
}


@pytest.mark.parametrize("rules", [{}, {"rules": str(RULES / "crossplay.wasm")}], ids=["plain", "with a module"])
@pytest.mark.parametrize("name", REFUSED)
def test_a_ticket_is_refused_with_the_reason(tmp_path, name, rules):
    pool, event, words = REFUSED[name]
    [line] = play(tmp_path, pool | rules, [event])
    assert words in line["reason"]


# Each is a pool, a ticket, and when it plays.
ADMITTED = {
    "the pool tests the party's mean": (
        requiring(ADULT) | {"partyAttributes": {"age": "mean"}},
        duo({"age": 30}, {"age": 14}),
        0,
    ),
    "a default stands in": (requiring(CURRENT) | {"attributeDefaults": {"patch": "9"}}, duo({"patch": "9"}, {}), 0),
    "a later step allows it": (
        ALONE | requiring(ADULT | {"relax": [{"afterSeconds": 17, "min": 14}]}),
        solo(age=14),
        17,
    ),
    "mu and sigma are a skill": (ALONE | requiring({"attribute": "skill", "min": 24}), solo(mu=30, sigma=2), 0),
    "the default skill is a skill": (
        ALONE | requiring({"attribute": "skill", "min": 7}) | {"defaultSkill": 7},
        solo(),
        0,
    ),
}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("name", ADMITTED)
def test_a_ticket_that_can_match_does(tmp_path, name, strategy):
    pool, event, at = ADMITTED[name]
    [line] = play(tmp_path, pool, [event], strategy)
    assert (line["at"], line.get("tickets")) == (at, ["ticket"]), line


# Each is a pool, the fields of a host, and those of a player whom the host may meet and of one whom they may not.
KEPT_APART = {
    "the host's noneOf": ({}, requiring(CLEAN), {"flags": ["new"]}, {"flags": ["banned"]}),
    "the host's oneOf": ({}, requiring(CURRENT), {"patch": "9"}, {"patch": "8"}),
    "crossplay": (
        {"rules": str(RULES / "crossplay.wasm")},
        {"platform": "pc", "crossplay": "off"},
        {"platform": "pc"},
        {"platform": "switch"},
    ),
    "no-rematch": (
        {"rules": str(RULES / "no-rematch.wasm"), "maxAgeSeconds": 30},
        {},
        {"lastOpponents": ["stranger"]},
        {"lastOpponents": ["host"]},
    ),
}


@pytest.mark.parametrize("is_running", [False, True], ids=["a new game", "a backfill"])
@pytest.mark.parametrize("name", KEPT_APART)
def test_a_friend_carries_nobody_into_a_game(tmp_path, name, is_running):
    pool, host, good, bad = KEPT_APART[name]
    first = submit(0, "host", **host)
    if is_running:
        first = backfill(0, "host", first["submit"]["players"], requirements=host.get("requirements", []))
    events = [first, duo(good, bad), submit(1, "friends", "f1", "f2", **good)]
    [match] = [line for line in play(tmp_path, TRIO | pool, events) if "tickets" in line]
    assert match["tickets"] == (["friends"] if is_running else ["friends", "host"])


def test_a_player_who_says_nothing_of_crossplay_does_not_take_a_friends_choice(tmp_path):
    events = [duo({"platform": "pc", "crossplay": "off"}, {"platform": "xbox"}), submit(1, "a", platform="pc")]
    lines = play(tmp_path, TRIO | {"rules": str(RULES / "crossplay.wasm")}, events)
    assert [line["tickets"] for line in lines] == [["a", "ticket"]]


def test_an_update_is_held_to_the_rules_and_leaves_the_ticket_as_it_was(serve):
    node = serve({"defaultPool": requiring(ADULT)})
    calls.submit(node, calls.ticket("eve", attributes={"age": 30}))
    code, _ = calls.refusal(node, "UpdateTicket", calls.ticket("eve", attributes={"age": 14}))
    assert (code, calls.get(node, "eve")["ticket"]["attributes"]) == (calls.Code.INVALID_ARGUMENT, {"age": 30})


def test_an_offline_round_leaves_such_a_ticket_out_and_says_so(tmp_path):
    tickets = calls.to_lines({"id": id, "attributes": {"age": age}} for id, age in [("kid", 14), ("elder", 70)])
    done = matchwright("match", "-", "--config", write_config(tmp_path, ALONE | requiring(ADULT)), input=tickets)
    assert [match["ticketIds"] for match in calls.from_lines(done.stdout)] == [["elder"]]
    assert "kid" in done.stderr


def test_a_case_of_rules_leaves_such_a_ticket_out_and_says_so(tmp_path):
    tickets = [{"id": id, "attributes": {"age": age}} for id, age in [("kid", 14), ("elder", 70)]]
    case = {"name": "adults", "pool": ALONE | requiring(ADULT), "tickets": tickets, "matches": [["elder"]]}
    (tmp_path / "cases.json").write_text(json.dumps([case]))
    done = matchwright("rules", "test", RULES / "crossplay.wasm", tmp_path / "cases.json")
    assert "kid" in done.stdout + done.stderr


def test_a_crymatch_ticket_is_refused_where_it_would_have_to_answer_a_ready_check(serve):
    node = serve({"pools": {"checked": {"acceptSeconds": 15}, "limited": {"maxLatencyMs": 50}}})
    answers = [node.call("TicketSubmit", {"globalId": id, "matchmakingPoolId": id}) for id in ("checked", "limited")]
    assert [answer["status"] for answer in answers] == ["BAD_REQUEST", "OK"]
