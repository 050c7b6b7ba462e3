"""Several directors and matchmakers on one Redis."""

import base64
import queue
import time

import pytest
from faults.proxy import Proxy
from harness import wait_until
from harness.calls import seconds, tried
from harness.store_support import (
    ASSIGNED,
    CANCELLED,
    RULES,
    WAITING,
    code_of,
    match_of,
    paused,
    queues_by_matchmaker,
    status,
    submit,
    waiting_ids,
)

POOLS = [f"pool{number}" for number in range(6)]
LISTED = {"pools": {pool: {} for pool in POOLS}}
RESUME_SECONDS = 3


@pytest.fixture
def director(serve, redis):
    return lambda config=None: serve({"redis": redis.url, "mode": "director"} | (config or {}))


@pytest.fixture
def matchmaker(serve, redis):
    return lambda config=None: serve({"redis": redis.url, "mode": "matchmaker"} | (config or {}))


def await_shares(node, shares):
    """Waits until the matchmakers hold this many queues each, and returns who holds which."""

    def settled():
        held = queues_by_matchmaker(node)
        return sorted(map(len, held.values())) == sorted(shares) and held

    return wait_until(settled, f"shares of {shares}")


def play_everywhere(node, tag, size=2):
    """Fills one match in each pool, and returns those."""
    groups = {pool: [f"{tag}-{pool}-{seat}" for seat in range(size)] for pool in POOLS}
    node.call("SubmitTickets", {"tickets": [{"id": each, "pool": pool} for pool in POOLS for each in groups[pool]]})
    matches = [match_of(node, ids[0]) for ids in groups.values()]
    assert [sorted(match["ticketIds"]) for match in matches] == list(groups.values())
    return matches


def test_a_ticket_can_be_handled_through_any_director(director, matchmaker):
    first, second, third = director(), director(), director()
    matchmaker()
    submit(first, "a")
    watch = second.stream("WatchTicket", {"id": "a"})
    assert watch.next()["state"] == WAITING
    assert code_of(third, "SubmitTicket", {"id": "again", "players": [{"id": "a"}]}) == "ALREADY_EXISTS"
    submit(second, "b")
    match = third.stream("StreamMatches").next()
    for node, assignment in [(first, "won"), (second, "lost")]:
        results = node.call("AckMatches", {"matches": [{"id": match["id"], "assignment": assignment}]})["results"]
        assert results == [{"id": match["id"], "assignment": "won"}]
    *_, last = iter(watch.next, None)
    assert (last["state"], last["match"]["assignment"]) == (ASSIGNED, "won")


def test_tickets_wait_for_a_matchmaker_and_a_matchmaker_takes_no_calls(director, matchmaker):
    node = director()
    submit(node, "a", "b")
    assert waiting_ids(node) == ["a", "b"]
    assert code_of(matchmaker(), "SubmitTicket", {"id": "c"}) == "UNIMPLEMENTED"
    assert sorted(match_of(node, "a")["ticketIds"]) == ["a", "b"]


def test_each_match_goes_to_one_reader_among_those_of_all_directors(director, matchmaker):
    # A long lease, so that a busy machine does not make a director pass for dead and lose its claims.
    nodes = [director(LISTED | {"leaseSeconds": 60}) for _ in range(2)]
    matchmaker(), matchmaker()
    streams = [node.stream("StreamMatches", {"ackSeconds": 3600, "maxInFlight": 60}) for node in nodes]
    tickets = [{"id": f"t{number}", "pool": POOLS[number % 6]} for number in range(240)]
    for index, node in enumerate(nodes):
        node.call("SubmitTickets", {"tickets": tickets[120 * index : 120 * (index + 1)]})
    matches = [stream.next() for stream in streams for _ in range(60)]
    assert sorted(each for match in matches for each in match["ticketIds"]) == sorted(each["id"] for each in tickets)


def test_the_claims_of_a_dead_director_go_out_again_without_waiting_for_their_time(director, matchmaker):
    doomed, survivor = director(), director()
    matchmaker()
    submit(doomed, "a", "b")
    match = doomed.stream("StreamMatches", {"ackSeconds": 3600}).next()
    stream = survivor.stream("StreamMatches")
    doomed.kill()
    assert stream.next() == tried(match, 2)


def test_a_player_in_the_pools_of_several_matchmakers_is_matched_once(director, matchmaker):
    node = director(LISTED)
    matchmaker(), matchmaker(), matchmaker()
    await_shares(node, [2, 2, 2])
    players = [f"p{number}" for number in range(60)]
    tickets = [{"id": f"{each}/{pool}", "pool": pool, "players": [{"id": each}]} for each in players for pool in POOLS]
    node.call("SubmitTickets", {"tickets": tickets})
    stream, matches = node.stream("StreamMatches"), {}
    wait_until(lambda: matches.setdefault((match := stream.next())["id"], match) and len(matches) == 30)
    matched = {each for match in matches.values() for each in match["ticketIds"]}
    assert sorted(each.split("/")[0] for each in matched) == sorted(players)
    node.call("AckMatches", {"matches": [{"id": match_id} for match_id in matches]})
    for ticket in tickets:
        assert status(node, ticket["id"])["state"] == (ASSIGNED if ticket["id"] in matched else CANCELLED)


