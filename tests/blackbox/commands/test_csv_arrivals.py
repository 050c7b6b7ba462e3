"""A CSV of arrivals is read as it was meant, or refused at its line."""

import pytest
from harness import matchwright
from harness.calls import EAGER, from_lines
from harness.simulations import timeline, write_config


def simulate(folder, pool, rows, status=0):
    config = write_config(folder, EAGER | pool)
    return matchwright("simulate", "-", "--config", config, "--events", input="\n".join(rows.split()), status=status)


@pytest.mark.parametrize(("one", "other"), [("042", "42"), ("2.3", "2.30")])
def test_codes_that_are_equal_as_numbers_stay_apart(tmp_path, one, other):
    done = simulate(tmp_path, {"partitionBy": "build"}, f"at,player,build 0,a,{one} 1,b,{other} 2,c,{one}")
    assert timeline(from_lines(done.stdout)) == [(2, ["a", "c"])]


@pytest.mark.parametrize("rows", ["0,a,2.30 1,b,2.3 2,c,2.30", "0,a,2.30 2,c,2.30"], ids=["beside its twin", "alone"])
def test_a_code_meets_a_pool_that_names_it(tmp_path, rows):
    pool = {"requirements": [{"attribute": "build", "oneOf": ["2.30"]}]}
    done = simulate(tmp_path, pool, f"at,player,build {rows}")
    assert timeline(from_lines(done.stdout)) == [(2, ["a", "c"])]


def test_times_of_day_run_on_past_midnight(tmp_path):
    done = simulate(tmp_path, {}, "at,player 23:58:00,a 23:59:30,b 23:59:50,c 00:00:10,d")
    (first, early), (second, late) = timeline(from_lines(done.stdout))
    assert (early, late, second - first) == (["a", "b"], ["c", "d"], 40)


def test_latency_columns_choose_the_region_and_meet_the_limit(tmp_path):
    rows = "at,player,latencyMs.jp,latencyMs.br 0,a,30,200 1,b,,20 2,c,45,50"
    [line] = from_lines(simulate(tmp_path, {"maxLatencyMs": 45}, rows).stdout)
    assert (line["match"]["ticketIds"], line["match"]["region"]) == (["a", "c"], "jp")


@pytest.mark.parametrize(
    ("rows", "words"),
    [("at;player;skill 0;a;2.125 1;b;940", '"2.125"'), ("at,player 46100.25,a 46100.250694,b", "spreadsheet")],
)
def test_a_number_with_two_meanings_is_refused(tmp_path, rows, words):
    said = simulate(tmp_path, {"affinities": [{"attribute": "skill", "margin": 500}]}, rows, status=1).stderr
    assert "line 2" in said and words in said, said
