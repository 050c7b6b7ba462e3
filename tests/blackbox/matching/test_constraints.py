"""Rules about a whole match: what they let play, how they are explained, and which are refused."""

import pytest
from games.cases import RULES, STRATEGIES, backfill, crowd, describe, match, player, prompt, refused, simulate, submit
from harness import calls, matchwright
from harness.simulations import write_config

TWO_A_SIDE = {"teams": [{"name": "red", "size": 2}, {"name": "blue", "size": 2}]}
THREE_A_SIDE = {"teams": [{"name": "red", "size": 3}, {"name": "blue", "size": 3}]}
ON_CONSOLE = {"attribute": "platform", "oneOf": ["console"]}
ONE_CONSOLE = {"name": "one console", "measure": "count", "where": ON_CONSOLE, "over": "eachTeam", "max": 1}
ONE_LANGUAGE = {"measure": "distinct", "attribute": "language", "max": 1}
CLOSE = {"measure": "spread", "attribute": "skill", "max": 100}
COUNT = {"measure": "count"}

under_every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def play(folder, pool, events, strategy="queueOrder"):
    return [describe(line) for line in simulate(folder, {"game": prompt(strategy) | pool}, events)]


def timeline(lines):
    return [
        refused(line["at"], line["refused"]) if "refused" in line else match(line["at"], " ".join(line["tickets"]))
        for line in lines
    ]


def ruled_by(*constraints):
    return {"constraints": list(constraints)}


@under_every_strategy
def test_console_players_at_the_head_of_the_queue_are_shared_out_one_per_team(tmp_path, strategy):
    events = [submit(0, f"console{n}", platform="console") for n in range(12)]
    events += [submit(0, f"pc{n}", platform="pc") for n in range(58)]
    matches = play(tmp_path, {"teams": [{"count": 2, "size": 5}]} | ruled_by(ONE_CONSOLE), events, strategy)
    assert len(matches) == 7
    assert max(sum("console" in name for name in team) for one in matches for team in one["teams"]) == 1


@pytest.mark.parametrize(
    ("measure", "values", "expected"),
    [
        ("count", [1, "x", None, 4], 3),
        ("sum", [1, 2, None, 10], 13),
        ("mean", [1, 2, None, 12], 5),
        ("median", [1, 2, 5, 100], 3.5),
        ("min", [3, -2, None, 9], -2),
        ("max", [3, -2, None, 9], 9),
        ("spread", [3, -2, None, 9], 11),
        ("distinct", ["a", ["a", "b"], None, "c"], 3),
        ("common", [["a", "b", "c"], ["a", "b"], ["b", "a"], ["a", "b", "d"]], 2),
        ("common", [["a"], ["a"], ["a"], None], 0),
    ],
)
def test_a_measure_has_the_value_that_the_manual_defines(tmp_path, measure, values, expected):
    exactly = {"measure": measure, "attribute": "x", "min": expected, "max": expected}
    pools = {"exactly": ruled_by(exactly), "otherwise": ruled_by({"not": exactly})}
    events = [
        submit(0, f"{pool}{n}", pool=pool, **({} if value is None else {"x": value}))
        for pool in pools
        for n, value in enumerate(values)
    ]
    # An empty default lets in a player who has no value.
    common = {"matchSize": 4} | ({} if measure == "count" else {"attributeDefaults": {"x": []}})
    lines = simulate(tmp_path, {name: common | pool for name, pool in pools.items()}, events)
    assert [line["match"]["pool"] for line in lines] == ["exactly"]


