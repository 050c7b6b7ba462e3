"""`matchwright load`. Its counts are checked against the server's, and its speed is not."""

import json
import re

import pytest
from harness import matchwright, wait_until
from harness.calls import EAGER, IDLE, match_of, state, submit
from harness.scrapes import Scrape

CONFIG = {"defaultPool": EAGER}


def load(node, *arguments):
    report = json.loads(matchwright("load", "--server", node.address, "--json", *arguments).stdout)
    assert 0 < report["p50Ms"] <= report["p90Ms"] <= report["p99Ms"] <= report["maxMs"] <= 1000 * report["seconds"]
    assert report["perSecond"] == pytest.approx(report["completed"] / report["seconds"])
    return report


def calls(node, name):
    return Scrape(node).value("calls_total", call=name, code="OK")


def test_it_stops_at_a_count_and_leaves_every_ticket_assigned_and_other_pools_alone(deploy):
    node = deploy(CONFIG)
    submit(node, "a", "b")
    match_of(node, "a")
    for runs in (1, 2):
        report = load(node, "--tickets", 400, "--callers", 16)
        assert (report["sent"], report["completed"], calls(node, "SubmitTicket")) == (400, 400, 400 * runs)
    wait_until(lambda: node.call("GetPool", {"name": "load-test"})["stats"].get("matches") == "400", "the figures")
    assert (node.call("GetStats")["undeliveredMatches"], state(node, "a")) == (1, "MATCHED")


def test_it_stops_at_a_time(serve):
    node = serve(CONFIG)
    report = load(node, "--seconds", 1, "--tickets", 20_000_000, "--callers", 1)
    assert calls(node, "SubmitTicket") == report["sent"] < 20_000_000
    assert report["completed"] == report["sent"] // 2 * 2


def test_a_rate_spreads_the_tickets_over_time(serve):
    node = serve(CONFIG)
    by_time, by_count = load(node, "--rate", 50, "--seconds", 2), load(node, "--rate", 20, "--tickets", 22)
    assert (by_time["sent"], by_count["sent"]) == (100, 22)
    assert by_time["seconds"] >= 99 / 50
    assert by_count["seconds"] >= 21 / 20


def test_health_checks_queue_no_tickets(serve):
    node = serve()
    report = load(node, "--health", "--tickets", 500)
    assert (report["sent"], report["completed"], calls(node, "Check"), calls(node, "SubmitTicket")) == (
        500,
        500,
        500,
        0,
    )


def test_it_reports_in_words_and_takes_a_pool_and_a_token(serve):
    node = serve({"pools": {"trio": EAGER | {"matchSize": 3}}, "tokens": {"frontend": ["frontend-secret"]}})
    command = ("load", "--server", node.address, "--tickets", 9, "--pool", "trio")
    counts, times = matchwright(*command, "--token", "frontend-secret").stdout.splitlines()
    assert re.fullmatch(r"9 of 9 tickets assigned in [\d.]+ s: \d+ a second", counts)
    assert re.fullmatch(r"ms to match: p50 [\d.]+, p90 [\d.]+, p99 [\d.]+, max [\d.]+", times)
    assert "Unauthenticated" in matchwright(*command, status=1).stderr


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"defaultPool": IDLE}, "no ticket was matched"),
        ({"defaultPool": IDLE | {"maxWaitingTickets": 3}}, "ResourceExhausted"),
    ],
)
def test_a_run_that_achieves_nothing_fails_and_says_why(serve, config, words):
    assert words in matchwright("load", "--server", serve(config).address, "--tickets", 10, status=1).stderr


def test_a_pool_that_the_server_lacks_is_made_for_the_run_and_removed(serve):
    node = serve({"pools": {"duel": {}}})
    assert "10 of 10 tickets assigned" in matchwright("load", "--server", node.address, "--tickets", 10).stdout
    wait_until(lambda: [pool["name"] for pool in node.call("ListPools")["pools"]] == ["duel"], "the pool to be removed")


def test_it_fails_when_there_is_no_server(serve):
    node = serve()
    node.kill()
    assert "cannot reach" in matchwright("load", "--server", node.address, status=1).stderr
