"""The waiting tickets, as the hooks of a round see them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .pool import Seats
from .ticket import Ticket


@dataclass(slots=True)
class Round:
    """All that waits."""

    tickets: list[Ticket]
    """Longest-waiting first."""
    seats: Seats
    """How many players a match has."""
    refused: Collection[frozenset[str]] = frozenset()
    """Matches of this round's earlier answers that the pool's settings forbid, each as its tickets' ids."""

    def has_refused(self, tickets: Iterable[Ticket]) -> bool:
        """Whether a match of just these tickets is among the refused."""
        return frozenset(ticket.id for ticket in tickets) in self.refused


@dataclass(slots=True)
class Queue:
    """The state of a queue at the start of a round."""

    tickets: int
    players: int
    seats: Seats
    """The pool's own match size."""
    longest_wait_seconds: float = 0.0
    mean_wait_seconds: float = 0.0


@dataclass(slots=True)
class Candidate:
    """A ticket that is compatible with the anchor."""

    ticket: Ticket
    rating: float = 0.0
    """Its priority, plus the anchor's weighted affinity scores."""


@dataclass(slots=True)
class Contender:
    """One player of a look-ahead window."""

    ticket: Ticket
    skill: float
    """The player's real skill."""
    skips: int = 0
    """How often the ticket was passed over."""
    wait_seconds: float = 0.0