CASES = {
    "a bound includes its end": (
        ruled_by(CLOSE),
        [submit(0, "a", skill=0), submit(1, "b", skill=201), submit(2, "c", skill=100)],
        [match(2, "a c")],
    ),
    "a player who lacks the attribute is refused": (
        ruled_by(CLOSE),
        [submit(0, "a", skill=500), submit(1, "b")],
        [refused(1, "b")],
    ),
    "under an empty default, a player who lacks the attribute is not measured": (
        ruled_by(CLOSE) | {"attributeDefaults": {"skill": []}},
        [submit(0, "a", skill=500), submit(1, "b")],
        [match(1, "a b")],
    ),
    "a default stands in for a missing attribute": (
        ruled_by(CLOSE) | {"attributeDefaults": {"skill": 1000}},
        [submit(0, "a", skill=500), submit(1, "b"), submit(2, "c", skill=1100)],
        [match(2, "b c")],
    ),
    "a count over each player demands an attribute": (
        ruled_by(COUNT | {"attribute": "rank", "over": "eachPlayer", "min": 1}),
        [submit(0, "a"), submit(1, "b", rank=1), submit(2, "c", rank=2)],
        [refused(0, "a"), match(2, "b c")],
    ),
    "even sides leave the odd player out": (
        {"teams": [{"count": 2, "size": 3, "minSize": 1}], "fillWaitSeconds": 10}
        | ruled_by(COUNT | {"over": "teamGap", "max": 0}),
        [submit(0, "duo", "d1", "d2"), submit(1, "a"), submit(20, "b")],
        [match(20, "duo a b")],
    ),
    "a trio faces a trio": (
        THREE_A_SIDE | ruled_by({"measure": "max", "attribute": "$partySize", "over": "teamGap", "max": 0}),
        [submit(0, "x", "x1", "x2", "x3"), submit(1, "duo", "d1", "d2"), submit(1, "a"), submit(2, "y", *"pqr")],
        [match(2, "x y")],
    ),
    "a bound may be another team's measure": (
        {"teams": [{"name": "hunter", "size": 1}, {"name": "prey", "size": 2}]}
        | ruled_by(
            {"measure": "min", "attribute": "skill", "team": ["hunter"]}
            | {"min": {"measure": "max", "attribute": "skill", "team": ["prey"], "plus": 10}}
        ),
        [submit(0, "duo", "d1", "d2", skill=50), submit(1, "a", skill=59), submit(2, "b", skill=60)],
        [match(2, "duo b")],
    ),
    "a party may count at its best player's value": (
        {"matchSize": 3} | ruled_by(CLOSE | {"ofParty": "max"}),
        [
            submit(0, "duo", player("low", skill=0), player("high", skill=900)),
            submit(1, "a", skill=450),
            submit(2, "b", skill=1000),
        ],
        [match(2, "duo b")],
    ),
    "among counts an overlap with the players' ids": (
        ruled_by(
            {"measure": "distinct", "attribute": "rivals", "max": 0}
            | {"among": {"measure": "distinct", "attribute": "$playerId"}}
        ),
        [submit(0, "a", rivals=["b"]), submit(1, "b", rivals=[]), submit(2, "c", rivals=["a", "z"])],
        [match(2, "b c")],
    ),
    "any needs one of its constraints": (
        ruled_by({"any": [ONE_LANGUAGE, CLOSE]}),
        [
            submit(0, "a", language="de", skill=0),
            submit(1, "b", language="en", skill=500),
            submit(2, "c", language="de", skill=900),
            submit(3, "d", language="fr", skill=550),
        ],
        [match(2, "a c"), match(3, "b d")],
    ),
    "steps go by the newest ticket's wait": (
        ruled_by(CLOSE | {"relax": [{"afterSeconds": 30, "max": 200}]}),
        [submit(0, "a", skill=0), submit(10, "b", skill=200)],
        [match(40, "a b")],
    ),
    "steps go by the oldest ticket's wait if the pool says so": (
        ruled_by(CLOSE | {"relax": [{"afterSeconds": 30, "max": 200}, {"afterSeconds": 60, "drop": True}]})
        | {"relaxBy": "oldest"},
        [submit(0, "a", skill=0), submit(10, "b", skill=201)],
        [match(60, "a b")],
    ),
    "a game that is beyond a bound takes only those who make it no worse": (
        THREE_A_SIDE | ruled_by(ONE_CONSOLE),
        [
            backfill(0, "g", {"red": [player(name, platform="console") for name in "xy"], "blue": ["u", "v"]}),
            submit(1, "a", platform="console"),
            submit(2, "b", platform="console"),
            submit(3, "c", platform="pc"),
        ],
        [match(1, "a"), match(3, "c")],
    ),
    "a game that meets an any is held to it": (
        {"matchSize": 3} | ruled_by({"any": [ONE_LANGUAGE, CLOSE]}),
        [
            backfill(0, "g", [player("x", language="de", skill=0), player("y", language="de", skill=500)]),
            submit(1, "a", language="en", skill=0),
            submit(2, "b", language="de", skill=0),
        ],
        [match(2, "b")],
    ),
    "a game that does not meet an any is not held to it": (
        {"matchSize": 3} | ruled_by({"any": [ONE_LANGUAGE, CLOSE]}),
        [
            backfill(0, "g", [player("x", language="de", skill=0), player("y", language="fr", skill=500)]),
            submit(1, "a", language="en", skill=900),
        ],
        [match(1, "a")],
    ),
}


