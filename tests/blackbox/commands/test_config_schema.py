"""config.schema.json, and the shipped configs that point to it."""

import json

import pytest
from harness import ROOT, matchwright
from jsonschema import Draft202012Validator

SCHEMA = ROOT / "config.schema.json"
CONFIGS = [ROOT / "config.json", ROOT / "packaging/config.json", *sorted(ROOT.glob("examples/configs/*.json"))]


def faults(config):
    validator = Draft202012Validator(json.loads(SCHEMA.read_text()))
    return [error.json_path for error in validator.iter_errors(config)]


def test_the_schema_is_current():
    printed = matchwright("config", "schema").stdout
    assert SCHEMA.read_text() == printed, "run: matchwright config schema > config.schema.json"
    Draft202012Validator.check_schema(json.loads(printed))


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_a_shipped_config_points_to_the_schema_meets_it_and_passes_the_check(path):
    config = json.loads(path.read_text())
    assert (path.parent / config["$schema"]).resolve() == SCHEMA.resolve()
    assert faults(config) == []
    # The packages listen beyond loopback, and take their tokens from the environment.
    notice = "notice: listenEndpoint is beyond loopback, so serving needs a token or allowAnonymous\n"
    assert matchwright("config", "check", path).stderr == (notice if path.parent.name == "packaging" else "")


@pytest.mark.parametrize(
    ("config", "wrong_at"),
    [
        ({"dataDir": None, "defaultPool": None}, None),
        ({"defaultPool": {"rulesParams": [1, {"a": None}], "strategy": "balanced"}}, None),
        ({"defaultPool": {"requirements": [{"any": [{"attribute": "a", "oneOf": [1, "b"]}]}]}}, None),
        ({"listenEndpiont": ""}, "$"),
        ({"mode": "solo"}, "$.mode"),
        ({"pools": {"a": {"strategy": "best"}}}, "$.pools.a.strategy"),
        ({"pools": {"a": {"teams": [{"size": 1.5}]}}}, "$.pools.a.teams[0].size"),
        ({"defaultPool": {"requirements": [{"any": [{"withn": 1}]}]}}, "$.defaultPool.requirements[0].any[0]"),
    ],
)
def test_an_editor_and_the_server_agree_on_what_is_wrong(config, wrong_at):
    assert faults(config) == ([wrong_at] if wrong_at else [])
    matchwright("config", "check", "-", input=json.dumps(config), status=1 if wrong_at else 0)
