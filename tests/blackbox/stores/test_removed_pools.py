"""What becomes of waiting tickets when their pool is removed."""

import pytest
from harness import wait_until
from harness.calls import EAGER, among, match_of, members, pass_a_round, reaches, state, submit, ticket
from harness.data_folder import stop
from harness.scrapes import Scrape
from harness.store_support import code_of

KEPT = {"defaultPool": None, "pools": {"kept": EAGER}}
REASON = "its pool was removed"


class Deployment:
    """Has the pools `kept` and `doomed`. The second is in the config or came through the Admin service."""

    def __init__(self, serve, redis, source, settings):
        self.source = source
        self.store = {"redis": redis.url, "mode": "director"} if redis else {"dataDir": "data"}
        listed = {"pools": KEPT["pools"] | {"doomed": settings}} if source == "config" else {}
        self.node = serve(self.store | KEPT | listed)
        self.matchmaker = serve(self.store | {"mode": "matchmaker"}) if redis else self.node
        if source == "admin":
            self.node.call("PutPool", {"name": "doomed", "settings": settings})

    def remove_pool(self):
        if self.source == "config":
            self.node.write_config(self.store | KEPT)
        else:
            self.node.call("DeletePool", {"name": "doomed"})
        wait_until(
            lambda: code_of(self.node, "SubmitTicket", among("late", "late", "doomed")) != "OK", "the pool to go"
        )

    def replace_matchmaker(self):
        """On Redis the new process is another node, which takes the queues over."""
        stop(self.matchmaker)
        self.matchmaker.start()

    def restart_on(self, config):
        nodes = dict.fromkeys([self.node, self.matchmaker])
        for node in nodes:
            stop(node)
        self.node.write_config(self.store | config)
        for node in nodes:
            node.start()


@pytest.fixture(params=["standalone", "redis"])
def deployment(request, serve):
    redis = request.getfixturevalue("redis") if request.param == "redis" else None
    return lambda source, **settings: Deployment(serve, redis, source, EAGER | settings)


def check_ended(node, id):
    assert reaches(node, id, "CANCELLED")["endReason"] == REASON


@pytest.mark.parametrize(("source", "settings"), [("config", {}), ("admin", {}), ("admin", {"partitionBy": "group"})])
def test_waiting_tickets_end_at_once_and_matched_ones_when_they_are_released(deployment, source, settings):
    cluster = deployment(source, matchSize=3, **settings)
    node, trio = cluster.node, ["a", "b", "c"]
    submit(node, among("nobody", "stranded", "doomed"), among("nobody", "bystander", "kept"))
    submit(node, *(among("trio", id, "doomed") for id in trio))
    first = match_of(node, "a")
    cluster.remove_pool()
    check_ended(node, "stranded")

    cluster.replace_matchmaker()
    assert (state(node, "bystander"), state(node, "a")) == ("WAITING", "MATCHED")
    node.call("ReleaseMatch", {"id": first["id"]})
    for id in trio:
        check_ended(node, id)

    node.call("PutPool", {"name": "doomed", "settings": EAGER})
    submit(node, *(ticket(f"{player}-again", "doomed", players=[{"id": player}]) for player in ("stranded", "a")))
    assert members(match_of(node, "a-again")) == ["a-again", "stranded-again"]


def test_tickets_end_if_their_pool_left_the_config_while_the_server_was_down(deployment):
    cluster = deployment("config", matchSize=200)
    node, ids = cluster.node, [f"t{number}" for number in range(150)]
    submit(node, *(ticket(id, "doomed") for id in ids))
    cluster.restart_on(KEPT)
    for id in ids:
        check_ended(node, id)


def test_tickets_of_a_removed_pool_end_though_there_is_a_default_pool(deployment):
    cluster = deployment("config", matchSize=200)
    node = cluster.node
    submit(node, ticket("novice", "doomed", 100), ticket("master", "doomed", 3000))
    cluster.restart_on({"defaultPool": EAGER})
    for id in ["novice", "master"]:
        check_ended(node, id)
    pass_a_round(node, "doomed")


def test_a_director_with_an_older_file_removes_no_pool_and_undoes_no_edit_and_is_reported(serve, redis):
    old = {"redis": redis.url, "pools": {"duel": {"maxAgeSeconds": 600}}}
    new = old | {"pools": {"duel": {"maxAgeSeconds": 900}, "event": EAGER}}
    first = serve(old)
    first.write_config(new)
    wait_until(lambda: code_of(first, "SubmitTicket", ticket("a", "event")) == "OK", "the reload")
    second = serve(old)

    def disagreements():
        return sorted(name for node in first.call("GetStats")["nodes"] for name in node.get("disagreeingPools", []))

    wait_until(lambda: disagreements() == ["duel", "event"], "the disagreement")
    wait_until(lambda: Scrape(first).value("disagreeing_directors") == 1, "the count")
    wait_until(lambda: any("WARN" in line and "event" in line for line in second.log().splitlines()), "a warning")
    assert second.call("GetPool", {"name": "duel"})["settings"] == new["pools"]["duel"]
    submit(second, ticket("b", "event"))
    assert members(match_of(second, "a")) == ["a", "b"]
    second.write_config(new)
    wait_until(lambda: disagreements() == [], "agreement")
