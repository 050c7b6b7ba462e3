"""`match` and `simulate` put each ticket in the pool and partition that a server would."""

import json

import pytest
from harness import matchwright
from harness.calls import EAGER, from_lines, members, to_lines

POOLS = {"duel": EAGER, "trio": EAGER | {"matchSize": 3}, "modes": EAGER | {"partitionBy": "mode"}}


def tickets(ids, **fields):
    return [{"id": id} | fields for id in ids]


def write_config(folder, pools):
    (folder / "config.json").write_text(json.dumps({"pools": pools}))
    return folder / "config.json"


def formed(done):
    matches = (line.get("match", line) for line in from_lines(done.stdout))
    return sorted((match["pool"], "".join(members(match))) for match in matches)


@pytest.fixture(params=["match", "simulate"])
def run(request, tmp_path):
    def run(arrivals, *flags, **options):
        if request.param == "simulate":
            arrivals, flags = [{"at": 0, "submit": ticket} for ticket in arrivals], [*flags, "--events"]
        config = write_config(tmp_path, POOLS)
        return matchwright(request.param, "-", "--config", config, *flags, input=to_lines(arrivals), **options)

    return run


def test_each_ticket_is_matched_in_the_pool_that_it_names(run):
    arrivals = [{"id": id, "pool": "trio" if id in "ace" else "duel"} for id in "abcde"]
    assert formed(run(arrivals)) == [("duel", "bd"), ("trio", "ace")]


def test_partitions_never_mix(run):
    modes = {"a": "arena", "b": "siege", "c": "race", "d": "siege", "e": "arena"}
    arrivals = [{"id": id, "pool": "modes", "attributes": {"mode": mode}} for id, mode in modes.items()]
    assert formed(run(arrivals)) == [("modes", "ae"), ("modes", "bd")]


def test_the_pool_flag_is_for_the_tickets_that_name_none(run):
    done = run(tickets("abc") + tickets("de", pool="duel"), "--pool", "trio")
    assert (formed(done), done.stderr) == ([("duel", "de"), ("trio", "abc")], "")


def test_a_pool_flag_that_moves_no_ticket_is_named_as_unused(run):
    done = run(tickets("ab", pool="duel"), "--pool", "trio")
    assert formed(done) == [("duel", "ab")]
    assert '--pool "trio" is unused' in done.stderr


def test_a_pool_flag_that_the_config_lacks_is_refused(run):
    assert 'the config has no pool "Trio"' in run(tickets("abc"), "--pool", "Trio", status=1).stderr


@pytest.mark.parametrize(
    ("silent_share", "declining", "matches"),
    [(1, "", []), (0, "", [("duel", "ab"), ("duel", "cd")]), (0, "cd", [("duel", "ab")])],
    ids=["nobody answers", "all accept", "one match is accepted"],
)
def test_a_simulation_of_a_pool_that_pauses_ends(tmp_path, silent_share, declining, matches):
    config = write_config(tmp_path, {"duel": EAGER | {"acceptSeconds": 10, "maxUnassignedMatches": 1}})
    events = [{"at": at, "submit": {"id": id}} for at, id in enumerate("abcd")]
    events += [{"at": 5, "decline": id} for id in declining]
    flags = ["--config", config, "--events", "--silent-share", silent_share]
    assert formed(matchwright("simulate", "-", *flags, input=to_lines(events))) == matches
