"""Prometheus metrics, and other people's text in them, in the logs and in the simulator's report."""

import json
import re
from html.parser import HTMLParser

import pytest
from harness import ROOT, matchwright, wait_until
from harness.calls import EAGER, IDLE, acknowledge, match_of, pass_a_round, refusal, submit, ticket, to_lines
from harness.rules_guests import faulty
from harness.scrapes import Scrape, settles
from harness.web_calls import PROTOCOLS, web

AWKWARD = '<b>né</b> "quoted" \\ & }\nFORGED line\r\x1b[31m'
CROSSPLAY = EAGER | {"rules": str(ROOT / "examples/rules/crossplay.wasm")}


@pytest.fixture(params=["standalone", "redis"])
def nodes(request, serve):
    """Starts a config in each deployment, and returns the node that directs and the node that matches."""

    def nodes(config):
        if request.param == "standalone":
            return [serve(config)] * 2
        shared = {"redis": request.getfixturevalue("redis").url}
        return serve(config | shared | {"mode": "director"}), serve(shared | {"mode": "matchmaker"})

    return nodes


def test_the_figures_are_those_of_the_traffic(nodes):
    director, matchmaker = nodes({"pools": {"duel": CROSSPLAY, "idle": IDLE | {"partitionBy": "skill"}}})
    party = [{"id": f"friend-{number}"} for number in range(3)]
    submit(director, ticket("lone", "idle", 1), ticket("party", "idle", 2, players=party))
    # The hook is asked once for each two platforms.
    submit(director, *(ticket(f"t{number}", "duel", attributes={"platform": f"p{number}"}) for number in range(7)))
    acknowledge(director, match_of(director, "t0"))
    for protocol in PROTOCOLS:
        web(director).call("GetPreference", {"playerId": "p"}, protocol)
        web(director).call("CancelTicket", {"id": "nobody"}, protocol)
    refusal(director, "GetPreference", {})
    streams = [director.stream("WatchPool", {"pool": "idle"}) for _ in range(3)]

    settles(matchmaker, "matches_total", 3, pool="duel")
    settles(matchmaker, "waiting_tickets", 1, pool="duel")
    settles(matchmaker, "waiting_tickets", 2, pool="idle")
    settles(matchmaker, "waiting_players", 4, pool="idle")
    settles(director, "undelivered_matches", 2)
    settles(director, "open_streams", 3)
    calls, rounds = Scrape(director), Scrape(matchmaker)
    assert calls.value("calls_total", call="SubmitTickets", code="OK") == 2
    assert calls.value("calls_total", call="GetPreference", code="OK") == len(PROTOCOLS)
    assert calls.value("calls_total", call="GetPreference", code="INVALID_ARGUMENT") == 1
    assert calls.value("calls_total", call="CancelTicket", code="NOT_FOUND") == len(PROTOCOLS)
    assert calls.value("call_seconds_count", call="GetPreference") == len(PROTOCOLS) + 1
    assert (calls.value("store_up"), calls.value("calls_in_progress")) == (1, 0)
    assert rounds.value("ticket_wait_seconds_count", pool="duel") == 6
    assert 0 < rounds.value("ticket_wait_seconds_sum", pool="duel") < 6 * 30
    assert rounds.value("round_seconds_count", pool="duel") >= 1
    assert rounds.value("hook_calls_total", pool="duel", hook="requirements") >= 3
    assert rounds.value("hook_seconds_total", pool="duel", hook="requirements") > 0
    assert rounds.value("hook_failures_total") == 0
    if director is not matchmaker:
        assert calls.value("matches_total") == rounds.value("undelivered_matches") == 0

    for stream in streams:
        stream.close()
    director.call("CancelTicket", {"id": "party"})
    settles(director, "open_streams", 0)
    settles(matchmaker, "waiting_players", 1, pool="idle")
    # The gRPC client's, and the scrape's own.
    settles(director, "open_connections", 2)


def test_promtool_accepts_the_metrics_before_and_after_traffic(nodes):
    director, matchmaker = nodes({"pools": {"duel": CROSSPLAY}})
    Scrape(director).check_with_promtool()
    pass_a_round(director, "duel")
    settles(matchmaker, "matches_total", 1)
    for node in (director, matchmaker):
        Scrape(node).check_with_promtool()


def test_failing_hooks_and_rounds_cut_short_are_counted(serve):
    poisoned = faulty({"fault": "trap", "poisonOnly": True})
    node = serve({"pools": {"duel": poisoned, "brief": EAGER | {"maxRoundTickets": 2}}})
    submit(node, ticket("sound", "duel"), ticket("poisoned", "duel", attributes={"poison": 1}))
    submit(node, *(ticket(f"t{number}", "brief") for number in range(10)))
    settles(node, "matches_total", 5, pool="brief")
    wait_until(lambda: Scrape(node).value("held_tickets", pool="duel") >= 1, "a ticket to be set aside")
    assert Scrape(node).value("hook_failures_total", pool="duel", hook="requirements") >= 1
    assert Scrape(node).value("rounds_cut_short_total", pool="brief") >= 1


