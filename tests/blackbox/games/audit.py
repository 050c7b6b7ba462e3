"""Follows a simulation from outside, with a history of its own, and fails at the first broken promise.

It sees only the events that went in and the lines that came out. A ready check shows in neither until it is
final, so a ticket that waits in a pool with one may in truth be proposed, or have declined or timed out.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from .running import Game
from .validity import EPSILON, Party, Pool, players_of, role_faults

# Liveness is checked by brute force, among at most this many waiting tickets.
MOST_TO_SEARCH = 9
# The longest that adaptive gathering lasts.
GATHER_SECONDS = 4
MAX_HOLD_SECONDS = 300


@dataclass
class Decline:
    """From a submission until their next, a player accepts nothing. They are silent before `at`, and then decline."""

    start: float
    at: float
    end: float = math.inf


def declines_by_player(events):
    declines, submitted = defaultdict(list), {}
    for event in sorted(events, key=lambda event: event["at"]):
        if "submit" in event:
            for player in Party(event["submit"], event["at"]).player_ids:
                submitted[player] = event["at"]
                for earlier in declines[player]:
                    earlier.end = min(earlier.end, event["at"])
        elif event.get("decline") in submitted:
            declines[event["decline"]].append(Decline(submitted.pop(event["decline"]), event["at"]))
    return declines


def is_priced(pool):
    return any("worthSeconds" in affinity for affinity in pool.get("affinities", []))


class Audit:
    def __init__(self, pools):
        self.pools = {name: Pool(settings) for name, settings in pools.items()}
        self.waiting, self.games, self.match_ids = {}, {}, set()
        self.declines = {}
        self.now = self.changed_at = 0
        # What was checked, so that a test can tell that it checked something.
        self.seen = Counter()

    def follow(self, events, lines):
        self.declines = declines_by_player(events)
        refusals = {(round(line["at"], 6), line["refused"]): line["reason"] for line in lines if "refused" in line}
        # At one instant, callers go first.
        steps = sorted(
            events + [line for line in lines if "refused" not in line], key=lambda step: round(step["at"], 6)
        )
        for step in steps:
            ((kind, subject),) = ((key, value) for key, value in step.items() if key != "at")
            self.now = step["at"]
            if kind != "accept":
                self.check_nothing_was_missed()
                self.changed_at = self.now
            if kind in ("match", "expired"):
                getattr(self, kind)(subject)
            else:
                name = subject if isinstance(subject, str) else subject["id"]
                getattr(self, kind)(subject, refusals.get((round(self.now, 6), name)))
        return self

    def pool_of(self, party):
        return self.pools[party.ticket["pool"]]

    def accept_seconds(self, party):
        return self.pool_of(party).get("acceptSeconds", 0)

    def deadline(self, party):
        ages = [source.get("maxAgeSeconds") or math.inf for source in (party.ticket, self.pool_of(party))]
        return party.since + min(ages)

    def last_call(self, party):
        return self.deadline(party) - min(1, (self.deadline(party) - party.since) / 4)

    def hold_end(self, party):
        """When a ticket must take any valid match."""
        pool = self.pool_of(party)
        hold = pool.get("maxHoldSeconds", MAX_HOLD_SECONDS) if is_priced(pool) else math.inf
        return min(self.last_call(party), party.since + hold)

    def held_by(self, player_ids):
        return [party for party in self.waiting.values() if party.player_ids & player_ids]

    def rivals(self, ticket):
        held = self.held_by(Party(ticket, self.now).player_ids)
        return [party for party in held if party.ticket["pool"] == ticket["pool"] and party.id != ticket["id"]]

    def vanished(self, party):
        """A ticket has ended unseen. Only one whose player declined, or was silent for a whole ready check, may."""
        period = self.accept_seconds(party)
        assert period, f"{party.id} was lost by {self.now}"
        declines = [each for player in party.player_ids for each in self.declines[player] if each.end > party.since]
        declined = any(each.at <= self.now for each in declines)
        timed_out = any(self.now - max(each.start, party.since) >= period for each in declines)
        assert declined or timed_out, f"{party.id} ended by {self.now}, though its players always accepted"
        self.seen["declines" if declined else "timeouts"] += 1
        del self.waiting[party.id]

    def could_never_play(self, ticket):
        return list(self.pools[ticket["pool"]].ticket_faults(Party(ticket, self.now)))

    def submit(self, ticket, refusal):
        if refusal:
            assert self.rivals(ticket) or self.could_never_play(ticket), f"{ticket['id']} was refused: {refusal}"
            self.seen["refusals"] += bool(self.could_never_play(ticket))
            return
        assert not self.could_never_play(ticket), f"{ticket['id']} was queued in vain: {self.could_never_play(ticket)}"
        self.seen["tickets"] += 1
        for rival in self.rivals(ticket):
            self.vanished(rival)
        self.waiting[ticket["id"]] = Party(ticket, self.now)

    def update(self, ticket, refusal):
        party = self.waiting.get(ticket["id"])
        if not refusal:
            assert party, f"{ticket['id']} had ended, and was updated at {self.now}"
            assert not self.could_never_play(ticket), f"{party.id} was updated in vain: {self.could_never_play(ticket)}"
            party.ticket = ticket
        elif party and "is proposed" not in refusal and not self.could_never_play(ticket):
            self.vanished(party)

    def cancel(self, ticket_id, refusal):
        if refusal and ticket_id in self.waiting:
            self.vanished(self.waiting[ticket_id])
        self.waiting.pop(ticket_id, None)

    def accept(self, player, refusal):
        assert not refusal, refusal

    def decline(self, player, refusal):
        has_submitted = any(each.at <= self.now for each in self.declines[player])
        assert bool(refusal) != has_submitted, f"{player} declined at {self.now}: {refusal}"

    def backfill(self, backfill, refusal):
        assert not refusal, refusal
        if backfill["id"] not in self.games or self.games[backfill["id"]].expires < self.now:
            self.games[backfill["id"]] = Game(self.pools[backfill["pool"]], self.now)
        self.games[backfill["id"]].state(backfill, self.now)

    def closeBackfill(self, backfill_id, refusal):
        game = self.games.pop(backfill_id, None)
        assert bool(refusal) == (game is None or game.expires < self.now), f"closing {backfill_id}: {refusal}"

    def expired(self, ticket_id):
        assert ticket_id in self.waiting, f"{ticket_id} had ended, and expired at {self.now}"
        party = self.waiting.pop(ticket_id)
        late = self.now - self.deadline(party)
        assert -EPSILON <= late <= self.accept_seconds(party) + EPSILON, f"{ticket_id} expired {late} s late"
        self.seen["expiries"] += 1

    def match(self, match):
        assert match["id"] not in self.match_ids
        self.match_ids.add(match["id"])
        ended = set(match["ticketIds"]) - self.waiting.keys()
        assert not ended, f"{ended} had ended, and were matched at {self.now}"
        parties = [self.waiting[ticket_id] for ticket_id in match["ticketIds"]]
        faults = list(self.match_faults(match, self.pools[match["pool"]], parties))
        assert not faults, f"at {self.now}, {match}: {faults}"
        self.seen.update(["matches", *(key for key in ("backfillId", "region", "strictUnmet") if key in match)])
        self.seen["parties"] += any(len(party.players) > 1 for party in parties)
        for party in self.held_by({player["id"] for player in players_of(parties)}):
            self.seen["tickets elsewhere"] += party not in parties
            del self.waiting[party.id]

    def match_faults(self, match, pool, parties):
        # A ready check passes at once, or not at all.
        for party in parties:
            if party.ticket["pool"] != match["pool"] or self.now >= self.deadline(party) + EPSILON:
                yield f"{party.id} is in another pool, or past its deadline"
            for player in party.player_ids if pool.get("acceptSeconds") else []:
                if any(each.start <= self.now < each.end for each in self.declines[player]):
                    yield f"{player} did not accept"
                self.seen["answers"] += 1
        if ("rulesVersion" in match) != bool(pool.get("rules")):
            yield "the rules version is wrong"

        players = {(party.id, player["id"]): (party, player) for party in parties for player in party.players}
        seats = [
            (team["name"], *players[seat["ticketId"], seat["id"]], seat.get("role", ""))
            for team in match.get("teams", [])
            for seat in team.get("players", [])
        ]
        if [team["name"] for team in match.get("teams", [])] != [shape.name for shape in pool.shapes]:
            yield "the teams are not the pool's"
        if not pool.shapes:
            seats = [("", party, player, "") for party, player in players.values()]
        if sorted((party.id, player["id"]) for _, party, player, _ in seats) != sorted(players):
            yield "not every player has exactly one seat"
        if len({(team, party.id) for team, party, *_ in seats}) != len(parties):
            yield "a party is split"
        for shape in pool.shapes:
            yield from role_faults(shape, [(player, role) for team, _, player, role in seats if team == shape.name])
        if "backfillId" in match:
            yield from self.backfill_faults(match, parties, seats)
        else:
            yield from self.new_game_faults(match, pool, parties, seats)

    def new_game_faults(self, match, pool, parties, seats):
        yield from pool.group_faults(parties, self.now, min(map(self.last_call, parties)))
        if pool.shapes:
            places = {party.id: team for team, party, *_ in seats}
            teams = [[party for party in parties if places[party.id] == shape.name] for shape in pool.shapes]
            yield from pool.team_faults(teams, self.now)
        regions = pool.regions(parties, self.now) or {None: (0, 0)}
        # A price on latency is paid by every player, so the total counts, and not the worst.
        by_total = any(
            each["attribute"] == "$latencyMs" and each.get("worthSeconds") for each in pool.get("affinities", [])
        )
        costs = {region: total if by_total else (worst, total) for region, (worst, total) in regions.items()}
        if costs.get(match.get("region")) != min(costs.values()):
            yield f"the region is not the best of {regions}"
        if set(match.get("strictUnmet", [])) != {player for player, _ in pool.strict_past_limit(parties)}:
            yield "strictUnmet is wrong"
        for name, values in match.get("shared", {}).items():
            if set(values) != pool.common(parties, name):
                yield f"the shared {name} are wrong"
        # A game that has just taken newcomers is a different game, which has had no turn yet.
        for name, game in self.games.items():
            if game.pool is pool and game.filled_at != self.now and not pool.get("acceptSeconds"):
                yield from (f"{name} wanted {party.id} first" for party in parties if game.would_take(party, self.now))

    def backfill_faults(self, match, parties, seats):
        game = self.games[match["backfillId"]]
        teams = defaultdict(list)
        for team, _, player, role in seats:
            teams[team].append(player | {"roles": [role]})
        yield from game.faults(parties, teams, self.now)
        regions = [game.backfill["region"]] if "region" in game.backfill else game.pool.regions(parties, self.now)
        if regions and match.get("region") not in regions:
            yield f"the region is not among {regions}"
        game.admit(seats, self.now)

    def check_nothing_was_missed(self):
        """Since the last change, no ticket has outlived its deadline and no valid match has been left to wait."""
        for party in self.waiting.values():
            assert self.accept_seconds(party) or self.now <= self.deadline(party) + EPSILON, f"{party.id} lives on"
        unsure = {
            player for party in self.waiting.values() if self.accept_seconds(party) for player in party.player_ids
        }
        for name, pool in self.pools.items():
            hold = pool.get("lookAheadWaitSeconds", 60) if pool.get("strategy") == "lookAhead" else 0
            if is_priced(pool):
                hold = pool.get("maxHoldSeconds", MAX_HOLD_SECONDS)
            then = self.now - pool.get("gatherSeconds", GATHER_SECONDS) - hold - 100 * EPSILON
            if then > self.changed_at:
                self.check_no_match_waits(name, then, unsure)
        # Nothing holds a ticket that is about to expire, or that has been held for as long as a priced pool may.
        then = self.now - 100 * EPSILON
        for party in self.waiting.values():
            if max(self.hold_end(party), self.changed_at) < then and not party.player_ids & unsure:
                self.check_no_match_waits(party.ticket["pool"], then, unsure, holding=party)
                self.seen["last calls"] += 1

    def check_no_match_waits(self, name, then, unsure=frozenset(), holding=None):
        pool = self.pools[name]
        free = [p for p in self.waiting.values() if p.ticket["pool"] == name and not p.player_ids & unsure]
        # A snake draft and a module's teams are each one split of many, and a limit may refuse just that one.
        drafted = "draft" in pool.get("rules", "")
        limited = pool.get("maxTeamSkillGap") is not None or (drafted and pool.get("avoidScope") == "team")
        if 0 < len(free) <= MOST_TO_SEARCH and not (limited and (drafted or pool.get("teamFormation") == "snake")):
            missed = pool.find_match(free, then, holding)
            assert not missed, f"{missed} could have played in {name} at {then}"
            self.seen["searches"] += 1
        for game_id, game in self.games.items():
            if game.pool is pool and game.expires >= self.now and not holding:
                missed = [party.id for party in free if game.would_take(party, then)]
                assert not missed, f"{missed} could have joined {game_id} at {then}"
