"""The same arrivals give the same matches in a live server and in each way of running a pool offline."""

import json
import random
import re
from statistics import fmean

import pytest
from games.cases import RULES, STRATEGIES
from harness import matchwright, wait_until
from harness.calls import from_lines, submit, to_lines, waiting
from harness.rules_guests import await_running, get_pool, push
from harness.scripted_rules import PATIENT_LIMITS

MODULE = RULES / "crossplay.wasm"
ARRIVALS, ROOM = 70, 60
# All arrive at once, and one round sees them all.
SETTINGS = {
    "teams": [{"count": 2, "size": 2}],
    "partitionBy": "mode",
    "ratings": {"ladder": "main"},
    "requirements": [{"attribute": "skill", "within": 12}],
    "maxWaitingTickets": ROOM,
    "gatherSeconds": 1,
    "assignWithinSeconds": 0,
}
NO_ROUND = {"gatherSeconds": 3600}


class Arrivals:
    """Lone players and parties in three partitions. Most have a rating, and none states a skill."""

    def __init__(self, seed):
        dice = random.Random(seed)
        self.tickets, self.ratings = [], {}
        for number in range(ARRIVALS):
            players = [f"p{number}-{seat}" for seat in range(dice.choice([1, 1, 2]))]
            attributes = {
                "mode": dice.choice(["arena", "siege", "race"]),
                "platform": dice.choice(["pc", "xbox"]),
                "crossplay": dice.choice(["on", "on", "on", "off"]),
            }
            self.tickets.append((f"t{number}", players, attributes))
            for player in players:
                if dice.random() < 0.8:
                    self.ratings[player] = {"mu": dice.uniform(10, 40), "sigma": dice.uniform(1, 4)}

    def for_server(self, pool):
        """Ids differ by pool, so that a match in one pool ends no ticket in another."""
        return [
            {"id": f"{pool}.{id}", "pool": pool, "players": [{"id": f"{pool}.{each}"} for each in players]}
            | {"attributes": attributes}
            for id, players, attributes in self.tickets
        ]

    def for_files(self):
        """A command has no ladder to read, so the players state their ratings."""
        tickets = self.for_server("game")
        for player in (player for ticket in tickets for player in ticket["players"]):
            player["attributes"] = self.ratings.get(bare(player["id"]), {})
        return tickets

    def quality(self, matches):
        def skill(player):
            rating = self.ratings.get(player)
            return rating["mu"] - 3 * rating["sigma"] if rating else 0

        def spread(values):
            return max(values) - min(values)

        games = [[list(map(skill, team)) for team in teams] for teams in lineups(matches)]
        return {
            "meanSkillSpread": fmean(spread(one + other) for one, other in games),
            "meanTeamSkillGap": fmean(abs(fmean(one) - fmean(other)) for one, other in games),
        }

    def import_ratings(self, node, pool):
        ratings = [{"playerId": f"{pool}.{player}"} | rating for player, rating in self.ratings.items()]
        node.call("ImportRatings", {"ladder": "main", "ratings": ratings})


def bare(id):
    return id.split(".")[1]


def lineups(matches):
    return sorted(
        sorted(sorted(bare(seat["id"]) for seat in team["players"]) for team in match["teams"]) for match in matches
    )


def offer(node, tickets):
    """Submits a batch, and returns the ids that were refused."""
    results = node.call("SubmitTickets", {"tickets": tickets})["results"]
    return [bare(ticket["id"]) for ticket, result in zip(tickets, results, strict=True) if "error" in result]


def left_out(stderr):
    return re.findall(r'"game\.(\w+)" is left out', stderr)


def figures(stats):
    counts = {name: int(stats.get(name, 0)) for name in ["matches", "matchedTickets", "waitingTickets"]}
    return counts | {name: stats.get(name) for name in ["meanSkillSpread", "meanTeamSkillGap"]}


