"""Matches that start short of full."""

import pytest
from games.cases import RULES, STRATEGIES, Case, check, match, prompt, submit

SIDES = {"teams": [{"count": 2, "size": 9, "minSize": 1}], "fillWaitSeconds": 30}
BOTS = {"teams": [{"count": 2, "size": 4, "minSize": 0}], "fillWaitSeconds": 10}


def names(count):
    return " ".join(f"p{number}" for number in range(count))


def arrivals(count):
    """One a second, from second 0, with skills that differ."""
    return [submit(number, f"p{number}", skill=number * number) for number in range(count)]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "case",
    [
        Case("seven", SIDES, arrivals(7), [match(30, names(7), sizes=[3, 4])]),
        Case("one", BOTS, [submit(0, "a", skill=1500)], [match(10, "a |", roles={"a": "captain"})]),
    ],
    ids=lambda case: case.name,
)
def test_a_module_drafts_the_teams_of_a_short_match(tmp_path, case, strategy):
    check(tmp_path, case, prompt(strategy) | {"rules": str(RULES / "captains-draft.wasm")})