def test_a_pool_that_moves_to_another_matchmaker_is_counted_once(serve, redis):
    shared = {"redis": redis.url}
    director = serve(shared | {"mode": "director", "defaultPool": IDLE})
    matchmakers = [serve(shared | {"mode": "matchmaker"})]
    submit(director, *(ticket(f"t{number}", f"pool-{number % 12}") for number in range(36)))
    settles(matchmakers[0], "waiting_tickets", 36)
    matchmakers.append(serve(shared | {"mode": "matchmaker"}))

    def shared_out():
        counts = [Scrape(node).value("waiting_tickets") for node in matchmakers]
        return sum(counts) == 36 and all(counts)

    wait_until(shared_out, "the pools to be shared out")


def test_names_that_callers_make_up_add_no_labels(serve):
    node = serve({"defaultPool": IDLE, "pools": {"listed": IDLE | {"partitionBy": "skill"}}})
    submit(node, *(ticket(f"t{number}", f"made-up-{number}") for number in range(3000)))
    submit(node, "plain", *(ticket(f"p{number}", "listed", number) for number in range(50)))
    web(node).fetch("/matchwright.v1.Matchmaking/made-up", b"{}")
    settles(node, "waiting_tickets", 3051)
    scrape = Scrape(node)
    assert scrape.label_values("pool") == {"(other)", "default", "listed"}
    assert scrape.value("waiting_tickets", pool="(other)") == 3000
    assert "made-up" not in scrape.text


def test_listed_pools_past_a_thousand_share_a_label(serve):
    pools = {f"pool-{number}": IDLE for number in range(1020)}
    node = serve({"pools": pools, "defaultPool": None})
    submit(node, *(ticket(pool, pool) for pool in pools))
    settles(node, "waiting_tickets", 1020)
    assert len(Scrape(node).label_values("pool") - {"(other)"}) == 1000


def test_a_pool_s_name_stays_text_in_the_metrics(serve):
    node = serve({"pools": {AWKWARD: CROSSPLAY}})
    pass_a_round(node, AWKWARD)
    settles(node, "matches_total", 1, pool=AWKWARD)
    Scrape(node).check_with_promtool()


def log_of_awkward_text(serve, *arguments):
    """The log of a server to which a pool's name, a module's lines, its failure and a config's key bring AWKWARD."""
    talkative = faulty({"fault": "say", "lines": [["warn", AWKWARD], ["stderr", AWKWARD + "\n"]]})
    pools = {AWKWARD: talkative, "failing": faulty({"fault": "trap", "words": AWKWARD})}
    node = serve({"pools": pools}, arguments=arguments)
    submit(node, ticket(AWKWARD, AWKWARD), ticket("b", AWKWARD), ticket("c", "failing"), ticket("d", "failing"))
    match_of(node, "b")
    wait_until(lambda: "the rules failed" in node.log(), "the failure")
    node.write_config({"pools": pools | {"refusing": faulty({"refuse": AWKWARD})}})
    wait_until(lambda: "the module was refused" in node.log(), "the module's refusal")
    node.write_config({"pools": {AWKWARD: {AWKWARD: 1}}})
    wait_until(lambda: "the config was not reloaded" in node.log(), "the config's refusal")
    node.kill()
    return node.log_path.read_bytes().decode().removesuffix("\n").split("\n")


def test_other_people_s_text_cannot_forge_a_line_of_the_plain_log(serve):
    lines = log_of_awkward_text(serve)
    assert [line for line in lines if not re.fullmatch(r"\d{4}-\S+Z +[A-Z]+ [^\x00-\x1f]*", line)] == []
    assert any(r'text="<b>né</b> \"quoted\" \\ & }\nFORGED line' in line for line in lines)


def test_the_json_log_is_an_object_a_line_and_keeps_text_whole(serve):
    entries = [json.loads(line) for line in log_of_awkward_text(serve, "--log-json")]
    assert all(entry.keys() == {"timestamp", "level", "target", "fields"} for entry in entries)
    assert {"pool": AWKWARD, "text": AWKWARD} in [entry["fields"] for entry in entries if entry["target"] == "rules"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def test_other_people_s_text_adds_no_markup_to_the_simulator_s_report(tmp_path):
    def report(name):
        config, page = tmp_path / f"{name}.json", tmp_path / "report.html"
        config.write_text(json.dumps({"pools": {name: EAGER}}))
        tickets = [ticket(f"{name}{number}", name, number) for number in range(20)]
        tickets.append(ticket("refused", name, attributes={name: {}}))
        events = [{"at": at, "submit": one} for at, one in enumerate(tickets)]
        matchwright("simulate", "-", "--config", config, "--html", page, input=to_lines(events))
        return Page(page.read_text())

    name = "<img src=x> \"' id=x &amp;\n<!--"
    awkward = report(name)
    assert awkward.tags == report("plain").tags
    assert name in awkward.text
