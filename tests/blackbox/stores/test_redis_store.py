"""Reaching Redis in each of its shapes, and what callers see while it is down or full."""

import json
import re
import subprocess
import threading
import time

import pytest
from harness import Server, free_port, wait_until
from harness.store_support import (
    ASSIGNED,
    Cluster,
    Replicated,
    Sentinel,
    await_health,
    code_of,
    dead_address,
    health,
    info,
    match_of,
    paused,
    refusal_of,
    start_redis,
    status,
    submit,
    waiting_ids,
)

PASSWORD, ENCODED = "s3cret/@#:", "s3cret%2F%40%23%3A"
# Twice the time after which a silent Redis is taken to be down, and far less than any caller's deadline.
PROMPT_SECONDS = 4


@pytest.fixture
def refusal(tmp_path_factory):
    return lambda config, **options: refusal_of(Server(tmp_path_factory.mktemp("refused"), config, **options))


def play(node, name="t"):
    """Takes two tickets all the way, which uses every connection that a node makes."""
    ids = [f"{name}1", f"{name}2"]
    submit(node, *ids, pool=name)
    stream = node.stream("StreamMatches", {"pools": [name]})
    match = stream.next()
    assert sorted(match["ticketIds"]) == ids
    node.call("AckMatches", {"matches": [{"id": match["id"], "assignment": name}]})
    stream.close()
    assert status(node, ids[0])["state"] == ASSIGNED


def await_writes(node):
    wait_until(lambda: code_of(node, "SetPreference", {"playerId": "p", "strict": True}) == "OK", "writes to work")


LOGINS = {
    "password": {"redis": f"redis://:{ENCODED}@ADDRESS"},
    "user": {"redis": "redis://games:other@ADDRESS"},
    "valkey scheme": {"redis": "valkey://games:other@ADDRESS"},
    "CryMatch options": {
        "UseRedis": True,
        "RedisConfigurationOptions": f"ADDRESS,password={PASSWORD}",
        "MatchmakerMinGatherTime": 0.05,
    },
}


@pytest.fixture
def guarded(stack, tmp_path):
    # The rights that docs/deployment.md gives a user.
    user = ["games", "on", ">other", "~{matchwright}:*", "+@all", "-@dangerous", "+info"]
    return start_redis(stack, tmp_path / "redis", "--requirepass", PASSWORD, "--user", *user)


@pytest.mark.parametrize("login", LOGINS)
def test_a_node_logs_in_and_keeps_the_password_out_of_its_log(serve, guarded, login):
    node = serve(json.loads(json.dumps(LOGINS[login]).replace("ADDRESS", f"127.0.0.1:{guarded.port}")))
    play(node)
    assert "{matchwright}:records" in guarded.cli("--no-auth-warning", "-a", PASSWORD, "keys", "*")
    assert "s3cret" not in node.log()


@pytest.mark.parametrize("credentials", ["", ":mistaken@", "games:mistaken@"])
def test_a_wrong_or_missing_password_is_refused_and_not_shown(refusal, guarded, credentials):
    said = refusal({"redis": f"redis://{credentials}127.0.0.1:{guarded.port}"})
    assert f"127.0.0.1:{guarded.port}" in said and re.search("(?i)auth|password", said) and "mistaken" not in said


def test_a_redis_that_is_not_there_is_named_at_start(refusal):
    with dead_address() as address:
        assert f"cannot use Redis at {address}" in refusal({"redis": f"redis://{address}"})


def test_the_url_chooses_the_database(serve, redis):
    play(serve({"redis": f"{redis.url}/3"}))
    assert redis.cli("dbsize") == "0" and redis.cli("-n", 3, "dbsize") != "0"


def certify(folder, name, *options):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    command = ["openssl", "req", "-x509", *new_key, "-subj", f"/CN={name}", "-days", "2", "-out", certificate]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return certificate, key


def tls_redis(stack, folder, name):
    """Starts a Redis whose certificate is for `name`. Returns its URL and its authority's certificate."""
    (authority, authority_key), port = certify(folder, "authority"), free_port()
    leaf = ["-addext", f"subjectAltName={name}", "-addext", "basicConstraints=critical,CA:FALSE"]
    certificate, key = certify(folder, "redis", "-CA", authority, "-CAkey", authority_key, *leaf)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    start_redis(stack, folder / "redis", "--tls-port", port, "--requirepass", PASSWORD, *files)
    return f"rediss://:{ENCODED}@127.0.0.1:{port}", str(authority)