def test_queues_spread_over_matchmakers_as_they_come_and_go(director, matchmaker):
    node, running = director(LISTED), []
    for shares in ([6], [3, 3], [2, 2, 2]):
        running.append(matchmaker())
        held = await_shares(node, shares)
        assert sorted(queue for queues in held.values() for queue in queues) == POOLS
        play_everywhere(node, f"up{len(shares)}")
    for shares in ([3, 3], [6]):
        running.pop(0).kill()
        await_shares(node, shares)
        play_everywhere(node, f"down{len(shares)}")


@pytest.mark.parametrize("settings", [{}, {"gatherSeconds": 1.8}], ids=["adaptive", "gathering during the lease"])
@pytest.mark.alone
def test_a_dead_matchmaker_s_pools_resume_within_three_seconds(director, matchmaker, settings):
    node, doomed, _ = director({"pools": dict.fromkeys(POOLS, settings)}), matchmaker(), matchmaker()
    await_shares(node, [3, 3])
    doomed.kill()
    died = time.monotonic()
    play_everywhere(node, "after")
    assert time.monotonic() - died < RESUME_SECONDS


def test_a_matchmaker_that_is_stopped_hands_over_without_waiting_for_its_lease(director, matchmaker):
    node, leaving, _ = director(LISTED), matchmaker({"leaseSeconds": 3600}), matchmaker()
    await_shares(node, [3, 3])
    leaving.process.terminate()
    assert leaving.process.wait(30) == 0
    play_everywhere(node, "after")


@pytest.mark.alone
def test_a_matchmaker_paused_past_its_lease_undoes_nothing_and_gets_a_share_again(director, matchmaker):
    node, sleeper, _ = director(LISTED), matchmaker({"leaseSeconds": 0.5}), matchmaker()
    await_shares(node, [3, 3])
    with paused(sleeper.process):
        matches = play_everywhere(node, "paused")
        await_shares(node, [6])
    await_shares(node, [3, 3])
    play_everywhere(node, "resumed")
    assert [match_of(node, match["ticketIds"][0]) for match in matches] == matches
    wait_until(lambda: node.call("GetStats")["undeliveredMatches"] == 12, "exactly twelve matches")


def test_partitions_of_one_pool_spread_over_matchmakers_and_never_mix(director, matchmaker):
    node, regions = director({"pools": {"hot": {"partitionBy": "region"}}}), ["asia", "eu", "us"]
    matchmaker(), matchmaker()
    for seat in (1, 2):
        for region in regions:
            submit(node, f"{region}{seat}", pool="hot", attributes={"region": region})
        submit(node, f"none{seat}", pool="hot")
    for name in [*regions, "none"]:
        assert sorted(match_of(node, f"{name}1")["ticketIds"]) == [f"{name}1", f"{name}2"]
    # A partition is listed only while it has tickets.
    for region in regions:
        submit(node, f"{region}3", pool="hot", attributes={"region": region})
    held = await_shares(node, [2, 2])
    assert sorted(queue for queues in held.values() for queue in queues) == ["hot", "hot/asia", "hot/eu", "hot/us"]
    wait_until(lambda: node.call("GetPool", {"name": "hot"})["stats"].get("matches"), "the partitions' figures")


@pytest.mark.parametrize(
    ("call", "request_"),
    [
        ("UpdateTicket", {"id": "us", "attributes": {"region": "eu"}}),
        ("PutPool", {"name": "hot", "settings": {}}),
        ("PutPool", {"name": "hot", "settings": {"partitionBy": "mode"}}),
    ],
)
def test_waiting_tickets_move_when_their_partition_changes(director, matchmaker, call, request_):
    node = director({"pools": {"hot": {"partitionBy": "region"}}})
    matchmaker(), matchmaker()
    for region in ("eu", "us"):
        submit(node, region, pool="hot", attributes={"region": region, "mode": "ranked"})
    await_shares(node, [1, 2])
    assert waiting_ids(node, "hot") == ["eu", "us"]
    node.call(call, request_)
    assert sorted(match_of(node, "eu")["ticketIds"]) == ["eu", "us"]


def test_settings_put_through_one_director_reach_every_node(director, matchmaker):
    first, second = director(LISTED), director(LISTED)
    matchmaker(), matchmaker()
    await_shares(first, [3, 3])
    for pool in POOLS:
        first.call("PutPool", {"name": pool, "settings": {"matchSize": 3}})
    wait_until(lambda: second.call("GetPool", {"name": POOLS[-1]})["settings"] == {"matchSize": 3}, "the settings")
    play_everywhere(second, "trio", size=3)
    assert director(LISTED).call("GetPool", {"name": POOLS[0]})["source"] == "SOURCE_ADMIN"


