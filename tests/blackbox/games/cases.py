"""Cases as data: settings, timed events, and the lines that `simulate --events` must print for them."""

import json
from dataclasses import dataclass

import pytest
from harness import ROOT, matchwright

from .audit import Audit

STRATEGIES = ["queueOrder", "balanced", "lookAhead"]
RULES = ROOT / "examples/rules"
# Its hook sees every pair, and allows all of these cases' tickets.
PAIR_RULES = str(RULES / "crossplay.wasm")
PLAYER_FIELDS = {"roles", "latencyMs", "avoid", "strict"}
TICKET_FIELDS = {"pool", "requirements", "affinities", "priority", "maxAgeSeconds"}


def prompt(strategy):
    """Settings under which a match forms at the moment it can."""
    return {"strategy": strategy, "gatherSeconds": 0, "lookAheadWaitSeconds": 0}


def simulate(folder, pools, events):
    (folder / "config.json").write_text(json.dumps({"defaultPool": None, "pools": pools}))
    return replay(folder, folder / "config.json", events)


def replay(folder, config, events):
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    done = matchwright("simulate", folder / "events.jsonl", "--config", config, "--events")
    assert all(line.startswith("notice: ") for line in done.stderr.splitlines()), done.stderr
    return [json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines()]


def player(name, **fields):
    """A player. A keyword that is no field of theirs is an attribute."""
    attributes = {key: fields.pop(key) for key in list(fields) if key not in PLAYER_FIELDS}
    return {"id": name, **fields} | ({"attributes": attributes} if attributes else {})


def ticket(name, *players, **fields):
    """A party of `players`, or else one player of the ticket's name, whom the other keywords describe."""
    own = {key: fields.pop(key) for key in list(fields) if key in TICKET_FIELDS}
    players = [player(each, **fields) if isinstance(each, str) else each for each in players or [name]]
    return {"id": name, "pool": "game", "players": players} | own


def submit(at, name, *players, **fields):
    return {"at": at, "submit": ticket(name, *players, **fields)}


def crowd(at, names, **fields):
    return [submit(at, name, **fields) for name in names.split()]


def game(name, roster, **fields):
    """A backfill. `roster` is a list of players, or has one for each team's name."""
    teams = roster if isinstance(roster, dict) else {"": roster}
    seated = [
        {"name": team, "players": [player(each) if isinstance(each, str) else each for each in players]}
        for team, players in teams.items()
    ]
    return {"id": name, "pool": "game", "teams": seated} | fields


def backfill(at, name, roster, **fields):
    return {"at": at, "backfill": game(name, roster, **fields)}


def match(at, tickets, **details):
    """A match of these tickets. With `|` between them, of these teams in any order. See `describe` for details."""
    if "|" in tickets:
        details["teams"] = sorted(sorted(team.split()) for team in tickets.split("|"))
    return {"at": at, "tickets": sorted(tickets.replace("|", " ").split())} | details


def refused(at, name):
    return {"at": at, "refused": name}


def describe(line):
    """A printed line, with a match in the terms that cases use."""
    if "match" not in line:
        return line
    teams = {team["name"]: team.get("players", []) for team in line["match"].get("teams", [])}
    return line["match"] | {
        "at": line["at"],
        "tickets": sorted(line["match"]["ticketIds"]),
        "teams": sorted(sorted({seat["ticketId"] for seat in seats}) for seats in teams.values()),
        "sizes": sorted(map(len, teams.values())),
        "sides": {seat["id"]: name for name, seats in teams.items() for seat in seats},
        "roles": {seat["id"]: seat.get("role", "") for seats in teams.values() for seat in seats},
    }


@dataclass
class Case:
    name: str
    # The settings of the pool "game".
    pool: dict
    events: list
    expected: list


def check(folder, case, variant):
    """The case's lines come out, and no others, and the independent checker agrees with them."""
    pools = {"game": variant | case.pool}
    lines = simulate(folder, pools, case.events)
    got = [describe(line) for line in lines]
    compared = [{key: line.get(key) for key in wanted} for line, wanted in zip(got, case.expected, strict=False)]
    assert compared + got[len(compared) :] == case.expected, got
    Audit(pools).follow(case.events, lines)
