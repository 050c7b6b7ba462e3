"""What happens to a match, and what is remembered of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .matches import Lineup
from .ticket import Ticket, Value, Values

EventKind = Literal["assigned", "declined", "released", "played"]


@dataclass(slots=True)
class Memory:
    """What is remembered for a pool, and for the players of an event."""

    pool: Values = field(default_factory=Values)
    players: Mapping[str, Values] = field(default_factory=dict)
    """By id."""

    def of(self, player: str) -> Values:
        """A player's values. There are none for a player who is new."""
        return self.players.get(player, Values())


@dataclass(slots=True)
class Event:
    """Something that has happened to a match, at `now_seconds`."""

    kind: EventKind
    tickets: list[Ticket]
    match_id: str = ""
    lineup: Lineup = field(default_factory=Lineup)
    """With no teams in a pool that has none."""
    region: str = ""
    """Empty if no player gave latencies."""
    leavers: Sequence[str] = ()
    """The ids of the players who declined, were dropped by the release, or left the game."""
    ranks: Sequence[int] = ()
    """In a result: for each team, or each ticket if there are no teams. Lower is better."""
    memory: Memory = field(default_factory=Memory)
    """What is remembered now."""


@dataclass(slots=True)
class Note:
    """A value to remember. It arrives as an attribute of the player's next tickets, or of the pool's."""

    name: str
    value: Value | None
    """`None` forgets it."""
    lifetime_seconds: float
    player: str | None = None
    """The id of one of the event's players, or `None` for the pool."""
