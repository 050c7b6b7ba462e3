"""Every director sees each ending, and only the leader of that moment counts it."""

import pytest
from harness import wait_until
from harness.calls import IDLE, new_name, submit, ticket
from harness.redis_wire import RECORDS, Connection
from harness.scrapes import Scrape
from harness.store_support import code_of, paused


def counted_by(node):
    return Scrape(node).value("ended_tickets_total", state="cancelled")


def tally(node):
    return int(node.call("GetPool", {"name": "game"}).get("stats", {}).get("cancelledTickets", 0))


def end_tickets(*nodes):
    for node in nodes:
        submit(node, ticket(id := new_name(), "game"))
        node.call("CancelTicket", {"id": id})


def check_tally(nodes, count):
    wait_until(lambda: min(map(tally, nodes)) >= count, f"the tally to have {count} endings")
    assert {tally(node) for node in nodes} == {count}


def lease(redis):
    with Connection(redis) as connection:
        return connection.ask("hget", RECORDS, "lleader")


@pytest.fixture
def directors(serve, redis):
    """The leader, and one whose long lease lets it keep the lead once it has it."""
    config = {"redis": redis.url, "pools": {"game": IDLE}}
    first = serve(config)
    wait_until(lambda: lease(redis), "a leader")
    return first, serve(config | {"leaseSeconds": 60})


@pytest.mark.alone
def test_each_ending_is_counted_once_across_a_change_of_leader(directors, redis):
    first, second = directors
    end_tickets(*directors * 3)
    check_tally(directors, 6)
    assert (counted_by(first), counted_by(second)) == (6, 0)

    earlier = lease(redis)
    with paused(first.process):
        wait_until(lambda: lease(redis) != earlier, "the second to lead")
        end_tickets(second, second)
    wait_until(lambda: code_of(first, "SetPreference", {"playerId": "p", "strict": True}) == "OK", "the first to write")
    end_tickets(*directors * 3)
    check_tally(directors, 14)
    assert (counted_by(first), counted_by(second)) == (6, 8)


@pytest.mark.alone
def test_endings_are_counted_while_the_leader_is_dead_and_still_has_its_lease(directors):
    first, second = directors
    first.kill()
    end_tickets(*[second] * 5)
    check_tally([second], 5)