def test_a_node_reaches_redis_over_tls(serve, stack, tmp_path):
    url, authority = tls_redis(stack, tmp_path, "IP:127.0.0.1")
    play(serve({"redis": url}, env={"SSL_CERT_FILE": authority}))


def test_a_certificate_of_an_unknown_authority_is_refused(refusal, stack, tmp_path):
    url, _ = tls_redis(stack, tmp_path, "IP:127.0.0.1")
    stranger, _ = certify(tmp_path, "stranger")
    assert "certificate" in refusal({"redis": url}, env={"SSL_CERT_FILE": str(stranger)})


def test_a_certificate_for_another_name_is_refused(refusal, stack, tmp_path):
    url, authority = tls_redis(stack, tmp_path, "DNS:other.invalid")
    assert "certificate" in refusal({"redis": url}, env={"SSL_CERT_FILE": authority})


def test_namespaces_share_nothing(serve, redis):
    east, west = (serve({"redis": redis.url, "namespace": name}) for name in ("east", "west"))
    east.call("PutPool", {"name": "trio", "settings": {"matchSize": 3}})
    east.call("SetPreference", {"playerId": "p", "strict": True})
    submit(east, "same-id", "east-only")
    submit(west, "same-id", attributes={"differs": 1})
    assert sorted(match_of(east, "same-id")["ticketIds"]) == ["east-only", "same-id"]
    play(west, "trio")
    assert waiting_ids(west) == ["same-id"]
    assert code_of(west, "GetTicket", {"id": "east-only"}) == "NOT_FOUND"
    assert west.call("GetPreference", {"playerId": "p"}) == {"playerId": "p"}
    assert len(west.call("GetStats")["nodes"]) == 1
    assert {key.split(":")[0] for key in redis.cli("keys", "*").split()} == {"{east}", "{west}"}


def test_a_namespace_of_a_newer_format_is_refused_and_left_untouched(refusal, redis):
    redis.cli("set", "{matchwright}:format", 3)
    assert "use a newer release" in refusal({"redis": redis.url})
    assert (redis.cli("keys", "*"), redis.cli("get", "{matchwright}:format")) == ("{matchwright}:format", "3")


def test_an_eviction_policy_that_can_drop_tickets_draws_a_warning(serve, redis):
    assert "noeviction" not in serve({"redis": redis.url}).log()
    redis.cli("config", "set", "maxmemory-policy", "allkeys-lru")
    assert "noeviction" in serve({"redis": redis.url}).log()


def test_a_node_follows_sentinel_failovers_past_a_dead_sentinel(serve, stack, tmp_path):
    servers = Replicated(stack, tmp_path)
    address = stack.enter_context(dead_address())
    node = serve({"redis": servers.url.replace("//", f"//{address},")})
    submit(node, "early")
    servers.hold_writes()
    servers.fail_over()
    await_writes(node)
    submit(node, "late")
    assert sorted(match_of(node, "early")["ticketIds"]) == ["early", "late"]


def test_a_node_leaves_a_deposed_primary_that_still_takes_writes(serve, stack, tmp_path):
    servers = Replicated(stack, tmp_path)
    node = serve({"redis": servers.url})
    assert servers.sentinel.cli("sentinel", "failover", servers.SERVICE) == "OK"
    servers.await_promotion()
    wait_until(lambda: "connected to Redis again" in node.log(), "the node to move")
    await_writes(node)
    submit(node, "a")
    assert servers.primary.cli("hexists", "{matchwright}:records", "ta") == "1"


@pytest.mark.parametrize("own", [[], ["requirepass shared"]], ids=["no password", "the same password"])
def test_sentinels_have_the_servers_password_or_none(serve, stack, tmp_path, own):
    primary = start_redis(stack, tmp_path / "redis", "--requirepass", "shared")
    lines = [f"sentinel monitor games 127.0.0.1 {primary.port} 1", "sentinel auth-pass games shared", *own]
    sentinel = stack.enter_context(Sentinel(tmp_path, lines))
    play(serve({"redis": f"redis+sentinel://:shared@127.0.0.1:{sentinel.port}/games"}))


def test_a_service_that_the_sentinel_does_not_know_is_named(refusal, stack, tmp_path):
    assert "misspelt" in refusal({"redis": Replicated(stack, tmp_path).url.replace(Replicated.SERVICE, "misspelt")})


