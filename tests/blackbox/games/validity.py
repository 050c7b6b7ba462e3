"""What makes a match valid, by definition and by brute force. It shares no code or method with the engine."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

# The virtual clock counts microseconds, and sums of skills depend on their order.
EPSILON = 1e-6


@dataclass
class Shape:
    name: str
    least: int
    size: int
    roles: dict


@dataclass
class Party:
    """A ticket, or a running game, and since when it has waited."""

    ticket: dict
    since: float

    @property
    def id(self):
        return self.ticket["id"]

    @property
    def players(self):
        return self.ticket.get("players", [{"id": self.id}])

    @property
    def player_ids(self):
        return {player["id"] for player in self.players}

    def by_player(self, name):
        """Each player's values: their own, or else the ticket's. A game with no roster has just the ticket's."""
        own = self.ticket.get("attributes", {})
        return [listed((own | player.get("attributes", {})).get(name)) for player in self.players or [{}]]

    def stated(self, name):
        """All that must hold: each player's values, and the ticket's too if it has any."""
        own = self.ticket.get("attributes", {})
        return self.by_player(name) + ([listed(own[name])] if name in own else [])

    def skill(self, player):
        return player.get("attributes", {}).get("skill", self.ticket.get("attributes", {}).get("skill", 0))


def listed(value):
    return [] if value is None else value if isinstance(value, list) else [value]


def reached(steps, wait):
    return [step for step in steps if step["afterSeconds"] <= wait + EPSILON]


def step_times(requirement):
    """The waits at which a requirement takes a new form."""
    nested = [time for each in requirement.get("any", []) for time in step_times(each)]
    return [0, *(step["afterSeconds"] for step in requirement.get("relax", [])), *nested]


def crossplay_forbids(a, b):
    ours, theirs = (list(zip(p.by_player("crossplay"), p.by_player("platform"), strict=True)) for p in (a, b))
    return any("off" in one + other and here != there for one, here in ours for other, there in theirs)


def avoids(a, b):
    return b["id"] in a.get("avoid", []) or a["id"] in b.get("avoid", [])


