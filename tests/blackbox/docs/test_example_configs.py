"""Each example config serves a seeded crowd of the players it is meant for."""

import json
import random
from collections import Counter
from statistics import fmean, median

import pytest
from games.audit import Audit
from games.cases import backfill, player, replay, submit
from harness import ROOT, matchwright

CONFIGS = ROOT / "examples/configs"
# The usual latency from where a player lives to each region.
HOMES = [{"eu": 25, "us-east": 95}, {"eu": 95, "us-east": 25, "us-west": 70}, {"us-east": 70, "us-west": 25}]


class Evening:
    """Arrivals at one example's pool, and what became of them."""

    def __init__(self, name):
        self.config = CONFIGS / f"{name}.json"
        self.pools = json.loads(self.config.read_text())["pools"]
        ((self.pool, self.settings),) = self.pools.items()
        self.random, self.events, self.tickets = random.Random(1), [], {}

    def arrive(self, count, rate, party_sizes, describe, **wishes):
        """`describe` gives the fields of each player of a party of the given size."""
        at = 0
        for number in range(count):
            at = round(at + self.random.expovariate(rate) + 0.001, 3)
            home, level = self.random.choice(HOMES), self.random.gauss(1500, 250)
            players = [
                player(
                    f"p{number}-{index}",
                    skill=round(self.random.gauss(level, 60)),
                    latencyMs={region: usual + self.random.randint(-10, 20) for region, usual in home.items()},
                )
                for index in range(self.random.choice(party_sizes))
            ]
            for each, fields in zip(players, describe(len(players)), strict=True):
                extra = player(each["id"], **fields)
                each |= extra | {"attributes": each["attributes"] | extra.get("attributes", {})}
            self.tickets[f"t{number}"] = at, players
            self.events.append(submit(at, f"t{number}", *players, pool=self.pool, **wishes))

    def play(self, folder):
        self.events.sort(key=lambda event: event["at"])
        lines = replay(folder, self.config, self.events)
        Audit(self.pools).follow(self.events, lines)
        self.matches = [line["match"] for line in lines if "match" in line]
        self.waits = [
            line["at"] - self.tickets[name][0] for line in lines for name in line.get("match", {}).get("ticketIds", [])
        ]
        self.matched_share = len(self.waits) / len(self.tickets)
        self.players = {each["id"]: each for _, players in self.tickets.values() for each in players}

    def gap(self, match):
        skills = [[self.players[seat["id"]]["attributes"]["skill"] for seat in t["players"]] for t in match["teams"]]
        return max(map(fmean, skills)) - min(map(fmean, skills))

    def size(self, match):
        return sum(len(self.tickets[name][1]) for name in match["ticketIds"])


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.json")), ids=lambda path: path.stem)
def test_an_example_is_valid_and_names_the_schema(config):
    matchwright("config", "check", config)
    assert (config.parent / json.loads(config.read_text())["$schema"]).is_file()


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.json")), ids=lambda path: path.stem)
def test_an_example_can_be_tried_on_made_up_players(config):
    done = matchwright("simulate", "--config", config, "--rate", 5, "--tickets", 2000, "--json")
    (report,) = json.loads(done.stdout)
    assert report["all"]["matched"] > 1800
    assert report["medianEstimateErrorSeconds"] < report["all"]["p90WaitSeconds"]


def test_the_ladder_pairs_close_players_quickly(tmp_path):
    evening = Evening("ladder-1v1")
    vetoes = [{"attribute": "maps", "shared": True}]
    evening.arrive(600, 1, [1], lambda _: [{"maps": evening.random.sample("abcdefg", 4)}], requirements=vetoes)
    evening.play(tmp_path)
    assert evening.matched_share > 0.98
    assert median(evening.waits) < 15
    assert median(map(evening.gap, evening.matches)) < 50
    assert all(match["shared"]["maps"] and match["region"] for match in evening.matches)


def test_the_ladders_top_player_plays_though_far_above_the_rest(tmp_path):
    evening = Evening("ladder-1v1")
    evening.arrive(400, 1, [1], lambda _: [{}])
    champion = player("champion", skill=4000, latencyMs=HOMES[0])
    evening.tickets["champion"] = 10, [champion]
    evening.events.append(submit(10, "champion", champion, pool=evening.pool))
    evening.play(tmp_path)
    assert any("champion" in match["ticketIds"] for match in evening.matches)
    assert max(evening.waits) < 260


