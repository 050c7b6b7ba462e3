"""What the tests of the game hooks share. tests/guests/scripted says what its module makes of each attribute."""

from harness import ROOT, matchwright, wait_until
from harness.calls import acknowledge, get
from harness.calls import new_name as new_name
from harness.deliveries import new_pool as new_pool
from harness.rules_guests import AT_ONCE, await_matches, guest, rules_status, submit

# So that a busy machine fails no sound hook.
PATIENT_LIMITS = {"rulesLimits": {"callSeconds": 30, "roundSeconds": 30}}
WORDS = "these are the guest's last words"
POISON = {"attributes": {"poison": 1}}


def example(name):
    return ROOT / f"examples/rules/{name}.wasm"


def script(*hooks, **params):
    """The parameters of the scripted module."""
    return {"hooks": list(hooks)} | params


def scripted(params, **settings):
    """The settings of a pool in config.json that runs the scripted module."""
    return AT_ONCE | {"rules": str(guest("scripted")), "rulesParams": params} | settings


def having(**attributes):
    return {"attributes": attributes}


def played_by(*players, **attributes):
    return {"players": [{"id": player} for player in players]} | (having(**attributes) if attributes else {})


def reaching(**latencies):
    """The ticket of a new player with these latencies."""
    return {"players": [{"id": new_name(), "latencyMs": latencies}]}


def party_of(*skills):
    return {"players": [{"id": new_name()} | having(skill=skill) for skill in skills]}


def stored(server, id):
    """A ticket as the server holds it."""
    return get(server, id)["ticket"]


def groups(matches):
    return {frozenset(match["ticketIds"]) for match in matches}


def sets(*lists):
    return set(map(frozenset, lists))


def form(server, pool, *tickets):
    """Submits tickets that make one match, and returns it."""
    [match] = await_matches(server, submit(server, pool, tickets))
    return match


def play(server, pool, *tickets):
    """Submits tickets that make one match, assigns it, and returns it."""
    match = form(server, pool, *tickets)
    assert "error" not in acknowledge(server, match)
    return match


def remembered(server, pool, player=""):
    """The values that a pool's rules remember of a player, or of the pool."""
    values = server.call("GetMemory", {"pool": pool, "playerId": player}).get("values", [])
    return {value["name"]: value["value"] for value in values}


def explain(server, id):
    pool = get(server, id)["pool"]
    wait_until(lambda: rules_status(server, pool).get("runningVersion"), "the pool's module to start")
    return server.call("ExplainTicket", {"id": id})


def rules_command(server, pool, *arguments, **options):
    return matchwright("rules", *arguments, "--pool", pool, "--server", server.address, **options)
