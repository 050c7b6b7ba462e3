"""The checker's picture of a running game that has a backfill open."""

import itertools

from .validity import Party, Shape, avoids, can_seat, passes


class Game:
    def __init__(self, pool, now):
        self.pool, self.opened, self.filled_at = pool, now, None
        self.shapes = {shape.name: shape for shape in pool.shapes} or {"": Shape("", 0, pool.size, {})}
        # Each is a team's name, a player, and until when the seat is kept.
        self.newcomers = []

    def state(self, backfill, now):
        self.backfill, self.keep_alive = backfill, backfill.get("keepAliveSeconds", 30)
        self.expires = now + self.keep_alive
        self.roster = [(team.get("name", ""), player) for team in backfill["teams"] for player in team["players"]]
        present = {player["id"] for _, player in self.roster}
        self.newcomers = [each for each in self.newcomers if each[1]["id"] not in present and now < each[2]]

    def admit(self, seats, now):
        """Keeps seats for newcomers. Each seat is a team's name, a party, one of its players, and a role."""
        self.filled_at = now
        for team, party, player, role in seats:
            attributes = party.ticket.get("attributes", {}) | player.get("attributes", {})
            player = player | {"attributes": attributes, "roles": [role] if role else player.get("roles", [])}
            self.newcomers.append((team, player, now + self.keep_alive))

    def team(self, name):
        """The players who hold seats. Their latencies and strictness no longer matter, and they keep their roles."""
        players = [player for team, player, *_ in self.roster + self.newcomers if team == name]
        kept = [{key: player[key] for key in ("id", "attributes", "avoid") if key in player} for player in players]
        return [
            copy | {"roles": player["roles"][:1]} if player.get("roles") else copy
            for copy, player in zip(kept, players, strict=True)
        ]

    def as_party(self, playing):
        """Nobody can be turned out of a running game, so a player who lacks a value counts at that of the others."""
        party = Party(self.backfill | {"players": playing}, self.opened)
        names = {name for player in playing for name in player.get("attributes", {})}
        usual = {name: self.pool.attribute(party, name) for name in names}
        players = [player | {"attributes": usual | player.get("attributes", {})} for player in playing]
        return Party(self.backfill | {"players": players}, self.opened)

    def faults(self, parties, teams, now):
        """What is wrong with these tickets joining. `teams` holds the newcomers by team name."""
        playing = [player for name in self.shapes for player in self.team(name)]
        everyone = [self.as_party(playing), *parties]
        if now >= self.expires:
            yield "the backfill has expired"
        if sum(map(len, teams.values())) + len(self.newcomers) > self.backfill.get("openSeats", self.pool.size):
            yield "there are more newcomers than open seats"
        for a, b in itertools.combinations(everyone, 2):
            yield from self.pool.pair_faults(a, b, everyone, now)
        yield from self.pool.strict_faults(everyone, now)
        regions = self.pool.regions(everyone, now)
        if regions is not None and not regions.keys() & {self.backfill.get("region")} and "region" in self.backfill:
            yield "a newcomer is too far from the game"
        if regions == {}:
            yield "no region suits the newcomers"
        for name, newcomers in teams.items():
            if not can_seat(self.shapes[name], self.team(name) + newcomers):
                yield f"the team {name!r} has no seats for its newcomers"
            if any(avoids(a, b) for a in newcomers for b in self.team(name)):
                yield f"a newcomer and a player of the team {name!r} avoid each other"

    def would_take(self, party, now):
        return any(passes(self.faults([party], {name: party.players}, now)) for name in self.shapes)
