"""Short names for what the tests of allocators and unassigned matches do again and again."""

from harness import wait_until
from harness.calls import EAGER, new_name, submit, ticket
from harness.rules_guests import guest, push


def new_pool(node, rules=None, **settings):
    """Makes a pool that no other test has, and returns its name. `rules` is a module's path, or a script."""
    put_pool(node, name := new_name("pool"), **settings)
    if isinstance(rules, dict):
        push(node, name, guest("scripted"), params=rules)
    elif rules:
        push(node, name, rules)
    return name


def put_pool(node, name, **settings):
    node.call("PutPool", {"name": name, "settings": EAGER | settings})


def queue_up(node, pool, count=2, **fields):
    """Submits new lone players, and returns their ids."""
    ids = [new_name() for _ in range(count)]
    submit(node, *(ticket(id, pool, **fields) for id in ids))
    return ids


def delivery(node, pool):
    """A pool's `delivery`, with its zeros written out and its counts as numbers."""
    status = node.call("GetPool", {"name": pool}).get("delivery", {})
    counts = ["unassignedMatches", "failures", "failuresInARow", "timedOutMatches"]
    return {"paused": False} | status | {name: int(status.get(name, 0)) for name in counts}


def delivery_shows(node, pool, **wanted):
    def shown():
        status = delivery(node, pool)
        return wanted.items() <= status.items() and status

    return wait_until(shown, f"the delivery of {pool} to show {wanted}")


def last_failure(node, pool):
    return wait_until(lambda: delivery(node, pool).get("lastFailure"), f"a failure in {pool}")["text"]


def release(node, match, **fields):
    node.call("ReleaseMatch", {"id": match["id"]} | fields)


def accept(node, match, *players):
    for player in players:
        node.call("RespondToMatch", {"matchId": match["id"], "playerId": player, "accept": True})


def await_log(node, text, times=1):
    wait_until(lambda: node.log().count(text) >= times, f"the log to say {text!r}")
