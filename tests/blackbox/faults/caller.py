"""Calls a deployment as a careful client would, and notes each answer in the history."""

import random
import time

import grpc
from harness import wait_until

from .history import Told

# After these a call may or may not have been carried out. CANCELLED comes of closing a killed node's channel.
UNKNOWN_OUTCOMES = {"UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED", "ABORTED"}
CODES = {code.value[0]: code.name for code in grpc.StatusCode}
CALL_SECONDS, RETRY_SECONDS, PATIENCE_SECONDS = 10, 0.02, 60


class Caller:
    def __init__(self, directors, history):
        self.directors, self.history = directors, history

    def call(self, name, request=None, refusals=()):
        """Repeats a call until it has a definite answer: the reply, or the name of one of the expected refusals."""

        def attempt():
            code, answer = self._attempt(name, request)
            if code in UNKNOWN_OUTCOMES:
                self.history.outages.append(answer)
                time.sleep(RETRY_SECONDS)
                return None
            assert code == "OK" or code in refusals, f"{name} {request} answered {code}: {answer}"
            return [answer if code == "OK" else code]

        return wait_until(attempt, f"an answer to {name}", PATIENCE_SECONDS)[0]

    def submit(self, tickets):
        self.history.tickets.update({ticket["id"]: ticket for ticket in tickets})
        asked = time.monotonic()
        for result in self.call("SubmitTickets", {"tickets": tickets})["results"]:
            self.history.statuses.append(Told(result["status"]["id"], result["status"], asked))

    def get(self, ticket_id):
        return self._about_ticket("GetTicket", {"id": ticket_id})

    def update(self, ticket):
        return self._about_ticket("UpdateTicket", ticket)

    def cancel(self, ticket_id):
        self.history.cancels.add(ticket_id)
        return self._about_ticket("CancelTicket", {"id": ticket_id})

    def respond(self, match_id, player, accept):
        request = {"matchId": match_id, "playerId": player, "accept": accept}
        self.call("RespondToMatch", request, ["NOT_FOUND", "FAILED_PRECONDITION"])

    def acknowledge(self, match_id, assignment):
        self.history.first_ack_at.setdefault(match_id, time.monotonic())
        # A match may be gone because another reader released it. The checker judges whether one did.
        reply = self.call("AckMatches", {"matches": [{"id": match_id, "assignment": assignment}]}, self._gone())
        if isinstance(reply, dict):
            self.history.assignments.append(Told(match_id, reply["results"][0]["assignment"]))

    def release(self, match_id):
        self.history.releases.add(match_id)
        if self.call("ReleaseMatch", {"id": match_id}, ["NOT_FOUND", "FAILED_PRECONDITION"]) == {}:
            self.history.released.append(Told(match_id, None))

    def _gone(self):
        # A failover that loses writes can also put a match back in its ready check.
        return ["NOT_FOUND", "FAILED_PRECONDITION"] if self.history.lapses else ["NOT_FOUND"]

    def _about_ticket(self, name, request):
        asked = time.monotonic()
        answer = self.call(name, request, ["NOT_FOUND", "FAILED_PRECONDITION"])
        status = answer if isinstance(answer, dict) else None
        if answer != "FAILED_PRECONDITION":
            self.history.statuses.append(Told(request["id"], status, asked))
        return status

    def _attempt(self, name, request):
        try:
            reply = random.choice(self.directors).call(name, request, timeout=CALL_SECONDS)
        except grpc.RpcError as error:
            return error.code().name, error.details()
        except ValueError as error:
            if not str(error).startswith("Cannot invoke RPC"):
                raise
            return "CANCELLED", str(error)
        errors = [result["error"] for result in reply.get("results", []) if "error" in result]
        return (CODES[errors[0]["code"]], errors[0]["message"]) if errors else ("OK", reply)
