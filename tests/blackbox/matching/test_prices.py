"""Priced pools on a running server."""

import time

import pytest
from harness import wait_until
from harness.calls import Code, get, match_of, members, reaches, refusal, seconds, state, submit, ticket

PRICE = {"attribute": "skill", "margin": 100, "worthSeconds": 30}
PRICED = {"affinities": [PRICE], "maxHoldSeconds": 120}


def test_two_tickets_in_a_new_pool_match_within_moments(deploy):
    node = deploy({"defaultPool": PRICED})
    began = time.monotonic()
    submit(node, ticket("low", skill=500), ticket("high", skill=2500))
    assert members(match_of(node, "low")) == ["high", "low"]
    assert time.monotonic() - began < 5


def test_a_held_ticket_is_told_what_it_could_have_and_until_when(deploy):
    node = deploy({"defaultPool": PRICED})
    for number in range(10):
        submit(node, ticket(f"a{number}", skill=1500), ticket(f"b{number}", skill=1500))
        match_of(node, f"a{number}")
    began = time.time()
    submit(node, ticket("near", skill=1500), ticket("far", skill=2500))

    def held():
        explanation = node.call("ExplainTicket", {"id": "near"})
        return "hold" in explanation and explanation

    explanation = wait_until(held, "the ticket to be held", timeout=8)
    hold = explanation["hold"]
    assert (hold["gaps"], hold["costSeconds"]) == (pytest.approx({"skill": 1000}), pytest.approx(300))
    assert began < seconds(hold["endTime"]) <= time.time() + 120
    assert "held for a closer match" in explanation["summary"]
    assert state(node, "near") == "WAITING"


def test_a_ticket_cannot_have_a_price_of_its_own(serve):
    node = serve({"defaultPool": PRICED})
    code, words = refusal(node, "SubmitTicket", ticket("own", skill=1500, affinities=[PRICE]))
    assert code == Code.INVALID_ARGUMENT
    assert "worthSeconds" in words


def test_partitions_and_ready_checks_work_and_go_on_after_a_restart(serve):
    node = serve({"dataDir": "data", "defaultPool": PRICED | {"partitionBy": "mode", "acceptSeconds": 60}})

    def queue(id, mode, skill):
        submit(node, ticket(id, attributes={"mode": mode, "skill": skill}))

    def accept(*players):
        match = reaches(node, players[0], "PROPOSED")["match"]
        for player in players:
            node.call("RespondToMatch", {"matchId": match["id"], "playerId": player, "accept": True})
        assert members(match_of(node, players[0])) == list(players)

    queue("a", "arena", 1500)
    queue("b", "siege", 1500)
    queue("c", "arena", 1900)
    accept("a", "c")
    node.kill()
    node.start()
    queue("d", "siege", 1100)
    accept("b", "d")


def test_a_far_place_in_a_starved_role_queue_has_no_estimate(serve):
    node = serve({"defaultPool": PRICED | {"teams": [{"count": 2, "roles": {"tank": 1, "damage": 1}}]}})

    def taker(id, role):
        return ticket(id, skill=1500, players=[{"id": id, "roles": [role]}])

    for number in range(10):
        submit(node, *(taker(f"{role}{number}-{seat}", role) for role in ["tank", "damage"] for seat in range(2)))
        match_of(node, f"tank{number}-0")
    submit(node, *(taker(f"surplus{number}", "damage") for number in range(300)))

    def reported():
        stats = node.call("GetPool", {"name": "default"}).get("stats", {})
        return stats.get("matches") == "10" and stats.get("longestWaitSeconds", 0) > 0

    wait_until(reported, "the report")
    submit(node, taker("last", "damage"))
    status = get(node, "last")
    assert status["queuePosition"] == 301
    assert "estimatedWaitSeconds" not in status
