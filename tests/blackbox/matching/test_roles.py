"""Each team's quota of roles."""

import pytest
from games.cases import STRATEGIES, prompt, simulate, ticket
from harness import wait_until

PAIRS = {"teams": [{"count": 2, "roles": {"tank": 1, "healer": 1}}]}


@pytest.mark.parametrize(
    "unplayable",
    [ticket("a", roles=["bard"]), ticket("duo", "a", "b", roles=["tank"])],
    ids=["a role that the pool lacks", "a party of two for one seat"],
)
def test_a_ticket_that_no_team_could_seat_is_refused(tmp_path, unplayable):
    (line,) = simulate(tmp_path, {"game": PAIRS}, [{"at": 0, "submit": unplayable}])
    assert line["refused"] == unplayable["id"]
    assert "role" in line["reason"]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("stranded", [0, 2], ids=["no tanks or healers", "tanks and healers out of reach"])
def test_a_flood_of_one_role_does_not_use_up_a_round(serve, strategy, stranded):
    """A round's budget counts steps, so this holds on a slow machine too. Trying all pairs would pass it 50-fold."""
    teams = [{"count": 2, "roles": {"tank": 1, "healer": 1, "damage": 3}}]
    server = serve({"pools": {"game": prompt(strategy) | {"teams": teams}}})
    matches = server.stream("StreamMatches")

    def queue(prefix, count, role, region):
        tickets = [ticket(f"{prefix}{number}", roles=[role], latencyMs={region: 20}) for number in range(count)]
        server.call("SubmitTickets", {"tickets": tickets})

    for role in ["tank", "healer"]:
        queue(f"far-{role}", stranded, role, "asia")
    for batch in range(10):
        queue(f"d{batch}-", 1000, "damage", "eu")
    for role in ["tank", "healer"]:
        queue(role, 2, role, "eu")

    assert {"tank0", "tank1", "healer0", "healer1"} < set(matches.next()["ticketIds"])
    stats = wait_until(lambda: (s := server.call("GetPool", {"name": "game"}).get("stats", {})).get("matches") and s)
    assert "roundsCutShort" not in stats
