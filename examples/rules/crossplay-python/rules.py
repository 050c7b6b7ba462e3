"""Keeps a player who turned crossplay off among those on the same platform."""

from matchwright_rules import Attributed, Rules, Ticket


def may_meet(one: Attributed, other: Attributed) -> bool:
    opted_out = one.has("crossplay", "off") or other.has("crossplay", "off")
    return not opted_out or one.values("platform") == other.values("platform")


class Crossplay(Rules):
    reads = ("crossplay", "platform", "$nothingElse")

    def allows(self, a: Ticket, b: Ticket) -> bool:
        return all(may_meet(one, other) for one in a.attributes_by_player() for other in b.attributes_by_player())
