"""A pool, and the size of its matches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Seats(NamedTuple):
    """How many players, both ends included."""

    min: int
    max: int

    @staticmethod
    def exactly(count: int) -> "Seats":
        """Just this many."""
        return Seats(count, count)


@dataclass(slots=True)
class TeamShape:
    """One of a pool's teams."""

    name: str
    seats: Seats
    roles: Mapping[str, int] = field(default_factory=dict)
    """Seats kept for each role."""


@dataclass(slots=True)
class Pool:
    """The pool that a module was started for."""

    name: str
    seats: Seats
    """The size of its matches."""
    teams: Sequence[TeamShape] = ()
    """Empty in a pool without teams."""
