"""Seeded random pools and events that mix every feature."""

import random

from .cases import RULES
from .validity import Party, Pool, Shape, passes

REGIONS = ["eu", "us", "asia"]
MAPS = ["dust", "nuke", "port"]
PLAYERS = [f"p{number}" for number in range(30)]
ACCEPT_SECONDS = 7
LAST_ARRIVAL = 240
# By now every step has been reached, and every ready check is over.
SETTLED = 480

SHAPES = [
    {"matchSize": 2},
    {"matchSize": 3},
    {"matchSize": 5, "minMatchSize": 3},
    {"matchSize": 4, "minMatchSize": 1},
    {"teams": [{"count": 2, "size": 1}]},
    {"teams": [{"count": 2, "size": 2}]},
    {"teams": [{"count": 3, "size": 2}], "minMatchSize": 3},
    {"teams": [{"count": 2, "size": 3, "minSize": 1}]},
    {"teams": [{"count": 2, "size": 2, "minSize": 0}]},
    {"teams": [{"count": 2, "roles": {"tank": 1, "healer": 1}}]},
    {"teams": [{"count": 2, "size": 3, "minSize": 2, "roles": {"tank": 1, "healer": 1}}]},
    {"teams": [{"name": "monster", "roles": {"tank": 1}}, {"name": "hunters", "size": 3, "roles": {"healer": 1}}]},
]
REQUIREMENTS = [
    {"attribute": "skill", "within": 8, "relax": [{"afterSeconds": 15, "within": 16}]},
    {
        "attribute": "skill",
        "within": 4,
        "relax": [{"afterSeconds": 9, "within": 12}, {"afterSeconds": 40, "drop": True}],
    },
    {"attribute": "skill", "min": 12, "max": 34, "relax": [{"afterSeconds": 25, "min": 4}]},
    {"attribute": "maps", "shared": True},
    {"attribute": "maps", "shared": True, "relax": [{"afterSeconds": 33, "drop": True}]},
    {"attribute": "platform", "oneOf": ["pc"], "relax": [{"afterSeconds": 21, "oneOf": ["pc", "xbox"]}]},
    {"attribute": "crossplay", "noneOf": ["off"]},
    {"any": [{"attribute": "maps", "shared": True}, {"attribute": "skill", "within": 5}]},
]


def shapes(settings):
    return Pool(settings).shapes or [Shape("", 0, settings["matchSize"], {})]


