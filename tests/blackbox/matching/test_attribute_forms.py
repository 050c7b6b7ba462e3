"""Attribute defaults, maps of numbers, and affinities for a text and for low latency."""

import pytest
from games.cases import describe, simulate, submit
from harness import calls, matchwright
from harness.simulations import write_config

NEAR_EU, NEAR_US = {"latencyMs": {"eu": 10, "us": 120}}, {"latencyMs": {"eu": 120, "us": 10}}
# Each is an affinity, and two kinds of player whom it tells apart.
PREFERENCES = {
    "a text": ({"attribute": "language"}, {"language": "de"}, {"language": "en"}),
    "a list": ({"attribute": "language"}, {"language": ["de", "nl"]}, {"language": ["en", "fr"]}),
    "a map's favourite": ({"attribute": "maps.$highest"}, {"maps": {"a": 9, "b": 1}}, {"maps": {"a": 1, "b": 9}}),
    "latency": ({"attribute": "$latencyMs", "margin": 200}, NEAR_EU, NEAR_US),
}


def pairs(folder, pool, *players):
    """The matches, as in "ac", and the refused tickets, as in "b refused"."""
    events = [submit(0, name, **fields) for name, fields in zip("abcd", players, strict=False)]
    lines = simulate(folder, {"game": {"gatherSeconds": 1} | pool}, events)
    return sorted(
        "".join(describe(line)["tickets"]) if "match" in line else f"{line['refused']} refused" for line in lines
    )


@pytest.mark.parametrize("name", PREFERENCES)
def test_an_affinity_prefers_the_like_and_forbids_nobody(tmp_path, name):
    affinity, one, other = PREFERENCES[name]
    assert pairs(tmp_path, {"affinities": [affinity]}, one, other, one, other) == ["ac", "bd"]
    assert pairs(tmp_path, {"affinities": [affinity]}, one, other) == ["ab"]


def test_a_hard_affinity_for_a_text_forbids_other_texts(tmp_path):
    pool = {"affinities": [{"attribute": "language", "hard": True}]}
    assert pairs(tmp_path, pool, {"language": "de"}, {"language": "en"}, {"language": ["fr", "en"]}) == ["bc"]


@pytest.mark.parametrize(
    "requirement",
    [
        {"attribute": "maps", "shared": True},
        {"attribute": "maps.dust", "min": 50},
        {"attribute": "maps.$lowest", "oneOf": ["nuke"]},
    ],
    ids=lambda requirement: requirement["attribute"],
)
def test_a_requirement_reads_the_parts_of_a_map(tmp_path, requirement):
    players = [{"maps": maps} for maps in ({"dust": 80, "nuke": 20}, {"mirage": 90}, {"dust": 50, "nuke": 0})]
    expected = ["ac"] if "shared" in requirement else ["ac", "b refused"]
    assert pairs(tmp_path, {"requirements": [requirement]}, *players) == expected


def test_a_map_comes_back_as_it_was_sent(deploy):
    node, attributes = deploy(), {"maps": {"dust": 80, "nuke": 20}}
    calls.submit(node, calls.ticket("a", attributes=attributes))
    assert calls.get(node, "a")["ticket"]["attributes"] == attributes


@pytest.mark.parametrize("use", [{"requirements": [{"attribute": "level", "within": 0}]}, {"partitionBy": "level"}])
def test_a_default_stands_in_for_a_missing_attribute(tmp_path, use):
    assert pairs(tmp_path, {"attributeDefaults": {"level": 5}} | use, {}, {"level": 9}, {"level": 5}) == ["ac"]


def test_a_tickets_map_replaces_the_whole_default_map(tmp_path):
    pool = {"attributeDefaults": {"maps": {"dust": 1}}, "requirements": [{"attribute": "maps.dust", "min": 1}]}
    assert pairs(tmp_path, pool, {}, {"maps": {"nuke": 1}}, {}) == ["ac", "b refused"]


def notices(folder, pool, **fields):
    events = calls.to_lines([submit(0, "a", **fields)])
    return matchwright("simulate", "-", "--config", write_config(folder, pool), "--events", input=events).stderr


@pytest.mark.parametrize("name", PREFERENCES)
def test_an_attribute_that_the_tickets_have_in_any_form_gets_no_notice(tmp_path, name):
    affinity, fields, _ = PREFERENCES[name]
    assert notices(tmp_path, {"affinities": [affinity]}, **fields) == ""


def test_an_attribute_with_a_default_gets_no_notice(tmp_path):
    assert notices(tmp_path, {"attributeDefaults": {"language": "en"}, "affinities": [{"attribute": "language"}]}) == ""


def test_a_constraints_attribute_that_no_ticket_has_gets_a_notice(tmp_path):
    pool = {"constraints": [{"measure": "spread", "attribute": "levl", "max": 1}]}
    assert 'no ticket has the attribute "levl"' in notices(tmp_path, pool, level=1)
