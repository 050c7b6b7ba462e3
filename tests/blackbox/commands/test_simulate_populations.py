"""The simulator's population files, splits and sweeps."""

import json
import re
from xml.etree import ElementTree

import pytest
from harness import ROOT, matchwright
from harness.simulations import write_config

PRICED = {"affinities": [{"attribute": "skill", "margin": 100, "worthSeconds": 30}]}
SKILL = {"mean": 1500, "deviation": 250}


@pytest.fixture
def simulate(tmp_path):
    def simulate(*flags, platforms=None, **options):
        attributes = {"skill": SKILL, "platform": {"shares": platforms or {"pc": 3, "xbox": 1}}}
        population = tmp_path / "population.json"
        population.write_text(json.dumps({"rate": 1, "tickets": 1000, "attributes": attributes}))
        config = write_config(tmp_path, PRICED)
        return matchwright("simulate", "--config", config, "--population", population, *flags, **options)

    return simulate


def splits(done):
    (report,) = json.loads(done.stdout)
    return {split["by"]: {group["label"]: group for group in split["groups"]} for split in report["splits"]}


def test_the_example_population_plays_the_role_queue_and_none_of_it_is_refused():
    files = ["--config", "examples/configs/role-queue-5v5.json", "--population", "examples/populations/world.json"]
    done = matchwright("simulate", *files, "--tickets", 500, "--json", cwd=ROOT)
    (report,) = json.loads(done.stdout)
    assert (report["all"]["tickets"], report["refused"], report["all"]["meanMatchPlayers"]) == (500, 0, 10)
    assert 20 <= report["all"]["meanLatencyMs"] <= 160
    assert set(splits(done)) == {"region", "role", "partySize", "platform"}


@pytest.mark.parametrize(
    ("line", "reason"),
    [('"partySize": [1]', "partySize"), ('"dayHours": -1', "dayHours"), ('"roles": {"tank": "many"}', "tank")],
)
def test_a_bad_population_is_refused_with_its_line(tmp_path, line, reason):
    (tmp_path / "bad.json").write_text(f'{{\n"rate": 1,\n{line}\n}}')
    error = matchwright("simulate", "--population", tmp_path / "bad.json", status=1).stderr
    assert re.search(rf"bad\.json.*line 3\b.*{reason}", error), error


def test_by_names_the_splits_and_puts_many_numbers_in_fifths(simulate):
    assert list(splits(simulate("--json"))) == ["platform"]
    assert [group["tickets"] for group in splits(simulate("--by", "skill", "--json"))["skill"].values()] == [200] * 5
    platforms = splits(simulate("--by", "platform", "--json"))["platform"]
    assert {name: group["tickets"] for name, group in platforms.items()} == pytest.approx(
        {"pc": 750, "xbox": 250}, abs=50
    )


def test_a_split_that_no_ticket_has_is_named(simulate):
    assert "platfrom" in simulate("--by", "platfrom", status=1).stderr


def test_a_sweep_trades_wait_for_closeness_and_its_page_shows_values_as_text(simulate, tmp_path):
    hostile, page = "<script>alert(1)</script>&", tmp_path / "sweep.html"
    flags = ["--sweep", "affinities[0].worthSeconds=3,30,300", "--html", page, "--json"]
    runs = [run["all"] for run in json.loads(simulate(*flags, platforms={"pc": 1, hostile: 1}).stdout)]
    assert runs[0]["meanWaitSeconds"] < runs[1]["meanWaitSeconds"] < runs[2]["meanWaitSeconds"]
    assert runs[0]["meanSkillSpread"] > runs[1]["meanSkillSpread"] > runs[2]["meanSkillSpread"]

    html = page.read_text()
    assert "&lt;script&gt;alert(1)&lt;/script&gt;&amp;" in html
    assert not re.search(r"<script|NaN", html)
    assert [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", html, re.DOTALL)]


def test_a_sweep_of_an_unknown_setting_is_refused(simulate):
    assert "maxHoldSecs" in simulate("--sweep", "maxHoldSecs=1,2", status=1).stderr