def test_the_role_queue_fills_every_role_and_evens_the_teams(tmp_path):
    evening = Evening("role-queue-5v5")

    def roles(size):
        firsts = evening.random.sample(["tank", "damage", "damage", "support", "support"], size)
        seconds = [evening.random.choice([first, "damage", "tank", "support"]) for first in firsts]
        return [{"roles": list(dict.fromkeys(pair))} for pair in zip(firsts, seconds, strict=True)]

    evening.arrive(600, 2, [1, 1, 1, 1, 1, 2, 2, 3], roles)
    evening.play(tmp_path)
    assert evening.matched_share > 0.9
    assert median(evening.waits) < 60
    assert median(map(evening.gap, evening.matches)) <= 25
    teams = [team["players"] for match in evening.matches for team in match["teams"]]
    assert all(Counter(seat["role"] for seat in team) == {"tank": 1, "damage": 2, "support": 2} for team in teams)
    assert fmean(seat["role"] == evening.players[seat["id"]]["roles"][0] for team in teams for seat in team) > 0.7


@pytest.mark.parametrize(("rate", "full"), [(10, True), (1.2, False)], ids=["at the peak", "at night"])
def test_the_battle_royale_starts_short_only_when_it_is_quiet(tmp_path, rate, full):
    evening = Evening("battle-royale")
    evening.arrive(700, rate, [1, 1, 1, 2, 2, 3, 4], lambda size: [{}] * size)
    evening.play(tmp_path)
    assert evening.matched_share > 0.85
    assert median(evening.waits) < 60
    assert (median(map(evening.size, evening.matches)) == 100) == full
    for match in evening.matches:
        squads = sorted(len(team["players"]) for team in match["teams"] if "players" in team)
        assert squads[0] + squads[1] > 4, "two squads could have been one"


def test_the_asymmetric_game_sets_one_monster_on_four_survivors(tmp_path):
    evening = Evening("asymmetric-1v4")
    tastes = [["survivor"], ["survivor"], ["monster"], ["survivor", "monster"], ["monster", "survivor"]]
    evening.arrive(
        600,
        1,
        [1, 1, 1, 1, 1, 1, 1, 2, 3, 4],
        lambda size: [{"roles": evening.random.choice(tastes) if size == 1 else ["survivor"]}] * size,
    )
    evening.play(tmp_path)
    assert evening.matched_share > 0.95
    assert median(evening.waits) < 30
    assert median(map(evening.gap, evening.matches)) <= 100
    for match in evening.matches:
        assert [[seat["role"] for seat in team["players"]] for team in match["teams"]] == [
            ["monster"],
            ["survivor"] * 4,
        ]


def test_drop_in_coop_fills_running_games_and_leaves_nobody_out(tmp_path):
    evening = Evening("drop-in-coop")
    choice, missions = evening.random.choice, ["mine", "hive", "reactor"]

    def wishes(size):
        shared = {"difficulty": choice(["normal", "hard"]), "missions": evening.random.sample(missions, 2)}
        return [shared | {"level": evening.random.randint(1, 50)} for _ in range(size)]

    evening.arrive(400, 0.3, [1, 1, 1, 2], wishes, requirements=[{"attribute": "missions", "shared": True}])
    for number in range(60):
        attributes = {"difficulty": choice(["normal", "hard"]), "missions": [choice(missions)]}
        fields = {"pool": evening.pool, "attributes": attributes, "region": choice(["eu", "us-east", "us-west"])}
        roster = [f"host{number}-{index}" for index in range(choice([1, 2, 3]))]
        evening.events.append(backfill(20 * number, f"game{number}", roster, **fields))
    evening.play(tmp_path)
    assert evening.matched_share == 1
    assert max(evening.waits) <= 20 + 3
    assert len({match.get("backfillId") for match in evening.matches}) > 45
    assert {evening.size(match) for match in evening.matches if "backfillId" not in match} == {1, 2, 3, 4}


def test_the_pick_up_community_gets_even_games_and_its_strict_players_get_games_too(tmp_path):
    evening = Evening("pick-up-community")

    def regular(_):
        return [{"skill": round(evening.random.gauss(20, 6), 1), "strict": evening.random.random() < 0.1}]

    evening.arrive(240, 1 / 25, [1], regular)
    for _, (each,) in evening.tickets.values():
        del each["latencyMs"]
    evening.play(tmp_path)
    assert evening.matched_share > 0.95
    assert median(evening.waits) < 300
    assert median(map(evening.gap, evening.matches)) < 0.5
    assert any("strictUnmet" in match for match in evening.matches)
