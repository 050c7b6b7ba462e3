from matchwright_rules import Rules, Seats, Team, log, match_details, now_seconds, seed


class Probe(Rules):
    replaces_requirements = True

    def start(self, pool, params):
        if "refuse" in params:
            raise ValueError(params["refuse"])
        self.map, self.forced_size = params.get("map", "dust"), params.get("size")
        self.recheck_seconds = params.get("recheck")
        self.tells_details = params.get("details")
        # Standard output goes to the log too.
        print(f"pool {pool.name} of {pool.seats.min} to {pool.seats.max}")
        for team in pool.teams:
            for role, count in team.roles.items():
                log("info", f"team {team.name} of {team.seats.max} needs {count} {role}")

    def allows(self, a, b):
        if a.has("boom", "yes"):
            raise RuntimeError(f"boom on {a.id}")
        return not b.has("shunned", "yes") and all(one.wait_seconds >= one.number("notBefore", 0) for one in (a, b))

    def teams(self, tickets, proposed):
        if any(ticket.has("veto", "yes") for ticket in tickets):
            return None
        if not proposed.teams:
            for ticket in tickets:
                proposed.teams.append(Team(ticket.id))
                proposed.teams[-1].add(ticket)
        for seat in (seat for team in proposed.teams for seat in team.seats):
            seat.role = f"{seat.role}/{seat.player.id}"
        seen = [min(max(one, -1e9), 1e9) if isinstance(one, float) else one for one in describe(tickets[0])]
        proposed.attributes |= {"map": self.map, "now": now_seconds(), "seed": str(seed()), "seen": seen}
        if self.tells_details:
            details = match_details()
            proposed.attributes["details"] = [details.region, *details.shared.values("maps"), str(details.seed)]
        return proposed

    def nudge(self, window):
        return [one.skill + self.lift(one) * (one.skips + one.wait_seconds) for one in window]

    def lift(self, contender):
        return contender.ticket.number("lift", 0)

    def size(self, queue):
        waits = f"{queue.longest_wait_seconds:.0f} and {queue.mean_wait_seconds:.0f}"
        log("warn", f"{queue.tickets} tickets of {queue.players} players have waited {waits}")
        return Seats.exactly(self.forced_size) if self.forced_size else queue.seats


def describe(ticket):
    yield from (ticket.id, ticket.pool, ticket.priority, ticket.age_priority, ticket.max_age_seconds or 1e9)
    yield from (ticket.submitted_seconds, ticket.skips, ticket.skill, *attributes(ticket))
    for player in ticket.players:
        yield from (player.id, player.skill, player.strict, *attributes(player), *player.roles, *player.avoid)
        for latency in player.latency_ms.items():
            yield from latency
    yield from requirements(ticket.requirements)
    for one in ticket.affinities:
        yield from (one.attribute, one.margin, one.weight, one.hard, one.dissimilar)
    if game := ticket.backfill:
        yield from (game.region, game.open_seats, *game.teams)


def attributes(owner):
    for name in owner.attributes:
        yield from (name, *owner.values(name))


def requirements(nested):
    for one in nested:
        yield from (one.attribute, one.from_seconds, one.until_seconds, one.form, *one.values)
        yield from {"range": [one.min, one.max], "within": [one.within], "any": [len(one.any)]}.get(one.form, [])
        yield from requirements(one.any)
