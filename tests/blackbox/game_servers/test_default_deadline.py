"""The time after which a match that nobody acknowledges is released. No status has it, so it is read from Redis."""

import time

import pytest
from harness import wait_until
from harness.calls import match_of
from harness.deliveries import new_pool, queue_up
from harness.webhook_backend import Reply


@pytest.fixture
def node(serve, redis, allocators):
    return serve({"redis": redis.url, "allocators": allocators})


def seconds_left(redis, match):
    due = redis.cli("zscore", "{matchwright}:due", "m" + match["id"])
    return float(due) / 1e6 - time.time() if due else None


def test_a_match_has_a_minute_unless_its_pool_says_otherwise(node, redis):
    pools = [new_pool(node, **settings) for settings in [{}, {"assignWithinSeconds": 600}, {"assignWithinSeconds": 0}]]
    left = [seconds_left(redis, match_of(node, queue_up(node, pool)[0])) for pool in pools]
    assert left == [pytest.approx(60, abs=15), pytest.approx(600, abs=15), None]


def test_the_default_minute_starts_after_the_five_that_a_202_is_promised(node, redis, backend):
    pool = new_pool(node, allocator="main")
    backend.script(pool, Reply(202))
    formed = match_of(node, queue_up(node, pool)[0])
    wait_until(lambda: seconds_left(redis, formed) > 280, "the five minutes", timeout=10)
    assert seconds_left(redis, formed) <= 360
