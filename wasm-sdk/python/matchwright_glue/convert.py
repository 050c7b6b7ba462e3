"""Conversions between the generated types and the SDK's.

Answers are checked here, where a mistake raises a plain error. In the bindings it would be a panic.
"""

from collections.abc import Mapping
from sys import intern

from matchwright_rules import (
    Affinity,
    Backfill,
    Lineup,
    Player,
    Pool,
    Queue,
    Requirement,
    Scalar,
    Seat,
    Seats,
    Team,
    TeamShape,
    Ticket,
    Value,
)
from wit_world.imports import types as wit


class LoadedTicket(Ticket):
    __slots__ = ("_handle",)
    _handle: int


def handle(ticket: Ticket) -> int:
    if not isinstance(ticket, LoadedTicket):
        raise TypeError(f"expected one of the tickets that the hook was given, and got a {type(ticket).__name__}")
    return ticket._handle


def whole(number: int) -> int:
    if not (0 <= number < 2**32 and number == int(number)):
        raise ValueError(f"expected a whole number from 0, and got {number}")
    return int(number)


def seats(seats: wit.Seats) -> Seats:
    return Seats(seats.min, seats.max)


def pool(pool: wit.Pool) -> Pool:
    teams = [
        TeamShape(team.name, seats(team.seats), {quota.role: quota.count for quota in team.roles})
        for team in pool.teams
    ]
    return Pool(pool.name, seats(pool.seats), teams)


def queue(queue: wit.Queue) -> Queue:
    return Queue(queue.tickets, queue.players, seats(queue.seats), queue.longest_wait_seconds, queue.mean_wait_seconds)


def ticket(raw: wit.Ticket) -> Ticket:
    game = raw.backfill
    made = LoadedTicket(
        raw.id,
        attributes(raw.attributes),
        [player(one) for one in raw.players],
        intern(raw.pool),
        nest(raw.requirements),
        [Affinity(intern(one.attribute), one.margin, one.weight, one.hard, one.dissimilar) for one in raw.affinities],
        raw.priority,
        raw.age_priority,
        raw.max_age_seconds,
        raw.submitted_seconds,
        raw.skips,
        None if game is None else Backfill(game.teams, game.open_seats, game.region),
    )
    made._handle = raw.handle
    return made


def player(raw: wit.Player) -> Player:
    latency_ms = {intern(latency.region): latency.ms for latency in raw.latencies}
    return Player(raw.id, attributes(raw.attributes), raw.skill, raw.roles, latency_ms, raw.avoid, raw.strict)


def attributes(raw: list[wit.Attribute]) -> dict[str, Value]:
    # Interned names are shared by all tickets, and found by identity when a rule gives a literal.
    return {
        intern(one.name): scalars(one.value.value) if isinstance(one.value, wit.Value_Many) else one.value.value
        for one in raw
    }


def scalars(raw: list[wit.Scalar]) -> list[Scalar]:
    return [scalar.value for scalar in raw]


def nest(flat: list[wit.Requirement]) -> list[Requirement]:
    """The tree that a flat list stands for. Parents come first."""
    children: dict[int | None, list[Requirement]] = {None: []}
    for index, raw in enumerate(flat):
        made = Requirement(intern(raw.attribute), "shared", raw.wait_seconds.min, raw.wait_seconds.max)
        form = raw.form
        if isinstance(form, wit.Form_Within):
            made.form, made.within = "within", form.value
        elif isinstance(form, wit.Form_Range):
            made.form, made.min, made.max = "range", form.value.min, form.value.max
        elif isinstance(form, wit.Form_OneOf):
            made.form, made.values = "oneOf", scalars(form.value)
        elif isinstance(form, wit.Form_NoneOf):
            made.form, made.values = "noneOf", scalars(form.value)
        elif isinstance(form, wit.Form_Any):
            made.form, made.any = "any", children.setdefault(index, [])
        children[raw.parent].append(made)
    return children[None]


def lineup(raw: wit.Lineup, loaded: Mapping[int, Ticket]) -> Lineup:
    teams = [
        Team(team.name, [Seat(loaded[seat.ticket], seat.player, seat.role) for seat in team.seats])
        for team in raw.teams
    ]
    return Lineup(teams, attributes(raw.attributes))


def lineup_to_host(lineup: Lineup) -> wit.Lineup:
    teams = [
        wit.Team(
            str(team.name), [wit.Seat(handle(one.ticket), whole(one.index), str(one.role or "")) for one in team.seats]
        )
        for team in lineup.teams
    ]
    return wit.Lineup(teams, [wit.Attribute(str(name), value_to_host(one)) for name, one in lineup.attributes.items()])


def value_to_host(value: Value) -> wit.Value:
    if isinstance(value, str):
        return wit.Value_Text(value)
    if isinstance(value, float | int):
        return wit.Value_Number(float(value))
    return wit.Value_Many(
        [wit.Scalar_Text(one) if isinstance(one, str) else wit.Scalar_Number(float(one)) for one in value]
    )
