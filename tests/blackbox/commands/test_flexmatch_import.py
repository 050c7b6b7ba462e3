"""`config import flexmatch`: the imported pool makes the matches that the rule set allows, or the import fails."""

import json

import pytest
from games.cases import player, replay, submit
from harness import matchwright

ATTRIBUTES = [
    {"name": "rating", "type": "number", "default": 100},
    {"name": "mode", "type": "string", "default": "casual"},
    {"name": "tags", "type": "string_list", "default": []},
    {"name": "maps", "type": "string_number_map", "default": {"dust": 1}},
]


def team(name, least, most=None, **fields):
    return {"name": name, "minPlayers": least, "maxPlayers": most or least} | fields


def rule_set(*rules, **fields):
    """One against one, unless `teams` says otherwise."""
    teams = [team("north", 1), team("south", 1)]
    return {"ruleLanguageVersion": "1.0", "playerAttributes": ATTRIBUTES, "teams": teams, "rules": rules} | fields


def of(teams, attribute="rating"):
    return f"teams[{teams}].players.attributes[{attribute}]"


def everyones(attribute="rating"):
    return f"flatten({of('*', attribute)})"


def rule(kind, measured=None, name="Rule", **fields):
    return {"name": name, "type": kind} | ({"measurements": [measured]} if measured else {}) | fields


def expansion(target, *steps):
    return {"target": target, "steps": [{"waitTimeSeconds": wait, "value": value} for wait, value in steps]}


def imported(source, status=0):
    text = source if isinstance(source, str) else json.dumps(source)
    return matchwright("config", "import", "flexmatch", "-", "--pool", "game", input=text, status=status)


def settings(source):
    return json.loads(imported(source).stdout)["pools"]["game"]


@pytest.fixture
def importing(tmp_path):
    """Imports a rule set, and returns a function that gives the matches of some events under it."""

    def importing(source):
        config = tmp_path / "config.json"
        config.write_text(imported(source).stdout)

        def play(events, refused=()):
            lines = replay(tmp_path, config, events)
            assert [line["refused"] for line in lines if "match" not in line] == list(refused)
            return [{"at": line["at"]} | line["match"] for line in lines if "match" in line]

        return play

    return importing


def solos(*players):
    return [submit(0, f"p{n}", **fields) for n, fields in enumerate(players)]


def having(attribute, *values):
    return solos(*({attribute: value} for value in values))


def times(matches):
    return [one["at"] for one in matches]


FAIR = rule("distance", f"avg({of('*')})", "Fair", referenceValue=f"avg({everyones()})", maxDistance=10)
SAME_MODE = rule("comparison", everyones("mode"), "SameMode", operation="=")
FAST = rule("latency", name="Fast", maxLatency=50)
FAIR_ONLY = solos({"mode": "a"}, {"mode": "b"})
SAME_MODE_ONLY = having("rating", 0, 100)
NEITHER = solos({"mode": "a", "rating": 0}, {"mode": "b", "rating": 100})


def compound(statement):
    return [FAIR, SAME_MODE, rule("compound", statement=statement)]


def overlap(reference, **counts):
    counting = {"operation": "reference_intersection_count", "referenceValue": reference}
    return [rule("collection", everyones("tags"), **counting, **counts)]


