from matchwright_rules import Rules, Ticket


# Override any of the hooks: allows, select, teams, nudge, size.
class MyRules(Rules):
    def allows(self, a: Ticket, b: Ticket) -> bool:
        """Players meet only those who speak their language."""
        return a.text("language") == b.text("language")