def settles_on(read, expected):
    """A replay follows the clock, so it may be read between the rounds of two partitions."""
    seen = []
    try:
        wait_until(lambda: seen.append(figures(read())) or seen[-1] == pytest.approx(expected), "the same figures")
    except AssertionError as timeout:
        raise AssertionError(f"{timeout}: {expected}, and they were {seen[-1]}") from None


@pytest.mark.parametrize(("seed", "strategy"), list(enumerate(STRATEGIES)))
def test_every_way_of_running_a_pool_gives_the_same_matches(serve, tmp_path, seed, strategy):
    arrivals = Arrivals(seed)
    settings = SETTINGS | {"strategy": strategy} | ({"lookAheadWaitSeconds": 0} if strategy == "lookAhead" else {})
    with_rules, tickets = {"rules": str(MODULE)}, arrivals.for_files()
    config = tmp_path / "config.json"
    config.write_text(json.dumps(PATIENT_LIMITS | {"pools": {"game": settings | with_rules}}))

    events = to_lines({"at": 0, "submit": ticket} for ticket in tickets)
    lines = from_lines(matchwright("simulate", "-", "--config", config, "--events", input=events).stdout)
    matches = [line["match"] for line in lines if "match" in line]
    refused = [bare(line["refused"]) for line in lines if "refused" in line]
    assert refused == [f"t{number}" for number in range(ROOM, ARRIVALS)]
    modes = {ticket["id"]: ticket["attributes"]["mode"] for ticket in tickets}
    assert {len({modes[id] for id in match["ticketIds"]}) for match in matches} == {1}
    assert len(matches) >= 8

    done = matchwright("match", "-", "--config", config, input=to_lines(tickets))
    assert (lineups(from_lines(done.stdout)), left_out(done.stderr)) == (lineups(matches), refused)

    teams = [[[seat["id"] for seat in team["players"]] for team in match["teams"]] for match in matches]
    (tmp_path / "cases.json").write_text(json.dumps([{"pool": settings, "tickets": tickets, "matches": teams}]))
    assert left_out(matchwright("rules", "test", MODULE, tmp_path / "cases.json").stderr) == refused

    # Nothing matches in the last two. The last has none of the settings, and takes every ticket.
    pools = {"live": settings, "held": settings | NO_ROUND, "plain": {"matchSize": 4} | NO_ROUND}
    node = serve(PATIENT_LIMITS | {"pools": {name: own | with_rules for name, own in pools.items()}})
    await_running(node, "live", get_pool(node, "live")["rules"]["version"])
    for pool in pools:
        arrivals.import_ratings(node, pool)
    push(node, "live", MODULE, params={"edition": 2}, shadow=True)
    delivered = node.stream("StreamMatches", {"pools": ["live"]})
    assert offer(node, arrivals.for_server("live")) == offer(node, arrivals.for_server("held")) == refused
    submit(node, *arrivals.for_server("plain"))

    assert lineups(delivered.next() for _ in matches) == lineups(matches)
    matched = sum(len(match["ticketIds"]) for match in matches)
    assert len(waiting(node, "live")) == ROOM - matched
    counts = {"matches": len(matches), "matchedTickets": matched, "waitingTickets": ROOM - matched}
    live = counts | arrivals.quality(matches)

    dry_run = push(node, "held", MODULE, params={"edition": 2}, dryRun=True)
    assert lineups(dry_run["matches"]) == lineups(dry_run["currentMatches"]) == lineups(matches)
    for side in ["replay", "currentReplay"]:
        settles_on(lambda side=side: push(node, "live", MODULE, params={"edition": 3}, dryRun=True)[side], live)
    for side in ["live", "shadow"]:
        settles_on(lambda side=side: node.call("CompareRules", {"name": "live"})[side], live)

    def tried(pool, side="tried"):
        return node.call("TryPool", {"name": pool, "settings": settings})[side]

    settles_on(lambda: tried("live", "current"), live)
    for pool in pools:
        settles_on(lambda pool=pool: tried(pool), live)
    assert int(tried("plain")["refusedTickets"]) == len(refused)
    settles_on(lambda: get_pool(node, "live")["stats"], live)