@under_every_strategy
@pytest.mark.parametrize("name", CASES)
def test_constraints_decide_who_plays_and_when(tmp_path, name, strategy):
    pool, events, expected = CASES[name]
    assert timeline(play(tmp_path, pool, events, strategy)) == expected


def test_a_constraint_outweighs_the_balance_of_teams(tmp_path):
    consoles = [submit(0, "best", platform="console", skill=40), submit(0, "worst", platform="console", skill=10)]
    events = [*consoles, submit(0, "good", skill=30), submit(0, "fair", skill=20)]
    [one] = play(tmp_path, TWO_A_SIDE | ruled_by(ONE_CONSOLE), events)
    assert one["teams"] == [["best", "fair"], ["good", "worst"]]


def test_a_modules_teams_are_held_to_the_constraints(tmp_path):
    # The draft puts the strongest player with the weakest.
    consoles = [submit(0, "best", platform="console", skill=40), submit(0, "worst", platform="console", skill=10)]
    events = [*consoles, submit(0, "good", skill=30), submit(0, "fair", skill=20), submit(5, "late", skill=5)]
    pool = TWO_A_SIDE | ruled_by(ONE_CONSOLE) | {"rules": str(RULES / "captains-draft.wasm")}
    [one] = play(tmp_path, pool, events)
    assert one["at"] == 5 and "captain" in one["roles"].values()
    assert ["best", "worst"] not in one["teams"]


def test_a_text_is_refused_where_a_measure_needs_a_number(tmp_path):
    [line] = play(tmp_path, ruled_by(CLOSE), crowd(0, "a", skill="high"))
    assert line["reason"].startswith('players[0].attributes.skill: is the text "high"')


def test_constraints_put_on_a_running_pool_apply_to_its_waiting_tickets(deploy):
    node = deploy({"defaultPool": calls.EAGER | ruled_by(CLOSE)})
    calls.submit(node, calls.ticket("low", skill=0), calls.ticket("high", skill=150))
    node.call("PutPool", {"name": "default", "settings": calls.EAGER | ruled_by(CLOSE | {"max": 150})})
    assert calls.members(calls.match_of(node, "low")) == ["high", "low"]
    assert node.call("GetPool", {"name": "default"})["settings"]["constraints"] == [CLOSE | {"max": 150}]


def test_an_explanation_names_the_constraint_with_its_bound_and_the_value_found(serve):
    node = serve({"defaultPool": TWO_A_SIDE | ruled_by(CLOSE, ONE_CONSOLE) | {"defaultSkill": 10}})
    calls.submit(node, *(calls.ticket(id, attributes={"platform": "console"}) for id in "abc"), "d")
    explanation = node.call("ExplainTicket", {"id": "a"})
    breach = explanation["breach"]
    assert explanation["prospect"] == "PROSPECT_NO_MATCH_EXISTS"
    assert (breach["constraint"], breach["max"], breach["value"]) == ("one console", 1, 2)
    assert f'breaks "one console": {breach["measure"]} is 2, and must be at most 1.' in explanation["summary"]


def test_an_explanation_counts_those_whom_a_constraint_rules_out_and_calls_it_by_its_path(serve):
    node = serve({"defaultPool": ruled_by({"not": ONE_LANGUAGE})})
    calls.submit(node, *(calls.ticket(id, attributes={"language": "de"}) for id in "abc"))
    explanation = node.call("ExplainTicket", {"id": "a"})
    assert [(one["kind"], one["candidates"]) for one in explanation["obstacles"]] == [("OBSTACLE_KIND_CONSTRAINT", 2)]
    assert (explanation["breach"]["constraint"], explanation["breach"]["negated"]) == ("constraints[0]", True)


def check_config(folder, constraints, status):
    return matchwright("config", "check", write_config(folder, TWO_A_SIDE | ruled_by(*constraints)), status=status)


def steps(*each):
    return CLOSE | {"relax": list(each)}