# Each is some rules, tickets that they let play, and tickets that they do not.
RULES = {
    "a distance from the average": ([FAIR], having("rating", 0, 20), having("rating", 0, 21)),
    "a default": ([FAIR], solos({}, {"rating": 120}), solos({}, {"rating": 121})),
    "a least distance": (
        [rule("distance", f"max({of('north')})", referenceValue=f"max({of('south')})", minDistance=5)],
        having("rating", 0, 5),
        having("rating", 0, 4),
    ),
    "a strict comparison": (
        [rule("comparison", of("north"), operation=">", referenceValue=f"max({of('south')})")],
        having("rating", 7, 8),
        having("rating", 7, 7),
    ),
    "all alike": ([SAME_MODE], having("mode", "a", "a"), FAIR_ONLY),
    "all different": ([SAME_MODE | {"operation": "!="}], FAIR_ONLY, having("mode", "a", "a")),
    "a key of a map": (
        [rule("comparison", f"{of('*', 'maps')}[dust]", operation=">=", referenceValue=1)],
        solos({}, {"maps": {"dust": 2}}),
        solos({}, {"maps": {"dust": 0}}),
    ),
    "an intersection": (
        [rule("collection", everyones("tags"), operation="intersection", minCount=2)],
        having("tags", ["a", "b"], ["c", "b", "a"]),
        having("tags", ["a", "b"], ["b", "c"]),
    ),
    "contains": (
        [rule("collection", everyones("tags"), operation="contains", referenceValue="healer", maxCount=1)],
        having("tags", ["healer"], ["tank"]),
        having("tags", ["healer"], ["tank", "healer"]),
    ),
    "a block list": (
        overlap("flatten(teams[*].players[playerId])", maxCount=0),
        having("tags", ["stranger"], []),
        having("tags", ["p1"], []),
    ),
    "a fixed list": (overlap(["a", "b"], minCount=1), having("tags", ["a"], ["b"]), having("tags", ["a"], ["c"])),
    "a batch distance": (
        [rule("batchDistance", batchAttribute="rating", maxDistance=5)],
        having("rating", 0, 5),
        having("rating", 0, 6),
    ),
    "a batch of one text": ([rule("batchDistance", batchAttribute="mode")], having("mode", "a", "a"), FAIR_ONLY),
    "a latency": ([FAST], having("latencyMs", {"eu": 50}, {"eu": 9}), having("latencyMs", {"eu": 51}, {"eu": 9})),
    "no latencies": ([FAST], having("latencyMs", {"eu": 9}, {"eu": 9}), solos({"latencyMs": {"eu": 9}}, {})),
    "or": (compound("or(Fair, SameMode)"), SAME_MODE_ONLY, NEITHER),
    "and, with not": (compound("and(Fair, not(SameMode))"), FAIR_ONLY, solos({}, {})),
    "xor, against both": (compound("xor(Fair, SameMode)"), FAIR_ONLY, solos({}, {})),
    "xor, against neither": (compound("xor(Fair, SameMode)"), SAME_MODE_ONLY, NEITHER),
}
# Of the forbidden tickets, those that break the rule in any company.
HOPELESS = {"a key of a map": ["p1"], "a fixed list": ["p1"], "a latency": ["p0"], "no latencies": ["p1"]}


@pytest.mark.parametrize("name", RULES)
def test_a_rule_keeps_its_meaning(importing, name):
    rules, allowed, forbidden = RULES[name]
    play = importing(rule_set(*rules))
    assert (len(play(allowed)), len(play(forbidden, refused=HOPELESS.get(name, [])))) == (1, 0)


def test_rules_keep_their_names():
    assert sorted(one["name"] for one in settings(rule_set(FAIR, SAME_MODE, FAST))["constraints"]) == [
        "Fair",
        "Fast",
        "SameMode",
    ]


def test_a_player_who_lacks_an_attribute_with_no_default_does_not_play(importing):
    play = importing(rule_set(playerAttributes=[{"name": "rating", "type": "number"}]))
    assert [one["ticketIds"] for one in play(solos({}, {"rating": 1}, {"rating": 2}), refused=["p0"])] == [["p1", "p2"]]


@pytest.mark.parametrize(("clock", "at"), [("newest", 38), ("oldest", 30)])
@pytest.mark.parametrize("target", ["rules[Fair].maxDistance", "teams[side].minPlayers"])
def test_an_expansion_goes_by_the_age_that_the_rule_set_selects(importing, target, clock, at):
    of_a_rule = target.startswith("rules")
    source = rule_set(
        FAIR,
        teams=[team("side", 1 if of_a_rule else 2, quantity=2)],
        expansions=[expansion(target, (30, 50 if of_a_rule else 1))],
        algorithm={"expansionAgeSelection": clock},
    )
    events = [submit(0, "a", rating=0), submit(8, "b", rating=100 if of_a_rule else 0)]
    assert times(importing(source)(events)) == [at]


@pytest.mark.parametrize(("clock", "at"), [("newest", 38), ("oldest", 30)])
def test_a_latency_limit_widens_by_the_clock_of_the_rule_set(importing, clock, at):
    steps = [expansion("rules[Fast].maxLatency", (30, 90))]
    source = rule_set(FAST, expansions=steps, algorithm={"expansionAgeSelection": clock})
    events = [submit(0, "far", latencyMs={"eu": 90}), submit(8, "near", latencyMs={"eu": 10})]
    assert times(importing(source)(events)) == [at]


@pytest.mark.parametrize(("latency", "rating", "count"), [(50, 900, 1), (51, 900, 0), (51, 100, 1)])
def test_a_latency_rule_may_be_part_of_a_compound(importing, latency, rating, count):
    source = rule_set(FAST, FAIR, rule("compound", statement="or(Fast, Fair)"))
    events = [submit(0, "a", latencyMs={"eu": 9}, rating=100), submit(0, "b", latencyMs={"eu": latency}, rating=rating)]
    assert len(importing(source)(events)) == count


