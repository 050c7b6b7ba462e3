"""Running games that ask for more players, on the virtual clock."""

import pytest
from games.cases import RULES, STRATEGIES, Case, backfill, check, match, player, prompt, submit

FOUR = {"matchSize": 4}


def joins(at, tickets):
    return match(at, tickets, backfillId="g")


def test_a_game_does_not_wait_for_look_ahead_s_hold(tmp_path):
    case = Case("", FOUR, [submit(0, "a"), backfill(5, "g", ["r1"])], [joins(5, "a")])
    check(tmp_path, case, {"strategy": "lookAhead", "lookAheadWaitSeconds": 60})


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_module_judges_newcomers_against_the_roster(tmp_path, strategy):
    events = [
        backfill(0, "g", [player("r1", platform="pc")]),
        submit(1, "console", platform="xbox", crossplay="off"),
        submit(2, "a", platform="pc", crossplay="off"),
    ]
    check(
        tmp_path, Case("", FOUR, events, [joins(2, "a")]), prompt(strategy) | {"rules": str(RULES / "crossplay.wasm")}
    )
