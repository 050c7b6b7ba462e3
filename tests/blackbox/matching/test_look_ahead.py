"""Teams, parties, look-ahead and strictness, judged from the simulator's events. `pytest -s` prints the figures."""

import itertools
import math
import random
import statistics
from collections import Counter

import pytest
from harness import ROOT, wait_until
from harness.calls import get, match_of, members, seconds, submit, ticket
from harness.simulations import FOUR_A_SIDE, LOOK_AHEAD, Run, arrival, crowd, replay, teams, timeline

# The hold outlasts the run, so a match is made only from a full window.
FULL_WINDOW = LOOK_AHEAD | {"lookAheadWaitSeconds": 1e6}
PAIRS = {"strategy": "lookAhead", "lookAheadWindow": 1, "lookAheadWaitSeconds": 60}
STRICT = {"strictMatchmakingMaxDisparity": 3}
MATCHES = 1500
SEEDS = [1, 2, 3]
each_strategy = pytest.mark.parametrize("strategy", ["queueOrder", "balanced", "lookAhead"])


def run(folder, settings, seed, strict_share=0.0):
    events = crowd(MATCHES * 8 + 3, seed, strict_share)
    return Run(events, replay(folder, settings, events))


def at_once(*skills):
    return [arrival(0, str(skill), skill) for skill in skills]


def lineups(folder, settings, events, *flags):
    return [sorted(teams(line["match"])) for line in replay(folder, settings, events, *flags)]


@pytest.mark.parametrize("seed", SEEDS)
def test_look_ahead_makes_closer_and_fairer_matches_than_first_come(tmp_path, seed):
    first_come = run(tmp_path, FOUR_A_SIDE | {"teamFormation": "snake", "gatherSeconds": 0}, seed)
    ahead = run(tmp_path, FULL_WINDOW, seed)
    for name, one in [("first come", first_come), ("look-ahead", ahead)]:
        print(f"\nseed {seed}, {name}: spread {one.spread():.2f}, gap {one.team_gap():.3f}, skips {one.most_skips()}")

    assert len(first_come.matches) == len(ahead.matches) == MATCHES
    # Eight draws from N(20, 6) have these figures whatever the server does, so they check the measuring itself.
    assert (first_come.spread(), first_come.team_gap()) == pytest.approx((5.40, 0.96), abs=0.12)
    assert ahead.spread() <= 4.20
    assert ahead.team_gap() <= 0.16
    assert ahead.most_skips() <= 5


@pytest.mark.parametrize("seed", SEEDS)
def test_strict_players_are_never_placed_past_their_limit_and_casual_ones_do_not_pay(tmp_path, seed):
    nobody_strict, tenth = run(tmp_path, FULL_WINDOW, seed), run(tmp_path, FULL_WINDOW, seed, 0.1)
    casual = tenth.arrived.keys() - tenth.strict
    waits = tenth.median_wait(casual), nobody_strict.median_wait(casual)
    print(f"\nseed {seed}: spread {tenth.spread():.2f}, casual median wait {waits[0]:.1f} s against {waits[1]:.1f} s")

    assert [match for match in tenth.matches if tenth.past_their_limit(match) or "strictUnmet" in match] == []
    assert len(tenth.strict & tenth.wait.keys()) > 0.9 * len(tenth.strict)
    assert tenth.spread() <= 4.3
    assert waits[0] == pytest.approx(waits[1], rel=0.2)


@each_strategy
def test_strictness_lapses_only_after_the_patience_and_the_match_says_for_whom(tmp_path, strategy):
    one = run(tmp_path, LOOK_AHEAD | STRICT | {"strategy": strategy, "strictPatienceSeconds": 600}, 1, 0.1)
    unmet = [one.past_their_limit(match) for match in one.matches]
    assert [sorted(match.get("strictUnmet", [])) for match in one.matches] == unmet
    assert min(one.wait[id] for ids in unmet for id in ids) >= 600 - 1e-6


@pytest.mark.parametrize("strict_share", [0.1, 0.5])
def test_without_a_hold_strict_players_never_wait_while_a_valid_match_exists(tmp_path, strict_share):
    events = crowd(1500, seed=10, strict_share=strict_share)
    one = Run(events, replay(tmp_path, LOOK_AHEAD | {"lookAheadWaitSeconds": 0}, events))
    matched_at = {id: at for at, ids in timeline(one.output) for id in ids}

    def could_play(ids):
        spans = [(one.skill[id], 3 if id in one.strict else math.inf) for id in ids]
        return any(sum(0 <= skill - lowest <= limit for skill, limit in spans) >= 8 for lowest, _ in spans)

    queue, missed = [], []
    for newcomer, at in one.arrived.items():
        queue = [id for id in [*queue, newcomer] if matched_at.get(id, math.inf) > at + 1e-4]
        missed += [at] * could_play(queue)
    assert missed == []


