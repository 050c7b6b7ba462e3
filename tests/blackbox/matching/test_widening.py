"""Requirements that widen with the wait."""

import pytest
from games.cases import RULES, STRATEGIES, Case, check, match, prompt, submit

STEPS = [{"afterSeconds": 30, "within": 250}, {"afterSeconds": 90, "drop": True}]
SKILL = [{"attribute": "skill", "within": 100, "relax": STEPS}]
OWN = {"requirements": SKILL}
APART = [submit(0, "a", skill=1000), submit(0, "b", skill=1250)]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("gathering", [{}, {"gatherSeconds": 4}], ids=["adaptive", "fixed"])
def test_a_step_does_not_wait_for_gathering(tmp_path, strategy, gathering):
    case = Case("", OWN, APART, [match(30, "a b")])
    check(tmp_path, case, {"strategy": strategy, "lookAheadWaitSeconds": 0} | gathering)


def test_look_ahead_starts_its_hold_at_the_step(tmp_path):
    case = Case("", OWN, APART, [match(40, "a b")])
    check(tmp_path, case, {"strategy": "lookAhead", "lookAheadWaitSeconds": 10})


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_step_does_not_overrule_the_rules_module(tmp_path, strategy):
    events = [
        submit(0, "a", skill=1000, platform="pc", crossplay="off"),
        submit(0, "b", skill=1200, platform="xbox"),
        submit(5, "c", skill=700, platform="pc"),
        {"at": 60, "cancel": "b"},
    ]
    case = Case("", OWN | {"rules": str(RULES / "crossplay.wasm")}, events, [match(95, "a c")])
    check(tmp_path, case, prompt(strategy))
