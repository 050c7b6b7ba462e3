from matchwright_rules import Rules, Ticket


# Override any of the hooks: admit, allows, rate, select, teams, judge, round, nudge, size, remember.
class MyRules(Rules):
    def allows(self, a: Ticket, b: Ticket) -> bool:
        """Players meet only those who speak their language."""
        players = a.attributes_by_player() + b.attributes_by_player()
        return len({player.text("language") for player in players}) == 1