@pytest.mark.parametrize(
    ("constraint", "path", "reason"),
    [
        ({}, "", "needs a measure"),
        (COUNT, "", "needs min, max or both"),
        ({"measure": "mean", "max": 1}, ".attribute", "is missing"),
        (CLOSE | {"attribute": "$partysize"}, ".attribute", "did you mean $partySize?"),
        (CLOSE | {"attribute": "$roles"}, ".attribute", "holds no number"),
        (CLOSE | {"attribute": "$latencyMs"}, ".attribute", "has only a max"),
        (COUNT | {"ofParty": "max", "max": 4}, ".ofParty", "needs an attribute"),
        (CLOSE | {"over": "eachSide"}, ".over", "eachTeam"),
        (CLOSE | {"over": "teamGap", "team": ["red"]}, ".over", "two teams or more"),
        (CLOSE | {"team": ["green"]}, ".team", '["red", "blue"]'),
        (CLOSE | {"where": {"attribute": "skill", "within": 1}}, ".where", "tests one player"),
        (CLOSE | {"max": True}, ".max", "must be a number, or a measure"),
        (CLOSE | {"max": {"mesure": "count"}}, ".max.mesure", "did you mean measure?"),
        (CLOSE | {"max": COUNT | {"over": "eachTeam"}}, ".max.over", "gives many values"),
        (CLOSE | {"among": {"measure": "common", "attribute": "maps"}}, ".among", "only with the measure distinct"),
        (CLOSE | {"any": [CLOSE]}, ".any", "write two constraints"),
        (steps({"afterSeconds": 5}), ".relax[0]", "needs min, max or drop"),
        (steps({"afterSeconds": 5, "max": 200}, {"afterSeconds": 5, "max": 300}), ".relax[1].afterSeconds", "later"),
        ({"not": steps({"afterSeconds": 5, "drop": True})}, ".not.relax[0].drop", "under a not"),
        (CLOSE | {"min": 101}, ".min", "above max 100"),
        (CLOSE | {"max": -1}, "", "never below 0"),
        (COUNT | {"min": 5}, "", "never above 4"),
        (COUNT | {"over": "eachTeam", "max": 1}, "", "never below 2"),
        (ONE_LANGUAGE | {"min": 1.2, "max": 1.8}, "", "whole number"),
        ({"not": COUNT | {"min": 1}}, "", "every match meets"),
        ({"any": [COUNT | {"min": 9}, COUNT | {"max": 1}]}, "", "none of the alternatives"),
    ],
)
def test_a_malformed_or_unmeetable_constraint_is_refused_with_its_path_and_reason(tmp_path, constraint, path, reason):
    error = check_config(tmp_path, [ONE_CONSOLE, constraint], status=1).stderr
    assert f"defaultPool.constraints[1]{path}: " in error and reason in error


def test_constraints_that_contradict_each_other_are_refused_unless_a_step_resolves_it(tmp_path):
    far = {"measure": "spread", "attribute": "skill", "min": 200}
    assert "at least 200 and at most 100" in check_config(tmp_path, [CLOSE, far], status=1).stderr
    assert "is valid" in check_config(tmp_path, [steps({"afterSeconds": 5, "max": 200}), far], status=0).stdout


@pytest.mark.parametrize(
    "constraints",
    [
        [CLOSE | {"ofParty": "union"}],
        [COUNT | {"attribute": "rank", "over": "eachPlayer", "min": 2}],
        [ONE_CONSOLE | {"min": 1}, COUNT | {"where": ON_CONSOLE, "max": 1}],
    ],
    ids=["a union of numbers", "two in one player", "one on each team and one in all"],
)
def test_a_constraint_whose_parts_do_not_fit_together_is_refused(tmp_path, constraints):
    assert f"defaultPool.constraints[{len(constraints) - 1}]" in check_config(tmp_path, constraints, status=1).stderr


def nested(depth):
    return CLOSE if depth == 1 else {"all": [nested(depth - 1)]}


@pytest.mark.parametrize(
    ("limit", "constraints"),
    [
        (256, lambda count: [CLOSE] * count),
        (8, lambda depth: [nested(depth)]),
        (64, lambda count: [CLOSE | {"attribute": f"a{n}"} for n in range(count)]),
    ],
    ids=["constraints", "depth", "measures"],
)
def test_constraints_may_reach_each_limit_and_not_pass_it(tmp_path, limit, constraints):
    assert "is valid" in check_config(tmp_path, constraints(limit), status=0).stdout
    assert f"the limit is {limit}" in check_config(tmp_path, constraints(limit + 1), status=1).stderr
