"""A ticket's life, up to its match: submit, read, list, update, watch, cancel and expire."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import wait_until
from harness.calls import (
    EAGER,
    IDLE,
    Code,
    acknowledge,
    among,
    get,
    match_of,
    members,
    pass_a_round,
    reaches,
    refusal,
    rest,
    seconds,
    state,
    state_of,
    stream_refusal,
    submit,
    ticket,
    tried,
    waiting,
)


def test_a_watcher_follows_a_ticket_from_waiting_to_its_assignment(deploy):
    node = deploy()
    assert state_of(node.call("SubmitTicket", ticket("anna"))) == "WAITING"
    watch = node.stream("WatchTicket", {"id": "anna"})
    assert state_of(watch.next()) == "WAITING"

    submit(node, "ben")
    matched = watch.next()
    assert (state_of(matched), members(matched["match"])) == ("MATCHED", ["anna", "ben"])
    assert node.stream("StreamMatches").next() == tried(matched["match"])

    assignment = {"host": "10.0.0.7", "ports": [7777, 7778], "secure": True}
    acknowledge(node, matched["match"], assignment)
    (assigned,) = rest(watch)
    assert (state_of(assigned), assigned["match"]) == ("ASSIGNED", tried(matched["match"]) | {"assignment": assignment})
    assert [status["match"] for status in rest(node.stream("WatchTicket", {"id": "ben"}))] == [assigned["match"]]


def test_a_ticket_reads_back_whole_and_an_empty_one_gets_an_id_and_a_pool(deploy):
    node = deploy({"defaultPool": IDLE})
    player = {"id": "p1", "attributes": {"skill": 1510}, "roles": ["tank"], "latencyMs": {"eu": 24}, "avoid": ["p9"]}
    whole = {
        "id": "spät 🎮/1",
        "pool": "ranked: {eu}",
        "attributes": {"maps": ["dust", "nuke"]},
        "players": [player | {"strict": True}],
        "requirements": [{"attribute": "skill", "within": 100, "relax": [{"afterSeconds": 90, "drop": True}]}],
        "affinities": [{"attribute": "skill", "margin": 500, "weight": 0, "hard": True}],
        "priority": -1,
        "agePriority": 2,
        "maxAgeSeconds": 300,
    }
    _, first, second = submit(node, whole, {}, {})
    status = get(node, whole["id"])
    assert status["ticket"] == whole
    assert seconds(status["expireTime"]) - seconds(status["submitTime"]) == pytest.approx(300)
    assert waiting(node, "default") == [first["id"], second["id"]]


def test_submitting_the_same_ticket_again_returns_its_status_and_a_different_one_is_refused(deploy):
    node = deploy({"defaultPool": EAGER})
    # Many map entries, because clients encode those in any order.
    attributes = [(f"trait-{number}", number) for number in range(20)]
    first = node.call("SubmitTicket", ticket("anna", attributes=dict(attributes)))

    def check(expected):
        again = node.call("SubmitTicket", ticket("anna", attributes=dict(reversed(attributes))))
        assert (state_of(again), again["submitTime"]) == (expected, first["submitTime"])
        assert refusal(node, "SubmitTicket", ticket("anna", skill=1))[0] == Code.ALREADY_EXISTS

    check("WAITING")
    assert waiting(node) == ["anna"]
    submit(node, "ben")
    match = match_of(node, "anna")
    check("MATCHED")
    acknowledge(node, match)
    check("ASSIGNED")
    assert waiting(node) == []


def test_racing_submits_of_one_id_queue_one_ticket(deploy):
    node = deploy({"defaultPool": IDLE})
    with ThreadPoolExecutor(8) as threads:
        statuses = list(threads.map(lambda _: node.call("SubmitTicket", ticket("anna")), range(32)))
    assert len({status["submitTime"] for status in statuses}) == 1
    assert waiting(node) == ["anna"]


def test_a_batch_reports_on_each_ticket_in_order(deploy):
    node = deploy({"defaultPool": None, "pools": {"default": IDLE}})
    batch = [
        (ticket("a"), Code.OK),
        (ticket("b", maxAgeSeconds=-1), Code.INVALID_ARGUMENT),
        (ticket("a"), Code.OK),
        (ticket("a", skill=1), Code.ALREADY_EXISTS),
        (ticket("c", players=[{"id": "a"}]), Code.ALREADY_EXISTS),
        (ticket("d", "unlisted"), Code.NOT_FOUND),
        (ticket("e"), Code.OK),
    ]
    results = node.call("SubmitTickets", {"tickets": [one for one, _ in batch]})["results"]
    assert [result.get("error", {}).get("code", 0) for result in results] == [code.value[0] for _, code in batch]
    assert waiting(node) == ["a", "e"]
    assert node.call("SubmitTickets", {}) == {}


def test_an_ended_ticket_is_retained_and_then_its_id_is_free(deploy):
    node = deploy({"retainSeconds": 1})
    submit(node, "anna")
    started = time.monotonic()
    node.call("CancelTicket", {"id": "anna"})

    wait_until(lambda: "status" in node.call("SubmitTickets", {"tickets": [ticket("anna", skill=1)]})["results"][0])
    assert time.monotonic() - started >= 1
    assert state(node, "anna") == "WAITING"


def test_an_update_keeps_the_wait_and_the_place_and_reaches_the_matchmaker(deploy):
    node = deploy({"defaultPool": EAGER})
    first, _ = submit(node, among("red", "anna"), among("blue", "ben"))
    pass_a_round(node)

    assert node.call("UpdateTicket", among("green", "anna"))["submitTime"] == first["submitTime"]
    assert waiting(node) == ["anna", "ben"]
    assert get(node, "anna")["ticket"] == among("green", "anna")

    node.call("UpdateTicket", among("blue", "anna", pool=""))
    assert members(match_of(node, "anna")) == ["anna", "ben"]
    assert refusal(node, "UpdateTicket", ticket("anna"))[0] == Code.FAILED_PRECONDITION


def test_a_refused_update_leaves_the_ticket_as_it_was(deploy):
    node = deploy({"defaultPool": IDLE})
    submit(node, ticket("anna", skill=1), "ben")
    for change, code in [
        (ticket("nobody"), Code.NOT_FOUND),
        (ticket("anna", "elsewhere"), Code.INVALID_ARGUMENT),
        (ticket("anna", priority="NaN"), Code.INVALID_ARGUMENT),
        (ticket("anna", players=[{"id": "ben"}]), Code.ALREADY_EXISTS),
    ]:
        assert refusal(node, "UpdateTicket", change)[0] == code
    assert [status["ticket"] for status in node.call("ListTickets", {"playerId": "anna"})["tickets"]] == [
        ticket("anna", skill=1)
    ]


def test_an_update_that_changes_the_party_frees_the_player_who_left(deploy):
    node = deploy({"defaultPool": IDLE})
    submit(node, ticket("party", players=[{"id": "anna"}, {"id": "ben"}]))
    node.call("UpdateTicket", ticket("party", players=[{"id": "anna"}, {"id": "cleo"}]))
    submit(node, "ben")
    assert refusal(node, "SubmitTicket", ticket("cleo"))[0] == Code.ALREADY_EXISTS


def test_pages_list_each_waiting_ticket_once_longest_waiting_first_while_some_leave(deploy):
    node = deploy({"defaultPool": IDLE})
    ids = [f"t:{number}" for number in random.Random(1).sample(range(1000), 120)]
    submit(node, *ids)
    default_page = node.call("ListTickets", {"pool": "default"})
    assert [(status["id"], status["queuePosition"]) for status in default_page["tickets"]] == list(
        zip(ids[:100], range(1, 101), strict=True)
    )

    listed, token = [], ""
    for _ in range(3):
        page = node.call("ListTickets", {"pool": "default", "pageSize": 40, "pageToken": token})
        listed += [status["id"] for status in page["tickets"]]
        token = page.get("nextPageToken", "")
        node.call("CancelTicket", {"id": listed[-1]})
    assert (listed, token) == (ids, "")
    assert get(node, ids[40])["queuePosition"] == 40


def test_a_players_tickets_are_listed_across_pools(deploy):
    node = deploy({"defaultPool": IDLE})
    submit(node, *(ticket(pool, pool, players=[{"id": "anna"}]) for pool in "cab"), ticket("other", "a"))

    def listed(**request):
        page = node.call("ListTickets", {"playerId": "anna"} | request)
        return [status["id"] for status in page.get("tickets", [])], page.get("nextPageToken")

    assert listed() == (["c", "a", "b"], None)
    assert listed(pool="a") == (["a"], None)
    first, token = listed(pageSize=2)
    assert (first, listed(pageToken=token)) == (["c", "a"], (["b"], None))
    assert listed(playerId="nobody") == ([], None)


def test_an_unknown_ticket_is_not_found(deploy):
    node = deploy()
    assert [refusal(node, name, {"id": "nobody"})[0] for name in ["GetTicket", "CancelTicket"]] == [Code.NOT_FOUND] * 2
    assert stream_refusal(node.stream("WatchTicket", {"id": "nobody"}))[0] == Code.NOT_FOUND


def test_a_cancelled_ticket_ends_its_watch_and_never_matches(deploy):
    node = deploy({"defaultPool": EAGER})
    submit(node, "anna")
    watch = node.stream("WatchTicket", {"id": "anna"})
    watch.next()
    assert [state_of(node.call("CancelTicket", {"id": "anna"})) for _ in range(2)] == ["CANCELLED"] * 2
    assert [state_of(status) for status in rest(watch)] == ["CANCELLED"]
    submit(node, "ben", "cleo")
    assert members(match_of(node, "ben")) == ["ben", "cleo"]


def test_cancelling_a_matched_or_assigned_ticket_fails_and_says_so(deploy):
    node = deploy({"defaultPool": EAGER})
    submit(node, "anna", "ben")
    match = match_of(node, "anna")
    for word in ["matched", "assigned"]:
        code, message = refusal(node, "CancelTicket", {"id": "anna"})
        assert code == Code.FAILED_PRECONDITION
        assert word in message
        acknowledge(node, match)


def test_cancelling_a_proposed_ticket_declines_it_and_its_partner_waits_on(deploy):
    node = deploy({"defaultPool": EAGER | {"acceptSeconds": 600}})
    _, ben = submit(node, "anna", "ben")
    reaches(node, "anna", "PROPOSED")
    assert state_of(node.call("CancelTicket", {"id": "anna"})) == "DECLINED"
    assert reaches(node, "ben", "WAITING")["submitTime"] == ben["submitTime"]


def test_a_match_suspends_a_players_other_tickets_until_it_is_released_or_assigned(deploy):
    node = deploy({"defaultPool": EAGER})
    submit(node, *(ticket(f"anna-{pool}", pool, players=[{"id": "anna"}]) for pool in "ab"), ticket("ben", "a"))
    first = match_of(node, "anna-a")
    submit(node, ticket("cleo", "b"))
    pass_a_round(node, "b")
    assert (get(node, "anna-b").get("suspended"), state(node, "cleo")) == (True, "WAITING")

    node.call("ReleaseMatch", {"id": first["id"], "dropTicketIds": ["ben"]})
    second = match_of(node, "anna-b")
    assert members(second) == ["anna-b", "cleo"]
    acknowledge(node, second)
    assert (state(node, "anna-a"), waiting(node, "a")) == ("CANCELLED", [])


def test_a_ticket_expires_on_time_with_nothing_else_arriving(deploy):
    node = deploy(
        {"defaultPool": {}, "pools": {"brief": {"maxAgeSeconds": 0.5, "gatherSeconds": 3600, "matchSize": 3}}}
    )
    tickets = [ticket("own", maxAgeSeconds=0.5), ticket("pools", "brief"), ticket("both", "brief", maxAgeSeconds=600)]
    for submitted in submit(node, *tickets):
        deadline = seconds(submitted["expireTime"])
        assert deadline - seconds(submitted["submitTime"]) == pytest.approx(0.5, abs=1e-3)
        ending = rest(node.stream("WatchTicket", {"id": submitted["id"]}))[-1]
        # A watcher that was never woken would learn of it only at its next look, after ten seconds.
        assert deadline <= time.time() < deadline + 5
        assert (state_of(ending), ending["endReason"]) == ("EXPIRED", "no match was found in time")
    assert refusal(node, "CancelTicket", {"id": "own"})[0] == Code.FAILED_PRECONDITION
    submit(node, "ben", "cleo")
    assert members(match_of(node, "ben")) == ["ben", "cleo"]


def test_a_full_pool_is_resource_exhausted_until_a_ticket_leaves(deploy):
    node = deploy({"defaultPool": IDLE | {"maxWaitingTickets": 3}})
    results = node.call("SubmitTickets", {"tickets": [ticket(id) for id in "abcd"]})["results"]
    assert ["status" in result for result in results] == [True, True, True, False]
    code, message = refusal(node, "SubmitTicket", ticket("d"))
    assert code == Code.RESOURCE_EXHAUSTED
    assert "3" in message

    submit(node, "a", ticket("elsewhere", "other"))
    node.call("UpdateTicket", ticket("b", skill=1))
    node.call("CancelTicket", {"id": "a"})
    submit(node, "d")
    assert waiting(node) == ["b", "c", "d"]


def test_a_cancel_raced_against_a_round_wins_or_loses_wholly_and_the_partner_keeps_its_place(deploy):
    node = deploy({"defaultPool": EAGER})
    pass_a_round(node)
    dice = random.Random(3)

    def race(group, reads):
        partner, _ = submit(node, among(group, f"{group}-partner"), among(group, f"{group}-leaver"))
        # The reads vary how far the round has got. After the last kind, it has surely won.
        for _ in range(reads):
            get(node, f"{group}-leaver")
        if reads == 3:
            match_of(node, f"{group}-leaver")
        try:
            node.call("CancelTicket", {"id": f"{group}-leaver"})
        except grpc.RpcError as error:
            assert error.code() == Code.FAILED_PRECONDITION
            return [f"{group}-leaver", f"{group}-partner"]
        status = get(node, f"{group}-partner")
        assert (state_of(status), status["submitTime"]) == ("WAITING", partner["submitTime"])
        # Had the partner gone to the back of the queue, these two would take each other.
        submit(node, among(group, f"{group}-next"), among(group, f"{group}-last"))
        return [f"{group}-next", f"{group}-partner"]

    with ThreadPoolExecutor(8) as threads:
        races = [threads.submit(race, f"g{number}", dice.choice([0, 0, 0, 1, 2, 3])) for number in range(300)]
        expected = [one.result() for one in races]

    assert {pair[0].split("-")[1] for pair in expected} == {"leaver", "next"}, "each side should win some races"
    matches = node.stream("StreamMatches")
    matches.next()
    assert sorted(members(matches.next()) for _ in expected) == sorted(expected)
    last = pass_a_round(node)
    assert matches.next() == tried(last)