class Pool:
    """A pool's settings. Each `*_faults` method yields what is wrong, in words."""

    def __init__(self, settings):
        self.get = settings.get
        entries = [team for team in self.get("teams", []) for _ in range(team.get("count", 1))]
        names = [team.get("name", "team") for team in entries]
        sizes = [team.get("size", sum(team.get("roles", {}).values())) for team in entries]
        self.size = self.get("matchSize", sum(sizes) or 2)
        self.shapes = [
            Shape(
                name if names.count(name) == 1 else f"{name}-{names[: index + 1].count(name)}",
                team.get("minSize", size * self.get("minMatchSize", self.size) // self.size),
                size,
                team.get("roles", {}),
            )
            for index, (team, name, size) in enumerate(zip(entries, names, sizes, strict=True))
        ]
        least = sum(shape.least for shape in self.shapes) if entries else self.size
        self.least = self.get("minMatchSize", max(least, 1))
        self.by_oldest = self.get("relaxBy") == "oldest"
        self.fill_wait = self.get("fillWaitSeconds", min(30, (self.get("maxAgeSeconds") or math.inf) / 2))
        on_a_known_scale = self.get("strategy") == "lookAhead" or self.get("ratings")
        self.disparity = self.get("strictMatchmakingMaxDisparity", 3 if on_a_known_scale else math.inf)

    def attribute(self, party, name):
        if name in party.ticket.get("attributes", {}):
            return party.ticket["attributes"][name]
        values = [player["attributes"][name] for player in party.players if name in player.get("attributes", {})]
        if not values:
            return None
        if isinstance(values[0], list):
            return [item for item in values[0] if all(item in value for value in values)]
        if isinstance(values[0], str):
            return list(dict.fromkeys(values))
        return {"mean": fmean, "min": min, "max": max}[self.get("partyAttributes", {}).get(name, "mean")](values)

    def team_skill(self, party):
        """What each player of a party counts at in a team."""
        if len(party.players) > 1 and "skill" in party.ticket.get("attributes", {}):
            return party.ticket["attributes"]["skill"]
        rule = self.get("partyAttributes", {}).get("skill", "mean")
        return {"mean": fmean, "min": min, "max": max}[rule](list(map(party.skill, party.players)))

    def common(self, parties, name):
        return set.intersection(*(set(values) for party in parties for values in party.stated(name)))

    def limit(self, name, wait):
        steps = [step[name] for step in reached(self.get("relax", []), wait) if name in step]
        return steps[-1] if steps else self.get(name, math.inf)

    def holds(self, requirement, own, other, everyone, wait, is_pools):
        name, form = requirement.get("attribute"), requirement
        for step in reached(requirement.get("relax", []), wait):
            ends = {end: form[end] for end in ("min", "max") if end in form and step.keys() & {"min", "max"}}
            form = ends | step
        if form.get("drop"):
            return True
        if "any" in form:
            met = [self.holds(each, own, other, everyone, wait, is_pools) for each in form["any"]]
            return not met or any(met)
        if "noneOf" in form:
            return not any(set(values) & set(form["noneOf"]) for values in other.stated(name))
        if "oneOf" in form:
            return all(set(values) & set(form["oneOf"]) for values in other.stated(name))
        if form.get("shared"):
            return bool(self.common(everyone, name))
        theirs = listed(self.attribute(other, name))
        if "within" in form:
            mine = listed(self.attribute(own, name))
            return bool(mine and theirs) and abs(mine[0] - theirs[0]) <= form["within"]
        tested = other.stated(name) if is_pools and name not in self.get("partyAttributes", {}) else [theirs]
        return all(each and form.get("min", -math.inf) <= each[0] <= form.get("max", math.inf) for each in tested)

    def ticket_faults(self, party):
        """Why a ticket must be refused."""
        if self.shapes and not any(can_seat(shape, party.players) for shape in self.shapes):
            yield "no team could seat it"
        if all(
            self.regions([party], party.since + wait) == {} for wait in step_times({"relax": self.get("relax", [])})
        ):
            yield "it reaches no region"
        if (key := self.get("partitionBy")) and len(set(map(tuple, party.by_player(key)))) > 1:
            yield "its players are in different partitions"
        # Its own requirements are of others, but these two forms draw on its own values too.
        own = [each for each in party.ticket.get("requirements", []) if needs_own_value(each)]
        for requirement in self.get("requirements", []) + own:
            if not any(self.holds(requirement, party, party, [party], wait, True) for wait in step_times(requirement)):
                yield f"it never meets {requirement}"
        # Where the pool compares a party by one number, those who have it may not speak for the others.
        for each in self.get("requirements", []):
            is_combined = each.keys() & {"min", "max"} and each["attribute"] in self.get("partyAttributes", {})
            if ("within" in each or is_combined) and len(set(map(bool, party.by_player(each["attribute"])))) > 1:
                yield f"only some of its players have a value for {each}"
        affinities = self.get("affinities", []) + party.ticket.get("affinities", [])
        needed = [affinity["attribute"] for affinity in affinities if affinity.get("hard")]
        for name in needed + ["skill"] * (self.get("maxTeamSkillGap") is not None):
            if not all(party.by_player(name)):
                yield f"a player has no {name}"
        if self.get("maxLatencyMs") and not all(player.get("latencyMs") for player in party.players):
            yield "a player has no latencies"

    def pair_faults(self, a, b, everyone, now):
        if a.player_ids & b.player_ids:
            yield f"{a.id} and {b.id} share a player"
        if (key := self.get("partitionBy")) and listed(self.attribute(a, key)) != listed(self.attribute(b, key)):
            yield f"{a.id} and {b.id} are in different partitions"
        if self.get("avoidScope") != "team" and any(avoids(p, q) for p in a.players for q in b.players):
            yield f"{a.id} and {b.id} avoid each other"
        if self.get("rules", "").endswith("crossplay.wasm") and crossplay_forbids(a, b):
            yield f"the rules forbid {a.id} with {b.id}"
        for own, other in [(a, b), (b, a)]:
            wait = now - (min(a.since, b.since) if self.by_oldest else own.since)
            for source in (own.ticket, self):
                for requirement in source.get("requirements", []):
                    if not self.holds(requirement, own, other, everyone, wait, is_pools=source is self):
                        yield f"{other.id} fails {own.id}'s {requirement} after {wait} s"
            for affinity in own.ticket.get("affinities", []) + self.get("affinities", []):
                mine, theirs = (self.attribute(party, affinity["attribute"]) for party in (own, other))
                if affinity.get("hard") and None not in (mine, theirs) and abs(mine - theirs) >= affinity["margin"]:
                    yield f"{other.id} is outside {own.id}'s hard affinity"

    def regions(self, parties, now):
        """The regions that suit every player, each with its worst and total latency. None if nobody gives any."""
        oldest = min(party.since for party in parties)
        tables = [
            (player["latencyMs"], self.limit("maxLatencyMs", now - (oldest if self.by_oldest else party.since)))
            for party in parties
            for player in party.players
            if player.get("latencyMs")
        ]
        if not tables:
            return None
        suitable = [
            name for name in tables[0][0] if all(name in table and table[name] <= most for table, most in tables)
        ]
        latencies = {name: [table[name] for table, _ in tables] for name in suitable}
        return {name: (max(each), sum(each)) for name, each in latencies.items()}

    def strict_past_limit(self, parties):
        """The strict players who are too far above someone outside their party, each with their party."""
        for party in parties:
            others = [other.skill(player) for other in parties if other is not party for player in other.players]
            for player in party.players:
                gap = party.skill(player) - min(others, default=math.inf)
                if player.get("strict") and gap > self.disparity:
                    yield player["id"], party

    def group_faults(self, parties, now, last_call=math.inf):
        """What is wrong with these tickets together, whatever their teams. A last call ends a default fill wait."""
        seats = sum(len(party.players) for party in parties)
        if not self.least <= seats <= self.size:
            yield f"{seats} players is not a size of the pool"
        longest = now - min(party.since for party in parties)
        is_hurried = self.get("fillWaitSeconds") is None and now + EPSILON >= last_call
        if seats < self.size and longest + EPSILON < self.fill_wait and not is_hurried:
            yield f"only {seats} players after only {longest} s"
        for a, b in itertools.combinations(parties, 2):
            yield from self.pair_faults(a, b, parties, now)
        for requirement in self.get("requirements", []) if len(parties) == 1 else []:
            if not self.holds(requirement, *parties, *parties, parties, longest, is_pools=True):
                yield f"a lone ticket fails {requirement} after {longest} s"
        if self.regions(parties, now) == {}:
            yield "no region suits everyone"
        yield from self.strict_faults(parties, now)

    def strict_faults(self, parties, now):
        for player, party in self.strict_past_limit(parties):
            if now - party.since + EPSILON < self.get("strictPatienceSeconds", math.inf):
                yield f"{player} is strict"

    def team_faults(self, teams, now):
        """What is wrong with this split, roles aside. `teams` holds a list of parties for each shape."""
        counts = [sum(len(party.players) for party in team) for team in teams]
        for shape, count in zip(self.shapes, counts, strict=True):
            if not shape.least <= count <= shape.size:
                yield f"{shape.name} has {count} players"
        for (a, in_a, team), (b, in_b, _) in itertools.permutations(zip(self.shapes, counts, teams, strict=True), 2):
            # Teams that may be empty are as even as their parties allow: moving one would not help.
            slack = min((len(party.players) for party in team), default=1) if a.least == 0 else 1
            alike = (a.least, a.size, a.roles) == (b.least, b.size, b.roles)
            if alike and self.get("shortMatchTeams", "spread") == "spread" and in_a > in_b + slack:
                yield f"{a.name} has {in_a} players and {b.name} has {in_b}"
        manned = [team for team in teams if team]
        roomy = [team for team, shape in zip(teams, self.shapes, strict=True) if team and shape.size > 1]
        if self.get("partiesFaceParties") and len({any(len(p.players) > 1 for p in team) for team in roomy}) > 1:
            yield "a party faces no party"
        for team in manned:
            for a, b in itertools.combinations(team, 2):
                if any(avoids(p, q) for p in a.players for q in b.players):
                    yield f"{a.id} and {b.id} avoid each other, and share a team"
        means = [fmean(self.team_skill(party) for party in team for _ in party.players) for team in manned]
        wait = (max if self.by_oldest else min)(now - party.since for team in manned for party in team)
        if max(means) - min(means) > self.limit("maxTeamSkillGap", wait) + 1e-9:
            yield f"the teams' skills are {means}"

    def find_match(self, waiting, now, holding=None):
        """The ids of some valid match among these tickets, or None. It has the ticket `holding`, if one is given."""

        def grow(group, rest, seats):
            if seats >= self.least and passes(self.group_faults(group, now)) and self.can_split(group, now):
                return [party.id for party in group]
            for index, party in enumerate(rest):
                if seats + len(party.players) <= self.size:
                    suited = [other for other in rest[index + 1 :] if (party.id, other.id) in pairs]
                    if found := grow([*group, party], suited, seats + len(party.players)):
                        return found
            return None

        pairs = {
            (a.id, b.id) for a, b in itertools.combinations(waiting, 2) if passes(self.pair_faults(a, b, [a, b], now))
        }
        if holding:
            suited = [other for other in waiting if {(holding.id, other.id), (other.id, holding.id)} & pairs]
            return grow([holding], suited, len(holding.players))
        return grow([], waiting, 0)

    def can_split(self, parties, now):
        for places in itertools.product(range(len(self.shapes)), repeat=len(parties)):
            teams = [[p for p, at in zip(parties, places, strict=True) if at == i] for i in range(len(self.shapes))]
            if passes(self.team_faults(teams, now)) and all(map(can_seat, self.shapes, map(players_of, teams))):
                return True
        return not self.shapes


def needs_own_value(requirement):
    if "any" in requirement:
        return all(map(needs_own_value, requirement["any"]))
    return "within" in requirement or "shared" in requirement


def role_faults(shape, seated):
    """What is wrong with a team's roles. `seated` holds each player with their role, which is empty in an open seat."""
    for player, role in seated:
        if role in shape.roles and role not in player.get("roles", [role]):
            yield f"{player['id']} does not play {role}"
    taken = Counter(role for _, role in seated)
    unkept = sum(max(0, count - shape.roles.get(role, 0)) for role, count in taken.items())
    if unkept > shape.size - sum(shape.roles.values()):
        yield f"{shape.name} has the roles {dict(taken)}"


def players_of(parties):
    return [player for party in parties for player in party.players]


def can_seat(shape, players):
    if not shape.roles:
        return len(players) <= shape.size
    choices = itertools.product(*([*player.get("roles", shape.roles), ""] for player in players))
    return any(passes(role_faults(shape, list(zip(players, roles, strict=True)))) for roles in choices)


def passes(faults):
    return next(faults, None) is None