def test_namespaces_spread_over_a_cluster_and_follow_their_slots(serve, stack, tmp_path):
    cluster = Cluster(stack, tmp_path)
    # These hash to the first, second and third range of slots. Every node is given the first shard alone.
    nodes = {name: serve({"redis": cluster.nodes[0].url, "namespace": name}) for name in "bca"}
    for (name, node), shard in zip(nodes.items(), cluster.nodes, strict=True):
        play(node)
        assert cluster.holders(name) == [shard]
    submit(nodes["a"], "early")
    cluster.move("a", cluster.nodes[1])
    await_writes(nodes["a"])
    submit(nodes["a"], "late")
    assert sorted(match_of(nodes["a"], "early")["ticketIds"]) == ["early", "late"]
    assert cluster.holders("a") == [cluster.nodes[1]]


CALLS = {
    "SubmitTicket": {"id": "refused", "pool": "other"},
    "GetTicket": {"id": "early"},
    "UpdateTicket": {"id": "early"},
    "ListTickets": {"pool": "default"},
    "GetPreference": {"playerId": "p"},
    "ReleaseMatch": {"id": "unknown"},
    "PutPool": {"name": "other", "settings": {}},
}


def check_outage(director, matchmaker):
    for name, request in CALLS.items():
        started = time.monotonic()
        assert code_of(director, name, request) == "UNAVAILABLE", name
        assert time.monotonic() - started < PROMPT_SECONDS, name
    await_health(director, "NOT_SERVING")
    await_health(matchmaker, "NOT_SERVING")


@pytest.mark.parametrize("outage", ["killed", "silent"])
@pytest.mark.alone
def test_while_redis_is_down_calls_are_unavailable_promptly_and_a_reader_outlasts_it(serve, stack, tmp_path, outage):
    redis = start_redis(stack, tmp_path / "redis", "--appendonly", "yes", "--appendfsync", "always")
    director, matchmaker = (serve({"redis": redis.url, "mode": mode}) for mode in ("director", "matchmaker"))
    submit(director, "early")
    matches = director.stream("StreamMatches")
    assert (health(director), health(matchmaker)) == ("SERVING", "SERVING")
    if outage == "killed":
        redis.kill()
        check_outage(director, matchmaker)
        redis.start()
    else:
        with paused(redis.process):
            check_outage(director, matchmaker)
    await_health(director, "SERVING")
    await_health(matchmaker, "SERVING")
    submit(director, "late")
    assert sorted(matches.next()["ticketIds"]) == ["early", "late"]


def test_after_redis_comes_back_empty_the_pools_are_published_again(serve, redis):
    node = serve({"redis": redis.url, "defaultPool": None, "pools": {"duel": {}}})
    submit(node, "forgotten", pool="duel")
    redis.kill()
    await_health(node, "NOT_SERVING")
    redis.start()
    wait_until(lambda: redis.cli("hexists", "{matchwright}:records", "oduel") == "1", "the pool to be published")
    wait_until(lambda: code_of(node, "GetPool", {"name": "duel"}) == "OK", "the pool to be known")
    play(node, "duel")
    assert code_of(node, "GetTicket", {"id": "forgotten"}) == "NOT_FOUND"
    assert redis.cli("get", "{matchwright}:format") == "2"


def test_a_full_redis_turns_new_tickets_away_and_still_lets_old_ones_leave(serve, redis):
    node = serve({"redis": redis.url, "retainSeconds": 0.1, "defaultPool": {}, "pools": {"crowd": {"matchSize": 200}}})
    submit(node, "staying", "leaving", pool="crowd")
    redis.cli("config", "set", "maxmemory", int(info(redis, "used_memory")) // 2)
    assert code_of(node, "SubmitTicket", {"id": "refused", "pool": "crowd"}) == "UNAVAILABLE"
    await_health(node, "NOT_SERVING")
    node.call("CancelTicket", {"id": "leaving"})
    wait_until(lambda: code_of(node, "GetTicket", {"id": "leaving"}) == "NOT_FOUND", "the ticket to be removed")
    redis.cli("config", "set", "maxmemory", 0)
    await_health(node, "SERVING")
    assert waiting_ids(node, "crowd") == ["staying"]
    play(node)


def test_a_node_starts_while_redis_is_full_and_goes_on_removing_what_has_ended(serve, redis):
    node = serve({"redis": redis.url, "retainSeconds": 1})
    submit(node, "ended")
    node.call("CancelTicket", {"id": "ended"})
    node.kill()
    redis.cli("config", "set", "maxmemory", int(info(redis, "used_memory")) // 2)
    # A start that hangs would otherwise hang the test.
    watchdog = threading.Timer(30, lambda: node.process.kill())
    watchdog.start()
    node.start()
    watchdog.cancel()
    await_health(node, "NOT_SERVING")
    wait_until(lambda: code_of(node, "GetTicket", {"id": "ended"}) == "NOT_FOUND", "the ticket to be removed")
