"""Random mixes of every feature keep the promises, as an independent checker sees them."""

import copy
import os
from collections import Counter

import pytest
from games.audit import Audit
from games.cases import STRATEGIES, simulate
from games.scripts import SETTLED, Script

# Set MATCHWRIGHT_SEEDS higher for a longer search.
SEEDS = int(os.environ.get("MATCHWRIGHT_SEEDS", 60))


def audit(script, lines):
    followed = Audit(script.pools).follow(script.events, lines)
    late = [line for line in lines if "match" in line and line["at"] >= SETTLED]
    assert not late, "a match waited for the roll call to wake it"
    for name in script.pools:
        followed.check_no_match_waits(name, SETTLED)
    return followed.seen


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_random_mixes_of_all_features_keep_the_promises(tmp_path, strategy):
    seen = Counter()
    for seed in range(SEEDS):
        script = Script(seed, strategy)
        try:
            seen += audit(script, simulate(tmp_path, script.pools, script.events))
        except AssertionError as error:
            error.add_note(f"seed {seed}; config.json and events.jsonl are in {tmp_path}")
            raise
    met = ["matches", "parties", "region", "strictUnmet", "backfillId", "tickets elsewhere", "searches"]
    assert all(seen[each] >= 10 for each in [*met, "answers", "declines", "timeouts", "expiries", "last calls"]), seen
    assert 10 <= seen["refusals"] <= seen["tickets"] / 3, seen


def drop(lines, index):
    del lines[index]


def repeat(lines, index):
    lines.insert(index, copy.deepcopy(lines[index]))
    lines[index]["match"]["id"] = "again"


def delay(lines, index):
    lines[index]["at"] += 100


def move(lines, index):
    lines[index]["match"]["region"] = "moon"


@pytest.mark.parametrize("tamper", [drop, repeat, delay, move])
def test_the_checker_notices_a_match_that_was_tampered_with(tmp_path, tamper):
    script = Script(0, STRATEGIES[0])
    lines = simulate(tmp_path, script.pools, script.events)
    audit(script, lines)
    tamper(lines, next(index for index, line in enumerate(lines) if "match" in line))
    with pytest.raises(AssertionError):
        audit(script, lines)
