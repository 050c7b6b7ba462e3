"""A module that forms teams keeps to the largest gap between them, and to block lists."""

import pytest
from games.cases import RULES, STRATEGIES, Case, check, match, prompt, submit

PAIRS = {"teams": [{"count": 2, "size": 2}]}
CLOSE_PAIRS = PAIRS | {"maxTeamSkillGap": 15}


def rated(at, **skills):
    return [submit(at, name, skill=skill) for name, skill in skills.items()]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "case",
    [
        Case("the gap", CLOSE_PAIRS, [*rated(0, a=0, b=0, c=0, d=32), *rated(5, e=0)], [match(5, "a b c e")]),
        # The draft would put the strongest with the weakest.
        Case(
            "a block",
            PAIRS | {"avoidScope": "team"},
            [submit(0, "a", skill=0, avoid=["d"]), *rated(0, b=10, c=20, d=30)],
            [],
        ),
    ],
    ids=lambda case: case.name,
)
def test_a_module_s_teams_cannot_break(tmp_path, case, strategy):
    check(tmp_path, case, prompt(strategy) | {"rules": str(RULES / "captains-draft.wasm")})
