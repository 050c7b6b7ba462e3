"""Short names for the calls that the end-to-end tests make again and again."""

import json
import uuid
from datetime import datetime

import grpc
import pytest

from harness import wait_until

Code = grpc.StatusCode
# A round follows each change at once.
EAGER = {"gatherSeconds": 0}
# No test has this many tickets in such a pool, so they all keep waiting.
IDLE = {"matchSize": 200}


def new_name(prefix="player"):
    """A player's or a pool's name that no other test has."""
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


def ticket(id, pool="default", skill=None, **fields):
    return {"id": id, "pool": pool} | ({} if skill is None else {"attributes": {"skill": skill}}) | fields


def among(group, id, pool="default", **fields):
    """A ticket that matches only with others of its group."""
    wish = {"attribute": "group", "oneOf": [group]}
    return ticket(id, pool, attributes={"group": group}, requirements=[wish], **fields)


def submit(node, *tickets):
    """Submits one batch, all of which must be accepted. A text stands for a plain ticket with that id."""
    batch = [ticket(one) if isinstance(one, str) else one for one in tickets]
    results = node.call("SubmitTickets", {"tickets": batch})["results"]
    assert [result["error"] for result in results if "error" in result] == []
    return [result["status"] for result in results]


def get(node, id):
    return node.call("GetTicket", {"id": id})


def state_of(status):
    return status["state"].removeprefix("TICKET_STATE_")


def state(node, id):
    return state_of(get(node, id))


def reaches(node, id, wanted):
    """Waits for a ticket to reach a state, and returns its status then."""
    return wait_until(lambda: state_of(status := get(node, id)) == wanted and status, f"{id} to be {wanted}")


def match_of(node, id):
    return reaches(node, id, "MATCHED")["match"]


def members(match):
    return sorted(match["ticketIds"])


def tried(match, attempts=1):
    """A match as it is once it has gone out so many times."""
    return match | {"attempts": attempts}


def acknowledge(node, match, assignment="10.0.0.7:7777"):
    return node.call("AckMatches", {"matches": [{"id": match["id"], "assignment": assignment}]})["results"][0]


def waiting(node, pool="default"):
    return [status["id"] for status in node.call("ListTickets", {"pool": pool, "pageSize": 1000}).get("tickets", [])]


def pass_a_round(node, pool="default", size=2):
    """Makes a match of new tickets, and returns it. The matchmaker has by then tried all that came before them."""
    group = uuid.uuid4().hex
    submit(node, *(among(group, f"{group}-{seat}", pool) for seat in range(size)))
    return match_of(node, f"{group}-0")


def refusal(node, name, request):
    """The code and message with which a call must fail."""
    with pytest.raises(grpc.RpcError) as failure:
        node.call(name, request)
    return failure.value.code(), failure.value.details()


def stream_refusal(stream):
    """The code and message with which a stream must end."""
    with pytest.raises(grpc.RpcError) as failure:
        rest(stream)
    return failure.value.code(), failure.value.details()


def rest(stream):
    """The messages that a stream sends from now until its end."""
    return list(iter(stream.next, None))


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def to_lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def from_lines(text):
    return [json.loads(line) for line in text.splitlines()]
