"""A Redis namespace of format 1 is raised to format 2, once no node of an earlier release runs on it."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Redis, Server, wait_until
from harness.calls import state
from harness.redis_wire import DUE, RECORDS, Connection
from harness.releases import FILE_POOLS, FIXTURES
from harness.store_support import refusal_of

FORMAT, POSITION, SECOND_DUE = "{matchwright}:format", "{matchwright}:position", DUE + "-2"
# Releases up to 0.2.0 start on this format, and refuse any other.
EARLIER_FORMAT = "1"
FAR_OFF = str(2**52)


@pytest.fixture
def earlier(request, stack, tmp_path):
    """A Redis as a release left it."""
    dump = FIXTURES / f"release-{getattr(request, 'param', '0.2.0')}/redis.rdb.gz"
    (tmp_path / "dump.rdb").write_bytes(gzip.decompress(dump.read_bytes()))
    redis = stack.enter_context(Redis(tmp_path))
    assert redis.cli("get", FORMAT) == EARLIER_FORMAT
    return redis


@pytest.mark.parametrize("earlier", ["0.1.0", "0.2.0"], indirect=True)
def test_the_due_times_become_one_set_under_a_format_that_earlier_releases_refuse(serve, earlier):
    earlier.cli("zadd", DUE, FAR_OFF, "tfirst")
    earlier.cli("zadd", SECOND_DUE, FAR_OFF, "hsecond")
    node = serve(FILE_POOLS | {"redis": earlier.url})
    assert (earlier.cli("get", FORMAT), earlier.cli("exists", SECOND_DUE)) == ("2", "0")
    assert earlier.cli("zmscore", DUE, "tfirst", "hsecond").split() == [FAR_OFF] * 2
    node.stop()
    assert state(node.start(), "skipped") == "WAITING"


def test_a_record_that_was_due_in_the_second_set_is_removed_on_time(serve, earlier):
    with Connection(earlier) as connection:
        lapsed = connection.ask("zrange", SECOND_DUE, 0, -1)
        assert lapsed and all(connection.ask("hmget", RECORDS, *lapsed))
        before = dict(zip(lapsed, connection.ask("zmscore", SECOND_DUE, *lapsed), strict=True))
        serve(FILE_POOLS | {"redis": earlier.url})
        seconds, _ = connection.ask("time")
        for key, due in before.items():
            if float(due) < int(seconds) * 1e6:
                wait_until(lambda key=key: not connection.ask("hexists", RECORDS, key), f"{key} to be removed")
            else:
                assert connection.ask("zscore", DUE, key)


def test_a_new_namespace_has_a_format_that_earlier_releases_refuse(serve, redis):
    node = serve(FILE_POOLS | {"redis": redis.url})
    wait_until(lambda: node.call("GetHistory", {"pool": "duel"}).get("samples"), "a sample")
    assert (redis.cli("get", FORMAT), redis.cli("exists", SECOND_DUE)) == ("2", "0")
    assert "h" in {key[0] for key in redis.cli("zrange", DUE, 0, -1).split()}


def test_a_node_does_not_start_while_one_of_an_earlier_release_writes(earlier, tmp_path_factory, stack):
    earlier.cli("zadd", SECOND_DUE, FAR_OFF, "hsecond")
    node, stopped = Server(tmp_path_factory.mktemp("node"), FILE_POOLS | {"redis": earlier.url}), threading.Event()

    def write_as_a_node_does():
        with Connection(earlier) as connection:
            while not stopped.wait(0.05):
                connection.ask("incr", POSITION)

    with ThreadPoolExecutor() as threads:
        threads.submit(write_as_a_node_does)
        try:
            said = refusal_of(node)
        finally:
            stopped.set()
    assert "nodes of an earlier release are running" in said
    assert (earlier.cli("get", FORMAT), earlier.cli("zscore", SECOND_DUE, "hsecond")) == (EARLIER_FORMAT, FAR_OFF)
    assert state(stack.enter_context(node), "skipped") == "WAITING"


def test_nodes_that_start_together_do_not_take_each_other_for_earlier_ones(earlier, tmp_path_factory, stack):
    nodes = [Server(tmp_path_factory.mktemp("node"), FILE_POOLS | {"redis": earlier.url}) for _ in range(3)]
    with ThreadPoolExecutor() as threads:
        started = list(threads.map(stack.enter_context, nodes))
    assert [state(node, "skipped") for node in started] == ["WAITING"] * 3