@pytest.mark.parametrize(
    "unsuited",
    [
        rule("comparison", everyones(), operation="=", partyAggregation="union"),
        rule("distanceSort", sortAttribute="rating", sortDirection="ascending", partyAggregation="union"),
    ],
    ids=lambda unsuited: unsuited["type"],
)
def test_a_party_aggregation_that_sets_nothing_gets_a_notice(unsuited):
    assert 'notice: the partyAggregation union of "Rule" does not suit' in imported(rule_set(unsuited)).stderr


def test_a_sorts_party_aggregation_becomes_the_pools():
    near = rule("distanceSort", sortAttribute="rating", sortDirection="ascending", partyAggregation="max")
    assert settings(rule_set(near))["partyAttributes"] == {"rating": "max"}


@pytest.mark.parametrize(("fields", "rating"), [({}, 50), ({"partyAggregation": "max"}, 100)])
def test_a_batch_distance_takes_a_partys_mean_unless_the_rule_says_otherwise(importing, fields, rating):
    batch = rule("batchDistance", batchAttribute="rating", maxDistance=0, **fields)
    duo = submit(0, "duo", player("low", rating=0), player("high", rating=100))
    others = [submit(0, f"at{value}", rating=value) for value in (0, 50, 100)]
    [one] = importing(rule_set(batch, teams=[team("all", 3)]))([duo, *others])
    assert sorted(one["ticketIds"]) == [f"at{rating}", "duo"]


def test_teams_keep_their_names_and_may_differ_in_size(importing):
    [one] = importing(rule_set(teams=[team("side", 1, 4, quantity=2)]))([submit(0, "four", *"wxyz"), submit(0, "a")])
    assert [side["name"] for side in one["teams"]] == ["side_1", "side_2"]
    assert sorted(len(side["players"]) for side in one["teams"]) == [1, 4]


def test_a_large_match_starts_short_after_its_expansion(importing):
    source = rule_set(
        teams=[team("crowd", 180, 200)],
        algorithm={"strategy": "balanced", "balancedAttribute": "rating"},
        expansions=[expansion("teams[crowd].minPlayers", (20, 120))],
    )
    matches = importing(source)(having("rating", *range(320)))
    assert [(one["at"], len(one["ticketIds"])) for one in matches] == [(0, 200), (20, 120)]


def test_a_minimum_that_falls_to_one_still_gathers_those_who_come_in_the_meantime(importing):
    source = rule_set(teams=[team("crew", 5)], expansions=[expansion("teams[crew].minPlayers", (10, 3), (20, 1))])
    matches = importing(source)([submit(0, "a"), submit(4, "b"), submit(100, "c")])
    assert [(one["at"], one["ticketIds"]) for one in matches] == [(20, ["a", "b"]), (120, ["c"])]


def test_a_rule_set_for_one_player_gives_a_game_to_each_who_meets_its_rules(importing):
    play = importing(rule_set(FAST, teams=[team("runner", 1)]))
    matches = play(having("latencyMs", {"eu": 20}, {"eu": 80}, {"eu": 30}), refused=["p1"])
    assert [one["ticketIds"] for one in matches] == [["p0"], ["p2"]]


def test_an_intersection_of_texts_keeps_a_guild_from_facing_itself(importing):
    shared = f"count(set_intersection({of('*', 'mode')}))"
    play = importing(rule_set(rule("comparison", shared, operation="=", referenceValue=0)))
    assert [one["ticketIds"] for one in play(having("mode", "owls", "owls", "bats", "elks"))] == [
        ["p0", "p2"],
        ["p1", "p3"],
    ]


def test_a_comparison_takes_a_partys_mean_by_default(importing):
    play = importing(
        rule_set(rule("comparison", everyones(), operation=">=", referenceValue=50), teams=[team("all", 2)])
    )
    duos = [
        submit(0, name, player(f"{name}1", rating=0), player(f"{name}2", rating=best))
        for name, best in [("low", 98), ("even", 100)]
    ]
    assert [one["ticketIds"] for one in play(duos, refused=["low"])] == [["even"]]