def test_each_match_is_the_one_that_the_documented_steps_choose(tmp_path):
    events = crowd(150 * 8 + 3, seed=4)
    skill, skips, window, expected = Run(events, []).skill, Counter(), [], []

    def deviation(values):
        mean = statistics.fmean(values)
        return sum((value - mean) ** 2 for value in values)

    def imbalance(ids):
        total = sum(skill[id] for id in ids)
        halves = (sum(skill[id] for id in team) for team in itertools.combinations(ids, 4))
        return min(deviation([half / 4, (total - half) / 4]) for half in halves)

    for newcomer in skill:
        window.append(newcomer)
        if len(window) < 11:
            continue
        mean = statistics.fmean(skill[id] for id in window)
        effective = {id: skill[id] + (mean - skill[id]) * min(1, skips[id] * 0.2) for id in window}
        due = {id for id in window if skips[id] >= 5}
        subsets = [ids for ids in itertools.combinations(window, 8) if due <= set(ids)]
        finalists = sorted((deviation([effective[id] for id in ids]), ids) for ids in subsets)[:5]
        _, chosen = min((spread + 0.25 * imbalance(ids), ids) for spread, ids in finalists)
        expected.append(sorted(chosen))
        window = [id for id in window if id not in chosen]
        skips.update(window)

    assert [ids for _, ids in timeline(replay(tmp_path, FULL_WINDOW, events))] == expected


def wants(**form):
    return {"requirements": [{"attribute": "skill"} | form]}


TIMELINES = {
    "the hold starts when a match is possible": (
        PAIRS,
        [arrival(0, "a", 10), arrival(100, "b", 30)],
        [(160, ["a", "b"])],
    ),
    "a full window ends the hold, and the outlier is left out": (
        PAIRS,
        [arrival(0, "a", 10), arrival(1, "b", 30), arrival(2, "c", 29)],
        [(2, ["b", "c"])],
    ),
    "a wait of zero means no hold": (
        PAIRS | {"lookAheadWaitSeconds": 0},
        [arrival(0, "a", 10), arrival(1, "b", 30), arrival(2, "c", 29)],
        [(1, ["a", "b"])],
    ),
    "the hold restarts after each match": (
        PAIRS | {"lookAheadWindow": 2},
        [arrival(0, "a", 10), arrival(0, "b", 30), arrival(50, "c", 11), arrival(50, "d", 35)],
        [(50, ["a", "c"]), (110, ["b", "d"])],
    ),
    "the hold is dropped when no match is possible any more": (
        PAIRS,
        [arrival(0, "a", 10), arrival(0, "b", 10), {"at": 50, "cancel": "b"}, arrival(55, "c", 10)],
        [(115, ["a", "c"])],
    ),
    "a ticket that cannot play does not fill the window": (
        PAIRS,
        [arrival(0, "stuck", 10, **wants(min=99)), arrival(1, "a", 10), arrival(2, "b", 30)],
        [(62, ["a", "b"])],
    ),
    "requirements outrank closeness": (
        PAIRS,
        [arrival(0, "a", 10, **wants(min=20)), arrival(0, "b", 11), arrival(0, "c", 30)],
        [(0, ["b", "c"])],
    ),
    "the window grows until it holds a match": (
        PAIRS | {"lookAheadWindow": 0},
        [arrival(0, id, skill, **wants(within=1)) for id, skill in [("a", 10), ("b", 30), ("c", 11), ("d", 31)]],
        [(0, ["a", "c"]), (0, ["b", "d"])],
    ),
    "a strict player takes a gap of exactly the limit, and any stronger company": (
        STRICT | {"gatherSeconds": 0},
        [arrival(0, "a", 23, strict=True), arrival(1, "b", 20), arrival(2, "c", 5, strict=True), arrival(3, "d", 50)],
        [(1, ["a", "b"]), (3, ["c", "d"])],
    ),
    "a strict player's own party does not count": (
        STRICT | {"gatherSeconds": 0, "matchSize": 3},
        [arrival(0, "party", 30, 5, strict=True), arrival(1, "weak", 26), arrival(2, "peer", 28)],
        [(2, ["party", "peer"])],
    ),
    "patience runs out with nothing else arriving": (
        STRICT | {"gatherSeconds": 0, "strictPatienceSeconds": 600},
        [arrival(0, "a", 30, strict=True), arrival(1, "b", 10)],
        [(600, ["a", "b"])],
    ),
}


@pytest.mark.parametrize(("settings", "events", "expected"), TIMELINES.values(), ids=TIMELINES)
def test_matches_come_when_and_as_the_settings_say(tmp_path, settings, events, expected):
    assert timeline(replay(tmp_path, settings, events)) == expected


@pytest.mark.parametrize(("rate", "skips"), [(0.2, 5), (0.5, 2), (1, 1)])
def test_an_outlier_plays_once_fully_nudged(tmp_path, rate, skips):
    events = [arrival(0, "star", 1000), *(arrival(at, f"p{at}-", 20) for at in range(1, 30))]
    matches = [ids for _, ids in timeline(replay(tmp_path, PAIRS | {"skipNudgeRate": rate}, events))]
    assert ["star" in ids for ids in matches].index(True) == skips


