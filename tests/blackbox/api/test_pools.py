"""Pools: their settings from config.json and from the Admin service, and their figures."""

import json

import pytest
from harness import matchwright, wait_until
from harness.calls import (
    EAGER,
    IDLE,
    Code,
    among,
    get,
    match_of,
    members,
    pass_a_round,
    reaches,
    refusal,
    seconds,
    state,
    submit,
    ticket,
    waiting,
)

STRICT = {"strictMatchmakingMaxDisparity": 3}


def edit(node, **changes):
    """Changes top-level keys of a node's config.json."""
    node.write_config(json.loads(node.config_path.read_text()) | changes)


def in_force(node, name):
    pool = node.call("GetPool", {"name": name})
    return pool["source"].removeprefix("SOURCE_"), pool["settings"].get("matchSize")


def test_pools_match_side_by_side_each_at_its_own_size(deploy):
    sizes = {"duel": 2, "trio": 3, "squad": 10, "unlisted": 4}
    pools = {name: EAGER | {"matchSize": size} for name, size in sizes.items()}
    node = deploy({"defaultPool": pools.pop("unlisted"), "pools": pools | {"slow": {"gatherSeconds": 3600}}})
    submit(node, *(ticket(f"{pool}-{number}", pool) for number in range(61) for pool in ["slow", *sizes]))

    reader = node.stream("StreamMatches")
    matches = [reader.next() for size in sizes.values() for _ in range(60 // size)]
    for pool, size in sizes.items():
        expected = [sorted(f"{pool}-{first + seat}" for seat in range(size)) for first in range(0, 60, size)]
        assert sorted(members(match) for match in matches if match["pool"] == pool) == sorted(expected)
        assert waiting(node, pool) == [f"{pool}-60"]
    assert len(waiting(node, "slow")) == 61


@pytest.mark.alone
def test_a_pools_requirements_and_affinities_apply_to_each_ticket(deploy):
    wishes = {
        "requirements": [{"attribute": "skill", "within": 300}],
        "affinities": [{"attribute": "skill", "margin": 500}],
    }
    node = deploy({"defaultPool": {"gatherSeconds": 0.5} | wishes})
    submit(node, *(ticket(str(skill), skill=skill) for skill in [5000, 1000, 1250, 1010, 1500]))
    assert [members(match_of(node, id)) for id in ["1000", "1250"]] == [["1000", "1010"], ["1250", "1500"]]
    assert waiting(node) == ["5000"]


def test_an_edit_of_the_config_applies_to_the_tickets_that_wait(deploy):
    node = deploy({"pools": {"arena": {"matchSize": 5, "gatherSeconds": 3600}}})
    submitted = submit(node, *(ticket(id, "arena") for id in "abcd"))
    edit(node, pools={"arena": EAGER | {"matchSize": 3}})
    assert members(match_of(node, "a")) == ["a", "b", "c"]
    assert (waiting(node, "arena"), get(node, "d")["submitTime"]) == (["d"], submitted[3]["submitTime"])


def test_a_bad_edit_keeps_the_old_settings_and_logs_why(deploy):
    node = deploy({"pools": {"arena": EAGER | {"matchSize": 3}}})
    good = node.config_path.read_text()
    submit(node, among("friends", "anna", "arena"))
    for text, reason in [
        (good.replace('"matchSize": 3', '"matchSize": 1'), "pools.arena.matchSize"),
        (good.replace("matchSize", "matchSise"), "matchSise"),
        (good[:-10], "line 1: not JSON"),
        ("", "config.json"),
        (None, "config.json"),
    ]:
        seen = len(node.log())
        if text is None:
            node.config_path.unlink()
        else:
            node.config_path.write_text(text)
        wait_until(lambda seen=seen: "the old settings stay" in node.log()[seen:], f"a complaint about {text!r}")
        assert reason in node.log()[seen:]
        assert in_force(node, "arena") == ("FILE", 3)
    pass_a_round(node, "arena", 3)

    node.config_path.write_text(good.replace('"matchSize": 3', '"matchSize": 2'))
    submit(node, among("friends", "ben", "arena"))
    assert members(match_of(node, "anna")) == ["anna", "ben"]


def test_a_config_saved_by_rename_is_reloaded(serve):
    node = serve({"pools": {"arena": {"matchSize": 3}}})
    draft = node.folder / "config.json.tmp"
    draft.write_text(node.config_path.read_text().replace('"matchSize": 3', '"matchSize": 4'))
    draft.rename(node.config_path)
    wait_until(lambda: in_force(node, "arena") == ("FILE", 4), "the new size")


def test_a_change_that_takes_a_restart_is_logged_and_the_pools_still_reload(serve):
    node = serve()
    edit(node, retainSeconds=5, pools={"arena": {"matchSize": 4}})
    wait_until(lambda: in_force(node, "arena") == ("FILE", 4), "the new pool")
    assert "take a restart" in node.log()


def test_a_pool_that_leaves_the_file_ends_its_tickets_and_only_new_ones_fall_to_the_default_pool(deploy):
    node = deploy({"defaultPool": EAGER | {"matchSize": 2}, "pools": {"arena": IDLE}})
    submit(node, ticket("anna", "arena"), ticket("ben", "arena"))
    edit(node, pools={})
    assert {reaches(node, id, "CANCELLED")["endReason"] for id in ["anna", "ben"]} == {"its pool was removed"}
    assert in_force(node, "arena") == ("DEFAULT", 2)
    pass_a_round(node, "arena")


def test_a_renamed_pool_ends_its_tickets_and_frees_their_players(deploy):
    node = deploy({"pools": {"arena": IDLE}})
    submit(node, *(ticket(id, "arena") for id in "ab"))
    edit(node, pools={"Arena": EAGER})
    assert {reaches(node, id, "CANCELLED")["endReason"] for id in "ab"} == {"its pool was removed"}
    assert refusal(node, "SubmitTicket", ticket("c", "arena"))[0] == Code.NOT_FOUND
    submit(node, *(ticket(f"{id}2", "Arena", players=[{"id": id}]) for id in "ab"))
    assert members(match_of(node, "a2")) == ["a2", "b2"]


def test_a_file_that_lists_pools_refuses_other_names_and_suggests_the_nearest(serve):
    node = serve({"pools": {"squad": IDLE}})
    for typo in ["Squad", "squad ", "sqaud", "squads"]:
        code, words = refusal(node, "SubmitTicket", ticket("a", typo))
        assert code == Code.NOT_FOUND and 'did you mean "squad"' in words, words
    assert refusal(node, "SubmitTicket", {})[0] == Code.NOT_FOUND
    assert node.call("TicketSubmit", {"matchmakingPoolId": "Squad"})["status"] != "OK"


def test_admin_settings_override_the_file_until_they_are_deleted_or_its_entry_is_edited(deploy):
    node = deploy({"pools": {"arena": {"matchSize": 5}}})
    submit(node, *(ticket(id, "arena") for id in "abcd"))
    node.call("PutPool", {"name": "arena", "settings": EAGER | {"matchSize": 3}})
    assert members(match_of(node, "a")) == ["a", "b", "c"]

    edit(node, pools={"arena": {"matchSize": 5}, "sign": {"matchSize": 9}})
    wait_until(lambda: len(node.call("ListPools")["pools"]) == 2, "the reload")
    assert in_force(node, "arena") == ("ADMIN", 3)
    assert sorted(node.call("GetPool", {"name": "arena"})["overrides"]) == ["gatherSeconds", "matchSize"]
    node.call("DeletePool", {"name": "arena"})
    assert in_force(node, "arena") == ("FILE", 5)

    node.call("PutPool", {"name": "arena", "settings": IDLE})
    submit(node, ticket("e", "arena"))
    edit(node, pools={"arena": EAGER | {"matchSize": 2}})
    assert members(match_of(node, "d")) == ["d", "e"]
    assert in_force(node, "arena") == ("FILE", 2) and "overrides" not in node.call("GetPool", {"name": "arena"})
    assert refusal(node, "DeletePool", {"name": "arena"})[0] == Code.FAILED_PRECONDITION


def test_an_override_outlasts_a_restart_but_not_an_edit_made_while_the_server_was_down(deploy):
    node = deploy({"pools": {"kept": {"matchSize": 5}, "edited": {"matchSize": 5}}})
    for name in ["kept", "edited"]:
        node.call("PutPool", {"name": name, "settings": {"matchSize": 3}})
    node.kill()
    edit(node, pools={"kept": {"matchSize": 5}, "edited": {"matchSize": 6}})
    node.start()
    assert [in_force(node, name) for name in ["kept", "edited"]] == [("ADMIN", 3), ("FILE", 6)]


def test_set_pool_configuration_changes_the_size_alone_and_later_edits_still_apply(deploy):
    node = deploy({"pools": {"arena": {"matchSize": 5, "maxAgeSeconds": 600}}})

    def settings():
        return node.call("GetPool", {"name": "arena"})["settings"]

    assert node.call("SetPoolConfiguration", {"poolId": "arena", "matchSize": 3})["status"] == "OK"
    assert settings() == {"matchSize": 3, "maxAgeSeconds": 600}
    assert node.call("GetPool", {"name": "arena"})["overrides"] == ["matchSize"]
    edit(node, pools={"arena": {"matchSize": 5, "maxAgeSeconds": 700}})
    wait_until(lambda: settings() == {"matchSize": 3, "maxAgeSeconds": 700}, "the new age")
    edit(node, pools={"arena": {"matchSize": 6, "maxAgeSeconds": 700}})
    wait_until(lambda: in_force(node, "arena") == ("FILE", 6), "the new size")


def test_pool_put_names_the_keys_that_it_drops(serve):
    node = serve({"pools": {"arena": {"matchSize": 5, "maxAgeSeconds": 600, "partitionBy": "mode"}}})
    done = matchwright("pool", "put", "arena", '{"matchSize": 4}', "--server", node.address)
    assert all(key in done.stdout + done.stderr for key in ["maxAgeSeconds", "partitionBy"])


def test_changed_deadlines_reach_waiting_tickets_in_each_partition(deploy):
    pool = IDLE | {"partitionBy": "mode"}
    node = deploy({"pools": {"arena": pool | {"maxAgeSeconds": 600}}})
    submit(node, ticket("a", "arena", attributes={"mode": "x"}), ticket("own", "arena", maxAgeSeconds=900))

    def ages():
        statuses = [get(node, id) for id in ["a", "own"]]
        return [
            round(seconds(each["expireTime"]) - seconds(each["submitTime"])) if "expireTime" in each else None
            for each in statuses
        ]

    for change, wanted in [({"maxAgeSeconds": 3000}, [3000, 900]), ({}, [None, 900])]:
        node.call("PutPool", {"name": "arena", "settings": pool | change})
        wait_until(lambda wanted=wanted: ages() == wanted, f"the ages {wanted}")
    edit(node, pools={"arena": pool | {"keepAliveSeconds": 1}})
    # Reading a ticket would renew it.
    wait_until(lambda: waiting(node, "arena") == [], "the tickets to lapse")
    assert {state(node, id) for id in ["a", "own"]} == {"EXPIRED"}


def test_smaller_teams_end_the_parties_that_no_longer_fit_whether_waiting_or_released(deploy):
    node = deploy({"pools": {"arena": EAGER | {"teams": [{"count": 2, "size": 3}]}}})

    def party(id, size):
        return ticket(id, "arena", players=[{"id": f"{id}{seat}"} for seat in range(size)])

    submit(node, party("red", 3), party("blue", 3))
    formed = match_of(node, "red")
    submit(node, party("trio", 3), party("duo", 2))
    edit(node, pools={"arena": EAGER | {"teams": [{"count": 2, "size": 2}]}})
    assert "no longer fits" in reaches(node, "trio", "CANCELLED")["endReason"]
    assert [state(node, id) for id in ["duo", "red"]] == ["WAITING", "MATCHED"]
    node.call("ReleaseMatch", {"id": formed["id"]})
    assert "no longer fits" in reaches(node, "red", "CANCELLED")["endReason"]


def test_long_partition_values_meet_only_their_equals(deploy):
    node = deploy({"defaultPool": EAGER | {"partitionBy": "room"}})
    rooms = [start + end for start in ["x" * 64, "é" * 100] for end in ["", "a", "b"]]
    submit(node, *(ticket(f"{side}{n}", attributes={"room": room}) for side in "ab" for n, room in enumerate(rooms)))
    assert [members(match_of(node, f"a{n}")) for n in range(6)] == [[f"a{n}", f"b{n}"] for n in range(6)]


def test_a_crymatch_ticket_never_waits_in_a_pool_with_a_ready_check(deploy):
    node = deploy({"pools": {"arena": IDLE}})
    assert node.call("TicketSubmit", {"globalId": "early", "matchmakingPoolId": "arena"})["status"] == "OK"
    node.call("PutPool", {"name": "arena", "settings": IDLE | {"acceptSeconds": 10}})
    assert node.call("TicketSubmit", {"globalId": "late", "matchmakingPoolId": "arena"})["status"] == "BAD_REQUEST"
    assert "no longer fits" in reaches(node, "early", "CANCELLED")["endReason"]


def test_admin_opens_and_closes_a_pool_that_the_file_lacks(deploy):
    node = deploy({"defaultPool": None})
    node.call("PutPool", {"name": "event", "settings": EAGER})
    assert pass_a_round(node, "event")["pool"] == "event"
    node.call("DeletePool", {"name": "event"})
    for name, request in [("GetPool", {"name": "event"}), ("DeletePool", {"name": "event"}), ("SubmitTicket", {})]:
        assert refusal(node, name, request)[0] == Code.NOT_FOUND


def test_admin_cannot_name_a_file_for_the_server_to_read(serve):
    node = serve()
    code, message = refusal(node, "PutPool", {"name": "arena", "settings": {"rules": str(node.config_path)}})
    assert (code, message.split(":")[0]) == (Code.INVALID_ARGUMENT, "settings.rules")


def test_pools_are_listed_with_their_sources_and_figures(deploy):
    node = deploy({"defaultPool": IDLE, "pools": {"filed": EAGER}})
    node.call("PutPool", {"name": "put"})
    pass_a_round(node, "filed")
    submit(node, ticket("party", "used", players=[{"id": "anna"}, {"id": "ben"}]))

    def counts(stats):
        return [int(stats.get(name, 0)) for name in ["waitingTickets", "waitingPlayers", "matches", "matchedTickets"]]

    wait_until(lambda: counts(node.call("GetStats")["totals"]) == [1, 2, 1, 2], "the totals")
    assert [(pool["name"], pool["source"], counts(pool["stats"])) for pool in node.call("ListPools")["pools"]] == [
        ("filed", "SOURCE_FILE", [0, 0, 1, 2]),
        ("put", "SOURCE_ADMIN", [0, 0, 0, 0]),
        ("used", "SOURCE_DEFAULT", [1, 2, 0, 0]),
    ]
    assert {"filed", "used"} <= {queue for one in node.call("GetStats")["nodes"] for queue in one.get("queues", [])}


def test_a_stored_preference_applies_to_new_tickets_and_reaches_a_waiting_one(deploy):
    node = deploy({"defaultPool": EAGER | STRICT})
    assert node.call("GetPreference", {"playerId": "star"}) == {"playerId": "star"}
    node.call("SetPreference", {"playerId": "star", "strict": True})
    submit(node, ticket("star", skill=30), ticket("ace", skill=50))
    assert members(match_of(node, "star")) == ["ace", "star"]
    node.call("ReleaseMatch", {"id": match_of(node, "star")["id"], "dropTicketIds": ["ace"]})

    submit(node, ticket("novice", skill=26.9))
    pass_a_round(node)
    assert waiting(node) == ["star", "novice"]
    assert node.call("GetPreference", {"playerId": "star"})["strict"]
    node.call("SetPreference", {"playerId": "star", "strict": False})
    assert members(match_of(node, "star")) == ["novice", "star"]


def test_a_player_who_turns_strict_while_waiting_is_protected_unless_the_ticket_says_casual(deploy):
    node = deploy({"defaultPool": EAGER | STRICT})
    submit(node, ticket("star", "a", 30), ticket("easy", "b", 30, players=[{"id": "easy", "strict": False}]))
    for player, pool in [("star", "a"), ("easy", "b")]:
        node.call("SetPreference", {"playerId": player, "strict": True})
        submit(node, ticket(f"novice-{pool}", pool, 10))
        pass_a_round(node, pool)
    assert waiting(node, "a") == ["star", "novice-a"]
    assert members(match_of(node, "easy")) == ["easy", "novice-b"]


def test_a_pools_watcher_sees_its_players_its_hold_and_its_typical_wait(deploy):
    node = deploy({"defaultPool": {"strategy": "lookAhead", "lookAheadWindow": 2, "lookAheadWaitSeconds": 600}})
    watch = node.stream("WatchPool")
    submit(node, "a", "b")
    held = next(status for status in iter(watch.next, None) if "holdEndTime" in status)
    assert held == {"pool": "default", "waitingTickets": 2, "waitingPlayers": 2, "holdEndTime": held["holdEndTime"]}
    assert 600 <= seconds(held["holdEndTime"]) - seconds(get(node, "a")["submitTime"]) < 660
    submit(node, "c", "d")
    matched = next(status for status in iter(watch.next, None) if "typicalWaitSeconds" in status)
    assert 0 <= matched["typicalWaitSeconds"] < 60