class Script:
    """Up to three pools that share their players. At most one has a ready check, and the others have backfills."""

    def __init__(self, seed, strategy):
        self.random = random.Random(seed)
        self.pools = {name: self.pool(strategy) for name in ["a", "b", "c"][: self.random.randint(1, 3)]}
        if self.chance(0.4):
            self.pools["a"]["acceptSeconds"] = ACCEPT_SECONDS
        self.events, self.tickets = [], {}
        # No two events share an instant, so a refusal's time says which it was.
        self.taken = set()
        for number in range(self.random.randint(15, 50)):
            self.add_ticket(f"t{number}")
        for name, pool in self.pools.items():
            if "acceptSeconds" in pool:
                self.add_answers(name)
            else:
                for number in range(self.random.randint(0, 3)):
                    self.add_game(f"game-{name}{number}", name)
        # Only a waiting ticket can be updated, so this roll call tells which are left.
        self.events += [{"at": SETTLED, "update": ticket} for ticket in self.tickets.values()]
        self.events.sort(key=lambda event: event["at"])

    def chance(self, share):
        return self.random.random() < share

    def some(self, items, least=1):
        return self.random.sample(items, self.random.randint(least, len(items)))

    def maybe(self, *options):
        """Merges those options, each a chance and some fields, that come up."""
        return {key: value for share, fields in options if self.chance(share) for key, value in fields.items()}

    def add(self, about, **action):
        at = next(time for time in range(int(about * 1000), SETTLED * 1000) if time not in self.taken)
        self.taken.add(at)
        self.events.append({"at": at / 1000, **action})

    def pool(self, strategy):
        choice = self.random.choice
        pool = choice(SHAPES) | {"strategy": strategy, "lookAheadWaitSeconds": choice([0, 0, 2])}
        pool |= self.maybe(
            (0.8, {"gatherSeconds": choice([0, 0, 0.5])}),
            (0.7, {"fillWaitSeconds": choice([5, 20])}),
            (0.4, {"requirements": [choice(REQUIREMENTS)]}),
            (0.5, {"affinities": [{"attribute": "skill", "margin": 25, "hard": self.chance(0.3)}]}),
            (0.4, {"relaxBy": "oldest"}),
            (0.5, {"maxLatencyMs": 70}),
            (0.85, {"strictMatchmakingMaxDisparity": choice([3, 3, 6])}),
            (0.6, {"strictPatienceSeconds": 30}),
            (0.2, {"partyAttributes": {"skill": choice(["min", "max"])}}),
            (0.2, {"maxAgeSeconds": 90}),
            (0.1, {"partitionBy": "mode"}),
        )
        if "teams" in pool:
            pool |= self.maybe(
                (0.4, {"maxTeamSkillGap": choice([2, 6])}),
                (0.3, {"partiesFaceParties": True}),
                (0.4, {"avoidScope": "team"}),
                (0.2, {"teamFormation": "snake"}),
            )
        steps = [{"afterSeconds": 12, "maxLatencyMs": 100}, {"afterSeconds": 28, "maxTeamSkillGap": 12}]
        pool["relax"] = [step for step in steps if step.keys() & pool.keys() and self.chance(0.7)]
        modules = ["crossplay", "crossplay", "steep-nudge"]
        # This module forms teams with no regard for who faces whom.
        if "teams" in pool and "partiesFaceParties" not in pool:
            modules.append("captains-draft")
        return pool | self.maybe((0.3, {"rules": str(RULES / f"{choice(modules)}.wasm")}))

    def player(self, name, pool):
        """Now and then, one who lacks a value that the pool needs."""
        attributes = {
            "skill": self.random.randint(5, 35),
            "maps": self.some(MAPS, 2),
            "platform": self.random.choice(["pc", "pc", "xbox"]),
        }
        if self.chance(0.02):
            del attributes[self.random.choice(list(attributes))]
        latencies = {region: self.random.randrange(20, 120, 10) for region in self.some(REGIONS, 2)}
        return {"id": name, "attributes": attributes | {"crossplay": "off" if self.chance(0.1) else "on"}} | self.maybe(
            (0.7, {"roles": self.some(["tank", "healer"])}),
            (0.97 if "maxLatencyMs" in self.pools[pool] else 0.6, {"latencyMs": latencies}),
            (0.25, {"avoid": self.random.sample([other for other in PLAYERS if other != name], 5)}),
            (0.12, {"strict": True}),
        )

    def ticket(self, name, pool, players):
        return {"id": name, "pool": pool, "players": [self.player(each, pool) for each in players]} | self.maybe(
            (1, {"attributes": {"mode": self.random.choice(["duel", "duel", "arena"])}}),
            (0.25, {"requirements": [self.random.choice(REQUIREMENTS)]}),
            (0.15, {"priority": self.random.randint(1, 3)}),
            (0.1, {"agePriority": 2}),
        )

    def add_ticket(self, name):
        pool, at = self.random.choice(list(self.pools)), self.random.uniform(0, LAST_ARRIVAL)
        settings = self.pools[pool]
        room = max(shape.size for shape in shapes(settings))
        players = self.random.sample(PLAYERS, min(room, self.random.choice([1, 1, 1, 1, 2, 2, 3])))
        lifetime = self.maybe((0.2, {"maxAgeSeconds": self.random.randint(10, 100)}))
        self.tickets[name] = self.ticket(name, pool, players) | lifetime
        self.add(at, submit=self.tickets[name])
        if self.chance(0.15):
            self.add(at + self.random.uniform(0.1, 40), cancel=name)
        # An update is refused during a ready check, and the roll call must know what the ticket says.
        if self.chance(0.15) and "acceptSeconds" not in settings:
            update = self.ticket(name, pool, players) | lifetime
            self.add(at + self.random.uniform(0.1, 40), update=update)
            if passes(Pool(settings).ticket_faults(Party(update, at))):
                self.tickets[name] = update

    def add_answers(self, pool):
        queued = {
            each["id"] for ticket in self.tickets.values() if ticket["pool"] == pool for each in ticket["players"]
        }
        submissions = [event for event in self.events if event.get("submit", {}).get("pool") == pool]
        for name in sorted(queued):
            temper = self.random.choices(["accept", "decline", "silent"], [8, 1, 1])[0]
            if temper == "silent":
                # They say nothing until they decline, which is after the roll call.
                self.events.append({"at": SETTLED + 1, "decline": name})
                continue
            for event in submissions:
                if any(each["id"] == name for each in event["submit"]["players"]):
                    self.add(event["at"] + self.random.uniform(0.1, 2 * ACCEPT_SECONDS), **{temper: name})

    def add_game(self, name, pool):
        """A game that refreshes its backfill as players leave, and at last closes it or falls silent."""
        settings, names = self.pools[pool], iter(self.random.sample(PLAYERS, 6))
        teams = []
        for shape in shapes(settings):
            roles = [*shape.roles, *[None] * shape.size][: shape.size]
            players = [self.player(next(names), pool) | {"roles": [role] if role else []} for role in roles]
            teams.append({"name": shape.name, "players": players})
        fields = {"id": name, "pool": pool, "attributes": {"mode": "duel"}} | self.maybe(
            (0.6, {"region": self.random.choice(REGIONS)}),
            (0.3, {"openSeats": self.random.randint(0, 2)}),
            (0.3, {"requirements": [self.random.choice(REQUIREMENTS)]}),
            (0.5, {"keepAliveSeconds": 20}),
        )
        at = self.random.uniform(0, LAST_ARRIVAL)
        for _ in range(self.random.randint(1, 5)):
            teams = [team | {"players": [each for each in team["players"] if self.chance(0.7)]} for team in teams]
            self.add(at, backfill=fields | {"teams": teams})
            at += self.random.uniform(1, 28)
        if self.chance(0.5):
            self.add(at, closeBackfill=name)
