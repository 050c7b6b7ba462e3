"""Run with: pytest"""

from matchwright_rules import Player, Ticket

from rules import MyRules


def test_languages_do_not_mix():
    anna, ben = Ticket("anna", {"language": "de"}), Ticket("ben", {"language": "en"})
    assert MyRules().allows(anna, Ticket("clara", {"language": "de"}))
    assert not MyRules().allows(anna, ben)
    mixed = Ticket("mixed", {"language": "de"}, [Player("clara"), Player("ben", {"language": "en"})])
    assert not MyRules().allows(anna, mixed)