def await_running(node, version):
    def running():
        return {pool.get("rules", {}).get("runningVersion") for pool in node.call("ListPools")["pools"]}

    wait_until(lambda: running() == {version}, "every pool to run the rules")


def test_pushed_rules_reach_every_matchmaker_and_those_that_come_later(director, matchmaker):
    first, second = director(LISTED), director(LISTED)
    early = [matchmaker(), matchmaker()]
    await_shares(first, [3, 3])
    module = base64.b64encode((RULES / "crossplay.wasm").read_bytes()).decode()
    (version,) = {first.call("PutRules", {"pool": pool, "module": module})["version"] for pool in POOLS}
    await_running(second, version)
    assert {match["rulesVersion"] for match in play_everywhere(second, "early")} == {version}
    for node in [first, *early]:
        node.kill()
    matchmaker()
    assert {match["rulesVersion"] for match in play_everywhere(second, "late")} == {version}


def test_a_director_s_files_reach_matchmakers_that_have_none(director, matchmaker, redis):
    node = director({"defaultPool": {"rules": str(RULES / "crossplay.wasm")}})
    matchmaker(), matchmaker()
    assert all(match["rulesVersion"] for match in play_everywhere(node, "duo"))
    node.write_config({"redis": redis.url, "mode": "director", "defaultPool": {"matchSize": 3}})
    wait_until(lambda: node.call("GetPool", {"name": POOLS[0]})["settings"] == {"matchSize": 3}, "the reload")
    assert not any(match.get("rulesVersion") for match in play_everywhere(node, "trio", size=3))


def footprint(redis):
    """All that grows with use, but for the feed. A pool's totals, changes and samples go by time, and are left out."""

    def lasting(command, key, *arguments):
        names = redis.cli(command, f"{{matchwright}}:{key}", *arguments).splitlines()
        return str(sum(name[0] not in "afh" for name in names))

    tallies = int(redis.cli("hget", "{matchwright}:lengths", "tallies") or 0)
    listings, lists = (
        int(redis.cli(*size)) for size in [("zcard", "{matchwright}:listings"), ("hlen", "{matchwright}:lengths")]
    )
    assert tallies <= len(POOLS)
    due = lasting("zrange", "due", 0, -1)
    return [redis.cli("dbsize"), lasting("hkeys", "records"), str(listings - tallies), str(lists - bool(tallies)), due]


@pytest.mark.alone
def test_redis_returns_to_its_floor_after_tickets_end_and_nodes_die(director, matchmaker, redis):
    config = LISTED | {"retainSeconds": 0.2}
    doomed = [director(config), matchmaker(config)]
    play_everywhere(doomed[0], "first")
    # Seven keys. In four lists: two nodes, the leader's lease, six pool records, and a lease and a report for each
    # listed pool.
    floor = ["7", "21", "21", "4", "2"]

    tickets = [
        {"id": f"{number}/{pool}", "pool": pool, "players": [{"id": f"p{number}"}], "maxAgeSeconds": 1}
        for number in range(201)
        for pool in POOLS[number % 5 :][:2]
    ]
    doomed[0].call("SubmitTickets", {"tickets": tickets})
    doomed[0].call("OpenBackfill", {"pool": POOLS[0], "teams": [{"players": [{"id": "host"}]}], "keepAliveSeconds": 1})
    doomed[0].stream("StreamMatches", {"ackSeconds": 3600}).next()
    assert int(footprint(redis)[1]) > 400
    for node in doomed:
        node.kill()

    node, _ = director(config), matchmaker(config)
    stream = node.stream("StreamMatches")

    def drained():
        try:
            while True:
                node.call("AckMatches", {"matches": [{"id": stream.next(timeout=0.1)["id"]}]})
        except queue.Empty:
            return footprint(redis) == floor

    wait_until(drained, "Redis to return to its floor")
    # The feed keeps a few seconds of changes, and by then those are only heartbeats.
    wait_until(lambda: int(redis.cli("memory", "usage", "{matchwright}:feed", "samples", 0)) < 20_000, "a short feed")


def test_every_node_takes_the_time_from_redis(serve, redis, stack):
    shared = {"redis": stack.enter_context(Proxy(redis.port, seconds_behind=3_600)).url}
    director = serve(shared | {"mode": "director", "defaultPool": {"gatherSeconds": 0}})
    serve(shared | {"mode": "matchmaker"})
    before = time.time()
    submitted = [director.call("SubmitTicket", {"id": id})["submitTime"] for id in "ab"]
    [recent] = wait_until(lambda: director.call("GetPool", {"name": "default"}).get("recentMatches"), "the match")
    for moment in [*submitted, recent["formTime"]]:
        assert before - 1 < seconds(moment) + 3_600 < time.time() + 1
