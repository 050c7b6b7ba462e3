"""What a pool does where its settings say nothing."""

from collections import Counter

import pytest
from games.cases import RULES, STRATEGIES, backfill, crowd, describe, prompt, simulate, submit

each_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def play(folder, pool, events):
    return [describe(line) for line in simulate(folder, {"game": pool}, events)]


def timeline(folder, pool, events):
    return [(line["at"], " ".join(line["tickets"])) for line in play(folder, pool, events) if "tickets" in line]


@each_strategy
@pytest.mark.parametrize(
    ("pool", "at"),
    [
        ({"matchSize": 12, "minMatchSize": 2}, 30),
        ({"teams": [{"count": 2, "size": 6, "minSize": 1}]}, 30),
        ({"matchSize": 12, "minMatchSize": 2, "maxAgeSeconds": 24}, 12),
        ({"matchSize": 12, "minMatchSize": 3, "relax": [{"afterSeconds": 14, "minMatchSize": 2}]}, 14),
    ],
)
def test_a_short_match_waits_for_more_players(tmp_path, strategy, pool, at):
    events = [submit(2 * turn, name) for turn, name in enumerate("abcd")]
    assert timeline(tmp_path, prompt(strategy) | pool, events) == [(at, "a b c d")]


def test_the_default_fill_wait_does_not_outlast_a_tickets_own_age(tmp_path):
    events = [submit(0, "a", maxAgeSeconds=20), submit(1, "b", maxAgeSeconds=20)]
    assert [names for _, names in timeline(tmp_path, {"matchSize": 8, "minMatchSize": 2}, events)] == ["a b"]


@pytest.mark.parametrize(
    ("pool", "meet"),
    [
        ({}, True),
        ({"strategy": "balanced"}, True),
        ({"strategy": "lookAhead"}, False),
        ({"strictMatchmakingMaxDisparity": 39}, False),
        ({"ratings": {"ladder": "main"}}, False),
        ({"ratings": {"ladder": "main", "mu": 1500, "sigma": 500}}, True),
    ],
)
def test_strictness_applies_only_on_a_known_scale(tmp_path, pool, meet):
    events = [submit(0, "a", skill=1840, strict=True), submit(1, "b", skill=1800)]
    assert bool(timeline(tmp_path, pool, events)) == meet


@pytest.mark.parametrize(
    "pool", [{"ratings": {"ladder": "main"}}, {"affinities": [{"attribute": "skill", "margin": 60}]}], ids=str
)
def test_like_ratings_meet(tmp_path, pool):
    events = [submit(0, name, mu=mu, sigma=1) for name, mu in zip("abcd", [11, 52, 12, 50], strict=True)]
    assert sorted(names for _, names in timeline(tmp_path, pool, events)) == ["a c", "b d"]


def test_long_partition_values_that_differ_at_their_ends_stay_apart(tmp_path):
    events = [submit(0, name, room="r" * 100 + end) for name, end in zip("abc", "121", strict=True)]
    assert timeline(tmp_path, {"partitionBy": "room", "gatherSeconds": 0}, events) == [(0, "a c")]


@pytest.mark.parametrize(
    "hold",
    [{"strategy": "lookAhead"}, {"gatherSeconds": 50}, {"strategy": "balanced", "gatherSeconds": 50}],
    ids=str,
)
@pytest.mark.parametrize(("age", "at"), [(20, 19), (2, 1.5)])
def test_no_hold_outlasts_a_ticket(tmp_path, hold, age, at):
    events = [submit(0, "a"), submit(0, "b", maxAgeSeconds=age), submit(1, "c")]
    assert timeline(tmp_path, {"matchSize": 3} | hold, events) == [(at, "a b c")]


@each_strategy
@pytest.mark.parametrize("arrival", [8.9, 9.5], ids=["before the last call", "during it"])
def test_a_ticket_does_not_expire_while_its_only_opponent_gathers(tmp_path, strategy, arrival):
    events = [submit(0, "a", maxAgeSeconds=10), submit(arrival, "b")]
    assert timeline(tmp_path, {"strategy": strategy, "gatherSeconds": 5}, events) == [(max(9, arrival), "a b")]


@pytest.mark.parametrize(("near", "far"), [("oslo", "rome"), ("rome", "oslo")])
def test_a_tie_between_regions_goes_to_the_lower_total(tmp_path, near, far):
    events = [submit(0, "a", latencyMs={near: 80, far: 80}), submit(0, "b", latencyMs={near: 15, far: 60})]
    assert [line["region"] for line in play(tmp_path, {}, events)] == [near]


@each_strategy
def test_regular_opponents_each_get_both_sides_and_a_replay_gives_the_same(tmp_path, strategy):
    pool = prompt(strategy) | {"teams": [{"name": "attack", "size": 1}, {"name": "defence", "size": 1}]}
    events = [submit(10 * n, f"{name}{n}", name, skill=len(name)) for n in range(200) for name in ("jo", "maria")]
    matches = play(tmp_path, pool, events)
    assert 75 <= Counter(match["sides"]["jo"] for match in matches)["attack"] <= 125
    assert play(tmp_path, pool, events) == matches


def test_a_draft_gives_each_team_its_healer(tmp_path):
    pool = {"teams": [{"count": 2, "roles": {"healer": 1, "scout": 1}}], "rules": str(RULES / "captains-draft.wasm")}
    healers = [submit(0, "best", roles=["healer"], skill=90), submit(0, "worst", roles=["healer"], skill=10)]
    [match] = play(tmp_path, pool, healers + crowd(0, "x y", roles=["scout"], skill=50))
    assert match["sides"]["best"] != match["sides"]["worst"]
    assert match["roles"] == {"best": "healer", "worst": "healer", "x": "scout", "y": "scout"}


def test_a_backfill_keeps_a_roles_seat_once_its_open_seat_is_taken(tmp_path):
    pool = {"teams": [{"name": "crew", "size": 3, "roles": {"tank": 1, "healer": 1}}], "gatherSeconds": 0}
    healers = [submit(at, name, roles=["healer"]) for at, name in enumerate("abc", 1)]
    events = [backfill(0, "game", {"crew": []}), *healers, submit(4, "tank", roles=["tank"])]
    assert timeline(tmp_path, pool, events) == [(1, "a"), (2, "b"), (4, "tank")]
