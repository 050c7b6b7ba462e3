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


def test_a_player_takes_the_tickets_choice_and_not_a_friends():
    def party(choice):
        members = [Player("p", {"platform": "pc", "crossplay": choice}), Player("q", {"platform": "xbox"})]
        # The server gives a ticket the attributes that its players have.
        return Ticket("party", {"crossplay": "off"}, members)

    assert Crossplay().allows(party("off"), player("pc", "on"))
    assert not Crossplay().allows(party("on"), player("pc", "on"))