def test_the_steep_nudge_module_skips_players_less(tmp_path):
    events = crowd(2403, seed=5)
    flags = ["--rules", ROOT / "examples/rules/steep-nudge.wasm"]
    steep, usual = (Run(events, replay(tmp_path, FULL_WINDOW, events, *extra)) for extra in [flags, []])
    assert steep.most_skips() < usual.most_skips()


@each_strategy
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 7])
def test_snake_deals_equal_teams_back_and_forth(tmp_path, strategy, size):
    skills = list(range(20 * size, 0, -10))
    settings = {"teams": [{"count": 2, "size": size}], "teamFormation": "snake", "strategy": strategy}
    sides = [[str(skill) for rank, skill in enumerate(skills) if rank % 4 in ranks] for ranks in [(0, 3), (1, 2)]]
    events = at_once(*random.Random(size).sample(skills, len(skills)))
    assert lineups(tmp_path, settings, events) == [sorted(map(sorted, sides))]


@each_strategy
@pytest.mark.parametrize("sizes", [[4, 4], [1, 4], [3, 3, 3], [6, 6]], ids=str)
def test_optimal_teams_have_the_least_gap_of_any_split(tmp_path, strategy, sizes):
    events = crowd(20 * sum(sizes), seed=6)
    settings = {"teams": [{"size": size} for size in sizes], "strategy": strategy}
    one = Run(events, replay(tmp_path, settings, events))

    def splits(ids, sizes):
        for team in itertools.combinations(ids, sizes[0]):
            others = [id for id in ids if id not in team]
            yield from ([team, *split] for split in (splits(others, sizes[1:]) if others else [[]]))

    def gap(split):
        means = [sum(one.skill[id] for id in team) / len(team) for team in split]
        return max(means) - min(means)

    assert len(one.matches) == 20
    for match in one.matches:
        assert [len(team) for team in teams(match)] == sizes
        assert gap(teams(match)) == pytest.approx(min(map(gap, splits(match["ticketIds"], sizes))))


@each_strategy
def test_parties_that_cannot_be_packed_do_not_block_those_that_can(tmp_path, strategy):
    sizes = {"a": 3, "b": 3, "c": 2, "d": 1, "e": 2}
    events = [arrival(100 * turn, id, *[20] * size) for turn, (id, size) in enumerate(sizes.items())]
    settings = FOUR_A_SIDE | {"strategy": strategy}
    assert lineups(tmp_path, settings, events[:3]) == []
    assert lineups(tmp_path, settings, events) == [[["a", "a2", "a3", "d"], ["c", "c2", "e", "e2"]]]


@each_strategy
@pytest.mark.parametrize("formation", ["optimal", "snake"])
def test_a_party_is_never_split(tmp_path, strategy, formation):
    dice = random.Random(7)
    parties = {f"t{n}-": [dice.gauss(20, 6) for _ in range(dice.choice([1, 1, 1, 2, 3, 4]))] for n in range(600)}
    events = [arrival(at, id, *skills) for at, (id, skills) in enumerate(parties.items())]
    output = replay(tmp_path, FOUR_A_SIDE | {"strategy": strategy, "teamFormation": formation}, events)
    sides = [
        Counter(seat["ticketId"] for seat in team["players"]) for line in output for team in line["match"]["teams"]
    ]
    assert {side.total() for side in sides} == {4}
    assert all(seats == len(parties[id]) for side in sides for id, seats in side.items())
    assert sum(map(len, sides)) > 580


def test_skill_is_the_named_attribute_or_the_ordinal_or_the_default(tmp_path):
    people = {
        "named": {"mmr": 40, "mu": 0, "sigma": 0},
        "ordinal": {"mu": 60, "sigma": 10},
        "new": {},
        "low": {"mmr": 9},
    }
    events = [{"at": 0, "submit": {"id": id, "attributes": attributes}} for id, attributes in people.items()]
    settings = {
        # Teams of different shapes keep the order of the draft.
        "teams": [{"name": role, "roles": {role: 1}} for role in ["first", "second", "third", "fourth"]],
        "teamFormation": "snake",
        "skillAttribute": "mmr",
        "defaultSkill": 20,
    }
    (line,) = replay(tmp_path, settings, events)
    assert teams(line["match"]) == [["named"], ["ordinal"], ["new"], ["low"]]


def test_a_waiting_player_sees_when_the_hold_ends_and_is_matched_then(deploy):
    node = deploy(
        {"pools": {"patient": PAIRS | {"lookAheadWaitSeconds": 600}, "brisk": PAIRS | {"lookAheadWaitSeconds": 0.3}}}
    )
    anna, _ = submit(node, ticket("anna", "patient"), ticket("ben", "patient"))
    hold_end = wait_until(lambda: get(node, "anna").get("holdEndTime"), "the hold")
    assert 600 <= seconds(hold_end) - seconds(anna["submitTime"]) < 630
    submit(node, ticket("cleo", "brisk"), ticket("dan", "brisk"))
    assert members(match_of(node, "cleo")) == ["cleo", "dan"]
