"""Write Matchwright rules in Python: in rules.py, subclass `Rules` and override the hooks that you want.

    class SameLanguage(Rules):
        def allows(self, a: Ticket, b: Ticket) -> bool:
            return a.text("language") == b.text("language")

Rules are plain Python, so they test natively:

    assert not SameLanguage().allows(Ticket("anna", {"language": "de"}), Ticket("ben", {"language": "en"}))

A module has no files, so it cannot import while it runs. Put every import at the top of its file.
"""

from typing import Any

from .host import Level, log, now_seconds, seed, set_round
from .round import Candidate, Contender, Lineup, Pool, Queue, Seat, Seats, Team, TeamShape
from .ticket import Affinity, Attributed, Backfill, Form, Player, Requirement, Scalar, Ticket, Value

__all__ = [
    "Affinity",
    "Attributed",
    "Backfill",
    "Candidate",
    "Contender",
    "Form",
    "Level",
    "Lineup",
    "Player",
    "Pool",
    "Queue",
    "Requirement",
    "Rules",
    "Scalar",
    "Seat",
    "Seats",
    "Team",
    "TeamShape",
    "Ticket",
    "Value",
    "log",
    "now_seconds",
    "seed",
    "set_round",
]


class Rules:
    """A pool's rules. The server calls only the hooks that a subclass overrides, and does the rest its own way."""

    replaces_requirements: bool = False
    """Whether `allows` takes the place of the tickets' and the pool's requirements. By default it narrows them."""

    recheck_seconds: float | None = None
    """For rules that read the time: how often to try a pool in which nothing else happens. `start` may set it."""

    def start(self, pool: Pool, params: Any) -> None:
        """Called once, before any hook, with the pool's `rulesParams`: `{}` if it gives none.

        An exception refuses the parameters, and the last good version goes on.
        """

    def allows(self, a: Ticket, b: Ticket) -> bool:
        """The `requirements` hook: whether two tickets may be in one match. Every pair must pass in both orders."""
        return True

    def select(self, anchor: Ticket, candidates: list[Candidate], seats: Seats) -> list[Ticket] | None:
        """The `selection` hook: the anchor's fellow members, or `None` to leave it waiting.

        The candidates come best first. `seats` counts the anchor's own players.
        """
        return None

    def teams(self, tickets: list[Ticket], proposed: Lineup) -> Lineup | None:
        """The `teams` hook: the match's teams and attributes, or `None` to veto it.

        `proposed` is the server's own split. If the match fills a running game, its backfill is the first of
        `tickets`, and takes no seat.
        """
        return proposed

    def nudge(self, window: list[Contender]) -> list[float]:
        """The `nudge` hook: an effective skill for each player of a look-ahead window, in order."""
        return [contender.skill for contender in window]

    def size(self, queue: Queue) -> Seats:
        """The `sizing` hook: the size of this round's matches."""
        return queue.seats
