"""Run with: pytest (once `matchwright rules build` has copied the SDK here)"""

from matchwright_rules import Player, Ticket

from rules import Crossplay


def player(platform, crossplay):
    return Ticket("player", {"platform": platform, "crossplay": crossplay})


def test_any_player_can_opt_out():
    allows = Crossplay().allows
    assert allows(player("pc", "on"), player("xbox", "on"))
    assert allows(player("pc", "off"), player("pc", "on"))
    assert not allows(player("pc", "off"), player("xbox", "on"))
    assert not allows(player("pc", "on"), player("xbox", "off"))

    members = [Player("p", {"platform": "pc", "crossplay": "off"}), Player("q", {"platform": "xbox"})]
    mixed = Ticket("mixed", players=members)
    assert allows(mixed, player("pc", "on"))
    assert not allows(mixed, player("pc", "off"))
    assert not allows(mixed, player("xbox", "on"))
    assert not allows(mixed, mixed)