def test_a_sort_rule_becomes_an_affinity_with_a_notice(importing):
    source = rule_set(rule("distanceSort", name="Near", sortAttribute="rating", sortDirection="ascending"))
    matches = importing(source)(having("rating", 0, 900, 10, 910))
    assert [one["ticketIds"] for one in matches] == [["p0", "p2"], ["p1", "p3"]]
    assert 'notice: the sort rule "Near" becomes an affinity' in imported(source).stderr


def test_a_file_is_taken_as_people_publish_it(tmp_path):
    published = """{ // One against one.
      "ruleLanguageVersion": "1.0", "ruleLanguageVersion": "1.0",
      "teams": [{"name": "side", "minPlayers": "2", "maxPlayers": 2, "quantity": "2"}],
      "playerAttributes": [{"name": "rating", "type": "number", "default": "100"}],
      "rules": [{"name": "Fair", "type": "distance", "maxDistance": "10", /* Not a list. */
                 "measurements": "avg(teams[*].players.attributes[rating])",
                 "referenceValue": "avg(flatten(teams[*].players.attributes[rating]))"},],
      "expansions": [{"target": "rules[Fair].maxDistance", "steps": [{"waitTimeSeconds": "5", "value": "20"}],
                      "target": "teams[side].minPlayers", "steps": [{"waitTimeSeconds": 9, "value": 1}]}]}"""
    steps = [expansion("rules[Fair].maxDistance", (5, 20)), expansion("teams[side].minPlayers", (9, 1))]
    clean = rule_set(FAIR, teams=[team("side", 2, quantity=2)], playerAttributes=ATTRIBUTES[:1], expansions=steps)
    (tmp_path / "set.json").write_bytes(published.replace("\n", "\r\n").encode("utf-8-sig"))
    done = matchwright("config", "import", "flexmatch", tmp_path / "set.json")
    assert json.loads(done.stdout) == {"pools": {"default": settings(clean)}}
    assert "an expansion has several targets" in done.stderr


def test_a_key_that_repeats_with_another_value_is_refused():
    text = json.dumps(rule_set(FAST)).replace('"maxLatency": 50', '"maxLatency": 50, "maxLatency": 90')
    assert "rules[0].maxLatency" in imported(text, status=1).stderr


@pytest.mark.parametrize(
    ("refused", "reason"),
    [
        (rule("distance", f"stddev({everyones()})", referenceValue=0, maxDistance=3), "stddev"),
        (rule("distance", f"median(sum({of('*')}))", referenceValue=0, maxDistance=3), "median of each team's sum"),
        (rule("distance", everyones(), referenceValue=f"avg({everyones()})", minDistance=3), "a fixed number"),
        (rule("distance", f"avg({everyones()}", referenceValue=0, maxDistance=3), "malformed"),
        (rule("comparison", everyones("level"), operation="="), '"level" is not among the playerAttributes'),
        (rule("comparison", of("west"), operation="="), 'no team "west"'),
        (rule("comparison", everyones(), operation="=", maxCount=1), "takes no maxCount"),
        (overlap(["a", "b"], minCount=2)[0], "a fixed list"),
        (rule("latency", maxLatency=50, maxDistance=10), "drop its maxDistance"),
        (rule("latency", maxLatency=50, partyAggregation="avg"), "drop its partyAggregation"),
        (rule("compound", statement="or(Fair, Missing)"), 'no rule "Missing"'),
        (rule("compound", statement="not(Rule)"), "comes back to it"),
        (rule("compound", statement="xor(Fair, Fair, Fair)"), "xor of two"),
        (rule("comparison", "count(teams[north].players)", operation=">=", referenceValue=2), "could ever meet"),
        (rule("lottery"), "must be one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else value["type"],
)
def test_a_rule_that_cannot_be_kept_fails_the_import_by_name(refused, reason):
    done = imported(rule_set(FAIR, refused), status=1)
    assert 'rules[1]: "Rule" cannot be imported: ' in done.stderr and reason in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"ruleLanguageVersion": "2.0"}, "ruleLanguageVersion"),
        ({"teams": []}, "teams"),
        ({"teams": [team("side", 3, 2)]}, "teams[0]"),
        (
            {"playerAttributes": [{"name": "rating", "type": "number", "default": "high"}]},
            "playerAttributes[0].default",
        ),
        ({"expansions": [expansion("rules[Gone].maxDistance", (5, 1))]}, "expansions[0].target"),
        ({"expansions": [expansion("rules[Fair].minDistance", (5, 1))]}, "expansions[0].target"),
    ],
)
def test_a_malformed_rule_set_is_refused_with_its_path(fields, path):
    assert f"line 1: {path}: " in imported(rule_set(FAIR, **fields), status=1).stderr
